use crate::folder::{Folder, models, read};

/// The texts of a picture, which has to be well-formed.
fn texts(svg: &str) -> Vec<String> {
    let document = roxmltree::Document::parse(svg).unwrap();
    let texts = document.descendants().filter(|node| node.has_tag_name("text"));
    texts.map(|node| node.text().unwrap_or_default().into()).collect()
}

#[track_caller]
fn shows(folder: &Folder, arguments: &str, wanted: &[&str]) -> Vec<String> {
    folder.expect(&format!("tioco draw {arguments} -o out.svg"), 0, &[]);
    let texts = texts(&folder.read("out.svg"));
    for text in wanted {
        assert!(texts.iter().any(|own| own == text), "`{text}` is not in {texts:#?}");
    }
    texts
}

#[test]
fn a_model_is_drawn_in_its_own_words() {
    let folder = Folder::with_examples();
    shows(&folder, "door.tio", &["Barred", "refuse!(Expired)", "when x < PENALTY", "{ x := 0 }"]);
    shows(&folder, "leases.tio", &["in every state:", "delayable expired[holder]!"]);
    shows(&folder, "leases.tio --purpose Handover", &["Spent", "accept"]);
    let wiring = shows(&folder, "courier.tio:Courier --wiring", &["Inbox", "take (hidden)", "ack"]);
    assert!(!wiring.contains(&"Packing".into()));
    for model in models() {
        folder.write("m.tio", &model);
        assert!(shows(&folder, "m.tio", &[]).len() > 3);
    }
}

#[test]
fn other_formats_are_drawn() {
    let folder = Folder::with_examples();
    let model = "component C {\n input a\n clock x\n var n: int[0, 3]
        initial state S while x <= 3s { a? when x > 1s && n < 2 { n := n + 1; x := 0 } -> S } }";
    folder.write("m.tio", model);
    shows(&folder, "m.tio", &["while x <= 3s"]);
    let automaton = "system:s\nevent:a\nclock:1:x\nint:1:0:3:0:n\nprocess:P
location:P:l{initial: : invariant:x<=3}\nedge:P:l:l:a{provided:x>1&&n<2 : do:n=(n+1)*2;x=0}\n";
    folder.write("m.tck", automaton);
    shows(
        &folder,
        "m.tck",
        &["while x <= 3", "when x > 1 && n < 2", "{ n := (n + 1) * 2; x := 0 }"],
    );
    folder.write("m.dot", "digraph { __start0 -> s; s -> s [label=\"<a&\\\"b / c\"] }");
    shows(&folder, "m.dot", &["<a&\"b / c"]);
    folder.expect("tioco draw m.dot -o m.dot", 2, &["will not be overwritten"]);
    folder.expect("tioco draw m.dot -o out.dot", 0, &[]);
    assert!(folder.read("out.dot").contains(r#"n0_0 -> n0_0 [label="<a&amp;\"b / c\l"];"#));
    folder.expect("tioco draw m.tio -o out.png", 2, &[".svg or .dot"]);
}

#[test]
fn a_large_automaton_is_left_to_graphviz() {
    let folder = Folder::empty();
    let edges: String = (0..200).map(|n| format!("s{n} -> s{} [label=\"a/b\"];", n + 1)).collect();
    folder.write("m.dot", &format!("digraph {{ __start0 -> s0; {edges} }}"));
    folder.expect("tioco draw m.dot -o out.svg", 2, &["more than 150 boxes", "write a .dot file"]);
    folder.expect("tioco draw m.dot -o out.dot", 0, &[]);
}

#[test]
fn a_test_of_a_suite_is_drawn() {
    let folder = Folder::with_examples();
    folder.expect("tioco generate door.tio --purpose unlock,lock -o suite.jsonl", 0, &[]);
    shows(&folder, "suite.jsonl --test 1", &["expect unlock", "expect lock", "pass"]);
    folder.expect("tioco draw suite.jsonl -o out.svg", 2, &["--test N"]);
    folder.expect("tioco draw suite.jsonl --test 99 -o out.svg", 2, &["no test 99"]);
}

/// To renew the picture, run this with `TIOCO_RENEW=1`.
#[test]
fn the_picture_of_a_failure_is_current() {
    let folder = Folder::with_examples();
    let slow = "lock! when x == 55ms -> Locked";
    folder.write(
        "slow.tio",
        &folder.read("door.tio").replace("lock! when x <= 40ms -> Locked", slow),
    );
    let program = "tioco simulate slow.tio --time virtual --pace earliest --seed 1";
    let events = [("0", "badge", "7"), ("0.02", "unlock", ""), ("0.1", "open", "")];
    let events = events.into_iter().chain([("0.2", "close", ""), ("0.255", "lock", "")]);
    let line =
        |(t, action, args)| format!("{{\"t\":{t},\"action\":\"{action}\",\"args\":[{args}]}}\n");
    folder.write("log.jsonl", &events.map(line).collect::<String>());
    folder.expect(
        &format!("tioco replay door.tio log.jsonl --time virtual --trace t.jsonl -- {program}"),
        1,
        &[],
    );
    shows(&folder, "door.tio --trace t.jsonl", &["lock is allowed", "✗ deadline missed"]);
    if std::env::var_os("TIOCO_RENEW").is_some() {
        std::fs::copy(folder.path("out.svg"), "docs/failure.svg").unwrap();
    }
    assert_eq!(read("docs/failure.svg"), folder.read("out.svg"), "renew it with TIOCO_RENEW=1");
}
