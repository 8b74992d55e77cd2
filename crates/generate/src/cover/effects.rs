//! Following what a step has done until an output depends on it.

use std::ops::Range;

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;
use tioco_engine::semantics::{EdgeId, Step};
use tioco_model::{Direction, Footprint, Visitor};

use crate::Subject;

/// Of the variables and clocks that one edge sets, this many are followed.
pub(super) const MAX_FOLLOWED: usize = 6;

/// Where a difference from the specification would be hiding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Effect {
    /// In the location of this process.
    Location(u32),
    /// In the variable whose first slot this is.
    Variable(u32),
    Clock(usize),
    /// In such a variable, until the line of this edge sends it.
    Unsent(u32, EdgeId),
}

/// What an edge touches.
#[derive(Default)]
struct Flow {
    /// What decides whether it is taken, and what it sends.
    tests: Vec<Effect>,
    /// For each update: what it reads, and what it writes.
    updates: Vec<(Vec<Effect>, Vec<Effect>)>,
    overwrites: Vec<Effect>,
}

pub(super) struct Effects {
    flows: HashMap<EdgeId, Flow>,
    /// What some edge tests or copies.
    read: Vec<Effect>,
    /// Each variable that an output carries, with one edge of each line that sends it.
    sent: Vec<(u32, EdgeId)>,
}

impl Effects {
    pub fn new(subject: &Subject) -> Self {
        let network = subject.network();
        let variables = |ranges: &[Range<u32>]| {
            let own =
                |range: &Range<u32>| network.variables.iter().rfind(|it| it.slot <= range.start);
            ranges.iter().filter_map(own).collect::<Vec<_>>()
        };
        let effects = |ranges: &[Range<u32>], clocks: &std::collections::BTreeSet<usize>| {
            let data = variables(ranges).into_iter().map(|own| Effect::Variable(own.slot));
            data.chain(clocks.iter().map(|&clock| Effect::Clock(clock))).collect::<Vec<_>>()
        };
        let (mut flows, mut read) = (HashMap::new(), Vec::new());
        let (mut sent, mut lines) = (Vec::new(), HashSet::new());
        for (process, own) in (0..).zip(&network.processes) {
            for (edge, written) in (0..).zip(&own.edges) {
                let tests = Footprint::of(network, |code| {
                    code.condition(&written.guard);
                    code.condition(&own.locations[written.source as usize].invariant);
                    written.sends.iter().flatten().for_each(|sent| code.expr(sent));
                });
                let id = EdgeId { process, edge };
                let is_output = |&sync: &u32| subject.direction(sync) == Direction::Output;
                if subject.semantics.syncs_of(id).iter().any(is_output)
                    && lines.insert((process, written.span.range()))
                {
                    let carried = Footprint::of(network, |code| {
                        written.sends.iter().flatten().for_each(|sent| code.expr(sent));
                    });
                    sent.extend(variables(&carried.reads).into_iter().map(|own| (own.slot, id)));
                }
                let mut flow =
                    Flow { tests: effects(&tests.reads, &tests.clock_reads), ..Flow::default() };
                // What goes into a temporary comes out in a later update.
                let mut held = Vec::new();
                for update in &written.updates {
                    let code = Footprint::of(network, |code| {
                        code.statements(std::slice::from_ref(update))
                    });
                    let scalars =
                        variables(&code.writes).into_iter().filter(|own| own.ty.width() == 1);
                    flow.overwrites.extend(scalars.map(|own| Effect::Variable(own.slot)));
                    flow.overwrites.extend(effects(&[], &code.clock_writes));
                    held.extend(effects(&code.reads, &code.clock_reads));
                    read.extend(&held);
                    if !code.writes.is_empty() || !code.clock_writes.is_empty() {
                        flow.updates.push((
                            std::mem::take(&mut held),
                            effects(&code.writes, &code.clock_writes),
                        ));
                    }
                }
                read.extend(&flow.tests);
                flows.insert(id, flow);
            }
        }
        read.sort_unstable();
        read.dedup();
        Self { flows, read, sent }
    }

    /// The variables and clocks that an edge sets and something reads.
    pub fn set_by(&self, edge: EdgeId) -> Vec<Effect> {
        let mut set: Vec<_> =
            self.flows[&edge].updates.iter().flat_map(|update| &update.1).copied().collect();
        set.sort_unstable();
        set.dedup();
        set.retain(|effect| self.read.binary_search(effect).is_ok());
        set.truncate(MAX_FOLLOWED);
        set
    }

    /// The first slots of the variables whose old values an edge loses.
    pub fn overwritten_by(&self, edge: EdgeId) -> impl Iterator<Item = u32> {
        self.flows[&edge].overwrites.iter().filter_map(|effect| match effect {
            Effect::Variable(slot) => Some(*slot),
            _ => None,
        })
    }

    pub fn keeps(&self, step: &Step, variable: u32) -> bool {
        step.edges.iter().flat_map(|&edge| self.overwritten_by(edge)).all(|own| own != variable)
    }

    /// The variables that an edge sets, each on its way to each line that sends it.
    pub fn sent_after(&self, edge: EdgeId) -> impl Iterator<Item = Effect> {
        let set = self.set_by(edge);
        let sent = self.sent.iter().filter(move |(slot, _)| set.contains(&Effect::Variable(*slot)));
        sent.map(|&(slot, sender)| Effect::Unsent(slot, sender)).take(MAX_FOLLOWED)
    }

    /// Where an effect is hiding after a step, or `None` if the step shows it.
    pub fn after(
        &self,
        subject: &Subject,
        effect: Effect,
        step: &Step,
    ) -> Option<SmallVec<[Effect; 4]>> {
        let flows = || step.edges.iter().map(|edge| &self.flows[edge]);
        let mut later = SmallVec::new();
        if let Effect::Unsent(slot, sender) = effect {
            let line = |id: EdgeId| (id.process, subject.semantics.edge(id).span.range());
            later.extend(self.keeps(step, slot).then_some(effect));
            return step.edges.iter().all(|&id| line(id) != line(sender)).then_some(later);
        }
        let is_tested = step.edges.iter().any(|edge| effect == Effect::Location(edge.process))
            || flows().any(|flow| flow.tests.contains(&effect));
        if is_tested {
            if subject.direction(step.sync) == Direction::Output {
                return None;
            }
            later.extend(step.edges.iter().map(|edge| Effect::Location(edge.process)));
        }
        for (reads, writes) in flows().flat_map(|flow| &flow.updates) {
            later.extend(writes.iter().copied().filter(|_| reads.contains(&effect)));
        }
        later.extend(flows().all(|flow| !flow.overwrites.contains(&effect)).then_some(effect));
        Some(later)
    }

    /// Whether these steps show an effect.
    pub fn is_shown(&self, subject: &Subject, effect: Effect, steps: &[Step]) -> bool {
        let mut hiding = vec![effect];
        for step in steps {
            for effect in std::mem::take(&mut hiding) {
                let Some(later) = self.after(subject, effect, step) else { return true };
                hiding.extend(later);
            }
            hiding.sort_unstable();
            hiding.dedup();
        }
        false
    }
}
