//! The part of `check` that answers `refinement:`, `consistency:` and `determinism:`.

use std::path::Path;
use std::sync::Arc;

use tioco::{EcdarModel, Error, ModelFile};
use tioco_engine::refine::{is_claim, read_claims};
use tioco_model::{Source, Verdict};
use tioco_report::{Report, headline, of_comparison};

use super::html::HtmlArgs;
use super::search_args::SearchArgs;
use super::{Conclusion, Exit, properties};
use crate::console;

/// Whether a query is of these kinds, or the model is an ECDAR project.
pub fn are_meant(model: &str, queries: &[Arc<Source>]) -> bool {
    let (path, _) = tioco::split_model(model, Path::exists);
    queries.iter().any(|query| is_claim(&query.text)) || Path::new(path).is_dir()
}

/// Without `queries`, a project's own are asked if they are `wanted`.
pub fn check(
    model: &str,
    mut queries: Vec<Arc<Source>>,
    wanted: bool,
    syntax_only: bool,
    search: &SearchArgs,
    html: &HtmlArgs,
) -> Result<Conclusion, Exit> {
    let mut file = ModelFile::open_for_claims(model)?;
    html.spare(&file.paths)?;
    console::diagnose(&file.warnings);
    let were_typed = !queries.is_empty();
    if let Some(project) = file.ecdar().filter(|_| !were_typed) {
        let own = own_queries(project, file.name(), wanted)?;
        queries.extend(own.into_iter().map(|query| Source::new("the project's query", query)));
    }
    let (claims, others): (Vec<_>, Vec<_>) = queries.into_iter().partition(|it| is_claim(&it.text));
    let claims = claims.iter().map(read_claims).collect::<Result<Vec<_>, _>>()?.concat();
    if syntax_only {
        if let Some(project) = file.ecdar() {
            project.names().iter().try_for_each(|name| project.select(Some(name)).map(drop))?;
        }
        let text = headline(Verdict::Pass, "names and types are in order");
        return Ok(Conclusion::Report(Report::new(Verdict::Pass, text)));
    }
    let (mut reports, has_error) =
        properties::reports(&mut file, &others, were_typed, search, html)?;
    for (claim, outcome) in claims.iter().zip(file.decide(&claims, search.limits())) {
        let report = of_comparison(claim.span.text(), &outcome)?;
        html.add(|page| page.add_result(&format!("query {}", reports.len() + 1), &report));
        reports.push(report);
    }
    let report = Report::combined(reports, "queries");
    Ok(if has_error { Conclusion::ModelError(report) } else { Conclusion::Report(report) })
}

/// Those of `Queries.json`, or else the consistency of each component.
fn own_queries(
    project: &EcdarModel,
    name: Option<&str>,
    wanted: bool,
) -> Result<Vec<String>, Error> {
    let listed = if wanted && name.is_none() { project.queries()? } else { Vec::new() };
    if !listed.is_empty() {
        return Ok(listed);
    }
    let names = name.map_or_else(|| project.names(), |name| vec![name.into()]);
    if names.is_empty() {
        return Err(Error::new("this project has no components"));
    }
    Ok(names.iter().map(|name| format!("consistency: {name}")).collect())
}
