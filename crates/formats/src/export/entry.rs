//! Remembering what held when a location was entered, by splitting the edges that enter it.

use tioco_model::{
    Access, BinOp, ClockBound, ClockRef, Condition, Edge, Expr, Location, Place, Stmt, Type,
    Urgency, Visitor,
};

use super::clauses::decides;
use super::simplify::may_fail;
use super::usage::Cells;
use super::{Bindings, Cell, Plain, Usage};
use crate::clike::Result;

/// What the edges of one process must do in addition.
pub struct Changes {
    process: usize,
    /// The edges into each location, and those out of it.
    into: Vec<Vec<usize>>,
    out_of: Vec<Vec<usize>>,
    /// By edge: the flags that it sets.
    flags: Vec<Vec<(Place, Setting)>>,
    /// The clock that measures the time since an entry, and the edges that reset it.
    clock: Option<ClockRef>,
    resets: Vec<bool>,
}

/// How an edge finds out whether a bound holds after it.
#[derive(Clone)]
enum Setting {
    /// By this test of data, once its updates have run.
    After(Expr),
    /// By whether this holds before it, which splits the edge in two.
    Before(Condition),
}

impl Setting {
    const TRUE: Self = Self::After(Expr::TRUE);

    fn is_true(&self) -> bool {
        match self {
            Self::After(test) => *test == Expr::TRUE,
            Self::Before(condition) => condition.is_true(),
        }
    }
}

pub struct Entry<'a> {
    changes: &'a mut Changes,
    edges: &'a [Edge],
    location: u32,
    /// Without the loops that change nothing that the location's deadlines read.
    entering: Vec<usize>,
    watched: Usage,
    known: Vec<((ClockBound, Expr), Expr)>,
}

impl Changes {
    pub fn new(process: usize, edges: &[Edge]) -> Self {
        let count =
            edges.iter().map(|edge| edge.source.max(edge.target) as usize + 1).max().unwrap_or(0);
        let (mut into, mut out_of) = (vec![Vec::new(); count], vec![Vec::new(); count]);
        for (index, edge) in edges.iter().enumerate() {
            into[edge.target as usize].push(index);
            out_of[edge.source as usize].extend((edge.source != edge.target).then_some(index));
        }
        Self {
            process,
            into,
            out_of,
            flags: vec![Vec::new(); edges.len()],
            clock: None,
            resets: vec![false; edges.len()],
        }
    }

    pub fn entry<'a>(&'a mut self, edges: &'a [Edge], location: u32, watched: Usage) -> Entry<'a> {
        let matters = |&index: &usize| {
            let edge = &edges[index];
            edge.source != location
                || Usage::of(|usage| usage.statements(&edge.updates)).writes.meets(&watched.reads)
        };
        let entering = self.into[location as usize].iter().copied().filter(matters).collect();
        Entry { changes: self, edges, location, entering, watched, known: Vec::new() }
    }

    pub fn apply(self, plain: &mut Plain, edges: Vec<Edge>) -> Result<()> {
        let mut all = Vec::new();
        for ((mut edge, flags), resets) in edges.into_iter().zip(self.flags).zip(self.resets) {
            edge.urgency = Urgency::Lazy;
            let reset =
                |clock| Stmt::SetClock { clock, source: ClockRef::ZERO, value: Expr::Const(0) };
            edge.updates.extend(self.clock.clone().filter(|_| resets).map(reset));
            let mut cases = vec![edge];
            for (flag, setting) in flags {
                let before = match setting {
                    Setting::Before(before) => before,
                    Setting::After(test) => {
                        let store = plain.inlined(&[Stmt::Store(flag, test)])?;
                        cases
                            .iter_mut()
                            .for_each(|case| case.updates.extend(store.iter().cloned()));
                        continue;
                    }
                };
                plain.spend(cases.len() * 100)?;
                let split = |case: &Edge| {
                    [(before.clone(), 1), (before.clone().negated(), 0)].map(|(test, value)| {
                        let mut case = Edge {
                            guard: case.guard.clone().and(given(&case.guard, test)),
                            ..case.clone()
                        };
                        case.updates.push(Stmt::Store(flag.clone(), Expr::Const(value)));
                        case
                    })
                };
                cases = cases
                    .iter()
                    .flat_map(split)
                    .filter(|case| case.guard != Condition::FALSE)
                    .collect();
            }
            all.extend(cases);
        }
        plain.network.processes[self.process].edges = all;
        Ok(())
    }
}

impl Entry<'_> {
    pub fn location<'p>(&self, plain: &'p mut Plain) -> &'p mut Location {
        &mut plain.network.processes[self.changes.process].locations[self.location as usize]
    }

    /// What the location's deadlines read.
    pub fn reads(&self) -> &Cells {
        &self.watched.reads
    }

    /// A clock that is 0 on entry.
    pub fn clock_since(&mut self, plain: &mut Plain) -> ClockRef {
        self.entering.iter().for_each(|&index| self.changes.resets[index] = true);
        let name = format!("{}.since_entry", plain.network.processes[self.changes.process].name);
        let add = || ClockRef::fixed(plain.network.add_clock(name, &plain.span));
        self.changes.clock.get_or_insert_with(add).clone()
    }

    /// A test of data that tells whether the bound held on entry. It is asked only `when` that holds.
    pub fn held(&mut self, plain: &mut Plain, bound: ClockBound, when: &Expr) -> Result<Expr> {
        let when = if may_fail(&bound.limit) { when.clone() } else { Expr::TRUE };
        if bound.left == bound.right {
            return at_zero(plain, &bound, &Expr::TRUE);
        }
        if let Some((_, test)) =
            self.known.iter().find(|(old, _)| (&old.0, &old.1) == (&bound, &when))
        {
            return Ok(test.clone());
        }
        let settings = self
            .entering
            .iter()
            .map(|&index| self.setting(plain, &self.edges[index], &bound, &when));
        let settings = settings.collect::<Result<Vec<_>>>()?;
        let at_start = at_zero(plain, &bound, &when)?;
        let at_start = !self.location(plain).initial || plain.holds_at_start(&at_start)?;
        let mut test = Expr::TRUE;
        if !at_start || !settings.iter().all(Setting::is_true) {
            let name = format!("{}.in_time", plain.network.processes[self.changes.process].name);
            let flag = plain.network.add_variable(
                name,
                Type::Bool,
                Some(vec![at_start.into()]),
                &plain.span,
            );
            let leaving = self.changes.out_of[self.location as usize]
                .iter()
                .map(|&index| (index, Setting::TRUE));
            for (index, setting) in self.entering.iter().copied().zip(settings).chain(leaving) {
                self.changes.flags[index].push((flag.clone(), setting));
            }
            test = flag.load();
        }
        self.known.push(((bound, when), test.clone()));
        Ok(test)
    }

    fn setting(
        &self,
        plain: &mut Plain,
        edge: &Edge,
        bound: &ClockBound,
        when: &Expr,
    ) -> Result<Setting> {
        if let Some(reset) =
            before_resets(bound.clone(), &edge.updates).filter(|own| own.left == own.right)
        {
            return at_zero(plain, &reset, when).map(Setting::After);
        }
        let Some(bound) = before_updates(plain, bound.clone(), &edge.updates)? else {
            return Err(
                plain.refuse("deadlines whose clock or bound changes in too involved a way")
            );
        };
        let at_zero = at_zero(plain, &bound, &Expr::TRUE)?;
        if bound.left == bound.right || bound.left == ClockRef::ZERO && at_zero == Expr::TRUE {
            return Ok(Setting::Before(Condition::Data(at_zero)));
        }
        let source = &plain.network.processes[self.changes.process].locations[edge.source as usize];
        let known = source.invariant.clone().and(edge.guard.clone());
        Ok(Setting::Before(given(&known, Condition::Clock(bound))))
    }
}

impl Plain {
    pub fn holds_at_start(&mut self, test: &Expr) -> Result<bool> {
        if let Some(value) = test.as_const() {
            return Ok(value != 0);
        }
        let reads = Usage::of(|usage| usage.expr(test)).reads;
        let values = self
            .network
            .variables
            .iter()
            .flat_map(|own| (own.slot..).zip(own.initial.iter().flatten()));
        let values = values.map(|(slot, &value)| (Cell::State(slot), Expr::Const(value)));
        let start: Bindings = values.filter(|(cell, _)| reads.contains(*cell)).collect();
        let value = self.tidy_with(test, &start)?.as_const();
        value
            .map(|value| value != 0)
            .ok_or_else(|| self.refuse("invariants and deadlines that are unknown at the start"))
    }
}

/// Whether the bound holds where its two clocks are equal. It is true too unless `when` holds.
fn at_zero(plain: &mut Plain, bound: &ClockBound, when: &Expr) -> Result<Expr> {
    let least = i64::from(bound.strict);
    if plain.range(&bound.limit).0 >= least {
        return Ok(Expr::TRUE);
    }
    plain.tidy(&when.clone().negated().or(Expr::binary(
        BinOp::Ge,
        bound.limit.clone(),
        Expr::Const(least),
    )))
}

/// `test`, or a constant if a bound among the conjuncts of `known` settles it.
fn given(known: &Condition, test: Condition) -> Condition {
    let conjuncts =
        if let Condition::All(parts) = known { parts } else { std::slice::from_ref(known) };
    let verdict = conjuncts.iter().find_map(|part| match (part, &test) {
        (Condition::Clock(known), Condition::Clock(bound)) => decides(known, bound),
        _ => None,
    });
    verdict.map_or(test, |holds| Condition::Data(Expr::Const(holds.into())))
}

/// Takes a bound back through one update, if that plainly sets a clock.
fn before_reset(bound: &mut ClockBound, update: &Stmt) -> Option<()> {
    let Stmt::SetClock { clock, source, value } = update else { return None };
    [clock, &bound.left, &bound.right].iter().all(|own| own.offset.is_none()).then_some(())?;
    for (side, op) in [(&mut bound.left, BinOp::Sub), (&mut bound.right, BinOp::Add)] {
        if side == clock {
            side.clone_from(source);
            bound.limit = Expr::binary(op, bound.limit.clone(), value.clone());
        }
    }
    Some(())
}

fn affects(update: &Stmt, read: impl FnOnce(&mut Usage)) -> bool {
    Usage::of(|usage| usage.statements(std::slice::from_ref(update)))
        .writes
        .meets(&Usage::of(read).reads)
}

/// The bound on the clocks before the updates and the data after them, if they set its clocks to
/// constants or leave them alone.
fn before_resets(mut bound: ClockBound, updates: &[Stmt]) -> Option<ClockBound> {
    for update in updates.iter().rev() {
        if affects(update, |usage| {
            [&bound.left, &bound.right].into_iter().for_each(|own| usage.clock(own, Access::Read))
        }) {
            matches!(update, Stmt::SetClock { value: Expr::Const(_), .. }).then_some(())?;
            before_reset(&mut bound, update)?;
        }
    }
    Some(bound)
}

/// What must hold before the updates for the bound to hold after them. It goes into a guard, where
/// it is evaluated even if the edge is not taken, so it must be unable to fail.
fn before_updates(
    plain: &mut Plain,
    mut bound: ClockBound,
    updates: &[Stmt],
) -> Result<Option<ClockBound>> {
    for update in updates.iter().rev() {
        if !affects(update, |usage| usage.condition(&Condition::Clock(bound.clone()))) {
            continue;
        }
        match update {
            Stmt::Store(place @ Place { offset: None, .. }, value)
                if bound.left.offset.is_none() && bound.right.offset.is_none() =>
            {
                let value = if let Expr::Checked(inner, _) = value { inner } else { value };
                bound.limit =
                    plain.tidy_with(&bound.limit, &[(Cell::of(place, 0), value.clone())].into())?;
            }
            _ if before_reset(&mut bound, update).is_some() => {}
            _ => return Ok(None),
        }
    }
    Ok(Some(bound).filter(|bound| !may_fail(&bound.limit)))
}
