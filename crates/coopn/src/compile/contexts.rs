//! Contexts, flattened into one system that keeps their scopes.

use std::sync::Arc;

use foldhash::HashSet;
use tioco_model::{Diagnostic, Span};

use super::classes::{is_among, synchronisation, target};
use super::declarations::{add_defined, guarded, require_bound};
use super::{Compiled, Specification, Unit, has_room, names, public};
use crate::net::{Origin, Route, Scope, Sync, System};
use crate::syntax::{
    Build, ModuleKind, Notation, Parser, Range, Section, Statement, Token, span_of,
};
use crate::{Head, Kind, Object, OpId, SortId, Term};

const MAX_SCOPES: usize = 1000;

/// What one context declares.
#[derive(Default)]
struct Members {
    objects: Vec<(String, Term, SortId)>,
    /// Each with its unit and its scope.
    contexts: Vec<(String, usize, u32)>,
}

impl Specification {
    /// The contexts that no other one holds, or all of them.
    pub fn contexts(&self, only_outermost: bool) -> Vec<&str> {
        let contexts = || {
            self.units
                .iter()
                .filter(|own| own.module.kind == ModuleKind::Context && !own.is_built_in())
        };
        let is_held = |name: &str| {
            contexts()
                .flat_map(|own| own.module.section(Section::Contexts))
                .flat_map(|own| &own.tokens)
                .any(|own| own.is(name))
        };
        contexts()
            .map(|own| own.module.name.text.as_str())
            .filter(|name| !(only_outermost && is_held(name)))
            .collect()
    }

    pub fn system(&self, name: &str) -> Compiled<System> {
        let is_meant =
            |own: &Unit| own.module.kind == ModuleKind::Context && own.module.name.is(name);
        let unit = self.units.iter().position(is_meant);
        self.flatten(unit.ok_or_else(|| {
            Diagnostic::error(format!("there is no context `{name}`"))
                .suggest(name, self.contexts(false))
        })?)
    }

    pub(super) fn check_context(&mut self, unit: usize) -> Compiled<()> {
        let system = self.flatten(unit)?;
        let routes =
            system.scopes[0].routes.iter().filter(|own| matches!(own.origin, Origin::Outside));
        let served: HashSet<_> = routes.filter_map(|own| own.call.head()).collect();
        for op in self.units[unit].methods.iter().filter_map(port) {
            if !served.contains(&Head::Port(op)) {
                let message = format!(
                    "no axiom serves the method `{}`, so it is always refused",
                    self.signature.op(op).name
                );
                self.warnings.push(
                    Diagnostic::warning(message)
                        .at(&self.units[unit].module.name.span, "in this context"),
                );
            }
        }
        Ok(())
    }

    fn flatten(&self, unit: usize) -> Compiled<System> {
        let Unit { module, methods, gates, .. } = &self.units[unit];
        let mut system = System {
            name: module.name.text.clone(),
            signature: Arc::new(self.signature.clone()),
            methods: public(methods).into_iter().filter_map(port).collect(),
            gates: public(gates).into_iter().filter_map(port).collect(),
            classes: self.classes.clone(),
            scopes: Vec::new(),
            objects: Vec::new(),
            axioms: self
                .classes
                .iter()
                .flat_map(|own| &own.transitions)
                .map(|own| own.span.clone())
                .collect(),
        };
        self.instantiate(unit, None, "", &mut system)?;
        Ok(system)
    }

    fn instantiate(
        &self,
        index: usize,
        parent: Option<u32>,
        prefix: &str,
        system: &mut System,
    ) -> Compiled<u32> {
        let (unit, scope, mut members) =
            (&self.units[index], system.scopes.len() as u32, Members::default());
        if system.scopes.len() == MAX_SCOPES {
            return Err(unit
                .module
                .name
                .error(format!("there are more than {MAX_SCOPES} nested contexts")));
        }
        system.scopes.push(Scope { parent, routes: Vec::new() });
        if let Some(hidden) = unit.gates.iter().find(|own| !own.is_public).and_then(port) {
            let message = format!(
                "the gate `{}` leads out of the context, so it belongs in the interface",
                self.signature.op(hidden).name
            );
            return Err(unit.module.name.error(message));
        }
        for Statement { tokens, .. } in unit.module.section(Section::Objects) {
            self.objects(index, tokens, (scope, prefix), &mut members, system)?;
        }
        for Statement { tokens, .. } in unit.module.section(Section::Contexts) {
            let named = match &tokens[..] {
                [list @ .., colon, module] if colon.is(":") => {
                    names(list)?.into_iter().map(|name| (name, module)).collect()
                }
                _ => names(tokens)?.into_iter().map(|name| (name, name)).collect::<Vec<_>>(),
            };
            for (name, module) in named {
                let is_meant = |own: &&usize| {
                    self.units[**own].module.kind == ModuleKind::Context
                        && self.units[**own].module.name.is(&module.text)
                };
                let &inner = unit
                    .visible
                    .iter()
                    .find(is_meant)
                    .ok_or_else(|| module.error("this is not a context"))?;
                members.require_new(name)?;
                let child = self.instantiate(
                    inner,
                    Some(scope),
                    &format!("{prefix}{}.", name.text),
                    system,
                )?;
                members.contexts.push((name.text.clone(), inner, child));
            }
        }
        for Statement { tokens, .. } in unit.module.section(Section::Axioms) {
            let route = self.route(index, scope, &members, tokens, system.axioms.len() as u32)?;
            system.axioms.push(route.span.clone());
            system.scopes[scope as usize].routes.push(route);
        }
        self.check_routes(&unit.module.name, scope, &members, system).map(|()| scope)
    }

    /// `names : type [Initial marking]`.
    fn objects(
        &self,
        unit: usize,
        tokens: &[Token],
        (scope, prefix): (u32, &str),
        members: &mut Members,
        system: &mut System,
    ) -> Compiled<()> {
        let (mut grammar, _) = self.grammar(unit, &[], &[]);
        grammar.names.extend(members.named_in(tokens));
        let mut parser = Parser::new(&grammar, tokens)?;
        let (declared, marking) =
            parser.cut(&parser.all(), "initial").unwrap_or((parser.all(), 0..0));
        let (list, sort) = match &tokens[declared] {
            [list @ .., colon, sort]
                if colon.is(":") && self.signature.kind(self.sort(unit, sort)?) == Kind::Object =>
            {
                (list, self.sort(unit, sort)?)
            }
            _ => return Err(tokens[0].error("expected `names : type`, with the type of a class")),
        };
        let mut initial = self.initial_marking(&mut parser, &marking, self.class_unit(sort))?;
        let usual = system
            .class(sort)
            .initial
            .iter()
            .filter(|own| initial.iter().all(|other| other.head() != own.head()));
        initial.extend(usual.cloned().collect::<Vec<_>>());
        for name in names(list)? {
            has_room(system.objects.len(), "objects", name)?;
            members.require_new(name)?;
            let object = Object {
                class: sort,
                serial: system.objects.iter().filter(|own| own.0.class == sort).count() as u32,
            };
            system.objects.push((object, [&initial[..], &[crate::net::alive(scope)]].concat()));
            Arc::make_mut(&mut system.signature)
                .objects
                .push((format!("{prefix}{}", name.text), object));
            members.objects.push((name.text.clone(), Term::Object(object), sort));
        }
        Ok(())
    }

    fn route(
        &self,
        index: usize,
        scope: u32,
        members: &Members,
        tokens: &[Token],
        id: u32,
    ) -> Compiled<Route> {
        let unit = &self.units[index];
        let (mut grammar, variables) = self.grammar(index, tokens, &[]);
        grammar.names.extend(members.objects.iter().cloned());
        let mut parser = Parser::new(&grammar, tokens)?;
        let (condition, rest) = guarded(&mut parser)?;
        let (head, sync) = parser
            .cut(&rest, "with")
            .ok_or_else(|| parser.error(&rest, "expected `call With calls`"))?;
        let inner = |name: &Token| {
            members
                .contexts
                .iter()
                .find(|own| name.is(&own.0))
                .map(|own| (&self.units[own.1], own.2))
        };
        let own_call = |parser: &Parser, range: &Range| match target(parser, range) {
            Some((name, rest)) if name.is("this") => Ok(rest),
            Some((name, rest)) => Err((name.clone(), rest)),
            None => Ok(range.clone()),
        };
        let (origin, call) = match own_call(&parser, &head) {
            Ok(rest) => (
                Origin::Outside,
                parser.call(&rest, &Vec::from_iter(&unit.methods), "a method of this context")?,
            ),
            Err((name, rest)) => {
                let (origin, owner) = match inner(&name) {
                    Some((owner, child)) => (Origin::Context(child), owner),
                    None => self
                        .object(&parser, &name)
                        .map(|(object, sort)| (Origin::Object(object), self.class_unit(sort)))?,
                };
                (
                    origin,
                    parser.call(
                        &rest,
                        &public(&owner.gates),
                        &format!("a gate of `{}`", owner.module.name.text),
                    )?,
                )
            }
        };
        let sync = synchronisation(&mut parser, &sync, &mut |parser, range| match own_call(
            parser, range,
        ) {
            Ok(rest) => {
                let call = parser.call(
                    &rest,
                    &Vec::from_iter(unit.gates.iter().chain(&unit.methods)),
                    "a gate or a method of this context",
                )?;
                Ok(if is_among(&call, &unit.gates) {
                    Sync::Leave(scope, call)
                } else {
                    Sync::Enter(scope, call)
                })
            }
            Err((name, rest)) => match inner(&name) {
                Some((owner, child)) => Ok(Sync::Enter(
                    child,
                    parser.call(
                        &rest,
                        &public(&owner.methods),
                        &format!("a method of `{}`", owner.module.name.text),
                    )?,
                )),
                None => self.object_call(parser, &name, &rest),
            },
        })?;
        let mut bound = Term::variables_of([&call]);
        if let Origin::Object(object) = &origin {
            object.add_variables(&mut bound);
        }
        sync.for_each_call(&mut |own| own.terms().for_each(|term| term.add_variables(&mut bound)));
        add_defined(&condition, &mut bound);
        require_bound(&parser, &variables, bound, [&condition])?;
        let variables = variables.iter().map(|own| own.1).collect();
        Ok(Route { id, variables, origin, call, condition, sync, span: span_of(tokens) })
    }

    /// Every gate that a member can call has an axiom.
    fn check_routes(
        &self,
        context: &Token,
        scope: u32,
        members: &Members,
        system: &System,
    ) -> Compiled<()> {
        let routes = &system.scopes[scope as usize].routes;
        let require = |call: &Term, owner: &str, axiom: &Span, is_from: &dyn Fn(&Route) -> bool| {
            let Some(Head::Port(gate)) = call.head() else { return Ok(()) };
            if routes.iter().any(|route| route.call.head() == call.head() && is_from(route)) {
                return Ok(());
            }
            let message = format!(
                "the gate `{}` of `{owner}` is not routed in `{}`",
                self.signature.op(gate).name,
                context.text
            );
            Err(Diagnostic::error(message)
                .at(axiom, "called here")
                .at(&context.span, "this context needs an axiom for it"))
        };
        let mut living: Vec<_> =
            members.objects.iter().map(|own| (own.0.clone(), Some(&own.1), own.2)).collect();
        let add_created = |living: &mut Vec<(String, Option<&Term>, SortId)>, sync: &Sync| {
            if let Sync::Create(_, sort) = sync
                && living.iter().all(|own| (own.1, own.2) != (None, *sort))
            {
                living.push((self.signature.sort(*sort).name.clone(), None, *sort));
            }
        };
        routes
            .iter()
            .for_each(|route| route.sync.for_each_call(&mut |own| add_created(&mut living, own)));
        let (mut next, mut result) = (0, Ok(()));
        while let Some((name, object, sort)) = living.get(next).cloned() {
            next += 1;
            let is_from = |route: &Route| match &route.origin {
                Origin::Object(Term::Var(own)) => {
                    self.signature.fits(sort, route.variables[*own as usize])
                }
                Origin::Object(own) => Some(own) == object,
                _ => false,
            };
            for transition in &system.class(sort).transitions {
                transition.sync.iter().for_each(|sync| {
                    sync.for_each_call(&mut |own| match own {
                        Sync::Emit(call) if result.is_ok() => {
                            result = require(call, &name, &transition.span, &is_from)
                        }
                        _ => add_created(&mut living, own),
                    })
                });
            }
        }
        for (name, _, child) in &members.contexts {
            let is_from =
                |route: &Route| matches!(route.origin, Origin::Context(own) if own == *child);
            for route in &system.scopes[*child as usize].routes {
                route.sync.for_each_call(&mut |own| match own {
                    Sync::Leave(_, call) if result.is_ok() => {
                        result = require(call, name, &route.span, &is_from)
                    }
                    _ => {}
                });
            }
        }
        result
    }
}

impl Members {
    fn named_in(&self, tokens: &[Token]) -> Vec<(String, Term, SortId)> {
        let words: HashSet<_> = tokens.iter().map(|own| &own.text).collect();
        self.objects.iter().filter(|own| words.contains(&own.0)).cloned().collect()
    }

    fn require_new(&self, name: &Token) -> Compiled<()> {
        let mut names =
            self.objects.iter().map(|own| &own.0).chain(self.contexts.iter().map(|own| &own.0));
        if names.any(|own| name.is(own)) {
            Err(name.error(format!("`{}` is declared twice", name.text)))
        } else {
            Ok(())
        }
    }
}

pub(super) fn port(notation: &Notation) -> Option<OpId> {
    if let Build::Apply(Head::Port(op)) = notation.build { Some(op) } else { None }
}
