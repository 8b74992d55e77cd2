use std::io::{BufWriter, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use tioco::files::{refuse_to_overwrite, write_atomically};
use tioco::{Error, ModelFile, Sources};
use tioco_engine::mealy::WpSuite;
use tioco_generate::cover::{self, Criterion};
use tioco_generate::{Header, Limits, Subject, Test, TestLine, purpose, tours, wp};
use tioco_model::time::parse_duration;
use tioco_model::{Nanos, Verdict};
use tioco_report::{
    Report, cover_report, killing_report, purpose_report, tours_report, written_report,
};
use tioco_run::suite::killing_suite;
use tioco_run::{Judge, Models};

use super::intentions::{IntentionArgs, Sink};
use super::judging::JudgingArgs;
use super::suite_file::hash_of;
use super::{Conclusion, Exit};

/// Write a test suite for a purpose, a coverage criterion or test intentions
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("method").required(true))]
#[command(
    after_help = "Example: tioco generate door.tio:Reader --cover boundaries -o reader.jsonl"
)]
pub struct Generate {
    /// PATH or PATH:Name
    model: String,
    /// One test for each path to this purpose: its name, or actions in order, as in 'a, b, c'
    #[arg(long, group = "method")]
    purpose: Option<String>,
    /// Few tests that reach all of these
    #[arg(long, group = "method", value_name = "GOALS", ignore_case = true)]
    cover: Option<Cover>,
    /// Where to write the suite
    #[arg(short, long, value_name = "SUITE", required_unless_present = "hml")]
    output: Option<PathBuf>,
    /// Write no more tests than this [default: 100000; for wp and intentions, no limit]
    #[arg(long, value_name = "N")]
    max_tests: Option<NonZeroUsize>,
    /// How often a path to a purpose may come back to where it has been [default: 1]
    #[arg(long, value_name = "N", conflicts_with = "cover")]
    loops: Option<u32>,
    /// For wp: how many more states than the model the program may have [default: 0]
    #[arg(long, value_name = "N", conflicts_with = "purpose")]
    extra_states: Option<usize>,
    /// For tours: the unit in which waiting is counted [default: a quarter of the longest bound]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, conflicts_with = "purpose")]
    tick: Option<Nanos>,
    /// For tours: merge the tours of the parts, rather than build the graph of the whole
    #[arg(long, conflicts_with = "purpose")]
    merge: bool,
    #[command(flatten)]
    effort: EffortArgs,
    #[command(flatten)]
    intentions: IntentionArgs,
    #[command(flatten)]
    judging: JudgingArgs,
}

#[derive(clap::Args)]
pub struct EffortArgs {
    /// Search this many times longer before giving up
    #[arg(long, value_name = "N", default_value = "1")]
    effort: NonZeroUsize,
    /// How many threads to use; the result is the same for any number [default: all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
}

impl EffortArgs {
    pub fn limits(&self) -> Limits {
        let (usual, cores) = (Limits::default(), std::thread::available_parallelism());
        Limits {
            effort: usual.effort * self.effort.get().min(1 << 32) as u64,
            threads: self.jobs.map_or(cores.map_or(1, NonZeroUsize::get), usize::from),
            ..usual
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Cover {
    States,
    Edges,
    /// Edges, each bound that the tester controls, and the ends of the inputs' ranges
    Boundaries,
    /// Each pair of edges that synchronise
    Interactions,
    /// Tours from the initial state back to it, through every edge of the zone graph
    Tours,
    /// A test that exposes each faulty mutant of the model
    Mutants,
    /// The Wp method, for a deterministic Mealy machine
    Wp,
}

/// Takes the next line of the suite, and says whether to go on.
type Emit<'a> = &'a mut dyn FnMut(&str) -> bool;

fn emit_all(tests: &[Test], subject: &Subject, emit: Emit) {
    _ = (1..).zip(tests).all(|(number, test)| emit(&TestLine::of(test, number, subject).to_json()));
}

impl Generate {
    pub fn run(self) -> Result<Conclusion, Exit> {
        if self.extra_states.is_some() && self.cover != Some(Cover::Wp) {
            return Err(Error::new("`--extra-states` goes with `--cover wp`").into());
        }
        if (self.tick.is_some() || self.merge) && self.cover != Some(Cover::Tours) {
            return Err(Error::new("`--tick` and `--merge` go with `--cover tours`").into());
        }
        if self.tick == Some(0) {
            return Err(Error::new("a tick must be above zero").into());
        }
        let mut sources = Sources::default();
        if let Some(path) = &self.intentions.intentions {
            return self.of_intentions(path, &mut sources).map(Conclusion::Report);
        }
        let models =
            self.judging.models(&self.model, self.purpose.as_deref(), true, &mut sources)?;
        refuse_to_overwrite(self.output(), sources.paths())?;
        if models.environment.is_some() {
            Judge::new(models.clone()).map_err(Exit::of)?;
        }
        let mut subject = models.subject().map_err(Exit::of)?;
        let header = self.header(self.model.clone(), &sources)?;
        let report =
            self.write(&header, |emit| self.generate(&models, &mut subject, &mut sources, emit))?;
        Ok(Conclusion::Report(report))
    }

    fn of_intentions(&self, file: &Path, sources: &mut Sources) -> Result<Report, Exit> {
        let prepared = self.intentions.prepare(&self.model, file, &self.judging, sources)?;
        let header =
            Header { method: "intentions".into(), ..self.header(prepared.model.clone(), sources)? };
        let (path, max_tests) =
            (self.output.as_deref(), self.max_tests.map_or(usize::MAX, NonZeroUsize::get));
        let generate = |emit: Emit| {
            self.intentions.generate(
                prepared,
                Sink { path, emit, max_tests, effort: self.effort.effort.get() as u64 },
            )
        };
        let Some(path) = path else { return generate(&mut |_| true) };
        refuse_to_overwrite(path, sources.paths())?;
        self.write(&header, generate)
    }

    /// Only `--hml` does without one.
    fn output(&self) -> &Path {
        self.output.as_deref().expect("a suite has a path")
    }

    fn header(&self, model: String, sources: &Sources) -> Result<Header, Error> {
        let texts = sources.texts();
        Ok(Header {
            tioco_suite: Header::VERSION,
            model,
            hash: hash_of(&texts),
            method: self.method(),
            purpose: self.purpose.clone(),
            options: serde_json::to_value(&self.judging).map_err(Error::new)?,
            sources: texts,
        })
    }

    fn method(&self) -> String {
        let cover = self.cover.and_then(|cover| cover.to_possible_value());
        cover.map_or("purpose".into(), |value| value.get_name().into())
    }

    /// Without a test, no file is written.
    fn write(
        &self,
        header: &Header,
        generate: impl FnOnce(Emit) -> Result<Report, Exit>,
    ) -> Result<Report, Exit> {
        let (mut report, mut is_wanted) = (None, true);
        let written = write_atomically(self.output(), |file| {
            let (mut file, mut tests) = (BufWriter::with_capacity(1 << 16, file), 0);
            let mut first = serde_json::to_string(header)? + "\n";
            let mut status = Ok(());
            report = Some(generate(&mut |line| {
                let start = std::mem::take(&mut first);
                status =
                    file.write_all(start.as_bytes()).and_then(|()| file.write_all(line.as_bytes()));
                tests += 1;
                status.is_ok()
            }));
            is_wanted = tests > 0 && matches!(report, Some(Ok(_)));
            if is_wanted {
                status.and_then(|()| file.flush())
            } else {
                Err(std::io::ErrorKind::Other.into())
            }
        });
        match (written, report) {
            (Err(error), _) if is_wanted => Err(error.into()),
            (_, report) => report.expect("the suite was generated"),
        }
    }

    fn generate(
        &self,
        models: &Models,
        subject: &mut Subject,
        sources: &mut Sources,
        emit: Emit,
    ) -> Result<Report, Exit> {
        let (path, mut limits) = (self.output().display().to_string(), self.effort.limits());
        limits.max_tests = self.max_tests.map_or(limits.max_tests, NonZeroUsize::get);
        let criterion = match self.cover {
            None => {
                let loops = self.loops.unwrap_or(1);
                let summary = purpose::generate(subject, loops, limits, emit).map_err(Exit::of)?;
                return Ok(purpose_report(subject, &summary, loops, &path));
            }
            Some(Cover::Wp) => return self.wp(subject, sources, &path, emit),
            Some(Cover::Tours) => {
                let method = if self.merge { tours::Method::Merged } else { tours::Method::Direct };
                let tick = self.tick.unwrap_or_else(|| tours::usual_tick(subject));
                let tours = tours::generate(subject, method, tick, limits).map_err(Exit::of)?;
                emit_all(&tours.tests, subject, emit);
                return Ok(tours_report(&tours, &path));
            }
            Some(Cover::Mutants) => {
                let (tests, fates) = killing_suite(models, limits).map_err(Exit::of)?;
                emit_all(&tests, subject, emit);
                return Ok(killing_report(&tests, &fates, &path));
            }
            Some(Cover::States) => Criterion::States,
            Some(Cover::Edges) => Criterion::Edges,
            Some(Cover::Boundaries) => Criterion::Boundaries,
            Some(Cover::Interactions) => Criterion::Interactions,
        };
        let cover = cover::generate(subject, criterion, limits).map_err(Exit::of)?;
        emit_all(&cover.tests, subject, emit);
        Ok(cover_report(&cover, &self.method(), &path))
    }

    fn wp(
        &self,
        subject: &mut Subject,
        sources: &mut Sources,
        path: &str,
        emit: Emit,
    ) -> Result<Report, Exit> {
        let file = ModelFile::open_in(&self.model, sources)?;
        let machine = file.mealy_machine().filter(|_| self.judging.env.is_none());
        let machine = machine.ok_or_else(|| {
            Error::new("the Wp method takes a Mealy machine, without an environment")
        })?;
        let suite = WpSuite::new(machine, self.extra_states.unwrap_or(0)).map_err(Exit::of)?;
        let mut cut = suite.inseparable_states().map(|[one, other]| {
            format!(
                "no test tells the states `{one}` and `{other}` apart, so a fault may go unseen"
            )
        });
        let (namer, mut tests) = (subject.clone(), 0);
        for test in wp::tests(subject, suite) {
            if self.max_tests.is_some_and(|most| tests == most.get()) {
                cut = Some("there are more than the limit on tests".into());
                break;
            }
            tests += 1;
            if !emit(&TestLine::of(&test.map_err(Exit::of)?, tests, &namer).to_json()) {
                break;
            }
        }
        let verdict =
            if cut.is_none() && tests > 0 { Verdict::Pass } else { Verdict::Inconclusive };
        Ok(written_report(verdict, tests, path, cut.as_deref()))
    }
}
