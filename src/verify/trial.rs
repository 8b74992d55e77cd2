//! Testing one component, unless an earlier pass still holds.

use std::sync::atomic::Ordering::Relaxed;

use tioco::Error;

use tioco_report::{ComponentResult, Object, Obligation, RunReport, Status, plural, tolerance};
use tioco_run::program::{self, Time};
use tioco_run::{Finding, Judge, Outcome, Recorder};

use super::Run;
use super::cache::{Pass, fingerprint};
use super::context::Context;
use super::review::{edges, review, traces};
use super::stimuli::Stimuli;
use super::system::{Component, Program};
use crate::commands::{Exit, save_trace};
use crate::workshop;

pub type Tried = (Obligation, ComponentResult);

pub fn untried(component: &Component, status: Status, note: &str) -> Tried {
    let details = Object::default().with("reason", Some(note).filter(|note| !note.is_empty()));
    let result = ComponentResult { name: component.name.clone(), status, details };
    (Obligation::new(&component.name, status, note), result)
}

pub struct Trial<'a> {
    run: &'a Run<'a>,
    index: usize,
    component: &'a Component,
    program: &'a Program,
    /// Stands for all that a pass depends on, besides the models. `None` if that is not known.
    key: Option<String>,
}

impl<'a> Trial<'a> {
    /// `None` if the component has no program.
    pub fn new(run: &'a Run<'a>, index: usize) -> Result<Option<Self>, Error> {
        let component = &run.system.components[index];
        let Some(program) = &component.program else { return Ok(None) };
        let trial = Self { run, index, component, program, key: None };
        Ok(Some(Self { key: trial.present_key().map_err(|error| trial.named(error))?, ..trial }))
    }

    pub fn conduct(&self) -> Result<Tried, Error> {
        match self.reuse_or_test() {
            Ok(tried) => Ok(tried),
            Err(Exit::Error(error)) => Err(self.named(error)),
            Err(Exit::Limit(reason)) => Ok(untried(self.component, Status::Open, &reason)),
        }
    }

    fn named(&self, error: Error) -> Error {
        let mut first = error.first().clone();
        if first.labels.is_empty() {
            first.message = format!("in `{}`: {}", self.component.name, first.message);
        }
        first.into()
    }

    fn reuse_or_test(&self) -> Result<Tried, Exit> {
        let context =
            Context::of(self.run.system, &self.run.parts, self.index).map_err(Exit::of)?;
        let models = context.fingerprint();
        let earlier = self.key.as_ref().filter(|_| self.run.options.reuse).and_then(|key| {
            self.run.cache.read(&self.component.name).filter(|(pass, _)| pass.program == *key)
        });
        if let Some((pass, _)) = &earlier
            && pass.context == models
            && !context.calls_extern_functions()
        {
            return Ok(self.passed(pass, Status::Reused, "nothing changed since "));
        }
        let mut fails_unconfined = false;
        let confined = context.judge().map_err(Exit::of).and_then(|exact| {
            let stand_in = context.stand_in(&exact, self.component, &self.run.parts);
            let judge = stand_in.as_ref().unwrap_or(&exact);
            if let Some(tried) = earlier.and_then(|earlier| self.reuse(earlier, &context, judge)) {
                return Ok(tried);
            }
            // A pass with more inputs holds in the context.
            if let Some(wider) = stand_in
                && let Ok((tried, outcome)) = self.test(&context, wider)
            {
                fails_unconfined = tried.0.status == Status::Failed;
                if tried.0.status == Status::Tested
                    || self.run.interrupted.load(Relaxed) && !fails_unconfined
                {
                    return Ok(tried);
                } else if fails_unconfined {
                    return self.confirm(tried, &outcome, &context, exact);
                }
            }
            Ok(self.test(&context, exact)?.0)
        });
        // A context can be too large to follow, or too punctual to play on the wall clock. A pass
        // with any input holds in every context, but a failure may be on inputs that never come.
        let is_open = !fails_unconfined
            && matches!(
                &confined,
                Err(Exit::Limit(_)) | Ok((Obligation { status: Status::Open, .. }, _))
            );
        let retried =
            context.unconfined().filter(|_| is_open && !self.run.interrupted.load(Relaxed));
        match retried.and_then(|wider| self.test(&context, wider.judge().ok()?).ok()) {
            Some((tried, _)) if tried.0.status == Status::Tested => Ok(tried),
            _ => confined,
        }
    }

    /// A failure with more inputs stands if the `exact` context has one too. It is never a pass,
    /// since a test in so large a context reaches little.
    fn confirm(
        &self,
        wider: Tried,
        failure: &Outcome,
        context: &Context,
        exact: Judge,
    ) -> Result<Tried, Exit> {
        if exact.clone().review(&failure.trace).as_ref().is_err_and(Finding::is_failure) {
            return Ok(wider);
        }
        let (confined, _) = self.test(context, exact)?;
        if confined.0.status == Status::Failed {
            return Ok(confined);
        }
        self.run.cache.forget(&self.component.name);
        let note = "it breaks its specification on inputs that its context may never send";
        let (open, result) = untried(self.component, Status::Open, note);
        Ok((Obligation { evidence: wider.0.evidence, ..open }, result))
    }

    fn present_key(&self) -> Result<Option<String>, Error> {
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
            files.map(|path| self.run.cache.digest(&path)).collect::<Result<Vec<_>, _>>()?;
        let seed = self.run.options.is_seed_given.then_some(test.seed);
        let effort = (test.steps, test.duration, test.require_cover.map(|it| it as u8), seed);
        let program = (written, &settings.command, &settings.build, settings.time as u8, digests);
        Ok(Some(fingerprint(&(env!("CARGO_PKG_VERSION"), program, effort))))
    }

    /// The earlier pass, if the changed models allow its traces and ask for nothing that its test
    /// could not send.
    fn reuse(
        &self,
        (pass, traces): (Pass, String),
        context: &Context,
        judge: &Judge,
    ) -> Option<Tried> {
        let (Run { cache, options, .. }, name) = (self.run, &self.component.name);
        Stimuli::of(&context.models)?.are_among(pass.stimuli.as_ref()?).then_some(())?;
        let judge = review(&traces, judge.clone())?;
        let coverage = judge.estimate().coverage();
        let mut required = options.test.require_cover.iter().flat_map(|&it| coverage.goals(it));
        let (covered, missing) = edges(&judge);
        let holds = required.all(|goal| goal.covered)
            && missing.iter().all(|edge| pass.missing.contains(edge));
        let pass =
            holds.then(|| Pass { context: context.fingerprint(), covered, missing, ..pass })?;
        cache.write(name, &pass, &traces);
        Some(self.passed(&pass, Status::Reused, "the present models still allow "))
    }

    /// A pass is kept for `context`.
    fn test(&self, context: &Context, mut judge: Judge) -> Result<(Tried, Outcome), Exit> {
        let (run, name, settings) = (self.run, &self.component.name, &self.program.settings);
        let options = &run.options.test;
        run.cache.forget(name);
        workshop::build(settings)?;
        run.options.html.watch(&mut judge);
        let link = program::open(settings, judge.network(), run.interrupted.clone());
        let mut link = Recorder::new(link?);
        let outcome = tioco_run::test(&mut judge, &mut link, options, &mut |_| {})?;
        let whole =
            RunReport { outcome: &outcome, judge: &judge, seed: None, log: None, saved: None };
        run.options.html.add(|page| page.add_run(name, &whole));

        if outcome.finding.is_none() {
            let (covered, missing) = edges(&judge);
            let pass = Pass {
                program: self.key.clone().unwrap_or_default(),
                context: context.fingerprint(),
                stimuli: Stimuli::of(&context.models),
                missing,
                covered,
                steps: outcome.tally.steps,
                episodes: outcome.tally.episodes,
                seed: options.seed,
            };
            // Sources that changed meanwhile may not be those that were tested.
            if self.key.is_some() && self.present_key().is_ok_and(|now| now == self.key) {
                run.cache.write(name, &pass, &traces(&link, &mut judge));
            }
            return Ok((self.passed(&pass, Status::Tested, ""), outcome));
        }
        Ok((self.not_passed(&judge, &outcome), outcome))
    }

    fn not_passed(&self, judge: &Judge, outcome: &Outcome) -> Tried {
        let (run, name, seed) = (self.run, &self.component.name, Some(self.run.options.test.seed));
        let is_telling = !outcome.is_complete && !outcome.trace.records.is_empty();
        let saved = (is_telling && run.cache.create_folder().is_ok())
            .then(|| save_trace(&run.cache.path(name, "trace.jsonl"), judge, outcome, seed))
            .flatten();
        let report = RunReport { outcome, judge, seed, log: None, saved: saved.as_deref() }.build();
        let details = report.json.clone();
        let obligation = Obligation::of_report(name, Status::Tested, String::new(), report);
        let result = ComponentResult { name: name.clone(), status: obligation.status, details };
        (obligation, result)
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
