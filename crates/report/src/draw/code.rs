//! Guards and updates in words, for models that have no `.tio` text to quote. What only makes
//! sense in slots is shown as `…`.

use tioco_lang::QuotedEdge;
use tioco_model::time::format_duration;
use tioco_model::{
    Address, BinOp, ClockBound, ClockRef, Condition, Direction, Edge, Expr, Network, Place,
    Process, Stmt, Type,
};

pub(super) struct Printer<'a> {
    pub network: &'a Network,
    /// The process whose own names need no prefix.
    pub owner: &'a str,
}

const UNSPOKEN: &str = "…";

impl Printer<'_> {
    pub fn edge(&self, process: &Process, edge: &Edge) -> QuotedEdge {
        let port = &process.ports[edge.port as usize];
        let sign = match port.direction {
            Direction::Input => "?",
            Direction::Output => "!",
            Direction::Internal => "",
        };
        let mut updates: Vec<_> = edge.updates.iter().map(|update| self.update(update)).collect();
        updates.dedup();
        QuotedEdge {
            label: format!("{}{sign}", port.name.trim_end_matches(sign)),
            guard: if edge.guard.is_true() { String::new() } else { self.condition(&edge.guard) },
            updates: updates.join("; "),
        }
    }

    pub fn condition(&self, condition: &Condition) -> String {
        let inner = |part: &Condition| match part {
            Condition::Any(_) => format!("({})", self.condition(part)),
            Condition::Data(test) => self.operand(test, level(BinOp::And).0),
            _ => self.condition(part),
        };
        match condition {
            Condition::Data(Expr::Const(value)) => (*value != 0).to_string(),
            Condition::Data(test) => self.operand(test, 0),
            Condition::Clock(bound) => self.bound(bound),
            Condition::All(parts) => parts.iter().map(inner).collect::<Vec<_>>().join(" && "),
            Condition::Any(parts) => parts.iter().map(inner).collect::<Vec<_>>().join(" || "),
        }
    }

    fn bound(&self, ClockBound { left, right, strict, limit }: &ClockBound) -> String {
        let or_equal = if *strict { "" } else { "=" };
        if *left == ClockRef::ZERO {
            let least = match limit {
                Expr::Binary(BinOp::Sub, pair) if pair[0] == Expr::Const(0) => pair[1].clone(),
                _ => Expr::binary(BinOp::Sub, Expr::Const(0), limit.clone()),
            };
            return format!("{} >{or_equal} {}", self.clock(right), self.time(&least));
        }
        let minus = (*right != ClockRef::ZERO).then(|| format!(" - {}", self.clock(right)));
        let minus = minus.unwrap_or_default();
        format!("{}{minus} <{or_equal} {}", self.clock(left), self.time(limit))
    }

    /// A network in a coarser unit than nanoseconds was written with plain numbers.
    fn time(&self, time: &Expr) -> String {
        match time {
            Expr::Const(nanos) if self.network.time_unit == 1 && *nanos != 0 => {
                format_duration(*nanos)
            }
            _ => self.operand(time, level(BinOp::Add).0),
        }
    }

    fn update(&self, update: &Stmt) -> String {
        match update {
            Stmt::Store(place @ Place { base: Address::State(_), .. }, value) => {
                format!("{} := {}", self.place(place), self.operand(value, 0))
            }
            Stmt::SetClock { clock, source, value } if *source == ClockRef::ZERO => {
                format!("{} := {}", self.clock(clock), self.time(value))
            }
            Stmt::Evaluate(call) => self.operand(call, 0),
            _ => UNSPOKEN.into(),
        }
    }

    fn local<'n>(&self, name: &'n str) -> &'n str {
        name.strip_prefix(self.owner).and_then(|rest| rest.strip_prefix('.')).unwrap_or(name)
    }

    fn clock(&self, clock: &ClockRef) -> String {
        let name = self.local(&self.network.clocks[clock.base as usize - 1].name);
        match (&clock.offset, name.rsplit_once('[')) {
            (Some(_), Some((array, _))) => format!("{array}[{UNSPOKEN}]"),
            _ => name.into(),
        }
    }

    fn place(&self, place: &Place) -> String {
        let Address::State(slot) = place.base else { return UNSPOKEN.into() };
        let mut variables = self.network.variables.iter();
        let holder = variables.find(|it| (it.slot..it.slot + it.ty.width() as u32).contains(&slot));
        let Some(variable) = holder else {
            let process = self.network.processes.iter().find(|process| process.slot == slot);
            return process.map_or(UNSPOKEN.into(), |process| process.name.clone());
        };
        let name = self.local(&variable.name);
        match (&variable.ty, &place.offset) {
            (Type::Array(element, _), None) if element.width() == 1 => {
                format!("{name}[{}]", slot - variable.slot)
            }
            (Type::Array(element, _), Some(index)) if element.width() == 1 => {
                format!("{name}[{}]", self.operand(index, 0))
            }
            (ty, _) if ty.width() == 1 => name.into(),
            _ => format!("{name}{UNSPOKEN}"),
        }
    }

    /// In brackets if it binds less tightly than `weakest`.
    fn operand(&self, expr: &Expr, weakest: u8) -> String {
        let (own, text) = match expr {
            Expr::Const(value) => return value.to_string(),
            Expr::Load(place) | Expr::AddressOf(place) => return self.place(place),
            Expr::Checked(value, _) => return self.operand(value, weakest),
            Expr::Block(..) => return UNSPOKEN.into(),
            Expr::Not(test) => return format!("!{}", self.operand(test, u8::MAX)),
            Expr::Call(function, arguments) => {
                let name = self.local(&self.network.functions[*function as usize].name);
                let arguments: Vec<_> = arguments.iter().map(|it| self.operand(it, 0)).collect();
                return format!("{name}({})", arguments.join(", "));
            }
            Expr::Ite(parts) => {
                let [test, then, otherwise] = parts.each_ref().map(|part| self.operand(part, 1));
                (0, format!("if {test} then {then} else {otherwise}"))
            }
            Expr::Binary(op @ (BinOp::Min | BinOp::Max), pair) => {
                let [a, b] = pair.each_ref().map(|part| self.operand(part, 0));
                return format!("{}({a}, {b})", level(*op).1);
            }
            Expr::Binary(op, pair) => {
                let (own, sign) = level(*op);
                let (left, right) = (self.operand(&pair[0], own), self.operand(&pair[1], own + 1));
                (own, format!("{left} {sign} {right}"))
            }
        };
        if own < weakest { format!("({text})") } else { text }
    }
}

fn level(op: BinOp) -> (u8, &'static str) {
    match op {
        BinOp::Or => (1, "||"),
        BinOp::And => (2, "&&"),
        BinOp::Eq => (3, "=="),
        BinOp::Ne => (3, "!="),
        BinOp::Lt => (3, "<"),
        BinOp::Le => (3, "<="),
        BinOp::Gt => (3, ">"),
        BinOp::Ge => (3, ">="),
        BinOp::BitOr => (4, "|"),
        BinOp::BitXor => (5, "^"),
        BinOp::BitAnd => (6, "&"),
        BinOp::Shl => (7, "<<"),
        BinOp::Shr => (7, ">>"),
        BinOp::Add => (8, "+"),
        BinOp::Sub => (8, "-"),
        BinOp::Mul => (9, "*"),
        BinOp::Div => (9, "/"),
        BinOp::Rem => (9, "%"),
        BinOp::Min => (10, "min"),
        BinOp::Max => (10, "max"),
    }
}
