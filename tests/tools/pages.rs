use std::process::Command;

use serde_json::{Value, json};

use crate::folder::Folder;

const ECHO: &str = "component Echo {
  input  ping(word: text)
  output pong(word: text)
  clock  x
  var    last: text
  initial state Idle { ping?(word) { last := word; x := 0 } -> Busy }
  state Busy { pong!(last) when 2ms <= x <= 10ms -> Idle }
}";
const MARKUP: &str = "</script><img src=x onerror=alert(1)>";

/// Each round takes a second, and is answered after so many milliseconds.
fn log(delays: impl IntoIterator<Item = u32>) -> String {
    let round = |(second, delay): (usize, u32)| {
        let line = |time: String, action| {
            format!("{{\"t\":{time},\"action\":\"{action}\",\"args\":[\"{MARKUP}\"]}}\n")
        };
        line(second.to_string(), "ping") + &line(format!("{second}.{delay:03}"), "pong")
    };
    delays.into_iter().enumerate().map(round).collect()
}

fn data(folder: &Folder, name: &str) -> Value {
    let page = folder.read(name);
    assert_eq!(page.matches("</script>").count(), 2);
    let data = page.split_once("application/json\">").unwrap().1.split_once("</script>").unwrap().0;
    serde_json::from_str(data).unwrap()
}

fn echo() -> Folder {
    let folder = Folder::with_examples();
    folder.write("echo.tio", ECHO);
    folder
}

#[test]
fn a_page_has_the_whole_log_with_its_states_and_margins() {
    let folder = echo();
    folder.write("log.jsonl", &log([3; 30].into_iter().chain([9, 12, 3])));
    folder.expect("tioco monitor echo.tio log.jsonl --html r.html", 1, &[]);
    let data = data(&folder, "r.html");
    let trace = &data["cases"][0]["trace"];
    assert_eq!((&trace["omitted"], &trace["offence"]), (&json!(0), &json!(64)));
    assert_eq!(
        trace["moments"][1],
        json!([
            "0s",
            "input",
            format!("ping \"{MARKUP}\""),
            null,
            [0],
            [[0, 0]],
            [[1, ["x = 0s"]]]
        ])
    );
    assert_eq!(trace["moments"][64][0], "31.01s");
    assert_eq!(trace["windows"][0]["when"], "from 31.002s to 31.01s");

    let deadline = &data["models"][0]["deadlines"][0];
    let counts = [7, 44, 51].map(|bar| deadline["counts"][bar].as_u64().unwrap());
    assert_eq!(
        (counts, &deadline["took"], &deadline["bound"]),
        ([30, 1, 1], &json!("12ms"), &json!("10ms"))
    );
}

#[test]
fn a_log_that_passes_is_shown_too() {
    let folder = echo();
    folder.write("log.jsonl", &log([3; 40]));
    folder.expect("tioco monitor echo.tio log.jsonl --html r.html", 0, &[]);
    let moments = &data(&folder, "r.html")["cases"][0]["trace"]["moments"];
    assert_eq!((&moments[80][0], &moments[81]), (&json!("39.003s"), &Value::Null));
    folder.expect("tioco draw echo.tio --trace log.jsonl -o r.svg", 0, &[]);
    assert!(folder.read("r.svg").contains(">39.003s<"));
}

/// The text of the offence, and the name of the lane that it is in.
fn offence(data: &Value, case: usize) -> (&str, &str) {
    let case = &data["cases"][case];
    let index = |number: &Value| number.as_u64().unwrap() as usize;
    let moment = &case["trace"]["moments"][index(&case["trace"]["offence"])];
    let lane = &data["models"][index(&case["model"])]["processes"][index(&moment[3])];
    (moment[2].as_str().unwrap(), lane["name"].as_str().unwrap())
}

const CALLER: &str = "
component Caller {
  input  pong(word: text)
  output ping(word: text)
  clock  y
  initial state Ready { ping!(\"a\") when 1ms <= y <= 5ms { y := 0 } -> Waiting }
  state Waiting { pong?(_) when y <= 10ms { y := 0 } -> Ready }
}
system Both = Caller || Echo";

#[test]
fn a_fault_of_a_system_is_marked_in_the_lane_of_its_part() {
    let folder = echo();
    folder.write("hasty.tio", &[ECHO, &CALLER.replace("10ms", "5ms")].concat());
    folder.expect("tioco check hasty.tio --html r.html", 1, &[]);
    assert_eq!(offence(&data(&folder, "r.html"), 0), ("unspecified reception", "Echo"));

    folder.write("both.tio", &[ECHO, CALLER].concat());
    folder.write("slow.tio", &ECHO.replace("2ms <= x <= 10ms", "x == 20ms"));
    let project = r#"system.model = "both.tio:Both"
        components.Echo.time = "virtual"
        components.Echo.command = ["tioco", "simulate", "slow.tio", "--time", "virtual"]"#;
    folder.write("tioco.toml", project);
    folder.expect("tioco integrate --no-shrink --html r.html", 1, &[]);
    let page = data(&folder, "r.html");
    assert_eq!(offence(&page, 0), ("deadline missed", "Echo"));
    assert_eq!(page["models"][0]["name"], "Both");
}

#[test]
fn response_times_count_from_the_timestamp_of_the_input() {
    let folder = echo();
    folder.write("log.jsonl", &log([4, 8, 5]));
    folder.expect(
        "tioco monitor echo.tio log.jsonl --latency 3ms --resolution 1ms --html r.html",
        0,
        &[],
    );
    let deadline = &data(&folder, "r.html")["models"][0]["deadlines"][0];
    assert_eq!((&deadline["took"], &deadline["margin"]), (&json!("8ms"), &json!("2ms")));
}

#[test]
fn a_page_never_replaces_an_input_or_hides_a_verdict() {
    let folder = echo();
    folder.write("log.jsonl", &log([3]));
    for command in ["check echo.tio", "monitor echo.tio log.jsonl", "test echo.tio"] {
        folder.expect(&format!("tioco {command} --html echo.tio"), 2, &["will not be overwritten"]);
    }
    folder.expect(
        "tioco check echo.tio --syntax-only --html no/r.html",
        2,
        &["pass: ", "cannot write"],
    );
}

#[test]
#[ignore = "needs Chromium, Node.js, and `npm ci`"]
fn pages_work_in_a_browser() {
    let folder = echo();
    folder.write("short.jsonl", &log([3, 1]));
    folder.write("long.jsonl", &log((0..1500).map(|round| 2 + round % 9)));
    folder.write("slow.tio", &folder.read("door.tio").replace("x <= 40ms", "x == 55ms"));
    let slow = "--time virtual -- tioco simulate slow.tio --time virtual --seed 1";
    folder
        .write("shout.sh", &format!("echo '{MARKUP}' >&2; echo '@at 0 {MARKUP}'; cat >/dev/null"));
    for (command, status) in [
        ("monitor echo.tio short.jsonl --html early.html".into(), 1),
        ("monitor echo.tio long.jsonl --html long.html".into(), 0),
        ("test echo.tio --time virtual --no-shrink --html shout.html -- sh shout.sh".into(), 1),
        ("check door.tio --query 'E<> Ajar' --html check.html".into(), 0),
        ("generate door.tio --cover boundaries -o suite.jsonl".into(), 0),
        (format!("run suite.jsonl --html suite.html {slow}"), 1),
    ] {
        folder.expect(&format!("tioco {command}"), status, &[]);
    }
    let mut browser = Command::new("node");
    assert!(
        browser.arg("tests/tools/browser.mjs").arg(folder.path("")).status().unwrap().success()
    );
}
