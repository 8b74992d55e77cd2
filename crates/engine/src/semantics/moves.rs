//! Enumerating the moves of a state.

use smallvec::SmallVec;
use tioco_model::{Direction, Edge, Message, Stay, Values};
use tioco_zones::{Bound, Constraint, Dbm};

use super::clauses::{self, Clause, Clauses};
use super::tables::Tables;
use super::{Breadth, EdgeId, Effect, Semantics, Stepper};
use crate::Halt;

/// A step that the data allows. It can be taken at the valuations that satisfy `guard` and lead
/// into the invariant of its [`Effect`](super::Effect).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Move {
    pub sync: u32,
    /// In the order of their updates.
    pub edges: SmallVec<[EdgeId; 2]>,
    pub values: Values,
    pub guard: Clause,
}

impl Semantics {
    /// Replaces the contents of `moves` with every move of `state`.
    pub fn moves(
        &mut self,
        state: &[i64],
        breadth: Breadth,
        moves: &mut Vec<Move>,
    ) -> Result<(), Halt> {
        self.moves_where(state, breadth, |_| true, moves)
    }

    /// As [`Self::moves`], for the syncs that are `wanted`.
    pub fn moves_where(
        &mut self,
        state: &[i64],
        breadth: Breadth,
        wanted: impl Fn(u32) -> bool,
        moves: &mut Vec<Move>,
    ) -> Result<(), Halt> {
        moves.clear();
        self.stepper.enumerate(&self.tables, state, breadth, wanted, moves)?;
        self.stepper.give_way(&self.tables, state, moves)
    }

    /// As [`Self::moves`], for all but inputs.
    pub fn own_moves(
        &mut self,
        state: &[i64],
        breadth: Breadth,
        moves: &mut Vec<Move>,
    ) -> Result<(), Halt> {
        moves.clear();
        let tables = &*self.tables;
        let is_own = |sync| tables.direction(sync) != Direction::Input;
        self.stepper.enumerate(tables, state, breadth, is_own, moves)?;
        self.stepper.give_way(tables, state, moves)
    }

    /// As [`Self::moves`], for `tau` and hidden actions.
    pub fn internal_moves(
        &mut self,
        state: &[i64],
        breadth: Breadth,
        moves: &mut Vec<Move>,
    ) -> Result<(), Halt> {
        moves.clear();
        let tables = &*self.tables;
        if tables.leaderless.is_empty() && !tables.sites(state).any(|site| site.leads_internal_move)
        {
            return Ok(());
        }
        self.stepper.enumerate(
            tables,
            state,
            breadth,
            |sync| tables.direction(sync) == Direction::Internal,
            moves,
        )?;
        self.stepper.give_way(tables, state, moves)
    }

    /// As [`Self::moves`], for one action with given values.
    pub fn moves_with(
        &mut self,
        state: &[i64],
        message: &Message,
        moves: &mut Vec<Move>,
    ) -> Result<(), Halt> {
        moves.clear();
        let tables = &*self.tables;
        self.stepper.load(state);
        for &sync in &tables.actions[message.action].syncs {
            if is_staffed(tables, state, sync) {
                self.stepper.join(
                    tables,
                    state,
                    0,
                    &mut Move::start(sync, &message.values),
                    moves,
                )?;
            }
        }
        self.stepper.give_way(tables, state, moves)
    }
}

impl Move {
    /// The part of a zone in which the guard holds.
    #[inline]
    pub fn within(&self, zone: &Dbm) -> Option<Dbm> {
        let mut part =
            self.guard.iter().all(|&constraint| zone.admits(constraint)).then(|| zone.clone())?;
        part.constrain_all(&self.guard).then_some(part)
    }

    /// A derived clone goes element by element.
    #[inline]
    fn copied(&self) -> Self {
        let mut copy = Self::start(self.sync, &self.values);
        self.edges.iter().for_each(|&id| copy.edges.push(id));
        clauses::append(&mut copy.guard, &self.guard);
        copy
    }

    #[inline]
    fn start(sync: u32, values: &[i64]) -> Self {
        Self {
            sync,
            edges: SmallVec::new(),
            values: if values.is_empty() { Values::new() } else { Values::from_slice(values) },
            guard: Clause::new(),
        }
    }
}

/// Whether each participant that must join has an edge for it.
#[inline]
fn is_staffed(tables: &Tables, state: &[i64], sync: u32) -> bool {
    let participants = &tables.network.syncs[sync as usize].participants;
    participants
        .iter()
        .all(|p| p.optional || !tables.site(state, p.process).edges_on(p.port).is_empty())
}

impl Stepper {
    #[inline]
    pub(super) fn load(&mut self, state: &[i64]) {
        self.machine.state_mut().copy_from_slice(state);
    }

    #[inline]
    pub(super) fn bind(&mut self, edge: &Edge, values: &[i64]) {
        if !values.is_empty() {
            let frame = edge.frame as usize;
            self.machine.scratch_mut()[frame..frame + values.len()].copy_from_slice(values);
        }
    }

    fn enumerate(
        &mut self,
        tables: &Tables,
        state: &[i64],
        breadth: Breadth,
        wanted: impl Fn(u32) -> bool,
        moves: &mut Vec<Move>,
    ) -> Result<(), Halt> {
        self.load(state);
        let is_bound = is_anyone_committed(tables, state);
        let mut consider = |sync: u32| {
            let members = &tables.network.syncs[sync as usize].participants;
            let may_go =
                !is_bound || members.iter().any(|own| is_committed(tables, state, own.process));
            match may_go && wanted(sync) {
                true => self.moves_of_sync(tables, state, sync, breadth, moves),
                false => Ok(()),
            }
        };
        for site in tables.sites(state) {
            for lead in &site.leads {
                if lead
                    .partner
                    .is_none_or(|(process, port)| tables.site(state, process).may_offer(port))
                {
                    consider(lead.sync)?;
                }
            }
        }
        tables.leaderless.iter().try_for_each(|&sync| consider(sync))?;
        Ok(())
    }

    /// Appends the moves of one sync, before committed locations and priorities have their say.
    pub(super) fn moves_of_sync(
        &mut self,
        tables: &Tables,
        state: &[i64],
        sync: u32,
        breadth: Breadth,
        moves: &mut Vec<Move>,
    ) -> Result<(), Halt> {
        if !is_staffed(tables, state, sync) {
            return Ok(());
        }
        if tables.slots(sync).is_empty() {
            return self.join(tables, state, 0, &mut Move::start(sync, &[]), moves);
        }
        let first = tables.network.syncs[sync as usize].participants[0];
        for &edge in tables.site(state, first.process).edges_on(first.port) {
            let sender = EdgeId { process: first.process, edge };
            for values in self.choices(tables, state, sync, sender, breadth)? {
                let mut partial = Move::start(sync, &values);
                self.join_with(tables, state, (0, sender), &mut partial, moves, |_| {})?;
            }
        }
        Ok(())
    }

    /// Extends `partial` in every way by the participants from `next` on.
    fn join(
        &mut self,
        tables: &Tables,
        state: &[i64],
        mut next: usize,
        partial: &mut Move,
        moves: &mut Vec<Move>,
    ) -> Result<(), Halt> {
        let participants = &tables.network.syncs[partial.sync as usize].participants;
        let edges = |at: usize| {
            tables.site(state, participants[at].process).edges_on(participants[at].port)
        };
        while next < participants.len() && participants[next].optional && edges(next).is_empty() {
            next += 1;
        }
        let Some(participant) = participants.get(next) else {
            if !partial.edges.is_empty() {
                moves.push(partial.copied());
            }
            return Ok(());
        };
        let mut joined = Clauses::new();
        for &edge in edges(next) {
            let id = EdgeId { process: participant.process, edge };
            self.join_with(tables, state, (next, id), partial, moves, |guard| {
                if participant.optional {
                    joined.push(Clause::from_slice(guard));
                }
            })?;
        }
        if !participant.optional || joined.iter().any(Clause::is_empty) {
            return Ok(());
        }
        let before = std::mem::take(&mut partial.guard);
        for staying_out in clauses::without(&before, &joined)? {
            partial.guard = staying_out;
            self.join(tables, state, next + 1, partial, moves)?;
        }
        partial.guard = before;
        Ok(())
    }

    /// Goes on with participant `at` taking edge `id`, and tells `joins` that edge's own guard.
    #[inline]
    fn join_with(
        &mut self,
        tables: &Tables,
        state: &[i64],
        (at, id): (usize, EdgeId),
        partial: &mut Move,
        moves: &mut Vec<Move>,
        mut joins: impl FnMut(&[Constraint]),
    ) -> Result<(), Halt> {
        let edge = tables.edge(id);
        self.bind(edge, &partial.values);
        let mut go_on = |this: &mut Self, guard: &[Constraint], may_multiply: bool| {
            if !partial.values.is_empty() {
                // Later participants may have used the frame since the guard was evaluated.
                this.bind(edge, &partial.values);
                if !this.sends(edge, &partial.values)? {
                    return Ok(());
                }
            }
            joins(guard);
            if may_multiply && !clauses::are_compatible(&partial.guard, guard) {
                return Ok(());
            }
            let kept = partial.guard.len();
            partial.edges.push(id);
            clauses::append(&mut partial.guard, guard);
            this.join(tables, state, at + 1, partial, moves)?;
            partial.guard.truncate(kept);
            partial.edges.pop();
            Ok(())
        };
        match tables.plain_guard(id) {
            Some(plain) if plain.passes(&mut self.machine, &edge.span)? => {
                go_on(self, &plain.bounds, false)
            }
            Some(_) => Ok(()),
            None => clauses::evaluate(&mut self.machine, &edge.guard, &edge.span)?
                .iter()
                .try_for_each(|clause| go_on(self, clause, true)),
        }
    }

    /// Whether the values that an edge computes are these.
    #[inline]
    fn sends(&mut self, edge: &Edge, values: &[i64]) -> Result<bool, Halt> {
        for (sent, &value) in edge.sends.iter().zip(values) {
            if let Some(sent) = sent
                && self.machine.evaluate(sent).map_err(Halt::at(&edge.span))? != value
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Drops what committed locations and moves of higher priority rule out.
    #[inline]
    fn give_way(
        &mut self,
        tables: &Tables,
        state: &[i64],
        moves: &mut Vec<Move>,
    ) -> Result<(), Halt> {
        keep_committed(tables, state, moves);
        if !tables.has_priorities || moves.is_empty() {
            return Ok(());
        }
        let priority = |step: &Move| {
            let processes =
                step.edges.iter().map(|id| tables.network.processes[id.process as usize].priority);
            (tables.network.syncs[step.sync as usize].priority, processes.max())
        };
        let mut rivals = Vec::new();
        self.enumerate(tables, state, Breadth::Exact, |_| true, &mut rivals)?;
        keep_committed(tables, state, &mut rivals);
        let lowest = moves.iter().map(priority).min();
        rivals.retain(|rival| Some(priority(rival)) > lowest);
        let mut rivals = self.possible(tables, state, rivals)?;
        // No valuation breaks what the invariant implies, so that needs no case of its own.
        let mut invariant = Clauses::new();
        self.invariant(tables, state, &mut invariant)?;
        if let [invariant] = &invariant[..] {
            rivals
                .iter_mut()
                .for_each(|rival| rival.guard.retain(|own| !clauses::implies(invariant, *own)));
        }
        rivals.sort_by_key(|rival| rival.guard.len());
        for step in std::mem::take(moves) {
            let higher = rivals.iter().filter(|rival| priority(rival) > priority(&step));
            let unblocked = clauses::without(&step.guard, higher.map(|rival| &rival.guard))?;
            moves.extend(unblocked.into_iter().map(|guard| Move { guard, ..step.clone() }));
        }
        Ok(())
    }

    /// The moves, each with a guard that also keeps it within the invariants of its target.
    fn possible(
        &mut self,
        tables: &Tables,
        state: &[i64],
        moves: Vec<Move>,
    ) -> Result<Vec<Move>, Halt> {
        let (mut possible, mut effect) = (Vec::new(), Effect::default());
        for step in moves {
            match self.fire(tables, state, &step, &mut effect) {
                // The search reports the error when it takes this move.
                Err(Halt::Error(_)) => {
                    possible.push(step);
                    continue;
                }
                fired => fired?,
            }
            for mut guard in effect.enabling(&step) {
                if guard.iter().all(|own| own.left != own.right || own.bound >= Bound::LE_ZERO) {
                    guard.retain(|own| own.left != own.right);
                    possible.push(Move { guard, ..step.clone() });
                }
            }
        }
        self.load(state);
        Ok(possible)
    }
}

#[inline]
fn is_committed(tables: &Tables, state: &[i64], process: u32) -> bool {
    tables.site(state, process).stay == Stay::Committed
}

#[inline]
fn is_anyone_committed(tables: &Tables, state: &[i64]) -> bool {
    tables.committing.iter().any(|&process| is_committed(tables, state, process))
}

#[inline]
fn keep_committed(tables: &Tables, state: &[i64], moves: &mut Vec<Move>) {
    if is_anyone_committed(tables, state) {
        moves.retain(|step| step.edges.iter().any(|id| is_committed(tables, state, id.process)));
    }
}
