//! Checking and lowering, in one pass per instance, so that parameters are plain constants.

mod actions;
mod ambiguity;
mod calls;
mod collections;
mod component;
mod edges;
mod encoder;
mod expr;
mod labels;
mod lints;
mod logic;
mod mealy;
mod parts;
mod projection;
mod query;
mod scope;
mod storage;
mod system;
mod turns;
mod types;
mod updates;
mod value;

use std::mem::replace;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use tioco_model::{Diagnostic, Network, Source, Span, Stmt, Symbols};
use tioco_solve::Solver;

pub use self::calls::BUILT_INS;
pub use self::types::TYPE_NAMES;
use crate::files::{File, Import};
use crate::limits::{MAX_CODE, MAX_DEPTH, MAX_ERRORS};
use crate::syntax::ast::{At, Declared};
use crate::{Reported, Result};
use actions::Family;
use lints::Usage;
pub use parts::Part;
use scope::{Entity, Id, Item, Progress, Scope};

pub struct Lowering<'a> {
    files: &'a [File],
    imports_mealy: bool,
    globals: Vec<Scope<'a>>,
    /// The declarations that mean the same in every network.
    resolved: HashMap<Id, Progress<'a>>,
    /// The texts in constants.
    texts: Symbols,
    /// The systems that are being built, outermost first.
    open_systems: Vec<Id>,
    context: Context<'a>,
    unit: Unit<'a>,
    spent: Spent,
    usage: Usage,
    solver: Solver,
    diagnostics: Vec<Diagnostic>,
    /// Where there are diagnostics; code that is lowered many times gets only one.
    reported: HashSet<(*const Source, usize, bool)>,
}

/// The text that is being read, and what its names can refer to.
struct Context<'a> {
    file: usize,
    source: &'a Arc<Source>,
    sees_members: bool,
    /// `None` where the definition failed.
    locals: Vec<(&'a str, Option<Entity<'a>>)>,
    /// What must run before the aggregates lowered so far can be read.
    pending: Vec<Stmt>,
    /// This code may never run, so a constant out of range is left to fail at run time.
    lenient: bool,
    /// Counts the uses of values that are not known before the model runs.
    varying: usize,
}

/// The network that is being built.
struct Unit<'a> {
    network: Network,
    scratch_ranges: Vec<(i64, i64)>,
    tables: HashMap<Vec<i64>, u32>,
    members: Scope<'a>,
    /// A component's parameters, or what a query can see.
    given: HashMap<String, Vec<Entity<'a>>>,
    /// The declarations that mean something only in this network.
    resolved: HashMap<Id, Progress<'a>>,
    families: HashMap<String, Family>,
    tau_port: Option<u32>,
    blocked_ports: HashMap<u32, u32>,
    role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Component,
    /// A component with made-up arguments, which only names and types can be blamed for.
    Trial,
    Purpose,
    Query,
}

#[derive(Default)]
struct Spent {
    code: usize,
    /// The operations of the functions called, as if they were written out.
    called: usize,
    depth: usize,
    deepest: usize,
    instances: usize,
    edges: usize,
}

impl<'a> Context<'a> {
    fn new(files: &'a [File], file: usize, sees_members: bool) -> Self {
        let (source, locals, pending) = (&files[file].source, Vec::new(), Vec::new());
        Self { file, source, sees_members, locals, pending, lenient: false, varying: 0 }
    }
}

impl Unit<'_> {
    fn new(name: &str, span: &Span, role: Role) -> Self {
        Self {
            network: Network::new(name, span),
            scratch_ranges: Vec::new(),
            tables: HashMap::new(),
            members: Scope::new(),
            given: HashMap::new(),
            resolved: HashMap::new(),
            families: HashMap::new(),
            tau_port: None,
            blocked_ports: HashMap::new(),
            role,
        }
    }
}

impl<'a> Lowering<'a> {
    pub fn new(files: &'a [File]) -> Self {
        let mut imports = files.iter().flat_map(|file| file.imports.values());
        let mut lowering = Self {
            files,
            imports_mealy: imports.any(|import| matches!(import, Import::Mealy(_))),
            globals: Vec::new(),
            resolved: HashMap::new(),
            texts: Symbols::default(),
            open_systems: Vec::new(),
            context: Context::new(files, 0, false),
            unit: Unit::new("", &Span::new(&files[0].source, 0..0), Role::Component),
            spent: Spent::default(),
            usage: Usage::default(),
            solver: Solver::new(),
            diagnostics: Vec::new(),
            reported: HashSet::new(),
        };
        for (id, file) in files.iter().enumerate() {
            let scope = lowering.within(id, false, |it| it.scope(&file.declarations));
            lowering.globals.push(scope);
        }
        lowering
    }

    /// Reads a text that is outside the first file but sees its names.
    pub fn reading(mut self, source: &'a Arc<Source>) -> Self {
        self.context.source = source;
        self
    }

    /// The result, or else the first error.
    pub fn finish<T>(
        mut self,
        lower: impl FnOnce(&mut Self) -> Result<T>,
    ) -> std::result::Result<T, Diagnostic> {
        let lowered = lower(&mut self);
        match self.diagnostics.into_iter().find(Diagnostic::is_error) {
            Some(error) => Err(error),
            None => lowered.map_err(|Reported| Diagnostic::error("the model has errors")),
        }
    }

    /// Lowers every declaration of the first file for the sake of its diagnostics.
    pub fn check(mut self, is_complete: bool) -> Vec<Diagnostic> {
        let declarations = &self.files[0].declarations;
        let items = || declarations.iter().map(|it| Item::new(0, it, false));
        for item in items() {
            _ = self.resolve(item, item.declaration.name.at);
        }
        // The systems that others use tend to come first, and need no second look.
        for item in items().rev() {
            (self.spent.instances, self.spent.edges) = (0, 0);
            match &item.declaration.kind {
                Declared::System(_) if !self.usage.built.contains(&item.id()) => {
                    _ = self.declared_system(item, item.declaration.name.at);
                }
                Declared::Purpose(system, body) => {
                    _ = self.purpose(&item.declaration.name, system, body)
                }
                _ => {}
            }
        }
        for item in items() {
            (self.spent.instances, self.spent.edges) = (0, 0);
            if !self.usage.built.contains(&item.id()) {
                _ = self.on_its_own(item);
            }
        }
        if is_complete && !self.diagnostics.iter().any(Diagnostic::is_error) {
            self.lint();
        }
        self.diagnostics
    }

    /// Runs `lower` where only the file's names, and perhaps the component's, are seen.
    fn within<T>(
        &mut self,
        file: usize,
        sees_members: bool,
        lower: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = replace(&mut self.context, Context::new(self.files, file, sees_members));
        let result = lower(self);
        self.context = outer;
        result
    }

    /// Runs `lower` on another network, and gives that back.
    fn building<T>(
        &mut self,
        name: &str,
        span: &Span,
        role: Role,
        lower: impl FnOnce(&mut Self) -> T,
    ) -> (T, Box<Network>) {
        let outer = self.swap_unit(Box::new(Unit::new(name, span, role)));
        let result = lower(self);
        (result, Box::new(self.swap_unit(outer).network))
    }

    /// Boxed, because a unit is large and its callers recurse.
    #[inline(never)]
    fn swap_unit(&mut self, mut unit: Box<Unit<'a>>) -> Box<Unit<'a>> {
        std::mem::swap(&mut self.unit, &mut unit);
        unit
    }

    fn span(&self, at: At) -> Span {
        Span::new(self.context.source, at.start..at.end)
    }

    fn text(&self, at: At) -> &'a str {
        &self.context.source.text[at.start..at.end]
    }

    /// The text in backticks, shortened for a message.
    fn quote(&self, at: At) -> String {
        let text = self.text(at);
        let head = &text[..text.floor_char_boundary(40)];
        let head = head.lines().next().unwrap_or(head);
        format!("`{head}{}`", if head.len() < text.len() { "…" } else { "" })
    }

    fn error(&self, message: impl Into<String>, at: At) -> Diagnostic {
        Diagnostic::error(message).at(&self.span(at), "")
    }

    fn report(&mut self, diagnostic: Diagnostic) -> Reported {
        let is_new = diagnostic.labels.first().is_none_or(|label| {
            let source = Arc::as_ptr(&label.span.source);
            self.reported.insert((source, label.span.range().start, diagnostic.is_error()))
        });
        if is_new && self.diagnostics.len() < MAX_ERRORS {
            self.diagnostics.push(diagnostic);
        }
        Reported
    }

    fn fail<T>(&mut self, message: impl Into<String>, at: At) -> Result<T> {
        Err(self.report(self.error(message, at)))
    }

    fn fail_with<T>(
        &mut self,
        message: impl Into<String>,
        at: At,
        help: impl Into<String>,
    ) -> Result<T> {
        Err(self.report(self.error(message, at).help(help)))
    }

    /// Adds "did you mean", unless the error is past the limit and the search would be wasted.
    fn suggesting<'n>(
        &self,
        error: Diagnostic,
        name: &str,
        known: impl IntoIterator<Item = &'n str>,
    ) -> Diagnostic {
        if self.diagnostics.len() < MAX_ERRORS { error.suggest(name, known) } else { error }
    }

    /// Reports an error that other arguments to the component might not cause.
    fn bad_value(&mut self, error: Diagnostic) -> Reported {
        let network = &self.unit.network;
        match self.unit.role {
            Role::Trial => Reported,
            Role::Component if !self.unit.given.is_empty() => {
                self.report(error.at(&network.span, format!("in `{}`", network.name)))
            }
            _ => self.report(error),
        }
    }

    /// Accounts for this much code.
    fn spend(&mut self, amount: usize, at: At) -> Result<()> {
        let before = self.spent.code;
        self.spent.code = before.saturating_add(amount);
        if before > MAX_CODE {
            return Err(Reported);
        }
        if self.spent.code > MAX_CODE {
            let message =
                format!("the model expands to more than {MAX_CODE} operations, the limit");
            return self.fail_with(message, at, "repeat over smaller types, or hold less data");
        }
        Ok(())
    }

    /// Notes that evaluation goes this much deeper from here.
    fn reach(&mut self, further: usize, at: At) -> Result<()> {
        self.spent.deepest = self.spent.deepest.max(self.spent.depth + further);
        if self.spent.depth + further > MAX_DEPTH {
            let message = "this is nested too deeply, counting the declarations that it uses";
            return self.fail_with(message, at, format!("the limit is {MAX_DEPTH} levels"));
        }
        Ok(())
    }

    fn deeper<T>(&mut self, at: At, lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.spend(1, at)?;
        self.reach(1, at)?;
        self.spent.depth += 1;
        let lowered = lower(self);
        self.spent.depth -= 1;
        lowered
    }

    fn lenient_if<T>(&mut self, lenient: bool, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.context.lenient;
        self.context.lenient |= lenient;
        let lowered = lower(self);
        self.context.lenient = outer;
        lowered
    }

    /// Lowers all the items, even after one fails, so that each reports its own errors.
    fn all<I, T>(
        &mut self,
        items: impl IntoIterator<Item = I>,
        mut lower: impl FnMut(&mut Self, I) -> Result<T>,
    ) -> Result<Vec<T>> {
        let (mut lowered, mut outcome) = (Vec::new(), Ok(()));
        for item in items {
            outcome = lower(self, item).map(|it| lowered.push(it)).and(outcome);
        }
        outcome.map(|()| lowered)
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
