//! Names and their meanings.

use hashbrown::HashMap;

use super::{Lowering, Value};
use crate::clike::Result;
use crate::clike::syntax::{At, Name};

/// A scope as it stood at one point: what is declared later stays hidden.
#[derive(Clone, Copy)]
pub struct View {
    scope: usize,
    declared: usize,
}

#[derive(Default)]
struct Scope {
    parent: Option<View>,
    /// Each with the number of names declared before it.
    names: HashMap<Name, (usize, Value)>,
}

pub struct Scopes {
    all: Vec<Scope>,
    current: usize,
}

impl Default for Scopes {
    fn default() -> Self {
        Self { all: vec![Scope::default()], current: 0 }
    }
}

impl Lowering {
    pub fn view(&self) -> View {
        let scope = self.scopes.current;
        View { scope, declared: self.scopes.all[scope].names.len() }
    }

    /// Starts a scope that lasts, within `parent`.
    pub fn open(&mut self, parent: View) {
        self.scopes.current = self.scopes.all.len();
        self.scopes.all.push(Scope { parent: Some(parent), names: HashMap::new() });
    }

    /// Runs `lower` in a passing scope within `parent`.
    pub(super) fn within<T>(&mut self, parent: View, lower: impl FnOnce(&mut Self) -> T) -> T {
        let (current, count) = (self.scopes.current, self.scopes.all.len());
        self.open(parent);
        let lowered = lower(self);
        self.scopes.all.truncate(count);
        self.scopes.current = current;
        lowered
    }

    /// Runs `lower` in a passing scope where these names have these meanings.
    pub fn with<T>(
        &mut self,
        names: impl IntoIterator<Item = (Name, Value)>,
        lower: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.within(self.view(), |this| {
            names.into_iter().for_each(|(name, value)| this.rebind(name, value));
            lower(this)
        })
    }

    pub fn bind(&mut self, name: &Name, value: Value, at: At) -> Result<()> {
        if self.own(self.view(), name).is_some() {
            return Err(self.error(format!("`{name}` is declared twice"), at));
        }
        self.rebind(name.clone(), value);
        Ok(())
    }

    pub fn rebind(&mut self, name: Name, value: Value) {
        let names = &mut self.scopes.all[self.scopes.current].names;
        let position = names.get(&name).map_or(names.len(), |old| old.0);
        names.insert(name, (position, value));
    }

    pub(super) fn own(&self, view: View, name: &str) -> Option<&Value> {
        let (position, value) = self.scopes.all[view.scope].names.get(name)?;
        (*position < view.declared).then_some(value)
    }

    pub(super) fn own_names(&self, view: View) -> impl Iterator<Item = &str> {
        let names = self.scopes.all[view.scope].names.iter();
        names.filter(move |(_, (position, _))| *position < view.declared).map(|(name, _)| &**name)
    }

    fn views(&self) -> impl Iterator<Item = View> {
        std::iter::successors(Some(self.view()), |view| self.scopes.all[view.scope].parent)
    }

    pub(super) fn find(&self, name: &str) -> Option<&Value> {
        self.views().find_map(|view| self.own(view, name))
    }

    pub(super) fn lookup(&self, name: &str, at: At) -> Result<Value> {
        self.find(name).cloned().ok_or_else(|| {
            if self.frame.as_ref().is_some_and(|frame| *frame.syntax.name == *name) {
                return self.unsupported("recursive functions", at);
            }
            let known = self.views().flat_map(|view| self.own_names(view));
            self.error(format!("`{name}` is not declared"), at).suggest(name, known)
        })
    }
}
