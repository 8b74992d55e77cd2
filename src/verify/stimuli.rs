//! Which inputs a test may send and when, in a form that outlasts the models.
//!
//! It is all the code of the specification and of its context, but for what only says which outputs
//! are right. The constants in guards are kept apart, so that tighter ones can be recognised.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use tioco_model::{
    BinOp, Condition, Direction, Edge, Expr, Footprint, Network, Process, Urgency, Visitor,
};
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
        let specification = (without_verdicts(models.specification.clone()), false);
        let context = models.environment.clone().map(|context| (context, true));
        let shapes = [specification].into_iter().chain(context);
        let shapes = shapes.map(|(network, is_context)| shape(network, is_context, &mut limits));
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
        let forks = forks(process);
        for edge in &mut process.edges {
            if is_judged[edge.port as usize] && !forks.contains(&(edge.source, edge.port)) {
                (edge.guard, edge.sends, edge.urgency) =
                    (Condition::TRUE, Vec::new(), Urgency::Lazy);
            }
        }
    }
    specification
}

/// The states and ports at which guards decide what comes next, and so which inputs may follow.
fn forks(process: &Process) -> HashSet<(u32, u32)> {
    let mut firsts = HashMap::new();
    let is_fork = |edge: &&Edge| {
        let effect = (edge.target, fingerprint(&edge.updates));
        *firsts.entry((edge.source, edge.port)).or_insert(effect.clone()) != effect
    };
    process.edges.iter().filter(is_fork).map(|edge| (edge.source, edge.port)).collect()
}

/// Leaves out the spans, whose hash is that of all the text within them.
fn shape(mut network: Network, is_context: bool, limits: &mut Vec<i64>) -> Option<String> {
    let code = Footprint::of(&network, |code| {
        network.initially.iter().for_each(|(condition, _)| code.expr(condition));
        network.processes.iter().for_each(|process| code.process(process));
    });
    (!code.calls_external).then_some(())?;
    // With these, a guard also allows something by being false.
    let mut syncs = network.syncs.iter();
    let is_monotone = !network.has_priorities()
        && syncs.all(|it| !it.urgent && it.participants.iter().all(|it| !it.optional));
    let mut processes = Vec::new();
    for process in &mut network.processes {
        // So does one that sets a deadline. And an input has to be specified in every possible
        // state, so a specification allows more where it has lost a way to choose.
        let forks = forks(process);
        let edges = process.edges.iter_mut().filter(|edge| {
            let is_input = process.ports[edge.port as usize].direction == Direction::Input;
            match is_context {
                true => is_input || edge.urgency == Urgency::Lazy,
                false => is_input && !forks.contains(&(edge.source, edge.port)),
            }
        });
        let locations = process.locations.iter_mut().filter(|_| is_context);
        let conditions = edges.map(|it| &mut it.guard).chain(locations.map(|it| &mut it.invariant));
        conditions.filter(|_| is_monotone).for_each(|condition| take_limits(condition, limits));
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
