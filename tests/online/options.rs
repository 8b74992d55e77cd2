//! The options of `tioco test`, its output and its exit status.

use crate::harness::{ECHO, Folder, TIOCO, example};

const SIMULATED: &[&str] = &[TIOCO, "simulate", "m.tio", "--time", "virtual", "--seed", "1"];

#[test]
fn unmet_coverage_is_inconclusive() {
    let (folder, door) = (Folder::new(""), example("door"));
    let options = "test door.tio --time virtual --seed 1 --steps 4";
    folder.run(options, &[&door, "--virtual"]).ends(0, &["not door.tio:"]);
    for goals in ["states", "edges"] {
        let run = folder.run(&format!("{options} --require-cover {goals}"), &[&door, "--virtual"]);
        run.ends(3, &[&format!("{goals} were covered")]);
    }
}

#[test]
fn a_duration_bounds_the_run() {
    let (folder, door) = (Folder::new(""), example("door"));
    let steps = |duration| {
        let options = format!("test door.tio --time virtual --seed 1 --json --duration {duration}");
        folder.run(&options, &[&door, "--virtual"]).ends(0, &[]).json()["steps"].as_u64().unwrap()
    };
    assert!((5..100).contains(&steps("1s")));
    assert!(steps("10min") > 3000);
}

#[test]
fn json_is_one_object_with_the_verdict() {
    let (folder, door) = (Folder::new(""), example("door"));
    let options = "test door.tio --time virtual --seed 3 --shrink-time 10min --json";
    let failed = folder.run(options, &[&door, "--virtual", "--fault", "card-100-unlocks"]);
    let failed = failed.ends(1, &[]).json();
    assert_eq!((&failed["verdict"], &failed["seed"]), (&"fail".into(), &3.into()));
    assert_eq!(failed["trace"][0], serde_json::json!({"t": 0, "action": "badge", "args": [100]}));
    assert_eq!(failed["expected"][0]["args"][0], "Expired");
    assert_eq!(folder.run(options, &[&door, "--virtual"]).ends(0, &[]).json()["verdict"], "pass");
    let refused = folder.run(options, &["./missing"]).ends(2, &["cannot start `./missing`"]).json();
    assert_eq!(refused["verdict"], "inconclusive");
}

#[test]
fn bad_usage_is_status_2() {
    let folder = Folder::new(ECHO);
    folder.run("test m.tio", &[]).ends(2, &["no program to test"]);
    folder.run("test missing.tio", SIMULATED).ends(2, &["missing.tio"]);
    folder.run("test m.tio --purpose Nope", SIMULATED).ends(2, &["Nope"]);
    folder.run("test m.tio --env door.tio", SIMULATED).ends(2, &["`badge`"]);
    folder.run("test m.tio --duration 5", SIMULATED).ends(2, &["--duration"]);
    folder.run("replay m.tio door.tio", SIMULATED).ends(2, &["door.tio"]);
}

#[test]
fn a_run_that_exercises_nothing_is_inconclusive() {
    let folder =
        Folder::new("component Mute { output hello  initial state S { lazy hello! -> S } }");
    let idle = "while read line; do echo @idle; done";
    folder.shell("test m.tio --time virtual --steps 30", idle).ends(3, &["exercised nothing"]);
    Folder::new(ECHO)
        .shell("test m.tio --time virtual --steps 0", idle)
        .ends(3, &["exercised nothing"]);
}

#[test]
fn an_error_of_the_model_comes_with_its_trace() {
    let model = "component Counter {\n input up\n var n: int[0, 2]\n initial state S { up? { n := n + 1 } -> S }\n}";
    let idle = "while read word rest; do [ $word = up ] || echo @idle; done";
    let run = Folder::new(model).shell("test m.tio --time virtual --seed 1", idle);
    run.ends(2, &["the model has an error", "trace", "up", "m.tio:4"]);
}

#[test]
fn an_input_is_never_overwritten() {
    let folder = Folder::new(ECHO);
    let log = "{\"t\": 0, \"action\": \"ping\", \"args\": [1]}\n";
    folder.write("log", log);
    folder.write("echo.sh", "cat");
    folder.write("tioco.toml", "[components.Echo]\ncommand = ['sh', 'echo.sh']");
    let refusal = ["will not be overwritten"];
    folder.run("test m.tio --trace ./m.tio", SIMULATED).ends(2, &refusal);
    folder.run("test m.tio --trace echo.sh", &["sh", "echo.sh"]).ends(2, &refusal);
    folder.run("test m.tio --project . --trace tioco.toml", &[]).ends(2, &refusal);
    folder.run("test m.tio --project . --trace echo.sh", &[]).ends(2, &refusal);
    folder.run("replay m.tio log --trace log", SIMULATED).ends(2, &refusal);
    assert_eq!(
        [folder.read("m.tio"), folder.read("log"), folder.read("echo.sh")],
        [ECHO, log, "cat"]
    );
}

#[test]
fn the_keys_of_a_trace_mean_nothing_in_another_log() {
    let folder = Folder::new(ECHO);
    for (ping, pong) in [(r#""until":60"#, r#""channel":"web""#), (r#""x":0"#, r#""heard":1"#)] {
        let events = format!(
            "{{\"t\":0,\"action\":\"ping\",\"args\":[1],{ping}}}\n\
             {{\"t\":30,\"action\":\"pong\",\"args\":[1],{pong}}}\n"
        );
        folder.write("log.jsonl", &events);
        folder.run("monitor m.tio log.jsonl", &[]).ends(1, &["was due by 10s"]);
    }
}

#[test]
fn a_finding_shows_while_the_pipe_is_still_open() {
    use std::io::Write;
    use std::process::{Command, Stdio};

    let folder = Folder::new(ECHO);
    let mut command = Command::new(TIOCO);
    command.arg("monitor").arg(folder.path("m.tio")).arg("-");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let mut pipe = child.stdin.take().unwrap();
    pipe.write_all(b"time,action,args\n0,ping,1\n1,pong,2\n2,pi").unwrap();
    crate::harness::eventually(|| child.try_wait().unwrap().is_some());
    assert_eq!(child.wait().unwrap().code(), Some(1));
}

#[test]
fn generated_tests_meet_the_criteria_that_chance_does_not() {
    let (folder, door) = (Folder::new(""), example("door"));
    let options = "test door.tio --time virtual --seed 1 --steps 2";
    let (faulty, required) =
        ([&door, "--virtual", "--fault", "card-100-unlocks"], "--require-cover boundaries");
    folder.run(options, &faulty).ends(0, &[]);
    folder.run(&format!("{options} {required}"), &faulty).ends(1, &["badge 100", "saved:"]);
    folder.run(&format!("{options} {required}"), &faulty[..2]).ends(0, &[]);

    let shy = ECHO.replace("state Busy {", "state Busy { lazy pong!(0) when last > 0 -> Idle\n");
    let (folder, options) = (Folder::new(&shy), options.replace("door", "m"));
    folder.write("echo.tio", ECHO);
    let program = [TIOCO, "simulate", "echo.tio", "--time", "virtual"];
    folder.run(&format!("{options} {required}"), &program).ends(3, &["goals were covered"]);
}
