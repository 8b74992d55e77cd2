//! Where a walk through a model stands, and what can come next.

use tioco_engine::Walk;
use tioco_engine::semantics::{Move, Window};
use tioco_model::time::format_duration;
use tioco_model::{Direction, Symbols};
use tioco_zones::Bound;

use crate::wording::{discrete_state, short_name, when};

const OPTIONS_SHOWN: usize = 40;

/// The options are numbered from 1.
pub fn of_walk(
    walk: &Walk,
    options: &[(Move, Window)],
    longest: Bound,
    symbols: &Symbols,
) -> String {
    let (semantics, here) = (walk.semantics(), walk.here());
    let network = semantics.network();
    let mut state = discrete_state(network, &here.state, symbols);
    state.extend(network.clocks.iter().zip(&here.clocks[1..]).take(12).map(|(clock, &value)| {
        format!("{} = {}", short_name(network, &clock.name), format_duration(value))
    }));
    let row = |(step, window): &(Move, Window)| {
        let action = semantics.action_of(step.sync).map(|action| &network.actions[action]);
        let side = match semantics.direction(step.sync) {
            Direction::Input => "in ",
            Direction::Output => "out",
            Direction::Internal => "   ",
        };
        let line = action.map_or("tau".into(), |action| action.to_line(&step.values, symbols));
        let targets = step.edges.iter().map(|&id| {
            let process = &network.processes[id.process as usize];
            format!(
                "{}.{}",
                process.name,
                process.locations[semantics.edge(id).target as usize].name
            )
        });
        [
            format!("{side} {line}"),
            when(window.shifted(here.time)),
            targets.collect::<Vec<_>>().join(", "),
        ]
    };
    let rows: Vec<_> = options.iter().take(OPTIONS_SHOWN).map(row).collect();
    let [wide, long] =
        [0, 1].map(|at| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0));

    let mut text = format!("at {}: {}\n", format_duration(here.time), state.join(", "));
    for (number, [line, times, targets]) in (1..).zip(&rows) {
        text += &format!("{number:3}  {line:wide$}  {times:long$}  -> {targets}\n");
    }
    match options.len() - rows.len() {
        0 if rows.is_empty() => text += "     no step is possible\n",
        0 => {}
        more => text += &format!("     … and {more} more; type an action to take it\n"),
    }
    if !longest.is_infinite() {
        let by = if longest.is_strict() { "before" } else { "by" };
        text += &format!(
            "     something must happen {by} {}\n",
            format_duration(here.time + longest.value())
        );
    }
    text
}
