//! A store as a problem for the solver. What the solver cannot express counts as unconstrained, so
//! an unsatisfiable problem proves that the store has no solution.

use foldhash::HashMap;
use tioco_model::symbol_of;
use tioco_model::time::MAX_DURATION;
use tioco_solve::{Op, Term as Number, Terms};

use super::{Logic, Store};
use crate::rewrite::count;
use crate::{Head, Kind, Signature, SortId, Stop, Term, VarId};

/// The largest number that is chosen for an unknown.
pub(super) const LARGEST: i64 = 1 << 62;
const LARGEST_SYMBOL: i64 = (1 << 60) - 1;
const LARGEST_MEASURE: i64 = 1 << 40;

/// What has to be split into cases before the problem is exact.
#[derive(Clone)]
pub(super) enum Obstacle {
    Call(Term),
    Variable(VarId),
}

pub(super) struct Problem<'a> {
    signature: &'a Signature,
    store: &'a Store,
    pub terms: Terms,
    pub facts: Vec<Number>,
    pub obstacle: Option<Obstacle>,
    /// The variables of scalar sorts, in the order in which they were met.
    pub variables: Vec<(VarId, Number)>,
    pub texts: Vec<String>,
    /// Calls and measures.
    unknowns: HashMap<Term, Number>,
}

impl<'a> Problem<'a> {
    pub fn new(logic: &Logic, signature: &'a Signature, store: &'a Store) -> Result<Self, Stop> {
        let background = store.background();
        let mut problem = Self {
            signature,
            store,
            terms: background.map(|own| own.terms.clone()).unwrap_or_default(),
            facts: background.map(|own| own.facts.clone()).unwrap_or_default(),
            obstacle: None,
            variables: Vec::new(),
            texts: signature.texts.clone(),
            unknowns: HashMap::default(),
        };
        for (own, number) in background.iter().flat_map(|own| &own.links) {
            match logic.resolve(store, own)? {
                Term::Var(variable) if problem.variables.iter().all(|own| own.0 != variable) => {
                    let (lo, hi) = problem.range(store.sort(variable));
                    problem.require(Op::Ge, *number, lo);
                    problem.require(Op::Le, *number, hi);
                    problem.variables.push((variable, *number));
                }
                term => {
                    let own = problem.number(&term);
                    problem.facts.push(problem.terms.binary(Op::Eq, own, *number));
                }
            }
        }
        for condition in store.pending() {
            let fact = problem.number(condition);
            problem.facts.push(fact);
        }
        Ok(problem)
    }

    pub fn compare(&mut self, op: Op, number: Number, bound: i64) -> Number {
        let bound = self.terms.constant(bound);
        self.terms.binary(op, number, bound)
    }

    fn require(&mut self, op: Op, number: Number, bound: i64) {
        let fact = self.compare(op, number, bound);
        self.facts.push(fact);
    }

    /// The generators of one sort are numbered without a gap.
    fn range(&self, sort: SortId) -> (i64, i64) {
        match (self.signature.kind(sort), &self.signature.sort(sort).generators[..]) {
            (Kind::Truth, _) => (0, 1),
            (Kind::Natural, _) => (0, LARGEST),
            (Kind::Duration, _) => (0, MAX_DURATION),
            (Kind::Text, _) => (0, LARGEST_SYMBOL),
            (Kind::Algebraic, all @ [first, ..]) if self.signature.is_scalar(sort) => {
                ((*first).into(), all[all.len() - 1].into())
            }
            _ => (-LARGEST, LARGEST),
        }
    }

    fn unknown(&mut self, term: &Term, (lo, hi): (i64, i64)) -> Number {
        *self.unknowns.entry(term.clone()).or_insert_with(|| self.terms.variable(lo, hi))
    }

    pub fn number(&mut self, term: &Term) -> Number {
        let head = match term {
            Term::Bool(truth) => return self.terms.constant((*truth).into()),
            Term::Int(number) => return self.terms.constant(*number),
            Term::Text(text) => {
                self.texts.push(text.to_string());
                return self.terms.constant(symbol_of(text));
            }
            Term::Var(variable) => return self.variable(*variable),
            Term::Object(_) => return self.unknown(term, (-LARGEST, LARGEST)),
            Term::App(_) => term.head().expect("an application has a head"),
        };
        let op = match (head, term.arguments()) {
            (Head::Generator(op), []) => return self.terms.constant(op.into()),
            (Head::Operation(op), _) => {
                self.look_into(term);
                return self.unknown(term, self.range(self.signature.op(op).result));
            }
            (Head::Eq, [a, b]) if !self.is_scalar_equality(a, b) => {
                self.look_into(term);
                return self.unknown(term, (0, 1));
            }
            (Head::Not, [inner]) => {
                let inner = self.number(inner);
                return self.terms.not(inner);
            }
            (Head::Depth | Head::Events | Head::Occurrences(_) | Head::Calls, [inner]) => {
                let least = self.least(head, inner);
                if head == Head::Depth || inner.variable().is_some() {
                    return least;
                }
                // A formula that is still to come may have several ends, each with a copy of the rest.
                let more = self.unknown(term, (0, LARGEST_MEASURE));
                return self.terms.binary(Op::Add, least, more);
            }
            (Head::Add, _) => Op::Add,
            (Head::Sub | Head::Monus, _) => Op::Sub,
            (Head::Mul, _) => Op::Mul,
            (Head::Div, _) => Op::Div,
            (Head::Eq, _) => Op::Eq,
            (Head::Lt, _) => Op::Lt,
            (Head::Le, _) => Op::Le,
            (Head::And, _) => Op::And,
            (Head::Or, _) => Op::Or,
            _ => return self.unknown(term, (0, 1)),
        };
        let [left, right] = [0, 1].map(|side| self.number(&term.arguments()[side]));
        let result = self.terms.binary(op, left, right);
        if head == Head::Monus { self.compare(Op::Max, result, 0) } else { result }
    }

    fn variable(&mut self, variable: VarId) -> Number {
        self.variables.iter().find(|own| own.0 == variable).map(|own| own.1).unwrap_or_else(|| {
            let (lo, hi) = self.range(self.store.sort(variable));
            let number = self.terms.variable(lo, hi);
            self.variables.push((variable, number));
            number
        })
    }

    /// Whether both sides are counted in the same way.
    fn is_scalar_equality(&self, a: &Term, b: &Term) -> bool {
        let of_sort = |sort: SortId| {
            let kind = Some(self.signature.kind(sort)).filter(|_| self.signature.is_scalar(sort));
            kind.map(|own| {
                if matches!(own, Kind::Natural | Kind::Duration) { Kind::Integer } else { own }
            })
        };
        let kind = |term: &Term| match (term, term.head()) {
            (Term::Var(variable), _) => of_sort(self.store.sort(*variable)),
            (Term::Text(_), _) => Some(Kind::Text),
            (Term::Int(_), _) => Some(Kind::Integer),
            (Term::Bool(_), _) => Some(Kind::Truth),
            (_, Some(Head::Generator(op) | Head::Operation(op))) => {
                of_sort(self.signature.op(op).result)
            }
            (_, Some(head)) if (Head::Add..=Head::Div).contains(&head) => Some(Kind::Integer),
            (_, Some(head)) if (Head::Depth..=Head::Calls).contains(&head) => Some(Kind::Integer),
            (_, Some(head)) if (Head::Eq..=Head::Or).contains(&head) || head.is_measure() => {
                Some(Kind::Truth)
            }
            _ => None,
        };
        kind(a).is_some() && kind(a) == kind(b)
    }

    /// Notes the innermost call, or else a variable that is made of constructors.
    fn look_into(&mut self, term: &Term) {
        fn innermost(term: &Term) -> Option<&Term> {
            let inner = term.arguments().iter().filter(|own| !own.is_value()).find_map(innermost);
            inner.or(matches!(term.head(), Some(Head::Operation(_))).then_some(term))
        }
        if self.obstacle.is_none() {
            let is_algebraic =
                |own: &VarId| self.signature.kind(self.store.sort(*own)) == Kind::Algebraic;
            let variable = || {
                Term::variables_of([term]).into_iter().find(is_algebraic).map(Obstacle::Variable)
            };
            self.obstacle = innermost(term).cloned().map(Obstacle::Call).or_else(variable);
        }
    }

    /// A lower bound of a count, which is exact for the depth.
    fn least(&mut self, measure: Head, term: &Term) -> Number {
        if let Some(known) = count(measure, term) {
            return self.terms.constant(known);
        }
        match (term, term.head()) {
            (Term::Var(variable), _) => {
                let is_stimulus = self.store.sort(*variable) == Signature::STIMULUS;
                let (measure, least) = match measure {
                    Head::Events | Head::Calls if is_stimulus => (Head::Calls, 1),
                    _ => (measure, 0),
                };
                let own =
                    self.unknown(&Term::app(measure, [term.clone()]), (least, LARGEST_MEASURE));
                if measure == Head::Events {
                    let depth = self.least(Head::Depth, term);
                    self.facts.push(self.terms.binary(Op::Le, depth, own));
                }
                own
            }
            (_, Some(Head::Event)) if matches!(measure, Head::Occurrences(_)) => {
                self.terms.constant(0)
            }
            (_, Some(Head::Event)) => self.least(measure, &term.arguments()[0]),
            (_, head) => {
                let op = if (measure, head) == (Head::Depth, Some(Head::Both)) {
                    Op::Max
                } else {
                    Op::Add
                };
                term.arguments().iter().fold(self.terms.constant(0), |all, part| {
                    let own = self.least(measure, part);
                    self.terms.binary(op, all, own)
                })
            }
        }
    }
}
