//! The HTML report: one file with its script, its styles and its data, which loads nothing.

mod deadlines;
mod model;
mod trace;

use serde::Serialize;
use serde_json::{Value, json};
use tioco_engine::reach::{Finding, Run};
use tioco_model::{Network, Symbols, Tolerance, Verdict};
use tioco_run::{Integration, Judge, Member, Outcome};

use self::model::Model;
use crate::story::Story;
use crate::{Obligation, Report, RunReport};

/// How many results come with their trace: of those that pass, and of the others.
const MAX_TRACES: [usize; 2] = [20, 100];

/// Collects what a command finds, for [`Page::render`].
#[derive(Default)]
pub struct Page {
    argument: Vec<Value>,
    cases: Vec<Case>,
    models: Vec<Model>,
    traces: [usize; 2],
}

#[derive(Serialize)]
struct Data<'a> {
    format: u32,
    summary: Case,
    argument: &'a [Value],
    cases: &'a [Case],
    models: Vec<Value>,
}

#[derive(Serialize)]
struct Case {
    name: String,
    verdict: String,
    reason: String,
    /// What follows the reason on a terminal.
    text: String,
    /// An index into the page's models.
    model: Option<usize>,
    trace: Option<Value>,
}

impl Case {
    fn new(name: &str, report: &Report) -> Self {
        let text = anstream::adapter::strip_str(&report.text).to_string();
        let verdict = report.verdict.to_string();
        // Where several results are listed, the summary is the last line.
        let prefix = format!("{verdict}: ");
        let mut headlines = text.lines().filter_map(|line| line.strip_prefix(&prefix));
        let is_list = text.trim_end().lines().last().is_some_and(|it| it.starts_with(&prefix));
        let reason = if is_list { headlines.next_back() } else { headlines.next() };
        let reason = reason.unwrap_or_default().into();
        Self { name: name.into(), verdict, reason, text, model: None, trace: None }
    }
}

impl Page {
    /// The argument that the verdict rests on. Add its tests first, so that they keep their traces.
    pub fn add_argument(&mut self, obligations: &[Obligation]) {
        self.add_premises(obligations, 0);
    }

    fn add_premises(&mut self, obligations: &[Obligation], depth: usize) {
        for Obligation { claim, status, note, evidence, children } in obligations {
            self.argument.push(json!({
                "claim": claim,
                "status": status.word(),
                "verdict": status.verdict().to_string(),
                "note": note,
                "depth": depth,
            }));
            if let Some(report) = evidence
                && self.cases.iter().all(|case| case.name != *claim)
            {
                self.add_result(claim, report);
            }
            self.add_premises(children, depth + 1);
        }
    }

    /// A result that has only its text.
    pub fn add_result(&mut self, name: &str, report: &Report) {
        self.cases.push(Case::new(name, report));
    }

    /// A result about a model, with the run that shows it if there is one.
    pub fn add_analysis(&mut self, name: &str, report: &Report, of: &Network, run: Option<&Run>) {
        self.add_case(name, report, of, &of.literals, || Some(Story::of_witness(of, run?)));
    }

    /// The check of a model, with its first fault if it has any.
    pub fn add_check(&mut self, name: &str, report: &Report, of: &Network, faults: &[Finding]) {
        self.add_case(name, report, of, &of.literals, || {
            Some(Story::of_fault(of, faults.first()?))
        });
    }

    /// Programs that ran together. A failure gets a lane for each if the model of the whole sees it
    /// too; on the wall clock, that model knows nothing of the time that passing messages on took.
    pub fn add_integration(
        &mut self,
        name: &str,
        report: &Report,
        whole: &Judge,
        members: &[Member],
        run: &Integration,
    ) {
        let Some(incident) = &run.incident else {
            return self.add_analysis(name, report, whole.network(), None);
        };
        let (mut whole, mut trace) = (whole.clone(), incident.trace.clone());
        // The run of the whole has only messages, and the offence may be a silence or a crash.
        let last = incident.outcome.trace.records.last();
        trace.records.extend(last.filter(|record| record.message().is_none()).cloned());
        let is_exact = trace.timing.tolerance == Tolerance::default();
        let finding = whole.review(&trace).err().filter(|it| is_exact && it.is_failure());
        let (judge, outcome) = match finding {
            Some(_) => (&whole, &Outcome { finding, trace, ..incident.outcome.clone() }),
            None => (&members[incident.member].judge, &incident.outcome),
        };
        let run = RunReport { outcome, judge, seed: None, log: None, saved: None };
        self.add_case(name, report, judge.network(), &outcome.symbols, || {
            Some(Story::of_run(&run))
        });
    }

    /// A test or a log. Response times come from the judge's recording, or else from the trace.
    pub fn add_run(&mut self, name: &str, run: &RunReport) {
        let (network, outcome) = (run.judge.network(), run.outcome);
        let model = self.model(network);
        self.models[model].absorb(run);
        self.add_case(name, &run.finding().1, network, &outcome.symbols, || {
            Some(Story::of_run(run))
        });
    }

    fn add_case(
        &mut self,
        name: &str,
        report: &Report,
        network: &Network,
        symbols: &Symbols,
        story: impl FnOnce() -> Option<Story>,
    ) {
        let kind = usize::from(report.verdict != Verdict::Pass);
        let story = (self.traces[kind] < MAX_TRACES[kind]).then(story).flatten();
        self.traces[kind] += usize::from(story.is_some());
        let trace = story.map(|story| trace::data(network, symbols, &story));
        let model = Some(self.model(network));
        self.cases.push(Case { model, trace, ..Case::new(name, report) });
    }

    fn model(&mut self, network: &Network) -> usize {
        self.models.iter().position(|model| model.is(network)).unwrap_or_else(|| {
            self.models.push(Model::new(network));
            self.models.len() - 1
        })
    }

    /// `report` is the command's own result.
    pub fn render(&self, title: &str, report: &Report) -> String {
        let data = Data {
            format: 1,
            summary: Case::new(title, report),
            argument: &self.argument,
            cases: &self.cases,
            models: self.models.iter().map(Model::data).collect(),
        };
        // With no `<` left, no text can end the element that holds it.
        let data =
            serde_json::to_string(&data).expect("its keys are texts").replace('<', "\\u003c");
        let style = [crate::draw::STYLE, include_str!("page.css")].concat();
        let script = [include_str!("dom.js"), include_str!("timeline.js"), include_str!("page.js")];
        let (head, tail) = include_str!("page.html").split_once("{data}").expect("it has a place");
        let tail = tail.replace("{script}", &script.concat());
        [head.replace("{style}", &style), data, tail].concat()
    }
}
