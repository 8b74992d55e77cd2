//! Blame for a system's log.

use serde_json::{Value, json};

use crate::harness::Folder;
use crate::project::SERVICE;

fn monitor(model: &str, log: &str) -> Value {
    let folder = Folder::new(model);
    folder.write("log.csv", &format!("time,action,args\n{}\n", log.replace("; ", "\n")));
    folder.run("monitor m.tio:Whole log.csv --json", &[]).ends(1, &[]).json()
}

#[test]
fn the_first_offender_is_named() {
    for (log, name) in [
        ("0,ask,4; 1,double,5; 2,doubled,10; 3,answer,10", "Front"),
        ("0,ask,4; 1,double,4; 2,doubled,10; 3,answer,10", "Back"),
        ("0,ask,4; 1,double,4; 1.5,doubled,8", "Back"),
        ("0,ask,4; 1,double,4; 9,doubled,8; 19,answer,8", "Back"),
        ("0,ask,4; 1,double,4; 2,doubled,8; 9,,", "Front"),
    ] {
        assert_eq!(monitor(SERVICE, log)["blame"], name, "{log}");
    }
}

#[test]
fn a_message_that_only_its_receiver_refuses_is_a_misfit() {
    let model = SERVICE.replace("doubled?(n) {", "doubled?(n) when n < 8 {");
    let result = monitor(&model, "0,ask,4; 1,double,4; 2,doubled,8");
    assert_eq!(result["misfit"], json!({ "sender": "Back", "receiver": "Front" }));
    assert!(result.get("blame").is_none());
    // Here the sender is early as well.
    assert_eq!(monitor(&model, "0,ask,4; 1,double,4; 1.5,doubled,8")["blame"], "Back");
}

#[test]
fn hidden_messages_leave_several_suspects() {
    let model = SERVICE.replace("Front || Back", "hide(Front || Back, double, doubled)");
    let result = monitor(&model, "0,ask,4; 3,answer,10");
    assert_eq!((&result["suspects"], result.get("blame")), (&json!(["Front", "Back"]), None));
}

#[test]
fn replicas_are_told_apart() {
    let model = "
        component Worker(id: int[0, 2]) {
          input job[id]  output done[id]  clock x
          initial state Idle { job[id]? { x := 0 } -> Busy }
          state Busy { done[id]! when x <= 5s -> Idle }
        }
        system Whole = for i: int[0, 2] { Worker(i) }";
    assert_eq!(monitor(model, "0,job[1],; 1,job[0],; 2,job[2],; 9,,")["blame"], "Worker(1)");
}

#[test]
fn of_mealy_machines_those_that_owe_the_answer_are_named() {
    let folder = Folder::new(
        "import \"one.dot\" as One\nimport \"two.dot\" as Two\nimport \"lone.dot\" as Lone
         system Whole = One || Two || Lone",
    );
    for (name, label) in [("one", "i/m"), ("two", "m/o"), ("lone", "j/p")] {
        let text = format!("digraph {{ __start0 -> s; s -> s [label=\"{label}\"] }}");
        folder.write(&format!("{name}.dot"), &text);
    }
    let monitor = |log: &str| {
        folder.write("log.csv", &format!("time,action\n{log}\n"));
        folder.run("monitor m.tio:Whole log.csv --json", &[]).ends(1, &[]).json()
    };
    assert_eq!(monitor("0,i\n0.1,o\n1,j\n1.1,o")["blame"], "Lone");
    assert_eq!(monitor("0,j\n0.1,p\n1,i\n9,")["suspects"], json!(["One", "Two"]));
}
