//! Opening and closing as actions, and the loss of a link.

use std::io::{Read, Write};
use std::net::{TcpStream, UdpSocket};

use crate::tcp::{free_port, serve};
use crate::{Tester, assert_has};

#[test]
fn inputs_open_and_close_and_an_output_tells_of_the_end() {
    let settings = format!(
        "connect = '{}'\ninputs.set = {{ open = true, send = 'PUSH {{n}}' }}\n\
         inputs.exists.close = true\noutputs.'length[0]' = ':{{n}}'\noutputs.ok.closed = true",
        serve()
    );
    let mut tester = Tester::open(&settings, &[]).unwrap();
    assert_has(tester.try_send("expire 1").unwrap_err().to_string(), "is not open");
    // The tester hangs up first, and then the server does.
    for last in ["exists", "expire 1"] {
        tester.send("set 4");
        assert_eq!(tester.next(), "length[0] 4");
        tester.send(last);
        assert_eq!(tester.next(), "ok");
    }
}

#[test]
fn a_program_that_calls_may_do_so_again() {
    let port = free_port();
    let settings = format!(
        "listen = {port}\noutputs.ok.opened = true\n\
         outputs.present = {{ closed = true, values.yes = 'false' }}"
    );
    let mut tester = Tester::open(&settings, &[]).unwrap();
    for _ in 0..2 {
        let mut program = TcpStream::connect(("127.0.0.1", port)).unwrap();
        program.write_all(b"applied true\n").unwrap();
        assert_eq!([tester.next(), tester.next()], ["ok", "applied true"]);
        tester.send("set 1");
        let mut line = [0; 6];
        program.read_exact(&mut line).unwrap();
        assert_eq!(&line, b"set 1\n");
        drop(program);
        assert_eq!(tester.next(), "present false");
    }
}

#[test]
fn datagrams_go_to_whoever_sent_the_last() {
    let address = UdpSocket::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut tester = Tester::open(&format!("listen = 'udp://{address}'"), &[]).unwrap();
    for _ in 0..2 {
        let (program, mut buffer) = (UdpSocket::bind("127.0.0.1:0").unwrap(), [0; 16]);
        ["ok", "applied true"].iter().for_each(|own| _ = program.send_to(own.as_bytes(), address));
        assert_eq!([tester.next(), tester.next()], ["ok", "applied true"]);
        tester.send("set 1");
        let count = program.recv(&mut buffer).unwrap();
        assert_eq!(&buffer[..count], b"set 1");
    }
}

#[test]
fn the_loss_of_a_medium_does_not_blame_the_program() {
    let address = UdpSocket::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut tester = Tester::open(&format!("connect = 'udp://{address}'"), &[]).unwrap();
    tester.send("exists");
    assert_has(tester.next(), "Limit(\"the connection to udp://");
}
