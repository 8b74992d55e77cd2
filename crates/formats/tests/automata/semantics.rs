//! UPPAAL's templates, channels and queries.

use tioco_formats::uppaal::{self, split_queries};
use tioco_model::{Condition, Formula, Query, Source};

use crate::support::{model, reaches, read, single};

fn check(xml: &str, reachable: &[&str], unreachable: &[&str]) {
    reachable
        .iter()
        .for_each(|condition| assert_eq!(reaches(xml, condition), Ok(true), "{condition}"));
    unreachable
        .iter()
        .for_each(|condition| assert_eq!(reaches(xml, condition), Ok(false), "{condition}"));
}

#[test]
fn a_broadcast_updates_in_the_order_of_the_system_line() {
    let templates = [
        ("Hear(const int digit)", "a -> b @ @ v == 0 && digit != 4 @ c? @ v = v * 10 + digit"),
        ("Say()", "a -> b @ @ @ c! @ v = 1\na -> self @ @ @ c?"),
    ];
    let xml = model(
        "broadcast chan c; int v;",
        &templates,
        "A = Hear(2); B = Hear(3); C = Hear(4); system B, Say, C, A;",
    );
    check(&xml, &["v == 132 && C.a"], &["v != 0 && v != 132", "Say.self"]);
}

#[test]
fn a_channel_index_is_checked_only_once_the_guard_holds() {
    let with = |guard: &str| {
        let sender = format!("a -> a @ @ {guard} @ c[i]! @ i++");
        model(
            "chan c[2]; int i; int heard;",
            &[("S()", &sender), ("R(const int[0,1] k)", "a -> b @ @ @ c[k]? @ heard += k + 1")],
            "system S, R;",
        )
    };
    check(&with("i < 2"), &["heard == 1", "heard == 3"], &["heard == 2"]);
    assert_eq!(reaches(&with("true"), "true"), Err("the index of `c` is 2, outside 0 to 1".into()));
    let names: Vec<_> = read(&with("true")).network().visible_names().map(String::from).collect();
    assert_eq!(names, ["c[0]", "c[1]"]);
}

#[test]
fn templates_take_values_references_and_free_parameters() {
    let templates = [(
        "T(const id_t id, int step, int &total, clock &t, chan &go) int e;",
        "a -> b @ e : int[1,2] @ t >= id @ go! @ step += e, total += step",
    )];
    let templates = [templates[0], ("Sink()", "a -> a @ @ @ go?")];
    let system = "Part(const id_t id, const bool big) = T(id, big * 10, sums[id], t, go); typedef int[1,0] none;
        Nobody(const none id) = Sink(); system Part, Sink, Nobody;";
    let xml =
        model("typedef scalar[2] id_t; int sums[id_t]; clock t; chan go;", &templates, system);
    assert_eq!(read(&xml).network().processes.len(), 5);
    check(
        &xml,
        &["sums[1] == 14 && Part(1,1).step == 12", "Part(0,0).b && t < 1"],
        &["Part(1, 0).b && t < 1", "Part(0,0).e != 0"],
    );
}

#[test]
fn urgency_and_priorities_restrict_moves() {
    let pair = [
        ("S()", "a -> b @ @ @ u!\na -> c @ @ @ k!\na -> d"),
        ("R()", "a -> b @ @ @ u?\na -> b @ @ @ k?"),
    ];
    check(
        &model("urgent chan u; chan k; clock x;", &pair, "system S, R;"),
        &["S.c", "S.d && x > 0"],
        &["S.a && x > 0"],
    );
    check(
        &model("chan u, k; chan priority k < default < u;", &pair, "system S, R;"),
        &["S.b"],
        &["S.c", "S.d"],
    );
    let racers = [("A()", "a -> b"), ("B()", "a -> b")];
    check(&model("", &racers, "system A < B;"), &["A.b"], &["A.b && B.a"]);
}

#[test]
fn invariants_test_data_and_stop_clocks() {
    let body = "a @ x <= 1 && forall (i : int[0,1]) w[i]' == i\nb @ n == 0 || x <= 2\nc @ n == 0
        a -> b @ @ x == 1 @ @ n = 1\nb -> c";
    check(
        &single("clock x, w[2]; int n;", body),
        &["P.b && w[0] == 0 && w[1] == 1", "x - w[0] > 0"],
        &["P.c", "x > 2"],
    );
}

#[test]
fn every_form_of_query_is_read() {
    let xml = model(
        "int n;",
        &[(
            "P(const int[0,1] id) int v; bool low() { return v < 1; }",
            "a -> b @ @ @ @ n = id, v++",
        )],
        "system P;",
    );
    check(
        &xml,
        &["P(n).b && n == 1", "P(0).low() && !P(1).low()", "P(0).b + P(1).b == 2"],
        &["P(n).a && n == 1"],
    );
    let mut document = read(&xml);
    let mut query = |text: &str| document.query(&Source::new("query", text));
    let always = Formula::Holds(Condition::TRUE);
    assert_eq!(query("deadlock"), Ok(Query::Invariantly(Formula::Deadlocked(false))));
    assert_eq!(query("A[] not deadlock"), query("deadlock"));
    assert_eq!(query("A<> true"), Ok(Query::Eventually(always.clone())));
    assert_eq!(query("E [] 1"), Ok(Query::PotentiallyAlways(always.clone())));
    assert_eq!(query("true-->deadlock"), Ok(Query::LeadsTo(always, Formula::Deadlocked(true))));
    assert!(matches!(
        query("A[] deadlock imply forall (i : int[0,1]) P(i).b"),
        Ok(Query::Invariantly(Formula::Any(_)))
    ));
    for (text, message) in [
        ("sup{P(0).a}: n", "queries for extreme values (`sup`) are not supported"),
        ("Pr[<=10](<> n)", "statistical queries (`Pr`) are not supported"),
        ("simulate [<=10] {n}", "statistical queries (`simulate`) are not supported"),
        ("control: A[] n", "game queries (`control`) are not supported"),
        ("E<> control: A<> n", "game queries (`control`) are not supported"),
        ("E<> P(2).a", "there is no process `P(2)`"),
        ("E<> P(0).c", "`P(0)` has no location or variable `c`"),
        ("E<> n = 1", "this changes a variable or clock, which only an update may do"),
    ] {
        assert_eq!(query(text).unwrap_err().message, message);
    }
    assert!(query("E<> n == 1").is_ok());
}

#[test]
fn queries_are_found_in_files() {
    let file = Source::new(
        "all.q",
        "\u{feff}// first\r\n/* a\r\n note */\r\nE<> a / 2 // why\r\r\nA[] b && \\\r\n  c\r\np --> q",
    );
    let found: Vec<_> = split_queries(&file)
        .iter()
        .map(|query| format!("{}: {}", query.name, query.text))
        .collect();
    assert_eq!(
        found,
        [
            "query at all.q:4: E<> a / 2",
            "query at all.q:6: A[] b && c",
            "query at all.q:8: p --> q"
        ]
    );

    let queries = "<queries><query><formula>// none</formula></query><query><formula>E&lt;&gt;\n P.a</formula></query></queries></nta>";
    let document = read(&single("", "a").replace("</nta>", queries));
    assert_eq!(
        document.queries().iter().map(|query| query.text.as_str()).collect::<Vec<_>>(),
        ["E<> P.a"]
    );
}

#[test]
fn a_move_that_an_invariant_rules_out_blocks_nothing() {
    let racers =
        |rival| model("clock x; int n;", &[("A()", "a -> b"), ("B()", rival)], "system A < B;");
    check(&racers("a -> b\nb @ x <= 1"), &["A.b && B.a"], &["A.b && B.a && x <= 1"]);
    check(&racers("a -> b @ @ @ @ n = 1\nb @ n == 0"), &["A.b && B.a && x == 0"], &[]);
    check(&racers("a -> b @ @ @ @ x = 0\nb @ x <= 1"), &[], &["A.b && B.a"]);
}

#[test]
fn a_conditional_can_be_assigned_to_and_an_assertion_is_checked() {
    let xml = single("int a, b, c;", "l -> m @ @ @ @ (a == 0 ? a : b) = 4, c = (a == 0 ? a : b)++");
    check(&xml, &["a == 4 && b == 1 && c == 0"], &["b == 4"]);
    let xml = single("int n; void up() { assert(n < 2); n++; }", "l -> l @ @ @ @ up()");
    assert_eq!(reaches(&xml, "n == 3"), Err("this assertion is 0, outside 1 to 1".into()));
}

#[test]
fn text_and_xml_give_the_same_model() {
    let globals = "chan c[2]; clock x; int n;";
    let xta = format!(
        "\u{feff}// As saved.\r\n{globals}\r
process P(const int[0,1] id) {{
  int v; void up() {{ v++; }}
  state a {{x <= 2}}, b {{; 1:2}}, d;
  commit b; urgent d;
  init a;
  trans a -> b {{ select i : int[0,1]; guard x >= 1 && i != id; sync c[i]!; assign up(), x = 0; }},
    -u-> d {{ sync c[id]?; }},
    b->d {{}};
}}
process Q() {{ state q; init q; }}
R = Q(); system P, R;"
    );
    let body = "a @ x <= 2\nb @ committed\nd @ urgent
        a -> b @ i : int[0,1] @ x >= 1 && i != id @ c[i]! @ up(), x = 0\na -> d @ @ @ c[id]?\nb -> d";
    let templates = [("P(const int[0,1] id) int v; void up() { v++; }", body), ("Q()", "q")];
    let xml = read(&model(globals, &templates, "R = Q(); system P, R;"));
    let text = |xta: &str| uppaal::read(&Source::new("model.XTA", xta));
    let written = |document: &uppaal::Document| uppaal::write(document.network()).unwrap();
    assert_eq!(written(&text(&xta).unwrap()), written(&xml));
    let error = text(&xta.replace("b->d", "b->e")).err().unwrap().remove(0);
    assert_eq!(error.to_string(), "model.XTA:10: expected a location, found `e`");
}
