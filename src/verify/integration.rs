//! Setting up a run of a project's components together.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use tioco::{Error, ModelFile};
use tioco_engine::semantics::Semantics;
use tioco_engine::{Pace, Player};
use tioco_model::time::SECOND;
use tioco_model::{Action, Diagnostic, Direction, Network, Parts};
use tioco_report::{Report, of_integration};
use tioco_run::{Blame, Judge, Link, Lockstep, Member, Models, Simulated, TestOptions, program};

use super::context::Context;
use super::system::{System, no_such_component};
use crate::commands::{Exit, HtmlArgs};
use crate::project::Project;
use crate::{console, workshop};

/// A chain of answers between Mealy machines may take this long; each link of it has its own limit.
const CHAIN_TIME: i64 = 3600 * SECOND;

type Wires = Vec<Option<usize>>;

pub struct Together<'a> {
    pub project: &'a Project,
    pub system: &'a System,
    /// Components to play from their models, although they have programs.
    pub played: &'a [String],
    pub options: &'a TestOptions,
    pub interrupted: Arc<AtomicBool>,
    pub html: &'a HtmlArgs,
}

impl Together<'_> {
    pub fn run(&self) -> Result<(Report, Option<Blame>), Exit> {
        let System { components, whole, .. } = self.system;
        if let Some(stray) =
            self.played.iter().find(|name| !components.iter().any(|it| it.is_called(name)))
        {
            return Err(no_such_component(stray, &whole.network.name, components).into());
        }
        if let Some(part) = components.iter().find(|component| component.part.takes_turns) {
            let message =
                format!("`{}` takes turns with another part, which cannot be routed", part.name);
            let help = "give the system that they form a program of its own, or use `tioco verify`";
            return Err(Diagnostic::error(message).help(help).into());
        }
        for own in components.iter().filter(|it| it.is_controller() && it.program.is_some()) {
            let name = &own.name;
            console::warn(format!("`{name}` is not run: its parts must keep to it themselves"));
        }
        let specification = match &whole.machine {
            Some(machine) => machine.to_network(CHAIN_TIME, &[])?,
            None => revealed(self.system),
        };
        let (parts, mut inner, mut members) =
            (Parts::of(&self.system.closed), HashMap::new(), Vec::new());
        for (index, component) in
            components.iter().enumerate().filter(|(_, it)| !it.is_controller())
        {
            let (network, wires) = if whole.machine.is_some() {
                let network = component.part.network.clone();
                let wires = wired_by_label(&specification, &network, &mut inner);
                (network, wires)
            } else {
                let context = Context::of(self.system, &parts, index).map_err(Exit::of)?;
                (context.models.specification, context.wires)
            };
            members.push(self.member(index, &network, wires)?);
        }
        if members.iter().all(|member| member.is_played) {
            return Err(
                Error::new("no component has a program, so there is nothing to test").into()
            );
        }

        let purpose = self.project.test.purpose.as_ref().zip(self.project.system.model.as_ref());
        let purpose =
            purpose.map(|(name, model)| ModelFile::open(model)?.purpose(name)).transpose()?;
        let environment = self.system.environment.clone();
        let mut judge = judge(Models { environment, purpose, ..Models::new(specification) })?;
        let run = tioco_run::integrate(&mut judge, &mut members, self.options, &mut |_| {})?;
        let report = of_integration(judge.network(), &members, &run, self.options.seed);
        self.html
            .add(|page| page.add_integration(super::TOGETHER, &report, &judge, &members, &run));
        Ok((report, run.incident.map(|incident| incident.blame)))
    }

    fn member(&self, index: usize, network: &Network, wires: Wires) -> Result<Member, Exit> {
        let component = &self.system.components[index];
        let name = component.name.clone();
        let is_wanted = !self.played.iter().any(|played| component.is_called(played));
        let settings = component.program.as_ref().filter(|_| is_wanted).map(|own| &own.settings);
        let link: Box<dyn Link> = match settings {
            Some(settings) => {
                workshop::build(settings)?;
                let link = program::open(settings, network, self.interrupted.clone());
                link.map_err(|error| Error::new(format!("in `{name}`: {error}")))?
            }
            None => {
                let semantics = Semantics::in_nanoseconds(network.clone(), tioco::solver());
                let seed = self.options.seed.wrapping_add((index as u64 + 1) << 20);
                let player = Player::new(semantics, Pace::Random, seed).map_err(Exit::of)?;
                Box::new(Lockstep::new(Simulated::new(player, network)))
            }
        };
        let (is_played, can_foresee) = (settings.is_none(), settings.is_none_or(|own| own.next));
        Ok(Member {
            name,
            link,
            judge: judge(Models::new(network.clone()))?,
            wires,
            is_played,
            can_foresee,
        })
    }
}

fn judge(models: Models) -> Result<Judge, Exit> {
    Judge::new(Models { solver: tioco::solver(), ..models }).map_err(Exit::of)
}

/// The whole with every output of a part visible, since all of them pass through the tester.
fn revealed(system: &System) -> Network {
    let mut whole = system.whole.network.clone();
    let wired = system.components.iter().flat_map(|component| &component.wired);
    for &wire in wired.flat_map(|wired| wired.actions.iter().flatten()) {
        let action = &mut whole.actions[wire];
        if !action.is_visible() {
            action.direction = Direction::Output;
            action.name.clone_from(&system.closed.actions[wire].name);
        }
    }
    whole
}

/// Mealy machines are joined by their labels. Their product shows none of those messages, whose
/// wires are kept in `inner`.
fn wired_by_label(whole: &Network, part: &Network, inner: &mut HashMap<String, usize>) -> Wires {
    let label = |action: &Action| {
        let unmarked =
            action.name.strip_suffix('!').filter(|_| action.direction == Direction::Output);
        (unmarked.unwrap_or(&action.name).to_string(), action.direction)
    };
    let wire = |action: &Action| {
        let (own, next) = (label(action), whole.actions.len() + inner.len());
        let shown = whole.actions.iter().position(|other| label(other) == own);
        action.is_visible().then(|| shown.unwrap_or_else(|| *inner.entry(own.0).or_insert(next)))
    };
    part.actions.iter().map(wire).collect()
}
