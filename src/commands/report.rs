use std::path::{Path, PathBuf};

use tioco::Error;
use tioco::files::{refuse_to_overwrite, write_atomically};
use tioco_model::Verdict;
use tioco_report::{Plan, Report, Results, steps_as_dot, steps_as_text};

use super::suite_file::{Lines, RESULTS, SUITE, Selection, SuiteFile, refuse_stream};
use super::{Conclusion, Exit};

/// Merge the results of `tioco run`, or show the tests of a suite
#[derive(clap::Args)]
#[command(after_help = "Example: tioco report shard-1.jsonl shard-2.jsonl --junit all.xml")]
pub struct Merge {
    /// The results of every shard, or one suite
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Write the merged results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write a suite's tests as tester automata in DOT
    #[arg(long, value_name = "FILE")]
    dot: Option<PathBuf>,
    #[command(flatten)]
    selection: Selection,
}

impl Merge {
    pub fn run(self) -> Result<Conclusion, Exit> {
        for output in self.junit.iter().chain(&self.dot) {
            refuse_to_overwrite(output, &self.files)?;
        }
        refuse_stream(&self.files[0])?;
        let is_suite = Lines::open(&self.files[0])?.version(SUITE).is_some();
        if is_suite && (self.files.len() > 1 || self.junit.is_some()) {
            return Err(
                Error::new("a suite is shown alone, and has no results to merge or write").into()
            );
        }
        if is_suite {
            return Ok(Conclusion::Report(self.show()?));
        }
        if self.dot.is_some() || !self.selection.describe().is_empty() {
            return Err(
                Error::new("`--dot`, `--test` and `--filter` take a suite, not results").into()
            );
        }
        Ok(conclude(&self.merge()?, self.junit.as_deref()))
    }

    fn show(&self) -> Result<Report, Error> {
        let mut suite = SuiteFile::open(&self.files[0])?;
        let (mut text, mut tests) = (String::new(), 0);
        while let Some(test) = suite.next_test()? {
            if self.dot.is_some() && test.formula.is_some() {
                return Err(Error::new("`--dot` does not draw the formulas of a CO-OPN context"));
            }
            if self.selection.has(&test) {
                text +=
                    &if self.dot.is_some() { steps_as_dot(&test) } else { steps_as_text(&test) };
                tests += 1;
            }
        }
        if let Some(path) = &self.dot {
            refuse_to_overwrite(path, suite.originals().map(|(path, _)| path))?;
            let dot = format!("// Written by tioco, format 1\n{}", std::mem::take(&mut text));
            write_atomically(path, |file| file.write_all(dot.as_bytes()))?;
        }
        let header = &suite.header;
        let method = header.purpose.as_ref().unwrap_or(&header.method);
        text +=
            &format!("{} of {} for {method}\n", tioco_report::plural(tests, "test"), header.model);
        let mut report = Report::new(Verdict::Pass, text);
        report.json.set("tests", tests);
        Ok(report)
    }

    fn merge(&self) -> Result<Results, Error> {
        let (mut merged, mut shards) = (None::<Results>, Vec::new());
        for path in &self.files {
            let mut lines = Lines::open(path)?;
            let plan: Plan = lines.header(
                RESULTS,
                Plan::VERSION,
                "a file of results; `tioco run --results` writes one",
            )?;
            let results =
                merged.get_or_insert_with(|| Results::new(Plan { tests: 0, ..plan.clone() }));
            if let Some(cause) = mismatch(&results.plan, &plan, &shards) {
                return Err(
                    lines.error(format!("this does not go with the files before it: {cause}"))
                );
            }
            shards.push(plan.shard.0);
            let (before, expected) = (results.finished(), plan.tests);
            results.plan.tests = results.plan.tests.saturating_add(expected);
            let changed =
                plan.changed.into_iter().filter(|path| !results.plan.changed.contains(path));
            let changed: Vec<_> = changed.collect();
            results.plan.changed.extend(changed);
            while lines.advance()? {
                match lines.parse() {
                    // The run was killed while it wrote this.
                    Err(_) if !lines.is_whole() => {}
                    result => {
                        if results.add(result?).is_none() || results.finished() - before > expected
                        {
                            return Err(lines
                                .error("this test has a result already, or is not in the shard"));
                        }
                    }
                }
            }
        }
        let results = merged.expect("there is a file");
        let count = results.plan.shard.1;
        match (1..=count).find(|index| !shards.contains(index)) {
            Some(index) => {
                Err(Error::new(format!("the results of shard {index}/{count} are missing")))
            }
            None => Ok(results),
        }
    }
}

fn mismatch(first: &Plan, other: &Plan, shards: &[usize]) -> Option<String> {
    let (index, count) = other.shard;
    Some(if first.hash != other.hash {
        "it is from another suite".into()
    } else if first.selection != other.selection {
        "its tests were chosen by other filters".into()
    } else if first.shard.1 != count {
        format!("it is one of {count} shards, not of {}", first.shard.1)
    } else if shards.contains(&index) {
        format!("shard {index}/{count} is there already")
    } else {
        return None;
    })
}

pub fn conclude(results: &Results, junit: Option<&Path>) -> Conclusion {
    let conclusion = match results.has_model_error() {
        true => Conclusion::ModelError(results.report()),
        false => Conclusion::Report(results.report()),
    };
    conclusion.unless(junit.map_or(Ok(()), |path| {
        write_atomically(path, |file| file.write_all(results.junit().as_bytes()))
    }))
}
