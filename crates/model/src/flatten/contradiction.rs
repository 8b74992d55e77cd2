//! Recognising guards that plainly never hold. A guard that is missed is only kept needlessly.

use crate::{BinOp, ClockBound, Condition, Expr};

const MAX_STEPS: usize = 400;

#[derive(Clone, Copy)]
enum Goal<'a> {
    Holds(&'a Condition),
    Is(&'a Expr, bool),
}

#[derive(Clone, Copy)]
enum Fact<'a> {
    Within(&'a Expr, i64, i64),
    Differs(&'a Expr, i64),
    Bound(&'a ClockBound),
}

pub fn never_holds(condition: &Condition) -> bool {
    let mut steps = MAX_STEPS;
    !may_hold(vec![Goal::Holds(condition)], Vec::new(), Vec::new(), &mut steps)
}

/// The condition without the conjuncts that it repeats.
pub fn without_repeats(condition: Condition) -> Condition {
    let (mut waiting, mut kept) = (vec![condition], Vec::new());
    while let Some(next) = waiting.pop() {
        match next {
            Condition::All(parts) => waiting.extend(parts.into_iter().rev()),
            Condition::Data(Expr::Binary(BinOp::And, operands)) => {
                waiting.extend(operands.into_iter().rev().map(Condition::Data));
            }
            _ if kept.len() < MAX_STEPS && kept.contains(&next) => {}
            _ => kept.push(next),
        }
    }
    Condition::all(kept)
}

/// A tableau, which splits on `choices` only once nothing else is left.
fn may_hold<'a>(
    mut goals: Vec<Goal<'a>>,
    mut choices: Vec<Vec<Goal<'a>>>,
    mut facts: Vec<Fact<'a>>,
    steps: &mut usize,
) -> bool {
    while let Some(goal) = goals.pop() {
        if *steps == 0 {
            return true;
        }
        *steps -= 1;
        let known = facts.len();
        match goal {
            Goal::Holds(Condition::Data(test)) => goals.push(Goal::Is(test, true)),
            Goal::Holds(Condition::Clock(bound)) => facts.push(Fact::Bound(bound)),
            Goal::Holds(Condition::All(parts)) => goals.extend(parts.iter().map(Goal::Holds)),
            Goal::Holds(Condition::Any(parts)) => {
                choices.push(parts.iter().map(Goal::Holds).collect())
            }
            Goal::Is(Expr::Const(value), truth) if (*value != 0) != truth => return false,
            Goal::Is(Expr::Not(inner), truth) => goals.push(Goal::Is(inner, !truth)),
            Goal::Is(Expr::Binary(op @ (BinOp::And | BinOp::Or), operands), truth) => {
                let both = operands.iter().map(|operand| Goal::Is(operand, truth));
                if (*op == BinOp::And) == truth {
                    goals.extend(both)
                } else {
                    choices.push(both.collect())
                }
            }
            Goal::Is(test, truth) => facts.push(fact(test, truth)),
        }
        if facts.get(known).is_some_and(|&new| conflicts(new, &facts)) {
            return false;
        }
    }
    let Some(alternatives) = choices.pop() else { return true };
    alternatives.into_iter().any(|goal| may_hold(vec![goal], choices.clone(), facts.clone(), steps))
}

fn fact(test: &Expr, truth: bool) -> Fact<'_> {
    let (op, subject, value) = match test {
        Expr::Binary(op, operands) if op.is_comparison() => match &**operands {
            [subject, Expr::Const(value)] => (*op, subject, *value),
            _ => (BinOp::Ne, test, 0),
        },
        _ => (BinOp::Ne, test, 0),
    };
    match (op, truth) {
        (BinOp::Eq, true) | (BinOp::Ne, false) => Fact::Within(subject, value, value),
        (BinOp::Lt, true) | (BinOp::Ge, false) => {
            Fact::Within(subject, i64::MIN, value.saturating_sub(1))
        }
        (BinOp::Le, true) | (BinOp::Gt, false) => Fact::Within(subject, i64::MIN, value),
        (BinOp::Gt, true) | (BinOp::Le, false) => {
            Fact::Within(subject, value.saturating_add(1), i64::MAX)
        }
        (BinOp::Ge, true) | (BinOp::Lt, false) => Fact::Within(subject, value, i64::MAX),
        _ => Fact::Differs(subject, value),
    }
}

fn conflicts(new: Fact, facts: &[Fact]) -> bool {
    let subject = match new {
        Fact::Within(subject, ..) | Fact::Differs(subject, _) => subject,
        Fact::Bound(new) => {
            return facts.iter().any(|fact| matches!(fact, Fact::Bound(old) if exclude(old, new)));
        }
    };
    let (lo, hi) = facts.iter().fold((i64::MIN, i64::MAX), |range, fact| match *fact {
        Fact::Within(of, lo, hi) if of == subject => (range.0.max(lo), range.1.min(hi)),
        _ => range,
    });
    let excludes =
        |fact: &Fact| matches!(*fact, Fact::Differs(of, it) if of == subject && it == lo);
    lo > hi || lo == hi && facts.iter().any(excludes)
}

fn exclude(a: &ClockBound, b: &ClockBound) -> bool {
    let opposite = |limit: &Expr| Expr::binary(BinOp::Sub, Expr::Const(0), limit.clone());
    let slack = match (a.limit.as_const(), b.limit.as_const()) {
        _ if a.left != b.right || a.right != b.left => return false,
        (Some(a), Some(b)) => a.saturating_add(b),
        _ if opposite(&a.limit) == b.limit || opposite(&b.limit) == a.limit => 0,
        _ => return false,
    };
    slack < i64::from(a.strict || b.strict)
}
