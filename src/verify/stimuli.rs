//! Which inputs a test may send and when, in a form that outlasts the models.
//!
//! It is all the code of the specification and of its context, but for what only says which outputs
//! are right. The constants in guards are kept apart, so that tighter ones can be recognised.

use serde::{Deserialize, Serialize};
use tioco_model::{BinOp, Condition, Direction, Expr, Footprint, Network, Urgency, Visitor};
use tioco_run::Models;

use super::cache::fingerprint;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stimuli {
    /// Stands for the code without those constants.
    shape: String,
    /// Signed so that a larger one allows more.
    limits: Vec<i64>,
}

impl Stimuli {
    /// `None` if they depend on an `extern fn`, which can change unnoticed.
    pub fn of(models: &Models) -> Option<Self> {
        let mut limits = Vec::new();
        let networks = [without_verdicts(models.specification.clone())];
        let networks = networks.into_iter().chain(models.environment.clone());
        let shapes = networks.map(|network| shape(network, &mut limits));
        Some(Self { shape: fingerprint(&shapes.collect::<Option<Vec<_>>>()?), limits })
    }

    pub fn are_among(&self, earlier: &Self) -> bool {
        self.shape == earlier.shape
            && self.limits.iter().zip(&earlier.limits).all(|(now, then)| now <= then)
    }
}

/// Without the values, windows and deadlines of its outputs, which the traces are judged by.
fn without_verdicts(mut specification: Network) -> Network {
    let Network { syncs, actions, processes, .. } = &specification;
    let mut is_judged: Vec<_> = processes.iter().map(|it| vec![true; it.ports.len()]).collect();
    for sync in syncs {
        let is_output = sync.action.is_some_and(|it| actions[it].direction == Direction::Output);
        for member in &sync.participants {
            is_judged[member.process as usize][member.port as usize] &= is_output;
        }
    }
    for (index, is_judged) in is_judged.into_iter().enumerate() {
        let process = &specification.processes[index];
        // An invariant may also hurry an internal step, or refuse the input that leads to it.
        let mut only_hurries_outputs = vec![true; process.locations.len()];
        for edge in process.edges.iter().filter(|edge| !is_judged[edge.port as usize]) {
            let invariant = &process.locations[edge.target as usize].invariant;
            let tested = Footprint::of(&specification, |code| code.condition(invariant));
            let set =
                Footprint::of(&specification, |code| code.statements(&edge.updates)).clock_writes;
            only_hurries_outputs[edge.target as usize] &=
                tested.reads.is_empty() && tested.clock_reads.is_subset(&set);
            only_hurries_outputs[edge.source as usize] &=
                process.ports[edge.port as usize].direction == Direction::Input;
        }
        let process = &mut specification.processes[index];
        for (location, _) in
            process.locations.iter_mut().zip(only_hurries_outputs).filter(|it| it.1)
        {
            location.invariant = Condition::TRUE;
        }
        for edge in process.edges.iter_mut().filter(|edge| is_judged[edge.port as usize]) {
            (edge.guard, edge.sends, edge.urgency) = (Condition::TRUE, Vec::new(), Urgency::Lazy);
        }
    }
    specification
}

/// Leaves out the spans, whose hash is that of all the text within them.
fn shape(mut network: Network, limits: &mut Vec<i64>) -> Option<String> {
    let code = Footprint::of(&network, |code| {
        network.initially.iter().for_each(|(condition, _)| code.expr(condition));
        network.processes.iter().for_each(|process| code.process(process));
    });
    (!code.calls_external).then_some(())?;
    // With these, and with an eager edge, a guard also allows something by being false.
    let mut syncs = network.syncs.iter();
    let is_monotone = network.processes.iter().all(|process| process.priority == 0)
        && syncs.all(|it| {
            !it.urgent && it.priority == 0 && it.participants.iter().all(|it| !it.optional)
        });
    let mut processes = Vec::new();
    for process in &mut network.processes {
        let edges = process.edges.iter_mut().filter(|edge| edge.urgency != Urgency::Eager);
        let invariants = process.locations.iter_mut().map(|location| &mut location.invariant);
        for condition in edges.map(|edge| &mut edge.guard).chain(invariants).filter(|_| is_monotone)
        {
            take_limits(condition, limits);
        }
        let locations =
            process.locations.iter().map(|it| (it.initial, it.stay, &it.invariant, &it.stopped));
        let edges = process.edges.iter().map(|it| {
            (it.source, it.port, it.target, it.frame, &it.guard, &it.sends, &it.updates, it.urgency)
        });
        let code = (Vec::from_iter(locations), Vec::from_iter(edges));
        processes.push(fingerprint(&(process.slot, process.priority, code)));
    }
    let Network { time_unit, slots, scratch, syncs, .. } = &network;
    let actions =
        Vec::from_iter(network.actions.iter().map(|it| (&it.name, it.direction, &it.parameters)));
    let variables = Vec::from_iter(network.variables.iter().map(|it| &it.initial));
    let store = (slots, scratch, variables, &network.initially, &network.functions);
    Some(fingerprint(&(time_unit, store, actions, syncs, processes)))
}

fn take_limits(condition: &mut Condition, limits: &mut Vec<i64>) {
    match condition {
        Condition::All(parts) | Condition::Any(parts) => {
            parts.iter_mut().for_each(|part| take_limits(part, limits))
        }
        Condition::Clock(bound) => {
            if let Expr::Const(limit) = &mut bound.limit {
                limits.push(std::mem::take(limit));
            }
        }
        Condition::Data(test) => take_thresholds(test, limits),
    }
}

fn take_thresholds(test: &mut Expr, limits: &mut Vec<i64>) {
    let Expr::Binary(op, operands) = test else { return };
    match (op, &mut **operands) {
        (BinOp::And | BinOp::Or, both) => {
            both.iter_mut().for_each(|part| take_thresholds(part, limits))
        }
        (BinOp::Lt | BinOp::Le, [_, Expr::Const(most)])
        | (BinOp::Gt | BinOp::Ge, [Expr::Const(most), _]) => limits.push(std::mem::take(most)),
        (BinOp::Gt | BinOp::Ge, [_, Expr::Const(least)])
        | (BinOp::Lt | BinOp::Le, [Expr::Const(least), _]) => limits.push(!std::mem::take(least)),
        _ => {}
    }
}
