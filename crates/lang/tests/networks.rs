//! The shape of lowered components, systems, purposes and queries.

mod support;

use std::sync::Arc;

use support::{edges, example, holds, machine, module, network, receive, source};
use tioco_lang::{Imported, Importer, compile};
use tioco_model::time::{MILLISECOND, SECOND};
use tioco_model::{
    Condition, Diagnostic, Direction, Formula, Location, Network, Query, Source, Urgency,
};

fn process_names(network: &Network) -> Vec<&str> {
    network.processes.iter().map(|process| process.name.as_str()).collect()
}

#[test]
fn guards_bound_clocks_as_written() {
    type Meaning = fn(i64, i64) -> bool;
    let cases: [(&str, Meaning); 7] = [
        ("1ns < x <= 3ns", |x, _| 1 < x && x <= 3),
        ("3ns >= x - t[1] > -1ns", |x, y| (0..=3).contains(&(x - y))),
        ("x != t[n - 1]", |x, y| x != y),
        ("not (x == n * 1ns or t[1] > 0)", |x, y| x != 2 && y == 0),
        ("x >= 2ns imply t[1] < 2ns", |x, y| x < 2 || y < 2),
        ("if n == 2 then x < 1ns else x > 1ns", |x, _| x < 1),
        ("exists(i: int[0, 1]) t[i] >= 4ns", |_, y| y >= 4),
    ];
    for (guard, meaning) in cases {
        let network = network(&format!(
            "component C {{ clock x, t[2]; var n: int[0, 5] = 2; initial state S {{ tau when {guard} -> S }} }}"
        ));
        for (x, y) in (0..6).flat_map(|x| (0..6).map(move |y| (x, y))) {
            let held =
                holds(&mut machine(&network), &edges(&network, "tau")[0].guard, &[0, x, 0, y]);
            assert_eq!(held, meaning(x, y), "{guard} at {x}, {y}");
        }
    }
}

#[test]
fn deadlines_are_grouped() {
    let network = network(
        "component C { input i; output a, b[k: bool]
           initial state S {
             a! -> S
             either { a! -> S; tau -> S; lazy a! -> S }
             b[any k]! -> S
             for k: bool { b[k]! -> T }
             eager a! -> S; i? -> S
           }
           state T
           always { a! }
         }",
    );
    let group = |urgency| match urgency {
        Urgency::Delayable { group } => group.to_string(),
        other => format!("{other:?}"),
    };
    let edges = network.processes[0].edges.iter();
    let edges: Vec<_> = edges
        .map(|edge| format!("{}{}:{}", edge.source, edge.target, group(edge.urgency)))
        .collect();
    assert_eq!(
        edges.join(" "),
        "00:0 00:1 00:1 00:Lazy 00:2 00:2 01:3 01:4 00:Eager 00:Lazy 00:5 11:0"
    );
}

#[test]
fn a_variable_index_chooses_one_member_and_is_checked_after_the_guard() {
    let network = network(
        "component C { output a[i: int[1, 2]]; var n: int[0, 3]
           initial state S { lazy a[n]! when n > 0 -> S } }",
    );
    let mut machine = machine(&network);
    for (n, expected) in [(0, Some([0, 0])), (1, Some([1, 0])), (2, Some([0, 1])), (3, None)] {
        machine.state_mut()[network.variables[0].slot as usize] = n;
        let [first, second] = ["a[1]", "a[2]"].map(|port| match &edges(&network, port)[0].guard {
            Condition::Data(test) => machine.evaluate(test).ok(),
            other => panic!("{other:?}"),
        });
        assert_eq!(first.zip(second).map(<[_; 2]>::from), expected);
    }
}

#[test]
fn one_family_may_hold_inputs_and_outputs() {
    let ring = network(
        "type Id = int[0, 2]
         component Node(id: Id) {
           const NEXT = (id + 1) % 3
           input token[id]; output token[NEXT]; clock x
           var holds: bool = id == 0
           initial state S
           always {
             token[id]? { holds := true; x := 0 }
             token[NEXT]! when holds && x <= 1s { holds := false }
           }
         }
         system Ring = for i: Id { Node(i) }",
    );
    let pair = |sync: &tioco_model::Sync| sync.participants.iter().map(|it| it.process).collect();
    assert_eq!(ring.syncs.iter().map(pair).collect::<Vec<Vec<_>>>(), [[2, 0], [0, 1], [1, 2]]);
}

#[test]
fn a_fresh_value_differs_from_those_held() {
    let network = network(
        r#"opaque Id const NAME = "kept"
           component C { output made(id: Id, name: text)
             var ids: queue[Id, 2]; var name: text = NAME
             initial state S { lazy made!(fresh id, "sent") -> S } }"#,
    );
    let (edge, mut machine) = (edges(&network, "made")[0], machine(&network));
    let texts: Vec<_> =
        network.literals.all().into_iter().filter_map(|it| network.literals.text(it)).collect();
    assert!(texts.len() == 2 && texts.contains(&"kept") && texts.contains(&"sent"));
    assert!(edge.sends[0].is_none() && edge.sends[1].is_some());
    machine.state_mut()[network.variables[0].slot as usize..][..3].copy_from_slice(&[2, 5, 6]);
    for (id, is_fresh) in [(0, false), (5, false), (6, false), (7, true)] {
        receive(&mut machine, edge, &[id]);
        assert_eq!(holds(&mut machine, &edge.guard, &[0]), is_fresh);
    }
}

#[test]
fn instances_have_unique_names() {
    let module = module(&format!(
        "{}system Two = Worker(1, 0) || rename(Worker(1, 0), done -> late)",
        example("component Dispatcher")
    ));
    assert_eq!(module.names(), ["Dispatcher", "Worker", "Pool", "Two"]);
    let pool = module.select(Some("Pool")).unwrap();
    assert_eq!(
        process_names(&pool),
        ["Dispatcher", "Worker(0, 2s)", "Worker(1, 2s)", "Worker(2, 2s)"]
    );
    assert_eq!(
        pool.visible_names().collect::<Vec<_>>(),
        ["request", "done[0]", "done[1]", "done[2]"]
    );
    let two = module.select(Some("Two")).unwrap();
    assert_eq!(process_names(&two), ["Worker(1, 0s)", "Worker_2(1, 0s)"]);
    assert_eq!(two.clocks[1].name, "Worker_2(1, 0s).x");
    assert_eq!(module.select(Some("Worker(2, 1500ms)")).unwrap().name, "Worker(2, 1.5s)");

    let error = |name| module.select(name).unwrap_err().to_string();
    assert!(error(None).contains("choose one of Pool, Two, Dispatcher, Worker"));
    assert!(error(Some("Pol")).contains("did you mean `Pool`?"));
    assert!(error(Some("Worker")).contains("needs a value for `id`"));
}

#[test]
fn a_purpose_receives_and_tests_hidden_actions() {
    let module = module(
        "enum Side { Left, Right }
         component C { output a[s: Side](n: int[0, 9]), b; initial state S { lazy a[any s]!(_) -> S } }
         system Quiet = hide(C, a)
         purpose P for Quiet { initial state S { a[Right]!(4) -> accept; a[Left]?(n) when n > 1 -> reject } }",
    );
    let (system, purpose) = module.purpose("P").unwrap();
    assert!(purpose.actions.iter().all(|action| action.direction == Direction::Input));
    let (edge, mut machine) = (edges(&purpose, "a[Right]")[0], machine(&purpose));
    assert!(edge.sends.is_empty() && edge.urgency == Urgency::Lazy);
    assert!(purpose.processes[0].locations[edge.target as usize].has_label(Location::ACCEPT));
    for value in 0..9 {
        receive(&mut machine, edge, &[value]);
        assert_eq!(holds(&mut machine, &edge.guard, &[0]), value == 4);
    }
    let watched = module.select(Some(&system)).unwrap().watched_by(purpose).unwrap();
    assert_eq!(watched.syncs.iter().filter(|sync| sync.participants.len() == 2).count(), 2);
    assert!(module.purpose("Q").unwrap_err().to_string().contains("its purposes are P"));
}

#[test]
fn a_purpose_follows_indices_of_an_enum_inside_a_component() {
    let module = module(
        "component C { enum Side { Left, Right } output a[s: Side]; initial state S { lazy a[_]! -> S } }
         purpose P for C { initial state S { a[Right]! -> T } state T { a[_]! -> accept } }",
    );
    let (_, purpose) = module.purpose("P").unwrap();
    assert_eq!(["a[Left]", "a[Right]"].map(|port| edges(&purpose, port).len()), [1, 2]);
}

#[test]
fn queries_see_states_variables_clocks_and_functions() {
    let module =
        module(&format!("{}fn after(i: Id) = (i + 1) % 3", example("component Dispatcher")));
    let mut network = module.select(None).unwrap();
    let cases = [
        ("Dispatcher.Idle && !Sending && next == 0", true),
        ("after(next) == 1 && !Dispatcher.busy[next]", true),
        ("Worker(1, 2000ms).Working", false),
        ("forall(i: Id) Worker(i, 2s).Idle imply Worker(i, 2s).x >= 1s", false),
        ("Worker(2, 2s).x - Dispatcher.x > 999ms", true),
    ];
    for (text, expected) in cases {
        let Ok(Query::Possibly(Formula::Holds(condition))) =
            module.query(&mut network, &source(&format!("E<> {text}")))
        else {
            panic!("{text}");
        };
        assert_eq!(
            holds(&mut machine(&network), &condition, &[0, 0, MILLISECOND, 0, SECOND]),
            expected,
            "{text}"
        );
    }
    let mut query =
        |text| module.query(&mut network, &source(text)).map_err(|error| error.to_string());
    assert_eq!(query("A[] not deadlock"), Ok(Query::Invariantly(Formula::Deadlocked(false))));
    assert!(matches!(query("A<> Sending || deadlock"), Ok(Query::Eventually(Formula::Any(_)))));
    assert!(matches!(query("E[] true"), Ok(Query::PotentiallyAlways(_))));
    assert!(matches!(query("Sending --> Dispatcher.Idle"), Ok(Query::LeadsTo(..))));
    for (text, message) in [
        ("E<> Idle", "several processes"),
        ("E<> Dispatcher.Idel", "did you mean `Idle`?"),
        ("E<> Dispacher.Idle", "did you mean `Dispatcher`?"),
        ("E<> Worker(1, 3s).Idle", "unknown process"),
        ("A[] !dedlock", "did you mean `deadlock`?"),
        ("Sending", "not a query"),
    ] {
        assert!(query(text).unwrap_err().contains(message), "{text}");
    }
}

struct Files(Vec<Arc<Source>>);

impl Importer for Files {
    fn import(&mut self, _: &Source, path: &str) -> Result<Imported, Diagnostic> {
        match self.0.iter().find(|file| file.name == path) {
            Some(file) => Ok(Imported::Tio(file.clone())),
            None => Ok(Imported::Networks(vec![network(example("component Lookup"))])),
        }
    }
}

#[test]
fn imports_give_names_and_refuse_cycles() {
    let files = [
        ("types", "enum Mode { Fast, Slow } const N = 2 fn quick(m: Mode) = m == Fast"),
        (
            "sender",
            r#"import "types" as T component S { output set(m: T.Mode); initial state I { lazy set!(Slow) -> I } }"#,
        ),
        (
            "main",
            r#"import "types" as Types import "sender" as Sender import "lookup.xml" as Other
            component R { input set(m: Types.Mode); clock t[Types.N]
              initial state I { set?(m) when Types.quick(m) || m == Types.Slow { t[1] := 0 } -> I } }
            system All = Sender || R || Other.Lookup"#,
        ),
        ("a", r#"import "b" as B"#),
        ("b", r#"import "a" as A"#),
    ];
    let mut files = Files(files.map(|(name, text)| Source::new(name, text)).into());
    let (module, diagnostics) = compile(&files.0[2].clone(), &mut files);
    assert_eq!(diagnostics, []);
    assert_eq!(process_names(&module.select(None).unwrap()), ["S", "R", "Lookup"]);

    let (module, diagnostics) = compile(&files.0[3].clone(), &mut files);
    assert_eq!(
        diagnostics.iter().map(ToString::to_string).collect::<Vec<_>>(),
        ["b:1: the imports form a cycle: a -> b -> a"]
    );
    assert_eq!(module.select(None).unwrap_err(), diagnostics[0]);
}
