//! A misuse of an operator names both declarations.

use crate::module;

const PARTS: &str = "component Sends { output go; input back; initial state S { lazy go! -> T } state T { back? -> S } }
component Takes { input go; output back; initial state S { go? -> S; lazy back! -> S } }
component Carries { input go(n: bool); initial state S { go?(_) -> S } }
component Busy { output go, work; input back; initial state S { lazy go! -> T }
  state T { back? -> S; lazy work! -> T } }
component Bounded { output go; input back; clock x; initial state S { lazy go! -> T }
  state T while x <= 1s { back? -> S } }";

#[test]
fn each_misuse_points_at_the_lines_that_disagree() {
    let cases = [
        ("sequence(Sends, Sends, go)", "`go` must be an input of `Sends`", [1, 1]),
        ("sequence(Takes, Carries, go)", "`go` must be an output of `Takes`", [2, 3]),
        ("sequence(Sends, Carries, go)", "different parameters", [3, 1]),
        ("sequence(Takes, Carries, back)", "`Carries` has no input `back`", [3, 2]),
        ("sequence(Sends, Takes, go)", "`back` cannot pass between parts", [1, 2]),
        ("choice(Takes, Carries)", "different parameters", [3, 2]),
        (
            "interrupt(Busy, Takes, go, back)",
            "an edge other than `back?` while it is suspended",
            [5, 4],
        ),
        ("interrupt(Bounded, Takes, go, back)", "an invariant while it is suspended", [7, 6]),
    ];
    for (system, message, lines) in cases {
        let error = module(PARTS).select(Some(system)).unwrap_err();
        let in_file = error.labels.iter().filter(|label| label.span.source.name == "test.tio");
        assert!(error.message.contains(message), "{system}: {error}");
        assert_eq!(in_file.map(|label| label.span.line()).collect::<Vec<_>>(), lines, "{system}");
    }
}

#[test]
fn wrong_operands_are_explained() {
    for (system, message) in [
        ("sequence(Sends, Takes)", "wrong number of operands"),
        ("choice(Sends)", "wrong number of operands"),
        ("sequence(Sends, Takes, Sends || Takes)", "expected the name of an action"),
        ("interrupt(Sends, Takes, go, go)", "cannot both start and end"),
        ("timeout(Sends, 2, Sends)", "expected a duration"),
    ] {
        let error = module(PARTS).select(Some(system)).unwrap_err();
        assert!(error.message.contains(message), "{system}: {error}");
    }
}
