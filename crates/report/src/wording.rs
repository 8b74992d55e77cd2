//! Small phrases that several reports share.

use anstyle::{AnsiColor, Style};
use tioco_engine::semantics::Window;
use tioco_model::time::format_duration;
use tioco_model::{Direction, Network, Observed, Record, Symbols, Verdict};

/// How many of a trace's last events are printed.
const SHOWN: usize = 24;

pub fn headline(verdict: Verdict, text: &str) -> String {
    let color = match verdict {
        Verdict::Pass => AnsiColor::Green,
        Verdict::Fail => AnsiColor::Red,
        Verdict::Inconclusive => AnsiColor::Yellow,
    };
    let style = Style::new().bold().fg_color(Some(color.into()));
    format!("{style}{verdict}{style:#}: {text}\n")
}

pub fn plural(count: impl TryInto<u64>, noun: &str) -> String {
    match count.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}

/// Such as "from 50ms to 300ms".
pub(crate) fn when(window: Window) -> String {
    let [first, last] = [-window.opens.value(), window.closes.value()].map(format_duration);
    match (window.opens.is_strict(), window.closes.is_strict()) {
        (false, _) if window.closes.is_infinite() => format!("from {first} on"),
        (true, _) if window.closes.is_infinite() => format!("after {first}"),
        _ if first == last => format!("at {first}"),
        (false, false) => format!("from {first} to {last}"),
        (false, true) => format!("from {first} until before {last}"),
        (true, false) => format!("after {first} and by {last}"),
        (true, true) => format!("after {first} and before {last}"),
    }
}

/// Such as "x = 3ms" or "1ms < x <= 3ms".
pub(crate) fn clock_value(name: &str, window: Window) -> String {
    let [first, last] = [-window.opens.value(), window.closes.value()].map(format_duration);
    let below = |strict| if strict { "<" } else { "<=" };
    match window.closes.is_infinite() {
        true => format!("{name} {} {first}", if window.opens.is_strict() { ">" } else { ">=" }),
        false if first == last => format!("{name} = {first}"),
        false => format!(
            "{first} {} {name} {} {last}",
            below(window.opens.is_strict()),
            below(window.closes.is_strict())
        ),
    }
}

/// Such as "Reader.Checking, card = 7".
pub(crate) fn discrete_state(network: &Network, state: &[i64], symbols: &Symbols) -> Vec<String> {
    const SHOWN: usize = 12;
    let processes = network.processes.iter().filter(|process| !process.observer);
    let locations = processes.map(|own| {
        format!("{}.{}", own.name, own.locations[state[own.slot as usize] as usize].name)
    });
    let variables =
        network.variables.iter().filter(|variable| variable.ty.width() <= 64).map(|variable| {
            format!(
                "{} = {}",
                short_name(network, &variable.name),
                variable.ty.to_word(&state[variable.slot as usize..], symbols)
            )
        });
    let abridged = |mut parts: Vec<String>| {
        if parts.len() > SHOWN {
            parts.splice(SHOWN.., ["…".into()]);
        }
        parts
    };
    [abridged(locations.collect()), abridged(variables.collect())].concat()
}

/// Leaves out the owner where there is only one.
pub(crate) fn short_name<'a>(network: &Network, name: &'a str) -> &'a str {
    match &network.processes[..] {
        [only] => {
            name.strip_prefix(&only.name).and_then(|rest| rest.strip_prefix('.')).unwrap_or(name)
        }
        _ => name,
    }
}

/// One line for each of the last records. `omitted` counts events before them.
pub(crate) fn trace(
    network: &Network,
    records: &[Record],
    omitted: u64,
    symbols: &Symbols,
) -> String {
    let row = |record: &Record| {
        let what = match &record.observed {
            Observed::Silence => "(silence until here)".into(),
            Observed::Misbehaviour(text) => format!("the program {text}"),
            Observed::Message(message) => {
                let action = &network.actions[message.action];
                let side = if action.direction == Direction::Input { "in " } else { "out" };
                format!("{side} {}", action.to_line(&message.values, symbols))
            }
        };
        (format_duration(record.time), what)
    };
    timeline(records.iter().map(row).collect(), omitted)
}

/// The last rows, with their times aligned.
pub(crate) fn timeline(rows: Vec<(String, String)>, omitted: u64) -> String {
    let skipped = rows.len().saturating_sub(SHOWN);
    let width = rows[skipped..].iter().map(|(time, _)| time.len()).max().unwrap_or(0);
    let mut text = match omitted + skipped as u64 {
        0 => String::new(),
        earlier => format!("  … {}\n", plural(earlier, "earlier event")),
    };
    text.extend(rows[skipped..].iter().map(|(time, what)| format!("  {time:>width$}  {what}\n")));
    text
}
