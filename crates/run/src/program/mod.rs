//! Links to programs outside this process.
//!
//! A transport opens byte channels; a session turns them into timestamped lines and resets the
//! program; the wire turns lines into messages and back. The wall-clock link and the virtual-time
//! protocol are both built from a session and a wire.

mod channel;
mod clock;
mod error_tail;
mod process;
mod protocol;
mod session;
mod settings;
mod sleepers;
mod start;
mod starvation;
mod transport;
mod wall_clock;
mod wire;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tioco_model::{Network, closest_name};

use crate::{Link, LinkError, Lockstep};
pub(crate) use process::die_with_parent;
pub use settings::{
    Drift, Duration, InputRule, LineEnding, OneOrMany, OutputRule, Pattern, Reset, Settings, Time,
};

/// Checks the settings against the model. Nothing runs until [`Link::start`].
///
/// Once `interrupted` is set, every wait ends with [`LinkError::Interrupted`].
pub fn open(
    settings: &Settings,
    network: &Network,
    interrupted: Arc<AtomicBool>,
) -> Result<Box<dyn Link>, LinkError> {
    let (transport, connections) = transport::choose(settings).map_err(LinkError::Setup)?;
    let wire = wire::Wire::new(settings, network, &connections).map_err(LinkError::Setup)?;
    let starter = start::Starter::new(settings, &connections).map_err(LinkError::Setup)?;
    let session = session::Session::new(transport, settings, Interrupt(interrupted));
    match settings.time {
        Time::Real => {
            Ok(Box::new(wall_clock::WallClock::new(session, starter, wire, settings.tolerance())))
        }
        Time::Virtual if connections.len() > 1 => {
            Err(LinkError::Setup("virtual time works over one connection only".into()))
        }
        Time::Virtual => {
            Ok(Box::new(Lockstep::new(protocol::Protocol::new(session, starter, wire))))
        }
    }
}

struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    fn check(&self) -> Result<(), LinkError> {
        if self.0.load(Ordering::Relaxed) { Err(LinkError::Interrupted) } else { Ok(()) }
    }
}

/// Says that `name` is no `what`, and which of `known` may have been meant.
fn unknown<'a>(name: &str, what: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    let hint = match closest_name(name, known.iter().copied()) {
        Some(closest) => format!(" (did you mean `{closest}`?)"),
        None if (1..=8).contains(&known.len()) => format!(" (known: `{}`)", known.join("`, `")),
        None => String::new(),
    };
    format!("`{name}` is not {what}{hint}")
}

fn connection_named(connections: &[String], name: &str) -> Result<usize, String> {
    let position = connections.iter().position(|known| known == name);
    position.ok_or_else(|| unknown(name, "among `connections`", connections.iter().map(|c| &**c)))
}
