//! Locations. TChecker's invariants have no `||`, so a location whose bounds depend on data has
//! one copy for each case, and the copies' invariants tell which one an edge enters.

use tioco_model::{Expr, Stay, Visitor};

use crate::clike::Result;
use crate::export::{Atom, Names, Printer, Target, Usage, implications};

const MAX_CONDITIONAL_BOUNDS: usize = 6;

/// Declares the locations of a process, and gives the names of the copies of each.
pub fn declare(
    printer: &mut Printer,
    index: usize,
    process: &str,
    lines: &mut Vec<String>,
) -> Result<Vec<Vec<String>>> {
    let locations = printer.plain.network.processes[index].locations.clone();
    let mut names = Names::new(Target::TChecker);
    let mut copies: Vec<_> =
        locations.iter().map(|location| vec![names.claim(&location.name)]).collect();
    for (location, copies) in locations.iter().zip(&mut copies) {
        printer.plain.span = location.span.clone();
        let mut labels = vec![format!("{process}.{}", copies[0])];
        for label in &location.labels {
            let is_safe =
                label.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '.'));
            let label =
                if is_safe { label.clone() } else { Names::new(Target::TChecker).claim(label) };
            labels.extend((!labels.contains(&label)).then_some(label));
        }
        for (number, (case, atoms)) in
            cases(printer, index, &location.invariant)?.into_iter().enumerate()
        {
            copies.extend((number > 0).then(|| names.claim(&location.name)));
            let flags = [
                ("initial", location.initial && printer.plain.holds_at_start(&case)?),
                ("urgent", location.stay == Stay::Urgent),
                ("committed", location.stay == Stay::Committed),
            ];
            let values =
                [("invariant", printer.conjunction(&atoms)?), ("labels", labels.join(","))];
            lines.push(format!(
                "location:{process}:{}{}",
                copies[number],
                super::attributes(values, flags)
            ));
        }
    }
    Ok(copies)
}

/// Tests of data of which exactly one holds, each with the whole invariant in that case.
fn cases(
    printer: &Printer,
    process: usize,
    invariant: &tioco_model::Condition,
) -> Result<Vec<(Expr, Vec<Atom>)>> {
    let plain = &printer.plain;
    let (data, bounds) = implications(plain, invariant)?;
    let mut tests: Vec<&Expr> = Vec::new();
    for (when, _) in bounds.iter().filter(|(when, _)| *when != Expr::TRUE) {
        tests.extend((!tests.contains(&when)).then_some(when));
    }
    if tests.len() > MAX_CONDITIONAL_BOUNDS {
        let feature = format!(
            "locations with more than {MAX_CONDITIONAL_BOUNDS} bounds or deadlines that depend on data"
        );
        return Err(plain.refuse(&feature));
    }
    let tested = Usage::of(|usage| tests.iter().for_each(|test| usage.expr(test)));
    if !tests.is_empty() && plain.others_write(process, &tested.reads) {
        return Err(plain.refuse("bounds that apply or not by what another process changes"));
    }
    let case = |failing: usize| {
        let holds = |at: usize| failing >> at & 1 == 0;
        let case = Expr::all(
            tests
                .iter()
                .enumerate()
                .map(|(at, &test)| if holds(at) { test.clone() } else { test.clone().negated() }),
        );
        let applies = |when: &Expr| tests.iter().position(|&test| test == when).is_none_or(holds);
        let clocks = bounds
            .iter()
            .filter(|(when, _)| applies(when))
            .map(|(_, bound)| Atom::Clock(bound.clone()));
        let data =
            Some(data.clone().and(case.clone())).filter(|data| *data != Expr::TRUE).map(Atom::Data);
        (case, data.into_iter().chain(clocks).collect())
    };
    Ok((0..1 << tests.len()).map(case).collect())
}
