//! The reports of scoring a suite against mutants, and of generating one from them.

use tioco_generate::Test;
use tioco_generate::mutants::Mutant;
use tioco_model::Verdict;
use tioco_run::suite::Fate;

use crate::{Object, Report, headline, plural, written_report};

#[derive(Default)]
struct Tally<'a> {
    killed: usize,
    conforming: usize,
    survivors: Vec<&'a Mutant>,
    undecided: Vec<&'a Mutant>,
}

impl<'a> Tally<'a> {
    fn of(fates: &'a [(Mutant, Fate)]) -> Self {
        let mut tally = Self::default();
        for (mutant, fate) in fates {
            match fate {
                Fate::Killed { .. } => tally.killed += 1,
                Fate::Conforms => tally.conforming += 1,
                Fate::Survived(..) => tally.survivors.push(mutant),
                Fate::Undecided => tally.undecided.push(mutant),
            }
        }
        tally
    }

    fn add_to(&self, Report { text, json, .. }: &mut Report, undecided: &str) {
        let total = self.killed + self.conforming + self.survivors.len() + self.undecided.len();
        *text +=
            &format!("mutants: {total}, of which {} conform and are set aside\n", self.conforming);
        let mut mutants = Object::default().with("total", total).with("killed", self.killed);
        mutants.set("conforming", self.conforming);
        for (list, key, word) in
            [(&self.survivors, "survivors", "survived"), (&self.undecided, "undecided", undecided)]
        {
            text.extend(list.iter().map(|own| format!("  {word}: {}: {}\n", own.span, own.name)));
            let entry = |own: &&Mutant| {
                Object::of_span(&own.span).with("kind", own.kind.name()).with("mutant", &own.name)
            };
            mutants.set(key, list.iter().map(entry).collect::<Vec<_>>());
        }
        json.set("mutants", mutants);
    }
}

/// `required` is the least score in percent. Undecided mutants may count either way, and the
/// verdict is inconclusive where that matters.
pub fn mutation_report(fates: &[(Mutant, Fate)], tests: usize, required: f64) -> Report {
    let tally = Tally::of(fates);
    let faulty = tally.killed + tally.survivors.len();
    let all = faulty + tally.undecided.len();
    let reaches = |of: usize| 100.0 * tally.killed as f64 >= required * of as f64;
    let verdict = match (reaches(all) && all > 0, reaches(faulty)) {
        (true, _) => Verdict::Pass,
        (false, true) => Verdict::Inconclusive,
        (false, false) => Verdict::Fail,
    };
    // Rounded down, so that 100% means all.
    let score = (1000 * tally.killed).checked_div(all).map(|share| share as f64 / 10.0);
    let reason = match score {
        Some(score) => format!(
            "{} killed {} of {} ({score}%)",
            plural(tests, "test"),
            tally.killed,
            plural(all, "mutant")
        ),
        None => "the model has no mutant that a test could expose".into(),
    };
    let mut report = Report::new(verdict, headline(verdict, &reason));
    report.json.set("reason", reason);
    report.json.set("tests", tests);
    report.json.set("score", score);
    tally.add_to(&mut report, "undecided");
    if !tally.undecided.is_empty() {
        report.text += "An undecided mutant may conform: no test for it was found, and no proof. \
                        `--effort` searches longer.\n";
    }
    report
}

pub fn killing_report(tests: &[Test], fates: &[(Mutant, Fate)], path: &str) -> Report {
    let tally = Tally::of(fates);
    let is_whole = tally.undecided.is_empty() && !tests.is_empty();
    let verdict = if is_whole { Verdict::Pass } else { Verdict::Inconclusive };
    let mut report = written_report(verdict, tests.len(), path, None);
    crate::generated::add_length(&mut report, tests);
    report.text +=
        &format!("covered: {} of {} mutants\n", tally.killed, fates.len() - tally.conforming);
    tally.add_to(&mut report, "given up");
    report
}
