//! Sets of test intentions.

use std::sync::Arc;

use tioco_model::{Diagnostic, Source};

use super::contexts::port;
use super::{Compiled, Specification, Unit, names, public};
use crate::intentions::{Intention, Intentions, Pin, Quantifier, Rule, Variable, Wanted};
use crate::syntax::{
    ModuleKind, Notation, Parser, Range, Section, Statement, Token, span_of, tokens,
};
use crate::{Head, Kind, SortId, Term};

impl Specification {
    pub(super) fn intention_set(&mut self, index: usize) -> Compiled<()> {
        let (unit, mut domains) = (&self.units[index], Vec::new());
        for Statement { tokens, .. } in unit.module.section(Section::Domains) {
            domains.push(self.domain(index, tokens)?);
        }
        let (domains, imported): (Arc<[_]>, _) = (domains.into(), self.imported(index)?);
        let declared = |own: &Notation| {
            Some(Intention { op: port(own)?, rules: Vec::new(), domains: domains.clone() })
        };
        let mut intentions: Vec<_> = unit.others.iter().filter_map(declared).collect();
        for Statement { tokens, .. } in unit.module.section(Section::Axioms) {
            let rule = self.rule(index, tokens, &imported)?;
            let own = intentions.iter_mut().find(|own| rule.call.is(Head::Port(own.op)));
            own.expect("a rule is for an intention of its set").rules.push(rule);
        }
        if let Some(empty) =
            intentions.iter().find(|own| own.rules.is_empty()).map(|own| self.signature.op(own.op))
        {
            return Err(Diagnostic::error(format!("the intention `{}` has no axiom", empty.name))
                .at(&empty.span, "declared here"));
        }
        self.intentions.extend(intentions);
        Ok(())
    }

    /// The intentions that a set can include: its own, those of the sets that it uses, and single ones.
    fn imported(&self, index: usize) -> Compiled<Vec<&Notation>> {
        let unit = &self.units[index];
        let set = |name: &Token| {
            let visible = unit.visible.iter().map(|&own| &self.units[own]);
            match visible
                .filter(|own| own.module.kind == ModuleKind::Intentions)
                .find(|own| own.module.name.is(&name.text))
            {
                Some(other) if other.focus != unit.focus => {
                    Err(name.error(format!("`{}` has another focus", name.text)))
                }
                other => Ok(other.map(|own| public(&own.others)).unwrap_or_default()),
            }
        };
        let mut all = Vec::from_iter(&unit.others);
        for statement in unit.module.section(Section::Use) {
            for name in names(&statement.tokens)? {
                all.extend(set(name)?);
            }
        }
        for Statement { tokens, .. } in unit.module.section(Section::External) {
            let [name, word, module] = &tokens[..] else {
                return Err(tokens[0].error("expected `intention in Set`"));
            };
            let found = set(module)?
                .into_iter()
                .find(|own| own.has_word(&name.text) && word.is_keyword("in"));
            all.push(found.ok_or_else(|| {
                name.error(format!("`{}` exports no intention `{}`", module.text, name.text))
            })?);
        }
        Ok(all)
    }

    /// `sort : value, value`.
    fn domain(&self, unit: usize, tokens: &[Token]) -> Compiled<(SortId, Vec<Term>)> {
        let [name, colon, _, ..] = tokens else {
            return Err(tokens[0].error("expected `sort : value, value`"));
        };
        if !colon.is(":") {
            return Err(colon.error("expected `:`"));
        }
        let ((grammar, _), sort) = (self.grammar(unit, &[], &[]), self.sort(unit, name)?);
        let mut parser = Parser::new(&grammar, tokens)?;
        let values =
            parser.split(&(2..tokens.len()), ",").into_iter().map(|own| parser.term(&own, sort));
        Ok((sort, values.collect::<Compiled<_>>()?))
    }

    fn rule(&self, unit: usize, tokens: &[Token], imported: &[&Notation]) -> Compiled<Rule> {
        let (grammar, variables) = self.grammar(unit, tokens, &[]);
        let mut parser = Parser::new(&grammar, tokens)?;
        let (conditions, inclusion) =
            parser.cut(&parser.all(), "=>").unwrap_or((0..0, parser.all()));
        let own = Vec::from_iter(&self.units[unit].others);
        let (formula, call) = included(&mut parser, &inclusion, &own, "an intention of this set")?;
        let variable =
            |(name, sort): &(Token, SortId)| Variable { name: name.text.clone(), sort: *sort };
        let (quantified, inclusions, tests) = Default::default();
        let mut rule = Rule {
            variables: variables.iter().map(variable).collect(),
            quantified,
            inclusions,
            conditions: tests,
            formula,
            call,
            span: span_of(tokens),
        };
        let atoms: Vec<_> = parser
            .split(&conditions, "|")
            .iter()
            .flat_map(|part| parser.split(part, ","))
            .collect();
        for atom in atoms.iter().filter(|own| !own.is_empty()) {
            let quantifier = match &*tokens[atom.start].text.to_ascii_lowercase() {
                "uniformity" | "unif" => Some(Quantifier::Uniform),
                "subuniformity" | "subunif" => Some(Quantifier::PerClass),
                _ => None,
            };
            match quantifier.zip(parser.inside(&(atom.start + 1..atom.end), "(")) {
                Some((quantifier, list)) => {
                    for name in names(&tokens[list])? {
                        let place = variables.iter().position(|own| own.0.is(&name.text));
                        let place = place.ok_or_else(|| {
                            name.error(format!("`{}` is not a variable", name.text))
                        })?;
                        if tokens.iter().filter(|own| own.is(&name.text)).count() == 1 {
                            return Err(name.error(format!(
                                "`{}` occurs nowhere else in this axiom",
                                name.text
                            )));
                        }
                        rule.quantified.push((place as u32, quantifier));
                    }
                }
                None if parser.find(atom, "in").is_empty() => {
                    rule.conditions.push(parser.condition(atom)?)
                }
                None => rule.inclusions.push(included(
                    &mut parser,
                    atom,
                    imported,
                    "an intention that is known here",
                )?),
            }
        }
        let is_timed = |own: &Term| {
            own.is(Head::Event) && own.arguments()[2..].iter().any(|own| !own.is(Head::Null))
        };
        if self.interface.is_none() && rule.formula.any(&mut { is_timed }) {
            return Err(parser.error(
                &inclusion,
                "a context has no time, so `after` and `within` cannot be used on it",
            ));
        }
        Ok(rule)
    }

    fn sets(&self) -> impl Iterator<Item = (usize, &Unit)> {
        self.units.iter().enumerate().filter(|own| own.1.module.kind == ModuleKind::Intentions)
    }

    /// The intentions with these `names`, each perhaps with arguments, or else all that the
    /// outermost sets export. With a `focus`, other sets are left out. A pin is `variable=value`.
    pub fn intentions(
        &self,
        focus: Option<&str>,
        names: &[String],
        pins: &[String],
    ) -> Compiled<Intentions> {
        let sets = || {
            self.sets().filter(|own| {
                focus.is_none_or(|name| own.1.module.focus.as_ref().is_some_and(|own| own.is(name)))
            })
        };
        let mut wanted = Vec::new();
        for text in names {
            let tokens = tokens(&Source::new("--intention", text))?;
            let first = tokens
                .first()
                .ok_or_else(|| Diagnostic::error("the name of an intention is empty"))?;
            let mut owners =
                sets().filter(|own| own.1.others.iter().any(|own| own.has_word(&first.text)));
            let (Some((set, unit)), None) = (owners.next(), owners.next()) else {
                let known =
                    self.intentions.iter().map(|own| self.signature.op(own.op).name.as_str());
                return Err(Diagnostic::error(format!("`{text}` does not name one intention"))
                    .suggest(&first.text, known));
            };
            let (grammar, _) = self.grammar(set, &[], &[]);
            let call = Parser::new(&grammar, &tokens)?.call(
                &(0..tokens.len()),
                &Vec::from_iter(&unit.others),
                "an intention",
            )?;
            wanted.push((Wanted { name: self.signature.show(&call), call }, set));
        }
        let is_used = |set: usize| {
            self.sets().any(|(other, unit)| other != set && unit.visible.contains(&set))
        };
        for (set, unit) in sets().filter(|own| names.is_empty() && !is_used(own.0)) {
            let plain = public(&unit.others)
                .into_iter()
                .filter(|own| own.parameters.is_empty())
                .filter_map(port);
            wanted.extend(plain.map(|op| {
                (
                    Wanted {
                        name: self.signature.op(op).name.clone(),
                        call: Term::atom(Head::Port(op)),
                    },
                    set,
                )
            }));
        }
        let about = focus.map(|name| format!(" about `{name}`")).unwrap_or_default();
        let first = wanted.first().ok_or_else(|| {
            Diagnostic::error(format!("no set exports an intention{about} that has no parameters"))
        })?;
        let focus = |own: &(Wanted, usize)| {
            self.units[own.1].module.focus.clone().expect("a set has a focus")
        };
        let (name, unit) =
            (focus(first), &self.units[self.units[first.1].focus.expect("a set has a focus")]);
        if let Some(other) = wanted.iter().map(focus).find(|own| own.text != name.text) {
            let error = other.error(format!(
                "the intentions are about both `{}` and `{}`",
                name.text, other.text
            ));
            return Err(error.help("choose one model, as in `PATH:Name`"));
        }
        let ports = |list: &[Notation]| {
            let mut ports: Vec<_> = public(list).into_iter().filter_map(port).collect();
            ports.dedup();
            ports
        };
        Ok(Intentions {
            pins: pins.iter().map(|text| self.pin(text)).collect::<Compiled<_>>()?,
            focus: name.text,
            methods: ports(&unit.methods),
            gates: ports(&unit.gates),
            all: self.intentions.clone(),
            wanted: wanted.into_iter().map(|own| own.0).collect(),
        })
    }

    fn pin(&self, text: &str) -> Compiled<Pin> {
        let tokens = tokens(&Source::new("--pin", text))?;
        let ([name, _, _, ..], true) = (&tokens[..], tokens.get(1).is_some_and(|own| own.is("=")))
        else {
            return Err(Diagnostic::error(format!("expected `variable=value`, not `{text}`")));
        };
        let mut values = Vec::new();
        let mut error =
            Diagnostic::error(format!("no set of intentions has a variable `{}`", name.text));
        for (set, unit) in self.sets() {
            for &(_, sort) in unit.variables.iter().filter(|own| own.0.is(&name.text)) {
                let (grammar, _) = self.grammar(set, &[], &[]);
                let (mut parser, value) = (Parser::new(&grammar, &tokens)?, 2..tokens.len());
                let is_path = self.signature.kind(sort) == Kind::Formula;
                match if is_path { parser.pattern(&value) } else { parser.term(&value, sort) } {
                    Ok(value) => values.push((sort, value)),
                    Err(own) => error = own,
                }
            }
        }
        if values.is_empty() {
            Err(error)
        } else {
            Ok(Pin { text: text.into(), variable: name.text.clone(), values })
        }
    }
}

/// `pattern in intention`.
fn included(
    parser: &mut Parser,
    range: &Range,
    intentions: &[&Notation],
    what: &str,
) -> Compiled<(Term, Term)> {
    let at = *parser
        .find(range, "in")
        .last()
        .ok_or_else(|| parser.error(range, "expected `pattern in intention`"))?;
    Ok((parser.pattern(&(range.start..at))?, parser.call(&(at + 1..range.end), intentions, what)?))
}
