//! Turning a finding into a timed trace and a message.

use tioco_model::time::format_duration;
use tioco_model::{
    Diagnostic, Direction, Message, Nanos, Network, Observed, Participant, Record, Reset, Span,
    Trace, Values,
};
use tioco_zones::{Dbm, Federation};

use super::Counterexample;
use super::delays::{origins, timed};
use super::product::{Choice, IMPLEMENTATION, Key, Meeting, Offer, Product, SPECIFICATION};
use super::search::{Fault, Finding, any_of};
use super::side::INTERNAL;
use crate::Halt;
use crate::reach::{Event, timestamps};
use crate::semantics::{Breadth, Move};

/// Valuations at an event of the path, with the delay before it on the spare clock.
struct Link {
    zone: Dbm,
    /// The link at the event before.
    previous: usize,
}

/// Where a fault shows at the end of a path.
struct Scene {
    zone: Dbm,
    message: Option<(u32, Values)>,
    /// The steps at fault, with their sides.
    steps: Vec<(usize, u32)>,
}

/// The end of a path, with its times.
struct Ending<'a> {
    product: &'a mut Product,
    key: Key,
    scene: Scene,
    /// When each clock would have been zero.
    zeros: Vec<i128>,
    times: Vec<Nanos>,
    alphabet: Network,
}

pub fn explain(product: &mut Product, finding: &Finding) -> Result<Counterexample, Halt> {
    let (mut key, mut offers) = (finding.start, Vec::new());
    let mut entries = vec![Dbm::zero(product.dim)];
    let (mut layers, mut messages) = (Vec::new(), Vec::new());
    for &choice in &finding.choices {
        product.offers(key, &mut offers)?;
        let offer = offers
            .iter()
            .find(|it| it.steps[it.leader].contains(&choice[it.leader]))
            .ok_or_else(lost)?;
        let links = follow(product, key, offer, choice, &entries);
        entries = links.iter().map(|link| link.zone.clone()).collect();
        let targets = entries.iter_mut().map(|zone| product.take(key, choice, zone));
        key = targets.last().ok_or_else(lost)??;
        messages.push((offer.label, offer.values.clone()));
        layers.push(links);
    }
    product.offers(key, &mut offers)?;
    let mut scenes = entries.iter().enumerate();
    let (mut link, scene) = scenes
        .find_map(|(link, entry)| Some((link, scene(product, key, &offers, entry, finding.fault)?)))
        .ok_or_else(lost)?;
    let mut zones = Vec::new();
    for layer in layers.iter().rev() {
        zones.push(&layer[link].zone);
        link = layer[link].previous;
    }
    zones.reverse();
    let (times, zeros) = schedule(product, &zones, &finding.choices, &scene.zone)?;

    let last = scene.message.clone().map_or(Observed::Silence, observed);
    let seen = messages.into_iter().zip(&times[1..]).filter(|((label, _), _)| *label != INTERNAL);
    let mut records: Vec<_> =
        seen.map(|(message, &time)| Record::at(time, observed(message))).collect();
    records.push(Record::at(times[times.len() - 1], last));
    let alphabet = alphabet(product);
    let mut ending = Ending { product, key, scene, zeros, times, alphabet };
    let reason = ending.reason(finding.fault)?;
    Ok(Counterexample {
        reason,
        run: Some((ending.alphabet, Trace { records, ..Trace::default() })),
    })
}

/// The times of the start, of each choice and of the end; and when each clock would have been zero.
fn schedule(
    product: &Product,
    zones: &[&Dbm],
    choices: &[Choice],
    end: &Dbm,
) -> Result<(Vec<Nanos>, Vec<i128>), Halt> {
    let restart = Reset { clock: product.dim as u32 - 1, source: 0, value: 0 };
    let resets = |&choice: &Choice| product.resets(choice).copied().chain([restart]).collect();
    let resets: Vec<Vec<Reset>> = choices.iter().map(resets).collect();
    let mut events = Vec::new();
    for (index, zone) in zones.iter().chain([&end]).enumerate() {
        events.push(Event::Delay(&[]));
        events.extend(zone.constraints().into_iter().map(Event::Holds));
        events.extend(resets.get(index).map(|resets| Event::Move(resets)));
    }
    let semantics = &product.sides[IMPLEMENTATION].semantics;
    let too_fine =
        || Halt::limit("the only fault that was found needs times finer than a nanosecond");
    let (moves, end) = timestamps(semantics, &events)?.ok_or_else(too_fine)?;
    let mut zeros = vec![0; product.dim];
    for (resets, &time) in resets.iter().zip(&moves) {
        zeros[0] = time.into();
        for reset in resets {
            let value = i128::from(reset.value) * i128::from(semantics.network().time_unit);
            zeros[reset.clock as usize] = zeros[reset.source as usize] - value;
        }
    }
    Ok(([&[0], &moves[..], &[end]].concat(), zeros))
}

fn lost() -> Halt {
    Halt::limit("a fault was found, but the run that leads to it could not be repeated")
}

fn observed((label, values): (u32, Values)) -> Observed {
    Observed::Message(Message { action: label as usize, values })
}

fn alphabet(product: &Product) -> Network {
    let own = product.sides[IMPLEMENTATION].network();
    let mut alphabet = Network::new(&own.name, &own.span);
    alphabet.actions = product.labels.iter().map(|label| label.action.clone()).collect();
    product.sides.iter().for_each(|side| alphabet.literals.extend(&side.network().literals));
    alphabet
}

/// Every way to wait from one of `entries`, and then make a choice.
fn follow(
    product: &Product,
    key: Key,
    offer: &Offer,
    choice: Choice,
    entries: &[Dbm],
) -> Vec<Link> {
    let (mut links, mut meetings) = (Vec::<Link>::new(), Vec::new());
    for (previous, entry) in entries.iter().enumerate() {
        product
            .timed_delays(key, entry)
            .iter()
            .for_each(|it| product.meet(key, offer, it, &mut meetings));
        for meeting in meetings.drain(..) {
            if let Meeting::Moves(made, zone) = meeting
                && made == choice
                && !links.iter().any(|link| link.zone.includes(&zone))
            {
                links.push(Link { zone, previous });
            }
        }
    }
    links
}

fn scene(
    product: &Product,
    key: Key,
    offers: &[Offer],
    entry: &Dbm,
    fault: Fault,
) -> Option<Scene> {
    let delays = product.timed_delays(key, entry);
    let silent = |zone| Scene { zone, message: None, steps: Vec::new() };
    let at = |offer: &Offer, steps: Vec<u32>, zone| Scene {
        zone,
        message: (offer.label != INTERNAL).then(|| (offer.label, offer.values.clone())),
        steps: steps.into_iter().map(|step| (offer.leader, step)).collect(),
    };
    match fault {
        Fault::Overrun => any_of(product.overruns(key, entry, delays)).map(silent),
        Fault::Stuck => {
            delays.iter().find_map(|zone| any_of(product.stuck(key, offers, zone))).map(silent)
        }
        Fault::Ambiguous => delays.iter().find_map(|zone| {
            product.ambiguity(offers, zone).map(|(offer, steps, zone)| at(offer, steps, zone))
        }),
        Fault::Unmatched => offers.iter().find_map(|offer| {
            let mut meetings = Vec::new();
            delays.iter().for_each(|zone| product.meet(key, offer, zone, &mut meetings));
            meetings.into_iter().find_map(|meeting| match meeting {
                Meeting::Unmatched(step, zone) => Some(at(offer, vec![step], zone)),
                Meeting::Moves(..) => None,
            })
        }),
    }
}

impl Ending<'_> {
    fn reason(&mut self, fault: Fault) -> Result<Diagnostic, Halt> {
        let [own, other] = [IMPLEMENTATION, SPECIFICATION].map(|it| self.network(it).name.clone());
        let time = format_duration(self.times[self.times.len() - 1]);
        let label = self.scene.message.as_ref().map(|&(label, _)| label);
        let message = self.scene.message.as_ref().map_or(String::new(), |(label, values)| {
            self.alphabet.actions[*label as usize].to_line(values, &self.alphabet.literals)
        });
        let edges = self.scene.steps.iter().map(|&(side, step)| {
            let side = &self.product.sides[side];
            side.semantics.edge(side.steps[step as usize].edge).span.clone()
        });
        let edges: Vec<Span> = edges.collect();
        let error = |message: String| Diagnostic::error(message);
        Ok(match (fault, &edges[..]) {
            (Fault::Unmatched, [edge]) if label.is_some_and(|label| self.product.is_input(label)) => {
                error(format!("`{own}` does not accept `{message}` at {time}, but `{other}` does"))
                    .at(&self.line_about(IMPLEMENTATION, label), "not accepted here")
                    .at(edge, "accepted here")
            }
            (Fault::Unmatched, [edge]) => {
                let help = match label.and_then(|it| self.product.labels[it as usize].known[SPECIFICATION]) {
                    Some(_) => self.expected()?,
                    None => format!("`{other}` has no such action; `hide` it if it is internal"),
                };
                error(format!("`{own}` can send `{message}` at {time}, which `{other}` does not allow"))
                    .at(edge, "sent here")
                    .at(&self.line_about(SPECIFICATION, label), "not allowed here")
                    .help(help)
            }
            (Fault::Overrun, _) => {
                let awaited = self.outputs()?.first().map(|(label, _)| *label);
                error(format!("`{own}` can stay silent until {time}, which `{other}` does not allow"))
                    .at(&self.line_about(IMPLEMENTATION, awaited), "time passes here")
                    .at(&self.deadline(SPECIFICATION)?, "time is up here")
                    .help(self.expected()?)
            }
            (Fault::Ambiguous, [first, second]) => {
                error(format!("`{own}` is not deterministic: it can take `{message}` in two ways at {time}"))
                    .at(second, "this edge")
                    .at(first, "is enabled together with this one")
            }
            (Fault::Ambiguous, [edge]) => {
                error(format!("`{own}` is not deterministic: it can take an internal step at {time}")).at(edge, "")
            }
            _ => error(format!(
                "`{own}` is not consistent: from {time} on, it can neither wait for ever nor take a step of its own"
            ))
            .at(&self.deadline(IMPLEMENTATION)?, "time stops here"),
        })
    }

    fn network(&self, side: usize) -> &Network {
        self.product.sides[side].network()
    }

    fn location(&self, side: usize, process: u32) -> Span {
        let (network, state) = (self.network(side), self.product.sides[side].state(self.key[side]));
        let Some(process) = network.processes.get(process as usize) else {
            return network.span.clone();
        };
        process.locations[state[process.slot as usize] as usize].span.clone()
    }

    /// An edge that leaves a current location with the label, or else the location of a process
    /// that has it.
    fn line_about(&self, side: usize, label: Option<u32>) -> Span {
        let action = label.and_then(|label| self.product.labels[label as usize].known[side]);
        let (own, network) = (&self.product.sides[side], self.network(side));
        let syncs = network.syncs.iter().filter(|sync| action.is_some() && sync.action == action);
        let is_concerned = |member: &&Participant| {
            let port = &network.processes[member.process as usize].ports[member.port as usize];
            action.is_some_and(|action| network.actions[action].direction == port.direction)
        };
        let members: Vec<_> =
            syncs.flat_map(|sync| &sync.participants).filter(is_concerned).collect();
        let mut edges = own.semantics.edges_from(own.state(self.key[side]));
        let has_label = |id: &crate::semantics::EdgeId| {
            let edge = own.semantics.edge(*id);
            members.iter().any(|it| (it.process, it.port) == (id.process, edge.port))
                && edge.span != self.location(side, id.process)
        };
        match edges.find(has_label) {
            Some(edge) => own.semantics.edge(edge).span.clone(),
            None => self.location(side, members.first().map_or(0, |member| member.process)),
        }
    }

    /// The edge or the location that keeps a side from waiting for ever, or as long as the scene.
    fn deadline(&mut self, side: usize) -> Result<Span, Halt> {
        let state = self.product.sides[side].state(self.key[side]).clone();
        let mut start =
            if side == SPECIFICATION { origins(&self.scene.zone) } else { self.scene.zone.clone() };
        let spare = start.dim() - 1;
        start.reset(spare, 0);
        let mut soonest = None;
        for process in 0..self.network(side).processes.len() as u32 {
            let rules = self.product.sides[side].semantics.delay_rules_of(&state, process)?;
            let delays: Federation = timed(&rules, &start);
            let longest = delays.iter().map(|delay| delay.at(spare, 0)).max();
            let is_excused = side == SPECIFICATION && delays.includes_zone(&self.scene.zone);
            let own = ((is_excused, longest), process, rules.binding_edge(&start, spare));
            soonest = Some(soonest.map_or(own, |so_far| own.min(so_far)));
        }
        Ok(match soonest {
            Some((_, _, Some(edge))) => self.product.sides[side].semantics.edge(edge).span.clone(),
            _ => self.location(side, soonest.map_or(0, |(_, process, _)| process)),
        })
    }

    /// The outputs that the data of the specification allows, with their labels.
    fn outputs(&mut self) -> Result<Vec<(u32, Move)>, Halt> {
        let (side, mut moves) = (&mut self.product.sides[SPECIFICATION], Vec::new());
        let state = side.state(self.key[SPECIFICATION]).clone();
        side.semantics.own_moves(&state, Breadth::Representative, &mut moves)?;
        moves.retain(|step| side.semantics.direction(step.sync) == Direction::Output);
        let labelled = |step: Move| Some((side.labels[side.semantics.action_of(step.sync)?], step));
        Ok(moves.into_iter().filter_map(labelled).collect())
    }

    /// What the specification allowed after the last event, and when.
    fn expected(&mut self) -> Result<String, Halt> {
        const SHOWN: usize = 6;
        let mut windows = Vec::new();
        for (label, step) in self.outputs()? {
            let line = self.alphabet.actions[label as usize]
                .to_line(&step.values, &self.alphabet.literals);
            let text = self.window(&step).map(|window| format!("`{line}` {window}"));
            windows.extend(text.filter(|text| !windows.contains(text)));
        }
        let more = if windows.len() > SHOWN { ", or others" } else { "" };
        windows.truncate(SHOWN);
        Ok(match &windows[..] {
            [] => "no output was allowed".into(),
            _ => format!("expected {}{more}", windows.join(" or ")),
        })
    }

    fn window(&self, step: &Move) -> Option<String> {
        let unit = i128::from(self.network(SPECIFICATION).time_unit);
        let zero = |clock: u32| self.zeros[clock as usize];
        let (mut opens, mut closes) = (i128::from(self.times[self.times.len() - 2]), i128::MAX);
        for constraint in &step.guard {
            let limit = i128::from(constraint.bound.value()) * unit
                - i128::from(constraint.bound.is_strict());
            match (constraint.left, constraint.right) {
                (0, clock) => opens = opens.max(zero(clock) - limit),
                (clock, 0) => closes = closes.min(zero(clock) + limit),
                (left, right) => (zero(right) - zero(left) <= limit).then_some(())?,
            }
        }
        let shown = |time: i128| Nanos::try_from(time).ok().map(format_duration);
        (opens <= closes).then_some(())?;
        Some(match shown(closes) {
            Some(closes) => format!("from {} to {closes}", shown(opens)?),
            None => format!("from {} on", shown(opens)?),
        })
    }
}
