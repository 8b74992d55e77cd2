//! UPPAAL TRON's command line.

use std::net::IpAddr;
use std::path::PathBuf;
use std::time::SystemTime;

use tioco::Error;
use tioco_model::Nanos;
use tioco_model::time::{MICROSECOND, parse_duration};
use tioco_run::tron::{Address, Delays, Mode, Stamps};

use crate::console;

const USUAL_CLOCK_PORT: u16 = 6521;

/// Test with the command line, adapters, verdict lines and exit status of UPPAAL TRON 1.5
#[derive(clap::Args)]
#[command(
    version,
    args_override_self = true,
    after_help = "Example: tioco tron -Q log -I TraceAdapter lamp.xml -- -m lamp.trn < run.trc\n\n\
                  Exit status: 0 passed, 1 bad usage or input, 2 failed, 3 inconclusive."
)]
pub struct Tron {
    /// An UPPAAL model of the program and its environment
    pub(super) model: String,
    /// `[-t|-m|-e] [PREAMBLE]` for the TraceAdapter; `PORT` or `HOST PORT` for the SocketAdapter
    #[arg(last = true)]
    parameters: Vec<String>,
    /// TraceAdapter or SocketAdapter
    #[arg(short = 'I', value_name = "ADAPTER")]
    adapter: Option<String>,
    /// Virtual time: `log`, or the port of the virtual clock
    #[arg(short = 'Q', value_name = "log|PORT", value_parser = parse_clock)]
    clock: Option<u16>,
    /// When inputs are sent: eager, lazy, random, or within SHORT,LONG units
    #[arg(short = 'P', value_name = "DELAY", default_value = "random", value_parser = parse_delays)]
    pub(super) delays: Delays,
    /// The seed [default: the time]
    #[arg(short = 'X', value_name = "N")]
    seed: Option<u64>,
    /// Microseconds that inputs and outputs may be under way: IN,OUT or LEAST,MORE,LEAST,MORE
    #[arg(short = 'u', value_name = "IN,OUT", default_value = "0,0", value_parser = parse_uncertainty)]
    uncertainty: [u32; 4],
    /// Send an input at least this many microseconds before its last moment
    #[arg(short = 'l', value_name = "N", default_value_t = 0)]
    pub(super) latency: u32,
    /// A sum of 1 for progress, 2 for events and 8 for the diagnosis, which is always shown
    #[arg(short = 'v', value_name = "BITS", default_value_t = 0)]
    pub(super) verbosity: u8,
    /// Write events to this file, and the verdict there too
    #[arg(short = 'o', value_name = "FILE")]
    pub(super) output: Option<PathBuf>,
    /// Save the run as a trace for `-- -m`
    #[arg(short = 'D', value_name = "FILE")]
    pub(super) driver_log: Option<PathBuf>,
    /// Append the seed, the verdict, the numbers of inputs and outputs, and the duration
    #[arg(short = 'S', value_name = "FILE")]
    pub(super) statistics: Option<PathBuf>,
    /// Leave out the banner
    #[arg(short = 'q')]
    pub(super) quiet: bool,
    /// End the test after this long, if the adapter's timeout is later
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    pub(super) duration: Option<Nanos>,
    /// The interface on which ports are opened
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1")]
    pub(super) listen: IpAddr,
    #[arg(from_global)]
    pub(super) json: bool,

    #[arg(short = 'A', hide = true)]
    convex_hull: bool,
    #[arg(short = 'U', hide = true)]
    unpack: bool,
    #[arg(short = 'B', hide = true)]
    benchmark: Option<String>,
    #[arg(short = 'F', hide = true, allow_negative_numbers = true)]
    future: Option<i64>,
    #[arg(short = 'H', hide = true)]
    hash_size: Option<String>,
    #[arg(short = 's', hide = true)]
    search_order: Option<u8>,
    #[arg(short = 'w', hide = true)]
    overwait: Option<u64>,
    #[arg(short = 'i', hide = true)]
    diagram: Option<String>,
}

pub(super) enum Adapter {
    Trace { mode: Mode, preamble: Option<PathBuf> },
    Socket { address: Address, clock: Option<u16> },
}

impl Tron {
    pub(super) fn adapter(&self) -> Result<Adapter, Error> {
        if self.diagram.is_some() {
            return Err(Error::new(
                "`-i` is not supported: a test's banner names the environment's processes, and an \
                 error explains a model that cannot be split",
            ));
        }
        let words: Vec<_> = self.parameters.iter().map(String::as_str).collect();
        match self.adapter.as_deref() {
            Some("TraceAdapter") => trace_adapter(&words),
            Some("SocketAdapter") => {
                let port = |text: &str| {
                    text.parse().map_err(|_| Error::new(format!("`{text}` is not a port")))
                };
                let address = match words[..] {
                    [own] => Address::Listen(port(own)?),
                    [host, own] => Address::Connect(host.into(), port(own)?),
                    _ => {
                        return Err(Error::new(
                            "end with `-- PORT` to listen, or `-- HOST PORT` to connect",
                        ));
                    }
                };
                Ok(Adapter::Socket { address, clock: self.clock })
            }
            Some(library) => Err(Error::new(format!(
                "`-I {library}`: adapters in shared libraries are not supported; use TraceAdapter or SocketAdapter"
            ))),
            None => Err(Error::new("choose `-I TraceAdapter` or `-I SocketAdapter`")),
        }
    }

    pub(super) fn name_idle_options(&self, adapter: &Adapter) {
        let engine = "it tunes UPPAAL's engine";
        for (is_given, option, why) in [
            (self.convex_hull, "-A", engine),
            (self.unpack, "-U", engine),
            (self.hash_size.is_some(), "-H", engine),
            (self.search_order.is_some(), "-s", engine),
            (self.benchmark.is_some(), "-B", "it times UPPAAL's engine, so no file is written"),
            (self.future.is_some(), "-F", "tioco chooses how far to look ahead"),
            (self.overwait.is_some(), "-w", "the implementation's invariants are always tested"),
            (self.verbosity & 4 != 0, "-v 4", "choices are not listed"),
            (self.verbosity & 16 != 0, "-v 16", "states are listed only in a diagnosis"),
        ] {
            if is_given {
                console::warn(format!("`{option}` has no effect: {why}"));
            }
        }
        if matches!(adapter, Adapter::Trace { .. }) && self.clock.is_none() {
            console::warn("the TraceAdapter runs in virtual time even without `-Q log`");
        }
    }

    pub(super) fn stamps(&self, unit: Nanos) -> Stamps {
        let [input, more_in, output, more_out] =
            self.uncertainty.map(|own| i64::from(own) * MICROSECOND);
        Stamps { unit, input: (input, input + more_in), output: (output, output + more_out) }
    }

    pub(super) fn seed(&self) -> u64 {
        self.seed
            .unwrap_or_else(|| SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs()))
    }
}

fn trace_adapter(words: &[&str]) -> Result<Adapter, Error> {
    let (mut mode, mut preamble) = (Mode::Test, None);
    for &word in words {
        match word {
            "-t" => mode = Mode::Test,
            "-m" => mode = Mode::Monitor,
            "-e" => mode = Mode::Emulate,
            _ if preamble.is_none() && !word.starts_with('-') => preamble = Some(word.into()),
            _ => {
                return Err(Error::new(format!(
                    "the TraceAdapter takes `[-t|-m|-e] [PREAMBLE]`, not `{word}`"
                )));
            }
        }
    }
    Ok(Adapter::Trace { mode, preamble })
}

fn parse_clock(text: &str) -> Result<u16, &'static str> {
    match text {
        "log" => Ok(USUAL_CLOCK_PORT),
        _ if text.contains(':') => Err("another tester's clock is not supported"),
        _ => text.parse().map_err(|_| "write `log` or a port"),
    }
}

fn numbers(text: &str) -> Option<Vec<u32>> {
    text.split(',').map(|part| part.trim().parse().ok()).collect()
}

fn parse_delays(text: &str) -> Result<Delays, &'static str> {
    match (text, numbers(text).as_deref()) {
        ("eager", _) => Ok(Delays::Eager),
        ("lazy", _) => Ok(Delays::Lazy),
        ("random", _) => Ok(Delays::Random),
        (_, Some(&[short, long])) => Ok(Delays::Bounded(short, long)),
        _ => Err("write eager, lazy, random, or two numbers such as 10,100"),
    }
}

fn parse_uncertainty(text: &str) -> Result<[u32; 4], &'static str> {
    match numbers(text).as_deref() {
        Some(&[input, output]) => Ok([0, input, 0, output]),
        Some(&[a, b, c, d]) => Ok([a, b, c, d]),
        _ => Err("write two or four numbers of microseconds, such as 4000,4000"),
    }
}
