//! What a component is tested against: its specification, as the system uses it.

use tioco::Error;
use tioco_engine::Halt;
use tioco_engine::coverage::{Criterion, Goal};
use tioco_model::mealy;
use tioco_model::time::SECOND;
use tioco_run::{Judge, Models};

use super::system::System;

pub struct Context {
    models: Models,
}

/// How many goals of a kind are covered, and the names of the others.
pub struct Reached {
    pub covered: usize,
    pub missing: Vec<String>,
}

impl Context {
    pub fn of(system: &System, component: usize) -> Result<Self, Error> {
        let mut specification = system.components[component].part.network.clone();
        if let Some(machines) = system.machines().filter(|machines| machines.len() > 1)
            && let Ok(mut projection) = mealy::project(&machines, component)
        {
            projection.name.clone_from(&specification.name);
            specification = projection.to_network(SECOND, &[])?;
        }
        Ok(Self { models: Models { solver: tioco::solver(), ..Models::new(specification) } })
    }

    pub fn judge(&self) -> Result<Judge, Halt> {
        Judge::new(self.models.clone())
    }

    /// A goal's name survives edits elsewhere in its file.
    pub fn reached(&self, judge: &Judge, criterion: Criterion) -> Reached {
        let name = |goal: &Goal| {
            let process = &judge.network().processes[goal.process as usize];
            let words: Vec<_> = goal.span.text().split_whitespace().collect();
            format!("{}: {}", process.locations[goal.location as usize].name, words.join(" "))
        };
        let goals = judge.estimate().coverage().goals(criterion);
        let (covered, missing): (Vec<_>, Vec<_>) = goals.partition(|goal| goal.covered);
        Reached { covered: covered.len(), missing: missing.into_iter().map(name).collect() }
    }
}
