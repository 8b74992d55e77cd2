//! The part of `check` that explores states: queries, and the checks that need none.

use std::sync::Arc;

use tioco::ModelFile;
use tioco_engine::reach::{Fit, Outcome, Receptions, check_fit, check_model, check_query};
use tioco_model::{Source, Verdict};
use tioco_report::{Report, headline, of_fit, of_health, of_query};

use super::html::HtmlArgs;
use super::search_args::SearchArgs;
use super::{Conclusion, Exit};
use crate::console;

/// A query that a file brings along may be one that tioco cannot answer; one that was typed may not.
pub fn answer(
    file: &mut ModelFile,
    queries: &[Arc<Source>],
    were_typed: bool,
    search: &SearchArgs,
    html: &HtmlArgs,
) -> Result<Conclusion, Exit> {
    let (reports, has_error) = reports(file, queries, were_typed, search, html)?;
    let report = Report::combined(reports, "queries");
    Ok(if has_error { Conclusion::ModelError(report) } else { Conclusion::Report(report) })
}

/// A report for each query, and whether the model went wrong in one.
pub fn reports(
    file: &mut ModelFile,
    queries: &[Arc<Source>],
    were_typed: bool,
    search: &SearchArgs,
    html: &HtmlArgs,
) -> Result<(Vec<Report>, bool), Exit> {
    if were_typed && queries.len() > 1 {
        queries.iter().try_for_each(|text| file.query(text).map(drop))?;
    }
    let (mut limits, mut reports, mut has_error) = (search.limits(), Vec::new(), false);
    for text in queries {
        let shown = text.text.split_whitespace().collect::<Vec<_>>().join(" ");
        let name = format!("query {}", reports.len() + 1);
        reports.push(match file.query(text) {
            Ok((network, query)) => {
                let answer = check_query(&network, &query, &tioco::solver(), &mut limits);
                has_error |= matches!(answer.outcome, Outcome::Error(_));
                let report = of_query(&network, &shown, &answer);
                html.add(|page| page.add_analysis(&name, &report, &network, answer.outcome.run()));
                report
            }
            Err(error) if were_typed => return Err(error.into()),
            Err(error) => {
                let reason = &error.first().message;
                let mut report = Report::new(
                    Verdict::Inconclusive,
                    headline(Verdict::Inconclusive, &format!("{shown}: {reason}")),
                );
                report.json = report.json.with("query", shown).with("reason", reason);
                html.add(|page| page.add_result(&name, &report));
                report
            }
        });
    }
    Ok((reports, has_error))
}

/// A system of components is checked part by part, unless it is wanted `whole`.
pub fn examine(
    file: &ModelFile,
    whole: bool,
    search: &SearchArgs,
    html: &HtmlArgs,
) -> Result<Option<Report>, Exit> {
    let (mut limits, mut reports, solver) = (search.limits(), Vec::new(), tioco::solver());
    for network in file.networks()? {
        if let Some(machines) = file.machines_of(&network.name) {
            let report = crate::verify::fit_of_machines(&machines.iter().collect::<Vec<_>>())?;
            if report.verdict != Verdict::Pass {
                reports.push(Report { json: report.json.with("system", &network.name), ..report });
                continue;
            }
        }
        let (mut report, health, shown) = if file.has_handshakes() {
            let fit = match whole {
                true => Fit::of_whole(check_model(
                    &network,
                    Receptions::MustBeSpecified,
                    &solver,
                    &mut limits,
                )),
                false => check_fit(&network, &solver, &mut limits),
            };
            (of_fit(&network, &fit), fit.health, fit.shown)
        } else {
            let health = check_model(&network, Receptions::MayBlock, &solver, &mut limits);
            (of_health(&network, "time-lock or range error", &health), health, None)
        };
        console::diagnose(&health.dead_edges);
        let warnings = file.warnings.iter().chain(&health.dead_edges);
        report.json.set(
            "diagnostics",
            warnings.map(tioco_report::Object::of_diagnostic).collect::<Vec<_>>(),
        );
        let parts = shown.as_ref().filter(|_| !health.faults.is_empty()).unwrap_or(&network);
        html.add(|page| page.add_check(&network.name, &report, parts, &health.faults));
        reports.push(report);
    }
    Ok((!reports.is_empty()).then(|| Report::combined(reports, "systems")))
}
