//! Mixfix terms. Every reading of a range of tokens is kept, and sorts choose among them.

use std::rc::Rc;

use tioco_model::Diagnostic;
use tioco_model::time::parse_duration;

use super::notation::level;
use super::parser::Parsed;
use super::{Grammar, Lexeme, Notation, Parser, Range, Token};
use crate::signature::Part;
use crate::{Head, Kind, Signature, SortId, Term};

const MAX_TERM_TOKENS: usize = 400;

#[derive(Clone, Debug)]
pub(super) struct Reading {
    pub term: Term,
    pub sort: SortId,
    level: u8,
}

impl Reading {
    pub fn closed(term: Term, sort: SortId) -> Self {
        Self { term, sort, level: level::CLOSED }
    }
}

/// A notation that is being matched against tokens.
struct Attempt<'a> {
    notation: &'a Notation,
    parts: &'a [Part],
    end: usize,
    /// It is written as `f(a, b)`.
    is_call: bool,
    arguments: Vec<Term>,
    found: Vec<Term>,
}

impl Parser<'_> {
    pub(super) fn readings(&mut self, range: Range) -> Rc<[Reading]> {
        if let Some(known) = self.chart.get(&range) {
            return known.clone();
        }
        let mut all = Vec::new();
        if (1..=MAX_TERM_TOKENS).contains(&range.len()) {
            for reading in self.candidates(&range) {
                let alike = |own: &&Reading| (own.sort, own.level) == (reading.sort, reading.level);
                if all.iter().filter(alike).count() < 2
                    && !all.iter().filter(alike).any(|own| own.term == reading.term)
                {
                    all.push(reading);
                }
            }
        }
        self.chart.entry(range).or_insert(all.into()).clone()
    }

    fn candidates(&mut self, range: &Range) -> Vec<Reading> {
        let (grammar, first) = (self.grammar, &self.tokens[range.start]);
        let mut all = Vec::new();
        if range.len() == 1 {
            if let Some((_, term, sort)) = grammar.names.iter().find(|own| first.is(&own.0)) {
                return vec![Reading::closed(term.clone(), *sort)];
            }
            all.extend(grammar.sorts.iter().filter_map(|&sort| {
                Some(Reading::closed(literal(first, grammar.signature.kind(sort))?, sort))
            }));
        }
        if let Some(inner) = self.inside(range, "(") {
            all.extend(
                self.readings(inner).iter().map(|own| Reading::closed(own.term.clone(), own.sort)),
            );
        }
        for notation in &grammar.notations {
            all.extend(self.applications(range, notation));
        }
        for (word, is_negated) in [("=", false), ("<>", true)] {
            for (left, right) in self.equalities(range, word, level::OTHER_INFIX) {
                let takes = |own: &&&Notation| {
                    own.parts.get(1) == Some(&Part::Word("=".into()))
                        && own
                            .parameters
                            .iter()
                            .zip([left.sort, right.sort])
                            .all(|(&own, sort)| grammar.signature.fits(sort, own))
                };
                let sides = [left.term.clone(), right.term.clone()];
                let equal = match grammar.notations.iter().find(takes) {
                    Some(_) if !is_negated => continue,
                    Some(own) => own.make(&sides),
                    None => Term::app(Head::Eq, sides),
                };
                let term = if is_negated { Term::app(Head::Not, [equal]) } else { equal };
                all.push(Reading { term, sort: Signature::BOOLEAN, level: level::COMPARISON });
            }
        }
        all.extend(self.special_forms(range));
        all
    }

    /// The pairs of readings around `word` whose sorts go together.
    fn equalities(&mut self, range: &Range, word: &str, least: u8) -> Vec<(Reading, Reading)> {
        let (signature, mut pairs) = (self.grammar.signature, Vec::new());
        for at in self.find(range, word) {
            for left in self.readings(range.start..at).iter().filter(|own| own.level >= least) {
                for right in
                    self.readings(at + 1..range.end).iter().filter(|own| own.level >= least)
                {
                    if signature.fits(left.sort, right.sort)
                        || signature.fits(right.sort, left.sort)
                    {
                        pairs.push((left.clone(), right.clone()));
                    }
                }
            }
        }
        pairs
    }

    fn applications(&mut self, range: &Range, notation: &Notation) -> Vec<Reading> {
        let parts = &notation.parts[..];
        let starts = match &parts[0] {
            Part::Word(word) => self.tokens[range.start].is(word),
            Part::Hole => range.len() >= parts.len(),
        };
        if !starts {
            return Vec::new();
        }
        let mut attempt = Attempt {
            notation,
            parts,
            end: range.end,
            is_call: false,
            arguments: vec![],
            found: vec![],
        };
        self.fill(&mut attempt, 0, range.start);
        let level = notation.levels().0;
        let reading = |level| move |term| Reading { term, sort: notation.result, level };
        let mut all: Vec<_> = attempt.found.drain(..).map(reading(level)).collect();
        let words = parts.iter().take_while(|part| **part != Part::Hole).count();
        let is_named = parts[..words]
            .iter()
            .zip(&self.tokens[range.clone()])
            .all(|(part, token)| matches!(part, Part::Word(word) if token.is(word)));
        if let Some(inner) =
            self.inside(&(range.start + words..range.end), "(").filter(|_| words > 0 && is_named)
        {
            let holes = vec![Part::Hole; notation.parameters.len()];
            let mut attempt = Attempt { parts: &holes, end: inner.end, is_call: true, ..attempt };
            self.fill(&mut attempt, 0, inner.start);
            all.extend(attempt.found.into_iter().map(reading(level::CLOSED)));
        }
        all
    }

    /// Matches the parts from `part` on against the tokens from `at` on.
    fn fill(&mut self, attempt: &mut Attempt, part: usize, mut at: usize) {
        let (notation, parts, end) = (attempt.notation, attempt.parts, attempt.end);
        match parts.get(part) {
            None if at == end => attempt.found.push(notation.make(&attempt.arguments)),
            Some(Part::Word(word)) if at < end && self.tokens[at].is(word) => {
                self.fill(attempt, part + 1, at + 1)
            }
            Some(Part::Hole) => {
                at +=
                    usize::from(attempt.is_call && part > 0 && at < end && self.tokens[at].is(","));
                let is_word = |part: Option<&Part>| matches!(part, Some(Part::Word(_)));
                let least = match notation.levels() {
                    _ if attempt.is_call => 0,
                    (_, left, _) if part == 0 => left,
                    _ if is_word(parts.get(part - 1)) && is_word(parts.get(part + 1)) => 0,
                    (.., right) => right,
                };
                let (sort, mut stop) = (notation.parameters[attempt.arguments.len()], at);
                while stop < end && !self.tokens[stop].closes() && attempt.found.len() < 2 {
                    stop = self.after[stop];
                    let may_end = match parts.get(part + 1) {
                        None => stop == end,
                        Some(Part::Word(word)) => stop < end && self.tokens[stop].is(word),
                        Some(Part::Hole) => stop < end,
                    };
                    if !may_end {
                        continue;
                    }
                    let readings = self.readings(at..stop);
                    let fitting = readings.iter().filter(|own| {
                        own.level >= least && self.grammar.signature.fits(own.sort, sort)
                    });
                    for term in distinct(fitting.map(|own| own.term.clone())) {
                        attempt.arguments.push(term);
                        self.fill(attempt, part + 1, stop);
                        attempt.arguments.pop();
                    }
                }
            }
            _ => {}
        }
    }

    pub fn term(&mut self, range: &Range, sort: SortId) -> Parsed<Term> {
        let (signature, readings) = (self.grammar.signature, self.readings(range.clone()));
        let fitting = distinct(
            readings
                .iter()
                .filter(|own| signature.fits(own.sort, sort))
                .map(|own| own.term.clone()),
        );
        match readings.first() {
            Some(other) if fitting.is_empty() => {
                let [found, wanted] = [other.sort, sort].map(|own| &signature.sort(own).name);
                Err(self.error(
                    range,
                    format!("this is of the sort `{found}`, where `{wanted}` is needed"),
                ))
            }
            _ => self.only(range, fitting, &[]),
        }
    }

    /// A call of one of these ports, which `what` describes.
    pub fn call(&mut self, range: &Range, ports: &[&Notation], what: &str) -> Parsed<Term> {
        let Some(first) = self.tokens[range.clone()].first() else {
            return Err(self.error(range, format!("expected {what} after this")));
        };
        let calls = distinct(
            ports.iter().flat_map(|port| self.applications(range, port)).map(|own| own.term),
        );
        if calls.is_empty()
            && !ports
                .iter()
                .any(|port| self.tokens[range.clone()].iter().any(|own| port.has_word(&own.text)))
        {
            return Err(first
                .error(format!("`{}` is not {what}", first.text))
                .suggest(&first.text, words(ports)));
        }
        self.only(range, calls, ports)
    }

    /// The two sides of an equation, with the sort of each.
    pub fn equation(&mut self, range: &Range) -> Parsed<[(Term, SortId); 2]> {
        let pairs = self.equalities(range, "=", 0);
        let whole =
            |(left, right): &(Reading, Reading)| Term::binary(Head::Eq, &left.term, &right.term);
        if let (true, Some((left, right))) = (pairs.is_empty(), self.cut(range, "=")) {
            let sorts = [left, right].map(|side| self.readings(side).first().map(|own| own.sort));
            if let [Some(left), Some(right)] = sorts {
                let [left, right] = [left, right].map(|own| &self.grammar.signature.sort(own).name);
                return Err(self.error(
                    range,
                    format!("the sides of this equation have the sorts `{left}` and `{right}`"),
                ));
            }
        }
        self.only(range, distinct(pairs.iter().map(whole)), &[])?;
        let (left, right) = pairs.into_iter().next().expect("there is one reading");
        Ok([(left.term, left.sort), (right.term, right.sort)])
    }

    /// Equations and boolean terms, under `&` and `!`.
    pub fn condition(&mut self, range: &Range) -> Parsed<Term> {
        let parts = self.split(range, "&");
        if parts.len() > MAX_TERM_TOKENS {
            return Err(
                self.error(range, format!("this condition has more than {MAX_TERM_TOKENS} parts"))
            );
        } else if parts.len() > 1 {
            let parts =
                parts.iter().map(|part| self.condition(part)).collect::<Parsed<Vec<_>>>()?;
            return Ok(nested(Head::And, parts));
        }
        let negations = self.tokens[range.clone()].iter().take_while(|own| own.is("!")).count();
        let range = range.start + negations..range.end;
        let equalities = self.find(&range, "=").len();
        let is_logical =
            ["and", "or", "not"].iter().any(|word| !self.find(&range, word).is_empty());
        let condition = match self.inside(&range, "(") {
            Some(inner) => self.condition(&inner)?,
            None if equalities == 0 || is_logical => self.term(&range, Signature::BOOLEAN)?,
            None => Term::app(Head::Eq, self.equation(&range)?.map(|side| side.0)),
        };
        Ok(if negations % 2 == 1 { Term::app(Head::Not, [condition]) } else { condition })
    }

    fn only(&mut self, range: &Range, mut terms: Vec<Term>, ports: &[&Notation]) -> Parsed<Term> {
        match terms.len() {
            1 => Ok(terms.remove(0)),
            0 => Err(self.unreadable(range, ports)),
            _ => Err(self
                .error(range, "this is ambiguous: it can be read in more than one way")
                .help("add brackets, or use a variable whose sort tells the overloads apart")),
        }
    }

    fn unreadable(&mut self, range: &Range, ports: &[&Notation]) -> Diagnostic {
        let Grammar { signature, notations, names, .. } = self.grammar;
        if range.is_empty() {
            return self.error(range, "a term is missing after this");
        } else if range.len() > MAX_TERM_TOKENS {
            return self.error(range, format!("this term has more than {MAX_TERM_TOKENS} tokens"));
        } else if let Some(hint) = self.hint.take() {
            return hint;
        }
        let (tokens, all) = (&self.tokens[range.clone()], [ports, notations].concat());
        let is_known = |token: &Token| {
            names.iter().any(|own| token.is(&own.0))
                || all.iter().any(|own| own.has_word(&token.text))
                || self.is_special(token)
        };
        if let Some(token) =
            tokens.iter().find(|token| token.lexeme == Lexeme::Word && !is_known(token))
        {
            let known = words(&all).chain(names.iter().map(|own| own.0.as_str()));
            return token
                .error(format!("`{}` is not declared, or its module is not used", token.text))
                .suggest(&token.text, known);
        }
        let error = self.error(range, "this is ill-sorted: no declaration takes these arguments");
        let is_meant = |own: &&&Notation| {
            !own.parameters.is_empty() && tokens.iter().any(|token| own.has_word(&token.text))
        };
        let Some(meant) = all.iter().find(is_meant) else { return error };
        let sorts: Vec<_> =
            meant.parameters.iter().map(|&own| signature.sort(own).name.as_str()).collect();
        error.help(format!(
            "`{}` takes `{}`",
            words(&[meant]).next().unwrap_or_default(),
            sorts.join(" ")
        ))
    }
}

fn words<'a>(notations: &[&'a Notation]) -> impl Iterator<Item = &'a str> {
    notations.iter().flat_map(|own| &own.parts).filter_map(Part::word)
}

/// One or more parts under a binary operator, which leans to the right.
pub(super) fn nested(head: Head, parts: Vec<Term>) -> Term {
    parts
        .into_iter()
        .rev()
        .reduce(|rest, own| Term::app(head, [own, rest]))
        .expect("there is a part")
}

fn distinct(terms: impl Iterator<Item = Term>) -> Vec<Term> {
    let mut terms: Vec<_> = terms.collect();
    terms.sort();
    terms.dedup();
    terms
}

fn literal(token: &Token, kind: Kind) -> Option<Term> {
    match (token.lexeme, kind) {
        (Lexeme::Number, Kind::Natural | Kind::Integer) => token.text.parse().ok().map(Term::Int),
        (Lexeme::Number, Kind::Duration) if token.is("0") => Some(Term::Int(0)),
        (Lexeme::Duration, Kind::Duration) => parse_duration(&token.text).ok().map(Term::Int),
        (Lexeme::Text, Kind::Text) => {
            serde_json::from_str::<String>(&token.text).ok().map(|own| Term::Text(own.into()))
        }
        _ => None,
    }
}
