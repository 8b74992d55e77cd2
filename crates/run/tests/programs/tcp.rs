use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener};

use crate::{Tester, assert_has, refusal};

/// Answers `PUSH n` with `:n` and `FLUSH` with `+OK`, and hangs up on anything else.
pub fn serve() -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            std::thread::spawn(move || {
                for line in BufReader::new(&stream).lines().map_while(Result::ok) {
                    _ = match line.strip_prefix("PUSH ") {
                        Some(number) => write!(&stream, ":{number}\r\n"),
                        None if line == "FLUSH" => write!(&stream, "+OK\r\n"),
                        None => return,
                    };
                }
            });
        }
    });
    address
}

#[test]
fn an_index_chooses_the_connection() {
    let settings = format!(
        "connect = '{}'\nconnections = ['0', '1']\nreset = {{ send = 'FLUSH', expect = '+OK' }}\n\
         inputs.'push[c]' = 'PUSH {{n}}'\noutputs.'length[c]' = ':{{n}}'",
        serve()
    );
    let mut tester = Tester::open(&settings, &[]).unwrap();
    for _ in 0..2 {
        for client in [1, 0] {
            tester.send(&format!("push[{client}] 4"));
            assert_eq!(tester.next(), format!("length[{client}] 4"));
            assert_eq!(tester.last.as_ref().unwrap().channel, client);
        }
        tester.send("exists");
        assert_eq!(tester.next(), "closed connection `0`");
        assert!(tester.link.has_finished());
        tester.restart();
    }
}

#[test]
fn a_server_that_is_not_the_command_is_refused() {
    assert_has(refusal(&format!("connect = '{}'", serve()), &["cat"]), "already listens");
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

#[test]
fn a_server_that_never_listens_is_explained() {
    let settings = format!("connect = '127.0.0.1:{}'", free_port());
    let error = refusal(&settings, &["sh", "-c", "echo no licence; exit 1"]);
    assert_has(error, "the program exited with status 1\\nno licence");
    assert_has(refusal(&settings, &[]), "cannot connect to 127.0.0.1");
}

#[test]
#[ignore = "needs redis-server"]
fn the_mapping_in_the_manual_drives_redis() {
    let manual = include_str!("../../../../docs/programs.md");
    let example = manual.split("```toml\n").find(|block| block.contains("FLUSHALL")).unwrap();
    let project: toml::Table = example.split("```").next().unwrap().parse().unwrap();
    let port = free_port().to_string();
    let settings = toml::to_string(&project["components"]["Store"]).unwrap().replace("7001", &port);
    let command = ["redis-server", "--bind", "127.0.0.1", "--save", "", "--port", &port];
    let mut tester = Tester::open(&settings, &command).unwrap();
    for _ in 0..2 {
        let inputs = ["exists", "set 3", "expire 100", "exists", "pop[0] 10"];
        inputs.into_iter().for_each(|input| tester.send(input));
        let outputs = ["present false", "ok", "applied true", "present true", "popped[0] null"];
        assert_eq!(inputs.map(|_| tester.next()), outputs);
        tester.send("pop[0] 0");
        tester.send("push[1] 42");
        let mut crossing = [tester.next(), tester.next()];
        crossing.sort();
        assert_eq!(crossing, ["length[1] 1", "popped[0] 42"]);
        // The reset must get past a client that is blocked for ever.
        tester.send("pop[0] 0");
        tester.restart();
    }
}
