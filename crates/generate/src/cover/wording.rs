//! Names for edges and expressions, in goals and in mutants.

use tioco_engine::semantics::{EdgeId, Semantics};
use tioco_model::time::format_duration;
use tioco_model::{Address, BinOp, ClockBound, Direction, Expr, Footprint, Place, Type, Visitor};

/// An edge, whose frame gives names to the values that it binds.
#[derive(Clone, Copy)]
pub(crate) struct Scene<'a> {
    pub semantics: &'a Semantics,
    pub edge: EdgeId,
}

impl Scene<'_> {
    /// As in `Reader.Idle badge? (line 12)`.
    pub fn name(self) -> String {
        let process = &self.semantics.network().processes[self.edge.process as usize];
        let edge = self.semantics.edge(self.edge);
        let (source, port) =
            (&process.locations[edge.source as usize], &process.ports[edge.port as usize]);
        let sign = match port.direction {
            Direction::Input => "?",
            Direction::Output => "!",
            Direction::Internal => "",
        };
        format!("{}.{} {}{sign} (line {})", process.name, source.name, port.name, edge.span.line())
    }

    pub fn expr(self, expr: &Expr) -> String {
        match expr {
            Expr::Const(value) => value.to_string(),
            Expr::Load(place) => self.place(place).unwrap_or_else(|| "a value".into()),
            Expr::Checked(inner, _) | Expr::Block(_, inner) => self.expr(inner),
            Expr::Call(function, _) => {
                format!("{}(…)", self.semantics.network().functions[*function as usize].name)
            }
            Expr::Binary(op, operands) => {
                let [left, right] = operands.each_ref().map(|operand| match operand {
                    Expr::Binary(..) if !op.is_comparison() => format!("({})", self.expr(operand)),
                    _ => self.expr(operand),
                });
                format!("{left} {} {right}", symbol(*op))
            }
            Expr::Not(inner) => format!("!({})", self.expr(inner)),
            Expr::AddressOf(_) | Expr::Ite(_) => "a value".into(),
        }
    }

    pub fn place(self, place: &Place) -> Option<String> {
        let network = self.semantics.network();
        let part = |name: &str, ty: &Type, offset: usize| match ty {
            _ if ty.width() == 1 => name.to_string(),
            Type::Queue(..) | Type::Set(..) if offset == 0 && place.offset.is_none() => {
                format!("the size of {name}")
            }
            _ => format!("a part of {name}"),
        };
        match place.base {
            Address::State(slot) => {
                let own = network.variables.iter().rfind(|variable| variable.slot <= slot)?;
                Some(part(self.short(&own.name), &own.ty, (slot - own.slot) as usize))
            }
            Address::Scratch(slot) => {
                let carried = || {
                    let sync = *self.semantics.syncs_of(self.edge).first()?;
                    let action = &network.actions[self.semantics.action_of(sync)?];
                    let mut offset =
                        slot.checked_sub(self.semantics.edge(self.edge).frame)? as usize;
                    let own = action.parameters.iter().find(|own| {
                        let is_inside = offset < own.ty.width();
                        offset -= if is_inside { 0 } else { own.ty.width() };
                        is_inside
                    })?;
                    Some(part(&format!("{}.{}", action.name, own.name), &own.ty, offset))
                };
                carried().or_else(|| {
                    let before = network.functions.iter().filter(|own| own.parameters <= slot);
                    let own = before.max_by_key(|own| own.parameters)?;
                    let is_read =
                        |code: Footprint| code.scratch_reads.iter().any(|it| it.contains(&slot));
                    is_read(Footprint::of(network, |code| code.statements(&own.body)))
                        .then(|| format!("value {} of {}(…)", slot - own.parameters + 1, own.name))
                })
            }
            Address::Through(_) => None,
        }
    }

    pub fn clock(self, clock: u32) -> String {
        self.short(&self.semantics.network().clocks[clock as usize - 1].name).into()
    }

    /// As in `x >= 50ms`.
    pub fn bound(self, bound: &ClockBound) -> String {
        let equal = if bound.strict { "" } else { "=" };
        let limit = |sign: i64| match bound.limit {
            Expr::Const(limit) => format_duration(sign * limit),
            _ => "its bound".into(),
        };
        match (bound.left.base, bound.right.base) {
            (0, 0) => "a bound".into(),
            (0, clock) => format!("{} >{equal} {}", self.clock(clock), limit(-1)),
            (clock, 0) => format!("{} <{equal} {}", self.clock(clock), limit(1)),
            (left, right) => {
                format!("{} - {} <{equal} {}", self.clock(left), self.clock(right), limit(1))
            }
        }
    }

    pub fn short(self, name: &str) -> &str {
        let owner = &self.semantics.network().processes[self.edge.process as usize].name;
        name.strip_prefix(owner).and_then(|rest| rest.strip_prefix('.')).unwrap_or(name)
    }
}

pub(crate) fn symbol(op: BinOp) -> &'static str {
    macro_rules! spelt {
        ($($name:ident $text:literal)*) => { match op { $(BinOp::$name => $text,)* } };
    }
    spelt!(Add "+" Sub "-" Mul "*" Div "/" Rem "%" Min "min" Max "max" BitAnd "&" BitOr "|"
        BitXor "^" Shl "<<" Shr ">>" Eq "==" Ne "!=" Lt "<" Le "<=" Gt ">" Ge ">=" And "&&" Or "||")
}
