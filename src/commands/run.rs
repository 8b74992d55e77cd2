use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Once, mpsc};
use std::time::Instant;

use tioco::files::{begin_atomically, refuse_to_overwrite, refuse_to_share, unwritable};
use tioco::{ContextFile, Error};
use tioco_engine::coverage::Criterion;
use tioco_formats::Alphabet;
use tioco_generate::TestLine;
use tioco_model::Network;
use tioco_report::{ContextRun, Plan, Results, RunReport, TestResult, slow_start};
use tioco_run::LinkError;
use tioco_run::context::Examiner;
use tioco_run::suite::Runner;

use super::context::nameplate;
use super::html::HtmlArgs;
use super::report::conclude;
use super::suite_file::{Selection, SuiteFile, refuse_stream};
use super::{Conclusion, Exit};
use crate::console;
use crate::program_args::ProgramArgs;

/// Run a generated suite against a program
#[derive(clap::Args)]
#[command(after_help = "Example: tioco run reader.jsonl --time virtual -- python3 reader.py")]
pub struct Run {
    /// A file that `tioco generate` wrote
    suite: PathBuf,
    /// How many copies of the program to test at once
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: u16,
    /// Run only the I-th of N equal parts, counting from 1
    #[arg(long, value_name = "I/N", value_parser = shard, default_value = "1/1")]
    shard: (usize, usize),
    /// How often to run an inconclusive test again
    #[arg(long, value_name = "N", default_value_t = 2)]
    retries: u32,
    #[command(flatten)]
    selection: Selection,
    /// Save each result here as it comes, for `tioco report`
    #[arg(short = 'o', long, value_name = "FILE")]
    results: Option<PathBuf>,
    /// Write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    #[command(flatten)]
    html: HtmlArgs,
    #[command(flatten)]
    program: ProgramArgs,
}

fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let (index, count) = text.split_once('/').unwrap_or_default();
    let shard = index.trim().parse().ok().zip(count.trim().parse().ok());
    shard
        .filter(|(index, count)| (1..=*count).contains(index))
        .ok_or("expected a part from 1/N to N/N, as in 2/4")
}

struct Ran {
    results: Results,
    /// Whether all of them are in the file that `--results` names.
    saved: Result<(), Error>,
}

/// The tests that are to be run, read as they are needed.
struct Queue<'a> {
    run: &'a Run,
    file: SuiteFile,
    selected: usize,
    hasher: blake3::Hasher,
}

impl<'a> Queue<'a> {
    fn new(run: &'a Run) -> Result<Self, Error> {
        let (file, mut hasher) = (SuiteFile::open(&run.suite)?, blake3::Hasher::new());
        hasher.update(file.lines.text().as_bytes());
        Ok(Self { run, file, selected: 0, hasher })
    }

    fn next(&mut self) -> Result<Option<TestLine>, Error> {
        let (index, count) = self.run.shard;
        while let Some(test) = self.file.next_test()? {
            self.hasher.update(self.file.lines.text().as_bytes());
            if self.run.selection.has(&test) {
                self.selected += 1;
                if self.selected % count == index % count {
                    return Ok(Some(test));
                }
            }
        }
        Ok(None)
    }
}

impl Run {
    pub fn run(self) -> Result<Conclusion, Exit> {
        refuse_to_share(self.results.iter().chain(&self.junit).chain(self.html.path()))?;
        refuse_stream(&self.suite)?;
        let queue = Queue::new(&self)?;
        let models = queue.file.originals().map(|(path, _)| path);
        let inputs: Vec<_> =
            models.chain(self.program.paths()).chain([self.suite.clone()]).collect();
        for output in self.results.iter().chain(&self.junit) {
            refuse_to_overwrite(output, &inputs)?;
        }
        self.html.spare(inputs)?;
        let Ran { results, saved } = match ContextFile::is_meant(&queue.file.header.model) {
            true => self.run_formulas(queue)?,
            false => self.run_paths(queue)?,
        };
        let title = format!("tioco run: {}", self.suite.display());
        Ok(self.html.write(&title, conclude(&results, self.junit.as_deref()).unless(saved)))
    }

    fn run_paths(&self, queue: Queue) -> Result<Ran, Exit> {
        let runner = Runner::new(queue.file.models()?).map_err(Exit::of)?;
        let (network, coverage) = (runner.judge().network(), runner.judge().estimate().coverage());
        let size =
            [Criterion::States, Criterion::Edges].map(|criterion| coverage.count(criterion).1);
        let alphabet = Alphabet::new(network);
        let plan = self
            .plan(queue, network, size, |line| line.read(runner.subject(), &alphabet).map(drop))?;
        self.spread(plan, &runner, |runner, queue, stop, done| {
            self.work(runner, queue, &alphabet, stop, done)
        })
    }

    fn run_formulas(&self, queue: Queue) -> Result<Ran, Exit> {
        let net = queue.file.context()?;
        let (network, system) = (nameplate(&net), net.system.clone());
        let plan = self.plan(queue, &network, [0, system.axioms_in_use().len()], |line| {
            line.read_formula(&system).map(drop)
        })?;
        self.spread(plan, &Examiner::new(net), |mut examiner, queue, stop, done| {
            let mut program = self.program.dialogue(&network, stop.clone())?;
            while !stop.load(Ordering::Relaxed) {
                let Some(line) = queue.lock().expect("no job has panicked").next()? else { break };
                let ((formula, holds), started) =
                    (line.read_formula(&system).map_err(Error::new)?, Instant::now());
                match examiner.run(&mut program, &formula, holds, self.retries) {
                    Ok((outcome, attempts)) => {
                        done(ContextRun { examiner: &examiner, outcome: &outcome }.result(
                            line.test,
                            attempts,
                            started.elapsed(),
                        ))
                    }
                    Err(LinkError::Interrupted) => break,
                    Err(error) => return Err(error.into()),
                }
            }
            Ok(())
        })
    }

    /// Gives each job a copy of `runner` to `work` with.
    fn spread<R: Clone + Send>(
        &self,
        plan: Plan,
        runner: &R,
        work: impl Fn(R, &Mutex<Queue>, &Arc<AtomicBool>, &dyn Fn(TestResult)) -> Result<(), Exit>
        + Sync,
    ) -> Result<Ran, Exit> {
        let mut results = Results::new(plan);
        let (queue, stop) = (Mutex::new(Queue::new(self)?), console::interruption()?);
        let mut journal = Journal { path: self.results.as_deref(), file: None, saved: Ok(()) };
        let (sender, receiver) = mpsc::sync_channel(256);
        let ending = std::thread::scope(|scope| {
            for _ in 0..usize::from(self.jobs).min(results.plan.tests) {
                let (sender, runner) = (sender.clone(), runner.clone());
                let (work, queue, stop) = (&work, &queue, &stop);
                scope.spawn(move || {
                    let worked = work(runner, queue, stop, &|result| _ = sender.send(Ok(result)));
                    if let Err(error) = worked {
                        _ = sender.send(Err(error));
                    }
                });
            }
            drop(sender);
            collect(receiver, &mut results, &mut journal)
                .inspect_err(|_| stop.store(true, Ordering::Relaxed))
        });
        match ending {
            Err(exit) if results.finished() == 0 => return Err(exit),
            // A failure that was found stands, and otherwise the run counts as cut short.
            Err(Exit::Error(error)) => console::diagnose(&error.0),
            Err(Exit::Limit(_)) | Ok(()) => {}
        }
        Ok(Ran { results, saved: journal.saved })
    }

    /// Reads the whole suite first, so that a bad line shows before any program starts.
    fn plan(
        &self,
        mut queue: Queue,
        network: &Network,
        size: [usize; 2],
        check: impl Fn(&TestLine) -> Result<(), String>,
    ) -> Result<Plan, Error> {
        if self.jobs > 1 && self.program.is_shared(network)? {
            let cause = "tests at the same time would talk to one server and disturb each other";
            return Err(Error::new(format!("{cause}, so leave out `--jobs`")));
        }
        let mut tests = 0;
        while let Some(line) = queue.next()? {
            check(&line).map_err(|error| queue.file.lines.error(error))?;
            tests += 1;
        }
        let changed = queue.file.warn_of_changes();
        Ok(Plan {
            tioco_results: Plan::VERSION,
            suite: self.suite.display().to_string(),
            hash: queue.hasher.finalize().to_string(),
            model: network.name.clone(),
            changed,
            selection: self.selection.describe(),
            shard: self.shard,
            tests,
            size,
        })
    }

    fn work(
        &self,
        mut runner: Runner,
        queue: &Mutex<Queue>,
        alphabet: &Alphabet,
        stop: &Arc<AtomicBool>,
        done: &dyn Fn(TestResult),
    ) -> Result<(), Exit> {
        let mut link = self.program.open(runner.judge().network(), stop.clone())?;
        while !stop.load(Ordering::Relaxed) {
            let Some(line) = queue.lock().expect("no job has panicked").next()? else { break };
            let (test, started) =
                (line.read(runner.subject(), alphabet).map_err(Error::new)?, Instant::now());
            self.html.watch(runner.judge_mut());
            match runner.run(&mut *link, &test, self.retries) {
                Ok(run) => {
                    let (outcome, judge) = (&run.outcome, runner.judge());
                    static WARNED: Once = Once::new();
                    slow_start(outcome).inspect(|note| WARNED.call_once(|| console::warn(note)));
                    done(TestResult::new(line.test, &test, &run, judge, started.elapsed()));
                    let report = RunReport { outcome, judge, seed: None, log: None, saved: None };
                    self.html.add(|page| page.add_run(&format!("test {}", line.test), &report));
                }
                Err(LinkError::Interrupted) => break,
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }
}

fn collect(
    receiver: mpsc::Receiver<Result<TestResult, Exit>>,
    results: &mut Results,
    journal: &mut Journal,
) -> Result<(), Exit> {
    let (progress, plan) = (console::progress_line(), results.plan.clone());
    for result in receiver {
        if let Some(result) = results.add(result?) {
            journal.add(&plan, Some(result));
        }
        progress.set_message(format!("{} of {} tests", results.finished(), plan.tests));
    }
    if plan.tests == 0 {
        journal.add(&plan, None);
    }
    Ok(())
}

/// A file that gains a line at a time, so that it outlasts a run that is killed. It replaces an
/// earlier one only once it has a result, so that a bad set-up or a full disk destroys nothing.
struct Journal<'a> {
    path: Option<&'a Path>,
    file: Option<File>,
    saved: Result<(), Error>,
}

impl Journal<'_> {
    fn add(&mut self, plan: &Plan, result: Option<&TestResult>) {
        let Some(path) = self.path.filter(|_| self.saved.is_ok()) else { return };
        let line = result.map(json_line).unwrap_or_default();
        self.saved = match &mut self.file {
            Some(file) => file.write_all(line.as_bytes()).map_err(|error| unwritable(path, error)),
            None => {
                let text = json_line(plan) + &line;
                let begun = begin_atomically(path, |file| file.write_all(text.as_bytes()));
                begun.map(|file| self.file = Some(file))
            }
        };
    }
}

fn json_line(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("it is plain data") + "\n"
}
