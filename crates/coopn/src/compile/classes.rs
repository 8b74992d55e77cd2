//! Classes: their markings, their axioms, and synchronisations.

use super::declarations::{add_defined, guarded, require_bound};
use super::{Compiled, Specification, Unit, public};
use crate::net::{Class, Sync, Transition};
use crate::print::OPERATORS;
use crate::syntax::{ModuleKind, Notation, Parser, Range, Section, Statement, Token, span_of};
use crate::{Head, Kind, SortId, Stop, Term};

const MAX_SYNC_CALLS: usize = 100;

impl Specification {
    pub(super) fn class(&mut self, index: usize) -> Compiled<()> {
        let unit = &self.units[index];
        let [(_, sort)] = unit.sorts[..] else {
            return Err(unit.module.name.error("a class declares exactly one `Type`"));
        };
        self.check_subtypes(unit)?;
        let mut class = Class { sort, initial: Vec::new(), transitions: Vec::new() };
        for Statement { tokens, .. } in unit.module.section(Section::Initial) {
            let (grammar, _) = self.grammar(index, &[], &[]);
            let mut parser = Parser::new(&grammar, tokens)?;
            let all = parser.all();
            class.initial.extend(self.initial_marking(&mut parser, &all, unit)?);
        }
        for (id, statement) in (self.axioms..).zip(unit.module.section(Section::Axioms)) {
            class.transitions.push(self.transition(index, sort, &statement.tokens, id)?);
        }
        self.axioms += class.transitions.len() as u32;
        self.classes.push(class);
        Ok(())
    }

    fn check_subtypes(&self, unit: &Unit) -> Compiled<()> {
        for pair in unit
            .module
            .section(Section::Subsorts)
            .flat_map(|own| crate::syntax::split(&own.tokens, ","))
        {
            let class = |name: &Token| {
                unit.visible
                    .iter()
                    .map(|&own| &self.units[own])
                    .find(|own| own.sorts.iter().any(|own| name.is(&own.0)))
            };
            let (Some(lower), Some(upper)) = (class(&pair[0]), class(&pair[2])) else { continue };
            let is_offered = |method: &&Notation| {
                public(&lower.methods).iter().any(|own| own.build == method.build)
            };
            if !public(&upper.methods).iter().all(is_offered) {
                return Err(pair[0].error(format!(
                    "`{}` lacks a method that `{}` has",
                    pair[0].text, pair[2].text
                )));
            }
        }
        Ok(())
    }

    pub(super) fn class_unit(&self, sort: SortId) -> &Unit {
        let declares = |unit: &&Unit| {
            unit.module.kind == ModuleKind::Class && unit.sorts.iter().any(|own| own.1 == sort)
        };
        self.units.iter().find(declares).expect("a type has a class")
    }

    pub(super) fn initial_marking(
        &self,
        parser: &mut Parser,
        range: &Range,
        class: &Unit,
    ) -> Compiled<Vec<Term>> {
        let evaluate = |(token, span): (Term, &tioco_model::Span)| {
            self.signature.normal_form(&token).map_err(|stop| match stop {
                Stop::Error(error) => error.at(span, "in this marking"),
                other => tioco_model::Diagnostic::error(other.to_string()).at(span, "here"),
            })
        };
        let span = parser.span(range);
        marking(parser, range, class)?.into_iter().map(|token| evaluate((token, &span))).collect()
    }

    fn transition(
        &self,
        index: usize,
        sort: SortId,
        tokens: &[Token],
        id: u32,
    ) -> Compiled<Transition> {
        let unit = &self.units[index];
        let this = Token { text: "this".into(), ..tokens[0].clone() };
        let (grammar, variables) = self.grammar(index, tokens, &[(this, sort)]);
        let mut parser = Parser::new(&grammar, tokens)?;
        let (condition, rest) = guarded(&mut parser)?;
        let (event, effect) = parser
            .cut(&rest, "::")
            .ok_or_else(|| parser.error(&rest, "expected `method :: before -> after`"))?;
        let (before, after) = parser
            .cut(&effect, "->")
            .ok_or_else(|| parser.error(&effect, "expected `before -> after`"))?;
        let (mut head, sync) =
            parser.cut(&event, "with").map_or((event, None), |(head, sync)| (head, Some(sync)));
        if head.len() > 2 && tokens[head.start].is("this") && tokens[head.start + 1].is(".") {
            head.start += 2;
        }
        let call = parser.call(&head, &Vec::from_iter(&unit.methods), "a method of this class")?;
        let mut leaf = |parser: &mut Parser, range: &Range| {
            let rest = match target(parser, range) {
                Some((name, rest)) if !name.is("this") || life_event(parser, &rest).is_some() => {
                    return self.object_call(parser, name, &rest);
                }
                Some((_, rest)) => rest,
                None => range.clone(),
            };
            let call = parser.call(
                &rest,
                &Vec::from_iter(unit.gates.iter().chain(&unit.methods)),
                "a gate or a method of this class",
            )?;
            Ok(if is_among(&call, &unit.gates) {
                Sync::Emit(call)
            } else {
                Sync::Method(Term::Var(0), call)
            })
        };
        let sync = sync.map(|range| synchronisation(&mut parser, &range, &mut leaf)).transpose()?;
        let (before, after) =
            (marking(&mut parser, &before, unit)?, marking(&mut parser, &after, unit)?);

        let mut bound = Term::variables_of([&Term::Var(0), &call].into_iter().chain(&before));
        sync.iter().for_each(|sync| {
            sync.for_each_call(&mut |own| {
                own.terms().for_each(|term| term.add_variables(&mut bound))
            })
        });
        add_defined(&condition, &mut bound);
        require_bound(&parser, &variables, bound, after.iter().chain([&condition]))?;
        let variables = variables.iter().map(|own| own.1).collect();
        Ok(Transition {
            id,
            variables,
            call,
            condition,
            sync,
            before,
            after,
            span: span_of(tokens),
        })
    }

    /// A method of an object, or its creation or destruction.
    pub(super) fn object_call(
        &self,
        parser: &mut Parser,
        name: &Token,
        rest: &Range,
    ) -> Compiled<Sync> {
        let (object, sort) = self.object(parser, name)?;
        let methods = public(&self.class_unit(sort).methods);
        let is_declared = |word| methods.iter().any(|own| own.has_word(word));
        match life_event(parser, rest).filter(|word| !is_declared(word)) {
            Some("create") if object.is_value() => {
                Err(name
                    .error("a declared object exists from the start: create through a variable"))
            }
            Some("create") => Ok(Sync::Create(object, sort)),
            Some(_) => Ok(Sync::Destroy(object)),
            None => {
                let what = format!("a method of `{}`", self.signature.sort(sort).name);
                Ok(Sync::Method(object, parser.call(rest, &methods, &what)?))
            }
        }
    }

    pub(super) fn object(&self, parser: &Parser, name: &Token) -> Compiled<(Term, SortId)> {
        let objects =
            || parser.grammar.names.iter().filter(|own| self.signature.kind(own.2) == Kind::Object);
        objects().find(|own| name.is(&own.0)).map(|own| (own.1.clone(), own.2)).ok_or_else(|| {
            name.error(format!("`{}` is not an object", name.text))
                .suggest(&name.text, objects().map(|own| own.0.as_str()))
        })
    }
}

fn life_event(parser: &Parser, range: &Range) -> Option<&'static str> {
    let [only] = &parser.tokens[range.clone()] else { return None };
    ["create", "destroy"].into_iter().find(|word| only.is_keyword(word))
}

pub(super) fn is_among(call: &Term, ports: &[Notation]) -> bool {
    ports
        .iter()
        .any(|own| call.head().map(crate::syntax::Build::Apply).as_ref() == Some(&own.build))
}

/// The name before the dot of `name . call`, and the call.
pub(super) fn target<'a>(parser: &Parser<'a>, range: &Range) -> Option<(&'a Token, Range)> {
    let [name, dot, ..] = &parser.tokens[range.clone()] else { return None };
    dot.is(".").then(|| (name, range.start + 2..range.end))
}

fn marking(parser: &mut Parser, range: &Range, class: &Unit) -> Compiled<Vec<Term>> {
    let places = Vec::from_iter(&class.others);
    let what = format!("a place of `{}`", class.module.name.text);
    let parts = if range.is_empty() { Vec::new() } else { parser.split(range, ",") };
    parts.iter().map(|part| parser.call(part, &places, &what)).collect()
}

pub(super) fn synchronisation(
    parser: &mut Parser,
    range: &Range,
    leaf: &mut dyn FnMut(&mut Parser, &Range) -> Compiled<Sync>,
) -> Compiled<Sync> {
    for (head, word) in OPERATORS {
        let parts = parser.split(range, word);
        if parts.len() > MAX_SYNC_CALLS {
            return Err(parser.error(range, format!("this joins more than {MAX_SYNC_CALLS} calls")));
        } else if parts.len() > 1 {
            let parts = parts
                .iter()
                .map(|part| synchronisation(parser, part, leaf))
                .collect::<Compiled<Vec<_>>>()?;
            let join = match head {
                Head::Par => Sync::Par,
                Head::Seq => Sync::Seq,
                _ => Sync::Alt,
            };
            return Ok(parts
                .into_iter()
                .reduce(|left, right| join(Box::new([left, right])))
                .expect("there are parts"));
        }
    }
    match parser.inside(range, "(") {
        Some(inner) => synchronisation(parser, &inner, leaf),
        None if matches!(&parser.tokens[range.clone()], [only] if only.is_keyword("null")) => {
            Ok(Sync::Nothing)
        }
        None => leaf(parser, range),
    }
}
