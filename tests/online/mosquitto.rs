//! An unmodified Mosquitto, as the system under test and as the broker in between.

use std::fs::read_to_string;

use crate::harness::{ECHO, Folder, Run};
use crate::peers::free_address;

fn with_port(name: &str, port: u16) -> String {
    read_to_string(format!("examples/mosquitto/{name}")).unwrap().replace("7002", &port.to_string())
}

fn test(system: &str, options: &str) -> Run {
    let (folder, port) = (Folder::new(""), free_address().port());
    for name in ["mqtt.tio", "mosquitto.conf", "tioco.toml"] {
        folder.write(name, &with_port(name, port));
    }
    folder.run(&format!("test mqtt.tio:{system} --project . --json {options}"), &[])
}

/// The actions in the shrunk trace, without their indices, and the one that was overdue.
fn failure(system: &str) -> (Vec<String>, String) {
    let result =
        test(system, "--seed 1 --duration 2min --shrink-time 15s").ends(1, &["was due by"]).json();
    assert!(result["shrinking"].is_object(), "{result}");
    let events = result["trace"].as_array().unwrap().iter();
    let family = |name: &str| name.split('[').next().unwrap().to_string();
    let actions = events.filter_map(|event| event["action"].as_str()).map(family).collect();
    (actions, result["reason"].to_string())
}

#[test]
#[ignore = "needs mosquitto"]
fn both_deviations_are_found_and_the_tolerant_model_passes() {
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let (actions, reason) = failure("Punctual");
            assert!(reason.contains("closed[") && actions.contains(&"accepted".into()), "{reason}");
        });
        scope.spawn(|| {
            let (actions, reason) = failure("WillAtSessionEnd");
            assert!(reason.contains("will[") && actions.contains(&"closed".into()), "{reason}");
        });
        test("Tolerant", "--seed 1 --duration 15s").ends(0, &[]);
    });
}

#[test]
#[ignore = "needs mosquitto"]
fn messages_travel_through_a_broker() {
    let (folder, port) = (Folder::new(ECHO), free_address().port());
    folder.write("mosquitto.conf", &with_port("mosquitto.conf", port));
    // The broker hands back what tioco publishes, so the topics decide whether it is the answer.
    for (pattern, status) in [("echo/{n}", 0), ("other/{n}", 1)] {
        let project = format!(
            "[components.Echo]
             command = ['mosquitto', '-c', 'mosquitto.conf']
             connect = 'mqtt://127.0.0.1:{port}'
             mqtt.subscribe = 'echo/#'
             inputs.ping = {{ topic = 'echo/{{n}}', send = 'hello' }}
             outputs.pong = {{ topic = '{pattern}', match = 'hello' }}"
        );
        folder.write("tioco.toml", &project);
        folder
            .run("test m.tio --project . --seed 1 --steps 8 --no-shrink", &[])
            .ends(status, &["ping"][..status as usize]);
    }
}
