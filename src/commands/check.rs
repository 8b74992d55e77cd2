use std::path::PathBuf;

use tioco::ModelFile;
use tioco::files::read_source;
use tioco_formats::uppaal::split_queries;
use tioco_model::{Source, Verdict};
use tioco_report::{Object, Report, headline, plural};

use super::html::HtmlArgs;
use super::search_args::SearchArgs;
use super::{Conclusion, Exit, claims, properties};
use crate::console;

/// Check a model for faults, or answer queries about it
#[derive(clap::Args)]
#[command(after_help = "Example: tioco check door.tio --query 'A[] not deadlock'")]
pub struct Check {
    /// PATH or PATH:Name
    model: String,
    /// A query, such as 'E<> Door.Open', 'deadlock' or 'refinement: A || B <= S'
    #[arg(long = "query", value_name = "Q")]
    queries: Vec<String>,
    /// A file with a query on each line, as UPPAAL's .q files have
    #[arg(long = "queries", value_name = "FILE")]
    query_file: Option<PathBuf>,
    /// Look for faults rather than answer the queries that the model's file holds
    #[arg(long, conflicts_with_all = ["queries", "query_file"])]
    no_queries: bool,
    /// Explore the product of a system's parts, however large, rather than small groups of them
    #[arg(long)]
    whole: bool,
    /// Check only names, types and lints
    #[arg(long)]
    syntax_only: bool,
    #[command(flatten)]
    search: SearchArgs,
    #[command(flatten)]
    html: HtmlArgs,
}

impl Check {
    pub fn run(self) -> Result<Conclusion, Exit> {
        self.html.spare(&self.query_file)?;
        Ok(self.html.write(&format!("tioco check: {}", self.model), self.check()?))
    }

    fn check(&self) -> Result<Conclusion, Exit> {
        if tioco::ContextFile::is_meant(&self.model) {
            super::context::refuse([
                ("query", !self.queries.is_empty()),
                ("queries", self.query_file.is_some()),
            ])?;
            super::context::ignore([
                ("whole", self.whole),
                ("max-memory", self.search.has_memory_limit()),
            ]);
            return super::context::check(&self.model, self.syntax_only, &self.search, &self.html);
        }
        let mut queries: Vec<_> =
            self.queries.iter().map(|query| Source::new("the query", query)).collect();
        if let Some(path) = &self.query_file {
            queries.extend(split_queries(&read_source(path)?));
        }
        if claims::are_meant(&self.model, &queries) {
            return claims::check(
                &self.model,
                queries,
                !self.no_queries,
                self.syntax_only,
                &self.search,
                &self.html,
            );
        }
        let mut file = ModelFile::open(&self.model)?;
        self.html.spare(&file.paths)?;
        console::diagnose(&file.warnings);
        if self.syntax_only {
            queries[..self.queries.len()]
                .iter()
                .try_for_each(|query| file.query(query).map(drop))?;
            file.name().map(|_| file.network()).transpose()?;
            return Ok(Conclusion::Report(well_formed(&file)));
        }
        if self.query_file.is_none() && queries.is_empty() && !self.no_queries {
            queries.extend_from_slice(file.own_queries());
        }
        match (&queries[..], &self.query_file) {
            ([], Some(path)) => {
                Err(tioco::Error::new(format!("{} holds no query", path.display())).into())
            }
            ([], None) => Ok(Conclusion::Report(
                properties::examine(&file, self.whole, &self.search, &self.html)?
                    .unwrap_or_else(|| well_formed(&file)),
            )),
            _ => properties::answer(
                &mut file,
                &queries,
                !self.queries.is_empty(),
                &self.search,
                &self.html,
            ),
        }
    }
}

fn well_formed(file: &ModelFile) -> Report {
    let text =
        format!("names and types are in order, with {}", plural(file.warnings.len(), "warning"));
    let mut report = Report::new(Verdict::Pass, headline(Verdict::Pass, &text));
    report
        .json
        .set("diagnostics", file.warnings.iter().map(Object::of_diagnostic).collect::<Vec<_>>());
    report
}
