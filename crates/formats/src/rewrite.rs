//! Small traversals of lowered code that readers and writers share.

use hashbrown::HashMap;
use tioco_model::{Access, ClockRef, Function, Place, Stmt, Visitor, VisitorMut};

/// Numbers the functions that code calls from 0, in the order in which they are met.
#[derive(Default)]
pub struct Calls {
    old: Vec<u32>,
    new: HashMap<u32, u32>,
}

impl VisitorMut for Calls {
    fn on_call(&mut self, function: &mut u32) {
        *function = *self.new.entry(*function).or_insert_with(|| {
            self.old.push(*function);
            self.old.len() as u32 - 1
        });
    }
}

/// The functions that the visited code needs. Its calls are renumbered to match.
pub fn called_functions(all: &[Function], visit: impl FnOnce(&mut Calls)) -> Vec<Function> {
    let (mut calls, mut needed) = (Calls::default(), Vec::new());
    visit(&mut calls);
    while let Some(&old) = calls.old.get(needed.len()) {
        let mut function = all[old as usize].clone();
        calls.statements(&mut function.body);
        needed.push(function);
    }
    needed
}

pub struct Size(usize);

impl Visitor for Size {
    fn on_place(&mut self, _: &Place, _: Access) {
        self.0 += 2;
    }

    fn on_clock(&mut self, _: &ClockRef, _: Access) {
        self.0 += 2;
    }

    fn on_call(&mut self, _: &u32) {
        self.0 += 2;
    }
}

/// Roughly how many operations the visited code has.
pub fn size(visit: impl FnOnce(&mut Size)) -> usize {
    let mut size = Size(1);
    visit(&mut size);
    size.0
}

pub fn may_return(statement: &Stmt) -> bool {
    match statement {
        Stmt::Return(_) => true,
        Stmt::If(_, then, otherwise) => then.iter().chain(otherwise).any(may_return),
        Stmt::While(_, body) => body.iter().any(may_return),
        _ => false,
    }
}
