//! `tioco tron` with the SocketAdapter and the virtual clock, against a client written here.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Child;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::channel;
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::harness::{Folder, Run, alone, eventually};
use crate::tron_traces::lamp;

const ACK: i32 = i32::MIN | 1;

struct Wire(TcpStream);

impl Wire {
    fn connect(port: u16) -> Self {
        let mut stream = None;
        eventually(|| {
            stream = TcpStream::connect(("127.0.0.1", port)).ok();
            stream.is_some()
        });
        Self::new(stream.unwrap())
    }

    fn new(stream: TcpStream) -> Self {
        stream.set_nodelay(true).unwrap();
        Self(stream)
    }

    fn thread(port: u16) -> Self {
        let wire = Self::connect(port);
        wire.write(b"\x01t");
        wire
    }

    fn write(&self, bytes: &[u8]) {
        _ = (&self.0).write_all(bytes);
    }

    fn read<const N: usize>(&self) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        (&self.0).read_exact(&mut bytes).ok().map(|()| bytes)
    }

    fn int(&self) -> Option<i32> {
        self.read().map(i32::from_be_bytes)
    }

    fn text(&self) -> String {
        (0..self.read::<1>().unwrap()[0])
            .map(|_| char::from(self.read::<1>().unwrap()[0]))
            .collect()
    }

    /// In pieces, as Java's streams do.
    fn tell(&self, code: u8, numbers: &[i32]) {
        self.write(&[code]);
        numbers.iter().for_each(|number| self.write(&number.to_be_bytes()));
    }

    fn ask(&self, code: u8, numbers: &[i32]) -> Option<i32> {
        self.tell(code, numbers);
        self.int()
    }

    fn name(&self, code: u8, numbers: &[i32], name: &str) -> i32 {
        self.tell(code, numbers);
        self.write(&[&[name.len() as u8], name.as_bytes()].concat());
        self.int().unwrap()
    }

    /// Gives the ids of `press` and `level`.
    fn configure(&self, unit: i32, timeout: i32) -> (i32, i32) {
        let (press, level) = (self.name(1, &[], "press\0"), self.name(2, &[], "level"));
        assert_eq!(self.name(4, &[level], "brightness"), 0);
        assert_eq!([self.ask(5, &[0, unit]), self.ask(6, &[timeout])], [Some(0); 2]);
        self.tell(64, &[]);
        assert_eq!(self.text(), "");
        (press, level)
    }

    fn output(&self, id: i32, value: i32) {
        self.write(&[&id.to_be_bytes()[..], &[0, 1], &value.to_be_bytes()].concat());
    }
}

fn listener() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

fn start(folder: &Folder, options: &str) -> Child {
    folder.start(&format!("tron -X 1 -I SocketAdapter m.xml {options}"), &[])
}

/// A worker answers after `delay` microseconds; a deactivated thread reads the connection.
fn in_virtual_time(delay: i32) -> Run {
    let (folder, (server, port), (_, clock)) = (lamp(), listener(), listener());
    let tester = start(&folder, &format!("-Q {clock} -- 127.0.0.1 {port}"));
    let (worker, reader) = (Wire::thread(clock), Wire::thread(clock));
    let (mutex, condition) = (worker.ask(3, &[]).unwrap(), worker.ask(7, &[]).unwrap());
    assert_eq!(
        [reader.ask(1, &[]), reader.ask(6, &[mutex]), reader.ask(5, &[99])],
        [0, 64, 68].map(Some)
    );
    let adapter = Wire::new(server.accept().unwrap().0);
    let (press, level) = adapter.configure(2_000_000, 300);
    let (is_pressed, (acknowledge, acknowledged)) = (AtomicBool::new(false), channel());
    thread::scope(|scope| {
        let (adapter, is_pressed) = (&adapter, &is_pressed);
        scope.spawn(move || -> Option<()> {
            let time =
                || Some(i64::from(worker.ask(14, &[])?) * 1_000_000 + i64::from(worker.int()?));
            worker.ask(5, &[mutex])?;
            for count in 1.. {
                while !is_pressed.swap(false, SeqCst) {
                    assert_eq!(worker.ask(9, &[condition, mutex])?, 0);
                }
                let due = time()? + i64::from(delay);
                let until = [condition, mutex, (due / 1_000_000) as i32, (due % 1_000_000) as i32];
                let code = if count % 2 == 0 {
                    worker.ask(10, &until)
                } else {
                    worker.ask(11, &[condition, mutex, 0, delay])
                };
                assert_eq!((code?, time()?), (65, due));
                adapter.output(level, count % 4);
                acknowledged.recv().ok()?;
            }
            None
        });
        let acknowledge = acknowledge;
        while let Some(id) = adapter.int() {
            if id == ACK {
                _ = acknowledge.send(());
                continue;
            }
            assert_eq!((id, adapter.read()), (press, Some([0, 0])));
            reader.ask(5, &[mutex]);
            is_pressed.store(true, SeqCst);
            reader.tell(12, &[condition]);
            reader.ask(6, &[mutex]);
            adapter.write(&ACK.to_be_bytes());
        }
    });
    Run::of(tester)
}

#[test]
fn threads_run_on_the_virtual_clock() {
    in_virtual_time(4_000_000).ends(0, &["Environment processes: User", "300 tu = 600.000000s"]);
    in_virtual_time(4_000_001).ends(2, &["TEST FAILED: IUT failed to produce output in time"]);
}

#[test]
fn an_adapter_on_the_wall_clock() {
    let _alone = alone();
    for (step, status) in [(1, 0), (2, 2)] {
        let (folder, (_, port)) = (lamp(), listener());
        let tester = start(&folder, &format!("-P 1,2 -u 900000,900000 --duration 2s -- {port}"));
        let adapter = Wire::connect(port);
        let (_, level) = adapter.configure(50_000, 1_000_000);
        for count in (1..).take_while(|_| adapter.read::<6>().is_some()) {
            thread::sleep(Duration::from_millis(20));
            adapter.output(level, count * step % 4);
        }
        Run::of(tester).ends(status, &[]);
    }
}

#[test]
fn an_interrupted_test_keeps_its_log() {
    let (folder, (server, port)) = (lamp(), listener());
    let tester =
        start(&folder, &format!("-P eager -u 90000000,90000000 -D run -- 127.0.0.1 {port}"));
    let adapter = Wire::new(server.accept().unwrap().0);
    adapter.configure(100_000_000, 1000);
    adapter.read::<6>().unwrap();
    kill_process(Pid::from_child(&tester), Signal::INT).unwrap();
    Run::of(tester).ends(3, &["TEST INCONCLUSIVE: the run was interrupted"]);
    assert!(folder.read("run").contains("press();"));
}

#[test]
fn an_adapter_s_mistakes_are_explained() {
    let session = |talk: &dyn Fn(&Wire)| {
        let (folder, (server, port)) = (lamp(), listener());
        let tester = start(&folder, &format!("-P lazy -- 127.0.0.1 {port}"));
        talk(&Wire::new(server.accept().unwrap().0));
        Run::of(tester)
    };
    session(&|adapter| {
        assert_eq!([adapter.name(1, &[], "push"), adapter.name(3, &[7], "x")], [-1, -1]);
        assert_eq!(adapter.ask(5, &[-1, 0]), Some(-1));
        adapter.name(2, &[], "dim");
        adapter.tell(127, &[-1]);
        assert_eq!(adapter.text(), "the model has no channel `dim`");
    })
    .ends(1, &["left before the test", "`dim`"]);
    session(&|adapter| assert_eq!(adapter.ask(99, &[]), Some(-1))).ends(1, &["unknown command 99"]);
    session(&|adapter| {
        adapter.name(4, &[adapter.name(2, &[], "level")], "glow");
        _ = [adapter.ask(5, &[1, 0]), adapter.ask(6, &[9])];
        adapter.tell(64, &[]);
        assert!(adapter.text().contains("glow"));
    })
    .ends(1, &["glow"]);
    session(&|adapter| _ = adapter.configure(1_000_000, 99)).ends(3, &["closed its connection"]);
    session(&|adapter| adapter.output(adapter.configure(1_000_000, 99).0, 0))
        .ends(3, &["id of no output"]);
    session(&|adapter| adapter.output(adapter.configure(1_000_000, 99).1, 1))
        .ends(2, &["TEST FAILED"]);
}
