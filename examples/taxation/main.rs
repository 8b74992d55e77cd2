//! The program that the context `Quiet` of `taxation.coopn` describes. It takes one call at a time.

#[path = "../support/dialogue.rs"]
mod dialogue;

use dialogue::{Answer, Service};

/// Each with whether they may stamp.
const TAXERS: [(&str, bool); 4] = [("a", false), ("b", false), ("l", true), ("m", true)];

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Start,
    AtWork,
    Controlled,
    ToStamp,
    ToCorrect,
    ToNotify,
    Notified,
    Closed,
}

#[derive(Clone)]
struct Office {
    taxer: Option<usize>,
    stage: Stage,
    needs_stamp: bool,
    fault: Option<&'static str>,
}

impl Service for Office {
    const FAULTS: &[&str] = &["lets-a-second-taxer-in", "cannot-correct-late"];

    fn new(fault: Option<&'static str>) -> Self {
        Self { taxer: None, stage: Stage::Start, needs_stamp: false, fault }
    }

    fn call(&mut self, words: &[&str]) -> Answer {
        use Stage::*;
        if let ["loginTaxer", name] = words {
            let taxer = TAXERS
                .iter()
                .position(|own| own.0 == *name)
                .filter(|&own| Some(own) != self.taxer)?;
            if self.taxer.is_some() && self.fault != Some("lets-a-second-taxer-in") {
                return Some("alreadyLogged".into());
            }
            self.taxer = Some(taxer);
            return Some(String::new());
        }
        let may_stamp = TAXERS[self.taxer?].1;
        self.stage = match (words, self.stage) {
            (["logoutTaxer"], stage) => {
                self.taxer = None;
                stage
            }
            (["createDossier", dossier], Start) => {
                self.needs_stamp = dossier.ends_with("true]");
                AtWork
            }
            (["check"], AtWork) => Controlled,
            (["validate"], Controlled) if self.needs_stamp && !may_stamp => ToStamp,
            (["validate"], Controlled) => ToNotify,
            (["oppose"], ToStamp) if may_stamp => ToCorrect,
            (["stamp"], ToStamp | ToCorrect) if may_stamp => ToNotify,
            (["notify"], ToNotify) => Notified,
            (["correct"], ToNotify) if self.fault == Some("cannot-correct-late") => return None,
            (["correct"], Controlled | ToStamp | ToCorrect | ToNotify) => AtWork,
            (["cancel"], Notified)
            | (["suppress"], AtWork | Controlled | ToStamp | ToCorrect | ToNotify) => Closed,
            _ => return None,
        };
        Some(String::new())
    }
}

fn main() -> std::process::ExitCode {
    dialogue::serve::<Office>()
}
