//! Each reader on arbitrary bytes. It may refuse them, but must not panic, hang or fill the memory.

use std::io::Write;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::{Arc, LazyLock};

use tioco_coopn::Specification;
use tioco_formats::tron::{Recording, Script};
use tioco_formats::{Log, LogOptions, LogReader, read_dot, tck, uppaal, write_dot};
use tioco_lang::{Index, NoImports, compile, format};
use tioco_model::time::{MILLISECOND, SECOND};
use tioco_model::{Diagnostic, Network, Observed, Source};
use tioco_run::Link;
use tioco_run::tron::{Address, SocketAdapter};

pub type Outcome = Result<(), Box<dyn std::error::Error>>;
pub type Target = fn(&[u8]) -> Outcome;

pub const ALL: &[(&str, Target)] = &[
    ("tio", tio),
    ("uppaal", uppaal),
    ("tck", tck),
    ("dot", dot),
    ("coopn", coopn),
    ("satel", satel),
    ("trn", tron_trace),
    ("socket", tron_socket),
    ("log", log),
];

/// What logs, traces and adapters speak of.
static LAMP: LazyLock<Network> = LazyLock::new(|| {
    let text = "component Lamp { input press  output level(brightness: int[0, 9])
        output note(words: text, on: bool)  initial state Off { press? -> Off } }";
    compile(&Source::new("lamp.tio", text), &mut NoImports).0.select(None).expect("it compiles")
});

/// A model, and the queries that follow it, each after a line of `?`.
fn with_queries(name: &str, bytes: &[u8]) -> (Arc<Source>, Vec<Arc<Source>>) {
    let text = String::from_utf8_lossy(bytes);
    let mut parts = text.split("\n?\n").map(|part| Source::new(name, part));
    (parts.next().expect("a split has a first part"), parts.collect())
}

fn first(mut errors: Vec<Diagnostic>) -> Diagnostic {
    errors.swap_remove(0)
}

fn tio(bytes: &[u8]) -> Outcome {
    let (source, queries) = with_queries("m.tio", bytes);
    Index::of(&source);
    if let Ok(formatted) = format(&source) {
        let again = format(&Source::new("m.tio", &formatted));
        assert_eq!(again.ok(), Some(formatted), "formatting twice changes nothing more");
    }
    let (module, _) = compile(&source, &mut NoImports);
    let mut network = module.select(None)?;
    for query in queries {
        module.query(&mut network, &query)?;
    }
    Ok(())
}

fn uppaal(bytes: &[u8]) -> Outcome {
    let (source, files) =
        with_queries(if bytes.starts_with(b"<") { "m.xml" } else { "m.xta" }, bytes);
    let mut document = uppaal::read(&source).map_err(first)?;
    let mut queries = document.queries().to_vec();
    queries.extend(files.iter().flat_map(uppaal::split_queries));
    let results: Vec<_> = queries.iter().map(|query| document.query(query).map(drop)).collect();
    Ok(results.into_iter().collect::<Result<_, _>>()?)
}

fn tck(bytes: &[u8]) -> Outcome {
    let (source, queries) = with_queries("m.tck", bytes);
    let network = tck::read(&source).map_err(first)?;
    Ok(queries.iter().try_for_each(|query| tck::query(&network, query).map(drop))?)
}

fn dot(bytes: &[u8]) -> Outcome {
    let machine = read_dot(&Source::new("m.dot", String::from_utf8_lossy(bytes)))?;
    read_dot(&Source::new("m.dot", write_dot(&machine))).expect("what is written can be read");
    Ok(())
}

fn modules(texts: &[&str]) -> Result<Specification, Diagnostic> {
    let sources: Vec<_> = texts.iter().map(|&text| Source::new("m.coopn", text)).collect();
    Specification::read(&sources, None, &mut |_, _| Ok(None))
}

fn coopn(bytes: &[u8]) -> Outcome {
    modules(&[&String::from_utf8_lossy(bytes)])?;
    Ok(())
}

fn satel(bytes: &[u8]) -> Outcome {
    let text = String::from_utf8_lossy(bytes);
    let context = match text.contains("ank") {
        true => include_str!("../../examples/banking/banking.coopn"),
        false => include_str!("../../examples/vending/vending.coopn"),
    };
    modules(&[context, &text])?.intentions(None, &[], &[])?;
    Ok(())
}

fn read_through(mut log: impl Log) -> Outcome {
    let mut symbols = LAMP.literals.clone();
    while log.next(&mut symbols)?.is_some() {}
    Ok(())
}

fn tron_trace(bytes: &[u8]) -> Outcome {
    let mut script = Script::new(bytes, "m.trn");
    let unit = script.preamble()?.map_or(MILLISECOND, |preamble| preamble.unit);
    read_through(Recording::new(script, &LAMP, unit, Vec::new()))
}

fn log(bytes: &[u8]) -> Outcome {
    read_through(LogReader::new(bytes, "m.log", &LAMP, &LogOptions::default())?)
}

/// What an adapter sends, and after each `~` what a thread sends to the virtual clock.
fn tron_socket(bytes: &[u8]) -> Outcome {
    const START: u8 = 64;
    const DEACTIVATE: u8 = 1;
    let listen = || TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a port is free");
    let port = |listener: &TcpListener| listener.local_addr().expect("it is bound").port();
    let (listener, clock) = (listen(), port(&listen()));
    let address = Address::Connect(Ipv4Addr::LOCALHOST.to_string(), port(&listener));
    let mut adapter = SocketAdapter::open(&address, Ipv4Addr::LOCALHOST.into(), Some(clock))?;
    let mut streams = Vec::new();
    for (index, part) in bytes.split(|&byte| byte == b'~').take(4).enumerate() {
        let (mut stream, filler) = match index {
            0 => (listener.accept()?.0, START),
            _ => (TcpStream::connect((Ipv4Addr::LOCALHOST, clock))?, DEACTIVATE),
        };
        // The filler completes the last message, so that nothing waits for the rest of it.
        stream.write_all(&[part, &[filler; 270]].concat())?;
        streams.push(stream);
    }
    adapter.configure(&LAMP)?;
    let (mut link, mut symbols) = (adapter.into_link(&LAMP, Arc::default()), LAMP.literals.clone());
    link.start()?;
    while link.wait(SECOND, &mut symbols)?.observed != Observed::Silence {}
    Ok(())
}
