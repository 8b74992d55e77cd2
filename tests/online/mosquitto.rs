//! An unmodified Mosquitto, as the system under test and as the broker in between.

use std::fs::read_to_string;

use crate::harness::{ECHO, Folder, Run};
use crate::peers::free_address;

/// Short ways to the deviations. Left to itself, the tester also sits out the broker's sweeps.
const DEVICES: &str = "
component Silent {
  output watch, connect[0](keep_alive: int[1, 2], will_delay: Seconds, expiry: Seconds)
  clock  x
  initial state Away { watch! when x <= 5s -> Offline }
  state Offline { lazy connect[0]!(1, any delay, any expiry) -> Online }
  state Online {}
}
component Hasty {
  output watch, connect[0](keep_alive: int[1, 2], will_delay: Seconds, expiry: Seconds), vanish[0]
  clock  x
  initial state Away { watch! when x <= 5s -> Offline }
  state Offline { lazy connect[0]!(2, 4, 0) { x := 0 } -> Online }
  state Online { vanish[0]! when x <= 1s -> Gone }
  state Gone {}
}";

fn with_port(name: &str, port: u16) -> String {
    read_to_string(format!("examples/mosquitto/{name}")).unwrap().replace("7002", &port.to_string())
}

fn test(system: &str, options: &str) -> Run {
    let (folder, port) = (Folder::new(""), free_address().port());
    for name in ["mqtt.tio", "mosquitto.conf", "tioco.toml"] {
        folder.write(name, &with_port(name, port));
    }
    folder.write("mqtt.tio", &(folder.read("mqtt.tio") + DEVICES));
    folder.run(&format!("test mqtt.tio:{system} --project . --json {options}"), &[])
}

/// The actions in the shrunk trace, without their indices, and the one that was overdue.
fn failure(system: &str, device: &str) -> (Vec<String>, String) {
    let options = format!("--env mqtt.tio:{device} --seed 1 --duration 2min --shrink-time 1s");
    let result = test(system, &options).ends(1, &["was due by"]).json();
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
            let (actions, reason) = failure("Punctual", "Silent");
            assert!(reason.contains("closed[") && actions.contains(&"accepted".into()), "{reason}");
        });
        scope.spawn(|| {
            let (actions, reason) = failure("WillAtSessionEnd", "Hasty");
            assert!(reason.contains("will[") && actions.contains(&"closed".into()), "{reason}");
        });
        test("Tolerant", "--seed 1 --duration 7s").ends(0, &[]);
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
