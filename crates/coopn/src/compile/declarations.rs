//! Sorts, profiles, variables and equations.

use super::{BOOLEANS, Compiled, PRIMITIVES, Specification, has_room, is_from_library, names};
use crate::signature::{Equation, Part};
use crate::syntax::{
    Build, ModuleKind, Notation, Parser, Section, Statement, Token, span_of, split,
};
use crate::{Head, Kind, Signature, SortId, Term, VarId};

const OPERATIONS: &str = "generators, operations, places and ports";

impl Specification {
    pub(super) fn declare(&mut self, unit: usize) -> Compiled<()> {
        let module = self.units[unit].module.clone();
        for statement in module.section(Section::Sorts) {
            for name in names(&statement.tokens)? {
                if self.units[unit].sorts.iter().any(|own| name.is(&own.0)) {
                    return Err(name.error(format!("`{}` is declared twice", name.text)));
                }
                has_room(self.signature.sorts.len(), "sorts", name)?;
                let kind = if module.kind == ModuleKind::Class {
                    Kind::Object
                } else {
                    native_kind(name, unit)
                };
                let sort = self.signature.add_sort(&name.text, kind);
                self.units[unit].sorts.push((name.text.clone(), sort));
            }
        }
        module
            .section(Section::Subsorts)
            .try_for_each(|statement| self.subsort(unit, &statement.tokens))?;
        // The generators of a sort are numbered without a gap, so that the solver sees one range.
        let mut generators = Vec::new();
        for statement in module.section(Section::Generators) {
            generators.extend(self.profiles(unit, statement)?);
        }
        generators.sort_by_key(|own| own.0.result);
        for (notation, name) in generators {
            self.generator(unit, notation, &name)?;
        }
        for statement in &module.statements {
            match statement.section {
                Section::Operations
                | Section::Methods
                | Section::Gates
                | Section::Places
                | Section::Intentions => {
                    for (notation, name) in self.profiles(unit, statement)? {
                        self.operation(unit, statement.section, notation, &name)?;
                    }
                }
                Section::Variables => self.variables(unit, &statement.tokens)?,
                _ => {}
            }
        }
        Ok(())
    }

    pub(super) fn sort(&self, unit: usize, name: &Token) -> Compiled<SortId> {
        let visible = &self.units[unit].visible;
        let all = || visible.iter().flat_map(|&own| &self.units[own].sorts);
        let own = self.units[unit].sorts.iter().find(|own| name.is(&own.0));
        let mut named = own
            .into_iter()
            .chain(all().filter(|other| own.is_none() && name.is(&other.0)))
            .map(|own| own.1);
        let word = name.text.to_ascii_lowercase();
        match (named.next(), word.strip_prefix("primitive").unwrap_or(&word)) {
            (Some(sort), _) if named.all(|other| other == sort) => Ok(sort),
            (Some(_), _) => {
                Err(name.error(format!("two modules that are used here declare `{}`", name.text)))
            }
            (None, word) => {
                let primitive = match word {
                    "hml" => Some(Signature::FORMULA),
                    "stimulation" => Some(Signature::STIMULUS),
                    "observation" => Some(Signature::OBSERVATION),
                    "integer" | "int" => Some(Signature::INTEGER),
                    "boolean" | "bool" => Some(Signature::BOOLEAN),
                    _ => None,
                };
                // In a set of intentions, a module's name may stand for its only sort.
                let mut modules = visible.iter().map(|&own| &self.units[own]);
                let only =
                    modules.find(|own| own.module.name.is(&name.text) && own.sorts.len() == 1);
                let sort = primitive.or(only.map(|own| own.sorts[0].1));
                sort.filter(|_| visible.contains(&PRIMITIVES)).ok_or_else(|| {
                    let error = name.error(format!(
                        "the sort `{}` is not declared, or its module is not used",
                        name.text
                    ));
                    error.suggest(&name.text, all().map(|own| own.0.as_str()))
                })
            }
        }
    }

    fn subsort(&mut self, unit: usize, tokens: &[Token]) -> Compiled<()> {
        for pair in split(tokens, ",") {
            let [lower, sign, upper] = pair else {
                return Err(pair[0].error("expected `lower < upper`"));
            };
            let (low, high) = (self.sort(unit, lower)?, self.sort(unit, upper)?);
            let kinds = (self.signature.kind(low), self.signature.kind(high));
            if !sign.is("<") || self.signature.fits(high, low) {
                return Err(sign.error(
                    "expected `<` between two sorts, of which the second is not below the first",
                ));
            } else if !matches!(
                kinds,
                (Kind::Object, Kind::Object)
                    | (Kind::Algebraic | Kind::Natural | Kind::Text, Kind::Algebraic)
            ) {
                return Err(
                    upper.error(format!("`{}` cannot have `{}` below it", upper.text, lower.text))
                );
            }
            self.signature.sorts[high as usize].subsorts.push(low);
        }
        Ok(())
    }

    /// `names [: sorts] [-> sort]`, each with its first word. What they build is left open.
    fn profiles(&self, unit: usize, statement: &Statement) -> Compiled<Vec<(Notation, Token)>> {
        let tokens = &statement.tokens[..];
        let colon = tokens.iter().rposition(|own| own.is(":"));
        let (forms, profile) =
            colon.map_or((tokens, &[][..]), |at| (&tokens[..at], &tokens[at + 1..]));
        let has_result = matches!(statement.section, Section::Generators | Section::Operations);
        let sorts = profile.iter().filter(|own| !(own.is(",") || has_result && own.is("->")));
        let mut parameters =
            sorts.map(|name| self.sort(unit, name)).collect::<Compiled<Vec<_>>>()?;
        let is_marked =
            profile.len() == 1 || profile.iter().rev().nth(1).is_some_and(|own| own.is("->"));
        let result = match has_result {
            true => parameters
                .pop()
                .filter(|_| is_marked)
                .ok_or_else(|| tokens[0].error("expected `name : sorts -> sort`"))?,
            false => Signature::OBSERVATION,
        };
        let notation = |form: &[Token]| {
            let part =
                |own: &Token| if own.is("_") { Part::Hole } else { Part::Word(own.text.clone()) };
            let mut parts: Vec<_> = form.iter().map(part).collect();
            match parts.iter().filter(|own| **own == Part::Hole).count() {
                0 if parts.len() > 1 && form[0].span.line() != form[1].span.line() => {
                    return Err(form[0].error("a `;` is missing after this"));
                }
                0 => parts.extend(parameters.iter().map(|_| Part::Hole)),
                holes if holes == parameters.len() && parts.len() > 1 => {}
                holes => {
                    let message = format!(
                        "this name needs one `_` for each of its {} sorts and a word, and has {holes}",
                        parameters.len()
                    );
                    return Err(form[0].error(message));
                }
            }
            let name = form.iter().find(|own| !own.is("_")).unwrap_or(&form[0]).clone();
            let (parameters, build) = (parameters.clone(), Build::Successor);
            Ok((
                Notation { parts, parameters, result, build, is_public: statement.is_public },
                name,
            ))
        };
        if forms.is_empty() {
            Err(tokens[0].error("a name is missing before this"))
        } else {
            split(forms, ",").map(notation).collect()
        }
    }

    fn add_op(&mut self, notation: &Notation, name: &Token) -> u32 {
        self.signature.add_op(
            notation.parts.clone(),
            notation.parameters.clone(),
            notation.result,
            &name.span,
        )
    }

    fn generator(&mut self, unit: usize, mut notation: Notation, name: &Token) -> Compiled<()> {
        has_room(self.signature.ops.len(), OPERATIONS, name)?;
        let sort = notation.result;
        notation.build = if unit == BOOLEANS {
            Build::Constant(Term::Bool(name.is("true")))
        } else if self.signature.kind(sort) != Kind::Algebraic
            || self.units[unit].sorts.iter().all(|own| own.1 != sort)
        {
            return Err(name.error("a generator belongs to a sort that its own module declares, and that is not native"));
        } else {
            let op = self.add_op(&notation, name);
            self.signature.sorts[sort as usize].generators.push(op);
            Build::Apply(Head::Generator(op))
        };
        add_once(&mut self.units[unit].notations, notation, name)
    }

    fn operation(
        &mut self,
        unit: usize,
        section: Section,
        mut notation: Notation,
        name: &Token,
    ) -> Compiled<()> {
        has_room(self.signature.ops.len(), OPERATIONS, name)?;
        // Ports with one profile are one port, so that a call reaches every subtype.
        let ports = self.units.iter().flat_map(|own| own.methods.iter().chain(&own.gates));
        let known = ports
            .filter(|_| matches!(section, Section::Methods | Section::Gates))
            .find(|own| is_alike(own, &notation));
        let known =
            known.map(|own| own.build.clone()).or_else(|| self.native(&notation, name, unit));
        notation.build = known.unwrap_or_else(|| {
            let op = self.add_op(&notation, name);
            Build::Apply(if section == Section::Operations {
                Head::Operation(op)
            } else {
                Head::Port(op)
            })
        });
        let unit = &mut self.units[unit];
        let is_port = matches!(section, Section::Methods | Section::Gates);
        if is_port && unit.methods.iter().chain(&unit.gates).any(|own| is_alike(own, &notation)) {
            return Err(name.error(format!("`{}` is declared twice", name.text)));
        }
        let list = match section {
            Section::Operations => &mut unit.notations,
            Section::Methods => &mut unit.methods,
            Section::Gates => &mut unit.gates,
            _ => &mut unit.others,
        };
        add_once(list, notation, name)
    }

    /// By the name that an operation has in the library, whatever it has been renamed to.
    fn native(&self, notation: &Notation, name: &Token, unit: usize) -> Option<Build> {
        Some(match Some(name.span.text()).filter(|_| is_from_library(name))? {
            "not" if unit == BOOLEANS => Build::Apply(Head::Not),
            "and" if unit == BOOLEANS => Build::Apply(Head::And),
            "or" if unit == BOOLEANS => Build::Apply(Head::Or),
            "succ" => Build::Successor,
            "+" => Build::Apply(Head::Add),
            "-" if notation.parameters.len() == 1 => Build::Negative,
            "-" if self.signature.kind(notation.result) == Kind::Integer => Build::Apply(Head::Sub),
            "-" => Build::Apply(Head::Monus),
            "*" => Build::Apply(Head::Mul),
            "/" => Build::Apply(Head::Div),
            "<" => Build::Apply(Head::Lt),
            "<=" => Build::Apply(Head::Le),
            ">" => Build::Swapped(Head::Lt),
            ">=" => Build::Swapped(Head::Le),
            _ => return None,
        })
    }

    fn variables(&mut self, unit: usize, tokens: &[Token]) -> Compiled<()> {
        let (list, sort) = match tokens {
            [list @ .., colon, sort] if colon.is(":") && !list.is_empty() => {
                (list, self.sort(unit, sort)?)
            }
            _ => return Err(tokens[0].error("expected `names : sort`")),
        };
        for name in names(list)? {
            match self.units[unit].variables.iter().find(|own| own.0.is(&name.text)) {
                Some((_, other)) if *other != sort => {
                    return Err(name.error(format!("`{}` is declared with two sorts", name.text)));
                }
                Some(_) => {}
                None => self.units[unit].variables.push((name.clone(), sort)),
            }
        }
        Ok(())
    }

    pub(super) fn equations(&mut self, unit: usize) -> Compiled<()> {
        let mut equations = Vec::new();
        for Statement { tokens, .. } in
            self.units[unit].module.section(Section::Axioms).filter(|_| unit != BOOLEANS)
        {
            let (grammar, variables) = self.grammar(unit, tokens, &[]);
            let mut parser = Parser::new(&grammar, tokens)?;
            let (condition, rest) = guarded(&mut parser)?;
            let [(left, left_sort), (result, sort)] = parser.equation(&rest)?;
            let (Some(Head::Operation(op)), true) =
                (left.head(), left.arguments().iter().all(is_pattern))
            else {
                let error = parser.error(
                    &rest,
                    "the left side must apply a declared operation to generators and variables",
                );
                return Err(error.help("equations between generators are not supported"));
            };
            if !self.signature.fits(sort, left_sort) {
                return Err(parser.error(&rest, "the right side has a wider sort than the left"));
            }
            require_bound(&parser, &variables, Term::variables_of([&left]), [&condition, &result])?;
            let (variables, patterns) =
                (variables.iter().map(|own| own.1).collect(), left.arguments().to_vec());
            equations.push((
                op,
                Equation { variables, patterns, condition, result, span: span_of(tokens) },
            ));
        }
        equations
            .into_iter()
            .for_each(|(op, equation)| self.signature.ops[op as usize].equations.push(equation));
        Ok(())
    }
}

fn native_kind(name: &Token, unit: usize) -> Kind {
    match if is_from_library(name) { name.span.text() } else { "" } {
        "boolean" if unit == BOOLEANS => Kind::Truth,
        "natural" => Kind::Natural,
        "string" => Kind::Text,
        "integer" => Kind::Integer,
        "duration" => Kind::Duration,
        "primitiveHML" => Kind::Formula,
        "primitiveStimulation" => Kind::Stimulus,
        "primitiveObservation" => Kind::Observation,
        _ => Kind::Algebraic,
    }
}

fn is_alike(one: &Notation, other: &Notation) -> bool {
    (&one.parts, &one.parameters, one.result) == (&other.parts, &other.parameters, other.result)
}

fn add_once(list: &mut Vec<Notation>, notation: Notation, name: &Token) -> Compiled<()> {
    if list.iter().any(|own| is_alike(own, &notation)) {
        return Err(name.error(format!("`{}` is declared twice", name.text)));
    }
    list.push(notation);
    Ok(())
}

fn is_pattern(term: &Term) -> bool {
    match (term.head(), term.arguments()) {
        (Some(Head::Add), [inner, Term::Int(_)]) => is_pattern(inner),
        (head, parts) => head.is_none_or(Head::is_free) && parts.iter().all(is_pattern),
    }
}

/// The condition before `=>`, and the rest of the statement.
pub(super) fn guarded(parser: &mut Parser) -> Compiled<(Term, crate::syntax::Range)> {
    match parser.cut(&parser.all(), "=>") {
        Some((condition, rest)) => Ok((parser.condition(&condition)?, rest)),
        None => Ok((Term::Bool(true), parser.all())),
    }
}

/// Adds the variables that the equations of a condition define.
pub(super) fn add_defined(condition: &Term, bound: &mut Vec<VarId>) {
    match (condition.head(), condition.arguments()) {
        (Some(Head::And), parts) => parts.iter().for_each(|part| add_defined(part, bound)),
        (Some(Head::Eq), [a, b]) => {
            for (pattern, value) in [(a, b), (b, a)] {
                if is_pattern(pattern)
                    && Term::variables_of([value]).iter().all(|own| bound.contains(own))
                {
                    pattern.add_variables(bound);
                }
            }
        }
        _ => {}
    }
}

pub(super) fn require_bound<'a>(
    parser: &Parser,
    variables: &[(Token, SortId)],
    bound: Vec<VarId>,
    terms: impl IntoIterator<Item = &'a Term>,
) -> Compiled<()> {
    let Some(unbound) = Term::variables_of(terms).into_iter().find(|own| !bound.contains(own))
    else {
        return Ok(());
    };
    let name = &variables[unbound as usize].0;
    let used = parser.tokens.iter().find(|own| own.is(&name.text)).unwrap_or(name);
    Err(used.error(format!(
        "the variable `{}` is unbound: nothing in this axiom gives it a value",
        name.text
    )))
}
