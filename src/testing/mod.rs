//! Testing Rust code against a model from `cargo test`, in virtual time.

mod driver;

use std::fmt;
use std::time::Duration;

pub use driver::{Context, Input, Program};
use tioco_engine::coverage::Criterion;
use tioco_model::Verdict;
use tioco_report::RunReport;
use tioco_run::{Finding, Judge, Lockstep, Models, Outcome, TestOptions};

use self::driver::Driver;
use crate::{Error, Interface, ModelFile};

/// An online test of a [`Program`]. A failure is shrunk, and a seed always gives the same run.
///
/// ```
/// use tioco::{Context, Input, Program, Test, Verdict};
///
/// /// It never blinks, and never goes out.
/// struct Stuck(bool);
///
/// impl Program for Stuck {
///     fn input(&mut self, _: &Input, context: &mut Context) {
///         if !std::mem::replace(&mut self.0, true) {
///             context.output("on");
///         }
///     }
/// }
///
/// let tested = Test::new("examples/lamp/lamp.tio").seed(7).run(|| Stuck(false))?;
/// assert_eq!(tested.verdict(), Verdict::Fail);
/// assert_eq!(tested.outcome.shrinking.unwrap().inputs_after, 1);
/// assert!(tested.to_string().contains("`blink` was due by 1s"));
/// # Ok::<(), tioco::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "a test does nothing until `assert` or `run`"]
pub struct Test {
    model: String,
    environment: Option<String>,
    purpose: Option<String>,
    interface: Interface,
    options: TestOptions,
}

/// The result of a [`Test`]. It displays as the report of `tioco test`.
#[derive(Clone, Debug)]
#[must_use = "the test may have failed"]
pub struct Tested {
    pub outcome: Outcome,
    report: String,
}

impl Test {
    /// `model` is `PATH` or `PATH:Name`. Cargo runs a test in its package's folder.
    pub fn new(model: impl Into<String>) -> Self {
        let (interface, options) = Default::default();
        Self { model: model.into(), environment: None, purpose: None, interface, options }
    }

    /// 0 by default.
    pub fn seed(mut self, seed: u64) -> Self {
        self.options.seed = seed;
        self
    }

    /// How many inputs, outputs and waits there are in all; 3,000 by default.
    pub fn steps(mut self, steps: u64) -> Self {
        self.options.steps = Some(steps);
        self
    }

    /// The test is inconclusive unless it covers all of these.
    pub fn require_cover(mut self, criterion: Criterion) -> Self {
        self.options.require_cover = Some(criterion);
        self
    }

    /// The wall-clock time for shrinking, or `None` for none; 10 seconds by default.
    pub fn shrink_time(mut self, time: Option<Duration>) -> Self {
        self.options.shrink_time = time;
        self
    }

    /// A model that limits the inputs: a name in the same file, `PATH` or `PATH:Name`.
    pub fn environment(self, model: impl Into<String>) -> Self {
        Self { environment: Some(model.into()), ..self }
    }

    /// The name of a purpose in the model's file, which the test has to reach.
    pub fn purpose(self, name: impl Into<String>) -> Self {
        Self { purpose: Some(name.into()), ..self }
    }

    /// The channels and the unit of time of an UPPAAL model, or the timeout of a Mealy machine.
    pub fn interface(self, interface: Interface) -> Self {
        Self { interface, ..self }
    }

    /// Panics with the report unless the verdict is a pass. `new` is called for each episode.
    #[track_caller]
    pub fn assert<P: Program>(&self, new: impl FnMut() -> P) {
        match self.run(new) {
            Ok(tested) => assert!(tested.verdict() == Verdict::Pass, "{tested}"),
            Err(error) => {
                let text: String = error.0.iter().map(tioco_report::render).collect();
                panic!("{}", anstream::adapter::strip_str(&text));
            }
        }
    }

    /// An error is a fault of the model or of the set-up, never of the program.
    pub fn run<P: Program>(&self, new: impl FnMut() -> P) -> Result<Tested, Error> {
        let mut judge = Judge::new(self.models()?).map_err(Error::new)?;
        let mut link = Lockstep::new(Driver::new(new, judge.network()));
        let outcome = tioco_run::test(&mut judge, &mut link, &self.options, &mut |_| {})?;
        if let Some(Finding::ModelError(error)) = outcome.finding {
            return Err((*error).into());
        }
        let seed = Some(self.options.seed);
        let report = RunReport { outcome: &outcome, judge: &judge, seed, log: None, saved: None };
        let report = anstream::adapter::strip_str(&report.build().text).to_string();
        Ok(Tested { outcome, report })
    }

    fn models(&self) -> Result<Models, Error> {
        let mut file = ModelFile::open(&self.model)?;
        if file.needs_channels()
            && self.interface.inputs.is_empty()
            && self.interface.outputs.is_empty()
        {
            return Err(Error::new("name the program's channels with `Test::interface`"));
        }
        let purpose = self.purpose.as_ref().map(|name| file.purpose(name)).transpose()?;
        let (specification, mut environment) = file.sides(&self.interface)?;
        if let Some(name) = &self.environment {
            let other = file.sibling(name).unwrap_or_else(|| ModelFile::open(name))?;
            if environment.replace(other.network()?).is_some() {
                return Err(Error::new(format!("{} has an environment of its own", self.model)));
            }
        }
        Ok(Models { environment, purpose, solver: crate::solver(), ..Models::new(specification) })
    }
}

impl Tested {
    pub fn verdict(&self) -> Verdict {
        self.outcome.verdict()
    }
}

impl fmt::Display for Tested {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.report)
    }
}
