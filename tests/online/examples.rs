//! The examples as real processes.

use std::net::TcpListener;

use crate::harness::{Folder, Run, TIOCO, alone, example};

const VIRTUAL: &str = "--time virtual --seed 1";

#[test]
fn correct_programs_pass_with_every_state_covered() {
    for (name, model) in [("door", "Reader"), ("courier", "Courier"), ("leases", "Leases")] {
        let options = format!("test {name}.tio:{model} {VIRTUAL} --require-cover states");
        Folder::new("").run(&options, &[&example(name), "--virtual"]).ends(0, &["3000 steps"]);
    }
}

#[test]
fn a_failure_is_explained_saved_monitored_and_replayed() {
    for (name, model, fault, reason) in [
        ("door", "Reader", "unlock-1ms-early", "`unlock` at 19ms came too early"),
        ("courier", "Courier", "largest-frame-cut", "has the wrong value"),
        ("leases", "Leases", "old-token-renews", "is not allowed there"),
    ] {
        let (folder, program) = (Folder::new(""), example(name));
        let (model_path, trace) = (format!("{name}.tio:{model}"), format!("{model}-1.trace.jsonl"));
        let faulty = [&program, "--virtual", "--fault", fault];
        let parts =
            [reason, "failed again in 5 of 5", "expected:", &format!("{name}.tio:"), &trace];
        folder
            .run(&format!("test {model_path} {VIRTUAL} --shrink-time 10min"), &faulty)
            .ends(1, &parts);
        folder.run(&format!("monitor {model_path} {trace}"), &[]).ends(1, &[reason]);
        let replay = format!("replay {model_path} {trace} --time virtual");
        folder.run(&replay, &faulty).ends(1, &[reason]);
        folder.run(&replay, &faulty[..2]).ends(0, &[]);
    }
}

#[test]
fn a_seed_gives_the_same_run() {
    let run = |seed: u32, fault: &[&str]| {
        let folder = Folder::new("");
        let options = format!(
            "test courier.tio:Courier --time virtual --seed {seed} --steps 500 --shrink-time 10min --trace t"
        );
        let run = folder.run(&options, &[&[&example("courier"), "--virtual"], fault].concat());
        (run.stdout, folder.read("t"))
    };
    for fault in [&[][..], &["--fault", "silent-overflow"]] {
        assert_eq!(run(5, fault), run(5, fault));
    }
    assert_ne!(run(5, &[]).1.lines().nth(3), run(6, &[]).1.lines().nth(3));
}

#[test]
fn a_purpose_is_reached() {
    let options = "test leases.tio --time virtual --purpose Handover --seed";
    let (folder, program) = (Folder::new(""), [&example("leases"), "--virtual"]);
    for seed in 1..6 {
        folder
            .run(&format!("{options} {seed} --steps 60"), &program)
            .ends(0, &["reached the purpose"]);
    }
    folder
        .run(&format!("{options} 1 --steps 5"), &program)
        .ends(3, &["the purpose was not reached"]);
}

#[test]
fn an_environment_keeps_the_test_from_what_it_rules_out() {
    let options = format!("test courier.tio:Courier {VIRTUAL} --env GoodLink --json");
    let (folder, courier) = (Folder::new(""), example("courier"));
    let run = |fault| folder.run(&options, &[&courier, "--virtual", "--fault", fault]);
    let passed = run("retry-1ms-late").ends(0, &[]).json();
    assert_eq!(passed["inconclusive_episodes"], 0);
    run("report-1ms-late").ends(1, &[]);
}

#[test]
fn replay_follows_ids_that_differ() {
    let model = |name: &str, answer: &str| {
        format!(
            "component {name} {{
               input create, fetch(id: int[1, 1000000])
               output created(id: int[1, 1000000]), found(yes: bool)
               clock x
               var id: int[0, 1000000]
               var hit: bool
               initial state Idle {{
                 create? {{ x := 0 }} -> Creating
                 fetch?(n) {{ hit := n == id; x := 0 }} -> Fetching
               }}
               state Creating {{ created!(any n) when 1000 < n < 900000 && x <= 1s {{ id := n }} -> Idle }}
               state Fetching {{ found!({answer}) when x <= 1s -> Idle }}
             }}\n"
        )
    };
    let folder = Folder::new(&(model("Store", "hit") + &model("Forgetful", "false")));
    let program = [TIOCO, "simulate", "m.tio:Forgetful", "--time", "virtual"];
    folder
        .run(&format!("test m.tio:Store {VIRTUAL} --shrink-time 10min --trace t"), &program)
        .ends(1, &["to 2;"]);
    for _ in 0..3 {
        folder.run("replay m.tio:Store t --time virtual", &program).ends(1, &["`found false`"]);
    }
}

#[test]
fn a_simulated_model_conforms_to_itself() {
    for model in ["door.tio", "courier.tio:Courier", "leases.tio", "redis.tio:Prompt"] {
        for pace in ["earliest", "latest", "random"] {
            let program = [TIOCO, "simulate", model, "--time", "virtual", "--pace", pace];
            Folder::new("")
                .run(&format!("test {model} {VIRTUAL} --steps 400"), &program)
                .ends(0, &[]);
        }
    }
}

#[test]
#[ignore = "needs a host that keeps time"]
fn the_door_on_the_wall_clock() {
    let (_alone, folder, door) = (alone(), Folder::new(""), example("door"));
    folder.run("test door.tio --seed 1 --duration 5s --require-cover edges", &[&door]).ends(0, &[]);
    let parts = ["`unlock`", "badge 0", " to 1", "latency 15ms"];
    folder.run("test door.tio --seed 1 --trace t", &[&door, "--fault", "late"]).ends(1, &parts);
    folder.run("monitor door.tio t", &[]).ends(1, &["`unlock`"]);
    folder.run("replay door.tio t", &[&door, "--fault", "late"]).ends(1, &["`unlock`"]);
    folder.run("replay door.tio t", &[&door]).ends(0, &[]);
    folder.run("test door.tio --duration 2s", &[TIOCO, "simulate", "door.tio"]).ends(0, &[]);
}

fn redis(model: &str, component: &str, options: &str, hz: &str) -> Run {
    let (_alone, folder) = (alone(), Folder::new(""));
    folder.write("tioco.toml", include_str!("../../examples/redis/tioco.toml"));
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
    let options = format!(
        "test redis.tio:{model} --project . --component {component} --connect 127.0.0.1:{port} {options}"
    );
    let server = ["redis-server", "--bind", "127.0.0.1", "--port", &port, "--save", "", "--hz", hz];
    folder.run(&options, &server)
}

#[test]
#[ignore = "needs redis-server"]
fn redis_expires_keys_as_promised() {
    redis("Expiry", "Expiry", "--seed 1 --duration 5s --require-cover edges", "10").ends(0, &[]);
}

#[test]
#[ignore = "needs redis-server"]
fn redis_blocks_as_promised() {
    redis("Promised", "Blocking", "--seed 1 --duration 6s --require-cover edges", "10")
        .ends(0, &[]);
}

#[test]
#[ignore = "needs redis-server"]
fn redis_is_prompt_only_at_hz_100() {
    redis("Prompt", "Blocking", "--seed 1 --duration 30s --shrink-time 4s", "10")
        .ends(1, &["null`"]);
    redis("Prompt", "Blocking", "--seed 1 --duration 6s", "100").ends(0, &[]);
}
