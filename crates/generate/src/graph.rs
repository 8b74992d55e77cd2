//! The graph of situations and zones, built as far as the searches ask for it.
//!
//! Every run of the subject is a path here. The reverse holds unless a bound on a clock depends on
//! unknown data, so each path is made into a run before it becomes a test.

use std::rc::Rc;

use hashbrown::{HashMap, HashSet};
use tioco_engine::Halt;
use tioco_engine::reach::Liveness;
use tioco_engine::semantics::{
    Aim, Clauses, DelayRules, Doubts, Effect, NO_BOUND, Situation, Step,
};
use tioco_model::time::MAX_DURATION;
use tioco_zones::{Dbm, Federation};

use crate::Subject;

pub(crate) type NodeId = u32;
pub(crate) type StepId = u32;

/// A new value in a slot with no more values than this makes a situation novel.
const NOVEL_RANGE: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Arc {
    pub step: StepId,
    pub target: NodeId,
    pub risk: Risk,
}

/// How much say the program seems to have in whether an arc is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Risk {
    None,
    /// It would have to speak unasked before this input, or never take its only way on.
    Slight,
    Choice,
}

struct Node {
    situation: u32,
    /// On arrival, before any wait.
    zone: Dbm,
}

struct Link {
    step: StepId,
    guard: Clauses,
    effect: Option<Effect>,
    target: u32,
}

pub(crate) struct Graph {
    pub subject: Subject,
    pub roots: Vec<NodeId>,
    pub doubts: Doubts,
    /// The effort so far.
    pub spent: u64,
    liveness: Liveness,
    /// Each with whether it was the first to have some value in some slot.
    situations: Vec<(Rc<Situation>, bool)>,
    situation_ids: HashMap<Rc<Situation>, u32>,
    values: HashSet<(usize, i64)>,
    /// By situation, and by the step if it has an aim.
    links: HashMap<(u32, Option<StepId>), Rc<[Link]>>,
    steps: Vec<Step>,
    step_ids: HashMap<Step, StepId>,
    nodes: Vec<Node>,
    node_ids: HashMap<(u32, Dbm), NodeId>,
    arcs: Vec<Option<Rc<[Arc]>>>,
    aimed: HashMap<(NodeId, StepId), Rc<[Arc]>>,
}

impl Graph {
    pub fn new(subject: &Subject) -> Result<Self, Halt> {
        let mut graph = Self {
            subject: subject.clone(),
            roots: Vec::new(),
            doubts: Doubts::default(),
            spent: 0,
            liveness: Liveness::new(subject.network()),
            situations: Vec::new(),
            situation_ids: HashMap::new(),
            values: HashSet::new(),
            links: HashMap::new(),
            steps: Vec::new(),
            step_ids: HashMap::new(),
            nodes: Vec::new(),
            node_ids: HashMap::new(),
            arcs: Vec::new(),
            aimed: HashMap::new(),
        };
        for state in graph.subject.semantics.initial_states()? {
            let situation = graph.situation(Situation::known(state, &graph.liveness));
            graph.node(situation, Dbm::zero(subject.network().dimension()));
        }
        graph.roots = (0..graph.len() as NodeId).collect();
        Ok(graph)
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn step(&self, id: StepId) -> &Step {
        &self.steps[id as usize]
    }

    /// By number.
    pub fn all_steps(&self) -> &[Step] {
        &self.steps
    }

    pub fn steps(&self, ids: impl IntoIterator<Item = StepId>) -> Vec<Step> {
        ids.into_iter().map(|id| self.step(id).clone()).collect()
    }

    /// One of the node's states; all of them have the same locations.
    pub fn state(&self, node: NodeId) -> &[i64] {
        &self.situations[self.nodes[node as usize].situation as usize].0.example
    }

    /// Whether the node has one state, so that no earlier value matters from here on.
    pub fn is_known(&self, node: NodeId) -> bool {
        let situation = &self.situations[self.nodes[node as usize].situation as usize].0;
        situation.known_slots().count() == situation.example.len()
    }

    pub fn is_novel(&self, node: NodeId) -> bool {
        self.situations[self.nodes[node as usize].situation as usize].1
    }

    pub fn known_arcs(&self, node: NodeId) -> Option<&Rc<[Arc]>> {
        self.arcs[node as usize].as_ref()
    }

    pub fn arcs(&mut self, node: NodeId) -> Rc<[Arc]> {
        if let Some(known) = self.known_arcs(node) {
            return known.clone();
        }
        let arcs = self.expand(node, None);
        self.arcs[node as usize].insert(arcs).clone()
    }

    /// The arcs that take a step with an aim.
    pub fn aimed(&mut self, node: NodeId, step: StepId, aim: Aim) -> Rc<[Arc]> {
        let step = self.step_id(Step { aim: Some(aim), ..self.step(step).clone() });
        if let Some(known) = self.aimed.get(&(node, step)) {
            return known.clone();
        }
        let arcs = self.expand(node, Some(step));
        self.aimed.entry((node, step)).or_insert(arcs).clone()
    }

    fn expand(&mut self, node: NodeId, only: Option<StepId>) -> Rc<[Arc]> {
        let Node { situation, ref zone } = self.nodes[node as usize];
        let (zone, own) = (zone.clone(), self.situations[situation as usize].0.clone());
        let mut rules = DelayRules::default();
        if !own.is_vague
            && let Err(halt) = self.subject.semantics.delay_rules(&own.example, &mut rules)
        {
            self.doubts.note(halt);
            return Rc::new([]);
        }
        let delays = rules.delays(&zone);
        let must_act = own.is_vague || delays.iter().all(|delay| delay.endless().is_none());
        let mut future = Federation::empty(zone.dim());
        delays.into_iter().for_each(|delay| future.add(delay.to));

        let all = self.links(situation, None);
        let own_moves = all.iter().filter(|link| !self.subject.is_input(self.step(link.step).sync));
        let own_moves: Vec<_> =
            own_moves.map(|link| (link, within(&future, &link.guard))).collect();
        let mut arcs = Vec::new();
        let links = self.links(situation, only);
        for link in links.iter() {
            let Step { sync, edges, .. } = self.step(link.step).clone();
            let mut open = within(&future, &link.guard);
            if self.subject.yields(sync) {
                let unhurried: Vec<_> = open.iter().flat_map(|zone| rules.can_wait(zone)).collect();
                open = Federation::empty(zone.dim());
                unhurried.into_iter().for_each(|zone| open.add(zone));
            }
            let mut rivals = own_moves.iter().filter(|(other, when)| {
                let is_same = self.step(other.step).edges == edges
                    && (only.is_some() || other.target == link.target);
                let is_hoped_late = own.is_vague && self.opens_unknown(other.step);
                !is_same && !is_hoped_late && !when.is_empty()
            });
            let (is_calm, is_likely) = if self.subject.is_input(sync) {
                let mut early = open.clone();
                for (_, when) in rivals.filter(|_| !own.is_vague) {
                    let mut late = when.clone();
                    late.up();
                    early.subtract(&late);
                }
                (!early.is_empty(), !must_act)
            } else {
                let is_other_way = |other: &Link| {
                    let others = &self.step(other.step).edges;
                    *others != edges && others.iter().any(|id| id.process == edges[0].process)
                };
                let is_alone = rivals.next().is_none();
                (is_alone && must_act, is_alone && !all.iter().any(is_other_way))
            };
            let risk = match (is_calm, is_likely) {
                (true, _) => Risk::None,
                (false, true) => Risk::Slight,
                (false, false) => Risk::Choice,
            };
            for zone in open {
                let mut arrivals = Vec::new();
                match &link.effect {
                    Some(effect) => effect.arrive(zone, |zone| arrivals.push(zone)),
                    None => arrivals.push(Dbm::universe(zone.dim())),
                }
                for zone in arrivals {
                    let arc = Arc { step: link.step, target: self.node(link.target, zone), risk };
                    arcs.extend((!arcs.contains(&arc)).then_some(arc));
                }
            }
        }
        self.spent += (1 + links.len() as u64) * (4 + (zone.dim() * zone.dim()) as u64 / 8);
        arcs.into()
    }

    /// Whether data decides when a step opens. As a rival, it is hoped to open late.
    fn opens_unknown(&self, step: StepId) -> bool {
        let bounds = self.subject.semantics.edge(self.step(step).edges[0]).guard.clock_bounds();
        bounds.iter().any(|bound| bound.left.base == 0 && bound.limit.as_const().is_none())
    }

    fn links(&mut self, situation: u32, only: Option<StepId>) -> Rc<[Link]> {
        if let Some(known) = self.links.get(&(situation, only)) {
            return known.clone();
        }
        let from = self.situations[situation as usize].0.clone();
        let step = only.map(|step| &self.steps[step as usize]);
        let mut transitions =
            self.subject.semantics.transitions(&from, step, &self.liveness, &mut self.doubts);
        self.spent += ((1 + transitions.len()) * from.size()) as u64;
        transitions.retain(|transition| !self.subject.is_never_sent(transition.step.sync));
        let links = transitions.into_iter().map(|transition| Link {
            step: self.step_id(transition.step),
            guard: transition.guard,
            effect: transition.effect,
            target: self.situation(transition.target),
        });
        let links = links.collect();
        self.links.entry((situation, only)).or_insert(links).clone()
    }

    fn step_id(&mut self, step: Step) -> StepId {
        *self.step_ids.entry(step).or_insert_with_key(|step| {
            self.steps.push(step.clone());
            self.steps.len() as StepId - 1
        })
    }

    fn situation(&mut self, situation: Situation) -> u32 {
        *self.situation_ids.entry(Rc::new(situation)).or_insert_with_key(|situation| {
            let slots = &self.subject.network().slots;
            let is_narrow =
                |&(at, _): &(usize, i64)| slots[at].hi.abs_diff(slots[at].lo) < NOVEL_RANGE;
            let new =
                situation.known_slots().filter(is_narrow).filter(|&it| self.values.insert(it));
            self.situations.push((situation.clone(), new.count() > 0));
            self.situations.len() as u32 - 1
        })
    }

    fn node(&mut self, situation: u32, mut zone: Dbm) -> NodeId {
        /// An aim may lie this far past a bound.
        const SPARE: i64 = 2;
        let (state, mut ceilings) =
            (&self.situations[situation as usize].0.example, vec![0; zone.dim()]);
        self.subject.semantics.clock_bounds().ceilings(state, &mut ceilings);
        for (clock, ceiling) in ceilings.iter_mut().enumerate().skip(1) {
            if *ceiling == NO_BOUND {
                zone.free(clock);
            }
            *ceiling = ceiling.saturating_add(SPARE).clamp(0, MAX_DURATION);
        }
        ceilings[0] = 0;
        zone.extrapolate_max(&ceilings);
        *self.node_ids.entry((situation, zone)).or_insert_with_key(|(_, zone)| {
            self.nodes.push(Node { situation, zone: zone.clone() });
            self.arcs.push(None);
            self.nodes.len() as NodeId - 1
        })
    }
}

fn within(zones: &Federation, guard: &Clauses) -> Federation {
    let mut parts = Federation::empty(zones.dim());
    for (zone, clause) in zones.iter().flat_map(|zone| guard.iter().map(move |own| (zone, own))) {
        let mut part = zone.clone();
        if part.constrain_all(clause) {
            parts.add(part);
        }
    }
    parts
}
