//! Expressions as text. Compiled code has only numbers, so their types are inferred again.

use std::collections::BTreeMap;
use std::fmt;

use tioco_model::time::{MAX_DURATION, format_duration};
use tioco_model::{BinOp, ClockBound, Condition, Expr, Network, Type};

use super::Written;
use super::names::{Names, Types};
use super::places::{Clocks, Holder};

const INTEGER: Type = Type::Int { lo: i64::MIN, hi: i64::MAX };

const CHOICE: u8 = 0;
const OR: u8 = 1;
const AND: u8 = 2;
const COMPARE: u8 = 3;
const PREFIX: u8 = 10;
const ATOM: u8 = 11;

/// An expression, and how tightly its outermost operator binds.
pub struct Text(String, u8);

impl Text {
    pub fn atom(text: String) -> Self {
        Self(text, ATOM)
    }

    fn at_least(self, level: u8) -> String {
        if self.1 < level { format!("({})", self.0) } else { self.0 }
    }

    fn infix(self, op: BinOp, right: Self) -> Self {
        let (sign, level) = match op {
            BinOp::Min => return Self::atom(format!("min({self}, {right})")),
            BinOp::Max => return Self::atom(format!("max({self}, {right})")),
            BinOp::Or => ("||", OR),
            BinOp::And => ("&&", AND),
            BinOp::Eq => ("==", COMPARE),
            BinOp::Ne => ("!=", COMPARE),
            BinOp::Lt => ("<", COMPARE),
            BinOp::Le => ("<=", COMPARE),
            BinOp::Gt => (">", COMPARE),
            BinOp::Ge => (">=", COMPARE),
            BinOp::BitOr => ("|", 4),
            BinOp::BitXor => ("^", 5),
            BinOp::BitAnd => ("&", 6),
            BinOp::Shl => ("<<", 7),
            BinOp::Shr => (">>", 7),
            BinOp::Add => ("+", 8),
            BinOp::Sub => ("-", 8),
            BinOp::Mul => ("*", 9),
            BinOp::Div => ("/", 9),
            BinOp::Rem => ("%", 9),
        };
        let left = self.at_least(level + u8::from(level == COMPARE));
        Self(format!("{left} {sign} {}", right.at_least(level + u8::from(level > AND))), level)
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

pub struct Printer<'a> {
    pub network: &'a Network,
    pub names: Names,
    pub types: Types,
    /// Each list ascends by slot.
    pub variables: Vec<Holder>,
    pub bound: Vec<Holder>,
    pub clocks: Vec<Clocks>,
    /// The function that checks each range.
    pub functions: BTreeMap<(i64, i64), String>,
    /// For each opaque type, a variable that is never set.
    pub blanks: BTreeMap<String, String>,
}

impl Printer<'_> {
    /// The type that the expression has as it stands. Constants have none.
    pub fn kind(&self, expr: &Expr) -> Option<Type> {
        match expr {
            Expr::Load(place) => {
                self.slot_type(place).map(|ty| if let Type::Int { .. } = ty { INTEGER } else { ty })
            }
            Expr::Not(_) | Expr::Binary(BinOp::And | BinOp::Or, _) => Some(Type::Bool),
            Expr::Binary(op, _) if op.is_comparison() => Some(Type::Bool),
            Expr::Binary(op, operands) => {
                let timed = operands.each_ref().map(|it| self.kind(it) == Some(Type::Duration));
                let is_duration = match op {
                    BinOp::Add | BinOp::Sub | BinOp::Min | BinOp::Max | BinOp::Rem => {
                        timed != [false; 2]
                    }
                    BinOp::Mul => timed[0] != timed[1],
                    BinOp::Div => timed == [true, false],
                    _ => false,
                };
                Some(if is_duration { Type::Duration } else { INTEGER })
            }
            Expr::Ite(parts) => self.common_kind(&parts[1], &parts[2]),
            Expr::Checked(_, check) if check.hi == MAX_DURATION => Some(Type::Duration),
            Expr::Checked(..) => Some(INTEGER),
            _ => None,
        }
    }

    /// A type in which both can be written.
    fn common_kind(&self, a: &Expr, b: &Expr) -> Option<Type> {
        match (self.kind(a), self.kind(b)) {
            (Some(a), Some(b)) if a == b => Some(a),
            (Some(Type::Duration), _) | (_, Some(Type::Duration)) => Some(Type::Duration),
            (Some(_), Some(_)) => Some(INTEGER),
            (a_kind, b_kind) => {
                let constants = if a_kind.is_none() { a } else { b };
                let (lo, hi) = constants.range(&self.network.slots, &|_| None);
                let fits = |ty: &Type| ty.slots().iter().all(|slot| slot.lo <= lo && hi <= slot.hi);
                a_kind.or(b_kind).map(|ty| if fits(&ty) { ty } else { INTEGER })
            }
        }
    }

    pub fn integer(&mut self, expr: &Expr) -> Written<Text> {
        self.expr(expr, &INTEGER)
    }

    /// The expression as one of this type; as a `bool`, whether it is not 0.
    pub fn expr(&mut self, expr: &Expr, wanted: &Type) -> Written<Text> {
        let (text, ty) = match expr {
            Expr::Const(value) => return self.literal(*value, wanted),
            Expr::Ite(parts) => {
                let test = self.expr(&parts[0], &Type::Bool)?.at_least(OR);
                let then = self.expr(&parts[1], wanted)?.at_least(OR);
                let otherwise = self.expr(&parts[2], wanted)?;
                return Ok(Text(format!("if {test} then {then} else {otherwise}"), CHOICE));
            }
            // The compiler checks durations again.
            Expr::Checked(inner, check) if check.hi == MAX_DURATION => {
                return self.expr(inner, wanted);
            }
            Expr::Checked(inner, check) => {
                let name = self.functions.entry((check.lo, check.hi)).or_insert_with(|| {
                    self.names
                        .take(&format!("within_{}_{}", check.lo, check.hi).replace('-', "minus"))
                });
                let name = name.clone();
                (Text::atom(format!("{name}({})", self.integer(inner)?)), INTEGER)
            }
            Expr::Load(place) => (self.place(place)?, self.kind(expr).unwrap_or(INTEGER)),
            Expr::Not(inner) => (self.negation(inner)?, Type::Bool),
            Expr::Binary(op, operands) if op.is_comparison() => {
                (self.comparison(*op, operands)?, Type::Bool)
            }
            Expr::Binary(op, operands) => self.arithmetic(*op, operands, wanted)?,
            Expr::AddressOf(_) | Expr::Call(..) | Expr::Block(..) => {
                return Err("a reference that is used as a value".into());
            }
        };
        self.convert(text, &ty, wanted)
    }

    fn negation(&mut self, inner: &Expr) -> Written<Text> {
        match inner {
            Expr::Binary(op, operands) if op.is_comparison() => {
                let opposite = match op {
                    BinOp::Eq => BinOp::Ne,
                    BinOp::Ne => BinOp::Eq,
                    BinOp::Lt => BinOp::Ge,
                    BinOp::Le => BinOp::Gt,
                    BinOp::Gt => BinOp::Le,
                    _ => BinOp::Lt,
                };
                self.comparison(opposite, operands)
            }
            _ => Ok(Text(format!("!{}", self.expr(inner, &Type::Bool)?.at_least(ATOM)), PREFIX)),
        }
    }

    fn comparison(&mut self, op: BinOp, [a, b]: &[Expr; 2]) -> Written<Text> {
        let mut ty = self.common_kind(a, b).unwrap_or(INTEGER);
        match (&ty, op, b.as_const()) {
            (Type::Bool, BinOp::Ne, Some(0)) | (Type::Bool, BinOp::Eq, Some(1)) => {
                return self.expr(a, &ty);
            }
            (Type::Bool, BinOp::Eq, Some(0)) | (Type::Bool, BinOp::Ne, Some(1)) => {
                return self.negation(a);
            }
            (_, BinOp::Eq | BinOp::Ne, _) => {}
            (Type::Text | Type::Opaque(_), ..) => return Err(format!("a set of `{ty}` values")),
            (Type::Bool, ..) => ty = INTEGER,
            _ => {}
        }
        Ok(self.expr(a, &ty)?.infix(op, self.expr(b, &ty)?))
    }

    fn arithmetic(
        &mut self,
        op: BinOp,
        [a, b]: &[Expr; 2],
        wanted: &Type,
    ) -> Written<(Text, Type)> {
        use Type::{Bool, Duration};
        let is_timed = *wanted == Duration;
        let starts_timed = self.kind(a) == Some(Duration);
        let (left, right, result) = match op {
            BinOp::And | BinOp::Or => (Bool, Bool, Bool),
            BinOp::Add | BinOp::Sub | BinOp::Min | BinOp::Max | BinOp::Rem if is_timed => {
                (Duration, Duration, Duration)
            }
            BinOp::Mul if is_timed && !starts_timed && a.as_const().is_none() => {
                (INTEGER, Duration, Duration)
            }
            BinOp::Mul | BinOp::Div if is_timed => (Duration, INTEGER, Duration),
            BinOp::Div if starts_timed => (Duration, Duration, INTEGER),
            _ => (INTEGER, INTEGER, INTEGER),
        };
        Ok((self.expr(a, &left)?.infix(op, self.expr(b, &right)?), result))
    }

    fn convert(&mut self, text: Text, from: &Type, to: &Type) -> Written<Text> {
        let nanosecond = || Text::atom("1ns".into());
        let numbers = |count| (0..count).map(|number| number.to_string()).collect::<Vec<_>>();
        Ok(match (from, to) {
            (Type::Int { .. }, Type::Int { .. }) => text,
            _ if from == to => text,
            (_, Type::Bool) => text.infix(BinOp::Ne, self.literal(0, from)?),
            (Type::Text | Type::Opaque(_), _) | (_, Type::Text | Type::Opaque(_)) => {
                return Err("a text or opaque value that is used as a number".into());
            }
            (Type::Bool, Type::Int { .. }) => {
                Text(format!("if {} then 1 else 0", text.at_least(OR)), CHOICE)
            }
            (Type::Duration, Type::Int { .. }) => text.infix(BinOp::Div, nanosecond()),
            (Type::Enum(names), Type::Int { .. }) => {
                Text::atom(format!("[{}][{text}]", numbers(names.variants.len()).join(", ")))
            }
            (Type::Int { .. }, Type::Enum(names)) => {
                let variants: Vec<_> =
                    (0..).map_while(|at| self.types.variant(names, at)).collect();
                Text::atom(format!("[{}][{text}]", variants.join(", ")))
            }
            (Type::Int { .. }, _) => text.infix(BinOp::Mul, nanosecond()),
            _ => {
                let number = self.convert(text, from, &INTEGER)?;
                self.convert(number, &INTEGER, to)?
            }
        })
    }

    pub fn literal(&mut self, value: i64, ty: &Type) -> Written<Text> {
        let text = match ty {
            Type::Bool => Some((value != 0).to_string()),
            Type::Duration if value == 0 => Some("0s".into()),
            Type::Duration => Some(format_duration(value)),
            Type::Enum(names) => self.types.variant(names, value),
            Type::Text => self.network.literals.text(value).map(quoted),
            // An opaque type has no literals, but a variable that is never set has its zero.
            Type::Opaque(_) => (value == 0).then(|| {
                let ty = self.types.name(ty);
                let blank = self.blanks.entry(ty.clone());
                blank.or_insert_with(|| self.names.take(&format!("no_{ty}"))).clone()
            }),
            _ => Some(value.to_string()),
        };
        let text = text.ok_or_else(|| format!("the number {value} as a value of `{ty}`"))?;
        Ok(Text(text, if value < 0 { PREFIX } else { ATOM }))
    }

    pub fn condition(&mut self, condition: &Condition) -> Written<Text> {
        let (op, parts) = match condition {
            Condition::Data(test) => return self.expr(test, &Type::Bool),
            Condition::Clock(bound) => return self.bound(bound),
            Condition::All(parts) => (BinOp::And, parts),
            Condition::Any(parts) => (BinOp::Or, parts),
        };
        let parts: Written<Vec<_>> = parts.iter().map(|part| self.condition(part)).collect();
        let joined = parts?.into_iter().reduce(|left, right| left.infix(op, right));
        Ok(joined.unwrap_or(Text::atom((op == BinOp::And).to_string())))
    }

    fn bound(&mut self, ClockBound { left, right, strict, limit }: &ClockBound) -> Written<Text> {
        let (below, above) = if *strict { (BinOp::Lt, BinOp::Gt) } else { (BinOp::Le, BinOp::Ge) };
        let (clocks, op, limit) = match (left.base, right.base) {
            (0, 0) => ("0s".into(), below, limit.clone()),
            (_, 0) => (self.clock(left)?, below, limit.clone()),
            (0, _) => (self.clock(right)?, above, opposite(limit)),
            _ => (format!("{} - {}", self.clock(left)?, self.clock(right)?), below, limit.clone()),
        };
        Ok(Text::atom(clocks).infix(op, self.expr(&limit, &Type::Duration)?))
    }
}

fn opposite(limit: &Expr) -> Expr {
    match limit {
        Expr::Binary(BinOp::Sub, terms) if terms[0] == Expr::Const(0) => terms[1].clone(),
        Expr::Binary(BinOp::Mul, it) => Expr::binary(BinOp::Mul, opposite(&it[0]), it[1].clone()),
        _ => Expr::binary(BinOp::Sub, Expr::Const(0), limit.clone()),
    }
}

/// Leaves out a check that the compiler makes again where this range is expected.
pub fn unchecked(expr: &Expr, lo: i64, hi: i64) -> &Expr {
    match expr {
        Expr::Checked(inner, check) if (check.lo, check.hi) == (lo, hi) => inner,
        _ => expr,
    }
}

pub(super) fn quoted(text: &str) -> String {
    let escapes = [('\\', r"\\"), ('"', r#"\""#), ('\n', r"\n"), ('\r', r"\r"), ('\t', r"\t")];
    format!(
        "\"{}\"",
        escapes.iter().fold(text.to_string(), |text, (from, to)| text.replace(*from, to))
    )
}
