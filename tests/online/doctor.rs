//! Measuring a host and a link.

use crate::harness::{ECHO, Folder};

#[test]
fn a_slow_link_asks_for_more_latency() {
    let script = "while read word n; do sleep 0.04; echo pong $n; done";
    let run = Folder::new(ECHO).shell("doctor m.tio --duration 2s --json", script);
    let result = run.ends(3, &["--latency"]).json();
    let seconds = |group: &str, key: &str| result[group][key].as_f64().unwrap();
    assert!(seconds("link", "median") >= 0.04, "{result}");
    assert!(seconds("latency", "needed") > seconds("link", "p99") + seconds("host", "p99"));
}

#[test]
fn bounds_below_the_blur_are_named() {
    let folder = Folder::new(
        "component Timer {
           input go, stop
           output a, b, c, d, e
           clock x
           initial state A { a! when x <= 1s { x := 0 } -> B }
           state B { b! when 60s <= x <= 61s { x := 0 } -> C }
           state C { c! when 1s <= x <= 60s { x := 0 } -> D }
           state D { stop? when 5s <= x < 6s -> E  go? when x >= 6s -> E }
           state E { d! when 5s <= x <= 60s { x := 0 } -> F }
           state F while x <= 500ms { lazy e! -> A }
         }",
    );
    let tight = |latency: &str, status| {
        let options = format!("doctor m.tio --duration 10ms --json --latency {latency}");
        let result = folder.run(&options, &[]).ends(status, &[]).json();
        let each = result["too_tight"].as_array().unwrap().iter();
        each.map(|own| format!("{} {}", own["line"], own["kind"].as_str().unwrap()))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        tight("1s", 3),
        ["10 deadline", "5 deadline", "6 window", "7 delay", "8 input window"]
    );
    assert_eq!(tight("250ms", 0), [""; 0]);
}

#[test]
fn what_cannot_be_measured_is_said() {
    let folder = Folder::new(ECHO);
    folder.run("doctor --duration 10ms --latency 10s", &[]).ends(0, &["sleeps end late by"]);
    folder.run("doctor", &["cat"]).ends(2, &["name a model"]);
    folder.run("doctor m.tio --time virtual", &["cat"]).ends(2, &["--time real"]);
    folder.run("doctor m.tio --duration 100ms", &["sleep", "60"]).ends(3, &["too few inputs"]);
}
