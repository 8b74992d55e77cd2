use std::io::BufReader;
use std::path::{Path, PathBuf};

use tioco::files::{self, refuse_to_overwrite, write_atomically};
use tioco::{Error, ModelFile};
use tioco_formats::{LogOptions, LogReader};
use tioco_model::Verdict;
use tioco_report::draw::{Graph, chart, to_dot, to_svg};
use tioco_report::{Report, RunReport, headline};

use super::judging::{JudgingArgs, Opened};
use super::suite_file::SuiteFile;
use super::{Conclusion, Exit};

/// Draw a model, a test or a trace
#[derive(clap::Args)]
#[command(after_help = "Example: tioco draw door.tio -o door.svg")]
pub struct Draw {
    /// PATH or PATH:Name; with `--test`, a suite
    model: String,
    /// The file to write: .svg, or .dot for Graphviz
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Only which part sends what to which, without the automata
    #[arg(long, group = "subject")]
    wiring: bool,
    /// This purpose of the model
    #[arg(long, value_name = "NAME", group = "subject")]
    purpose: Option<String>,
    /// This test of a suite
    #[arg(long, value_name = "N", group = "subject")]
    test: Option<usize>,
    /// A saved trace or a log, judged against the model, as a sequence chart
    #[arg(long, value_name = "FILE", group = "subject")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    judging: JudgingArgs,
}

impl Draw {
    pub fn run(self) -> Result<Conclusion, Exit> {
        let extension = self.output.extension().unwrap_or_default().to_ascii_lowercase();
        let text = match (extension.to_str(), &self.trace) {
            (Some("svg"), Some(trace)) => self.chart(trace)?,
            (_, Some(_)) => return Err(Error::new("a trace is drawn as an .svg file").into()),
            (Some("svg"), None) => to_svg(&self.graphs()?).map_err(|error| {
                Error::new(format!("{error} for SVG: write a .dot file, for Graphviz"))
            })?,
            (Some("dot" | "gv"), None) => to_dot(&self.graphs()?),
            _ => {
                let message = "the file's name must end in .svg or .dot, which tells the format";
                return Err(Error::new(message).into());
            }
        };
        write_atomically(&self.output, |file| file.write_all(text.as_bytes()))?;
        let text = headline(Verdict::Pass, &format!("wrote {}", self.output.display()));
        Ok(Conclusion::Report(Report::new(Verdict::Pass, text)))
    }

    fn graphs(&self) -> Result<Vec<Graph>, Error> {
        if self.judging.env.is_some() {
            return Err(Error::new("`--env` goes with `--trace`"));
        }
        if let Some(number) = self.test {
            return Ok(vec![self.test(number)?]);
        }
        if self.model.ends_with(".jsonl") {
            let usage = "draw a suite with `SUITE --test N`, and a trace with `MODEL --trace FILE`";
            return Err(Error::new(format!("{} is not a model: {usage}", self.model)));
        }
        let mut file = ModelFile::open(&self.model)?;
        refuse_to_overwrite(&self.output, &file.paths)?;
        if let Some(machine) =
            file.mealy_machine().filter(|_| !self.wiring && self.purpose.is_none())
        {
            return Ok(vec![Graph::of_mealy(machine)]);
        }
        let networks = match &self.purpose {
            Some(name) => vec![file.purpose(name)?],
            None => file.networks()?,
        };
        let mut graphs: Vec<Graph> = Vec::new();
        for network in &networks {
            let has_parts = self.wiring || network.processes.len() > 1;
            graphs.extend(has_parts.then(|| Graph::of_wiring(network)));
            for process in network.processes.iter().filter(|_| !self.wiring) {
                // Several systems of a file may have the same component.
                if graphs.iter().all(|graph| graph.title != process.name) {
                    graphs.push(Graph::of_process(network, process));
                }
            }
        }
        if graphs.is_empty() {
            file.network()?;
        }
        Ok(graphs)
    }

    fn test(&self, number: usize) -> Result<Graph, Error> {
        let mut suite = SuiteFile::open(Path::new(&self.model))?;
        let originals = suite.originals().map(|(path, _)| path);
        refuse_to_overwrite(&self.output, originals.chain([PathBuf::from(&self.model)]))?;
        while let Some(test) = suite.next_test()? {
            if test.test == number {
                return Ok(Graph::of_test(&test));
            }
        }
        Err(Error::new(format!("{} has no test {number}", self.model)))
    }

    fn chart(&self, trace: &Path) -> Result<String, Exit> {
        let Opened { mut judge, paths } = self.judging.open(&self.model, None, false)?;
        refuse_to_overwrite(&self.output, paths.into_iter().chain([trace.into()]))?;
        let (input, name) = (BufReader::new(files::open(trace)?), trace.display().to_string());
        let mut log = LogReader::new(input, &name, judge.network(), &LogOptions::default())?;
        let timing = log.timing().unwrap_or_default();
        judge.record();
        let outcome = tioco_run::monitor(&mut judge, &mut log, timing)?;
        Ok(chart(&RunReport {
            outcome: &outcome,
            judge: &judge,
            seed: None,
            log: None,
            saved: None,
        }))
    }
}
