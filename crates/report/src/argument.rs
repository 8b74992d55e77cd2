//! The compositional argument: what was proved, what was tested, and what is assumed.

use anstyle::{AnsiColor, Style};
use serde::Serialize;
use tioco_model::Verdict;
use tioco_run::Blame;

use crate::{Object, Report, headline};

/// Among more siblings than this, those that are in order are only counted.
const SIBLINGS_SHOWN: usize = 12;
/// The evidence of further obligations is only in the JSON.
const EVIDENCE_SHOWN: usize = 3;

/// How far an obligation is met; the later, the worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Proved,
    /// An earlier test still holds.
    Reused,
    Tested,
    Assumed,
    /// It was not tried, because another obligation failed.
    Skipped,
    Open,
    Failed,
}

impl Status {
    pub fn verdict(self) -> Verdict {
        match self {
            Self::Proved | Self::Reused | Self::Tested | Self::Assumed => Verdict::Pass,
            Self::Skipped | Self::Open => Verdict::Inconclusive,
            Self::Failed => Verdict::Fail,
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Proved => "proved",
            Self::Reused => "reused",
            Self::Tested => "tested",
            Self::Assumed => "assumed",
            Self::Skipped => "skipped",
            Self::Open => "open",
            Self::Failed => "failed",
        }
    }

    fn style(self) -> Style {
        let color = match self.verdict() {
            _ if self == Self::Assumed => AnsiColor::Cyan,
            Verdict::Pass => AnsiColor::Green,
            Verdict::Fail => AnsiColor::Red,
            Verdict::Inconclusive => AnsiColor::Yellow,
        };
        Style::new().fg_color(Some(color.into()))
    }
}

#[derive(Clone, Debug)]
pub struct Obligation {
    pub claim: String,
    pub status: Status,
    /// How thoroughly it is met, or why it is not. One line, or empty.
    pub note: String,
    /// The full report of the check or test that did not pass.
    pub evidence: Option<Report>,
    pub children: Vec<Obligation>,
}

impl Obligation {
    pub fn new(claim: impl Into<String>, status: Status, note: impl Into<String>) -> Self {
        Self {
            claim: claim.into(),
            status,
            note: note.into(),
            evidence: None,
            children: Vec::new(),
        }
    }

    /// `met` is the status of a pass. Any other report becomes the evidence.
    pub fn of_report(claim: impl Into<String>, met: Status, note: String, report: Report) -> Self {
        let status = match report.verdict {
            Verdict::Pass => return Self::new(claim, met, note),
            Verdict::Fail => Status::Failed,
            Verdict::Inconclusive => Status::Open,
        };
        let reason = report.json.get("reason").map(|raw| serde_json::from_str::<String>(raw.get()));
        let reason = reason.and_then(Result::ok).unwrap_or_default();
        let note = reason.lines().next().unwrap_or_default();
        Self { evidence: Some(report), ..Self::new(claim, status, note) }
    }

    /// It is as good as the worst of its children.
    pub fn of_children(claim: impl Into<String>, children: Vec<Self>) -> Self {
        let status = children.iter().map(|child| child.status).max().unwrap_or(Status::Open);
        Self { children, ..Self::new(claim, status, "") }
    }

    fn line(&self) -> String {
        let gap = if self.note.is_empty() { "" } else { ": " };
        format!("{}{gap}{}", self.claim, self.note)
    }

    fn json(&self) -> Object {
        let children: Vec<_> = self.children.iter().map(Self::json).collect();
        Object::default()
            .with("claim", &self.claim)
            .with("status", self.status)
            .with("note", Some(&self.note).filter(|note| !note.is_empty()))
            .with("evidence", self.evidence.as_ref().map(|report| &report.json))
            .with("children", Some(children).filter(|children| !children.is_empty()))
    }
}

#[derive(Clone, Debug)]
pub struct ComponentResult {
    pub name: String,
    pub status: Status,
    /// What the test did: the JSON of `tioco test`, or for a pass its figures.
    pub details: Object,
}

impl ComponentResult {
    fn json(&self) -> Object {
        let result = Object::default().with("verdict", self.status.verdict().to_string());
        let result =
            result.with("cached", self.status == Status::Reused).with("status", self.status);
        result.with_missing(&self.details)
    }
}

/// The result of `verify`.
#[derive(Clone, Debug)]
pub struct Argument {
    /// What follows if every obligation is met.
    pub conclusion: String,
    pub obligations: Vec<Obligation>,
    pub components: Vec<ComponentResult>,
    pub blame: Option<Blame>,
    pub seed: u64,
}

impl Argument {
    pub fn verdict(&self) -> Verdict {
        let worst = self.obligations.iter().map(|obligation| obligation.status).max();
        worst.map_or(Verdict::Inconclusive, Status::verdict)
    }

    /// Each obligation without children, with the one at the top that it belongs to.
    pub fn leaves(&self) -> Vec<(&Obligation, &Obligation)> {
        let mut waiting: Vec<_> = self.obligations.iter().rev().map(|top| (top, top)).collect();
        let mut leaves = Vec::new();
        while let Some((top, own)) = waiting.pop() {
            leaves.extend(own.children.is_empty().then_some((top, own)));
            waiting.extend(own.children.iter().rev().map(|child| (top, child)));
        }
        leaves
    }

    pub fn report(&self) -> Report {
        let mut unmet = self.leaves();
        unmet.retain(|(_, leaf)| leaf.status >= Status::Skipped);
        unmet.sort_by_key(|(_, leaf)| std::cmp::Reverse(leaf.status));
        let reason = unmet.first().map(|&(top, leaf)| {
            let state = if leaf.status == Status::Failed { "does not hold" } else { "is open" };
            let which = if top.children.is_empty() {
                String::new()
            } else {
                format!(" for {}", leaf.claim)
            };
            format!("\"{}\" {state}{which}", top.claim)
        });
        let verdict = self.verdict();
        let mut report =
            Report::new(verdict, headline(verdict, reason.as_ref().unwrap_or(&self.conclusion)));
        branches(&self.obligations, "", &mut report.text);
        let evidence =
            || unmet.iter().filter_map(|(_, leaf)| Some((leaf, leaf.evidence.as_ref()?)));
        for (leaf, evidence) in evidence().take(EVIDENCE_SHOWN) {
            let bold = Style::new().bold();
            report.text += &format!("\n{bold}── {} ──{bold:#}\n{}", leaf.claim, evidence.text);
        }

        let first = unmet.first().map(|(_, leaf)| leaf);
        report.json.set(
            "reason",
            first.zip(reason).map(|(leaf, why)| match &*leaf.note {
                "" => why,
                note => format!("{why}: {note}"),
            }),
        );
        report.json.set("trace", first.and_then(|leaf| leaf.evidence.as_ref()?.json.get("trace")));
        if let Some(blame) = &self.blame {
            report.text += "\n";
            add_blame(&mut report, blame);
        }
        let mut components = Object::default();
        self.components.iter().for_each(|own| components.set(&own.name, own.json()));
        report.json.set("components", components);
        report
            .json
            .set("obligations", self.obligations.iter().map(Obligation::json).collect::<Vec<_>>());
        report.json.set("seed", self.seed);
        report
    }
}

fn branches(siblings: &[Obligation], indent: &str, text: &mut String) {
    let mut shown: Vec<_> = siblings.iter().collect();
    let mut counted = Vec::new();
    if shown.len() > SIBLINGS_SHOWN {
        shown.sort_by_key(|own| std::cmp::Reverse(own.status));
        let rest = shown.split_off(SIBLINGS_SHOWN / 2);
        counted.extend(rest.chunk_by(|a, b| a.status == b.status).map(|alike| {
            Obligation::new(format!("… and {} more", alike.len()), alike[0].status, "")
        }));
    }
    shown.extend(&counted);
    for (index, own) in shown.iter().enumerate() {
        let (branch, below) =
            if index + 1 == shown.len() { ("└─", "   ") } else { ("├─", "│  ") };
        let style = own.status.style();
        *text +=
            &format!("{indent}{branch} {style}{:<7}{style:#} {}\n", own.status.word(), own.line());
        branches(&own.children, &format!("{indent}{below}"), text);
    }
}

pub(crate) fn add_blame(report: &mut Report, blame: &Blame) {
    let text = match blame {
        Blame::Component(name) => {
            report.json.set("blame", name);
            format!("`{name}` broke its specification")
        }
        Blame::Among(names) => {
            report.json.set("suspects", names);
            format!("one of `{}`; their hidden messages would tell which", names.join("`, `"))
        }
        Blame::Misfit { sender, receiver } => {
            let parties = Object::default().with("sender", sender).with("receiver", receiver);
            report.json.set("misfit", parties);
            format!(
                "the specifications do not fit: `{sender}` may send this, and `{receiver}` does not accept it"
            )
        }
    };
    report.text += &format!("blame: {text}\n");
}
