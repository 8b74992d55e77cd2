//! Printing expressions and conditions in a target's syntax.

use hashbrown::HashMap;
use tioco_model::{Address, BinOp, Check, ClockBound, ClockRef, Expr, Place};

use super::plain::Scratch;
use super::simplify::{Bounds, cells, choose, may_fail};
use super::storage::{Home, Homes, homes};
use super::{Atom, Cell, Names, Plain, Target};
use crate::clike::Result;

/// Both tools keep a bound and its strictness in 32 bits.
const MAX_BOUND: i64 = (1 << 30) - 2;
const INT: (i64, i64) = (i32::MIN as i64, i32::MAX as i64);

pub struct Printer {
    pub plain: Plain,
    pub names: Names,
    pub homes: Homes,
    /// UPPAAL's functions, in the order in which they must be declared.
    pub functions: Vec<String>,
    /// What range checks go through, once one is needed: a function or an array of zeroes.
    pub checker: Option<String>,
    /// The name of each function by the rest of its text.
    pub(super) function_names: HashMap<String, String>,
    selected_names: HashMap<u32, String>,
    /// The temporaries of the code being printed.
    pub(super) locals: Homes,
    pub(super) bounds: Bounds,
    pub(super) local_names: Vec<String>,
}

impl Printer {
    pub fn new(mut plain: Plain, mut names: Names) -> Result<Self> {
        plain.mirror_locations()?;
        Ok(Self {
            homes: homes(&plain, &mut names)?,
            plain,
            names,
            functions: Vec::new(),
            checker: None,
            function_names: HashMap::new(),
            selected_names: HashMap::new(),
            locals: Homes::new(),
            bounds: Bounds::new(),
            local_names: Vec::new(),
        })
    }

    pub(super) fn is_uppaal(&self) -> bool {
        self.plain.target == Target::Uppaal
    }

    pub fn selected_name(&mut self, slot: u32) -> String {
        self.selected_names
            .entry(slot)
            .or_insert_with(|| self.names.claim(self.plain.parameter_name(slot)))
            .clone()
    }

    pub(super) fn range(&self, expr: &Expr) -> (i64, i64) {
        self.plain.range_given(expr, &self.bounds)
    }

    pub fn conjunction(&mut self, atoms: &[Atom]) -> Result<String> {
        let texts = atoms.iter().map(|atom| match atom {
            Atom::Data(test) if atoms.len() == 1 => self.test(test),
            Atom::Data(test) => self.conjunct(test),
            Atom::Clock(bound) => self.bound(bound),
        });
        Ok(texts.collect::<Result<Vec<_>>>()?.join(" && "))
    }

    pub fn bound(&mut self, bound: &ClockBound) -> Result<String> {
        let (mut limit, is_lower) = (bound.limit.clone(), bound.left == ClockRef::ZERO);
        let clocks = match (is_lower, bound.right == ClockRef::ZERO) {
            (true, true) => "0".into(),
            (true, false) => self.clock(&bound.right)?,
            (false, true) => self.clock(&bound.left)?,
            (false, false) => {
                format!("{} - {}", self.clock(&bound.left)?, self.clock(&bound.right)?)
            }
        };
        if is_lower {
            limit = match limit {
                Expr::Binary(BinOp::Sub, parts) if parts[0] == Expr::Const(0) => parts[1].clone(),
                limit => Expr::binary(BinOp::Sub, Expr::Const(0), limit),
            };
        }
        let op = [["<=", "<"], [">=", ">"]][usize::from(is_lower)][usize::from(bound.strict)];
        Ok(format!("{clocks} {op} {}", self.duration(&limit)?))
    }

    pub(super) fn duration(&mut self, duration: &Expr) -> Result<String> {
        let (lo, hi) = self.range(duration);
        if lo > MAX_BOUND || hi < -MAX_BOUND {
            let unit = tioco_model::time::format_duration(self.plain.network.time_unit);
            return Err(self
                .plain
                .refuse(&format!("durations of more than {MAX_BOUND} units of {unit}")));
        }
        let text = self.operand(duration)?;
        // A call would hide the bounds that an analysis needs.
        let is_hidden = self.is_uppaal() && may_fail(duration) && INT.0 < lo && hi < INT.1;
        Ok(if is_hidden { format!("({text} <? {hi} >? {lo})") } else { text })
    }

    pub fn clock(&mut self, clock: &ClockRef) -> Result<String> {
        let located =
            self.locate(Cell::Clock(clock.base), clock.extent, clock.offset.as_deref())?;
        located.ok_or_else(|| self.plain.refuse("clocks that are chosen from several arrays"))
    }

    /// The home of a cell, and the cell's place in it.
    pub(super) fn home(&self, cell: Cell) -> Option<(&Home, u32)> {
        [&self.locals, &self.homes].into_iter().find_map(|homes| {
            let (first, home) = homes.range(..=cell).next_back()?;
            let skip = match (first, cell) {
                (Cell::State(a), Cell::State(b))
                | (Cell::Scratch(a), Cell::Scratch(b))
                | (Cell::Clock(a), Cell::Clock(b)) => b - a,
                _ => return None,
            };
            (skip < home.length.unwrap_or(1)).then_some((home, skip))
        })
    }

    /// The name of `first + offset`, or `None` if no one declaration holds all that it can be.
    pub(super) fn locate(
        &mut self,
        first: Cell,
        extent: u32,
        offset: Option<&Expr>,
    ) -> Result<Option<String>> {
        let Some((home, skip)) = self.home(first) else { return Ok(None) };
        let name = home.name.clone();
        let index = match (home.length, offset) {
            (None, None) => return Ok(Some(name)),
            (Some(_), None) => Expr::Const(skip.into()),
            (Some(length), Some(offset)) if skip + extent <= length => {
                let offset = if skip == 0 {
                    without_check(offset, (0, i64::from(length) - 1))
                } else {
                    offset
                };
                Expr::binary(BinOp::Add, offset.clone(), Expr::Const(skip.into()))
            }
            _ => return Ok(None),
        };
        Ok(Some(format!("{name}[{}]", self.term(&index)?)))
    }

    fn load(&mut self, place: &Place) -> Result<String> {
        if let Some(text) =
            self.locate(Cell::of(place, 0), place.extent, place.offset.as_deref())?
        {
            return Ok(text);
        }
        match (&place.offset, place.base) {
            (Some(offset), _) => {
                let items = cells(place)
                    .map(|cell| self.plain.substitute(&cell.load(), &super::Bindings::new()));
                self.operand(&choose(offset, &items.collect::<Vec<_>>()))
            }
            (None, Address::Scratch(slot)) => match self.plain.scratch[slot as usize] {
                Scratch::Constant(value) => self.operand(&Expr::Const(value)),
                Scratch::Selected(..) => Ok(self.selected_name(slot)),
                Scratch::Temporary => {
                    Err(self.plain.refuse("values that a guard passes on to an update"))
                }
            },
            _ => Err(self.plain.refuse("slots that belong to no variable")),
        }
    }

    /// An expression whose truth is asked for.
    pub fn test(&mut self, expr: &Expr) -> Result<String> {
        match expr {
            Expr::Binary(BinOp::And, parts) => {
                Ok(format!("{} && {}", self.conjunct(&parts[0])?, self.conjunct(&parts[1])?))
            }
            Expr::Binary(BinOp::Or, parts) if self.is_uppaal() => {
                Ok(format!("{} || {}", self.disjunct(&parts[0])?, self.disjunct(&parts[1])?))
            }
            Expr::Binary(op, parts) if op.is_comparison() => self.infix(*op, parts),
            Expr::Not(inner) => match &**inner {
                Expr::Binary(op, parts) if op.is_comparison() => self.infix(opposite(*op), parts),
                _ => Ok(format!("{} == 0", self.operand(inner)?)),
            },
            _ => Ok(format!("{} != 0", self.operand(expr)?)),
        }
    }

    pub fn conjunct(&mut self, expr: &Expr) -> Result<String> {
        let needs_brackets = self.is_uppaal() && matches!(expr, Expr::Binary(BinOp::Or, _));
        self.test(expr).map(|text| if needs_brackets { format!("({text})") } else { text })
    }

    fn disjunct(&mut self, expr: &Expr) -> Result<String> {
        let needs_brackets = matches!(expr, Expr::Binary(BinOp::And, _));
        self.test(expr).map(|text| if needs_brackets { format!("({text})") } else { text })
    }

    pub(super) fn operand(&mut self, expr: &Expr) -> Result<String> {
        let text = self.term(expr)?;
        let is_single = match expr {
            Expr::Const(value) => *value >= 0,
            Expr::Load(_) | Expr::Block(..) | Expr::Checked(..) => true,
            Expr::Ite(_) | Expr::Not(_) => !self.is_uppaal(),
            Expr::Binary(op, _) => {
                !self.is_uppaal() && (op.is_comparison() || matches!(op, BinOp::And | BinOp::Or))
            }
            _ => false,
        };
        Ok(if is_single { text } else { format!("({text})") })
    }

    /// An expression whose number is asked for.
    pub fn term(&mut self, expr: &Expr) -> Result<String> {
        if let Expr::Binary(BinOp::Add | BinOp::Sub | BinOp::Mul | BinOp::Shl, parts) = expr
            && !fits(self.range(expr))
            && parts.iter().all(|part| fits(self.range(part)))
        {
            return Err(self.plain.refuse("computations that may exceed 32 bits"));
        }
        self.checked_term(expr)
    }

    /// As `term`, where a range check follows, so that an overflow is the model's own error.
    pub(super) fn checked_term(&mut self, expr: &Expr) -> Result<String> {
        self.plain.spend(1)?;
        match expr {
            Expr::Const(value) if *value == INT.0 => Ok(format!("{} - 1", value + 1)),
            Expr::Const(value) if fits((*value, *value)) => Ok(value.to_string()),
            Expr::Const(_) => Err(self.plain.refuse("numbers beyond 32 bits")),
            Expr::Load(place) => self.load(place),
            Expr::Checked(inner, check) => self.checked(inner, check),
            Expr::Block(statements, result) if self.is_uppaal() => {
                self.function(statements, Some(result))
            }
            Expr::Ite(parts) => self.conditional(&parts[0], &parts[1], &parts[2]),
            Expr::Binary(BinOp::Or, parts) if !self.is_uppaal() => {
                self.conditional(&parts[0], &Expr::TRUE, &parts[1].clone().truth())
            }
            Expr::Binary(op, parts)
                if !op.is_comparison() && !matches!(op, BinOp::And | BinOp::Or) =>
            {
                match op {
                    BinOp::Add | BinOp::Sub | BinOp::Mul | BinOp::Div | BinOp::Rem => {
                        self.infix(*op, parts)
                    }
                    _ if self.is_uppaal() => self.infix(*op, parts),
                    _ => {
                        let arithmetic = self.arithmetic(*op, parts)?;
                        self.checked_term(&arithmetic)
                    }
                }
            }
            Expr::Binary(..) | Expr::Not(_) if self.is_uppaal() => self.test(expr),
            Expr::Binary(..) | Expr::Not(_) => self.conditional(expr, &Expr::TRUE, &Expr::FALSE),
            _ => Err(self.plain.refuse("guards and invariants with long loops or computations")),
        }
    }

    fn conditional(&mut self, test: &Expr, then: &Expr, otherwise: &Expr) -> Result<String> {
        let (test, then, otherwise) =
            (self.test(test)?, self.operand(then)?, self.operand(otherwise)?);
        Ok(if self.is_uppaal() {
            format!("{test} ? {then} : {otherwise}")
        } else {
            format!("(if {test} then {then} else {otherwise})")
        })
    }

    fn infix(&mut self, op: BinOp, parts: &[Expr; 2]) -> Result<String> {
        Ok(format!("{} {} {}", self.operand(&parts[0])?, symbol(op), self.operand(&parts[1])?))
    }

    fn checked(&mut self, inner: &Expr, check: &Check) -> Result<String> {
        let (least, greatest) = self.range(inner);
        let (lo, hi) = (check.lo.max(INT.0), check.hi.min(INT.1));
        let value = if (lo, hi) == (check.lo, check.hi) {
            self.checked_term(inner)?
        } else {
            self.term(inner)?
        };
        if lo <= least.max(INT.0) && greatest.min(INT.1) <= hi {
            return Ok(format!("({value})"));
        }
        let (lo, hi) = (self.operand(&Expr::Const(lo))?, self.operand(&Expr::Const(hi))?);
        self.plain.spend(value.len() / 2)?;
        let is_uppaal = self.is_uppaal();
        let checker = self.checker.get_or_insert_with(|| {
            self.names.claim(if is_uppaal { "checked" } else { "out_of_range" })
        });
        Ok(match is_uppaal {
            true => format!("{checker}({value}, {lo}, {hi})"),
            false => format!(
                "({value} + {checker}[(if {value} >= {lo} && {value} <= {hi} then 0 else 2)])"
            ),
        })
    }

    /// An operator that TChecker lacks, in terms of those that it has.
    fn arithmetic(&self, op: BinOp, [a, b]: &[Expr; 2]) -> Result<Expr> {
        let (left, right) = (self.range(a), self.range(b));
        let with =
            |op, value: &Expr, number: i64| Expr::binary(op, value.clone(), Expr::Const(number));
        let power = || match b {
            Expr::Const(bits @ 0..=30) => Expr::Const(1 << bits),
            _ => {
                let powers: Vec<_> =
                    (0..=right.1.clamp(0, 30)).map(|bits| Expr::Const(1 << bits)).collect();
                let bits = if right.0 >= 0 && right.1 <= 30 {
                    b.clone()
                } else {
                    b.clone().checked(0, 30, "", &self.plain.span)
                };
                choose(&bits, &powers)
            }
        };
        Ok(match op {
            BinOp::Min => {
                Expr::ite(Expr::binary(BinOp::Le, a.clone(), b.clone()), a.clone(), b.clone())
            }
            BinOp::Max => {
                Expr::ite(Expr::binary(BinOp::Ge, a.clone(), b.clone()), a.clone(), b.clone())
            }
            BinOp::Shl => Expr::binary(BinOp::Mul, a.clone(), power()),
            BinOp::Shr if left.0 >= 0 && right.1 <= 30 => {
                Expr::binary(BinOp::Div, a.clone(), power())
            }
            BinOp::BitAnd | BinOp::BitOr | BinOp::BitXor
                if left.0 >= 0 && right.0 >= 0 && fits((left.1, right.1)) =>
            {
                let bit =
                    |value: &Expr, at: u32| with(BinOp::Rem, &with(BinOp::Div, value, 1 << at), 2);
                let common = (0..left.1.min(right.1).checked_ilog2().map_or(0, |top| top + 1))
                    .filter(|&at| bit(a, at) != Expr::FALSE && bit(b, at) != Expr::FALSE)
                    .map(|at| {
                        with(BinOp::Mul, &Expr::binary(BinOp::Mul, bit(a, at), bit(b, at)), 1 << at)
                    });
                let common = Expr::joined(BinOp::Add, common.collect()).unwrap_or(Expr::Const(0));
                let counted = if op == BinOp::BitOr { 1 } else { 2 };
                let sum = Expr::binary(BinOp::Add, a.clone(), b.clone());
                if op == BinOp::BitAnd {
                    common
                } else {
                    Expr::binary(BinOp::Sub, sum, with(BinOp::Mul, &common, counted))
                }
            }
            _ => return Err(self.plain.refuse("bit operations on numbers that may be negative")),
        })
    }
}

pub(super) fn fits((lo, hi): (i64, i64)) -> bool {
    [lo, hi].iter().all(|bound| (INT.0..=INT.1).contains(bound))
}

/// Leaves out a range check that the target makes by itself, on these bounds.
pub(super) fn without_check(expr: &Expr, bounds: (i64, i64)) -> &Expr {
    match expr {
        Expr::Checked(inner, check)
            if (check.lo, check.hi) == bounds && inner.as_const().is_none() =>
        {
            inner
        }
        _ => expr,
    }
}

fn opposite(comparison: BinOp) -> BinOp {
    match comparison {
        BinOp::Eq => BinOp::Ne,
        BinOp::Ne => BinOp::Eq,
        BinOp::Lt => BinOp::Ge,
        BinOp::Le => BinOp::Gt,
        BinOp::Gt => BinOp::Le,
        _ => BinOp::Lt,
    }
}

fn symbol(op: BinOp) -> &'static str {
    match op {
        BinOp::Add => "+",
        BinOp::Sub => "-",
        BinOp::Mul => "*",
        BinOp::Div => "/",
        BinOp::Rem => "%",
        BinOp::Min => "<?",
        BinOp::Max => ">?",
        BinOp::BitAnd => "&",
        BinOp::BitOr => "|",
        BinOp::BitXor => "^",
        BinOp::Shl => "<<",
        BinOp::Shr => ">>",
        BinOp::Eq => "==",
        BinOp::Ne => "!=",
        BinOp::Lt => "<",
        BinOp::Le => "<=",
        BinOp::Gt => ">",
        BinOp::Ge => ">=",
        BinOp::And => "&&",
        BinOp::Or => "||",
    }
}
