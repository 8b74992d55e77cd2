//! Innermost rewriting. What depends on an unknown is left as it is.

use tioco_model::Diagnostic;

use crate::term::Arguments;
use crate::{Head, OpId, Signature, SortId, Stop, Term};

const MAX_REWRITES: u32 = 1_000_000;
/// Of calls within calls, and of values.
pub(crate) const MAX_NESTING: u32 = 1000;
/// Of one value or formula, which doubling would otherwise make too large to look at.
const MAX_SIZE: u32 = 100_000;

impl Signature {
    /// `known` has the value of each variable, if it has one.
    pub(crate) fn evaluate(&self, term: &Term, known: &[Option<Term>]) -> Result<Term, Stop> {
        Rewriter { signature: self, rewrites: 0, nesting: 0 }.evaluate(term, known)
    }

    pub fn normal_form(&self, term: &Term) -> Result<Term, Stop> {
        self.evaluate(term, &[])
    }
}

struct Rewriter<'a> {
    signature: &'a Signature,
    rewrites: u32,
    nesting: u32,
}

impl Rewriter<'_> {
    fn evaluate(&mut self, term: &Term, known: &[Option<Term>]) -> Result<Term, Stop> {
        let head = match term {
            Term::Var(own) => match known.get(*own as usize) {
                Some(Some(value)) => return self.evaluate(value, known),
                _ => return Ok(term.clone()),
            },
            _ if term.is_value() => return Ok(term.clone()),
            _ => term.head().expect("other terms are values"),
        };
        self.nesting += 1;
        let mut arguments = Arguments::new();
        for argument in term.arguments() {
            arguments.push(self.evaluate(argument, known)?);
            // A condition may guard the one after it.
            if head == Head::And && arguments[0] == Term::Bool(false) {
                arguments.push(Term::Bool(false));
                break;
            }
        }
        let result = match head {
            Head::Operation(op) if arguments.iter().all(Term::is_value) => self.call(op, arguments),
            _ => native(head, arguments),
        };
        self.nesting -= 1;
        match result {
            Ok(term) if term.size() > MAX_SIZE => Err(too_large()),
            other => other,
        }
    }

    fn call(&mut self, mut op: OpId, mut arguments: Arguments) -> Result<Term, Stop> {
        'calls: loop {
            for equation in &self.signature.op(op).equations {
                let (sorts, mut known) =
                    (&equation.variables, vec![None; equation.variables.len()]);
                let mut pairs = equation.patterns.iter().zip(&arguments);
                if !pairs.all(|(pattern, value)| self.matches(pattern, value, sorts, &mut known)) {
                    continue;
                }
                self.rewrites += 1;
                let is_tall = arguments.iter().any(|own| own.height() > MAX_NESTING);
                if self.rewrites > MAX_REWRITES || self.nesting > MAX_NESTING || is_tall {
                    return Err(self.endless(op, &equation.span));
                }
                if self.evaluate(&equation.condition, &known)? != Term::Bool(true) {
                    continue;
                }
                let Some(Head::Operation(next)) = equation.result.head() else {
                    return self.evaluate(&equation.result, &known);
                };
                arguments.clear();
                for argument in equation.result.arguments() {
                    arguments.push(self.evaluate(argument, &known)?);
                }
                op = next;
                continue 'calls;
            }
            return Err(self.stuck(op, arguments));
        }
    }

    fn matches(
        &self,
        pattern: &Term,
        value: &Term,
        sorts: &[SortId],
        known: &mut [Option<Term>],
    ) -> bool {
        match (pattern, pattern.head(), pattern.arguments(), value) {
            (Term::Var(own), ..) => {
                self.signature.has(sorts[*own as usize], value)
                    && known[*own as usize].get_or_insert_with(|| value.clone()) == value
            }
            _ if pattern.is_value() => pattern == value,
            (_, Some(Head::Add), [inner, Term::Int(more)], Term::Int(value)) => {
                value >= more && self.matches(inner, &Term::Int(value - more), sorts, known)
            }
            (_, head, parts, _) => {
                let mut pairs = parts.iter().zip(value.arguments());
                head == value.head() && pairs.all(|(a, b)| self.matches(a, b, sorts, known))
            }
        }
    }

    #[cold]
    fn endless(&self, op: OpId, equation: &tioco_model::Span) -> Stop {
        Diagnostic::error(format!("rewriting `{}` does not end", self.signature.op(op).name))
            .at(equation, "this equation keeps applying")
            .help(format!(
                "the limits are {MAX_REWRITES} steps and {MAX_NESTING} levels of nesting"
            ))
            .into()
    }

    #[cold]
    fn stuck(&self, op: OpId, arguments: Arguments) -> Stop {
        let call = self.signature.show(&Term::app(Head::Operation(op), arguments));
        let error = Diagnostic::error(format!("no equation applies to `{call}`"));
        error.at(&self.signature.op(op).span, "declared here").into()
    }
}

#[cold]
fn too_large() -> Stop {
    Stop::Limit(format!("a value or a formula grows past the limit of {MAX_SIZE} parts"))
}

#[inline(never)]
pub(crate) fn native(head: Head, arguments: Arguments) -> Result<Term, Stop> {
    use Term::{Bool, Int};
    let number = |value: Option<i64>| {
        value.map(Int).ok_or_else(|| Diagnostic::error("a number does not fit in 64 bits").into())
    };
    let known = match (head, &arguments[..]) {
        (Head::Add, [Int(a), Int(b)]) => return number(a.checked_add(*b)),
        (Head::Sub, [Int(a), Int(b)]) => return number(a.checked_sub(*b)),
        (Head::Monus, [Int(a), Int(b)]) => return number(a.checked_sub(*b).map(|own| own.max(0))),
        (Head::Mul, [Int(a), Int(b)]) => return number(a.checked_mul(*b)),
        (Head::Div, [Int(_), Int(0)]) => return Err(Diagnostic::error("division by zero").into()),
        (Head::Div, [Int(a), Int(b)]) => return number(a.checked_div(*b)),
        (Head::Lt, [Int(a), Int(b)]) => Some(Bool(a < b)),
        (Head::Le, [Int(a), Int(b)]) => Some(Bool(a <= b)),
        (Head::Not, [Bool(a)]) => Some(Bool(!a)),
        (Head::Not, [inner]) if inner.is(Head::Not) => Some(inner.arguments()[0].clone()),
        (Head::And, [Bool(a), other] | [other, Bool(a)]) => {
            Some(if *a { other.clone() } else { Bool(false) })
        }
        (Head::Or, [Bool(a), other] | [other, Bool(a)]) => {
            Some(if *a { Bool(true) } else { other.clone() })
        }
        (Head::Eq, [a, b]) => equality(a, b)?,
        (Head::Concat, [first, rest]) => Some(concatenated(first, rest)),
        (head, [inner]) if head.is_measure() => measure(head, inner),
        _ => None,
    };
    Ok(known.unwrap_or_else(|| Term::rebuilt(head, arguments)))
}

fn equality(a: &Term, b: &Term) -> Result<Option<Term>, Stop> {
    let is_free = |term: &Term| term.head().map_or(term.is_value(), Head::is_free);
    Ok(Some(match (a, b) {
        _ if a == b || a.is_value() && b.is_value() => Term::Bool(a == b),
        (Term::Bool(truth), other) | (other, Term::Bool(truth)) if other.variable().is_none() => {
            if *truth {
                other.clone()
            } else {
                native(Head::Not, [other.clone()].into_iter().collect())?
            }
        }
        _ if !is_free(a) || !is_free(b) => return Ok(None),
        _ if a.head() != b.head() => Term::Bool(false),
        _ => {
            a.arguments().iter().zip(b.arguments()).try_fold(Term::Bool(true), |all, (a, b)| {
                native(Head::And, [all, native(Head::Eq, [a.clone(), b.clone()].into())?].into())
            })?
        }
    }))
}

/// `rest` takes the place of every `T`.
fn concatenated(first: &Term, rest: &Term) -> Term {
    match (first.head(), first.arguments()) {
        _ if rest.is(Head::True) => first.clone(),
        (Some(Head::True), _) => rest.clone(),
        (Some(head @ (Head::Then | Head::Concat)), [start, inner]) => {
            Term::app(head, [start.clone(), concatenated(inner, rest)])
        }
        (Some(head), parts) => Term::app(head, parts.iter().map(|part| concatenated(part, rest))),
        (None, _) => Term::binary(Head::Concat, first, rest),
    }
}

/// `None` while the shape is not known.
fn measure(head: Head, term: &Term) -> Option<Term> {
    let lacks = |operators: &[Head]| has_any(term, operators).map(|found| Term::Bool(!found));
    match head {
        Head::IsSequence => lacks(&[Head::Both]),
        Head::IsPositive => lacks(&[Head::Neg]),
        Head::OnlyPar => lacks(&[Head::Seq, Head::Alt]),
        Head::OnlySeq => lacks(&[Head::Par, Head::Alt]),
        Head::OnlyAlt => lacks(&[Head::Par, Head::Seq]),
        _ => count(head, term).map(Term::Int),
    }
}

fn has_any(term: &Term, operators: &[Head]) -> Option<bool> {
    let parts = match term.head()? {
        head if operators.contains(&head) => return Some(true),
        Head::Port(_) => &[],
        Head::Then if !operators[0].is_join() => &term.arguments()[1..],
        Head::Event => &term.arguments()[..2],
        _ => term.arguments(),
    };
    parts.iter().try_fold(false, |found, part| Some(found || has_any(part, operators)?))
}

pub(crate) fn count(measure: Head, term: &Term) -> Option<i64> {
    let mut parts = term.arguments().iter().map(|part| count(measure, part));
    match (measure, term.head()?) {
        (_, Head::Concat) => None,
        (Head::Depth, Head::Event) => Some(1),
        (Head::Depth, Head::Both) => parts.try_fold(0, |most, own| Some(own?.max(most))),
        (Head::Occurrences(_), Head::Event) => parts.next()?.map(|calls| calls.min(1)),
        (_, Head::Event) => parts.next()?,
        (Head::Occurrences(wanted), Head::Port(own)) => Some((own == wanted).into()),
        (_, Head::Port(_)) => Some(1),
        _ => parts.sum(),
    }
}
