//! What a component is tested against: its specification, as the system uses it.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap};

use tioco_engine::Halt;
use tioco_model::time::SECOND;
use tioco_model::{ActionId, Network, Parts, Role, mealy};
use tioco_run::{Judge, Models, follows_environment_within};

use super::cache::fingerprint;
use super::system::{Component, System};

/// A context is quick to follow with up to the first of these numbers of states at a time, and
/// bearable with up to the second.
const LOADS: [usize; 2] = [512, 4096];

pub struct Context {
    pub models: Models,
    /// For each input and output of the specification, the action of the whole that it is.
    pub wires: Vec<Option<ActionId>>,
}

impl Context {
    /// `parts` are those of [`System::closed`].
    pub fn of(system: &System, parts: &Parts, index: usize) -> Result<Self, Halt> {
        let component = &system.components[index];
        let mut specification = component.part.network.clone();
        if let Some(machines) = system.machines().filter(|machines| machines.len() > 1)
            && let Ok(mut projection) = mealy::project(&machines, index)
        {
            projection.name.clone_from(&specification.name);
            specification = projection.to_network(SECOND, &[])?;
        }
        if component.is_controller() {
            // Its own program is tested, and its edges are counted, like those of any other part.
            specification.processes.iter_mut().for_each(|process| process.role = Role::Part);
        }
        let wires = component.wired.as_ref().map_or(Vec::new(), |wired| wired.actions.clone());
        let is_restricted =
            |wire: &ActionId| parts.senders(*wire).iter().any(|&it| parts.is_controller(it));
        match Self::projected(component, parts, Parts::project) {
            Some(context) => Ok(context),
            None if !component.is_controller() && wires.iter().flatten().any(is_restricted) => Err(
                Halt::limit("a controller restricts it, and it cannot be taken out of its system"),
            ),
            None => Ok(Self { models: models(specification, None), wires }),
        }
    }

    /// `None` if the component meets others in more than handshakes.
    fn projected<'a>(
        component: &Component,
        parts: &Parts<'a>,
        project: fn(&Parts<'a>, &[usize], &[&str]) -> Network,
    ) -> Option<Self> {
        let is_apart = !component.part.takes_turns && !component.is_controller();
        let (wired, whole) = (component.wired.as_ref().filter(|_| is_apart)?, parts.network());
        let own: BTreeSet<_> = wired.processes.clone().map(|it| parts.of_process(it)).collect();
        let own = Vec::from_iter(own);
        own.iter()
            .flat_map(|&it| parts.processes(it))
            .all(|it| wired.processes.contains(it))
            .then_some(())?;

        let spoken = component.part.network.actions.iter().zip(&wired.actions);
        let spoken: HashMap<_, _> =
            spoken.filter_map(|(own, &wire)| Some((wire?, &own.name))).collect();
        let name = |&id: &ActionId| whole.actions[id].name.as_str();
        let actions = own.iter().flat_map(|&it| parts.actions(it));
        let hidden: Vec<_> = actions.filter(|id| !spoken.contains_key(id)).map(name).collect();
        let (mut specification, mut environment) = project(parts, &own, &hidden).into_sides();

        // The program knows nothing of the names that the system gives to its actions.
        let known = parts.with_controllers(&own).into_iter().flat_map(|it| parts.actions(it));
        let ids: HashMap<_, _> = known.map(|id| (name(id), *id)).collect();
        let wire = |action: &tioco_model::Action| {
            ids.get(&*action.name).copied().filter(|_| action.is_visible())
        };
        let wires = specification.actions.iter().map(wire).collect();
        for action in
            environment.iter_mut().chain([&mut specification]).flat_map(|it| &mut it.actions)
        {
            if let Some(&own) = wire(action).and_then(|id| spoken.get(&id)) {
                action.name.clone_from(own);
            }
        }
        specification.name.clone_from(&component.name);
        Some(Self { models: models(specification, environment), wires })
    }

    /// A judge that sends more inputs than the `exact` one, if that has too many states to follow.
    pub fn stand_in(&self, exact: &Judge, component: &Component, parts: &Parts) -> Option<Judge> {
        let processes = self.models.environment.as_ref()?.processes.len();
        let rough = LazyCell::new(|| {
            let rough = Self::projected(component, parts, Parts::project_roughly)?;
            (rough.models.environment.as_ref()?.processes.len() < processes).then_some(())?;
            rough.judge().ok()
        });
        for load in LOADS {
            let is_light = |judge: &&Judge| follows_environment_within(judge, load);
            if is_light(&exact) {
                return None;
            } else if let Some(rough) = rough.as_ref().filter(is_light) {
                return Some(rough.clone());
            }
        }
        // If this fails as well, the context is not the cause.
        self.unconfined()?.judge().ok().filter(|judge| follows_environment_within(judge, 0))
    }

    /// With any input that the specification has, if that is more.
    pub fn unconfined(&self) -> Option<Self> {
        self.models.environment.as_ref()?;
        Some(Self {
            models: models(self.models.specification.clone(), None),
            wires: self.wires.clone(),
        })
    }

    /// Changes with the models, and not with their places in their files.
    pub fn fingerprint(&self) -> String {
        fingerprint(&(&self.models.specification, &self.models.environment))
    }

    /// Then its meaning can change while its fingerprint stays.
    pub fn calls_extern_functions(&self) -> bool {
        let mut networks = self.models.environment.iter().chain([&self.models.specification]);
        networks.any(|network| network.externals().next().is_some())
    }

    pub fn judge(&self) -> Result<Judge, Halt> {
        Judge::new(self.models.clone())
    }
}

fn models(specification: Network, environment: Option<Network>) -> Models {
    Models { environment, solver: tioco::solver(), ..Models::new(specification) }
}
