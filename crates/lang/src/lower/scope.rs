//! What names stand for. Declarations are resolved on first use, so their order is free.

use std::rc::Rc;

use hashbrown::HashMap;
use tioco_model::{Diagnostic, Network, Place, Type};

use super::calls::{BUILT_INS, Signature};
use super::types::TYPE_NAMES;
use super::value::{Constant, Value};
use super::{Lowering, Role};
use crate::files::Import;
use crate::syntax::OPERATORS;
use crate::syntax::ast::{At, Declaration, Declared, Expr, ExprKind, Name};
use crate::{Reported, Result};

/// A declaration's identity.
pub type Id = *const Declaration;

#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub file: usize,
    pub declaration: &'a Declaration,
    is_member: bool,
    /// Set where the name is that of one of an enum's variants.
    variant: Option<usize>,
}

impl<'a> Item<'a> {
    pub fn new(file: usize, declaration: &'a Declaration, is_member: bool) -> Self {
        Self { file, declaration, is_member, variant: None }
    }

    pub fn id(&self) -> Id {
        self.declaration
    }
}

/// Enums may share the name of a variant, with each other and with one declaration.
pub type Scope<'a> = HashMap<&'a str, Vec<Item<'a>>>;

#[derive(Clone)]
pub enum Entity<'a> {
    Type(Type),
    Constant(Constant),
    Variable(Type, Place),
    /// A value that depends on the run and cannot be assigned to.
    Bound(Value),
    /// The first clock, and the length of an array of them.
    Clock(u32, Option<u32>),
    Function(Rc<Signature>),
    Import(&'a Import),
    Component(Item<'a>),
    System(Item<'a>),
    Foreign(&'a Network),
    Purpose,
}

impl Entity<'_> {
    pub fn noun(&self) -> &'static str {
        match self {
            Self::Type(_) => "a type",
            Self::Constant(_) => "a constant",
            Self::Variable(..) => "a variable",
            Self::Bound(..) => "a fixed value",
            Self::Clock(..) => "a clock",
            Self::Function(_) => "a function",
            Self::Import(_) => "an import",
            Self::Component(_) => "a component",
            Self::System(_) | Self::Foreign(_) => "a system",
            Self::Purpose => "a purpose",
        }
    }
}

#[derive(Clone)]
pub enum Progress<'a> {
    Started,
    Done(Result<Entity<'a>>),
}

impl<'a> Lowering<'a> {
    pub(super) fn scope(&mut self, declarations: &'a [Declaration]) -> Scope<'a> {
        let mut scope = Scope::new();
        self.distinct(declarations.iter().map(|declaration| &declaration.name));
        for declaration in declarations {
            let item = Item::new(self.context.file, declaration, self.context.sees_members);
            scope.entry(&declaration.name.text).or_default().push(item);
            if let Declared::Enum(variants) = &declaration.kind {
                for (index, variant) in variants.iter().enumerate() {
                    scope
                        .entry(&variant.text)
                        .or_default()
                        .push(Item { variant: Some(index), ..item });
                }
            }
        }
        scope
    }

    /// Reports every name that comes a second time.
    pub(super) fn distinct(&mut self, names: impl IntoIterator<Item = &'a Name>) {
        let mut seen = HashMap::new();
        for name in names.into_iter().filter(|name| name.text != "_") {
            let first = *seen.entry(&name.text).or_insert(name.at);
            if first != name.at {
                let error = self.error(format!("`{}` is declared twice", name.text), name.at);
                self.report(error.at(&self.span(first), "first here"));
            }
        }
    }

    /// The meaning of a name, if it has one. `hint` chooses among variants of the same name.
    pub(super) fn lookup(
        &mut self,
        name: &str,
        at: At,
        hint: Option<&Type>,
    ) -> Result<Option<Entity<'a>>> {
        self.spend(self.context.locals.len() / 64, at)?;
        if let Some((_, local)) = self.context.locals.iter().rev().find(|(own, _)| *own == name) {
            return local.clone().ok_or(Reported).map(Some);
        }
        let mut items = None;
        if self.context.sees_members {
            match self.unit.given.get(name).map(Vec::as_slice) {
                // In a query, a state may be named as a variant is.
                Some(_)
                    if self.unit.role == Role::Query
                        && hint.and_then(|ty| variant_of(ty, name)).is_some() => {}
                Some([only]) => return Ok(Some(only.clone())),
                Some(_) => {
                    let help = format!("write `Process.{name}`");
                    return self.fail_with(format!("several processes have a `{name}`"), at, help);
                }
                None => items = self.unit.members.get(name),
            }
        }
        match items.or_else(|| self.globals[self.context.file].get(name)).map(Vec::as_slice) {
            Some(&[only]) => self.used(only, at).map(Some),
            Some(items) => self.choose(name, items.to_vec(), at, hint).map(Some),
            // The variants of an imported enum need no prefix where their type is expected.
            None => Ok(hint.and_then(|ty| variant_of(ty, name))),
        }
    }

    /// Whether the name alone says what it stands for.
    pub(super) fn is_plain(&self, name: &str) -> bool {
        let members = self.unit.members.get(name).filter(|_| self.context.sees_members);
        let items = members.or_else(|| self.globals[self.context.file].get(name));
        items.is_some_and(|items| items.len() == 1)
            || self.context.sees_members && self.unit.given.contains_key(name)
            || self.context.locals.iter().any(|(local, _)| *local == name)
    }

    fn choose(
        &mut self,
        name: &str,
        items: Vec<Item<'a>>,
        at: At,
        hint: Option<&Type>,
    ) -> Result<Entity<'a>> {
        if let Some(variant) = hint.and_then(|ty| variant_of(ty, name)) {
            return Ok(variant);
        }
        if let Some(&declared) = items.iter().find(|item| item.variant.is_none()) {
            return self.used(declared, at);
        }
        let owners = items.iter().map(|item| format!("`{}.{name}`", item.declaration.name.text));
        let help = format!("write {}", owners.collect::<Vec<_>>().join(" or "));
        self.fail_with(format!("several enums have a variant `{name}`"), at, help)
    }

    fn used(&mut self, item: Item<'a>, at: At) -> Result<Entity<'a>> {
        self.usage.declarations.insert(item.id());
        Ok(match (self.resolve(item, at)?, item.variant) {
            (Entity::Type(ty), Some(index)) => Entity::Constant(Constant::scalar(ty, index as i64)),
            (entity, _) => entity,
        })
    }

    pub(super) fn resolve(&mut self, item: Item<'a>, at: At) -> Result<Entity<'a>> {
        let name = &item.declaration.name;
        let is_shared = !item.is_member && !matches!(item.declaration.kind, Declared::Function(_));
        match self.progress(is_shared).get(&item.id()) {
            Some(Progress::Done(entity)) => return entity.clone(),
            Some(Progress::Started) => return self.recursive(item, at),
            None => self.progress(is_shared).insert(item.id(), Progress::Started),
        };
        let entity = self.deeper(at, |it| {
            it.within(item.file, item.is_member, |it| {
                if !is_shared {
                    return it.define(item);
                }
                it.building("", &it.span(name.at), Role::Component, |it| it.define(item)).0
            })
        });
        self.progress(is_shared).insert(item.id(), Progress::Done(entity.clone()));
        entity
    }

    fn progress(&mut self, is_shared: bool) -> &mut HashMap<Id, Progress<'a>> {
        if is_shared { &mut self.resolved } else { &mut self.unit.resolved }
    }

    pub(super) fn recursive<T>(&mut self, item: Item<'a>, at: At) -> Result<T> {
        let message = format!("`{}` is defined in terms of itself", item.declaration.name.text);
        self.fail_with(message, at, "the language has no recursion")
    }

    fn define(&mut self, item: Item<'a>) -> Result<Entity<'a>> {
        let name = &item.declaration.name;
        Ok(match &item.declaration.kind {
            Declared::Constant(ty, value) => {
                let ty = ty.as_ref().map(|ty| self.ty(ty)).transpose()?;
                Entity::Constant(self.constant(value, ty.as_ref(), name.at)?)
            }
            Declared::Alias(ty) => Entity::Type(self.ty(ty)?),
            Declared::Opaque => Entity::Type(Type::Opaque(name.text.as_str().into())),
            Declared::Enum(variants) => Entity::Type(self.enum_type(name, variants)),
            Declared::Record(fields) => Entity::Type(self.record_type(name, fields)?),
            Declared::Function(function) => Entity::Function(self.function(name, function)?),
            Declared::Variable(ty, start) => self.variable(name, ty, start)?,
            Declared::Clock(size) => self.clocks(name, size.as_ref())?,
            Declared::Import(path) => {
                Entity::Import(self.files[item.file].imports.get(&path.text).ok_or(Reported)?)
            }
            Declared::Component(..) => Entity::Component(item),
            Declared::System(_) => Entity::System(item),
            Declared::Purpose(..) => Entity::Purpose,
        })
    }

    /// What a name or a dotted path stands for; `None` for anything else, and for unknown names.
    pub(super) fn path(
        &mut self,
        expr: &'a Expr,
        hint: Option<&Type>,
    ) -> Result<Option<Entity<'a>>> {
        let (owner, name) = match &expr.kind {
            ExprKind::Name(name) => return self.lookup(name, expr.at, hint),
            ExprKind::Field(owner, name) => (owner, name),
            _ => return Ok(None),
        };
        if self.unit.role == Role::Query
            && let Some(observed) = self.observed(owner, name)?
        {
            return Ok(Some(observed));
        }
        let known: Vec<String> = match self.deeper(expr.at, |it| it.path(owner, None))? {
            Some(Entity::Import(&Import::File(file))) => match self.globals[file]
                .get(name.text.as_str())
            {
                Some(items) if items.len() == 1 => return self.used(items[0], expr.at).map(Some),
                Some(items) => {
                    return self.choose(&name.text, items.clone(), name.at, hint).map(Some);
                }
                None => self.globals[file].keys().map(ToString::to_string).collect(),
            },
            Some(Entity::Import(Import::Networks(networks))) => {
                match networks.iter().find(|network| network.name == name.text) {
                    Some(network) => return Ok(Some(Entity::Foreign(network))),
                    None => networks.iter().map(|network| network.name.clone()).collect(),
                }
            }
            Some(Entity::Type(ref ty @ Type::Enum(ref names))) => {
                match variant_of(ty, &name.text) {
                    Some(variant) => return Ok(Some(variant)),
                    None => names.variants.clone(),
                }
            }
            _ => return Ok(None),
        };
        let error = self.error(format!("{} has no `{}`", self.quote(owner.at), name.text), name.at);
        Err(self.report(error.suggest(&name.text, known.iter().map(String::as_str))))
    }

    /// Reports that `expr` stands for `found` rather than for what is `wanted`, such as "type".
    pub(super) fn misnamed<T>(
        &mut self,
        expr: &'a Expr,
        found: Option<&Entity>,
        wanted: &str,
    ) -> Result<T> {
        let quoted = self.quote(expr.at);
        let error = match (found, &expr.kind) {
            (Some(found), _) => {
                self.error(format!("{quoted} is {}, not a {wanted}", found.noun()), expr.at)
            }
            (None, ExprKind::Name(name)) => self.unknown(name, expr.at, wanted),
            (None, ExprKind::Field(owner, _)) if matches!(self.path(owner, None), Ok(None)) => {
                return self.misnamed(owner, None, "name");
            }
            (None, _) => self.error(format!("{quoted} is not a {wanted}"), expr.at),
        };
        Err(self.report(error))
    }

    fn unknown(&self, name: &str, at: At, wanted: &str) -> Diagnostic {
        let mut error = self.error(format!("unknown {wanted} `{name}`"), at);
        let mut known: Vec<&str> = self.globals[self.context.file].keys().copied().collect();
        known.extend(self.context.locals.iter().map(|(name, _)| *name));
        if self.context.sees_members {
            known.extend(self.unit.members.keys());
            known.extend(self.unit.given.keys().map(String::as_str));
            if self.unit.families.contains_key(name) {
                error = error.help(format!("`{name}` is an action"));
            }
        }
        match wanted {
            "component or system" => known.extend(OPERATORS),
            "type" => known.extend(TYPE_NAMES),
            "function" => known
                .extend(BUILT_INS.iter().map(|(name, _)| name).chain(&["sum", "forall", "exists"])),
            "value" if self.unit.role == Role::Query => {
                known.extend(["true", "false", "none", "deadlock"])
            }
            "value" => known.extend(["true", "false", "none"]),
            _ => {}
        }
        self.suggesting(error, name, known)
    }

    pub(super) fn bind(&mut self, name: &'a Name, entity: Option<Entity<'a>>) {
        if name.text != "_" {
            self.context.locals.push((&name.text, entity));
        }
    }

    /// Forgets afterwards the names that `lower` binds.
    pub(super) fn block<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.context.locals.len();
        let lowered = lower(self);
        self.context.locals.truncate(mark);
        lowered
    }
}

fn variant_of<'a>(ty: &Type, name: &str) -> Option<Entity<'a>> {
    let Type::Enum(names) = ty else { return None };
    let index = names.variants.iter().position(|variant| variant == name)?;
    Some(Entity::Constant(Constant::scalar(ty.clone(), index as i64)))
}
