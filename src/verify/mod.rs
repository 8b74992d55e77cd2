//! The compositional argument: sound specifications that fit and refine the system's, and a
//! program for each that passes its tests.

mod cache;
mod context;
pub mod integration;
mod margin;
mod proofs;
mod review;
mod stimuli;
pub mod system;
mod trial;

pub use self::proofs::fit_of_machines;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;

use tioco::Error;
use tioco_model::Parts;
use tioco_report::{Argument, Obligation, Status, plural};
use tioco_run::program::Time;
use tioco_run::{Blame, TestOptions};

use self::cache::Cache;
use self::integration::Together;
use self::system::{Component, System};
use self::trial::{Trial, Tried, untried};
use crate::commands::{Exit, HtmlArgs, SearchArgs};
use crate::console;
use crate::project::Project;

const TOGETHER: &str = "the programs also conform when they run together";
/// The models' code recurses as deeply on a worker as on the main thread.
const STACK_BYTES: usize = 16 << 20;
/// A test on the wall clock mostly waits, so this many share a processor.
const WAITING_TESTS: usize = 4;

pub struct Options {
    pub test: TestOptions,
    /// Otherwise a pass with any seed will do.
    pub is_seed_given: bool,
    pub reuse: bool,
    /// Run the components together as well.
    pub integrate: bool,
    pub jobs: Option<usize>,
    pub search: SearchArgs,
    pub html: HtmlArgs,
}

/// What the tests of all components share.
struct Run<'a> {
    project: &'a Project,
    system: &'a System,
    parts: Parts<'a>,
    options: &'a Options,
    cache: Cache,
    interrupted: Arc<AtomicBool>,
}

pub fn verify(project: &Project, system: &System, options: &Options) -> Result<Argument, Error> {
    let line = console::progress_line();
    line.set_message("checking the models");
    let mut obligations = proofs::prove(system, options.search)?;
    drop(line);

    let tested = || system.components.iter().filter(|component| component.needs_test());
    let has_failed =
        |obligations: &[Obligation]| obligations.iter().any(|own| own.status == Status::Failed);
    let (_reserved, parts) = (project.reserve(), Parts::of(&system.closed));
    let (cache, interrupted) = (Cache::new(project.folder()), console::interruption()?);
    let run = Run { project, system, parts, options, cache, interrupted };
    let tried: Vec<_> = match has_failed(&obligations) {
        true => tested().map(|component| untried(component, Status::Skipped, "")).collect(),
        false => run.test_all()?,
    };
    let (tests, components): (Vec<_>, Vec<_>) = tried.into_iter().unzip();
    let mut tests = Obligation::of_children("each program conforms to its specification", tests);
    if tests.status == Status::Skipped {
        (tests.children, tests.note) = (Vec::new(), "no program was run".into());
    }
    obligations.push(tests);
    let failed = components.iter().find(|component| component.status == Status::Failed);
    let mut blame = failed.map(|component| Blame::Component(component.name.clone()));
    if options.integrate {
        obligations.push(match has_failed(&obligations) {
            true => Obligation::new(TOGETHER, Status::Skipped, ""),
            false => run.integrate(&mut blame)?,
        });
    }
    obligations.extend(assumptions(system));

    let whole = &system.whole.network.name;
    let promise = system.specification.as_ref().map_or("its model", |own| &own.network.name);
    Ok(Argument {
        conclusion: format!(
            "{whole} conforms to {promise}, as far as the tests of its {} show",
            if components.len() == 1 { "program".into() } else { plural(components.len(), "part") }
        ),
        blame,
        obligations,
        components,
        seed: options.test.seed,
    })
}

impl Run<'_> {
    /// In the order of the system.
    fn test_all(&self) -> Result<Vec<Tried>, Error> {
        // Every source is read before any build, which several components may share.
        let trials = (0..self.system.components.len()).map(|index| Trial::new(self, index));
        let trials = trials.collect::<Result<Vec<_>, _>>()?;
        let (queues, next) = (self.queues(), AtomicUsize::new(0));
        let (line, has_error) = (console::progress_line(), AtomicBool::new(false));
        let total: usize = queues.iter().map(Vec::len).sum();
        let work = || {
            let taken = std::iter::from_fn(|| queues.get(next.fetch_add(1, Ordering::Relaxed)));
            let wanted = taken.flatten().take_while(|_| !has_error.load(Ordering::Relaxed));
            let test = |&index: &usize| {
                let name = &self.system.components[index].name;
                line.set_message(format!("testing {name}; {} of {total} done", line.position()));
                let tried = self.test(index, trials[index].as_ref());
                has_error.fetch_or(tried.is_err(), Ordering::Relaxed);
                line.inc(1);
                (index, tried)
            };
            wanted.map(test).collect::<Vec<_>>()
        };
        let results = thread::scope(|scope| {
            let spawn =
                |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
            let workers: Result<Vec<_>, _> =
                (0..self.jobs().min(queues.len())).map(spawn).collect();
            let joined = workers.map_err(Error::new)?.into_iter().map(|worker| worker.join());
            let results =
                joined.flat_map(|own| own.unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            Ok::<BTreeMap<_, _>, Error>(results.collect())
        });
        results?.into_values().collect()
    }

    fn integrate(&self, blame: &mut Option<Blame>) -> Result<Obligation, Error> {
        let Self { project, system, options, .. } = *self;
        let (interrupted, html, options) = (self.interrupted.clone(), &options.html, &options.test);
        match (Together { project, system, played: &[], options, interrupted, html }).run() {
            Ok((report, found)) => {
                *blame = found;
                let note = report.json.get("steps").map(|steps| format!("{steps} steps"));
                Ok(Obligation::of_report(
                    TOGETHER,
                    Status::Tested,
                    note.unwrap_or_default(),
                    report,
                ))
            }
            Err(Exit::Limit(reason)) => Ok(Obligation::new(TOGETHER, Status::Open, reason)),
            Err(Exit::Error(error)) => Err(error),
        }
    }

    fn test(&self, index: usize, trial: Option<&Trial>) -> Result<Tried, Error> {
        let component = &self.system.components[index];
        match trial {
            None => {
                let note = format!(
                    "it has no program; add `[components.{}]`",
                    system::template(&component.name)
                );
                Ok(untried(component, Status::Open, &note))
            }
            Some(_) if self.interrupted.load(Ordering::Relaxed) => {
                Ok(untried(component, Status::Open, "the run was interrupted"))
            }
            Some(trial) => trial.conduct(),
        }
    }

    /// Components that are reached at the same address are tested one after the other.
    fn queues(&self) -> Vec<Vec<usize>> {
        let mut queues: Vec<(Vec<&str>, Vec<usize>)> = Vec::new();
        for (index, component) in self.system.components.iter().enumerate() {
            if !component.needs_test() {
                continue;
            }
            let mut own = (
                component.program.as_ref().map_or(Vec::new(), |it| it.settings.addresses()),
                vec![index],
            );
            let shared = own.0.clone();
            for other in queues.extract_if(.., |other| shared.iter().any(|it| other.0.contains(it)))
            {
                own = ([other.0, own.0].concat(), [other.1, own.1].concat());
            }
            queues.push(own);
        }
        queues.into_iter().map(|(_, queue)| queue).collect()
    }

    fn jobs(&self) -> usize {
        let processors = thread::available_parallelism().map_or(1, usize::from);
        let mut programs = self.system.components.iter().flat_map(|own| &own.program);
        let only_wait = programs.all(|program| program.settings.time == Time::Real);
        self.options.jobs.unwrap_or(if only_wait { WAITING_TESTS * processors } else { processors })
    }
}

/// What neither a proof nor a test has shown.
fn assumptions(system: &System) -> Option<Obligation> {
    let assumed = |claim: String, note: String| Obligation::new(claim, Status::Assumed, note);
    let links = system.components.iter().filter(|component| component.is_assumed());
    let mut all: Vec<_> =
        links.map(|link| assumed(link_claim(system, link), link_note(link))).collect();
    if let Some(environment) = &system.environment {
        all.push(assumed(format!("the surroundings keep to {}", environment.name), String::new()));
    }
    if system.components.iter().any(|component| component.part.takes_turns) {
        all.push(assumed(
            "of parts that take turns, only the active one runs".into(),
            String::new(),
        ));
    }
    if system.components.len() > 1 {
        let other = if system.components.iter().any(Component::is_assumed) { "other " } else { "" };
        all.push(assumed(format!("{other}messages between parts arrive at once"), String::new()));
    }
    if all.len() > 1 {
        Some(Obligation::of_children("how the parts are joined", all))
    } else {
        all.pop()
    }
}

fn link_claim(system: &System, link: &Component) -> String {
    let carried = link.wired.iter().flat_map(|wired| wired.actions.iter().flatten());
    let names: Vec<_> =
        carried.map(|&action| &*system.whole.network.actions[action].name).collect();
    format!("the link from `{}`", names.join("` to `"))
}

fn link_note(link: &Component) -> String {
    let argument = |name: &str| {
        link.part.arguments.iter().find(|(own, _)| own == name).map_or("?", |(_, value)| value)
    };
    let loss = if argument("lossy") == "true" { "may lose any" } else { "loses none" };
    format!(
        "takes {} to {}, holds {}, {loss}",
        argument("least"),
        argument("most"),
        argument("capacity")
    )
}
