//! The games take a step for progress, so they miss a model that stops time by endless steps.

use tioco_model::{Direction, Network, Process};
use tioco_solve::Solver;

use super::Outcome;
use crate::Halt;
use crate::graph::components;
use crate::reach::{Limits, Receptions, check_model};

/// Holds if `network` cannot be caught in endless steps of its own within a bounded time.
pub fn keeps_time_going(network: &Network, limits: &mut Limits) -> Outcome {
    let mut own_ports: Vec<_> =
        network.processes.iter().map(|it| vec![false; it.ports.len()]).collect();
    for sync in &network.syncs {
        if sync.action.is_none_or(|action| network.actions[action].direction != Direction::Input) {
            for member in &sync.participants {
                own_ports[member.process as usize][member.port as usize] = true;
            }
        }
    }
    if !network.processes.iter().zip(&own_ports).any(|(process, ports)| can_loop(process, ports)) {
        return Ok(());
    }
    let health = check_model(network, Receptions::MayBlock, &Solver::new(), limits);
    let fault = health.faults.first().map(|fault| fault.diagnostic.to_string());
    match fault.or(health.unknown) {
        None => Ok(()),
        Some(why) => {
            let name = &network.name;
            let reason =
                format!("no run breaks the specification, but `{name}` may stop time: {why}");
            Err(Halt::limit(reason).into())
        }
    }
}

fn can_loop(process: &Process, ports: &[bool]) -> bool {
    let edges = || process.edges.iter().filter(|edge| ports[edge.port as usize]);
    let mut successors = vec![Vec::new(); process.locations.len()];
    edges().for_each(|edge| successors[edge.source as usize].push(edge.target as usize));
    let component = components(&successors);
    edges().any(|edge| component[edge.source as usize] == component[edge.target as usize])
}
