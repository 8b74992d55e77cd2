//! Declarations outside functions, and the parameters of templates.

use tioco_model::{Action, Address, ClockRef, Diagnostic, Direction, Expr};

use super::{Lowering, Mode, Ty, Value};
use crate::clike::syntax::{At, Declaration, Kind, Name, Node, Variable};
use crate::clike::{Limit, Result};

impl Lowering {
    pub fn declare(&mut self, declaration: &Declaration) -> Result<()> {
        match declaration {
            Declaration::Type(alias) => {
                let ty = self.declared_type(alias)?;
                self.bind(&alias.name, Value::Type(ty), alias.at)
            }
            Declaration::Function(function) => self.define(function),
            Declaration::Variable(variable) => {
                let value = self.variable(variable)?;
                self.bind(&variable.name, value, variable.at)
            }
        }
    }

    fn variable(&mut self, variable: &Variable) -> Result<Value> {
        let (ty, at) = (self.type_of(variable)?, variable.at);
        let initial = match (&variable.initial, ty.base()) {
            (_, Ty::Void) => return Err(self.error("a variable cannot be `void`", at)),
            (None, Ty::Clock) => return self.add_clocks(&variable.name, ty, at),
            (Some(start), Ty::Clock) => match start.kind {
                Kind::Number(0) => return self.add_clocks(&variable.name, ty, at),
                _ => return Err(self.unsupported("clocks that start above 0", start.at)),
            },
            (None, Ty::Channel(_)) => return self.add_channels(&variable.name, ty, at),
            (Some(start), Ty::Channel(_)) => {
                return Err(self.error("a channel has no value", start.at));
            }
            (Some(initial), _) => {
                let slots = self.initial_slots(&variable.name, &ty, initial)?;
                self.constants(slots, initial.at)?
            }
            (None, _) => self.default_value(variable, &ty)?,
        };
        self.add_data(variable, ty, initial)
    }

    fn default_value(&mut self, variable: &Variable, ty: &Ty) -> Result<Vec<i64>> {
        self.spend(ty.width() / 16, variable.at)?;
        let slots = zeroes(ty);
        if slots.iter().any(|&slot| slot != 0) && self.warned.insert(variable.at) {
            let message =
                format!("`{}` cannot start as 0, so it starts at its lower bound", variable.name);
            let warning = Diagnostic::warning(message).at(&self.span(variable.at), "");
            self.warnings.push(warning);
        }
        Ok(slots)
    }

    pub(super) fn initial_slots(
        &mut self,
        name: &str,
        ty: &Ty,
        initial: &Node,
    ) -> Result<Vec<Expr>> {
        let (Kind::List(items), None) = (&initial.kind, ty.bounds()) else {
            let value = self.value(initial)?;
            return self.converted(value, ty, &|| format!("`{name}`"), initial.at);
        };
        let parts = ty.parts();
        if parts.len() != items.len() {
            let message = format!("expected {} values, found {}", parts.len(), items.len());
            return Err(self.error(message, initial.at));
        }
        let mut slots = Vec::new();
        for (part, item) in parts.into_iter().zip(items) {
            slots.extend(self.initial_slots(name, part, item)?);
        }
        Ok(slots)
    }

    fn add_data(&mut self, variable: &Variable, ty: Ty, initial: Vec<i64>) -> Result<Value> {
        if variable.ty.constant || !self.written.contains(&variable.name) {
            return self.add_constant(ty, &initial, variable.at);
        }
        let value = self.add_variable(&variable.name, ty, initial, variable.at)?;
        if let Some(added) = self.network.variables.last_mut() {
            added.meta = variable.ty.meta;
        }
        Ok(value)
    }

    pub fn add_variable(&mut self, name: &str, ty: Ty, initial: Vec<i64>, at: At) -> Result<Value> {
        self.limit(Limit::DATA, self.data_size() + ty.width(), at)?;
        let (name, span) = (format!("{}{name}", self.prefix), self.span(at));
        let place = self.network.add_variable(name, ty.to_model(), Some(initial), &span);
        Ok(Value::Data(place, ty, Mode::Writable))
    }

    pub(super) fn add_constant(&mut self, ty: Ty, slots: &[i64], at: At) -> Result<Value> {
        if ty.bounds().is_some() {
            return Ok(Value::number(slots[0]));
        }
        let ranges: Vec<_> = slots.iter().map(|&slot| (slot, slot)).collect();
        Ok(Value::Data(self.reserve(&ranges, at)?, ty, Mode::Constant))
    }

    pub fn add_clocks(&mut self, name: &Name, ty: Ty, at: At) -> Result<Value> {
        self.limit(Limit::CLOCKS, self.network.clocks.len() + ty.width(), at)?;
        let (base, span) = (self.network.dimension() as u32, self.span(at));
        for suffix in ty.suffixes() {
            self.network.add_clock(format!("{}{name}{suffix}", self.prefix), &span);
        }
        Ok(Value::Clocks(ClockRef { base, extent: ty.width() as u32, offset: None }, ty))
    }

    fn add_channels(&mut self, name: &Name, ty: Ty, at: At) -> Result<Value> {
        let first = self.channels.len();
        self.limit(Limit::CHANNELS, first + ty.width(), at)?;
        if let Ty::Channel(channel) = ty.base() {
            self.channels.resize(first + ty.width(), *channel);
        }
        let span = self.span(at);
        self.network.actions.extend(ty.suffixes().into_iter().map(|suffix| Action {
            name: format!("{}{name}{suffix}", self.prefix),
            direction: Direction::Output,
            parameters: Vec::new(),
            span: span.clone(),
        }));
        Ok(Value::Channels(vec![(first, Expr::TRUE)], ty))
    }

    /// Binds a parameter of a template. A value becomes a variable if the template `may_assign` it.
    pub fn pass(
        &mut self,
        parameter: &Variable,
        argument: Value,
        may_assign: bool,
        at: At,
    ) -> Result<()> {
        let ty = self.type_of(parameter)?;
        let is_fixed = match &argument {
            Value::Data(place, ..) => place.offset.is_none(),
            Value::Clocks(clock, _) => clock.offset.is_none(),
            Value::Channels(choices, _) => matches!(choices[..], [(_, Expr::TRUE)]),
            _ => true,
        };
        let is_variable =
            matches!(&argument, Value::Data(place, ..) if matches!(place.base, Address::State(_)));
        let value = if !ty.is_data() || parameter.by_reference && is_variable {
            if !is_fixed {
                return Err(
                    self.error("the index of this argument must be a constant in range", at)
                );
            }
            self.referenced(parameter, &ty, argument, at)?
        } else {
            let slots = self.converted(argument, &ty, &|| format!("`{}`", parameter.name), at)?;
            let slots = self.constants(slots, at)?;
            if may_assign && !parameter.by_reference {
                self.add_data(parameter, ty, slots)?
            } else {
                self.add_constant(ty, &slots, at)?
            }
        };
        self.bind(&parameter.name, value, parameter.at)
    }

    /// What a reference parameter stands for. It keeps the bounds of its argument.
    pub(super) fn referenced(
        &self,
        parameter: &Variable,
        ty: &Ty,
        argument: Value,
        at: At,
    ) -> Result<Value> {
        match argument {
            Value::Data(place, own, Mode::Writable)
                if parameter.ty.constant && own.has_shape_of(ty) =>
            {
                Ok(Value::Data(place, own, Mode::ReadOnly))
            }
            Value::Data(_, ref own, _)
            | Value::Clocks(_, ref own)
            | Value::Channels(_, ref own)
                if own.has_shape_of(ty) =>
            {
                Ok(argument)
            }
            _ => Err(self
                .error(format!("this argument does not have the type of `{}`", parameter.name), at)
                .at(&self.span(parameter.at), "the parameter")),
        }
    }
}

/// The slots of a variable without an initialiser.
pub(super) fn zeroes(ty: &Ty) -> Vec<i64> {
    ty.ranges().into_iter().map(|(lo, hi)| if (lo..=hi).contains(&0) { 0 } else { lo }).collect()
}
