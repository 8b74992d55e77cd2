//! Small models, each for one thing that random networks do not show.

use std::ops::ControlFlow;

use tioco_engine::estimate::{Estimate, MAX_STATES, Role};
use tioco_engine::reach::{Answer, Health, Limits, Outcome, Receptions, check_model, check_query};
use tioco_engine::semantics::Semantics;
use tioco_formats::uppaal;
use tioco_lang::{NoImports, compile};
use tioco_model::time::{MILLISECOND, SECOND};
use tioco_model::{Network, Source, Verdict};
use tioco_solve::Solver;

const ENTRANCE: &str = "
component Reader {
  input  badge(id: int[0, 9999]), closed
  output unlock, refuse, beep(pitch: int[1, 8])
  clock  x
  var    card: int[0, 9999] = 0
  var    noisy: bool = false
  initial state Idle { badge?(id) { card := id; x := 0 } -> Checking }
  state Checking {
    unlock! when card < 100 && 50ms <= x <= 300ms -> Waiting
    refuse! when 100 <= card < 200 && x <= 300ms -> Idle
    refuse! when card >= 200 && x <= 300ms { noisy := true } -> Idle
    lazy beep!(any p) when noisy && p > 4 { noisy := false } -> Checking
  }
  state Waiting { closed? -> Idle }
}
component Door {
  input  unlock
  output closed
  clock  y
  initial state Shut { unlock? { y := 0 } -> Open }
  state Open while y <= 5200ms { closed! when y >= 5s -> Shut }
}
system Entrance = Reader || Door
";

fn ask_within(model: &str, query: &str, limits: &mut Limits) -> (Network, Answer) {
    let module = compile(&Source::new("model.tio", model), &mut NoImports).0;
    let mut network = module.select(None).unwrap();
    let query = module.query(&mut network, &Source::new("query", query)).unwrap();
    let answer = check_query(&network, &query, &Solver::new(), limits);
    (network, answer)
}

fn ask(model: &str, query: &str) -> Outcome {
    ask_within(model, query, &mut Limits::default()).1.outcome
}

fn health(model: &str) -> Health {
    let network = compile(&Source::new("model.tio", model), &mut NoImports).0.select(None).unwrap();
    check_model(&network, Receptions::MustBeSpecified, &Solver::new(), &mut Limits::default())
}

/// One template: each location with its invariant, and each edge with its guard and updates.
fn ask_uppaal(
    declarations: &str,
    invariants: &[&str],
    edges: &[(u32, u32, &str, &str)],
    query: &str,
) -> Answer {
    let label = |kind: &str, code: &str| format!("<label kind='{kind}'><![CDATA[{code}]]></label>");
    let mut body = String::new();
    for (id, invariant) in invariants.iter().enumerate() {
        body += &format!(
            "<location id='l{id}'><name>l{id}</name>{}</location>",
            label("invariant", invariant)
        );
    }
    body += "<init ref='l0'/>";
    for (source, target, guard, updates) in edges {
        let labels = label("guard", guard) + &label("assignment", updates);
        body += &format!(
            "<transition><source ref='l{source}'/><target ref='l{target}'/>{labels}</transition>"
        );
    }
    let text = format!(
        "<nta><declaration>{declarations}</declaration><template><name>P</name>{body}</template><system>system P;</system></nta>"
    );
    let mut document = uppaal::read(&Source::new("model.xml", text)).unwrap();
    let query = document.query(&Source::new("query", query)).unwrap();
    check_query(document.network(), &query, &Solver::new(), &mut Limits::default())
}

#[test]
fn a_stored_parameter_costs_only_its_classes() {
    let health = health(ENTRANCE);
    assert_eq!((health.verdict(), health.dead_edges.len()), (Verdict::Pass, 0));
    assert!(health.progress.states < 40, "{:?}", health.progress);
    let wide = ENTRANCE.replace("9999", "1000000000");
    let outcome = ask(&wide, "E<> Reader.Checking && Reader.card == 777777");
    assert_eq!(outcome.run().unwrap().steps[0].values[..], [777_777]);
    assert_eq!(ask(&wide, "E<> Reader.Waiting && Reader.card >= 100"), Outcome::Fails(None));
}

#[test]
fn a_parameter_that_is_computed_with_keeps_all_its_values() {
    let model = ENTRANCE.replace("card < 100 &&", "card % 64 == 37 && card < 100 &&");
    let outcome = ask(&model.replace("9999", "299"), "E<> Door.Open");
    assert_eq!(outcome.run().unwrap().steps[0].values[..], [37]);
    let Outcome::Unknown(reason) = ask(&model.replace("9999", "1000000000"), "E<> Door.Open")
    else {
        panic!()
    };
    assert!(reason.contains("parameter `id`"), "{reason}");
}

#[test]
fn a_witness_is_early_and_the_estimate_accepts_it() {
    let (network, answer) =
        ask_within(ENTRANCE, "E<> Door.Open && Door.y > 5s", &mut Limits::default());
    let run = answer.outcome.run().unwrap();
    assert_eq!(run.steps.iter().map(|step| step.time).collect::<Vec<_>>(), [0, 50 * MILLISECOND]);
    assert_eq!(run.end, 5 * SECOND + 100 * MILLISECOND);
    assert_eq!(run.steps[1].spans(&network).map(|span| span.line()).collect::<Vec<_>>(), [10, 21]);
    let records = run.records(&network);
    let semantics = Semantics::in_nanoseconds(network, Solver::new());
    let mut estimate = Estimate::new(semantics, Role::Specification, MAX_STATES).unwrap();
    assert_eq!(records.len(), 3);
    (0..).zip(&records).for_each(|(tag, record)| estimate.observe(record, tag).unwrap());
}

#[test]
fn a_reception_names_both_lines_and_the_value() {
    let model = "
component A { output put(n: int[0, 100000])
  initial state S { lazy put!(any n) when n <= 5000 -> S } }
component B { input put(n: int[0, 100000])
  initial state S { put?(n) when n < 5000 -> S } }
system Both = A || B";
    let faults = health(model).faults;
    assert!(faults[0].diagnostic.message.contains("`put 5000`"), "{faults:?}");
    assert_eq!(
        faults[0].diagnostic.labels.iter().map(|label| label.span.line()).collect::<Vec<_>>(),
        [3, 5]
    );
    assert_eq!(health(&model.replace("n < 5000", "n < 5001")).verdict(), Verdict::Pass);
}

#[test]
fn inputs_cannot_be_relied_on_and_relays_can_stop_time() {
    let waiting = "component A { input go\n clock x\n initial state S while x <= 2s { go? { x := 0 } -> S } }";
    let lock = &health(waiting).faults[0];
    assert!(lock.diagnostic.message.starts_with("time-lock"));
    assert_eq!((lock.run.end, lock.diagnostic.labels[0].span.line()), (2 * SECOND, 3));
    let relays = "
component A { input b\n output a\n initial state Has { eager a! -> Waits }\n state Waits { b? -> Has } }
component B { input a\n output b\n initial state Waits { a? -> Has }\n state Has { eager b! -> Waits } }
system Ring = A || B";
    assert!(health(relays).faults[0].diagnostic.message.contains("steps are possible"));
}

#[test]
fn limits_end_in_unknown() {
    let counter = "component C { output up\n var n: int[0, 100000000] = 0\n initial state S { lazy up! { n := n + 1 } -> S } }";
    let stop = |progress: tioco_engine::reach::Progress| match progress.states {
        ..2000 => ControlFlow::Continue(()),
        _ => ControlFlow::Break("enough".into()),
    };
    let stopped = ask_within(counter, "A[] C.n >= 0", &mut Limits::new(usize::MAX, stop)).1;
    assert_eq!(stopped.outcome, Outcome::Unknown("enough".into()));
    for query in ["A[] C.n >= 0", "C.n == 0 --> C.n >= 0"] {
        let mut small = Limits::new(1 << 20, |_| ControlFlow::Continue(()));
        let full = ask_within(counter, query, &mut small).1;
        assert!(
            matches!(&full.outcome, Outcome::Unknown(reason) if reason.contains("memory limit of 1 MB"))
        );
        assert!(full.progress.bytes < 2 << 20);
    }
}

#[test]
fn bounds_from_data_may_exceed_every_constant() {
    let edges = [(0, 0, "x == 1 && n < 50", "x = 0, n++"), (0, 1, "n == 50", "")];
    let ask = |query| {
        ask_uppaal("clock x, y; int n;", &["x <= 1", "x <= 1"], &edges, query).outcome.verdict()
    };
    assert_eq!(ask("E<> P.l1 && y > n + 1"), Verdict::Fail);
    assert_eq!(ask("E<> P.l1 && y > n"), Verdict::Pass);
    assert_eq!(ask("A[] y - x == n"), Verdict::Pass);
}

#[test]
fn a_stopwatch_answer_is_certain_or_unknown() {
    // `w` runs in l0 and l2 only, and `y` measures l1, so afterwards `t == w + y`.
    let invariants = ["y' == 0", "w' == 0", "y' == 0"];
    let edges = [(0, 1, "", ""), (1, 2, "", "")];
    let ask = |query| ask_uppaal("clock t, w, y;", &invariants, &edges, query).outcome;
    let witness = ask("E<> P.l2 && t == 5 && w == 3 && y == 2");
    assert_eq!((witness.verdict(), witness.run().unwrap().end), (Verdict::Pass, 5 * SECOND));
    assert_eq!(ask("E<> P.l2 && t == 5 && w == 3 && y == 3").verdict(), Verdict::Inconclusive);
    assert_eq!(ask("E<> P.l0 && y > 0"), Outcome::Fails(None));
    assert_eq!(ask("A<> P.l2").verdict(), Verdict::Inconclusive);
}

#[test]
fn a_meta_variable_that_is_read_tells_states_apart() {
    let holds = |edges: &[_], query| {
        ask_uppaal("meta int m;", &["", "", ""], edges, query).outcome.verdict()
    };
    let edges =
        [(0, 1, "", "m = 1"), (0, 1, "", "m = 2"), (0, 1, "", "m = 3"), (1, 2, "m == 2", "")];
    assert_eq!(holds(&edges, "E<> P.l2"), Verdict::Pass);
    assert_eq!(holds(&[(0, 0, "", "m++")], "A[] m < 5"), Verdict::Fail);
}

#[test]
fn meta_variables_do_not_tell_states_apart() {
    let edges = [(0, 0, "", "steps++")];
    let answer = ask_uppaal("meta int steps;", &[""], &edges, "A[] P.l0");
    assert_eq!((answer.outcome, answer.progress.states), (Outcome::Holds(None), 1));
    let Outcome::Error(error) = ask_uppaal("int[0, 3] steps;", &[""], &edges, "A[] P.l0").outcome
    else {
        panic!()
    };
    assert_eq!(error.run.steps.len(), 3);
}
