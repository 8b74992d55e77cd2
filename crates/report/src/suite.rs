//! The results of running a suite, as they are saved, merged and reported.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tioco_engine::coverage::Criterion;
use tioco_generate::Test;
use tioco_model::Verdict;
use tioco_run::suite::TestRun;
use tioco_run::{Finding, Judge};

use crate::{Object, Report, RunReport, headline, plural};

/// How many tests and goals of each kind the text lists.
const SHOWN: usize = 10;

/// The first line of a file of results: what was to be run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    /// The version of the format.
    pub tioco_results: u32,
    pub suite: String,
    /// Of the suite's lines.
    pub hash: String,
    pub model: String,
    /// The files of the model that differ from the suite's copies.
    pub changed: Vec<String>,
    /// The options that chose tests, other than the shard.
    pub selection: String,
    /// Its number from 1, and how many there are.
    pub shard: (usize, usize),
    pub tests: usize,
    /// How many states and edges the model has; for a CO-OPN context, none and its axioms.
    pub size: [usize; 2],
}

impl Plan {
    pub const VERSION: u32 = 1;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Standing {
    Pass,
    Fail,
    Inconclusive,
    /// Of the model.
    Error,
}

/// Each further line.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TestResult {
    pub test: usize,
    pub(crate) verdict: Standing,
    attempts: u32,
    pub(crate) micros: u64,
    /// Inputs and outputs.
    events: u64,
    tolerance: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) reason: String,
    /// The trace and what was expected, for people and for programs.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    details: Option<Box<RawValue>>,
    goals: Vec<GoalResult>,
    /// The states and edges that no earlier line has, by number.
    covered: [Vec<usize>; 2],
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct GoalResult {
    goal: String,
    optional: bool,
    reached: bool,
}

impl TestResult {
    /// Of a test of a CO-OPN context, whose axioms count as its edges.
    pub(crate) fn of_formula(
        test: usize,
        verdict: Standing,
        (attempts, took, events): (u32, Duration, u64),
        (reason, report): (String, Report),
        fired: Vec<usize>,
    ) -> Self {
        let reached = verdict == Standing::Pass;
        Self {
            test,
            verdict,
            attempts,
            micros: took.as_micros() as u64,
            events,
            tolerance: "none, since a context has no time".into(),
            reason: if reached { String::new() } else { reason },
            text: anstream::adapter::strip_str(&report.text).to_string(),
            details: (!report.text.is_empty()).then(|| crate::json::raw(report.json.to_string())),
            goals: vec![GoalResult { goal: format!("test {test}"), optional: false, reached }],
            covered: [Vec::new(), fired],
        }
    }

    pub fn new(number: usize, test: &Test, run: &TestRun, judge: &Judge, took: Duration) -> Self {
        let TestRun { outcome, attempts, reached } = run;
        let verdict = match (outcome.verdict(), &outcome.finding) {
            (_, Some(Finding::ModelError(_))) => Standing::Error,
            (Verdict::Pass, _) => Standing::Pass,
            (Verdict::Fail, _) => Standing::Fail,
            (Verdict::Inconclusive, _) => Standing::Inconclusive,
        };
        let goals = test.goals.iter().zip(reached).map(|(reach, &reached)| GoalResult {
            goal: reach.goal.clone(),
            optional: reach.optional,
            reached,
        });
        let covered = [Criterion::States, Criterion::Edges].map(|criterion| {
            let goals = outcome.coverage.goals(criterion).enumerate();
            goals.filter(|(_, goal)| goal.covered).map(|(index, _)| index).collect()
        });
        let mut result = Self {
            test: number,
            verdict,
            attempts: *attempts,
            micros: took.as_micros() as u64,
            events: outcome.tally.inputs + outcome.tally.outputs,
            tolerance: crate::run::tolerance(outcome.trace.timing.tolerance),
            reason: String::new(),
            text: String::new(),
            details: None,
            goals: goals.collect(),
            covered,
        };
        if test.goals.is_empty() {
            let reached = verdict == Standing::Pass;
            result.goals.push(GoalResult {
                goal: format!("test {number}"),
                optional: false,
                reached,
            });
        }
        let report = RunReport { outcome, judge, seed: None, log: None, saved: None };
        match (&outcome.finding, verdict) {
            (Some(Finding::Open(reason)), _) => result.reason = reason.clone(),
            (Some(_), _) => {
                let (reason, report) = report.finding();
                let text = anstream::adapter::strip_str(&report.text).to_string();
                result.text = text.split_once('\n').unwrap_or_default().1.into();
                (result.reason, result.details) =
                    (reason, Some(crate::json::raw(report.json.to_string())));
            }
            (None, _) => {}
        }
        result
    }
}

pub struct Results {
    pub plan: Plan,
    pub(crate) tests: BTreeMap<usize, TestResult>,
    covered: [BTreeSet<usize>; 2],
}

impl Results {
    pub fn new(plan: Plan) -> Self {
        Self { plan, tests: BTreeMap::new(), covered: Default::default() }
    }

    /// Gives the result as it is saved, or `None` if its test has one already.
    pub fn add(&mut self, mut result: TestResult) -> Option<&TestResult> {
        let std::collections::btree_map::Entry::Vacant(place) = self.tests.entry(result.test)
        else {
            return None;
        };
        for (own, all) in result.covered.iter_mut().zip(&mut self.covered) {
            own.retain(|&index| all.insert(index));
        }
        Some(place.insert(result))
    }

    pub fn finished(&self) -> usize {
        self.tests.len()
    }

    pub fn has_model_error(&self) -> bool {
        self.count(Standing::Error) > 0 && self.count(Standing::Fail) == 0
    }

    fn with(&self, standing: Standing) -> impl Iterator<Item = &TestResult> {
        self.tests.values().filter(move |result| result.verdict == standing)
    }

    pub(crate) fn count(&self, standing: Standing) -> usize {
        self.with(standing).count()
    }

    /// The goals that are required or else optional, each with whether some test reached it.
    fn goals(&self, optional: bool) -> BTreeMap<&str, bool> {
        let mut goals = BTreeMap::new();
        let all = self.tests.values().flat_map(|result| &result.goals);
        for goal in all.filter(|goal| goal.optional == optional) {
            *goals.entry(&*goal.goal).or_default() |= goal.reached;
        }
        goals
    }

    /// Why the run proves too little, if no test failed.
    pub(crate) fn doubt(&self) -> Option<String> {
        let open = self.goals(false).values().filter(|reached| !**reached).count();
        Some(if self.count(Standing::Error) > 0 {
            "the model has an error".into()
        } else if self.tests.len() < self.plan.tests {
            format!("only {} of {} were run", self.tests.len(), plural(self.plan.tests, "test"))
        } else if self.count(Standing::Pass) == 0 {
            "no test passed".into()
        } else if self.tests.values().all(|result| result.events == 0) {
            "the run exercised nothing: no input or output was judged".into()
        } else if open > 0 {
            format!("{} stayed inconclusive", plural(open, "goal"))
        } else {
            return None;
        })
    }

    pub fn report(&self) -> Report {
        let [passed, failed] = [Standing::Pass, Standing::Fail].map(|own| self.count(own));
        let (all, inconclusive) =
            (plural(self.tests.len(), "test"), self.tests.len() - passed - failed);
        let (verdict, reason) = match self.doubt() {
            _ if failed > 0 => (Verdict::Fail, format!("{failed} of {all} failed")),
            Some(doubt) => (Verdict::Inconclusive, doubt),
            None => (Verdict::Pass, format!("{passed} of {all} passed, and none failed")),
        };
        let mut report = Report::new(verdict, headline(verdict, &reason));
        report.json.set("reason", reason);
        self.add_findings(&mut report, verdict);
        let Report { text, json, .. } = &mut report;
        *text +=
            &format!("tests:     {passed} passed, {failed} failed, {inconclusive} inconclusive\n");
        let counts = [
            ("tests", self.tests.len()),
            ("passed", passed),
            ("failed", failed),
            ("inconclusive", inconclusive),
        ];
        counts.into_iter().for_each(|(key, count)| json.set(key, count));
        self.add_coverage(&mut report, verdict);
        let tolerances: BTreeSet<_> =
            self.tests.values().map(|result| &*result.tolerance).collect();
        report.text.extend(tolerances.iter().map(|tolerance| format!("tolerance: {tolerance}\n")));
        report.json.set("tolerances", tolerances);
        for path in &self.plan.changed {
            report.text += &format!(
                "stale:     {path} has changed since the suite was generated; its old text was used\n"
            );
        }
        report.json.set("model_changed", !self.plan.changed.is_empty());
        let brief = |result: &TestResult| {
            let reason = Some(&result.reason).filter(|reason| !reason.is_empty());
            Object::default()
                .with("test", result.test)
                .with("verdict", result.verdict)
                .with("reason", reason)
        };
        report.json.set("results", self.tests.values().map(brief).collect::<Vec<_>>());
        report
    }

    /// The shortest failure in full, and a line for each of the next few that did not pass.
    fn add_findings(&self, Report { text, json, .. }: &mut Report, verdict: Verdict) {
        let shortest = |standing| self.with(standing).min_by_key(|result| result.events);
        let first = shortest(Standing::Fail).or_else(|| shortest(Standing::Error));
        if let Some(result) = first {
            *text += &format!("\ntest {}: {}\n{}", result.test, result.reason, result.text);
            json.set("test", result.test);
            let details = result.details.as_ref().map_or("{}", |details| details.get());
            let details: BTreeMap<String, &RawValue> =
                serde_json::from_str(details).unwrap_or_default();
            let own =
                details.iter().filter(|(key, _)| !matches!(key.as_str(), "verdict" | "reason"));
            own.for_each(|(key, value)| json.set(key, value));
        }
        let kind = if verdict == Verdict::Fail { Standing::Fail } else { Standing::Inconclusive };
        let others =
            self.with(kind).filter(|result| first.is_none_or(|first| first.test != result.test));
        let lines = others.map(|result| format!("test {}: {}", result.test, result.reason));
        *text += &abridged(lines.filter(|_| verdict != Verdict::Pass));
    }

    fn add_coverage(&self, Report { text, json, .. }: &mut Report, verdict: Verdict) {
        let ratio = |covered: usize, total: usize| {
            Object::default().with("covered", covered).with("total", total)
        };
        for (optional, key) in [(false, "goals"), (true, "optional_goals")] {
            let goals = self.goals(optional);
            let open: Vec<_> = goals.iter().filter(|goal| !goal.1).map(|goal| goal.0).collect();
            let reached = goals.len() - open.len();
            if !optional {
                *text += &format!("goals:     {reached} of {} reached\n", goals.len());
                let lines = open.iter().map(|goal| format!("not {goal}"));
                *text += &abridged(lines.filter(|_| verdict != Verdict::Fail));
            } else if !goals.is_empty() {
                *text += &format!(
                    "           and {reached} of {} that are the program's choice\n",
                    goals.len()
                );
            }
            json.set(key, ratio(reached, goals.len()).with("uncovered", open));
        }
        let ([states, edges], [all_states, all_edges]) =
            (self.covered.each_ref().map(BTreeSet::len), self.plan.size);
        if all_states == 0 {
            *text += &format!("fired:     {edges} of {all_edges} axioms\n");
            return json.set("coverage", Object::default().with("axioms", ratio(edges, all_edges)));
        }
        *text +=
            &format!("covered:   {states} of {all_states} states, {edges} of {all_edges} edges\n");
        json.set(
            "coverage",
            Object::default()
                .with("states", ratio(states, all_states))
                .with("edges", ratio(edges, all_edges)),
        );
    }
}

fn abridged(mut lines: impl Iterator<Item = String>) -> String {
    let shown: String = lines.by_ref().take(SHOWN).map(|line| format!("  {line}\n")).collect();
    match lines.count() {
        0 => shown,
        more => format!("{shown}  … and {more} more\n"),
    }
}
