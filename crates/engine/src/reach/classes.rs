//! Narrowing wide parameters to one value for each class that the model can tell apart.
//!
//! Slots between which values are copied form a family. If nothing but comparisons with constants
//! ever looks at a family, the values between two such constants behave alike. If it is also sent,
//! a few values of each class are enough to show that the wrong one was (Wolper, 1986).

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use tioco_model::{
    Access, Action, Address, BinOp, Condition, Direction, Expr, Network, Place, Process, Slot,
    Span, Stmt, Type, Visitor,
};

/// Narrower ranges are not worth a guard.
const WIDE: u64 = 32;
/// Lies before every range. Among the cuts of a family, it says that an output shows its values.
const SHOWN: i64 = i64::MIN;

/// Restricts what edges may choose, and how variables may start. `observed` is a query's code.
pub fn keep_representatives(network: &mut Network, observed: &[&mut Condition]) {
    narrow(network, observed, |_| false);
}

/// As [`keep_representatives`], while every value of an input or output matters.
pub(super) fn keep_hidden_representatives(network: &mut Network) {
    narrow(network, &[], Action::is_visible);
}

/// As [`keep_representatives`], for a specification. The implementation and the environment share
/// its inputs, and its outputs are compared with those of the implementation.
pub(crate) fn keep_representatives_beside(
    network: &mut Network,
    [implementation, environment]: [&Network; 2],
) {
    if !has_wide_choices(network) {
        return;
    }
    let mut all = vec![
        Families::showing_outputs(network),
        Families::showing_outputs(implementation),
        Families::new(environment, is_output),
    ];
    let mut cells: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (side, families) in all.iter().enumerate() {
        let actions = families.network.actions.iter().zip(&families.carried);
        for (action, carried) in actions.filter(|(action, _)| action.is_visible()) {
            for (at, cell) in carried.clone().enumerate() {
                cells.entry((&action.name, at)).or_default().push((side, cell));
            }
        }
    }
    // What one side tells apart, all must; that may reach further actions through a variable.
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for shared in cells.values() {
            let cuts = shared.iter().map(|&(side, cell)| all[side].cuts_of(cell).clone());
            let joint =
                cuts.collect::<Option<Vec<_>>>().map(|it| it.into_iter().flatten().collect());
            for &(side, cell) in shared {
                has_changed |= std::mem::replace(all[side].cuts_of(cell), joint.clone()) != joint;
            }
        }
    }
    Restrictions::of(all.swap_remove(0)).apply(network);
}

fn is_output(action: &Action) -> bool {
    action.direction == Direction::Output
}

fn is_wide(ty: &Type) -> bool {
    ty.width() == 1 && ty.slots()[0].hi.abs_diff(ty.slots()[0].lo) >= WIDE
}

pub(crate) fn has_wide_choices(network: &Network) -> bool {
    let parameters = network.actions.iter().flat_map(|action| &action.parameters);
    let open = network.variables.iter().filter(|variable| variable.initial.is_none());
    parameters.map(|it| &it.ty).chain(open.map(|it| &it.ty)).any(is_wide)
}

fn narrow(network: &mut Network, observed: &[&mut Condition], is_seen: fn(&Action) -> bool) {
    if has_wide_choices(network) {
        let mut families = Families::new(network, is_seen);
        observed.iter().for_each(|condition| families.guard(condition));
        Restrictions::of(families).apply(network);
    }
}

struct Restrictions {
    /// A process, its edge, and a test for its guard.
    guards: Vec<(usize, usize, Expr)>,
    starts: Vec<(Expr, Span)>,
}

impl Restrictions {
    fn of(mut families: Families) -> Self {
        let network = families.network;
        let mut guards = Vec::new();
        for ((process, port), action) in choosing_ports(network) {
            let edges = network.processes[process].edges.iter().enumerate();
            for (index, edge) in edges.filter(|(_, edge)| edge.port == port) {
                let mut at = 0;
                for ty in network.actions[action].parameters.iter().map(|parameter| &parameter.ty) {
                    if is_wide(ty) && edge.sends.get(at).is_none_or(Option::is_none) {
                        let place = Place::new(Address::Scratch(edge.frame + at as u32), 1);
                        let test = families.representatives(&place, &ty.slots()[0]);
                        guards.extend(test.map(|test| (process, index, test)));
                    }
                    at += ty.width();
                }
            }
        }
        let open = network.variables.iter().filter(|own| own.initial.is_none() && is_wide(&own.ty));
        let starts: Vec<_> = open
            .filter_map(|own| {
                let test = families.representatives(&Place::state(own.slot), &own.ty.slots()[0])?;
                Some((test, own.span.clone()))
            })
            .collect();
        Self { guards, starts }
    }

    fn apply(self, network: &mut Network) {
        network.initially.extend(self.starts);
        for (process, edge, test) in self.guards {
            let guard = &mut network.processes[process].edges[edge].guard;
            *guard = Condition::Data(test).and(std::mem::replace(guard, Condition::TRUE));
        }
    }
}

/// The ports that come first in all their syncs, and so choose the values, with their action.
fn choosing_ports(network: &Network) -> BTreeMap<(usize, u32), usize> {
    let mut ports = BTreeMap::new();
    for sync in &network.syncs {
        let first = sync.participants.first().zip(sync.action);
        ports.extend(first.map(|(first, action)| ((first.process as usize, first.port), action)));
    }
    for member in network.syncs.iter().flat_map(|sync| sync.participants.iter().skip(1)) {
        ports.remove(&(member.process as usize, member.port));
    }
    ports
}

/// A union-find over the state's slots, then the scratch slots, then the actions' slots.
struct Families<'a> {
    network: &'a Network,
    /// By action, its cells.
    carried: Vec<Range<usize>>,
    parents: Vec<usize>,
    /// For the head of a family, the values that start a class; `None` if every value matters.
    cuts: Vec<Option<BTreeSet<i64>>>,
    /// The cells that get something other than a copy: a constant, or any value.
    made: Vec<(usize, Option<i64>)>,
    /// How many values of a class it takes to tell each value of an output from all others.
    telling: i64,
}

impl<'a> Families<'a> {
    fn new(network: &'a Network, is_seen: fn(&Action) -> bool) -> Self {
        let (mut count, mut carried) = (network.slots.len() + network.scratch.len(), Vec::new());
        for action in &network.actions {
            carried.push(count..count + action.slots().len());
            count += action.slots().len();
        }
        let cuts = vec![Some(BTreeSet::new()); count];
        let (parents, made) = ((0..count).collect(), Vec::new());
        let mut families =
            Self { network, carried: carried.clone(), parents, cuts, made, telling: 1 };
        let mut ports: Vec<_> =
            network.processes.iter().map(|own| vec![BTreeSet::new(); own.ports.len()]).collect();
        for sync in &network.syncs {
            for member in &sync.participants {
                ports[member.process as usize][member.port as usize].extend(sync.action);
            }
        }
        for (process, actions) in network.processes.iter().zip(&ports) {
            families.process(process);
            for edge in &process.edges {
                for &action in &actions[edge.port as usize] {
                    for (at, cell) in carried[action].clone().enumerate() {
                        families.join(cell, network.slots.len() + edge.frame as usize + at);
                        if let Some(Some(sent)) = edge.sends.get(at) {
                            families.copy(sent, Some(cell));
                        }
                    }
                }
            }
        }
        for (action, cells) in network.actions.iter().zip(carried) {
            // The layout of an aggregate, such as the order in a set, looks at its slots.
            let widths = action.parameters.iter().map(|parameter| parameter.ty.width());
            let is_part = widths.flat_map(|width| std::iter::repeat_n(width > 1, width));
            cells
                .zip(is_part)
                .filter(|&(_, part)| part || is_seen(action))
                .for_each(|(cell, _)| families.expose(cell));
        }
        network.initially.iter().for_each(|(test, _)| families.value(test));
        network.functions.iter().for_each(|function| families.run(&function.body));
        families
    }

    /// Outputs may carry copies of inputs and constants, each constant in a class of its own. A
    /// family that is sent and gets any other value keeps all its values.
    fn showing_outputs(network: &'a Network) -> Self {
        let mut families = Self::new(network, |_| false);
        let mut made = std::mem::take(&mut families.made);
        for variable in &network.variables {
            let values = variable.initial.iter().flatten().map(|&value| Some(value));
            made.extend((variable.slot as usize..).zip(values));
        }
        for sync in &network.syncs {
            let Some(action) = sync.action.filter(|&it| is_output(&network.actions[it])) else {
                continue;
            };
            for (at, cell) in families.carried[action].clone().enumerate() {
                let is_given = sync.participants.first().is_some_and(|sender| {
                    let edges = network.processes[sender.process as usize].edges.iter();
                    let mut edges = edges.filter(|edge| edge.port == sender.port);
                    !sender.optional
                        && edges.all(|edge| matches!(edge.sends.get(at), Some(Some(_))))
                });
                made.extend((!is_given).then_some((cell, None)));
            }
        }
        for (action, cells) in network.actions.iter().zip(families.carried.clone()) {
            if is_output(action) {
                families.telling = families.telling.max(1 + action.parameters.len() as i64);
            }
            for (slot, cell) in action.slots().iter().zip(cells) {
                families.cut(cell, slot.lo, slot.hi);
                let cuts = families.cuts_of(cell).iter_mut().filter(|_| is_output(action));
                cuts.for_each(|cuts| _ = cuts.insert(SHOWN));
            }
        }
        for (cell, constant) in made {
            if families.cuts_of(cell).as_ref().is_some_and(|cuts| cuts.contains(&SHOWN)) {
                match constant {
                    Some(value) => families.cut(cell, value, value),
                    None => families.expose(cell),
                }
            }
        }
        families
    }

    /// Holds for one value of each class, or a few if they are shown, unless all values matter.
    fn representatives(&mut self, place: &Place, slot: &Slot) -> Option<Expr> {
        let head = self.head(self.cell(place)?);
        let cuts = self.cuts[head].as_ref()?;
        let more = if cuts.contains(&SHOWN) { self.telling - 1 } else { 0 };
        let firsts = std::iter::once(&slot.lo).chain(cuts.range(slot.lo + 1..=slot.hi));
        let values: BTreeSet<_> =
            firsts.flat_map(|&first| first..=first.saturating_add(more).min(slot.hi)).collect();
        let equals = |value| Expr::binary(BinOp::Eq, place.clone().load(), Expr::Const(value));
        Some(Expr::any(values.into_iter().map(equals)))
    }

    fn process(&mut self, process: &Process) {
        for location in &process.locations {
            self.guard(&location.invariant);
            for (clock, condition) in &location.stopped {
                self.clock(clock, Access::Read);
                self.value(condition);
            }
        }
        for edge in &process.edges {
            self.guard(&edge.guard);
            self.run(&edge.updates);
        }
    }

    fn guard(&mut self, condition: &Condition) {
        match condition {
            Condition::Data(test) => self.value(test),
            Condition::Clock(_) => self.condition(condition),
            Condition::All(parts) | Condition::Any(parts) => {
                parts.iter().for_each(|part| self.guard(part))
            }
        }
    }

    fn run(&mut self, statements: &[Stmt]) {
        for statement in statements {
            match statement {
                Stmt::Store(place, value) => {
                    if self.cell(place).is_none() {
                        self.place(place, Access::Write);
                    }
                    self.copy(value, self.cell(place));
                }
                Stmt::If(test, then, otherwise) => {
                    self.value(test);
                    self.run(then);
                    self.run(otherwise);
                }
                Stmt::Return(value) => self.value(value),
                _ => self.statements(std::slice::from_ref(statement)),
            }
        }
    }

    /// Notes an expression whose exact value matters.
    fn value(&mut self, expr: &Expr) {
        match expr {
            Expr::Binary(op, operands) => match &**operands {
                [Expr::Const(constant), other] | [other, Expr::Const(constant)]
                    if op.is_comparison() =>
                {
                    if let Some(cell) = self.source(other) {
                        self.cut(cell, *constant, *constant);
                    }
                }
                _ => operands.iter().for_each(|operand| self.value(operand)),
            },
            Expr::Not(inner) => self.value(inner),
            Expr::Ite(parts) => parts.iter().for_each(|part| self.value(part)),
            Expr::Call(function, arguments) => {
                let function = &self.network.functions[*function as usize];
                let first = self.network.slots.len() + function.parameters as usize;
                for (cell, argument) in (first..).zip(arguments) {
                    self.copy(argument, function.external.is_none().then_some(cell));
                }
            }
            _ => self.expr(expr),
        }
    }

    fn copy(&mut self, value: &Expr, to: Option<usize>) {
        match (self.source(value), to) {
            (Some(from), Some(to)) => self.join(from, to),
            (Some(from), None) => self.expose(from),
            (None, to) => self.made.extend(to.map(|to| (to, value.as_const()))),
        }
    }

    /// The cell whose value `expr` just passes on. Otherwise it is noted as a computation.
    fn source(&mut self, expr: &Expr) -> Option<usize> {
        match expr {
            Expr::Load(place) if self.cell(place).is_some() => self.cell(place),
            Expr::Checked(inner, check) => {
                self.source(inner).inspect(|&cell| self.cut(cell, check.lo, check.hi))
            }
            _ => {
                self.value(expr);
                None
            }
        }
    }

    fn first_cell(&self, place: &Place) -> Option<usize> {
        match place.base {
            Address::State(slot) => Some(slot as usize),
            Address::Scratch(slot) => Some(self.network.slots.len() + slot as usize),
            Address::Through(_) => None,
        }
    }

    fn cell(&self, place: &Place) -> Option<usize> {
        self.first_cell(place).filter(|_| place.offset.is_none())
    }

    fn head(&mut self, mut cell: usize) -> usize {
        while self.parents[cell] != cell {
            self.parents[cell] = self.parents[self.parents[cell]];
            cell = self.parents[cell];
        }
        cell
    }

    fn join(&mut self, one: usize, other: usize) {
        let (one, other) = (self.head(one), self.head(other));
        if one != other {
            self.parents[other] = one;
            match (self.cuts[other].take(), &mut self.cuts[one]) {
                (Some(more), Some(cuts)) => cuts.extend(more),
                (_, cuts) => *cuts = None,
            }
        }
    }

    /// Separates the values from `first` to `last` from those around them.
    fn cut(&mut self, cell: usize, first: i64, last: i64) {
        if let Some(cuts) = self.cuts_of(cell) {
            cuts.extend([first, last.saturating_add(1)]);
        }
    }

    fn cuts_of(&mut self, cell: usize) -> &mut Option<BTreeSet<i64>> {
        let head = self.head(cell);
        &mut self.cuts[head]
    }

    fn expose(&mut self, cell: usize) {
        *self.cuts_of(cell) = None;
    }
}

/// Code that is visited may do anything with what it reads.
impl Visitor for Families<'_> {
    fn on_place(&mut self, place: &Place, access: Access) {
        let Some(first) = self.first_cell(place) else { return };
        for cell in first..first + place.extent as usize {
            match access {
                Access::Write => self.made.push((cell, None)),
                _ => self.expose(cell),
            }
        }
    }
}
