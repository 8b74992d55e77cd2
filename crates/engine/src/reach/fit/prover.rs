//! The local obligations, and the groups in which they are met.

use std::collections::BTreeMap;

use tioco_model::{ActionId, DisjointSets, Group, Parts, Role};
use tioco_solve::Solver;

use super::progress::Watcher;
use super::zeno::{self, Graph};
use super::{Method, successors};
use crate::reach::abstraction::Fidelity;
use crate::reach::health::dead_edges;
use crate::reach::receptions::Listener;
use crate::reach::search::Search;
use crate::reach::space::{Space, Unpacked};
use crate::reach::{Finding, Health, Limits, Progress, Stop, refining};
use crate::semantics::Move;

/// The work for the least group of an obligation.
const FIRST_ATTEMPT: usize = 10_000_000_000;
const MAX_ADDED: usize = 12;

/// What could not be shown.
pub(super) struct Doubt {
    pub parts: Vec<usize>,
    pub reason: String,
    /// A fault of these parts on their own.
    pub finding: Option<Finding>,
    /// A larger group was given up, so more patience may help.
    pub was_cut_short: bool,
}

/// What one search of a group is to show.
#[derive(Clone, Copy)]
enum Claim<'a> {
    /// These actions are accepted.
    Accepted(&'a [ActionId]),
    /// These parts have no error, and a step to take whenever they stop time.
    Sound(&'a [usize]),
}

#[derive(Default)]
struct Evidence {
    has_excused: bool,
    graph: Graph,
}

pub(super) struct Prover<'a, 'l> {
    parts: &'a Parts<'a>,
    solver: &'a Solver,
    limits: &'a mut Limits<'l>,
    /// The work for each group that had to grow.
    patience: usize,
    /// The action on which the last search met an error.
    failed_on: Option<ActionId>,
    /// By process and edge, whether the search for its own part's soundness took it.
    taken: Vec<Vec<bool>>,
    states: usize,
    groups: usize,
    largest: usize,
}

impl<'a, 'l> Prover<'a, 'l> {
    pub fn new(
        parts: &'a Parts<'a>,
        solver: &'a Solver,
        limits: &'a mut Limits<'l>,
        patience: usize,
    ) -> Self {
        let processes = parts.network().processes.iter();
        let taken = processes.map(|process| vec![false; process.edges.len()]).collect();
        Self {
            parts,
            solver,
            limits,
            patience,
            failed_on: None,
            taken,
            states: 0,
            groups: 0,
            largest: 0,
        }
    }

    pub fn summary(&self, is_proved: bool) -> (Health, Method) {
        let mut health = Health::default();
        health.progress = Progress { states: self.states, ..health.progress };
        if is_proved {
            health.dead_edges = dead_edges(self.parts.network(), &self.taken);
        }
        let (groups, largest) = (self.groups, self.largest);
        (health, Method::Local { parts: self.parts.count(), groups, largest })
    }

    pub fn prove(&mut self) -> Result<(), Box<Doubt>> {
        let parts = self.parts;
        // Parts are judged together in time if one can hold up what another sends.
        let mut together = DisjointSets::new(parts.count());
        let mut links: BTreeMap<Vec<usize>, Vec<ActionId>> = BTreeMap::new();
        for action in 0..parts.network().actions.len() {
            let senders = parts.senders(action);
            together.join_all(senders.iter().copied());
            for &member in parts.members(action).iter().filter(|_| !senders.is_empty()) {
                if !senders.contains(&member) || parts.processes(member).len() > 1 {
                    let mut link = [senders, &[member]].concat();
                    link.sort_unstable();
                    link.dedup();
                    links.entry(link).or_default().push(action);
                }
            }
        }
        for (link, actions) in &links {
            let (evidence, group) = self.show(Claim::Accepted(actions), link)?;
            if evidence.has_excused {
                together.join_all(group);
            }
        }
        self.show_progress(together)
    }

    /// Parts that may keep each other busy in no time get a second look as one.
    fn show_progress(&mut self, mut together: DisjointSets) -> Result<(), Box<Doubt>> {
        let mut known: BTreeMap<Vec<usize>, Graph> = BTreeMap::new();
        loop {
            let foci = together.sets();
            let mut graphs = Vec::new();
            for focus in &foci {
                graphs.push(match known.remove(focus) {
                    Some(graph) => graph,
                    None => self.show(Claim::Sound(focus), focus)?.0.graph,
                });
            }
            let rings = zeno::rings(self.parts, &foci, &graphs);
            if rings.is_empty() {
                return Ok(());
            }
            for ring in rings {
                let parts: Vec<_> = ring.iter().flat_map(|&at| &foci[at]).copied().collect();
                if ring.len() == 1 || parts.len() > MAX_ADDED {
                    let reason =
                        format!("{} may take endless steps in a bounded time", self.named(&parts));
                    return Err(Box::new(Doubt {
                        parts,
                        reason,
                        finding: None,
                        was_cut_short: false,
                    }));
                }
                together.join_all(parts);
            }
            known = foci.into_iter().zip(graphs).collect();
        }
    }

    /// Gives the evidence, and the parts that it took.
    fn show(
        &mut self,
        claim: Claim,
        least: &[usize],
    ) -> Result<(Evidence, Vec<usize>), Box<Doubt>> {
        // Each part of the group, with its distance from the least one.
        let mut members: BTreeMap<usize, usize> = least.iter().map(|&part| (part, 0)).collect();
        let mut doubt: Option<Box<Doubt>> = None;
        loop {
            let group = self.parts.group(&members.keys().copied().collect::<Vec<_>>());
            let work =
                if doubt.is_none() && least.len() <= 3 { FIRST_ATTEMPT } else { self.patience };
            let outcome = self.search(claim, &group, work);
            self.groups += 1;
            self.largest = self.largest.max(members.len());
            self.states += self.limits.progress.states;
            let (finding, cause) = match outcome {
                Ok(evidence) => return Ok((evidence, group.parts)),
                Err(Ok(finding)) => (Some(*finding), None),
                Err(Err(reason)) => (None, Some(reason)),
            };
            let steps = finding.iter().flat_map(|finding| &finding.run.steps);
            let used: Vec<_> = steps.filter_map(|it| Some(group.actions[it.action?])).collect();
            let added = self.influences(&members, &used);
            let is_last = added.is_empty()
                || members.len() + added.len() > least.len() + MAX_ADDED
                || finding.is_none() && doubt.is_some();
            let was_cut_short = finding.is_none() && work != FIRST_ATTEMPT;
            let first = doubt.take().filter(|it| it.finding.is_some()).unwrap_or_else(|| {
                let names = self.named(&group.parts);
                let cause = cause.or(finding.as_ref().map(|it| it.diagnostic.message.clone()));
                let reason = format!("with any input, {names}: {}", cause.unwrap_or_default());
                Box::new(Doubt { parts: group.parts, reason, finding, was_cut_short })
            });
            if is_last {
                return Err(Box::new(Doubt { was_cut_short, ..*first }));
            }
            doubt = Some(first);
            members.extend(added);
        }
    }

    /// The nearest parts that limit the inputs of a group; of those, the ones that a fault
    /// has most to do with.
    fn influences(
        &self,
        members: &BTreeMap<usize, usize>,
        used: &[ActionId],
    ) -> Vec<(usize, usize)> {
        let mut found = Vec::new();
        for (&part, &distance) in members {
            for &action in self.parts.actions(part) {
                let limiting = match self.parts.senders(action) {
                    [] => self.parts.members(action),
                    senders => senders,
                };
                let outside = limiting.iter().filter(|other| !members.contains_key(other));
                let rank = (distance + 1, self.failed_on != Some(action), !used.contains(&action));
                found.extend(outside.map(|&part| (rank, part)));
            }
        }
        found.sort_unstable();
        found.dedup();
        let best = found.chunk_by(|a, b| a.0 == b.0).next().unwrap_or_default();
        best.iter().map(|&((distance, ..), part)| (part, distance)).collect()
    }

    /// Fails with a fault of the group, or else with the reason for giving up.
    fn search(
        &mut self,
        claim: Claim,
        group: &Group,
        work: usize,
    ) -> Result<Evidence, Result<Box<Finding>, String>> {
        let (judged, focus) = match claim {
            Claim::Accepted(actions) => (actions, &[][..]),
            Claim::Sound(parts) => (&[][..], parts),
        };
        let mut network = group.network.clone();
        for (process, &index) in network.processes.iter_mut().zip(&group.processes) {
            let is_studied = focus.contains(&self.parts.of_process(index));
            process.role = if is_studied { Role::Part } else { Role::Context };
        }
        let mut taken: Vec<_> =
            network.processes.iter().map(|it| vec![false; it.edges.len()]).collect();
        // Nothing reads it; the description of a time-lock measures with it.
        network.add_clock("time".into(), &group.network.span);
        let ration = successors(&network, work);
        let mut space = Space::new(network, &mut [], Fidelity::Behaviour, self.solver.clone());
        let mut explore = |limits: &mut Limits| {
            let is_judged = |action: ActionId| judged.contains(&group.actions[action]);
            let mut listener = Listener::new(&space.semantics, is_judged);
            let mut watcher = (!focus.is_empty()).then(|| Watcher::new(&space, &group.actions));
            let inspect =
                |search: &Search, space: &mut Space, _: &mut Limits, node, at: &Unpacked| {
                    let mut faults = Vec::new();
                    if let Some(listener) = &mut listener {
                        listener.inspect(search, space, node, at, &mut faults)?;
                    }
                    if let Some(watcher) = &mut watcher {
                        faults.extend(watcher.inspect(search, space, node, at)?);
                    }
                    Ok(faults.into_iter().next())
                };
            let note = |step: &Move| {
                step.edges.iter().for_each(|id| taken[id.process as usize][id.edge as usize] = true)
            };
            match Search::new(&mut space)?.run(&mut space, limits, inspect, note)? {
                Some(fault) => Err(Stop::Error(Box::new(fault))),
                None if space.is_approximate => {
                    Err(crate::Halt::limit("time-locks cannot be decided with stopwatches").into())
                }
                None => Ok(Evidence {
                    has_excused: listener.is_some_and(|listener| listener.has_excused),
                    graph: watcher.map(Watcher::into_graph).unwrap_or_default(),
                }),
            }
        };
        let evidence = self.limits.rationed(ration, |limits| refining(|| explore(limits)));
        let failed = space.taking.and_then(|at| space.semantics.action_of(space.moves[at].sync));
        self.failed_on = failed.map(|action| group.actions[action]);
        let evidence = evidence?;
        for (&process, taken) in group.processes.iter().zip(taken) {
            if focus.contains(&self.parts.of_process(process)) {
                self.taken[process] = taken;
            }
        }
        Ok(evidence)
    }

    fn named(&self, parts: &[usize]) -> String {
        let mut names: Vec<_> =
            parts.iter().take(4).map(|&part| format!("`{}`", self.parts.name(part))).collect();
        names.extend((parts.len() > 4).then(|| format!("{} more", parts.len() - 4)));
        match names.split_last() {
            Some((last, rest @ [_, ..])) => format!("{} and {last}", rest.join(", ")),
            _ => names.concat(),
        }
    }
}
