//! Systems that are made of imported Mealy machines.

use std::borrow::Cow;

use tioco_model::mealy::{self, ComposeError, Mealy};
use tioco_model::time::SECOND;
use tioco_model::{Diagnostic, Network, Span};

use super::Lowering;
use super::scope::Entity;
use crate::Result;
use crate::files::Import;
use crate::syntax::ast::{Declared, System, SystemKind};

const PARALLEL: &str = "||";

/// A system with its names resolved.
enum Plan<'a> {
    /// With the name that it is written by.
    Machine(&'a Mealy, String),
    Operator(&'static str, Vec<Plan<'a>>, Span),
}

impl<'a> Lowering<'a> {
    pub fn is_mealy(&mut self, system: &'a System) -> bool {
        self.imports_mealy && self.plan(system).is_some()
    }

    /// The name of the system that a command takes if none is named.
    pub fn default_system(&mut self) -> Option<&'a str> {
        let Ok(Entity::System(item)) = self.only_choice(&Import::File(0), None) else {
            return None;
        };
        Some(&item.declaration.name.text)
    }

    pub fn machine(&mut self, system: &'a System, name: &str) -> Result<Mealy> {
        let Some(plan) = self.plan(system) else {
            let operator = self.text(system.at).split('(').next().unwrap_or_default().trim();
            let message = format!("`{operator}` takes only Mealy machines");
            return self.fail_with(message, system.at, "write `import \"machine.dot\" as M`");
        };
        let mut machine = build(&plan).map_err(|error| self.report(error))?.into_owned();
        machine.name = name.into();
        Ok(machine)
    }

    /// Among timed parts, a machine has a second for each answer.
    #[inline(never)]
    pub(super) fn timed_machine(&mut self, system: &'a System, name: &str) -> Result<Box<Network>> {
        let name = if let SystemKind::Named(_) = system.kind { self.text(system.at) } else { name };
        let network = self.machine(system, name)?.to_network(SECOND, &[]);
        network.map(Box::new).map_err(|error| self.report(error))
    }

    /// `None` if some part of the system is not a Mealy machine.
    fn plan(&mut self, system: &'a System) -> Option<Plan<'a>> {
        self.deeper(system.at, |it| Ok(it.unnested_plan(system))).ok().flatten()
    }

    fn unnested_plan(&mut self, system: &'a System) -> Option<Plan<'a>> {
        let (operator, operands) = match &system.kind {
            SystemKind::Named(expr) => {
                let entity = self.path(expr, None).ok()??;
                return match entity {
                    Entity::Import(Import::Mealy(machine)) => {
                        Some(Plan::Machine(machine, self.text(system.at).into()))
                    }
                    _ => self.named_plan(entity),
                };
            }
            SystemKind::Parallel(parts) => (PARALLEL, parts),
            SystemKind::Mealy(operator, parts) => (*operator, parts),
            _ => return None,
        };
        let parts = operands.iter().map(|operand| self.plan(operand)).collect::<Option<_>>()?;
        Some(Plan::Operator(operator, parts, self.span(system.at)))
    }

    fn named_plan(&mut self, entity: Entity<'a>) -> Option<Plan<'a>> {
        let item = match entity {
            Entity::System(item) if !self.open_systems.contains(&item.id()) => item,
            _ => return None,
        };
        let Declared::System(system) = &item.declaration.kind else { return None };
        self.open_systems.push(item.id());
        let plan = self.within(item.file, false, |it| it.plan(system));
        self.open_systems.pop();
        plan
    }
}

impl Plan<'_> {
    fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Machine(a, _), Self::Machine(b, _)) => std::ptr::eq(*a, *b),
            (Self::Operator(.., a), Self::Operator(.., b)) => a == b,
            _ => false,
        }
    }

    /// The operands of a chain of `||`, through brackets and names.
    fn side_by_side(&self) -> Vec<&Self> {
        match self {
            Self::Operator(PARALLEL, parts, _) => {
                parts.iter().flat_map(Self::side_by_side).collect()
            }
            _ => vec![self],
        }
    }
}

fn build<'a>(plan: &Plan<'a>) -> std::result::Result<Cow<'a, Mealy>, Diagnostic> {
    let (operator, written, span) = match plan {
        Plan::Machine(machine, _) => return Ok(Cow::Borrowed(machine)),
        Plan::Operator(operator, written, span) => (*operator, written, span),
    };
    let operands = match operator {
        PARALLEL => plan.side_by_side(),
        "project" => written[0].side_by_side(),
        _ => written.iter().collect(),
    };
    let built = operands
        .iter()
        .map(|operand| match operand {
            Plan::Machine(machine, name) => Ok(Cow::Owned(machine.blamed_as(name))),
            _ => build(operand),
        })
        .collect::<std::result::Result<Vec<_>, _>>()?;
    let parts: Vec<&Mealy> = built.iter().map(|machine| &**machine).collect();
    let whole = match operator {
        "cascade" => mealy::cascade(&parts),
        "double_cascade" => mealy::double_cascade(parts[0], parts[1]),
        "synchronous" => mealy::synchronous(&parts),
        "cartesian" => mealy::cartesian(&parts),
        "concurrent" => mealy::concurrent(&parts),
        "project" => match operands.iter().position(|operand| operand.is(&written[1])) {
            Some(part) => mealy::project(&parts, part),
            None => {
                Err(Diagnostic::error("`project` takes a system of `||` and one of its parts")
                    .into())
            }
        },
        _ => mealy::parallel(&parts),
    };
    whole.map(Cow::Owned).map_err(|error| match error {
        ComposeError::Misuse(misuse) => misuse.at(span, "combined here"),
        other => Diagnostic::error(other.to_string()).at(span, ""),
    })
}
