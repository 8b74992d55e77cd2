//! Queries on models that each show one thing.

use tioco::engine::reach::Limits;
use tioco::engine::refine::{Checker, Unproved, read_claims};
use tioco::model::{Conventions, Network, Source, Span};
use tioco_formats::ecdar::Templates;

use crate::module;

fn ask(
    conventions: Conventions,
    mut resolve: impl FnMut(&str, &Span) -> Result<Network, Unproved>,
    query: &str,
) -> String {
    let claims = match read_claims(&Source::new("query", query)) {
        Ok(claims) => claims,
        Err(error) => return format!("error: {error}"),
    };
    match Checker::new(conventions, &mut resolve, Limits::default()).decide(&claims[0]) {
        Ok(()) => "holds".into(),
        Err(Unproved::Refuted(found)) => format!("fails: {}", found.reason),
        Err(Unproved::NotExact(reason)) => format!("not exact: {reason}"),
        Err(Unproved::Halted(halt)) => format!("halted: {halt}"),
    }
}

#[track_caller]
fn check(text: &str, query: &str, expected: &str) {
    let module = module(text);
    let answer = ask(Conventions::Tio, |name, _| Ok(module.select(Some(name))?), query);
    assert!(answer.contains(expected), "{answer}");
}

const CELLS: &str = "
component Front(i: int[0, 19]) {
  input req[i], reply[i]  output fwd[i]  clock x
  initial state Idle { req[i]? { x := 0 } -> Prepare }
  state Prepare { fwd[i]! when 1s <= x <= 2s -> Wait }
  state Wait { reply[i]? -> Idle }
}
component Back(i: int[0, 19], slowest: duration) {
  input fwd[i]  output reply[i]  clock y
  initial state Idle { fwd[i]? { y := 0 } -> Busy }
  state Busy { reply[i]! when 1s <= y <= slowest -> Idle }
}
component Contract(i: int[0, 19]) {
  input req[i]  output reply[i]  clock z
  initial state Idle { req[i]? { z := 0 } -> Open }
  state Open { reply[i]! when 2s <= z <= 4s -> Idle }
}
system First = for i: int[0, 18] { Front(i) || Back(i, 2s) }
system Contracts = for i: int[0, 19] { Contract(i) }
";

#[test]
fn twenty_independent_cells_are_compared_one_by_one() {
    check(CELLS, "refinement: First || Front(19) || Back(19, 2s) <= Contracts", "holds");
    check(
        CELLS,
        "refinement: First || Front(19) || Back(19, 3s) <= Contracts",
        "can stay silent until",
    );
}

#[test]
fn hidden_steps_and_quotients_work_on_partial_specifications() {
    check(CELLS, "refinement: hide(Front(0) || Back(0, 2s), fwd) <= Contract(0)", "holds");
    check(CELLS, r"refinement: Back(0, 2s) <= Contract(0) \\ Front(0)", "holds");
    check(CELLS, r"refinement: Back(0, 3s) <= Contract(0) \\ Front(0)", "fails");
    check(CELLS, "refinement: Contract(0) <= hide(Front(0) || Back(0, 2s), fwd)", "not exact");
    check(CELLS, r"refinement: Back(0, 2s) <= Contract(0) && hide(Front(0), fwd)", "halted");
}

#[test]
fn a_wide_parameter_is_split_by_the_guards_of_both_sides() {
    let text = "
component Some(most: int[0, 1000000000]) {
  output level(v: int[0, 1000000000])
  initial state S { lazy level!(any v) when v <= most -> S }
}
component Holed {
  output level(v: int[0, 1000000000])
  initial state S { lazy level!(any v) when v != 777777 -> S }
}";
    check(text, "refinement: Some(777776) <= Holed", "holds");
    check(text, "refinement: Some(999999) <= Holed", "can send `level 777777`");
}

#[test]
fn a_time_lock_counts_only_if_it_cannot_be_avoided() {
    let text = "
component Trap(latest: duration) {
  input go  output out, risk  clock x
  initial state Idle { go? when x <= latest -> Busy  lazy risk! when 8s <= x <= 9s -> Busy }
  state Busy while x <= 10s { lazy out! when x <= 5s -> Done }
  state Done {}
}";
    check(text, "consistency: Trap(5s)", "holds");
    check(text, "consistency: Trap(7s)", "is not consistent");
}

#[test]
fn mixed_operators_are_refused_with_both_readings() {
    let readings = r"Reveaal reads `(A || (B && C)) \\ D`, and j-Ecdar `(A || B) && (C \\ D)`";
    check("", r"consistency: A || B && C \\ D", readings);
    check("", &format!("consistency: {}A", "(".repeat(100_000)), "levels of nesting");
}

/// A template with one clock, from `(source, guard, action, update, target)`.
fn template(name: &str, invariants: &[&str], edges: &[(usize, &str, &str, &str, usize)]) -> String {
    let label =
        |kind, text: &str| format!("<label kind='{kind}'>{}</label>", text.replace('<', "&lt;"));
    let locations = invariants
        .iter()
        .enumerate()
        .map(|(id, it)| format!("<location id='{id}'>{}</location>", label("invariant", it)));
    let edges = edges.iter().map(|(source, guard, action, update, target)| {
        let labels = label("guard", guard)
            + &label("synchronisation", action)
            + &label("assignment", update);
        format!("<transition><source ref='{source}'/><target ref='{target}'/>{labels}</transition>")
    });
    let body: String = locations.chain(edges).collect();
    format!(
        "<template><name>{name}</name><declaration>clock x, y;</declaration><init ref='0'/>{body}</template>"
    )
}

#[test]
fn ecdar_components_follow_ecdar_rules() {
    let relay = |name: &str, [from, to]: [&str; 2], limit: &str| {
        template(name, &["", limit], &[(0, "", from, "x = 0", 1), (1, "", to, "", 0)])
    };
    let templates = [
        relay("Fast", ["a?", "b!"], "x <= 1"),
        relay("Slow", ["a?", "b!"], "x <= 2"),
        relay("Next", ["b?", "c!"], "x <= 1"),
        template("Deaf", &["", "x <= 3"], &[(0, "", "a?", "", 1), (1, "", "b!", "", 0)]),
        template(
            "Drift",
            &["x <= 1"],
            &[(0, "x == 1", "b!", "x = 0", 0), (0, "y - x == 3", "c!", "", 0)],
        ),
        template("Early", &[""], &[(0, "", "b!", "", 0), (0, "y < 4", "c!", "", 0)]),
        template("Soon", &[""], &[(0, "", "b!", "", 0), (0, "y <= 4", "c!", "", 0)]),
    ];
    let source = Source::new("model.xml", format!("<nta>{}</nta>", templates.concat()));
    let templates = Templates::read(&source).unwrap();
    for (query, expected) in [
        ("refinement: Fast || Next <= Slow || Next", "holds"),
        ("refinement: Slow || Next <= Fast || Next", "can stay silent"),
        ("refinement: Fast <= Fast && Slow", "holds"),
        (r"refinement: Fast <= (Slow || Next) \\ Next", "holds"),
        (r"refinement: Slow <= (Fast || Next) \\ Next", "fails"),
        ("consistency: Deaf", "holds"),
        ("refinement: Deaf <= Slow", "fails"),
        ("consistency: Fast || Slow", "two components send `b`"),
        ("refinement: Drift <= Soon", "holds"),
        ("refinement: Drift <= Early", "can send `c` at 4s"),
    ] {
        let answer =
            ask(Conventions::Ecdar, |name, _| Ok(templates.component(name).unwrap()), query);
        assert!(answer.contains(expected), "{query}: {answer}");
    }
}
