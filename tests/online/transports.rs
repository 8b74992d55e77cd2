//! Each transport passes a correct program and fails a faulty one.

use std::process::Command;

use crate::harness::{ECHO, Folder, Run, TIOCO};
use crate::peers;

const TEST: &str = "test m.tio --project . --seed 1 --steps 12 --no-shrink";

fn with_settings(model: &str, settings: &str) -> Folder {
    let folder = Folder::new(model);
    folder.write("tioco.toml", &format!("[components.Echo]\n{settings}"));
    folder
}

fn test(transport: &str, error: u32) -> Run {
    let sockets = tempfile::tempdir().unwrap();
    let peer = peers::start(transport, error, sockets.path());
    let speaks_first = ECHO.replace("initial ", "").replace("state Busy", "initial state Busy");
    let model = if peer.speaks_first { &speaks_first } else { ECHO };
    with_settings(model, &peer.settings).run(TEST, &[])
}

#[test]
fn every_transport_tells_right_from_wrong() {
    std::thread::scope(|scope| {
        for transport in peers::TRANSPORTS {
            let check = move || {
                test(transport, 0).ends(0, &["2 of 2 edges"]);
                test(transport, 1).ends(1, &["ping", "`pong "]);
            };
            std::thread::Builder::new().name(transport.into()).spawn_scoped(scope, check).unwrap();
        }
    });
}

#[test]
fn only_the_brokers_own_copy_of_an_input_is_dropped() {
    for (filter, copies, status) in [("+", 2, 1), ("up", 1, 1), ("up", 0, 0)] {
        let address = peers::serve(move |stream| _ = peers::broker(stream, 0, copies));
        let settings = format!(
            "connect = 'mqtt://{address}'\nmqtt = {{ publish = 'in', subscribe = '{filter}' }}"
        );
        with_settings(ECHO, &settings).run(TEST, &[]).ends(status, &[]);
    }
}

#[test]
fn a_lost_connection_has_the_verdict_that_was_asked_for() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let folder = with_settings(ECHO, &format!("connect = '{}'", listener.local_addr().unwrap()));
    std::thread::spawn(move || listener.incoming().for_each(drop));
    folder.run(TEST, &[]).ends(1, &["closed the connection"]);
    folder.run(&format!("{TEST} --on-loss inconclusive"), &[]).ends(3, &["closed the connection"]);
}

#[test]
fn a_credential_reaches_the_program_and_nothing_else() {
    let script = "read _ n key; echo $key > got; echo \"bad $key\" >&2; echo \"refused $key\"; cat";
    let settings =
        format!("command = ['sh', '-c', '{script}']\ninputs.ping = 'ping {{n}} {{$KEY}}'");
    let folder = with_settings(ECHO, &settings);
    folder.run(TEST, &[]).ends(2, &["`KEY` is not set"]);
    for form in [None, Some("--json")] {
        let mut tioco = Command::new(TIOCO);
        tioco.args(TEST.split(' ')).args(form).current_dir(folder.path("")).env("KEY", "sesame");
        let output = tioco.output().unwrap();
        assert_eq!((output.status.code(), &*folder.read("got")), (Some(1), "sesame\n"));
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        for text in [printed, folder.read("Echo-1.trace.jsonl")] {
            assert!(text.contains("refused {$KEY}") && !text.contains("sesame"), "{text}");
        }
    }
}

#[test]
fn the_settings_in_the_manual_are_read() {
    let manual = include_str!("../../docs/transports.md");
    for block in manual.split("```toml\n").skip(1) {
        let project: toml::Table = block.split("```").next().unwrap().parse().unwrap();
        for component in project["components"].as_table().unwrap().values() {
            component.clone().try_into::<tioco_run::program::Settings>().unwrap();
        }
    }
}

#[test]
fn an_http_client_that_asks_is_told_to_continue() {
    use std::io::{Read, Write};

    let address = peers::free_address();
    let model = "component Echo { output done  initial state S { lazy done! -> S } }";
    let tester = with_settings(model, &format!("listen = 'http://{address}'"));
    let mut child = tester.start("test m.tio --project . --duration 1min --latency 10s", &[]);
    let mut stream = None;
    crate::harness::eventually(|| {
        stream = std::net::TcpStream::connect(address).ok();
        stream.is_some()
    });
    let (mut stream, mut answer) = (stream.unwrap(), [0; 12]);
    stream.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
    let head = b"POST / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 4\r\n\r\n";
    let asked = stream.write_all(head).and_then(|()| stream.read_exact(&mut answer));
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!((asked.ok(), &answer), (Some(()), b"HTTP/1.1 100"));
}
