//! The slots that a location of the product stands for, and code that is simplified by them.

use std::rc::Rc;

use crate::{
    Access, Address, BinOp, Condition, Diagnostic, Expr, Network, Place, Process, Slot, Stmt,
    VisitorMut,
};

/// The location of each process, and the phase of each operator.
#[derive(Clone)]
pub struct Control {
    /// Ascending.
    slots: Rc<[u32]>,
    values: Vec<i64>,
}

impl Control {
    pub fn new(slots: &[u32], values: Vec<i64>) -> Self {
        Self { slots: slots.into(), values }
    }

    pub fn values(&self) -> &[i64] {
        &self.values
    }

    pub fn location(&self, process: &Process) -> usize {
        self.position(&Place::state(process.slot)).map_or(0, |at| self.values[at] as usize)
    }

    pub fn set(&mut self, slot: u32, value: i64) {
        if let Some(at) = self.position(&Place::state(slot)) {
            self.values[at] = value;
        }
    }

    fn position(&self, place: &Place) -> Option<usize> {
        let Place { base: Address::State(slot), offset: None, .. } = place else { return None };
        self.slots.binary_search(slot).ok()
    }

    pub fn condition(&self, condition: &Condition) -> Condition {
        match condition {
            Condition::Data(test) => Condition::Data(self.test(test)),
            Condition::Clock(_) => condition.clone(),
            Condition::All(parts) => Condition::all(parts.iter().map(|it| self.condition(it))),
            Condition::Any(parts) => Condition::any(parts.iter().map(|it| self.condition(it))),
        }
    }

    /// Operators read these slots only through logic and equality.
    fn test(&self, test: &Expr) -> Expr {
        match test {
            Expr::Load(place) => {
                self.position(place).map_or_else(|| test.clone(), |at| Expr::Const(self.values[at]))
            }
            Expr::Not(inner) => self.test(inner).negated(),
            Expr::Binary(op @ (BinOp::And | BinOp::Or | BinOp::Eq | BinOp::Ne), operands) => {
                match (op, self.test(&operands[0]), self.test(&operands[1])) {
                    (BinOp::And, _, Expr::Const(0)) => Expr::FALSE,
                    (BinOp::Or, _, Expr::Const(1)) => Expr::TRUE,
                    (_, left, right) => Expr::binary(*op, left, right),
                }
            }
            _ => test.clone(),
        }
    }

    /// Applies the statements that change these slots, and appends the others to `kept`.
    pub fn run(&mut self, statements: &[Stmt], kept: &mut Vec<Stmt>) {
        for statement in statements {
            match statement {
                Stmt::Store(place, Expr::Const(value)) => match self.position(place) {
                    Some(at) => self.values[at] = *value,
                    None => kept.push(statement.clone()),
                },
                Stmt::If(test, then, otherwise) => match self.test(test) {
                    Expr::Const(0) => self.run(otherwise, kept),
                    Expr::Const(_) => self.run(then, kept),
                    _ => kept.push(statement.clone()),
                },
                _ => kept.push(statement.clone()),
            }
        }
    }
}

struct Renumber {
    slots: Vec<Option<u32>>,
    misses_one: bool,
}

impl VisitorMut for Renumber {
    fn on_place(&mut self, place: &mut Place, _: Access) {
        if let Address::State(slot) = &mut place.base {
            let new = self.slots[*slot as usize];
            self.misses_one |= new.is_none();
            *slot = new.unwrap_or(0);
        }
    }
}

/// Keeps the slots of the model's own variables, and one for the product's location.
pub fn drop_slots(mut flat: Network) -> Result<Network, Diagnostic> {
    let old = std::mem::take(&mut flat.slots);
    let mut renumber = Renumber { slots: vec![None; old.len()], misses_one: false };
    flat.variables.retain(|variable| !variable.is_phase());
    for variable in &mut flat.variables {
        let first = std::mem::replace(&mut variable.slot, flat.slots.len() as u32) as usize;
        for (slot, range) in old.iter().enumerate().skip(first).take(variable.ty.width()) {
            renumber.slots[slot] = Some(flat.slots.len() as u32);
            flat.slots.push(range.clone());
        }
    }
    renumber.network(&mut flat);
    if renumber.misses_one {
        let message =
            format!("`{}` computes with a location, so it cannot be flattened", flat.name);
        return Err(Diagnostic::error(message).at(&flat.span, ""));
    }
    flat.processes[0].slot = flat.slots.len() as u32;
    flat.slots.push(Slot::int(0, flat.processes[0].locations.len() as i64 - 1));
    Ok(flat)
}
