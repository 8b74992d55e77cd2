//! The report of `generate --cover tours`.

use tioco_generate::tours::Tours;
use tioco_model::Verdict;
use tioco_model::time::format_duration;

use crate::json::{Object, seconds};
use crate::{Report, plural, written_report};

pub fn tours_report(tours: &Tours, path: &str) -> Report {
    let is_complete = tours.cut.is_none() && !tours.tests.is_empty();
    let verdict = if is_complete { Verdict::Pass } else { Verdict::Inconclusive };
    let mut report = written_report(verdict, tours.tests.len(), path, tours.cut.as_deref());
    let (closed, tick) = (plural(tours.tours - tours.open, "tour"), format_duration(tours.tick));
    report.text +=
        &format!("  {closed} and {}, with a tick of {tick}\n", plural(tours.open, "open path"));
    if tours.unmerged > 0 {
        let count = plural(tours.unmerged, "tour");
        report.text += &format!("  {count} of single parts could be merged only in part\n");
    }
    for span in &tours.one_way {
        let edge = span.text().split_whitespace().collect::<Vec<_>>().join(" ");
        report.text += &format!("  may never come home: {edge}  ({span})\n");
    }
    report.json = (report.json.with("tours", tours.tours - tours.open))
        .with("open_paths", tours.open)
        .with("unmerged", tours.unmerged)
        .with("tick", seconds(tours.tick))
        .with("one_way", tours.one_way.iter().map(Object::of_span).collect::<Vec<_>>());
    report
}
