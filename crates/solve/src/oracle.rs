//! Queries to an outside solver, in SMT-LIB.

use crate::op::{MAX_SHIFT, Op};
use crate::problem::{Outcome, Problem};
use crate::range::Range;
use crate::terms::Kind;

/// An outside SMT solver, such as `z3 -in`.
pub trait Oracle: Send + Sync {
    /// Everything that the solver prints for the script; `None` if it could not be run.
    fn ask(&self, smtlib_script: &str) -> Option<String>;
}

/// In Z3's own steps, which unlike a timeout give the same answer on every run.
const RESOURCE_LIMIT: u32 = 5_000_000;

pub(crate) fn solve(problem: &mut Problem, domains: &[Range], oracle: &dyn Oracle) -> Outcome {
    let ranges = problem.images(domains);
    let sort = Sort::of(problem, &ranges);
    let Some(reply) = oracle.ask(&script(problem, &ranges, sort)) else {
        return Outcome::Unknown;
    };
    let separator = |c: char| c.is_whitespace() || c == '(' || c == ')';
    let mut words = reply.split(separator).filter(|word| !word.is_empty());
    // An error before the verdict means that the verdict is about some other problem.
    match words.next() {
        Some("unsat") => Outcome::Unsat,
        Some("sat") if read_values(problem, sort, words).is_some() => {
            let inside = |&node: &usize| ranges[node].contains(problem.values[node]);
            if problem.variables.iter().all(inside) { problem.confirm() } else { Outcome::Unknown }
        }
        _ => Outcome::Unknown,
    }
}

fn script(problem: &Problem, ranges: &[Range], sort: Sort) -> String {
    let mut lines = vec![
        "(set-option :produce-models true)".to_string(),
        format!("(set-option :rlimit {RESOURCE_LIMIT})"),
    ];
    for (node, (&kind, range)) in problem.kinds.iter().zip(ranges).enumerate() {
        let (name, lo, hi) = (format!("n{node}"), sort.number(range.lo), sort.number(range.hi));
        let define = |body: &str| format!("(define-fun {name} () {} {body})", sort.name());
        lines.push(match kind {
            Kind::Variable(_) => {
                let (above, below) = (sort.at_most(&lo, &name), sort.at_most(&name, &hi));
                format!("(declare-const {name} {}) (assert (and {above} {below}))", sort.name())
            }
            Kind::Binary(op, a, b) if !range.is_point() => {
                define(&sort.binary(op, &format!("n{a}"), &format!("n{b}")))
            }
            Kind::Ite(c, a, b) if !range.is_point() => {
                define(&format!("(ite (= n{c} {}) n{a} n{b})", sort.number(1)))
            }
            _ => define(&lo),
        });
    }
    lines.extend(
        problem.roots.iter().map(|root| format!("(assert (= n{root} {}))", sort.number(1))),
    );
    let names: Vec<String> = problem.variables.iter().map(|node| format!("n{node}")).collect();
    lines.push(format!("(check-sat)\n(get-value ({}))\n(exit)\n", names.join(" ")));
    lines.join("\n")
}

fn read_values<'a>(
    problem: &mut Problem,
    sort: Sort,
    mut words: impl Iterator<Item = &'a str>,
) -> Option<()> {
    for &node in &problem.variables {
        words.next().filter(|&name| name == format!("n{node}"))?;
        problem.values[node] = match (sort, words.next()?) {
            (Sort::Integer, "-") => words.next()?.parse::<i128>().ok()?.checked_neg()?,
            (Sort::Integer, digits) => digits.parse().ok()?,
            (Sort::Bits(width), word) => {
                let (prefix, digits) = word.split_at_checked(2)?;
                let bits =
                    u128::from_str_radix(digits, if prefix == "#x" { 16 } else { 2 }).ok()?;
                (bits << (128 - width)).cast_signed() >> (128 - width)
            }
        };
    }
    Some(())
}

/// Integers, unless bit operations call for vectors, which are then wide enough for every node.
#[derive(Clone, Copy)]
enum Sort {
    Integer,
    Bits(usize),
}

impl Sort {
    fn of(problem: &Problem, ranges: &[Range]) -> Sort {
        if problem.has_bit_operations() {
            Sort::Bits(
                ranges.iter().fold(Range::point(MAX_SHIFT), |all, &range| all.hull(range)).width(),
            )
        } else {
            Sort::Integer
        }
    }

    fn name(self) -> String {
        match self {
            Sort::Integer => "Int".to_string(),
            Sort::Bits(width) => format!("(_ BitVec {width})"),
        }
    }

    fn number(self, value: i128) -> String {
        match self {
            Sort::Integer if value < 0 => format!("(- {})", -value),
            Sort::Integer => value.to_string(),
            Sort::Bits(width) => {
                format!("(_ bv{} {width})", value.cast_unsigned() & u128::MAX >> (128 - width))
            }
        }
    }

    fn call(self, on_integers: &str, on_bits: &str, a: &str, b: &str) -> String {
        match self {
            Sort::Integer => format!("({on_integers} {a} {b})"),
            Sort::Bits(_) => format!("({on_bits} {a} {b})"),
        }
    }

    fn at_most(self, a: &str, b: &str) -> String {
        self.call("<=", "bvsle", a, b)
    }

    fn binary(self, op: Op, a: &str, b: &str) -> String {
        let (zero, one) = (self.number(0), self.number(1));
        let when = |condition: String, value: &str| format!("(ite {condition} {value} {zero})");
        let divide = |on_integers: &str, on_bits: &str| {
            let value = match self {
                // SMT-LIB's integer division is Euclidean, which truncates non-negative dividends.
                Sort::Integer => format!(
                    "(ite (>= {a} 0) ({on_integers} {a} {b}) (- ({on_integers} (- {a}) {b})))"
                ),
                Sort::Bits(_) => format!("({on_bits} {a} {b})"),
            };
            when(format!("(distinct {b} {zero})"), &value)
        };
        let shift = |name: &str| {
            when(format!("(bvule {b} {})", self.number(MAX_SHIFT)), &format!("({name} {a} {b})"))
        };
        match op {
            Op::Add => self.call("+", "bvadd", a, b),
            Op::Sub => self.call("-", "bvsub", a, b),
            Op::Mul => self.call("*", "bvmul", a, b),
            Op::Div => divide("div", "bvsdiv"),
            Op::Rem => divide("mod", "bvsrem"),
            Op::Min => format!("(ite {} {a} {b})", self.at_most(a, b)),
            Op::Max => format!("(ite {} {b} {a})", self.at_most(a, b)),
            Op::BitAnd => format!("(bvand {a} {b})"),
            Op::BitOr => format!("(bvor {a} {b})"),
            Op::BitXor => format!("(bvxor {a} {b})"),
            Op::Shl => shift("bvshl"),
            Op::Shr => shift("bvashr"),
            Op::Eq => when(format!("(= {a} {b})"), &one),
            Op::Ne => when(format!("(distinct {a} {b})"), &one),
            Op::Lt => when(self.call("<", "bvslt", a, b), &one),
            Op::Le => when(self.at_most(a, b), &one),
            Op::Gt | Op::Ge => unreachable!("the arena mirrors these"),
            Op::And => when(format!("(and (= {a} {one}) (= {b} {one}))"), &one),
            Op::Or => when(format!("(or (= {a} {one}) (= {b} {one}))"), &one),
        }
    }
}
