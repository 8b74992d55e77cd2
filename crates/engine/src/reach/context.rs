//! What a tester needs to know about a component's context.

use std::cell::{Cell, RefCell};

use tioco_model::Network;
use tioco_solve::Solver;

use super::abstraction::Fidelity;
use super::fit::successors;
use super::search::Search;
use super::space::{Space, Unpacked};
use super::{Limits, classes, refining};
use crate::semantics::Move;

const WORK: usize = 100_000_000;

/// Lets the hidden steps of a context choose one value of each class that can be told apart, so
/// that a tester has few states to keep track of. Its visible behaviour stays the same.
pub fn narrow_hidden_choices(context: &mut Network) {
    classes::keep_hidden_representatives(context);
}

/// For each edge of each process of the specification, whether it can be taken in the environment.
/// `None` if that takes too long to find out.
pub fn edges_in_use(
    specification: &Network,
    environment: &Network,
    solver: &Solver,
) -> Option<Vec<Vec<bool>>> {
    let both = vec![specification.clone(), environment.clone()];
    let both = Network::parallel(&specification.name, &specification.span, both).ok()?;
    let ration = successors(&both, WORK);
    let mut space = Space::new(both, &mut [], Fidelity::Reachability, solver.clone());
    let taken: Vec<_> =
        specification.processes.iter().map(|it| vec![false; it.edges.len()]).collect();
    let (left, taken) = (Cell::new(taken.iter().map(Vec::len).sum::<usize>()), RefCell::new(taken));
    let mut explore = |limits: &mut Limits| {
        let inspect = |_: &Search, _: &mut Space, _: &mut Limits, _, _: &Unpacked| {
            Ok((left.get() == 0).then_some(()))
        };
        let note = |step: &Move| {
            for id in &step.edges {
                if let Some(own) = taken.borrow_mut().get_mut(id.process as usize) {
                    let was_taken = std::mem::replace(&mut own[id.edge as usize], true);
                    left.set(left.get() - usize::from(!was_taken));
                }
            }
        };
        Search::new(&mut space)?.run(&mut space, limits, inspect, note)
    };
    Limits::default().rationed(ration, |limits| refining(|| explore(limits))).ok()?;
    Some(taken.into_inner())
}
