//! Flattens a problem into clauses over bounds of linear sums.

use std::collections::BTreeMap;

use batsat::Lit;
use foldhash::HashMap;

use super::form::Form;
use super::ratio::gcd;
use super::simplex::Simplex;
use super::theory::Arithmetic;
use crate::circuit::{Circuit, Fuel};
use crate::op::{MAX_SHIFT, Op};
use crate::problem::Problem;
use crate::range::{Range, ceil_div, floor_div};
use crate::search::Pick;
use crate::terms::Kind;

const ATOM_COST: usize = 100;

pub(super) struct Encoding {
    pub circuit: Circuit,
    pub theory: Arithmetic,
    /// The node and the column of each variable.
    pub variables: Vec<(usize, usize)>,
}

#[derive(Clone)]
enum Value {
    Truth(Lit),
    Number(Form),
}

#[derive(PartialEq, Eq, Hash)]
enum Operation {
    Quotient(Op, Form, i128),
    Opaque(Op, Form, Form),
}

struct Encoder<'a> {
    out: Encoding,
    pick: &'a mut Pick,
    fuel: Fuel,
    ranges: Vec<Range>,
    values: Vec<Value>,
    /// The last user of a node takes its form instead of copying it.
    uses: Vec<u32>,
    /// `column <= bound`.
    atoms: BTreeMap<(usize, i128), Lit>,
    /// The columns made for quotients and nonlinear terms, so that equal terms share one.
    results: HashMap<Operation, usize>,
}

/// `None` if the fuel runs out or a coefficient overflows.
pub(super) fn encode(
    problem: &Problem,
    domains: &[Range],
    pick: &mut Pick,
    fuel: Fuel,
) -> Option<Encoding> {
    let mut uses = vec![0; problem.len()];
    problem.kinds.iter().for_each(|kind| kind.for_each_operand(|operand| uses[operand] += 1));
    problem.roots.iter().for_each(|&root| uses[root] += 1);
    let out = Encoding {
        circuit: Circuit::new(fuel.clone(), pick),
        theory: Arithmetic::new(Simplex::new(fuel.clone())),
        variables: Vec::new(),
    };
    let mut encoder = Encoder {
        out,
        pick,
        fuel,
        ranges: problem.images(domains),
        values: Vec::with_capacity(problem.len()),
        uses,
        atoms: BTreeMap::new(),
        results: HashMap::default(),
    };
    for (node, &kind) in problem.kinds.iter().enumerate() {
        let value = encoder.node(node, kind)?;
        encoder.values.push(value);
    }
    for &root in &problem.roots {
        let literal = encoder.truth(root as u32)?;
        encoder.out.circuit.clause(&[literal]);
    }
    Some(encoder.finish())
}

impl Encoder<'_> {
    /// Tells the SAT solver how the bounds of one column imply each other.
    fn finish(mut self) -> Encoding {
        for ((tight, &a), (loose, &b)) in self.atoms.iter().zip(self.atoms.iter().skip(1)) {
            if tight.0 == loose.0 {
                self.out.circuit.clause(&[!a, b]);
            }
        }
        self.out
    }

    fn node(&mut self, node: usize, kind: Kind) -> Option<Value> {
        let range = self.ranges[node];
        if let Kind::Variable(_) = kind {
            let value = self.pick.value(range, 1);
            let column = self.out.theory.simplex.free_column(range, value);
            self.out.variables.push((node, column));
            if !range.is_point() {
                return Some(Value::Number(Form::column(column)));
            }
        }
        let is_truth = |operand: u32| self.ranges[operand as usize].is_truth();
        Some(match kind {
            Kind::Binary(op, a, b) if !range.is_point() && op.yields_truth() => {
                Value::Truth(self.relation(op, a, b)?)
            }
            Kind::Binary(op, a, b) if !range.is_point() => {
                Value::Number(self.arithmetic(op, a, b, range)?)
            }
            Kind::Ite(c, a, b) if is_truth(a) && is_truth(b) => {
                let (c, a, b) = (self.truth(c)?, self.truth(a)?, self.truth(b)?);
                Value::Truth(self.out.circuit.ite(c, a, b))
            }
            Kind::Ite(c, a, b) if !range.is_point() => {
                let (c, a, b) = (self.truth(c)?, self.number(a)?, self.number(b)?);
                Value::Number(self.choice(c, a, b, range)?)
            }
            _ => Value::Number(Form::constant(range.lo)),
        })
    }

    /// Of a node that is 0 or 1.
    fn truth(&mut self, node: u32) -> Option<Lit> {
        if let Value::Truth(literal) = self.values[node as usize] {
            return Some(literal);
        }
        let form = self.number(node)?;
        Some(!self.at_most(form, 0)?)
    }

    fn number(&mut self, node: u32) -> Option<Form> {
        let node = node as usize;
        self.uses[node] -= 1;
        match &mut self.values[node] {
            &mut Value::Truth(literal) => {
                let form = Form::column(self.column(Range::TRUTH, 0));
                let zero = self.at_most(form.clone(), 0)?;
                self.out.circuit.clause(&[literal, zero]);
                self.out.circuit.clause(&[!literal, !zero]);
                self.values[node] = Value::Number(form.clone());
                Some(form)
            }
            Value::Number(form) if self.uses[node] == 0 => Some(std::mem::take(form)),
            Value::Number(form) => {
                self.fuel.burn(4 * form.sum.len())?;
                *form = std::mem::take(form).normalized()?;
                Some(form.clone())
            }
        }
    }

    fn relation(&mut self, op: Op, a: u32, b: u32) -> Option<Lit> {
        let is_literal = |node: u32| matches!(self.values[node as usize], Value::Truth(_));
        let are_truths = self.ranges[a as usize].hull(self.ranges[b as usize]).is_truth();
        if matches!(op, Op::And | Op::Or) || are_truths && (is_literal(a) || is_literal(b)) {
            let (a, b, circuit) = (self.truth(a)?, self.truth(b)?, &mut self.out.circuit);
            return Some(match op {
                Op::And => circuit.and(a, b),
                Op::Or => circuit.or(a, b),
                Op::Eq => !circuit.xor(a, b),
                Op::Ne => circuit.xor(a, b),
                Op::Lt => circuit.and(!a, b),
                _ => circuit.or(!a, b),
            });
        }
        let difference = self.number(a)?.minus(self.number(b)?)?;
        if let Op::Lt | Op::Le = op {
            return self.at_most(difference, -i128::from(op == Op::Lt));
        }
        let [above, below] = self.within(difference, Range::FALSE)?;
        let equal = self.out.circuit.and(above, below);
        Some(if op == Op::Eq { equal } else { !equal })
    }

    fn arithmetic(&mut self, op: Op, a: u32, b: u32, range: Range) -> Option<Form> {
        let swap = matches!(op, Op::Mul | Op::BitAnd) && self.ranges[a as usize].is_point();
        let (a, b) = if swap { (b, a) } else { (a, b) };
        let (left, right) = (self.ranges[a as usize], self.ranges[b as usize]);
        let (x, y) = (self.number(a)?, self.number(b)?);
        self.fuel
            .burn(y.sum.len() + if matches!(op, Op::Add | Op::Sub) { 0 } else { x.sum.len() })?;
        match (op, right.is_point().then_some(right.lo)) {
            (Op::Add, _) => x.plus(y),
            (Op::Sub, _) => x.minus(y),
            (Op::Min | Op::Max, _) => {
                let less = self.at_most(x.clone().minus(y.clone())?, 0)?;
                self.choice(if op == Op::Min { less } else { !less }, x, y, range)
            }
            (Op::Mul, Some(k)) => x.times(k),
            (Op::Shl, Some(k @ 0..=MAX_SHIFT)) => x.times(1 << k),
            (Op::Shr, Some(k @ 0..=MAX_SHIFT)) => self.quotient(Op::Shr, x, left, 1 << k),
            (Op::Div, Some(k)) => self.quotient(Op::Div, x, left, k.abs())?.times(k.signum()),
            (Op::Rem, Some(k)) => self.remainder(Op::Div, x, left, k.abs()),
            (Op::BitAnd, Some(k @ 0..)) if k & (k + 1) == 0 => {
                self.remainder(Op::Shr, x, left, k + 1)
            }
            _ => self.opaque(op, x, y, range, right),
        }
    }

    /// A column for a nonlinear term, tied to its operands only loosely.
    fn opaque(&mut self, op: Op, x: Form, y: Form, range: Range, right: Range) -> Option<Form> {
        let (mut x, mut y) = (x.normalized()?, y.normalized()?);
        if op.is_commutative() && y < x {
            std::mem::swap(&mut x, &mut y);
        }
        let (result, is_new) = self.result_of(Operation::Opaque(op, x, y.clone()), range, 0);
        if is_new && op == Op::Rem && right.lo > 0 {
            let below_divisor = self.at_most(result.clone().minus(y)?, -1)?;
            self.out.circuit.clause(&[below_divisor]);
        }
        Some(result)
    }

    fn remainder(&mut self, rounding: Op, x: Form, range: Range, divisor: i128) -> Option<Form> {
        x.clone().minus(self.quotient(rounding, x, range, divisor)?.times(divisor)?)
    }

    /// By a positive divisor: truncated for `Div`, and rounded down for `Shr`.
    fn quotient(&mut self, rounding: Op, x: Form, range: Range, divisor: i128) -> Option<Form> {
        let x = x.normalized()?;
        let bounds = Range::new(floor_div(range.lo, divisor), ceil_div(range.hi, divisor));
        let operation = Operation::Quotient(rounding, x.clone(), divisor);
        let (quotient, is_new) = self.result_of(operation, bounds, self.start_of(&x) / divisor);
        if is_new {
            let rest = x.clone().minus(quotient.clone().times(divisor)?)?;
            let negative = match rounding {
                Op::Div if range.lo < 0 => self.at_most(x, -1)?,
                _ => self.out.circuit.constant(false),
            };
            let rests = Range::new(0, divisor - 1);
            self.require(!negative, rest.clone(), rests)?;
            self.require(negative, rest, rests.negated())?;
        }
        Some(quotient)
    }

    /// The column for an operation, and whether it is new.
    fn result_of(&mut self, operation: Operation, range: Range, start: i128) -> (Form, bool) {
        if let Some(&column) = self.results.get(&operation) {
            return (Form::column(column), false);
        }
        let column = self.column(range, start);
        self.results.insert(operation, column);
        (Form::column(column), true)
    }

    fn choice(&mut self, condition: Lit, a: Form, b: Form, range: Range) -> Option<Form> {
        if condition.var() == self.out.circuit.yes.var() {
            return Some(if condition == self.out.circuit.yes { a } else { b });
        }
        let result = Form::column(self.column(range, self.start_of(&a)));
        self.require(condition, result.clone().minus(a)?, Range::FALSE)?;
        self.require(!condition, result.clone().minus(b)?, Range::FALSE)?;
        Some(result)
    }

    /// Columns start out consistent with the variables, so that random values of those survive.
    fn start_of(&self, form: &Form) -> i128 {
        let columns = &self.out.theory.simplex.columns;
        form.sum.iter().fold(form.constant, |total, &(column, coefficient)| {
            total.saturating_add(coefficient.saturating_mul(columns[column].value.floor()))
        })
    }

    fn column(&mut self, range: Range, start: i128) -> usize {
        self.out.theory.simplex.free_column(range, range.nearest(start))
    }

    fn require(&mut self, condition: Lit, form: Form, range: Range) -> Option<()> {
        if condition != self.out.circuit.constant(false) {
            for bound in self.within(form, range)? {
                self.out.circuit.clause(&[!condition, bound]);
            }
        }
        Some(())
    }

    fn within(&mut self, form: Form, range: Range) -> Option<[Lit; 2]> {
        Some([!self.at_most(form.clone(), range.lo - 1)?, self.at_most(form, range.hi)?])
    }

    /// Divides by the coefficients' GCD, which tightens the bound and lets multiples of one sum
    /// share a column.
    fn at_most(&mut self, form: Form, bound: i128) -> Option<Lit> {
        self.fuel.burn(ATOM_COST + form.sum.len())?;
        let Form { mut sum, constant } = form.minus(Form::constant(bound))?.normalized()?;
        let Some(&(_, leading)) = sum.first() else {
            return Some(self.out.circuit.constant(constant <= 0));
        };
        let divisor = sum.iter().fold(0, |divisor, entry| gcd(divisor, entry.1));
        sum.iter_mut().for_each(|entry| entry.1 /= divisor * leading.signum());
        let column = self.out.theory.simplex.define(sum)?;
        let bound = floor_div(-constant, divisor);
        Some(if leading > 0 { self.atom(column, bound)? } else { !self.atom(column, !bound)? })
    }

    fn atom(&mut self, column: usize, bound: i128) -> Option<Lit> {
        let Encoding { circuit, theory, .. } = &mut self.out;
        let range = theory.simplex.columns[column].range();
        if !Range::point(bound).is_bounded() {
            return None;
        }
        if bound < range.lo || bound >= range.hi {
            return Some(circuit.constant(bound >= range.hi));
        }
        Some(*self.atoms.entry((column, bound)).or_insert_with(|| {
            let literal = circuit.fresh();
            theory.add_atom(literal, column, bound);
            literal
        }))
    }
}
