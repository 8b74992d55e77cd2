//! Turning shared variables into the values of actions.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use tioco_model::{
    Access, Address, Edge, Expr, Footprint, Function, Network, Place, Stmt, Visitor, VisitorMut,
};

use super::interface::Observable;
use crate::clike::{Result, unsupported};

/// Copies a channel's values from `frame` into its variables.
pub fn stores(channel: &Observable, frame: u32) -> Vec<Stmt> {
    let store =
        |(at, &slot)| Stmt::Store(Place::state(slot), Place::new(Address::Scratch(at), 1).load());
    (frame..).zip(&channel.slots).map(store).collect()
}

/// Lets a receiver's guard see the values that the sender set before it sent.
pub fn receive(network: &mut Network, channel: &Observable, edge: &mut Edge) -> Result<()> {
    let reads = Footprint::of(network, |code| code.condition(&edge.guard)).reads;
    let is_read = |slot: &u32| reads.iter().any(|range| range.contains(slot));
    if !channel.settled.iter().any(is_read) {
        return Ok(());
    }
    let moved =
        (edge.frame..).zip(&channel.slots).filter(|(_, slot)| channel.settled.contains(slot));
    let mut redirect =
        Redirect::new(&mut network.functions, moved.map(|(at, &slot)| (slot, at)).collect());
    redirect.condition(&mut edge.guard);
    match redirect.is_exact {
        true => Ok(()),
        false => Err(unsupported(
            "guards that index an array of which the channel carries a part",
            &edge.span,
        )),
    }
}

/// What the channel's variables hold after the edge's updates, in terms of the state before them.
pub fn sent(network: &mut Network, channel: &Observable, edge: &Edge) -> Vec<Option<Expr>> {
    let direct = channel.slots.iter().map(|&slot| value_after(network, slot, &edge.updates));
    let direct: Vec<_> = direct.collect();
    if direct.iter().all(Option::is_some) {
        return direct;
    }
    // The updates are rehearsed on copies of the variables that they write.
    let writes = Footprint::of(network, |code| code.statements(&edge.updates)).writes;
    let (mut moved, mut rehearsal) = (BTreeMap::new(), Vec::new());
    for index in 0..network.variables.len() {
        let (slot, width) = (network.variables[index].slot, network.variables[index].ty.width());
        let own = slot..slot + width as u32;
        if Footprint::overlap(&writes, std::slice::from_ref(&own)) {
            let copy = network.add_scratch(&vec![0; width]);
            let (to, from) = (
                Place::new(Address::Scratch(copy), width),
                Place::new(Address::State(slot), width),
            );
            rehearsal.push(Stmt::Copy { to, from, width: width as u32 });
            moved.extend(own.zip(copy..));
        }
    }
    let mut redirect = Redirect::new(&mut network.functions, moved);
    let mut updates = edge.updates.clone();
    redirect.body(&mut updates);
    rehearsal.extend(updates);
    let value = |&slot: &u32| {
        let mut value = Place::state(slot).load();
        redirect.expr(&mut value);
        Some(value.after(rehearsal.clone()))
    };
    channel.slots.iter().map(value).collect()
}

/// `None` unless the slot stays as it is, or is plainly assigned from what is still unchanged.
fn value_after(network: &Network, slot: u32, updates: &[Stmt]) -> Option<Expr> {
    let footprint =
        |statements: &[Stmt]| Footprint::of(network, |code| code.statements(statements));
    let writes_it = |update: &Stmt| {
        footprint(std::slice::from_ref(update)).writes.iter().any(|range| range.contains(&slot))
    };
    let Some(last) = updates.iter().rposition(writes_it) else {
        return Some(Place::state(slot).load());
    };
    let Stmt::Store(place, value) = &updates[last] else { return None };
    let used = Footprint::of(network, |code| code.expr(value));
    let is_plain =
        used.writes.is_empty() && used.clock_writes.is_empty() && used.scratch_reads.is_empty();
    let is_unchanged = !Footprint::overlap(&used.reads, &footprint(&updates[..last]).writes);
    (*place == Place::state(slot) && is_plain && is_unchanged).then(|| value.clone())
}

/// Makes code, and copies of the functions that it calls, use scratch slots for some state slots
/// and leave the clocks alone.
struct Redirect<'a> {
    functions: &'a mut Vec<Function>,
    moved: BTreeMap<u32, u32>,
    copies: HashMap<u32, u32>,
    /// False once a place may lie in either area.
    is_exact: bool,
}

impl<'a> Redirect<'a> {
    fn new(functions: &'a mut Vec<Function>, moved: BTreeMap<u32, u32>) -> Self {
        Self { functions, moved, copies: HashMap::new(), is_exact: true }
    }

    fn body(&mut self, statements: &mut [Stmt]) {
        self.statements(statements);
        statements.iter_mut().for_each(spare_clocks);
    }
}

impl VisitorMut for Redirect<'_> {
    fn on_place(&mut self, place: &mut Place, _: Access) {
        let Address::State(slot) = place.base else { return };
        let mut moved = self.moved.range(slot..slot + place.extent).peekable();
        let Some(&(_, &first)) = moved.peek() else { return };
        self.is_exact &= moved.map(|(_, &at)| at).eq(first..first + place.extent);
        place.base = Address::Scratch(first);
    }

    fn on_call(&mut self, function: &mut u32) {
        if !self.copies.contains_key(function) {
            let mut copy = self.functions[*function as usize].clone();
            self.body(&mut copy.body);
            self.copies.insert(*function, self.functions.len() as u32);
            self.functions.push(copy);
        }
        *function = self.copies[function];
    }
}

fn spare_clocks(statement: &mut Stmt) {
    fn within(expr: &mut Expr) {
        match expr {
            Expr::Const(_) => {}
            Expr::Load(place) | Expr::AddressOf(place) => {
                place.offset.iter_mut().for_each(|offset| within(offset))
            }
            Expr::Not(inner) | Expr::Checked(inner, _) => within(inner),
            Expr::Binary(_, parts) => parts.iter_mut().for_each(within),
            Expr::Ite(parts) => parts.iter_mut().for_each(within),
            Expr::Call(_, arguments) => arguments.iter_mut().for_each(within),
            Expr::Block(statements, result) => {
                statements.iter_mut().for_each(spare_clocks);
                within(result);
            }
        }
    }
    if let Stmt::SetClock { clock, source, value } = statement {
        let offsets = [clock.offset.take(), source.offset.take()].into_iter().flatten();
        let offsets = offsets.map(|offset| Stmt::Evaluate(*offset)).collect();
        *statement = Stmt::Evaluate(std::mem::replace(value, Expr::FALSE).after(offsets));
    }
    let (places, expr, bodies): (Vec<_>, _, Vec<_>) = match statement {
        Stmt::Store(place, value) => (vec![place], Some(value), Vec::new()),
        Stmt::Copy { to, from, .. } => (vec![to, from], None, Vec::new()),
        Stmt::If(test, then, otherwise) => (Vec::new(), Some(test), vec![then, otherwise]),
        Stmt::While(test, body) => (Vec::new(), Some(test), vec![body]),
        Stmt::Return(value) | Stmt::Evaluate(value) | Stmt::SetClock { value, .. } => {
            (Vec::new(), Some(value), Vec::new())
        }
    };
    places.into_iter().filter_map(|place| place.offset.as_deref_mut()).chain(expr).for_each(within);
    bodies.into_iter().flatten().for_each(spare_clocks);
}
