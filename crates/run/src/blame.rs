//! Which component of a system broke its specification first.

use std::collections::BTreeSet;

use tioco_engine::estimate::{Offence, StateView};
use tioco_engine::semantics::{Effect, Semantics};
use tioco_model::{ActionId, Direction, Message, Network, Participant, Process, Role, Span};
use tioco_zones::{Bound, Dbm};

use crate::{Finding, Judge};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Blame {
    Component(String),
    /// One of these, whose messages to each other are hidden.
    Among(Vec<String>),
    /// The sender kept to its specification, and sent what the receiver's does not accept.
    Misfit {
        sender: String,
        receiver: String,
    },
}

/// Blames a failure of a run that `judge` followed as a whole. A network allows a run exactly if
/// each process allows its share, so the first event that the whole refuses is the first offence
/// of any process. `None` if there is no failure, or only one part.
pub fn blame(judge: &Judge, finding: &Finding) -> Option<Blame> {
    let (network, semantics) = (judge.network(), judge.estimate().semantics());
    let violation = finding.violation().filter(|_| finding.is_failure())?;
    if network.processes.iter().filter(|process| !process.observer).count() < 2 {
        return Blame::of(
            answerers(network.processes.first()?, violation.states.first()?)?.clone(),
        );
    }
    let name = |process: u32| network.processes[process as usize].name.clone();
    let suspects = match &violation.offence {
        Offence::Unexpected { record, .. } => {
            let message = record.message()?;
            if let Some((sender, receiver)) = misfit(semantics, message, &violation.states) {
                return Some(Blame::Misfit { sender: name(sender), receiver: name(receiver) });
            }
            senders(network, message.action)
        }
        Offence::Overdue { span, .. } => match late(semantics, violation.states.first()?, span)? {
            own if network.processes[own as usize].role != Role::Controller => [own].into(),
            _ => senders(network, violation.expected.first()?.action),
        },
        Offence::TimeLock { .. } | Offence::Unspecified { .. } => return None,
    };
    Blame::of(with_unseen_partners(network, suspects).into_iter().map(name).collect())
}

impl Blame {
    fn of(mut names: Vec<String>) -> Option<Self> {
        if names.len() > 1 { Some(Self::Among(names)) } else { names.pop().map(Self::Component) }
    }
}

/// In a product of Mealy machines, those that owe the answer to the last input.
fn answerers<'a>(product: &'a Process, view: &StateView) -> Option<&'a Vec<String>> {
    let here = view.state[product.slot as usize] as u32;
    product.answerers.get(product.edges.iter().find(|edge| edge.target == here)?.port as usize)
}

fn direction(network: &Network, member: &Participant) -> Direction {
    network.processes[member.process as usize].ports[member.port as usize].direction
}

fn senders(network: &Network, action: ActionId) -> BTreeSet<u32> {
    let ways = network.syncs.iter().filter(|sync| sync.action == Some(action));
    let members = ways.flat_map(|sync| &sync.participants);
    // A controller only restricts what another process sends.
    let members =
        members.filter(|it| network.processes[it.process as usize].role != Role::Controller);
    members.filter(|it| direction(network, it) == Direction::Output).map(|it| it.process).collect()
}

/// A process that may send the message in one of these states, and one that does not receive it.
fn misfit(semantics: &Semantics, message: &Message, states: &[StateView]) -> Option<(u32, u32)> {
    let (network, mut lenient) = (semantics.network(), semantics.network().clone());
    let is_receiver = |it: &Participant| !it.optional && direction(network, it) == Direction::Input;
    for member in lenient.syncs.iter_mut().flat_map(|sync| &mut sync.participants) {
        member.optional |= is_receiver(member);
    }
    let mut lenient = Semantics::new(lenient, semantics.solver().clone());
    let (mut offers, mut effect) = (Vec::new(), Effect::default());
    for view in states {
        let mut zone = Dbm::zero(network.dimension());
        (1..network.dimension()).for_each(|clock| zone.free(clock));
        for &(clock, window) in &view.clocks {
            zone.constrain_all(&window.constraints(clock));
        }
        lenient.moves_with(&view.state, message, &mut offers).ok()?;
        for offer in &offers {
            let members = &network.syncs[offer.sync as usize].participants;
            let stays_out = |it: &&Participant| {
                is_receiver(it) && offer.edges.iter().all(|edge| edge.process != it.process)
            };
            if let Some(receiver) = members.iter().find(stays_out)
                && lenient.fire(&view.state, offer, &mut effect).is_ok()
                && effect.enabling(offer).any(|clause| zone.clone().constrain_all(&clause))
            {
                return Some((offer.edges[0].process, receiver.process));
            }
        }
    }
    None
}

/// The process whose deadline is written at `span`. Of replicas, it is the one that can wait least.
fn late(semantics: &Semantics, view: &StateView, span: &Span) -> Option<u32> {
    let (network, mut semantics) = (semantics.network(), semantics.clone());
    let has_it = |&process: &u32| {
        let own = &network.processes[process as usize];
        let here = view.state[own.slot as usize] as u32;
        own.locations[here as usize].span == *span
            || own.edges.iter().any(|edge| edge.source == here && edge.span == *span)
    };
    let mut clocks = vec![0; network.dimension()];
    view.clocks.iter().for_each(|&(clock, window)| clocks[clock] = window.first());
    (0..network.processes.len() as u32).filter(has_it).min_by_key(|&process| {
        let rules = semantics.delay_rules_of(&view.state, process);
        rules.map_or(Bound::INFINITY, |rules| rules.longest_delay(&clocks))
    })
}

/// A process that acts on hidden messages may only be passing on another's fault.
fn with_unseen_partners(network: &Network, mut suspects: BTreeSet<u32>) -> BTreeSet<u32> {
    let is_hidden = |action: ActionId| !network.actions[action].is_visible();
    let mut waiting: Vec<_> = suspects.iter().copied().collect();
    while let Some(suspect) = waiting.pop() {
        for sync in network.syncs.iter().filter(|sync| sync.action.is_none_or(is_hidden)) {
            let members = || sync.participants.iter().map(|member| member.process);
            if members().any(|process| process == suspect) {
                let partners = members().filter(|&it| !network.processes[it as usize].observer);
                waiting.extend(partners.filter(|&partner| suspects.insert(partner)));
            }
        }
    }
    suspects
}
