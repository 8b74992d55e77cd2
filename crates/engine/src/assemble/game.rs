//! The game on a plant: forwards for the states that matter, then backwards to a fixpoint.

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use hashbrown::HashMap;
use tioco_model::time::MAX_DURATION;
use tioco_model::{Diagnostic, Message};
use tioco_solve::Solver;
use tioco_zones::{Bound, Constraint, Dbm, Federation};

use super::plant::{Kind, Plant};
use crate::Halt;
use crate::reach::{Limits, Liveness, Progress, from_zero};
use crate::semantics::{Breadth, Delay, DelayRules, Effect, Move, NO_BOUND, Semantics};

pub(super) struct Game<'a> {
    pub plant: &'a Plant,
    /// The first is the initial one.
    pub nodes: Vec<Node>,
    semantics: Semantics,
    liveness: Liveness,
    numbers: HashMap<Rc<[i64]>, usize>,
    /// What the nodes take without their zones.
    bytes: usize,
}

/// A discrete state.
pub(super) struct Node {
    pub state: Rc<[i64]>,
    pub arcs: Vec<Arc>,
    /// At least the valuations that can be reached without a controller; no step leads out.
    pub reached: Federation,
    pub rules: DelayRules,
    delays: Vec<Delay>,
    predecessors: BTreeSet<usize>,
}

pub(super) struct Arc {
    pub step: Move,
    pub action: usize,
    pub kind: Kind,
    /// `None` if it is never enabled or meets an error, and for a probe. The effect
    /// does not keep its state.
    end: Option<(Effect, usize)>,
    is_tried: bool,
}

/// By node.
pub(super) struct Strategy {
    pub winning: Vec<Federation>,
    /// Within `winning`, at least what can be reached under the controller.
    pub kept: Vec<Federation>,
}

impl Arc {
    pub fn is_probe(&self) -> bool {
        matches!(self.kind, Kind::Refused(_) | Kind::Accepted(_))
    }

    /// The part of `zones` in which its guard holds.
    pub fn guarded(&self, zones: &Federation) -> Federation {
        let mut part = zones.clone();
        part.constrain_all(&self.step.guard);
        part
    }

    /// The part of `zones` in which it can be taken, if only into an error.
    pub fn enabled(&self, zones: &Federation) -> Federation {
        let Some((effect, _)) = &self.end else { return self.guarded(zones) };
        let mut enabled = Federation::empty(zones.dim());
        for clause in effect.enabling(&self.step) {
            let mut part = zones.clone();
            part.constrain_all(&clause);
            enabled.union(&part);
        }
        enabled
    }

    /// The part of `zones` from which it leads into its target's share of `goals`.
    pub fn leading(&self, zones: &Federation, goals: &[Federation]) -> Federation {
        let mut leading = Federation::empty(zones.dim());
        let Some((effect, target)) = &self.end else { return leading };
        let enabled = self.enabled(zones);
        for goal in goals[*target].iter().filter(|_| !enabled.is_empty()) {
            let mut part = enabled.clone();
            part.constrain_all(&effect.before(&goal.constraints()));
            leading.union(&part);
        }
        leading
    }
}

impl Node {
    /// The valuations from which a delay leads into `goal` without touching `avoided`.
    fn before(&self, goal: &Federation, avoided: &Federation) -> Federation {
        Delay::leading_into(&self.delays, goal, avoided)
    }

    /// All that delays lead to from `zones`.
    pub fn future(&self, zones: &Federation) -> Federation {
        let mut future = Federation::empty(zones.dim());
        zones.iter().for_each(|zone| self.rules.elapse(zone.clone(), &mut |zone| future.add(zone)));
        future
    }

    fn outside(&self, zones: &Federation) -> Federation {
        let mut outside = self.reached.clone();
        outside.subtract(zones);
        outside
    }

    /// The valuations of `zones` from which a `wanted` arc leads into `goals`.
    fn exits(
        &self,
        zones: &Federation,
        goals: &[Federation],
        wanted: impl Fn(Kind) -> bool,
    ) -> Federation {
        let mut exits = Federation::empty(zones.dim());
        let arcs = self.arcs.iter().filter(|arc| wanted(arc.kind));
        arcs.for_each(|arc| exits.union(&arc.leading(zones, goals)));
        exits.reduce();
        exits
    }
}

impl<'a> Game<'a> {
    pub fn explore(plant: &'a Plant, solver: &Solver, limits: &mut Limits) -> Result<Self, Halt> {
        let mut game = Self {
            plant,
            nodes: Vec::new(),
            semantics: Semantics::new(plant.flat.clone(), solver.clone()),
            liveness: Liveness::new(&plant.flat),
            numbers: HashMap::new(),
            bytes: 0,
        };
        limits.pace_for(&plant.flat);
        let start = game.semantics.initial_states()?.swap_remove(0);
        game.node(start)?;
        let reached = game.forwards(None, limits)?;
        for (index, mut reached) in reached.into_iter().enumerate() {
            reached.reduce();
            let node = &mut game.nodes[index];
            node.delays = reached.iter().flat_map(|zone| node.rules.delays(zone)).collect();
            node.reached = reached;
            game.require_deterministic(index)?;
            game.spend(1, game.nodes.len(), limits)?;
        }
        Ok(game)
    }

    fn dimension(&self) -> usize {
        self.plant.flat.dimension()
    }

    fn timer(&self) -> usize {
        self.dimension() - 1
    }

    fn node(&mut self, mut state: Vec<i64>) -> Result<usize, Halt> {
        self.liveness.clear(&mut state);
        if let Some(&known) = self.numbers.get(&state[..]) {
            return Ok(known);
        }
        let (mut moves, mut rules) = (Vec::new(), DelayRules::default());
        self.semantics.moves(&state, Breadth::Exact, &mut moves)?;
        self.semantics.delay_rules(&state, &mut rules)?;
        let arc = |step: Move| {
            let action = self.semantics.action_of(step.sync)?;
            Some(Arc { step, action, kind: self.plant.kinds[action], end: None, is_tried: false })
        };
        let mut arcs: Vec<_> = moves.into_iter().filter_map(arc).collect();
        arcs.shrink_to_fit();
        let state: Rc<[i64]> = state.into();
        self.bytes +=
            2 * size_of::<Node>() + size_of_val(&*state) + size_of_val(&arcs[..]) + rules.shrink();
        let (reached, (delays, predecessors)) =
            (Federation::empty(self.dimension()), Default::default());
        self.numbers.insert(state.clone(), self.nodes.len());
        self.nodes.push(Node { state, arcs, reached, rules, delays, predecessors });
        Ok(self.nodes.len() - 1)
    }

    /// By node, at least the valuations that can be reached without leaving `within`.
    fn forwards(
        &mut self,
        within: Option<&[Federation]>,
        limits: &mut Limits,
    ) -> Result<Vec<Federation>, Halt> {
        let (mut reached, mut zones) = (Vec::new(), 0);
        let mut waiting = VecDeque::from([(0, Dbm::zero(self.dimension()))]);
        while let Some((index, arrival)) = waiting.pop_front() {
            reached.resize(self.nodes.len(), Federation::empty(self.dimension()));
            let mut arrivals = self.widened(index, arrival)?;
            let keep = |zones: &mut Federation| within.is_none_or(|it| zones.intersect(&it[index]));
            keep(&mut arrivals);
            let mut future = self.nodes[index].future(&arrivals);
            // The timer may be started at any valuation, not only on arrival.
            future.transform(|zone| zone.free(self.timer()));
            keep(&mut future);
            for zone in future {
                if reached[index].includes_zone(&zone) {
                    continue;
                }
                for arc in 0..self.nodes[index].arcs.len() {
                    let Some(from) = self.nodes[index].arcs[arc].step.within(&zone) else {
                        continue;
                    };
                    self.resolve(index, arc)?;
                    if let Some((effect, target)) = &self.nodes[index].arcs[arc].end {
                        effect.arrive(from, |arrival| {
                            let mut arrivals = Federation::from(arrival);
                            within.inspect(|it| _ = arrivals.intersect(&it[*target]));
                            waiting.extend(arrivals.into_iter().map(|zone| (*target, zone)));
                        });
                    }
                }
                reached[index].add(zone);
                zones += 1;
            }
            self.spend(1 + self.nodes[index].arcs.len(), zones + waiting.len(), limits)?;
        }
        reached.resize(self.nodes.len(), Federation::empty(self.dimension()));
        Ok(reached)
    }

    fn spend(&self, work: usize, zones: usize, limits: &mut Limits) -> Result<(), Halt> {
        limits.spend(work, || {
            // Each zone is kept as reached, in delays, as winning and as passing.
            let bytes = self.bytes + 6 * zones * (size_of::<Dbm>() + 8 * self.dimension().pow(2));
            Progress { states: self.nodes.len(), bytes, ..Progress::default() }
        })
    }

    /// One ceiling serves all clocks, so that the windows that are listed stay related.
    fn widened(&mut self, index: usize, mut zone: Dbm) -> Result<Federation, Halt> {
        let (state, bounds) = (&self.nodes[index].state, self.semantics.clock_bounds());
        let mut ceilings = vec![0; zone.dim()];
        bounds.ceilings(state, &mut ceilings);
        let highest = match ceilings.iter().copied().max().unwrap_or(0).max(0) {
            highest @ ..=MAX_DURATION => highest,
            _ => bounds.largest(MAX_DURATION).unwrap_or(0),
        };
        (1..zone.dim()).filter(|&it| ceilings[it] == NO_BOUND).for_each(|clock| zone.free(clock));
        ceilings.fill(highest);
        ceilings[0] = 0;
        zone.extrapolate_max(&ceilings);
        let mut widened = Federation::empty(zone.dim());
        for clause in self.semantics.invariant(state)? {
            let mut part = zone.clone();
            widened.extend(part.constrain_all(&clause).then_some(part));
        }
        Ok(widened)
    }

    /// Finds where an arc leads, once its guard is known to hold.
    fn resolve(&mut self, index: usize, arc: usize) -> Result<(), Halt> {
        let Node { state, arcs, .. } = &mut self.nodes[index];
        if std::mem::replace(&mut arcs[arc].is_tried, true) || arcs[arc].is_probe() {
            return Ok(());
        }
        let mut effect = Effect::default();
        match self.semantics.fire(state, &arcs[arc].step, &mut effect) {
            Err(Halt::Error(_)) => return Ok(()),
            result => result?,
        }
        let target = self.node(std::mem::take(&mut effect.state))?;
        self.nodes[target].predecessors.insert(index);
        self.nodes[index].arcs[arc].end = Some((effect, target));
        Ok(())
    }

    fn require_deterministic(&mut self, index: usize) -> Result<(), Halt> {
        let (node, mut rivals) = (&self.nodes[index], Vec::new());
        let (mut effect, mut other) = (Effect::default(), Effect::default());
        for arc in node.arcs.iter().filter(|arc| arc.end.is_some()) {
            let message = Message { action: arc.action, values: arc.step.values.clone() };
            self.semantics.moves_with(&node.state, &message, &mut rivals)?;
            for rival in rivals.iter().filter(|rival| rival.edges != arc.step.edges) {
                self.semantics.fire(&node.state, &arc.step, &mut effect)?;
                let mut both = arc.enabled(&node.reached);
                if !both.constrain_all(&rival.guard)
                    || self.semantics.fire(&node.state, rival, &mut other).is_err()
                    || (&other.state, &other.resets) == (&effect.state, &effect.resets)
                    || !other.enabling(rival).any(|clause| both.clone().constrain_all(&clause))
                {
                    continue;
                }
                let states = self.plant.states(self.plant.location(&node.state)).join(", ");
                let name = &self.plant.flat.actions[arc.action].name;
                return Err(Diagnostic::error(format!(
                    "`{name}` is nondeterministic, so no controller can follow it"
                ))
                .at(
                    &self.semantics.edge(rival.edges[0]).span,
                    format!("it can lead two ways from {states}"),
                )
                .help("`assemble` takes deterministic parts without internal steps")
                .into());
            }
        }
        Ok(())
    }

    pub fn starts_in(&self, zones: &[Federation]) -> bool {
        zones[0].contains(&vec![0; self.dimension()])
    }

    /// By node, the valuations from which the controller wins. If it is `aided`, the parts around
    /// the group also send whatever it needs in time.
    pub fn solve(&self, aided: bool, limits: &mut Limits) -> Result<Vec<Federation>, Halt> {
        let mut winning: Vec<_> = self.nodes.iter().map(|node| node.reached.clone()).collect();
        let (mut waiting, mut unit): (BTreeSet<_>, i64) = ((0..winning.len()).collect(), 1);
        while !waiting.is_empty() {
            while let Some(index) = waiting.pop_last() {
                let safe = self.safe(index, &winning, aided);
                if !safe.includes(&winning[index]) {
                    winning[index] = safe;
                    waiting.extend(self.nodes[index].predecessors.iter().chain([&index]));
                }
                self.spend(64, self.nodes.len(), limits)?;
            }
            for (index, passing) in self.passing(&winning, unit, limits)?.into_iter().enumerate() {
                if !passing.includes(&winning[index]) {
                    winning[index].intersect(&passing);
                    waiting.extend(self.nodes[index].predecessors.iter().chain([&index]));
                }
            }
            // A lock that lies far ahead would otherwise be worn away one unit at a time.
            unit = (2 * unit).min(MAX_DURATION);
        }
        Ok(winning)
    }

    /// What is left of a node's winning valuations after one more look at its steps.
    fn safe(&self, index: usize, winning: &[Federation], aided: bool) -> Federation {
        let (node, own) = (&self.nodes[index], &winning[index]);
        let mut losing = node.outside(own);
        for arc in node.arcs.iter().filter(|arc| matches!(arc.kind, Kind::Output | Kind::Input)) {
            let mut astray = arc.enabled(own);
            astray.subtract(&arc.leading(own, winning));
            losing.union(&astray);
        }
        let mut safe = own.clone();
        if !losing.is_empty() {
            let can_force = |kind| kind == Kind::Shared || aided && kind == Kind::Outside;
            let mut escapes = node.exits(own, winning, can_force);
            escapes.subtract(&losing);
            safe.subtract(&node.before(&losing, &escapes));
        }
        if self.plant.is_closed && !self.plant.has_finished(&node.state) {
            let steps = node.exits(&safe, winning, |_| true);
            safe = node.before(&steps, &node.outside(&safe));
        }
        safe.reduce();
        safe
    }

    /// By node, the winning valuations from which `unit` more time can pass without an input.
    fn passing(
        &self,
        winning: &[Federation],
        unit: i64,
        limits: &mut Limits,
    ) -> Result<Vec<Federation>, Halt> {
        let timer = self.timer();
        let mut passing = vec![Federation::empty(self.dimension()); winning.len()];
        let mut waiting: BTreeSet<_> = (0..winning.len()).collect();
        while let Some(index) = waiting.pop_last() {
            let (node, own) = (&self.nodes[index], &winning[index]);
            if passing[index].includes(own) {
                continue;
            }
            let mut goal = own.clone();
            goal.constrain(Constraint::new(0, timer, Bound::le(-unit)));
            goal.union(&node.exits(own, &passing, |kind| kind != Kind::Input));
            let mut more = node.before(&goal, &node.outside(own));
            // To get to a state from all of which a unit can pass is as good as passing it.
            if self.plant.has_finished(&node.state) || from_zero(&more, timer).includes(own) {
                more = own.clone();
            }
            if !passing[index].includes(&more) {
                passing[index] = more;
                waiting.extend(&node.predecessors);
            }
            self.spend(64, self.nodes.len(), limits)?;
        }
        Ok(passing.iter().map(|zones| from_zero(zones, timer)).collect())
    }

    pub fn strategy(
        &mut self,
        winning: Vec<Federation>,
        limits: &mut Limits,
    ) -> Result<Strategy, Halt> {
        let mut kept = self.forwards(Some(&winning), limits)?;
        kept.iter_mut().for_each(Federation::reduce);
        Ok(Strategy { winning, kept })
    }
}

impl Strategy {
    /// The nodes that can be reached, each with its number.
    pub fn nodes<'a>(&'a self, game: &'a Game) -> impl Iterator<Item = (usize, &'a Node)> {
        game.nodes.iter().enumerate().filter(|&(index, _)| !self.kept[index].is_empty())
    }

    /// Where time would lead in a node, if the controller did not stop it.
    pub fn too_late(&self, game: &Game, index: usize) -> Federation {
        let mut late = game.nodes[index].future(&self.kept[index]);
        late.subtract(&self.winning[index]);
        late
    }
}
