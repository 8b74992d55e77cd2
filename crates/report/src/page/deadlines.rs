//! Measured response times, gathered for each edge that has a deadline.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tioco_model::time::format_duration;
use tioco_model::{Nanos, Network};

use crate::story::Response;

/// Bars across the allowed window. One more at each end holds what came earlier or later.
const BARS: usize = 50;

/// By process and by where the edge is written.
#[derive(Default)]
pub(super) struct Deadlines(BTreeMap<(u32, usize), Histogram>);

struct Histogram {
    counts: Vec<u64>,
    /// The one that used the largest share of its window.
    closest: Response,
    /// Whether the window depends on data.
    varies: bool,
}

fn share(response: &Response) -> f64 {
    1.0 - response.margin() as f64 / (response.bound - response.opens).max(1) as f64
}

/// The first four digits.
fn roughly(time: Nanos) -> String {
    let unit = Nanos::pow(10, time.max(1).ilog10().saturating_sub(3));
    format_duration(time - time % unit)
}

impl Deadlines {
    pub fn add(&mut self, network: &Network, response: Response) {
        let edge =
            &network.processes[response.edge.process as usize].edges[response.edge.edge as usize];
        let own =
            self.0.entry((response.edge.process, edge.span.range().start)).or_insert_with(|| {
                Histogram { counts: vec![0; BARS + 2], closest: response, varies: false }
            });
        own.counts[match response.took {
            took if took < response.opens => 0,
            took if took > response.bound => BARS + 1,
            _ => 1 + ((share(&response) * BARS as f64) as usize).min(BARS - 1),
        }] += 1;
        own.varies |= (response.opens, response.bound) != (own.closest.opens, own.closest.bound);
        if share(&response) > share(&own.closest) {
            own.closest = response;
        }
    }

    /// The thinnest margins come first, apart from those that leave no choice of time.
    pub fn data(&self, network: &Network) -> Vec<Value> {
        let is_punctual = |it: &Response| it.opens == it.bound && it.margin() >= 0;
        let urgency =
            |it: &Histogram| if is_punctual(&it.closest) { -1.0 } else { share(&it.closest) };
        let mut all: Vec<_> = self.0.values().collect();
        all.sort_by(|a, b| urgency(b).total_cmp(&urgency(a)));
        let data = |Histogram { counts, closest, varies }: &Histogram| {
            let process = &network.processes[closest.edge.process as usize];
            let edge = &process.edges[closest.edge.edge as usize];
            let written = tioco_lang::quote_edge(&edge.span).map(|edge| edge.label);
            json!({
                "label": written.unwrap_or_else(|| process.ports[edge.port as usize].name.clone()),
                "place": format!("{}.{}, {}", process.name, process.locations[edge.source as usize].name, edge.span),
                "counts": counts,
                "varies": varies,
                "punctual": is_punctual(closest),
                "opens": format_duration(closest.opens),
                "share": share(closest),
                "took": roughly(closest.took),
                "bound": format_duration(closest.bound),
                "margin": roughly(closest.margin().abs()),
            })
        };
        all.into_iter().map(data).collect()
    }
}
