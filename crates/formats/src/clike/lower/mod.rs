//! Lowering syntax to the model's code, folding what is known while reading.
//!
//! A function is lowered when it is called, once for each combination of constant arguments and
//! referenced variables. So references cost nothing at run time, and unused code costs nothing.

mod access;
mod assign;
mod call;
mod constant;
mod declare;
mod invariant;
mod operators;
mod query;
mod scope;
mod statement;
mod types;
mod value;

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use tioco_model::{Diagnostic, Expr, Network, Place, Source, Span};

pub use scope::View;
pub use types::Ty;
pub use value::{Mode, Value};

use super::syntax::{At, Dialect, Name, Notes, Write};
use super::{Limit, Result};

/// A channel; its action has the same index.
#[derive(Clone, Copy)]
pub struct Channel {
    pub urgent: bool,
    pub broadcast: bool,
}

/// What a query can ask a process for.
pub struct Instance {
    pub process: usize,
    /// Its parameters and declarations.
    pub scopes: Vec<View>,
}

pub struct Lowering {
    pub network: Network,
    pub channels: Vec<Channel>,
    pub instances: HashMap<String, Instance>,
    pub warnings: Vec<Diagnostic>,
    /// Goes before the names of what is declared, as in `Train(1).`.
    pub prefix: String,
    /// The file of the syntax being lowered.
    pub source: Arc<Source>,
    dialect: Dialect,
    /// Whether tioco wrote the file, in which `P(1).x` has become `P_1_x`.
    is_exported: bool,
    scopes: scope::Scopes,
    /// A variable whose name is not here never changes, so it is a constant.
    written: HashSet<Name>,
    borrowers: HashSet<(Name, usize)>,
    /// What each scratch slot can hold.
    scratch_ranges: Vec<(i64, i64)>,
    functions: Vec<call::Definition>,
    frame: Option<call::Frame>,
    /// Whether statements are being lowered, which may have locals.
    in_code: bool,
    /// Whether the code lowered since this was cleared changes the state.
    changes_state: bool,
    /// How many copies of the current code the enclosing loops and quantifiers make.
    copies: usize,
    work: usize,
    /// The part of the work that made no code.
    overhead: usize,
    /// How many turns of loops, and calls, have run while reading.
    turns: usize,
    /// Where the variables are declared that have had a warning.
    warned: HashSet<At>,
    depth: usize,
    deepest: usize,
}

impl Lowering {
    pub fn new(network: Network, dialect: Dialect, notes: Notes) -> Self {
        let mut lowering = Self {
            source: network.span.source.clone(),
            is_exported: crate::stamp::is_stamped(&network.span.source),
            network,
            channels: Vec::new(),
            instances: HashMap::new(),
            warnings: notes.warnings,
            prefix: String::new(),
            dialect,
            scopes: scope::Scopes::default(),
            written: HashSet::new(),
            borrowers: notes.borrowers,
            scratch_ranges: Vec::new(),
            functions: Vec::new(),
            frame: None,
            in_code: false,
            changes_state: false,
            copies: 1,
            work: 0,
            overhead: 0,
            turns: 0,
            warned: HashSet::new(),
            depth: 0,
            deepest: 0,
        };
        let written = notes.writes.iter().filter(|write| lowering.may_change(write));
        lowering.written = written.map(|write| write.name.clone()).collect();
        lowering
    }

    fn may_change(&self, write: &Write) -> bool {
        write.passed_to.as_ref().is_none_or(|position| self.borrowers.contains(position))
    }

    /// `writes` are in the order of their names.
    fn is_among(&self, name: &str, writes: &[Write]) -> bool {
        let from = &writes[writes.partition_point(|write| *write.name < *name)..];
        from.iter().take_while(|write| *write.name == *name).any(|write| self.may_change(write))
    }

    pub fn span(&self, at: At) -> Span {
        at.span(&self.source)
    }

    pub fn error(&self, message: impl Into<String>, at: At) -> Diagnostic {
        Diagnostic::error(message).at(&self.span(at), "")
    }

    pub fn unsupported(&self, feature: &str, at: At) -> Diagnostic {
        super::unsupported(feature, &self.span(at))
    }

    pub fn limit(&self, limit: Limit, count: usize, at: At) -> Result<()> {
        limit.check(count, || self.span(at))
    }

    /// Counts operations against the limit on the size of the lowered model.
    pub fn spend(&mut self, operations: usize, at: At) -> Result<()> {
        self.work = self.work.saturating_add(operations);
        self.limit(Limit::CODE, self.work, at)
    }

    fn deeper<T>(&mut self, at: At, lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.spend(1, at)?;
        self.reach(self.depth + 1, at)?;
        self.depth += 1;
        let lowered = lower(self);
        self.depth -= 1;
        lowered
    }

    fn reach(&mut self, depth: usize, at: At) -> Result<()> {
        self.deepest = self.deepest.max(depth);
        self.limit(Limit::NESTING, depth, at)
    }

    fn range(&self, expr: &Expr) -> (i64, i64) {
        expr.range(&self.network.slots, &|place: &Place| {
            let tioco_model::Address::Scratch(slot) = place.base else { return None };
            let ranges = &self.scratch_ranges[slot as usize..(slot + place.extent) as usize];
            ranges.iter().copied().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
        })
    }

    /// Adds a range check, unless it cannot fail.
    fn fit(
        &self,
        expr: Expr,
        (lo, hi): (i64, i64),
        subject: impl FnOnce() -> String,
        at: At,
    ) -> Expr {
        let (least, greatest) = self.range(&expr);
        if lo <= least && greatest <= hi {
            expr
        } else {
            expr.checked(lo, hi, subject(), &self.span(at))
        }
    }

    /// Scratch slots for values within these ranges.
    fn reserve(&mut self, ranges: &[(i64, i64)], at: At) -> Result<Place> {
        self.limit(Limit::DATA, self.data_size() + ranges.len(), at)?;
        let contents: Vec<_> = ranges.iter().map(|&(lo, hi)| 0.clamp(lo, hi)).collect();
        self.scratch_ranges.extend(ranges);
        let first = self.network.add_scratch(&contents);
        Ok(Place::new(tioco_model::Address::Scratch(first), ranges.len()))
    }

    fn data_size(&self) -> usize {
        self.network.slots.len() + self.network.scratch.len()
    }
}
