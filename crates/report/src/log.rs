//! The report of a monitor: findings that name their key, and a list of them.

use tioco_formats::{Key, excerpt};
use tioco_model::Verdict;
use tioco_run::{Finding, Judge, Monitored, Outcome};

use crate::{Object, Page, Report, RunReport, headline, plural};

/// Findings past this many are only counted in the JSON.
const MAX_LISTED: usize = 10_000;

pub struct LogReport<'a> {
    log: &'a str,
    /// The names of a key's parts.
    by: &'a [String],
    listed: Vec<Object>,
    failures: u64,
    open: u64,
    /// The first failure, or else the first finding.
    worst: Option<Report>,
}

impl<'a> LogReport<'a> {
    pub fn new(log: &'a str, by: &'a [String]) -> Self {
        Self { log, by, listed: Vec::new(), failures: 0, open: 0, worst: None }
    }

    /// Notes a finding that the monitor went past, and gives its text.
    pub fn add(&mut self, judge: &Judge, key: &Key, outcome: &Outcome) -> String {
        let mut report = self.finding(judge, key, outcome);
        let text = std::mem::take(&mut report.text);
        let is_failure = report.verdict == Verdict::Fail;
        *(if is_failure { &mut self.failures } else { &mut self.open }) += 1;
        self.listed.extend((self.listed.len() < MAX_LISTED).then(|| report.json.clone()));
        if self.worst.is_none() || is_failure && self.failures == 1 {
            self.worst = Some(report);
        }
        text
    }

    pub fn count(&self) -> u64 {
        self.failures + self.open
    }

    pub fn add_to_page(&self, page: &mut Page, judge: &Judge, key: &Key, outcome: &Outcome) {
        let name =
            format!("{} {}", judge.network().name, String::from_utf8_lossy(key).replace('\0', " "));
        page.add_run(name.trim_end(), &self.of_run(judge, outcome));
    }

    pub fn build(mut self, judge: &Judge, monitored: &Monitored, lists: bool) -> Report {
        let Monitored { outcome, key, instances, unjudged } = monitored;
        let is_broken = matches!(outcome.finding, Some(Finding::ModelError(_)));
        let mut report = match self.worst.take().filter(|_| !is_broken) {
            None => self.finding(judge, key, outcome),
            Some(worst) => {
                let (count, failures, open) = (self.count(), self.failures, self.open);
                let summary =
                    format!("{}: {failures} fail, {open} inconclusive", plural(count, "finding"));
                Report { text: headline(worst.verdict, &summary), ..worst }
            }
        };
        if !self.by.is_empty() {
            report.text +=
                &format!("instances: up to {instances} at once, by {}\n", self.by.join(", "));
            report.json.set("instances", instances);
        }
        if *unjudged > 0 {
            let events = plural(*unjudged, "event");
            report.text += &format!("unjudged:  {events} that came while the state was unknown\n");
            report.json.set("unjudged", unjudged);
        }
        self.of_run(judge, outcome).add_figures(&mut report);
        if lists {
            report.json.set("failures", self.failures);
            report.json.set("inconclusive", self.open);
            report.json.set("findings", &self.listed);
        }
        report
    }

    fn of_run<'b>(&'b self, judge: &'b Judge, outcome: &'b Outcome) -> RunReport<'b> {
        RunReport { outcome, judge, seed: None, log: Some(self.log), saved: None }
    }

    fn finding(&self, judge: &Judge, key: &Key, outcome: &Outcome) -> Report {
        let (reason, mut report) = self.of_run(judge, outcome).finding();
        if let Some(line) = outcome.line.filter(|_| !key.is_empty()) {
            let key = String::from_utf8_lossy(key);
            let parts = self.by.iter().zip(key.split('\0'));
            let parts: Vec<_> =
                parts.map(|(name, own)| format!("{name} {}", excerpt(own))).collect();
            let title = format!("{}:{line}: {}: {reason}", self.log, parts.join(", "));
            let details = report.text.split_once('\n').map_or("", |(_, details)| details);
            report.text = headline(report.verdict, &title) + details;
            report.json.set("key", key.replace('\0', " "));
        }
        report
    }
}
