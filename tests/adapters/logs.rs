//! Production logs: keys, findings, unknown starts, field names, disorder and losses.

use rand::{RngExt, SeedableRng};
use serde_json::Value;
use tioco::engine::Rng;

use crate::harness::{Folder, Run};

const MANUAL: &str = include_str!("../../docs/logs.md");

fn block(language: &str, index: usize) -> &'static str {
    let blocks = MANUAL.split("```").skip(1).step_by(2);
    blocks.filter_map(|block| block.strip_prefix(language)).nth(index).unwrap()
}

const SERVER: &str = "
component Server {
  input  ask(n: int[0, 3]), close
  output reply(n: int[0, 3])
  clock  x
  var    asked: int[0, 3]
  initial state Idle { ask?(n) { asked := n; x := 0 } -> Busy  close? -> Closed }
  state Busy { reply!(asked) when 1s <= x <= 3s -> Idle }
  state Closed {}
}";

/// `rows` are `time,key,action`, separated by `;`.
fn monitor(model: &str, rows: &str, options: &str) -> Run {
    let folder = Folder::new(model);
    folder.write("log", &format!("time,key,action\n{}\n", rows.replace("; ", "\n")));
    folder.run(format!("monitor m.tio log {options}").trim(), &[])
}

/// The key, line and verdict of each finding.
fn findings(run: &Run) -> Vec<String> {
    let brief = |own: &Value| {
        format!(
            "{}:{} {}",
            own["key"].as_str().unwrap_or(""),
            own["line"],
            own["verdict"].as_str().unwrap()
        )
    };
    run.json()["findings"].as_array().unwrap().iter().map(brief).collect()
}

#[test]
fn the_manual_s_production_log() {
    let folder = Folder::new("");
    folder.write("order.tio", block("tio", 0));
    folder.write("shop.jsonl", block("json", 2).trim_start());
    let command = block("sh", 0).replace(['\'', '\\'], "");
    let words: Vec<_> = command.split_whitespace().skip(1).collect();
    let expected: Vec<_> = block("text", 0).trim().lines().collect();
    folder.run(&words.join(" "), &[]).ends(1, &expected);
}

#[test]
fn each_key_has_its_own_instance_and_its_own_deadline() {
    let rows = "0,a,ask 1; 0.5,b,ask 2; 1.5,b,reply 2; 2,a,reply 1";
    monitor(SERVER, rows, "--by key").ends(0, &[]);
    monitor(SERVER, rows, "").ends(3, &[]);
    // Another key's line, or a line of silence, shows that the time is up; so does the last.
    for next in ["3.000000001,b,close", "4,,", "4,,; 9,b,reply 0"] {
        monitor(SERVER, &format!("0,a,ask 1; 3,c,close; {next}"), "--by key")
            .ends(1, &["log:4: key a: `reply 1` was due by 3s"]);
    }
    monitor(SERVER, "0,a,ask 1; 3.5,,", "--by key --latency 400ms").ends(0, &[]);
    monitor(SERVER, "0,a,ask 1; 3.9,,; 9,,", "--by key --latency 400ms").ends(1, &["log:3:"]);
    monitor(SERVER, "0,,ask 1; 0,,ask 2; 1,,reply 2; 2,,reply 1", "--by n").ends(0, &[]);
    monitor(SERVER, "0,a,ask 1; 1,,reply 1", "--by key")
        .ends(2, &["log:3: this `reply` has no `key`"]);
}

#[test]
fn an_instance_that_speaks_first_may_have_started_with_the_log() {
    let model = "component Beat { output beat  clock x
        initial state On { beat! when 1s <= x <= 2s { x := 0 } -> On } }";
    monitor(model, "1,a,beat; 2.5,a,beat; 4,b,beat", "--by key").ends(0, &[]);
    monitor(model, "0.5,a,beat", "--by key").ends(1, &["too early"]);
}

#[test]
fn finished_instances_are_evicted_and_owing_ones_are_not() {
    let session = |n: u32| {
        let close =
            if n.is_multiple_of(2) { format!("; {},k{n},close", n + 1) } else { String::new() };
        format!("{n},k{n},ask 1; {},k{n},reply 1{close}", n + 1)
    };
    let rows: Vec<_> = (0..10_000).map(session).collect();
    let rows = format!("0,slow,ask 0; {}; 60000,k2,ask 1", rows.join("; "));
    let run = monitor(&SERVER.replace("3s", "50000s"), &rows, "--by key --keep-going --json")
        .ends(1, &[]);
    assert_eq!(findings(&run), ["slow:25003 fail"]);
    assert!(run.json()["instances"].as_u64().unwrap() <= 4096);
}

#[test]
fn one_fault_is_one_finding() {
    let rows = "0,,ask 1; 1,,reply 2; 2,,ask 1; 3,,reply 1; 4,,ask 1; 8,,; 9,,reply 1; \
                10,,ask 3; 10,,ask 3; 11,,reply 3; 12,,ask 0; 12.5,,reply 0";
    let run = monitor(SERVER, rows, "--keep-going --json").ends(1, &[]);
    assert_eq!(findings(&run), [":3 fail", ":7 fail", ":10 inconclusive", ":13 fail"]);
    assert_eq!(run.json()["line"], 3);
    monitor(SERVER, rows, "--keep-going")
        .ends(1, &["log:13: ", "4 findings: 3 fail, 1 inconclusive"]);
    monitor(SERVER, "0,,ask 1; 0,,ask 1; 1,,reply 1", "--keep-going").ends(3, &[]);
}

#[test]
fn a_log_may_start_anywhere() {
    let wide = SERVER.replace("int[0, 3]", "text");
    for model in [SERVER, &wide] {
        let tail = "900,,reply 2; 901,,ask 1; 902,,reply 1";
        monitor(model, tail, "").ends(1, &[]);
        monitor(model, tail, "--start anywhere").ends(0, &[]);
        monitor(model, "900,,reply 2; 901,,ask 1; 902,,reply 2", "--start anywhere")
            .ends(1, &[":4:"]);
        monitor(model, "900,,reply 2; 901,,reply 2", "--start anywhere").ends(1, &[":3:"]);
        monitor(model, "900,,ask 1; 904,,", "--start anywhere").ends(1, &["due by"]);
    }
    monitor(&wide, "900,,reply 2", "--start anywhere").ends(3, &["could not be judged"]);

    // A wrong guess neither leaves a range nor hides a deadline.
    let counter = "component C { input up, poll  output full  clock x  var n: int[0, 2]
        initial state Low { up? when n < 1 { n := n + 1 } -> Low  up? when n >= 1 { n := n + 1; x := 0 } -> High }
        state High { poll? -> High  full! when x <= 1s { n := 0 } -> Low } }";
    monitor(counter, "5,,up; 5.5,,full; 6,,up; 7,,up; 8,,full", "--start anywhere").ends(0, &[]);
    monitor(counter, "5,,poll; 5.5,,poll; 6.5,,poll", "--start anywhere")
        .ends(1, &["`full` was due"]);
}

#[test]
fn what_lost_events_could_explain_is_inconclusive() {
    for (rows, needed) in [
        ("5,a,reply 1", Some(1)),
        ("0,a,ask 1; 9,,", Some(1)),
        ("0,a,ask 1; 2.5,a,reply 2", Some(2)),
        ("0,a,ask 1; 0.5,a,reply 1", None),
    ] {
        for (lost, by) in (0..4).zip(["", " --by key"].into_iter().cycle()) {
            let status = if needed.is_some_and(|needed| lost >= needed) { 3 } else { 1 };
            monitor(SERVER, rows, &format!("--max-lost {lost}{by}")).ends(status, &[]);
        }
    }
    monitor(SERVER, "0,a,ask 1; 1,a,reply 1", "--max-lost 2").ends(0, &[]);
    let long: Vec<_> =
        (0..200).map(|n| format!("{},,ask 1; {},,reply 1", 2 * n, 2 * n + 1)).collect();
    let long = long.join("; ");
    monitor(SERVER, &format!("{long}; 500,,reply 1"), "--max-lost 1").ends(3, &["could explain"]);
    monitor(SERVER, &format!("{long}; 399.5,,reply 1"), "--max-lost 1").ends(1, &[]);
}

#[test]
fn a_merged_log_is_sorted_within_its_window() {
    let rows = "2030-01-01T00:00:01Z,,reply 1; 2030-01-01T00:00:00Z,,ask 1; \
                2030-01-01T00:00:03Z,,reply 0; 2030-01-01T00:00:01.5Z,,ask 2";
    monitor(SERVER, rows, "").ends(2, &["log:3: time runs backwards", "--reorder"]);
    monitor(SERVER, rows, "--reorder 1s").ends(2, &["log:5: ", "a longer `--reorder`"]);
    for options in ["--reorder 1500ms", "--reorder"] {
        monitor(SERVER, rows, options).ends(1, &["log:4: `reply 0` at 3s has the wrong value"]);
    }
}

#[test]
fn fields_are_found_under_the_log_s_own_names() {
    let folder = Folder::new(SERVER);
    let options =
        "--field time=At --field action=what --field n=body.n --rename REQ=ask --ignore *";
    folder.write("csv", "at;What;body.n;channel\n0;REQ;2;web\n0,5;noise here;;\n1;reply;3;web\n");
    folder.write(
        "json",
        r#"{"At": 0, "what": "REQ", "body": {"n": 2}, "channel": "web", "t": "x"}

           {"At": 0.5, "message": "noise"}
           {"At": 1, "what": "reply", "body.n": 3, "channel": "web"}"#,
    );
    for log in ["csv", "json"] {
        folder
            .run(&format!("monitor m.tio {log} {options} --by channel"), &[])
            .ends(1, &[":4: channel web: `reply 3` at 1s has the wrong value"]);
        folder
            .run(&format!("monitor m.tio {log} {options} --field m=x"), &[])
            .ends(2, &["`m` is not"]);
    }
    folder.run("monitor m.tio csv", &[]).ends(2, &["--field"]);
}

/// Keys, interleaving and disorder change nothing: each key gets the verdict of its own rows.
#[test]
fn keys_are_judged_as_if_alone() {
    let model =
        SERVER.replace("state Busy {", "state Busy { lazy tau when x >= 2s { asked := 0 } -> Busy");
    let mut rng = Rng::seed_from_u64(1);
    for tolerance in ["", " --latency 100ms"] {
        let mut rows = Vec::new();
        for key in 0..25 {
            let mut time = rng.random_range(0..50);
            for _ in 0..4 {
                let value = rng.random_range(0..4);
                rows.push((time, key, format!("ask {value}")));
                time += rng.random_range(7..34);
                rows.push((
                    time,
                    key,
                    format!("reply {}", if rng.random_ratio(1, 9) { 0 } else { value }),
                ));
                time += rng.random_range(5..20);
            }
        }
        let text = |rows: Vec<&(i32, i32, String)>| {
            let rows =
                rows.into_iter().map(|(time, key, action)| format!("{time}e-1,{key},{action}; "));
            rows.collect::<String>() + "99,,"
        };
        let options = format!("--by key --keep-going --reorder --json{tolerance}");
        let all = findings(&monitor(&model, &text(rows.iter().collect()), &options));
        let mut failures = 0;
        for key in 0..25 {
            let own = text(rows.iter().filter(|row| row.1 == key).collect());
            let alone = monitor(&model, &own, &format!("--json{tolerance}")).json();
            let first = all.iter().find(|own| own.starts_with(&format!("{key}:")));
            let verdict = first.map_or("pass", |own| own.split_once(' ').unwrap().1);
            assert_eq!(alone["verdict"], verdict, "{own}");
            failures += usize::from(verdict == "fail");
        }
        assert!((5..24).contains(&failures), "{failures}");
    }
}

#[test]
fn a_program_that_speaks_first_in_a_dated_log_was_there_before() {
    let model = "component Heart { output beat, stop  clock x
        initial state On { beat! when 1s <= x <= 2s { x := 0 } -> On } }";
    for by in ["", "--by key"] {
        let dated = |rows: &str| monitor(model, &rows.replace('@', "2030-01-31T09:30:0"), by);
        dated("@0,a,beat; @1.5,a,beat").ends(0, &[]);
        dated("@0,a,beat; @0.5,a,beat").ends(1, &["log:3:", "too early"]);
        dated("@0,,; @0.5,a,beat").ends(1, &["too early", "`--start anywhere`"]);
        dated("@0,a,stop").ends(1, &["`--start anywhere`"]);
    }
}

#[test]
fn a_finding_in_a_row_that_may_be_cut_short_says_so() {
    let folder = Folder::new(SERVER);
    folder.write("log", "time,action\n0,ask 1\n2,reply 2");
    folder.run("monitor m.tio log", &[]).ends(1, &["wrong value", "may have been cut short"]);
}

#[test]
fn logs_may_be_utf_16() {
    let folder = Folder::new(SERVER);
    for log in [
        "time\taction\r\n0\task 1\r\n2\treply 2\r\n",
        "{\"t\":0,\"action\":\"ask\",\"args\":[1]}\r\n{\"t\":2,\"action\":\"reply\",\"args\":[2]}\r\n",
        "// saved\r\ninput ask(1); delay 2.0; output reply(2);\r\n",
    ] {
        let bytes =
            Vec::from_iter(format!("\u{feff}{log}").encode_utf16().flat_map(u16::to_le_bytes));
        std::fs::write(folder.path("log"), bytes).unwrap();
        folder.run("monitor m.tio log", &[]).ends(1, &["`reply 2` at 2s has the wrong value"]);
    }
}

#[test]
fn texts_keep_their_identity_through_a_long_log() {
    let model = "component Echo { input ask(word: text)  output reply(word: text)  var asked: text
        initial state Idle { ask?(word) { asked := word } -> Busy }
        state Busy { lazy reply!(asked) -> Idle } }";
    let asks = (0..6000).map(|key| format!("0,k{key},ask w{key}"));
    let replies = (0..6000).map(|key| format!("1,k{key},reply w{}", key.min(5998)));
    let rows = Vec::from_iter(asks.chain(replies)).join("; ");
    for options in ["--by key", "--by key --reorder"] {
        monitor(model, &rows, options)
            .ends(1, &["log:12001: key k5999: `reply \"w5998\"`", "w5999"]);
    }
}
