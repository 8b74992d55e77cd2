//! Queries over a TChecker model.

use std::collections::BTreeMap;
use std::sync::Arc;

use tioco_model::{
    Address, BinOp, ClockRef, Diagnostic, Expr, Network, Place, Query, Source, Type,
};

use crate::clike::lower::{Instance, Lowering, Mode, Ty, Value};
use crate::clike::syntax::{Dialect, Notes};

/// Reads a query in UPPAAL's syntax about a network that [`read`](super::read) gave. It may name
/// labels, `Process.location`, variables and clocks.
pub fn query(network: &Network, text: &Arc<Source>) -> Result<Query, Diagnostic> {
    let mut outline = Network::new(&network.name, &network.span);
    outline.slots.clone_from(&network.slots);
    outline.processes = network.processes.iter().map(without_edges).collect();
    let mut lowering = Lowering::new(outline, Dialect::Query, Notes::default());
    for (index, process) in network.processes.iter().enumerate() {
        lowering
            .instances
            .insert(process.name.clone(), Instance { process: index, scopes: Vec::new() });
    }
    for (name, value) in variables(network).chain(clocks(network)).chain(labels(network)) {
        lowering.rebind(name.into(), value);
    }
    let query = lowering.query(text)?;
    match lowering.network.scratch.is_empty() {
        true => Ok(query),
        false => Err(crate::clike::unsupported(
            "queries that need working storage, such as `abs` of an expression,",
            &tioco_model::Span::new(text, 0..text.text.len()),
        )),
    }
}

fn without_edges(process: &tioco_model::Process) -> tioco_model::Process {
    tioco_model::Process { edges: Vec::new(), ..process.clone() }
}

fn variables(network: &Network) -> impl Iterator<Item = (&str, Value)> {
    fn ty(model: &Type) -> Option<Ty> {
        match model {
            Type::Int { lo, hi } => Some(Ty::Int(*lo, *hi)),
            Type::Array(element, length) => Some(Ty::array(ty(element)?, 0, *length as usize)),
            _ => None,
        }
    }
    network.variables.iter().filter_map(|variable| {
        let place = Place::new(Address::State(variable.slot), variable.ty.width());
        Some((variable.name.as_str(), Value::Data(place, ty(&variable.ty)?, Mode::ReadOnly)))
    })
}

fn clocks(network: &Network) -> impl Iterator<Item = (&str, Value)> {
    fn family(clock: &tioco_model::Clock) -> &str {
        clock.name.split('[').next().unwrap_or_default()
    }
    let mut base = 1;
    network.clocks.chunk_by(|a, b| family(a) == family(b)).map(move |clocks| {
        let ty = if clocks.len() == 1 { Ty::Clock } else { Ty::array(Ty::Clock, 0, clocks.len()) };
        let first = ClockRef { base, extent: clocks.len() as u32, offset: None };
        base += first.extent;
        (family(&clocks[0]), Value::Clocks(first, ty))
    })
}

fn labels(network: &Network) -> impl Iterator<Item = (&str, Value)> {
    let mut places: BTreeMap<&str, Vec<Expr>> = BTreeMap::new();
    for process in &network.processes {
        for (index, location) in (0..).zip(&process.locations) {
            let is_here =
                Expr::binary(BinOp::Eq, Place::state(process.slot).load(), Expr::Const(index));
            for label in &location.labels {
                places.entry(label).or_default().push(is_here.clone());
            }
        }
    }
    places.into_iter().map(|(label, tests)| (label, Value::Int(Expr::any(tests))))
}
