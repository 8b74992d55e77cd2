//! What goes over the wire with each framing, and what is read back.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::thread::JoinHandle;

use crate::{Tester, assert_has, refusal};

/// `cat` hands the bytes back, and `od` shows them.
fn echoed(settings: &str, input: &str) -> (String, String) {
    let mut echo = Tester::open(settings, &["cat"]).unwrap();
    echo.send(input);
    let closing = format!("{settings}\ninputs.exists.close = true");
    let mut dump = Tester::shell(&closing, "od -An -v -tx1 >&2");
    dump.send(input);
    dump.send("exists");
    assert_eq!(dump.next(), "exited with status 0");
    (dump.link.error_output().split_whitespace().collect(), echo.next())
}

#[test]
fn each_framing_writes_its_bytes_and_reads_them() {
    for (framing, rule, bytes) in [
        ("{ delimiter = [0xc0] }", "'{n}'", "323538c0"),
        ("'u16le'", "'{n}'", "0300323538"),
        ("{ length = 'u8', offset = 1, adjust = -2 }", "{ bytes = '7e {n:u16}' }", "7e040102"),
        ("'varint'", "{ bytes = '{n:varint}' }", "028202"),
        ("'layouts'", r#"{ bytes = "01 u8( 'a' {n:u32le} )" }"#, "01056102010000"),
    ] {
        let settings =
            format!("framing = {framing}\ninputs.set = {rule}\noutputs.'length[0]' = {rule}");
        assert_eq!(echoed(&settings, "set 258"), (bytes.into(), "length[0] 258".into()));
    }
}

#[test]
fn a_codec_program_translates_and_is_not_the_program() {
    let codec = |decoded: &str| {
        format!(
            "framing.codec = ['sh', '-c', '''while read verb rest; do case $verb in
               open) echo ok;; encode) printf '%04x\\n' ${{rest#set }};; decode) echo {decoded};;
             esac; done''']"
        )
    };
    let whole = codec("2 \"length[0]\" $((0x$rest))");
    assert_eq!(echoed(&whole, "set 258"), ("0102".into(), "length[0] 258".into()));
    assert_has(echoed(&codec("bad parity"), "set 1").1, "the codec rejects: parity");
    assert_has(echoed(&codec("what"), "set 1").1, "Setup(\"the codec answered");
}

#[test]
fn bytes_that_are_no_message_are_a_fault() {
    let mut tester = Tester::shell("framing = 'i32'", r"printf '\377\377\377\377'; cat");
    assert_has(tester.next(), "impossible length");
    let mut tester = Tester::shell("framing = 'u32'", r"printf '\377\377\377\377'; cat");
    assert_has(tester.next(), "Limit(\"the program sent a message of over 1 MiB");
    let mut tester = Tester::shell("framing = 'u8'", r"printf '\005ok'");
    assert_has(tester.next(), "without ending the message");
}

#[test]
fn settings_that_cannot_work_are_refused() {
    for (settings, reason) in [
        ("inputs.set.bytes = '{n:u16}'", "a `framing` other than lines"),
        ("framing = 'u7'", "a length such as `u16`"),
        ("framing = 'layouts'\ninputs.set.bytes = '{n}'", "needs a size"),
        ("framing = 'layouts'\noutputs.said.bytes = '01 {text}'", "its own length"),
        ("inputs.exists.topic = 'a'", "needs MQTT"),
        ("connect = 'https://127.0.0.1'", "needs TLS"),
        ("connect = 'upd://127.0.0.1:1'", "is not a transport"),
        ("connect = 'serial:port,fast'", "not a baud rate"),
    ] {
        assert_has(refusal(settings, &["cat"]), reason);
    }
}

/// Gives each response to one request, and then the requests.
fn web_server(responses: &'static [&str]) -> (String, JoinHandle<Vec<String>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let serve = move || {
        // The first connection only shows that it listens.
        let streams = listener.incoming().flatten().skip(1);
        let answer = |(response, mut stream): (&&str, std::net::TcpStream)| {
            let mut request = [0; 1024];
            let count = stream.read(&mut request).unwrap();
            stream.write_all(response.as_bytes()).unwrap();
            String::from_utf8_lossy(&request[..count]).into_owned()
        };
        responses.iter().zip(streams).map(answer).collect()
    };
    (address, std::thread::spawn(serve))
}

#[test]
fn http_has_a_status_headers_and_json_fields() {
    let (address, server) = web_server(&[
        "HTTP/1.1 201 Created\r\n\r\n{\"list\": {\"size\": 3}, \"other\": 1}",
        "HTTP/1.1 404 Not Found\r\nx-why: no such key\r\nContent-Length: 0\r\n\r\n",
        "HTTP/1.1 500 Oops\r\n\r\nok",
    ]);
    let settings = format!(
        r#"connect = 'http://{address}/v1'
        inputs.set = {{ request = 'PUT /n', headers.X-Number = '{{n}}', send = '{{"n": {{n}}}}' }}
        inputs.say.request = 'GET /find/{{text}}'
        outputs.'length[0]' = {{ status = 201, json.'list.size' = '{{n}}' }}
        outputs.said = {{ status = 404, headers.X-Why = '{{text}}' }}"#
    );
    let mut tester = Tester::open(&settings, &[]).unwrap();
    for (input, output) in [
        ("set 7", "length[0] 3"),
        ("say \"a/b c\"", "said \"no such key\""),
        ("exists", "sent `500 ok`"),
    ] {
        tester.send(input);
        assert_has(tester.next(), output);
    }
    let requests = server.join().unwrap();
    for part in
        ["PUT /v1/n HTTP/1.1\r\n", "X-Number: 7\r\n", "application/json", "\r\n\r\n{\"n\": 7}"]
    {
        assert_has(&requests[0], part);
    }
    assert_has(&requests[1], "GET /v1/find/a%2Fb%20c ");
}
