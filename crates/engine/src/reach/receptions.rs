//! Unspecified receptions: a component may send what a receiver has no edge for.

use tioco_model::{ActionId, Condition, Diagnostic, Direction, Message, Network, Participant};
use tioco_zones::{Dbm, Federation};

use super::search::{Search, untimed};
use super::space::{Space, Unpacked};
use super::{Finding, Stop, concretise};
use crate::Halt;
use crate::semantics::{Breadth, Clauses, EdgeId, Effect, Move, Semantics};

pub(super) struct Listener {
    /// The same network, except that receivers may stay out. Its moves show all that can be sent.
    pub lenient: Semantics,
    /// By sync, the receivers that have to accept.
    receivers: Vec<Vec<Participant>>,
    reported: Vec<(EdgeId, u32)>,
    offers: Vec<Move>,
    /// Whether a receiver was let off because it had an internal step to take first.
    pub has_excused: bool,
}

impl Listener {
    /// For the actions that are `judged`; `None` if there is nothing to check.
    pub fn new(semantics: &Semantics, judged: impl Fn(ActionId) -> bool) -> Option<Self> {
        let mut network = semantics.network().clone();
        let direction = |member: &Participant| {
            semantics.network().processes[member.process as usize].ports[member.port as usize]
                .direction
        };
        let mut receivers = Vec::new();
        for sync in &mut network.syncs {
            let is_sent = sync.participants.first().map(direction) == Some(Direction::Output)
                && sync.action.is_some_and(&judged);
            let must_accept = |member: &&mut Participant| {
                is_sent && !member.optional && direction(member) == Direction::Input
            };
            let bound = sync.participants.iter_mut().filter(must_accept).map(|member| {
                member.optional = true;
                *member
            });
            receivers.push(bound.collect::<Vec<_>>());
        }
        receivers.iter().any(|own| !own.is_empty()).then(|| Self {
            lenient: Semantics::new(network, semantics.solver().clone()),
            receivers,
            reported: Vec::new(),
            offers: Vec::new(),
            has_excused: false,
        })
    }

    pub fn inspect(
        &mut self,
        search: &Search,
        space: &mut Space,
        node: u32,
        at: &Unpacked,
        faults: &mut Vec<Finding>,
    ) -> Result<(), Stop> {
        let is_heard = |sync: u32| !self.receivers[sync as usize].is_empty();
        self.lenient.moves_where(&at.state, Breadth::Exact, is_heard, &mut self.offers)?;
        space.abstraction.admit(self.offers.iter().flat_map(|offer| &offer.guard))?;
        for offer in &self.offers {
            let receivers = &self.receivers[offer.sync as usize];
            let Some(receiver) = doubtful(&space.semantics, offer, receivers) else { continue };
            if self.reported.contains(&(offer.edges[0], receiver.process)) {
                continue;
            }
            let mut refused = |semantics: &mut Semantics, state: &[i64], zone: &Dbm| {
                refused(semantics, state, zone, (offer, receiver.process), &mut self.has_excused)
            };
            if refused(&mut space.semantics, &at.state, &at.zone)?.is_empty() {
                continue;
            }
            let path = search.path(space, node)?;
            let run = concretise(&mut space.semantics, &path.start, &path.moves, refused)?;
            let run = run.ok_or_else(|| untimed(space, "to an unspecified reception"))?;
            faults.push(Finding {
                diagnostic: describe(space.network(), &at.state, offer, receiver),
                run,
            });
            self.reported.push((offer.edges[0], receiver.process));
        }
        Ok(())
    }

    /// Whether a receiver stays out of a move of `lenient`.
    pub fn is_unheard(&self, offer: &Move) -> bool {
        let joins =
            |member: &Participant| offer.edges.iter().any(|id| id.process == member.process);
        !self.receivers[offer.sync as usize].iter().all(joins)
    }

    /// The fault, if a move of `lenient` is refused at this valuation, with the refusing process.
    pub fn refusal(
        &mut self,
        semantics: &mut Semantics,
        (state, clocks): (&[i64], &[i64]),
        offer: &Move,
    ) -> Result<Option<(Diagnostic, u32)>, Halt> {
        let receivers = &self.receivers[offer.sync as usize];
        let Some(receiver) = doubtful(semantics, offer, receivers) else { return Ok(None) };
        let (point, refusal) = (Dbm::point(clocks), (offer, receiver.process));
        let is_refused = !refused(semantics, state, &point, refusal, &mut false)?.is_empty();
        let fault = || (describe(semantics.network(), state, offer, receiver), receiver.process);
        Ok(is_refused.then(fault))
    }
}

/// A receiver that stays out of `offer`, or else one whose edge an invariant may forbid.
fn doubtful(semantics: &Semantics, offer: &Move, receivers: &[Participant]) -> Option<Participant> {
    let edge = |member: &Participant| offer.edges.iter().find(|id| id.process == member.process);
    let is_limited = |&id: &EdgeId| {
        let locations = &semantics.network().processes[id.process as usize].locations;
        !locations[semantics.edge(id).target as usize].invariant.is_true()
    };
    let absent = receivers.iter().find(|member| edge(member).is_none());
    absent.or_else(|| receivers.iter().find(|member| edge(member).is_some_and(is_limited))).copied()
}

/// The valuations of `zone` at which the sender may make `offer` and the network cannot take it.
fn refused(
    semantics: &mut Semantics,
    state: &[i64],
    zone: &Dbm,
    (offer, receiver): (&Move, u32),
    has_excused: &mut bool,
) -> Result<Federation, Halt> {
    let mut refused = Federation::empty(zone.dim());
    let (Some(zone), Some(action)) = (offer.within(zone), semantics.action_of(offer.sync)) else {
        return Ok(refused);
    };
    let (mut moves, mut effect, sender) = (Vec::new(), Effect::default(), offer.edges[0]);
    semantics.moves_with(state, &Message { action, values: offer.values.clone() }, &mut moves)?;
    moves.retain(|step| step.edges[0] == sender);
    for zone in semantics.disabled(state, &zone, &moves, &mut effect)? {
        for allowed in sender_allows(semantics, state, offer)? {
            let mut part = zone.clone();
            part.constrain_all(&allowed);
            refused.add(part);
        }
    }
    if refused.is_empty() {
        return Ok(refused);
    }
    // A receiver that must leave at once by an internal step answers from the state after it.
    semantics.internal_moves(state, Breadth::Exact, &mut moves)?;
    let involves = |step: &Move, process| step.edges.iter().any(|id| id.process == process);
    moves.retain(|step| involves(step, receiver) && !involves(step, sender.process));
    let mut waiting = Federation::from(zone.clone());
    for id in moves.iter().flat_map(|step| &step.edges) {
        waiting.intersect(&semantics.delay_rules_of(state, id.process)?.can_wait(&zone));
    }
    waiting.union(&semantics.disabled(state, &zone, &moves, &mut effect)?);
    *has_excused |= !waiting.includes(&refused);
    refused.intersect(&waiting);
    Ok(refused)
}

/// Where the invariants of their own targets let the sender and its controllers go on.
fn sender_allows(semantics: &mut Semantics, state: &[i64], offer: &Move) -> Result<Clauses, Halt> {
    let (mut alone, mut invariant) = (offer.clone(), Condition::TRUE);
    alone.edges.retain(|id| {
        let (process, edge) =
            (&semantics.network().processes[id.process as usize], semantics.edge(*id));
        let sends = process.ports[edge.port as usize].direction == Direction::Output;
        if sends {
            invariant =
                invariant.clone().and(process.locations[edge.target as usize].invariant.clone());
        }
        sends
    });
    let (span, mut effect) = (semantics.edge(offer.edges[0]).span.clone(), Effect::default());
    semantics.fire(state, &alone, &mut effect)?;
    let invariant = semantics.clauses(&effect.state, &invariant, &span)?;
    Ok(invariant.iter().map(|clause| effect.before(clause)).collect())
}

fn describe(network: &Network, state: &[i64], offer: &Move, member: Participant) -> Diagnostic {
    let sender = &network.processes[offer.edges[0].process as usize];
    let receiver = &network.processes[member.process as usize];
    let here = state[receiver.slot as usize] as u32;
    let location = &receiver.locations[here as usize];
    let sent = network.syncs[offer.sync as usize].action.map_or(String::new(), |action| {
        network.actions[action].to_line(&offer.values, &network.literals)
    });
    let message = format!(
        "unspecified reception: `{}` may send `{sent}` when `{}`, in `{}`, does not accept it",
        sender.name, receiver.name, location.name
    );
    let error = Diagnostic::error(message)
        .at(&sender.edges[offer.edges[0].edge as usize].span, "sent here");
    match receiver.edges.iter().find(|edge| (edge.source, edge.port) == (here, member.port)) {
        Some(edge) => error.at(&edge.span, "not with these values or at that time"),
        None => error.at(&location.span, "no edge for it here"),
    }
}
