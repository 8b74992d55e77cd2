//! What SATEL adds to terms: formulas, stimuli, observations, and the functions that measure them.

use super::parser::Parsed;
use super::terms::{Reading, nested};
use super::{Build, Parser, Range, Token};
use crate::print::OPERATORS;
use crate::{Head, Signature, SortId, Term};

/// The most events and parts in one written pattern.
const MAX_EVENTS: usize = 500;
const FUNCTIONS: [&str; 16] = [
    "nbevents",
    "nbevent",
    "depth",
    "nboccur",
    "nboccurrences",
    "nbsynchro",
    "nbsyncro",
    "sequence",
    "positive",
    "trace",
    "onlysimultaneity",
    "onlysequence",
    "onlyalternative",
    "onlyconstructor",
    "onlymutator",
    "onlyobserver",
];

impl Parser<'_> {
    pub(super) fn is_special(&self, token: &Token) -> bool {
        let is_port =
            self.grammar.focus.iter().flatten().flatten().any(|port| port.has_word(&token.text));
        let mut keywords = FUNCTIONS.iter().chain(&["hml", "t", "null", "with"]);
        self.grammar.focus.is_some() && (is_port || keywords.any(|own| token.is_keyword(own)))
    }

    /// The readings of a range within a condition.
    pub(super) fn special_forms(&mut self, range: &Range) -> Vec<Reading> {
        let (first, mut all) = (&self.tokens[range.start], Vec::new());
        if self.grammar.focus.is_none() {
            return all;
        }
        let name = first.text.to_ascii_lowercase();
        let arguments = self.inside(&(range.start + 1..range.end), "(");
        let mut keep = |this: &mut Self, reading: Parsed<Reading>| match reading {
            Ok(reading) => all.push(reading),
            Err(error) => _ = this.hint.get_or_insert(error),
        };
        if let Some(inner) = arguments.clone().filter(|_| FUNCTIONS.contains(&&*name)) {
            let reading = self.function(&name, first, &inner);
            keep(self, reading);
        } else if name == "hml" && arguments.is_some() {
            let reading = self.pattern(range).map(|term| Reading::closed(term, Signature::FORMULA));
            keep(self, reading);
        } else if first.is("T") && range.len() == 1 || !self.find(range, ".").is_empty() {
            all.extend(self.pattern(range).map(|term| Reading::closed(term, Signature::FORMULA)));
        } else if let Some(inner) = self.inside(range, "{") {
            all.extend(
                self.readings(inner).iter().map(|own| Reading::closed(own.term.clone(), own.sort)),
            );
        } else if self.is_special(first)
            || OPERATORS.iter().any(|own| !self.find(range, own.1).is_empty())
        {
            let hint = self.hint.take();
            for sort in [Signature::STIMULUS, Signature::OBSERVATION] {
                all.extend(self.calls(range, sort).map(|term| Reading::closed(term, sort)));
            }
            self.hint = hint;
        }
        all
    }

    fn function(&mut self, name: &str, token: &Token, inner: &Range) -> Parsed<Reading> {
        let number = |head, term| Reading::closed(Term::app(head, [term]), Signature::INTEGER);
        let truth = |head, term| Reading::closed(Term::app(head, [term]), Signature::BOOLEAN);
        let calls = |this: &mut Self| {
            this.calls(inner, Signature::STIMULUS)
                .or_else(|_| this.calls(inner, Signature::OBSERVATION))
        };
        let either = |this: &mut Self| this.pattern(inner).or_else(|_| calls(this));
        Ok(match name {
            "nbevents" | "nbevent" => number(Head::Events, self.pattern(inner)?),
            "depth" => number(Head::Depth, self.pattern(inner)?),
            "nbsynchro" | "nbsyncro" => number(Head::Calls, calls(self)?),
            "sequence" => truth(Head::IsSequence, self.pattern(inner)?),
            "positive" => truth(Head::IsPositive, self.pattern(inner)?),
            "trace" => {
                let formula = self.pattern(inner)?;
                let both = [Head::IsSequence, Head::IsPositive]
                    .map(|head| Term::app(head, [formula.clone()]));
                Reading::closed(Term::app(Head::And, both), Signature::BOOLEAN)
            }
            "onlysimultaneity" => truth(Head::OnlyPar, either(self)?),
            "onlysequence" => truth(Head::OnlySeq, either(self)?),
            "onlyalternative" => truth(Head::OnlyAlt, either(self)?),
            "nboccur" | "nboccurrences" => {
                let (left, right) = self
                    .cut(inner, ",")
                    .ok_or_else(|| token.error("this takes a method and a path"))?;
                let (formula, method) = match self.pattern(&left) {
                    Ok(formula) => (formula, right),
                    Err(_) => (self.pattern(&right)?, left),
                };
                number(Head::Occurrences(self.method_named(&method)?), formula)
            }
            _ => {
                let error = token.error(format!(
                    "`{}` is not supported: CO-OPN does not say what kind a method is",
                    token.text
                ));
                return Err(error.help("count methods by name, with `nbOccur`"));
            }
        })
    }

    fn method_named(&self, range: &Range) -> Parsed<u32> {
        let words = &self.tokens[range.clone()];
        let methods = self.grammar.focus.iter().flat_map(|[methods, _]| methods);
        let mut named = methods
            .filter(|own| !words.is_empty() && words.iter().all(|word| own.has_word(&word.text)));
        match (named.next().map(|own| &own.build), named.next()) {
            (Some(Build::Apply(Head::Port(op))), None) => Ok(*op),
            _ => Err(self.error(range, "this does not name one method")),
        }
    }

    fn variable(&self, range: &Range, sort: SortId) -> Option<Term> {
        let [token] = &self.tokens[range.clone()] else { return None };
        self.grammar
            .names
            .iter()
            .find(|own| token.is(&own.0) && own.2 == sort)
            .map(|own| own.1.clone())
    }

    /// A stimulus or an observation, as `sort` says.
    fn calls(&mut self, range: &Range, sort: SortId) -> Parsed<Term> {
        let is_stimulus = sort == Signature::STIMULUS;
        for (head, word) in OPERATORS {
            let parts = self.split(range, word);
            if parts.len() > 1 && is_stimulus && head != Head::Par {
                return Err(self.error(range, "the calls of a stimulus are joined by `//` only"));
            } else if parts.len() > 1 {
                let parts = parts.iter().map(|part| self.calls(part, sort));
                return Ok(Term::join(head, parts.collect::<Parsed<Vec<_>>>()?));
            }
        }
        if let Some(inner) = self.inside(range, "(") {
            return self.calls(&inner, sort);
        } else if let Some(variable) = self.variable(range, sort) {
            return Ok(variable);
        } else if !is_stimulus
            && matches!(&self.tokens[range.clone()], [only] if only.is_keyword("null"))
        {
            return Ok(Term::null());
        }
        let ports =
            &self.grammar.focus.as_ref().expect("formulas have a focus")[usize::from(!is_stimulus)];
        self.call(
            range,
            ports,
            if is_stimulus {
                "a method or an input of the focus"
            } else {
                "a gate or an output of the focus"
            },
        )
    }

    /// `stimulus [after delay] [with observation] [within time]`.
    fn event(&mut self, range: &Range) -> Parsed<Term> {
        let mut rest = range.clone();
        let mut tail = |this: &mut Self, word| {
            let at = this
                .find(&rest, word)
                .into_iter()
                .find(|&at| at > rest.start && at + 1 < rest.end)?;
            Some(at + 1..std::mem::replace(&mut rest.end, at))
        };
        let [within, observation, after] = ["within", "with", "after"].map(|word| tail(self, word));
        let stimulus = self.calls(&rest, Signature::STIMULUS)?;
        let observation =
            observation.map_or(Ok(Term::null()), |own| self.calls(&own, Signature::OBSERVATION))?;
        let [after, within] = [after, within]
            .map(|own| own.map_or(Ok(Term::null()), |own| self.term(&own, Signature::DURATION)));
        Ok(Term::app(Head::Event, [stimulus, observation, after?, within?]))
    }

    /// Formulas joined by `.`.
    pub fn pattern(&mut self, range: &Range) -> Parsed<Term> {
        let parts = self.split(range, ".");
        if parts.len() + self.find(range, "{").len() + self.find(range, "<").len() > MAX_EVENTS {
            return Err(self.error(range, format!("this pattern has more than {MAX_EVENTS} parts")));
        }
        let parts = parts.iter().map(|part| self.formula(part)).collect::<Parsed<Vec<_>>>()?;
        Ok(nested(Head::Concat, parts))
    }

    fn formula(&mut self, range: &Range) -> Parsed<Term> {
        let (mut rest, mut events) = (range.clone(), Vec::new());
        while let Some(first) = self.tokens[rest.clone()].first() {
            let end = match &*first.text {
                "{" => self.after[rest.start] - 1,
                "<" => *self
                    .find(&rest, ">")
                    .first()
                    .ok_or_else(|| first.error("this `<` has no `>`"))?,
                _ => break,
            };
            events.push(self.event(&(rest.start + 1..end))?);
            rest.start = end + 1;
        }
        let ending = if rest.is_empty() && !events.is_empty() {
            Term::atom(Head::True)
        } else {
            self.ending(&rest)?
        };
        Ok(Term::path(&events, ending))
    }

    fn ending(&mut self, range: &Range) -> Parsed<Term> {
        if let Some(variable) = self.variable(range, Signature::FORMULA) {
            return Ok(variable);
        } else if let Some(inner) = self.inside(range, "(") {
            return self.conjunction(&inner);
        }
        match &self.tokens[range.clone()] {
            [only] if only.is("T") => return Ok(Term::atom(Head::True)),
            [word, open, ..] if open.is("(") => {
                let end = self.after[range.start + 1];
                let (inner, tail) = (range.start + 2..end - 1, &self.tokens[end..range.end]);
                if word.is_keyword("hml") && tail.is_empty() {
                    return self.conjunction(&inner);
                } else if word.is_keyword("not")
                    && (tail.is_empty() || matches!(tail, [only] if only.is("T")))
                {
                    return Ok(Term::app(Head::Neg, [self.conjunction(&inner)?]));
                }
            }
            _ => {}
        }
        Err(self.error(range, "expected a formula, such as `T`, `{stimulus with observation} T` or a `primitiveHML` variable"))
    }

    fn conjunction(&mut self, range: &Range) -> Parsed<Term> {
        let parts = self.split(range, "and");
        if parts.len() > MAX_EVENTS {
            return Err(self.error(range, format!("this pattern has more than {MAX_EVENTS} parts")));
        }
        let parts = parts.iter().map(|part| self.pattern(part)).collect::<Parsed<Vec<_>>>()?;
        Ok(nested(Head::Both, parts))
    }
}
