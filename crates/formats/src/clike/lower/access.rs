//! Elements of arrays, fields of structures, and members of processes.

use tioco_model::{BinOp, ClockRef, Expr, Place};

use super::value::{add, equals, minus};
use super::{Lowering, Ty, Value};
use crate::clike::Result;
use crate::clike::syntax::{At, Dialect, Kind, Node};

impl Lowering {
    pub(super) fn element(&mut self, whole: &Node, index: &Node) -> Result<Value> {
        let value = self.value(whole)?;
        let array = match &value {
            Value::Data(_, Ty::Array(array), _)
            | Value::Clocks(_, Ty::Array(array))
            | Value::Channels(_, Ty::Array(array)) => array.clone(),
            // TChecker's single variables are arrays of one element too.
            Value::Data(_, ty, _) | Value::Clocks(_, ty) if self.dialect == Dialect::TChecker => {
                let Ty::Array(array) = Ty::array(ty.clone(), 0, 1) else { unreachable!() };
                array
            }
            other => return Err(self.mismatch("an array", other, whole.at)),
        };
        let before = self.work;
        let position = self.int(index)?;
        let bounds = (array.first, array.first + array.length as i64 - 1);
        let subject = || format!("the index of {}", subject_of(whole));
        let position =
            minus(self.fit(position, bounds, subject, index.at), Expr::Const(array.first));
        let (ty, width) = (array.element.clone(), array.element.width());
        Ok(match value {
            Value::Data(place, _, mode) => Value::Data(place.element(position, width), ty, mode),
            Value::Clocks(clock, _) => Value::Clocks(clock_element(clock, position, width), ty),
            Value::Channels(choices, _) => {
                let (lo, hi) = self.range(&position);
                let count = choices.len() * (hi - lo + 1) as usize;
                self.spend(count.saturating_mul(self.work - before), index.at)?;
                let narrowed = choices.iter().flat_map(|(first, when)| {
                    let choice = |at: i64| {
                        (
                            first + at as usize * width,
                            when.clone().and(equals(position.clone(), at)),
                        )
                    };
                    (lo..=hi).map(choice).collect::<Vec<_>>()
                });
                Value::Channels(narrowed.collect(), ty)
            }
            _ => unreachable!("only these are arrays"),
        })
    }

    pub(super) fn member(&mut self, whole: &Node, name: &str, at: At) -> Result<Value> {
        if self.dialect == Dialect::Query
            && let Some(value) = self.process_member(whole, name, at)?
        {
            return Ok(value);
        }
        let (place, record, mode) = match self.value(whole)? {
            Value::Data(place, Ty::Record(record), mode) => (place, record, mode),
            other => return Err(self.mismatch("a structure", &other, whole.at)),
        };
        let mut skip = 0;
        for (field, ty) in &record.fields {
            if **field == *name {
                return Ok(Value::Data(place.part(skip, ty.width()), ty.clone(), mode));
            }
            skip += ty.width();
        }
        let error = self.error(format!("{} has no field `{name}`", subject_of(whole)), at);
        Err(error.suggest(name, record.fields.iter().map(|(field, _)| &**field)))
    }

    /// `None` if `whole` names no process.
    fn process_member(&mut self, whole: &Node, name: &str, at: At) -> Result<Option<Value>> {
        let (template, arguments) = match &whole.kind {
            Kind::Name(process) if self.instances.contains_key(&**process) => {
                return self.member_of(process, name, at).map(Some);
            }
            Kind::Name(first) => match self.find(&format!("{first}.{name}")) {
                Some(label) => return Ok(Some(label.clone())),
                None if self.find(first).is_some() => return Ok(None),
                None => return Err(self.no_process(first, whole.at)),
            },
            Kind::Call(callee, arguments) => match &callee.kind {
                Kind::Name(name) if !matches!(self.find(name), Some(Value::Function(_))) => {
                    (name, arguments)
                }
                _ => return Ok(None),
            },
            _ => return Ok(None),
        };
        let arguments = arguments.iter().map(|node| self.int(node)).collect::<Result<Vec<_>>>()?;
        let Some(known) = arguments.iter().map(Expr::as_const).collect::<Option<Vec<_>>>() else {
            return self.member_of_some(template, &arguments, name, at).map(Some);
        };
        let listed: Vec<_> = known.iter().map(i64::to_string).collect();
        let mut process = format!("{template}({})", listed.join(","));
        // Exported files cannot keep brackets in a name.
        let exported = format!("{template}_{}", listed.join("_"));
        if self.is_exported && self.instances.contains_key(&exported) {
            process = exported;
        }
        self.member_of(&process, name, at).map(Some)
    }

    /// `P(v).name`, where `v` is not a constant.
    fn member_of_some(
        &mut self,
        template: &str,
        arguments: &[Expr],
        name: &str,
        at: At,
    ) -> Result<Value> {
        let number = |process: &tioco_model::Process| {
            let rest = process.name.strip_prefix(template)?.strip_prefix('(')?;
            rest.strip_suffix(')')?.parse::<i64>().ok()
        };
        let numbers: Vec<_> = self.network.processes.iter().filter_map(number).collect();
        let ([argument], Some(&lo), Some(&hi)) = (arguments, numbers.first(), numbers.last())
        else {
            return Err(self.error("the arguments of this process must be constants", at));
        };
        self.spend(numbers.len(), at)?;
        let argument =
            self.fit(argument.clone(), (lo, hi), || format!("the number of `{template}`"), at);
        let mut terms = Vec::new();
        for number in numbers {
            let member = self.member_of(&format!("{template}({number})"), name, at)?;
            let chosen = equals(argument.clone(), number);
            terms.push(Expr::ite(chosen, self.to_int(member, at)?, Expr::Const(0)));
        }
        Ok(Value::Int(Expr::joined(BinOp::Add, terms).unwrap_or(Expr::FALSE)))
    }

    fn member_of(&self, process: &str, name: &str, at: At) -> Result<Value> {
        let instance = self.instances.get(process).ok_or_else(|| self.no_process(process, at))?;
        let own = &self.network.processes[instance.process];
        // TChecker's labels may have dots; an exported location that was split has such a label.
        if let Some(label) = self.find(&format!("{process}.{name}")) {
            return Ok(label.clone());
        }
        if let Some(index) = own.locations.iter().position(|location| location.name == name) {
            return Ok(Value::Int(equals(Place::state(own.slot).load(), index as i64)));
        }
        let declared = instance.scopes.iter().rev().find_map(|&view| self.own(view, name));
        let exported = || self.find(&format!("{process}_{name}")).filter(|_| self.is_exported);
        declared.or_else(exported).cloned().ok_or_else(|| {
            let locations = own.locations.iter().map(|location| location.name.as_str());
            let known =
                locations.chain(instance.scopes.iter().flat_map(|&view| self.own_names(view)));
            self.error(format!("`{process}` has no location or variable `{name}`"), at)
                .suggest(name, known)
        })
    }

    fn no_process(&self, name: &str, at: At) -> tioco_model::Diagnostic {
        let known = self.network.processes.iter().map(|process| process.name.as_str());
        self.error(format!("there is no process `{name}`"), at).suggest(name, known)
    }
}

fn clock_element(clock: ClockRef, position: Expr, width: usize) -> ClockRef {
    let (base, extent, width) = (clock.base, clock.extent, width as u32);
    match (position, clock.offset) {
        (Expr::Const(position), offset) => {
            let skip = position as u32 * width;
            let extent = if offset.is_some() { extent - skip } else { width };
            ClockRef { base: base + skip, extent, offset }
        }
        (position, offset) => {
            let skip = Expr::binary(BinOp::Mul, position, Expr::Const(width.into()));
            let offset = add(offset.map_or(Expr::Const(0), |offset| *offset), skip);
            ClockRef { base, extent, offset: Some(Box::new(offset)) }
        }
    }
}

/// How messages name what a node stands for.
pub(super) fn subject_of(node: &Node) -> String {
    match &node.kind {
        Kind::Name(name) | Kind::Member(_, name) => format!("`{name}`"),
        Kind::Index(parts) => format!("an element of {}", subject_of(&parts[0])),
        _ => "this value".into(),
    }
}
