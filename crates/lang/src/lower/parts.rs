//! The parts of a system, each as its own program must behave.

use tioco_model::Network;
use tioco_model::mealy::Mealy;
use tioco_model::time::SECOND;

use super::Lowering;
use super::scope::{Entity, Item};
use crate::files::Import;
use crate::syntax::ast::{ActionName, Declared, ExprKind, System, SystemKind};
use crate::{Reported, Result};

/// What one program implements. Its actions have the names that it declares, whatever the system
/// renames them to.
#[derive(Clone, Debug)]
pub struct Part {
    pub network: Network,
    /// The machine itself, in a system of Mealy machines.
    pub machine: Option<Mealy>,
    /// The name and the spelling of each argument of a component.
    pub arguments: Vec<(String, String)>,
    /// It is an operand of `sequence`, `interrupt`, `choice` or `timeout`.
    pub takes_turns: bool,
}

impl From<Network> for Part {
    fn from(network: Network) -> Self {
        Self { network, machine: None, arguments: Vec::new(), takes_turns: false }
    }
}

#[derive(Clone, Copy)]
struct Walk<'w> {
    /// The name of the innermost declared system.
    name: &'w str,
    is_one_part: &'w dyn Fn(&str) -> bool,
    /// The whole is made of Mealy machines.
    is_mealy: bool,
}

impl<'a> Lowering<'a> {
    /// In the order in which the system has their processes.
    pub fn parts_of(
        &mut self,
        system: &'a System,
        name: &str,
        is_one_part: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<Part>> {
        let is_mealy = self.is_mealy(system);
        self.divide(system, Walk { name, is_one_part, is_mealy })
    }

    fn divide(&mut self, system: &'a System, walk: Walk) -> Result<Vec<Part>> {
        let parts = self.deeper(system.at, |it| match &system.kind {
            _ if !walk.is_mealy && it.is_mealy(system) => Ok(vec![it.undivided(system, walk)?]),
            SystemKind::Parallel(operands) => {
                it.all(operands, |it, operand| it.divide(operand, walk))
            }
            SystemKind::Replicated(binder, replica) => {
                it.each(binder, |it| it.divide(replica, walk))
            }
            SystemKind::Hide(inner, _) | SystemKind::Rename(inner, _) => {
                Ok(vec![it.divide(inner, walk)?])
            }
            SystemKind::Sequence(operands, entries) | SystemKind::Interrupt(operands, entries) => {
                it.in_turns(operands, entries, walk)
            }
            SystemKind::Choice(operands) | SystemKind::Timeout(operands, _) => {
                it.in_turns(operands, &[], walk)
            }
            _ => Ok(vec![match it.declared(system)? {
                Some(item) if !(walk.is_one_part)(&item.declaration.name.text) => {
                    it.divide_declared(item, walk)?
                }
                _ => it.undivided(system, walk)?,
            }]),
        })?;
        Ok(parts.into_iter().flatten().collect())
    }

    fn divide_declared(&mut self, item: Item<'a>, walk: Walk) -> Result<Vec<Part>> {
        let Declared::System(system) = &item.declaration.kind else { return Err(Reported) };
        let name = &item.declaration.name.text;
        self.within(item.file, false, |it| it.divide(system, Walk { name, ..walk }))
    }

    /// An operand is not divided further, since its components do not see when it is active.
    fn in_turns(
        &mut self,
        operands: &'a [System],
        entries: &'a [ActionName],
        walk: Walk,
    ) -> Result<Vec<Vec<Part>>> {
        let entries = std::iter::once(None).chain(entries.iter().map(Some));
        self.all(operands.iter().zip(entries.chain(std::iter::repeat(None))), |it, (own, entry)| {
            let mut part = it.undivided(own, walk)?.remove(0);
            if let Some(entry) = entry {
                let entered = part.network.entered_by(&(it.action_name(entry)?, it.span(entry.at)));
                part.network = entered.map_err(|error| it.report(error))?;
            }
            Ok(vec![Part { takes_turns: true, ..part }])
        })
    }

    fn undivided(&mut self, system: &'a System, walk: Walk) -> Result<Vec<Part>> {
        let name = self.own_name(system, walk)?;
        if walk.is_mealy {
            let machine = self.machine(system, &name)?;
            let network = machine.to_network(SECOND, &[]).map_err(|error| self.report(error))?;
            return Ok(vec![Part { machine: Some(machine), ..network.into() }]);
        }
        let mut part = Part::from(self.system(system, &name)?);
        if let SystemKind::Named(expr) = &system.kind
            && let ExprKind::Call(callee, arguments) = &expr.kind
            && let Some(Entity::Component(item)) = self.path(callee, None)?
            && let Declared::Component(parameters, _) = &item.declaration.kind
        {
            let values = self.arguments(item, callee.at, arguments, expr.at)?;
            let names = parameters.iter().map(|parameter| parameter.name.text.clone());
            part.arguments = names.zip(values.iter().map(|it| self.spelt_argument(it))).collect();
        }
        Ok(vec![part])
    }

    /// The name of a declared system that is just this, or else its text.
    fn own_name(&mut self, system: &'a System, walk: Walk) -> Result<String> {
        let is_it =
            |kind: &Declared| matches!(kind, Declared::System(own) if std::ptr::eq(own, system));
        let mut declarations = self.files[self.context.file].declarations.iter();
        Ok(match &system.kind {
            SystemKind::Named(_) => self.text(system.at).into(),
            _ if declarations.any(|it| is_it(&it.kind)) => walk.name.into(),
            SystemKind::Complete(inner) => self.own_name(inner, walk)?,
            _ => self.text(system.at).split_whitespace().collect::<Vec<_>>().join(" "),
        })
    }

    /// The declared system that a name stands for, if it does.
    fn declared(&mut self, system: &'a System) -> Result<Option<Item<'a>>> {
        let SystemKind::Named(expr) = &system.kind else { return Ok(None) };
        let entity = match self.path(expr, None)? {
            Some(Entity::Import(file @ Import::File(_))) => Some(self.only_choice(file, None)?),
            entity => entity,
        };
        Ok(if let Some(Entity::System(item)) = entity { Some(item) } else { None })
    }
}
