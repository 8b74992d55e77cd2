//! Links to programs outside this process.
//!
//! A transport opens streams, and a framing cuts them into frames. The switchboard keeps the open
//! ones; a session timestamps their frames; the wire turns frames into messages and back. The
//! wall-clock link and the virtual-time protocol are both built from a session and a wire.

mod assistant;
mod channel;
mod clock;
mod connection;
mod dialogue;
mod echoes;
mod error_tail;
mod externs;
mod family;
mod framing;
mod patience;
mod process;
mod protocol;
mod rule_settings;
mod secrets;
mod session;
mod settings;
mod sleepers;
mod start;
mod starvation;
mod switchboard;
mod system;
mod tether;
mod transport;
mod uptake;
mod wall_clock;
mod wire;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use tioco_model::time::MAX_DURATION;
use tioco_model::{Direction, Network, closest_name};

use self::connection::Connection;
use self::framing::Framing;
use self::patience::Patience;
use self::secrets::{Discreet, Secrets};
use crate::{Link, LinkError, Lockstep};
pub use dialogue::Dialogue;
pub use externs::ExternProgram;
pub use rule_settings::{InputRule, OneOrMany, OutputRule, Scalar};
pub use settings::{
    ConnectionSettings, Delimiter, Drift, Duration, FramingSettings, LineEnding, Mqtt, OnLoss,
    Reset, Settings, Time,
};
pub(crate) use tether::die_with_parent;
pub use tether::ignores_hang_up;

/// Checks the settings against the model. Nothing runs until [`Link::start`].
///
/// Once `interrupted` is set, every wait ends with [`LinkError::Interrupted`].
pub fn open(
    settings: &Settings,
    network: &Network,
    interrupted: Arc<AtomicBool>,
) -> Result<Box<dyn Link>, LinkError> {
    let secrets = Secrets::default();
    let patience = Patience { timeout: settings.timeout(), interrupted };
    let link = assemble(settings, network, patience, &secrets)
        .map_err(|why| LinkError::Setup(secrets.hide(&why)))?;
    Ok(if secrets.is_empty() { link } else { Box::new(Discreet::new(link, secrets, network)) })
}

/// Runs a command to its end, however long that takes. Nothing of it outlives an interrupt.
pub fn run_to_end(
    words: &[String],
    directory: &Path,
    interrupted: Arc<AtomicBool>,
) -> Result<(), LinkError> {
    let patience = Patience { timeout: MAX_DURATION, interrupted };
    process::Launcher::new(words, Some(directory)).map_or(Ok(()), |own| own.run(&patience))
}

fn assemble(
    settings: &Settings,
    network: &Network,
    patience: Patience,
    secrets: &Secrets,
) -> Result<Box<dyn Link>, String> {
    let (session, starter, wire) = parts(settings, network, patience, secrets)?;
    Ok(match settings.time {
        Time::Real => Box::new(wall_clock::WallClock::new(session, starter, wire, settings)),
        Time::Virtual => {
            Box::new(Lockstep::new(protocol::Protocol::new(session, starter, wire, settings.next)))
        }
    })
}

fn parts(
    settings: &Settings,
    network: &Network,
    patience: Patience,
    secrets: &Secrets,
) -> Result<(session::Session, start::Starter, wire::Wire), String> {
    let mut connections = Connection::all(settings, &patience, secrets)?;
    let wire = wire::Wire::new(settings, network, &connections, secrets)?;
    let starter = start::Starter::new(settings, &connections, &wire, secrets)?;
    for (index, connection) in connections.iter_mut().enumerate() {
        wire.configure(index, connection, &starter.patterns())?;
        connection.may_be_long = may_be_long(settings, network);
    }
    if settings.time == Time::Virtual {
        let [only] = &connections[..] else {
            return Err("virtual time works over one connection only".into());
        };
        let closes = settings.inputs.values().flat_map(|own| &own.0).any(|rule| rule.close);
        if !matches!(only.framing, Framing::Lines(_)) {
            return Err("virtual time works over lines only".into());
        } else if only.opening_is_action || only.closing_is_output || closes {
            return Err("in virtual time, opening and closing cannot be actions".into());
        }
    }
    let system = system::System::new(settings, &patience, secrets)?;
    let switchboard = switchboard::Switchboard::new(connections, system, patience.clone());
    let session = session::Session::new(switchboard, settings, patience);
    Ok((session, starter, wire))
}

/// Whether a correct program could send a message of any length.
fn may_be_long(settings: &Settings, network: &Network) -> bool {
    let is_loose = |rule: &OutputRule| match rule.template.as_ref().or(rule.bytes.as_ref()) {
        Some(body) => body.contains("{_}"),
        None => !rule.opened && !rule.closed,
    };
    let mut outputs = network.actions.iter().filter(|own| own.direction == Direction::Output);
    !settings.ignore.0.is_empty()
        || settings.outputs.values().flat_map(|own| &own.0).any(is_loose)
        || outputs.any(|own| own.slots().iter().any(|slot| slot.symbol.is_some()))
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
