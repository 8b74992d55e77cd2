//! One program on every transport: it answers `ping N` with `pong N`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::os::fd::AsRawFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::Arc;
use std::thread::{sleep, spawn};
use std::time::Duration;

pub const TRANSPORTS: [&str; 10] = [
    "process",
    "TCP client",
    "TCP server",
    "Unix client",
    "Unix server",
    "UDP",
    "serial",
    "MQTT",
    "HTTP client",
    "HTTP server",
];

pub struct Peer {
    /// A component's settings, in TOML.
    pub settings: String,
    /// It begins with `pong 0`, since an HTTP server can only answer.
    pub speaks_first: bool,
    /// A peer that calls stops once this is dropped.
    _wanted: Arc<()>,
}

/// The transport is named as tioco sees it. The peer adds `error` to each number.
pub fn start(transport: &str, error: u32, folder: &Path) -> Peer {
    let (wanted, path) = (Arc::new(()), folder.join(format!("{transport} {error}")));
    let settings = match transport {
        "process" => format!(
            "command = ['sh', '-c', 'while read _ n; do echo pong $(((n + {error}) % 10)); done']"
        ),
        "TCP client" => format!("connect = '{}'", serve(move |stream| lines(stream, error))),
        "TCP server" => {
            let address = free_address();
            call(&wanted, move || TcpStream::connect(address).map(|own| lines(&own, error)));
            format!("listen = {}", address.port())
        }
        "Unix client" => {
            let listener = UnixListener::bind(&path).unwrap();
            spawn(move || listener.incoming().flatten().for_each(|own| lines(&own, error)));
            format!("connect = 'unix:{}'", path.display())
        }
        "Unix server" => {
            // As a tester that was killed leaves it.
            drop(UnixListener::bind(&path).unwrap());
            let settings = format!("listen = 'unix:{}'", path.display());
            call(&wanted, move || UnixStream::connect(&path).map(|own| lines(&own, error)));
            settings
        }
        "UDP" => format!("connect = 'udp://{}'", datagrams(error)),
        "serial" => {
            let (mut near, far) = serial2::SerialPort::pair().unwrap();
            near.set_read_timeout(Duration::from_secs(600)).unwrap();
            let device = std::fs::read_link(format!("/proc/self/fd/{}", far.as_raw_fd())).unwrap();
            // The line would hang up whenever nobody held its far end.
            spawn(move || (lines(&near, error), far));
            format!("connect = 'serial:{},4000000,8N1'", device.display())
        }
        "MQTT" => format!(
            "connect = 'mqtt://{}'\nmqtt = {{ publish = 'in', subscribe = '+' }}",
            serve(move |stream| _ = broker(stream, error, 1))
        ),
        "HTTP client" => {
            let address = serve(move |mut stream| {
                let Some(reply) = http_body(stream).map(|body| answer(&body, error)) else {
                    return;
                };
                _ = stream.write_all(http("HTTP/1.1 200 OK", &reply).as_bytes());
            });
            format!("connect = 'http://{address}'")
        }
        "HTTP server" => {
            let (address, mut last) = (free_address(), None);
            call(&wanted, move || {
                let mut stream = TcpStream::connect(address)?;
                let body = last.take().unwrap_or("pong 0".to_string());
                stream.write_all(http("POST / HTTP/1.1", &body).as_bytes())?;
                last = http_body(&stream).map(|body| answer(&body, error));
                Ok(())
            });
            format!("listen = 'http://{address}'")
        }
        other => panic!("no transport `{other}`"),
    };
    Peer { settings, speaks_first: transport == "HTTP server", _wanted: wanted }
}

pub fn free_address() -> SocketAddr {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
}

fn answer(line: &str, error: u32) -> String {
    let number: u32 = line.strip_prefix("ping ").unwrap().parse().unwrap();
    format!("pong {}", (number + error) % 10)
}

fn lines(mut stream: impl Read + Write + Copy, error: u32) {
    for line in BufReader::new(stream).lines().map_while(Result::ok) {
        _ = stream.write_all(format!("{}\n", answer(&line, error)).as_bytes());
    }
}

pub fn serve(talk: impl Fn(&TcpStream) + Send + 'static) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    spawn(move || listener.incoming().flatten().for_each(|stream| talk(&stream)));
    address
}

fn call(wanted: &Arc<()>, mut talk: impl FnMut() -> std::io::Result<()> + Send + 'static) {
    let wanted = Arc::downgrade(wanted);
    spawn(move || {
        while wanted.strong_count() > 0 {
            talk().unwrap_or_else(|_| sleep(Duration::from_millis(5)));
        }
    });
}

fn datagrams(error: u32) -> SocketAddr {
    let (socket, mut buffer) = (UdpSocket::bind("127.0.0.1:0").unwrap(), [0; 64]);
    let address = socket.local_addr().unwrap();
    spawn(move || {
        while let Ok((count, sender)) = socket.recv_from(&mut buffer) {
            let reply = answer(str::from_utf8(&buffer[..count]).unwrap(), error);
            _ = socket.send_to(reply.as_bytes(), sender);
        }
    });
    address
}

/// A broker and its one other client at once. It knows only short packets.
pub fn broker(mut stream: &TcpStream, error: u32, copies: usize) -> std::io::Result<()> {
    let (mut reader, mut head) = (BufReader::new(stream), [0; 2]);
    loop {
        reader.read_exact(&mut head)?;
        let mut body = vec![0; head[1].into()];
        reader.read_exact(&mut body)?;
        let reply = match (head[0], body.strip_prefix(b"\0\x02in")) {
            (0x10, _) => b"\x20\x02\0\0".to_vec(),
            (0x82, _) => b"\x90\x03\0\x01\0".to_vec(),
            (0x30, Some(line)) => {
                let answer = answer(str::from_utf8(line).unwrap(), error);
                let echoes = [&head, &body[..]].concat().repeat(copies);
                [&echoes[..], b"\x30\x0a\0\x02up", answer.as_bytes()].concat()
            }
            _ => return Ok(()),
        };
        stream.write_all(&reply)?;
    }
}

fn http(first_line: &str, body: &str) -> String {
    format!("{first_line}\r\nContent-Length: {}\r\n\r\n{body}", body.len())
}

fn http_body(stream: &TcpStream) -> Option<String> {
    let mut reader = BufReader::new(stream);
    let head = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let length = head.filter_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok()).last();
    std::io::read_to_string(reader.take(length?)).ok()
}
