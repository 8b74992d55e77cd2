//! Where the semantics departs from Damasceno's thesis. The sixth point is among the examples.

use tioco_model::time::SECOND;

use crate::grid::{Behaviour, Grid};
use crate::{faults, module, network, rewritten};

/// Checks the traces on the system, and on its flattened text.
fn check(text: &str, system: &str, allowed: &[&str], refused: &[&str]) {
    let lazy = network(text, system);
    for network in [rewritten(&lazy).0, lazy] {
        let mut grid = Grid::new(&network, SECOND, 10);
        allowed.iter().for_each(|trace| assert!(grid.allows(trace), "{system} lacks {trace}"));
        refused.iter().for_each(|trace| assert!(!grid.allows(trace), "{system} has {trace}"));
    }
}

#[test]
fn an_edge_whose_data_guard_cannot_hold_has_no_deadline() {
    let text = "component A {
        input arm; output a(n: int[0, 3]); clock x; var least: int[0, 4] = 4
        initial state S { a!(any n) when n >= least && x <= 2s -> S; arm? { least := 3 } -> S }
    }";
    check(text, "A", &["5", "arm?, 2, a! 3"], &["a! 3", "arm?, 3"]);
}

#[test]
fn an_eager_edge_needs_a_first_instant() {
    let text = "component A { output a; clock x; initial state S { eager a! when x > 2s -> S } }";
    assert!(module(text).select(None).unwrap_err().help.unwrap().contains(">="));
}

const SENDER: &str = "component Sender {
    output a; clock x
    initial state S { a! when x <= 5s -> Done }
    state Done {}
}";

#[test]
fn a_deadline_is_judged_on_the_senders_own_guard() {
    let text = SENDER.to_string()
        + "component Split {
            input a; clock y
            initial state S { a? when y <= 2s -> Early; a? when y > 2s -> Late }
            state Early {} state Late {}
        }
        component Hasty { input a; clock y; initial state S { a? when y <= 2s -> S } }
        component Deaf { input a; initial state S {} }";
    check(&text, "Sender || Split", &["4, a!, 3", "1, a!"], &["6"]);
    check(&text, "Sender || Hasty", &["5", "2, a!, 7"], &["3, a!", "6"]);
    check(&text, "Sender || Deaf", &["5"], &["a!", "6"]);
    assert!(!rewritten(&network(&text, "Sender || Split")).1.contains("blocked"));
}

#[test]
fn completion_negates_the_disjunction_of_the_guards() {
    let text = "component A {
        input a(n: int[0, 2]); output b; clock x
        initial state S { a?(n) when n == 0 -> S; a?(n) when n == 1 && x <= 1s -> S }
    }";
    check(text, "complete(A)", &["a? 2, b!, 9, b!", "2, a? 1, b!"], &["a? 0, b!", "a? 1, b!"]);
}

const MAIN: &str = "component Main {
    input back(n: int[0, 3]); output go(n: int[0, 3]), show(n: int[0, 3]); clock x; var v: int[0, 3]
    initial state First { lazy go!(1) { v := 1 } -> Away; lazy tau -> Second }
    state Second { lazy go!(2) -> Away }
    state Away { back?(n) when n < 3 { v := max(v, n) } -> Back }
    state Back { lazy show!(v) when x >= 4s -> First }
}
component Handler(least: int[0, 3], most: int[0, 3]) {
    input go(n: int[0, 3]); output back(n: int[0, 3]), show(n: int[0, 3]); clock y
    initial state Idle while y <= 1s { go?(n) when n >= least -> Busy; lazy show!(0) -> Idle }
    state Busy { lazy show!(3) -> Busy; back!(any n) when n <= most && y == 2s -> Idle }
}";

#[test]
fn a_hand_over_that_is_not_accepted_is_an_unspecified_reception() {
    let found = |system: &str| faults(&network(MAIN, system)).join("\n");
    assert_eq!(found("interrupt(Main, Handler(1, 2), go, back)"), "");
    assert!(found("interrupt(Main, Handler(2, 2), go, back)").contains("may send `go 1`"));
    assert!(found("interrupt(Main, Handler(1, 3), go, back)").contains("may send `back 3`"));
    assert!(
        found("sequence(Main, rename(Handler(2, 2), back -> b), go)").contains("may send `go 1`")
    );
}

#[test]
fn an_interruption_keeps_state_and_clocks_and_can_be_repeated() {
    let allowed = [
        // Any hand-over edge, with its updates; the handler's clock starts there.
        "3, go! 1, 2, back! 0, show! 1, 3, go! 2, show! 3, 2, back! 2, show! 2",
        // The handler's invariant and edges count only while it is active.
        "9, go! 2",
    ];
    let refused = [
        "go! 1, 3",
        "2, go! 1, back! 0",
        "show! 0",
        "go! 1, 2, back! 0, show! 1",
        "go! 1, 2, back! 0, show! 0",
    ];
    check(MAIN, "interrupt(Main, Handler(1, 2), go, back)", &allowed, &refused);
}

#[test]
fn a_choice_is_a_race_and_a_timeout_starts_the_second_part() {
    let text = SENDER.to_string()
        + "component B { input b; output c; clock y; initial state S { b? -> T } state T { c! when y == 7s -> S } }";
    check(&text, "choice(Sender, B)", &["5, a!, 9", "b?, 7, c!"], &["6", "a!, b?", "b?, a!"]);
    check(
        &text,
        "timeout(Sender, 2s, B)",
        &["2, a!, 9", "8, b?, 1, c!"],
        &["3, a!", "1, b?", "a!, 3, b?"],
    );
    check(&text, "interrupt(Sender, B, b)", &["4, b?, 7, c!", "a!, b?"], &["6", "b?, a!"]);
}

#[test]
fn parts_that_take_turns_share_an_input_without_a_false_alarm() {
    let text = "component User { output key; initial state S { lazy key! -> S } }
    component A { input key; output next; initial state S { key? -> S; lazy next! -> T } state T {} }
    component B { input key, next; output last; initial state S { next? -> T } state T { key? -> T; lazy last! -> T } }
    component Keys { input key; initial state S { key? -> S } }
    component C { input last; initial state S { last? -> S } }";
    assert_eq!(faults(&network(text, "User || sequence(A, B, next)")), [""; 0]);
    assert_eq!(faults(&network(text, "User || choice(Keys, Keys)")), [""; 0]);
    check(
        text,
        "sequence(A, B, C, next, last)",
        &["key?, next!, key?, last!"],
        &["next!, last!, key?"],
    );
}
