//! From slots back to names, fields and elements, and from their values back to whole values.

use tioco_model::time::gcd;
use tioco_model::{Address, BinOp, ClockRef, Expr, Place, Type};

use super::Written;
use super::print::{Printer, Text, unchecked};

/// A variable, a value of the action, or a local.
#[derive(Clone)]
pub struct Holder {
    pub first: u32,
    pub name: String,
    pub ty: Type,
}

/// A clock, or an array of them.
pub struct Clocks {
    pub first: u32,
    pub name: String,
    pub length: Option<u32>,
}

impl Printer<'_> {
    fn holder(&self, place: &Place) -> Written<(&Holder, usize)> {
        let (holders, slot) = match place.base {
            Address::State(slot) => (&self.variables, slot),
            Address::Scratch(slot) | Address::Through(slot) => (&self.bound, slot),
        };
        let holder = holders[..holders.partition_point(|it| it.first <= slot)].last();
        let found = holder.map(|holder| (holder, (slot - holder.first) as usize));
        found.filter(|(it, at)| *at < it.ty.width()).ok_or("a slot outside every variable".into())
    }

    /// The type of the one slot.
    pub fn slot_type(&self, place: &Place) -> Option<Type> {
        let (holder, mut at) = self.holder(place).ok()?;
        let mut ty = &holder.ty;
        loop {
            (ty, at) = match ty {
                Type::Record(_) => field_at(ty, at).map(|(_, ty, at)| (ty, at))?,
                Type::Array(element, _) => (&**element, at % element.width()),
                Type::Optional(_) if at == 0 => return Some(Type::Bool),
                Type::Queue(_, room) | Type::Set(_, room) if at == 0 => {
                    return Some(Type::Int { lo: 0, hi: (*room).into() });
                }
                Type::Optional(it) | Type::Queue(it, _) | Type::Set(it, _) => {
                    (&**it, (at - 1) % it.width())
                }
                _ => return Some(ty.clone()),
            };
        }
    }

    pub fn place(&mut self, place: &Place) -> Written<Text> {
        let (holder, mut at) = self.holder(place)?;
        let (mut path, whole) = (holder.name.clone(), holder.ty.clone());
        let mut offset = place.offset.as_deref().cloned().unwrap_or(Expr::FALSE);
        // What a value of the action must hold for the slot to be in use; if not, that is 0.
        let (mut ty, mut needs) = (&whole, Vec::new());
        loop {
            match ty {
                Type::Record(_) => {
                    let name;
                    (name, ty, at) = field_at(ty, at).ok_or("a slot outside its record")?;
                    path = format!("{path}.{name}");
                }
                Type::Array(element, length) => {
                    let width = element.width();
                    let index;
                    (index, offset) = self.split(offset, width as i64);
                    let index = Expr::binary(BinOp::Add, index, Expr::Const((at / width) as i64));
                    path = format!("{path}[{}]", self.index(&index, *length)?);
                    (ty, at) = (element, at % width);
                }
                Type::Optional(_) if at == 0 => {
                    (path, ty) = (format!("(!empty({path}))"), &Type::Bool)
                }
                Type::Queue(..) | Type::Set(..) if at == 0 => {
                    (path, ty) = (format!("len({path})"), &Type::Bool)
                }
                Type::Optional(inner) => {
                    needs.push(format!("!empty({path})"));
                    (path, ty, at) = (format!("value({path})"), inner, at - 1);
                }
                Type::Queue(element, _) | Type::Set(element, _) => {
                    let index = (at - 1) / element.width();
                    needs.push(format!("len({path}) > {index}"));
                    (path, ty, at) =
                        (format!("{path}[{index}]"), element, (at - 1) % element.width());
                }
                _ => break,
            }
        }
        if needs.is_empty() {
            return Ok(Text::atom(path));
        }
        let zero = self.literal(0, &self.slot_type(place).unwrap_or(Type::Bool))?;
        Ok(Text::atom(format!("(if {} then {path} else {zero})", needs.join(" && "))))
    }

    /// The quotient and the remainder, read off the offset's terms where those show them.
    fn split(&self, offset: Expr, width: i64) -> (Expr, Expr) {
        let is_inside = |term: &Expr| {
            let (lo, hi) = term.range(&self.network.slots, &|_| None);
            0 <= lo && hi < width
        };
        match &offset {
            _ if width == 1 => (offset, Expr::FALSE),
            _ if is_inside(&offset) => (Expr::FALSE, offset),
            Expr::Binary(BinOp::Mul, factors) if factors[1] == Expr::Const(width) => {
                (factors[0].clone(), Expr::FALSE)
            }
            Expr::Binary(BinOp::Add, terms)
                if stride(&terms[0]) % width == 0 && is_inside(&terms[1]) =>
            {
                (self.split(terms[0].clone(), width).0, terms[1].clone())
            }
            _ => {
                let by = |op| Expr::binary(op, offset.clone(), Expr::Const(width));
                (by(BinOp::Div), by(BinOp::Rem))
            }
        }
    }

    fn index(&mut self, index: &Expr, length: u32) -> Written<Text> {
        let index = unchecked(index, 0, i64::from(length) - 1);
        match self.kind(index) {
            Some(ty @ (Type::Enum(_) | Type::Bool)) if matches!(index, Expr::Load(_)) => {
                self.expr(index, &ty)
            }
            _ => self.integer(index),
        }
    }

    pub fn clock(&mut self, clock: &ClockRef) -> Written<String> {
        let at = self.clocks.partition_point(|it| it.first <= clock.base) - 1;
        let Clocks { first, ref name, length } = self.clocks[at];
        let (name, skip) = (name.clone(), Expr::Const((clock.base - first).into()));
        match (length, clock.offset.as_deref()) {
            (None, _) if clock.extent == 1 => Ok(name),
            (None, _) => Err(format!("the clock `{name}` as an element of an array")),
            (Some(length), offset) => {
                let index = Expr::binary(BinOp::Add, offset.cloned().unwrap_or(Expr::FALSE), skip);
                Ok(format!("{name}[{}]", self.index(&index, length)?))
            }
        }
    }

    /// The value of type `ty` whose slots are these.
    pub fn value(&mut self, ty: &Type, slots: &[Expr]) -> Written<String> {
        let mut list = |element: &Type, slots: &[Expr]| -> Written<Vec<_>> {
            slots.chunks(element.width()).map(|slots| self.value(element, slots)).collect()
        };
        let by_count: Vec<_> = match ty {
            Type::Array(element, _) => {
                return Ok(format!("[{}]", list(element, slots)?.join(", ")));
            }
            Type::Optional(_) | Type::Queue(..) | Type::Set(..) if slots[0] == Expr::FALSE => {
                return Ok(if matches!(ty, Type::Optional(_)) { "none" } else { "[]" }.into());
            }
            Type::Optional(it) => {
                vec!["none".into(), format!("some({})", list(it, &slots[1..])?[0])]
            }
            Type::Queue(element, _) | Type::Set(element, _) => {
                let items = list(element, &slots[1..])?;
                (0..=items.len()).map(|count| format!("[{}]", items[..count].join(", "))).collect()
            }
            Type::Record(record) => {
                let (mut fields, mut rest) = (Vec::new(), slots);
                for (name, ty) in &record.fields {
                    fields.push(format!("{name}: {}", self.value(ty, &rest[..ty.width()])?));
                    rest = &rest[ty.width()..];
                }
                return Ok(format!("{}({})", self.types.name(ty), fields.join(", ")));
            }
            Type::Int { lo, hi } => {
                return Ok(self.integer(unchecked(&slots[0], *lo, *hi))?.to_string());
            }
            _ => return Ok(self.expr(&slots[0], ty)?.to_string()),
        };
        if let Some(known) = slots[0].as_const().and_then(|count| by_count.get(count as usize)) {
            return Ok(known.clone());
        }
        let mut text = String::new();
        for (count, value) in (0..).zip(&by_count[..by_count.len() - 1]) {
            let test = Expr::binary(BinOp::Eq, slots[0].clone(), Expr::Const(count));
            text += &format!("if {} then {value} else ", self.expr(&test, &Type::Bool)?);
        }
        Ok(text + &by_count[by_count.len() - 1])
    }
}

/// The field of a record that has slot `at`, and the slot's position in that.
fn field_at(ty: &Type, mut at: usize) -> Option<(&str, &Type, usize)> {
    let Type::Record(record) = ty else { return None };
    for (name, ty) in &record.fields {
        if at < ty.width() {
            return Some((name, ty, at));
        }
        at -= ty.width();
    }
    None
}

/// A number that divides every value of the offset.
pub fn stride(offset: &Expr) -> i64 {
    match offset {
        Expr::Const(value) => *value,
        Expr::Binary(BinOp::Add, terms) => gcd(stride(&terms[0]), stride(&terms[1])),
        Expr::Binary(BinOp::Mul, factors) => factors[1].as_const().unwrap_or(1),
        _ => 1,
    }
}
