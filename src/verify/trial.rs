//! Testing one component, unless an earlier pass still holds.

use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use tioco::Error;
use tioco_engine::coverage::Criterion;
use tioco_model::Diagnostic;
use tioco_report::{ComponentResult, Object, Obligation, RunReport, Status, plural, tolerance};
use tioco_run::program::{self, Time};
use tioco_run::{Finding, Judge, Recorder};

use super::Run;
use super::cache::{Cache, Pass, fingerprint};
use super::context::Context;
use super::review::{review, traces};
use super::system::{Component, Program};
use crate::commands::{Exit, save_trace};
use crate::workshop;

const UNCHANGED: &str = "nothing changed since ";

pub type Tried = (Obligation, ComponentResult);

pub fn untried(component: &Component, status: Status, note: &str) -> Tried {
    let details = Object::default().with("reason", Some(note).filter(|note| !note.is_empty()));
    let result = ComponentResult { name: component.name.clone(), status, details };
    (Obligation::new(&component.name, status, note), result)
}

pub struct Trial<'a> {
    pub run: &'a Run<'a>,
    pub index: usize,
    pub component: &'a Component,
    pub program: &'a Program,
}

impl Trial<'_> {
    pub fn conduct(&self) -> Result<Tried, Error> {
        let name = &self.component.name;
        let named = |error: Error| {
            Error::from(match error.first().clone() {
                first if first.labels.is_empty() => {
                    Diagnostic { message: format!("in `{name}`: {}", first.message), ..first }
                }
                placed => placed,
            })
        };
        match self.reuse_or_test() {
            Ok(tried) => Ok(tried),
            Err(Exit::Error(error)) => Err(named(error)),
            Err(Exit::Limit(reason)) => Ok(untried(self.component, Status::Open, &reason)),
        }
    }

    fn reuse_or_test(&self) -> Result<Tried, Exit> {
        let (cache, name) = (&self.run.cache, &self.component.name);
        let key = self.key(Cache::known_digest)?;
        let earlier = key
            .as_ref()
            .filter(|_| self.run.options.reuse)
            .and_then(|key| cache.read(name).filter(|(pass, _)| pass.program == *key));
        if let Some((pass, _)) = earlier.as_ref().filter(|(pass, _)| pass.models == self.run.models)
        {
            return Ok(self.passed(pass, Status::Reused, UNCHANGED));
        }
        let context =
            Context::of(self.run.system, &self.run.parts, self.index).map_err(Exit::of)?;
        if let Some((pass, traces)) = earlier
            && let Some((pass, preface)) = self.still_holds(pass, &traces, &context)
        {
            cache.write(name, &pass, &traces);
            return Ok(self.passed(&pass, Status::Reused, preface));
        }
        cache.forget(name);
        let confined = self.test(&context, key.clone());
        // A context can be too large to follow, or too punctual to play on the wall clock. A pass
        // with any input holds in every context, but a failure may be on inputs that never come.
        let is_open = matches!(
            &confined,
            Err(Exit::Limit(_)) | Ok((Obligation { status: Status::Open, .. }, _))
        );
        let retried =
            context.unconfined().filter(|_| is_open && !self.run.interrupted.load(Relaxed));
        match retried.map(|context| self.test(&context, key)) {
            Some(Ok(tried)) if tried.0.status == Status::Tested => Ok(tried),
            _ => confined,
        }
    }

    /// Stands for all that a pass depends on, besides the models. `None` if that is not known.
    fn key(
        &self,
        digest: fn(&Cache, &Path) -> Result<u128, Error>,
    ) -> Result<Option<String>, Error> {
        let Program { settings, written } = self.program;
        if settings.sources.is_empty() {
            return Ok(None);
        }
        let (folder, test) = (self.run.project.folder(), &self.run.options.test);
        // A program that is built elsewhere may be older than its sources.
        let executable =
            settings.command.first().filter(|word| settings.build.is_empty() && word.contains('/'));
        let executable = executable.map(|word| folder.join(word)).filter(|path| path.is_file());
        let files = settings.sources.iter().map(|path| folder.join(path)).chain(executable);
        let digests =
            files.map(|path| digest(&self.run.cache, &path)).collect::<Result<Vec<_>, _>>()?;
        let seed = self.run.options.is_seed_given.then_some(test.seed);
        let effort = (test.steps, test.duration, test.require_cover, seed);
        let program = (written, &settings.command, &settings.build, settings.time, digests);
        Ok(Some(fingerprint(&format!("{} {program:?} {effort:?}", env!("CARGO_PKG_VERSION")))))
    }

    /// The pass under the present models, if they allow its traces and ask for nothing that those
    /// leave untried; and how the note on it begins.
    fn still_holds(
        &self,
        pass: Pass,
        traces: &str,
        context: &Context,
    ) -> Option<(Pass, &'static str)> {
        let pass = Pass { models: self.run.models.clone(), ..pass };
        if pass.context == context.fingerprint() {
            return Some((pass, UNCHANGED));
        }
        let judge = review(traces, context, pass.steps)?;
        let edges = context.reached(&judge, Criterion::Edges);
        let holds = self.shortfall(context, &judge).is_none()
            && edges.missing.iter().all(|edge| pass.missing.contains(edge));
        let pass = Pass {
            context: context.fingerprint(),
            covered: edges.covered,
            missing: edges.missing,
            ..pass
        };
        holds.then_some((pass, "the changed models still allow "))
    }

    fn test(&self, context: &Context, key: Option<String>) -> Result<Tried, Exit> {
        let (run, name, settings) = (self.run, &self.component.name, &self.program.settings);
        workshop::build(settings)?;
        let mut judge = context.judge().map_err(Exit::of)?;
        run.options.html.watch(&mut judge);
        let link = program::open(settings, judge.network(), run.interrupted.clone());
        let mut link = Recorder::new(link?);
        // The goal is judged here, where it is known what the context can reach.
        let options = tioco_run::TestOptions { require_cover: None, ..run.options.test.clone() };
        let mut outcome = tioco_run::test(&mut judge, &mut link, &options, &mut |_| {})?;
        outcome.finding = outcome.finding.or(self.shortfall(context, &judge).map(Finding::Open));
        let whole =
            RunReport { outcome: &outcome, judge: &judge, seed: None, log: None, saved: None };
        run.options.html.add(|page| page.add_run(name, &whole));

        if outcome.finding.is_none() {
            let edges = context.reached(&judge, Criterion::Edges);
            let pass = Pass {
                program: key.clone().unwrap_or_default(),
                models: run.models.clone(),
                context: context.fingerprint(),
                missing: edges.missing,
                covered: edges.covered,
                steps: outcome.tally.steps,
                episodes: outcome.tally.episodes,
                seed: options.seed,
            };
            // Sources that changed meanwhile may not be those that were tested.
            if key.is_some() && self.key(Cache::digest).is_ok_and(|now| now == key) {
                run.cache.write(name, &pass, &traces(&link, &mut judge));
            }
            return Ok(self.passed(&pass, Status::Tested, ""));
        }
        let is_telling = !outcome.is_complete && !outcome.trace.records.is_empty();
        let saved = (is_telling && run.cache.create_folder().is_ok())
            .then(|| {
                save_trace(
                    &run.cache.path(name, "trace.jsonl"),
                    &judge,
                    &outcome,
                    Some(options.seed),
                )
            })
            .flatten();
        let seed = Some(options.seed);
        let report = RunReport {
            outcome: &outcome,
            judge: &judge,
            seed,
            log: None,
            saved: saved.as_deref(),
        }
        .build();
        let details = report.json.clone();
        let obligation = Obligation::of_report(name, Status::Tested, String::new(), report);
        let result = ComponentResult { name: name.clone(), status: obligation.status, details };
        Ok((obligation, result))
    }

    /// Why the required coverage is not reached, if it is not.
    fn shortfall(&self, context: &Context, judge: &Judge) -> Option<String> {
        let criterion = self.run.options.test.require_cover?;
        let reached = context.reached(judge, criterion);
        let (covered, total) = (reached.covered, reached.covered + reached.missing.len());
        (covered < total)
            .then(|| format!("only {covered} of the {total} {criterion} in use were covered"))
    }

    fn passed(&self, pass: &Pass, status: Status, preface: &str) -> Tried {
        let (name, settings) = (&self.component.name, &self.program.settings);
        let total = pass.covered + pass.missing.len();
        let clock = match settings.time {
            Time::Virtual => "virtual time".into(),
            Time::Real => format!("real time ({})", tolerance(settings.tolerance())),
        };
        let note = format!(
            "{preface}{} in {clock}, {} of {total} edges",
            plural(pass.steps, "step"),
            pass.covered
        );
        let edges = Object::default().with("covered", pass.covered).with("total", total);
        let details = Object::default()
            .with("steps", pass.steps)
            .with("episodes", pass.episodes)
            .with("coverage", Object::default().with("edges", edges).with("missing", &pass.missing))
            .with("seed", pass.seed);
        (
            Obligation::new(name, status, note),
            ComponentResult { name: name.clone(), status, details },
        )
    }
}
