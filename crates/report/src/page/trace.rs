//! A story as a page's script reads it. Each discrete state is written once.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tioco_engine::estimate::StateView;
use tioco_model::time::format_duration;
use tioco_model::{Direction, Network, Symbols};

use crate::story::{Kind, Row, Story};
use crate::wording::{clock_value, short_name};

const MAX_VARIABLES: usize = 60;
/// Of one variable.
const MAX_SLOTS: usize = 64;

pub(super) fn data(network: &Network, symbols: &Symbols, story: &Story) -> Value {
    let variables = network.variables.iter().filter(|variable| variable.ty.width() <= MAX_SLOTS);
    let variables: Vec<_> = variables.take(MAX_VARIABLES).collect();
    let (mut numbers, mut states) = (BTreeMap::new(), Vec::new());
    let mut view = |StateView { state, clocks }: &StateView| {
        let number = *numbers.entry(state.clone()).or_insert_with(|| {
            let locations: Vec<_> =
                network.processes.iter().map(|it| state[it.slot as usize]).collect();
            let values =
                variables.iter().map(|it| it.ty.to_word(&state[it.slot as usize..], symbols));
            states.push(json!([locations, values.collect::<Vec<_>>()]));
            states.len() - 1
        });
        let clocks = clocks.iter().take(MAX_VARIABLES).map(|&(clock, window)| {
            clock_value(short_name(network, &network.clocks[clock - 1].name), window)
        });
        json!([number, clocks.collect::<Vec<_>>()])
    };
    let (mut moments, mut marks) = (Vec::new(), Vec::new());
    for (time, row) in story.rows(0) {
        let time = format_duration(time);
        match row {
            Row::Opens(window) | Row::Closes(window) => {
                let opens = matches!(row, Row::Opens(_));
                marks.push(json!({ "before": moments.len(), "time": time, "window": window, "opens": opens }));
            }
            Row::Moment(own) => {
                let edges: Vec<_> = own.edges.iter().map(|id| [id.process, id.edge]).collect();
                let views: Vec<_> = own.states.iter().map(&mut view).collect();
                moments.push(json!([
                    time,
                    kind(own.kind),
                    own.text,
                    own.sender,
                    own.receivers,
                    edges,
                    views
                ]));
            }
        }
    }
    let windows = story
        .allowed
        .iter()
        .map(|it| json!({ "text": it.text, "when": it.when, "sender": it.sender }));
    let lines = story.lines.iter().map(|(span, remark)| {
        json!({ "place": span.to_string(), "remark": remark, "text": crate::draw::one_line(span.text()) })
    });
    let mut data = json!({
        "omitted": story.omitted,
        "offence": story.moments.iter().position(|moment| moment.offends),
        "variables": variables.iter().map(|it| short_name(network, &it.name)).collect::<Vec<_>>(),
        "marks": marks,
        "windows": windows.collect::<Vec<_>>(),
        "lines": lines.collect::<Vec<_>>(),
    });
    // `json!` would copy these, and they can be long.
    (data["moments"], data["states"]) = (moments.into(), states.into());
    data
}

fn kind(kind: Kind) -> &'static str {
    match kind {
        Kind::Action(Direction::Input) => "input",
        Kind::Action(Direction::Output) => "output",
        Kind::Action(Direction::Internal) => "internal",
        Kind::Start | Kind::Silence => "quiet",
        Kind::Misbehaviour => "trouble",
        Kind::Deadline => "missed",
    }
}
