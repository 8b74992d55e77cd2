//! One instance of a component, or a purpose, as a network of one process.

use tioco_model::{Location, Network, Type, Urgency};

use super::edges::{Draft, Drafts, Targets};
use super::scope::{Entity, Item};
use super::value::Constant;
use super::{Lowering, Role};
use crate::limits::{MAX_CLOCKS, MAX_SLOTS};
use crate::syntax::ast::{self, Argument, At, Binder, Body, Declared, Name, Start, State, System};
use crate::{Reported, Result};

fn parts<'a>(component: Item<'a>) -> Option<(&'a [Binder], &'a Body)> {
    let Declared::Component(parameters, body) = &component.declaration.kind else { return None };
    Some((parameters, body))
}

/// `T: type`
fn takes_type(parameter: &Binder) -> bool {
    parameter.ty.as_name() == Some("type")
}

impl<'a> Lowering<'a> {
    /// Evaluates the arguments here, and the parameters' types where the component is.
    pub(super) fn arguments(
        &mut self,
        component: Item<'a>,
        name: At,
        arguments: &'a [Argument],
        at: At,
    ) -> Result<Vec<Entity<'a>>> {
        let (parameters, _) = parts(component).ok_or(Reported)?;
        let names: Vec<_> =
            parameters.iter().map(|parameter| parameter.name.text.as_str()).collect();
        let mut values = Vec::new();
        for (parameter, argument) in
            parameters.iter().zip(self.in_order(&names, name, arguments, at)?)
        {
            values.push(if takes_type(parameter) {
                Entity::Type(self.ty(argument)?)
            } else {
                let ty = self.parameter_type(component, parameter, &values)?;
                Entity::Constant(self.constant(argument, Some(&ty), argument.at)?)
            });
        }
        Ok(values)
    }

    /// It may depend on the parameters before it.
    fn parameter_type(
        &mut self,
        component: Item<'a>,
        parameter: &'a Binder,
        earlier: &[Entity<'a>],
    ) -> Result<Type> {
        let (parameters, _) = parts(component).ok_or(Reported)?;
        self.within(component.file, false, |it| {
            for (before, value) in parameters.iter().zip(earlier) {
                it.bind(&before.name, Some(value.clone()));
            }
            it.ty(&parameter.ty)
        })
    }

    /// Checks a component that no system uses, with the simplest arguments.
    pub(super) fn on_its_own(&mut self, item: Item<'a>) -> Result<()> {
        let Some((parameters, _)) = parts(item) else { return Ok(()) };
        // No one type can stand for all.
        if parameters.iter().any(takes_type) {
            self.usage.is_partial = true;
            return Ok(());
        }
        let role = if parameters.is_empty() { Role::Component } else { Role::Trial };
        let (arguments, _) = self.building("", &self.span(item.declaration.name.at), role, |it| {
            let mut arguments = Vec::new();
            for parameter in parameters {
                let ty = it.parameter_type(item, parameter, &arguments)?;
                arguments.push(Entity::Constant(Constant { slots: ty.simplest().into(), ty }));
            }
            Ok(arguments)
        });
        let checked = arguments.and_then(|arguments| self.instance(item, arguments, role));
        if checked.is_err() {
            self.usage.is_partial = true;
        }
        checked.map(drop)
    }

    pub(super) fn spelt_argument(&self, argument: &Entity) -> String {
        match argument {
            Entity::Constant(constant) => constant.spelt(&self.texts),
            Entity::Type(ty) => ty.to_string(),
            other => other.noun().into(),
        }
    }

    pub(super) fn instance_name(&self, component: &str, arguments: &[Entity]) -> String {
        let spelt: Vec<_> =
            arguments.iter().map(|argument| self.spelt_argument(argument)).collect();
        if spelt.is_empty() {
            component.into()
        } else {
            format!("{component}({})", spelt.join(", "))
        }
    }

    pub(super) fn instance(
        &mut self,
        component: Item<'a>,
        arguments: Vec<Entity<'a>>,
        role: Role,
    ) -> Result<Network> {
        let (parameters, body) = parts(component).ok_or(Reported)?;
        let name = &component.declaration.name;
        self.usage.built.insert(component.id());
        let instance = self.instance_name(&name.text, &arguments);
        self.within(component.file, true, |it| {
            let (built, network) = it.building(&instance, &it.span(name.at), role, |it| {
                let declared = body.declarations.iter().map(|declaration| &declaration.name);
                it.distinct(parameters.iter().map(|parameter| &parameter.name).chain(declared));
                for (parameter, argument) in parameters.iter().zip(arguments) {
                    it.unit.given.insert(parameter.name.text.clone(), vec![argument]);
                }
                it.lenient_if(!parameters.is_empty(), |it| it.process(name, body))
            });
            built.map(|()| *network)
        })
    }

    pub fn purpose(
        &mut self,
        name: &'a Name,
        system: &'a System,
        body: &'a Body,
    ) -> Result<Network> {
        // Resolving the enums lets the indices in the names of actions be read.
        let declarations = &self.files[0].declarations;
        for declaration in declarations.iter().filter(|it| matches!(it.kind, Declared::Enum(_))) {
            self.resolve(Item::new(0, declaration, false), name.at)?;
        }
        let system = self.system(system, &name.text)?;
        if let Some(action) = body.actions.first() {
            return self.fail_with(
                "a purpose declares no actions",
                action.name.at,
                "it takes them from its system",
            );
        }
        let (built, network) = self.within(0, true, |it| {
            it.building(&name.text, &it.span(name.at), Role::Purpose, |it| {
                it.watch(&system);
                it.process(name, body)
            })
        });
        built.map(|()| *network)
    }

    fn process(&mut self, name: &Name, body: &'a Body) -> Result<()> {
        self.unit.members = self.scope(&body.declarations);
        let targets = self.locations(name, body);
        let file = self.context.file;
        let members = self.all(&body.declarations, |it, member| {
            it.resolve(Item::new(file, member, true), member.name.at)
        });
        let actions = self.all(&body.actions, Self::declare);
        let initially =
            self.all(&body.initially, |it, test| Ok((it.test(test)?, it.span(test.at))));
        let states = self.states(body, &targets);
        if body.is_controller {
            self.unit.network.processes[0].role = tioco_model::Role::Controller;
        }
        self.unit.network.initially = initially?;
        members.and(actions).and(states)
    }

    fn locations(&mut self, name: &Name, body: &'a Body) -> Targets<'a> {
        self.distinct(body.states.iter().map(|state| &state.name));
        let location = |state: &State| Location {
            initial: state.initial,
            ..Location::new(&state.name.text, &self.span(state.name.at))
        };
        let mut locations: Vec<_> = body.states.iter().map(location).collect();
        let mut targets: Targets =
            body.states.iter().map(|state| state.name.text.as_str()).zip(0..).collect();
        let span = self.span(name.at);
        if !body.states.iter().any(|state| state.initial) {
            let first = body.states.first().map_or("Start", |state| &state.name.text);
            let error = self.error(format!("`{}` has no initial state", name.text), name.at);
            self.report(error.help(format!("write `initial state {first} {{ … }}`")));
        }
        for end in [Location::ACCEPT, Location::REJECT]
            .into_iter()
            .filter(|_| self.unit.role == Role::Purpose)
            .collect::<Vec<_>>()
        {
            if let Some(state) = targets.insert(end, locations.len() as u32) {
                let at = body.states[state as usize].name.at;
                self.report(self.error(format!("every purpose already has the state `{end}`"), at));
            }
            locations.push(Location { labels: vec![end.into()], ..Location::new(end, &span) });
        }
        self.unit.network.add_process(self.unit.network.name.clone(), locations, &span);
        targets
    }

    fn states(&mut self, body: &'a Body, targets: &Targets) -> Result<()> {
        let before = self.spent.code;
        let always = self.drafts(&body.always, targets);
        let cost = self.spent.code - before;
        let states = self.all(body.states.iter().zip(0..), |it, (state, source)| {
            let invariant = it.invariant(state);
            let Drafts { mut edges, groups } = it.drafts(&state.edges, targets)?;
            let always = &always.as_ref().map_err(|failure| *failure)?.edges;
            it.spend(cost, state.name.at)?;
            it.count_edges(always.len(), state.name.at)?;
            edges.extend(always.iter().map(|draft| copied(draft, source, groups)));
            let invariant = invariant?;
            it.usage.note_deadlines(&edges, &invariant);
            let unambiguous = it.refuse_ambiguity(&edges, &invariant);
            let process = &mut it.unit.network.processes[0];
            process.locations[source as usize].invariant = invariant;
            process
                .edges
                .extend(edges.into_iter().map(|draft| tioco_model::Edge { source, ..draft.edge }));
            unambiguous
        });
        always.and(states).map(drop)
    }

    fn invariant(&mut self, state: &'a State) -> Result<tioco_model::Condition> {
        match &state.invariant {
            None => Ok(tioco_model::Condition::TRUE),
            Some(invariant) if self.unit.role == Role::Purpose => self.fail_with(
                "a purpose has no `while`",
                invariant.at,
                "it never holds up its system: use a guard",
            ),
            Some(invariant) => self.condition(invariant),
        }
    }

    /// Each variable and clock repeats the instance's name, which spells out its arguments.
    fn name_cost(&self) -> usize {
        self.unit.network.name.len() / 64
    }

    pub(super) fn variable(
        &mut self,
        name: &Name,
        ty: &'a ast::Expr,
        start: &'a Start,
    ) -> Result<Entity<'a>> {
        let ty = self.ty(ty)?;
        self.spend(ty.width() + self.name_cost(), name.at)?;
        let initial = match start {
            Start::Simplest => Some(ty.simplest()),
            Start::Any => None,
            // A bad value is already reported, and the variable's uses can still be checked.
            Start::Value(value) => match self.constant(value, Some(&ty), name.at) {
                Ok(constant) => self.value_of(&constant, name.at)?.constants(),
                Err(Reported) => None,
            },
        };
        if self.unit.network.slots.len() + ty.width() > MAX_SLOTS + 1 {
            let message = format!("the variables need more than {MAX_SLOTS} slots, the limit");
            return Err(self.bad_value(self.error(message, name.at)));
        }
        let (qualified, span) =
            (format!("{}.{}", self.unit.network.name, name.text), self.span(name.at));
        Ok(Entity::Variable(
            ty.clone(),
            self.unit.network.add_variable(qualified, ty, initial, &span),
        ))
    }

    pub(super) fn clocks(
        &mut self,
        name: &Name,
        size: Option<&'a ast::Expr>,
    ) -> Result<Entity<'a>> {
        let length = size.map(|size| self.size(size)).transpose()?;
        let (count, first) = (length.unwrap_or(1) as usize, self.unit.network.dimension());
        if first + count > MAX_CLOCKS + 1 {
            let message = format!("the component has more than {MAX_CLOCKS} clocks, the limit");
            return Err(self.bad_value(self.error(message, name.at)));
        }
        self.spend(count * (1 + self.name_cost()), name.at)?;
        let (qualified, span) =
            (format!("{}.{}", self.unit.network.name, name.text), self.span(name.at));
        for index in 0..count {
            let suffix = length.map_or(String::new(), |_| format!("[{index}]"));
            self.unit.network.add_clock(format!("{qualified}{suffix}"), &span);
        }
        Ok(Entity::Clock(first as u32, length))
    }
}

/// An edge of `always` in one state, whose own edges use `groups` groups.
fn copied<'a>(draft: &Draft<'a>, source: u32, groups: u32) -> Draft<'a> {
    let mut draft = draft.clone();
    if draft.written.target.is_none() {
        draft.edge.target = source;
    }
    if let Urgency::Delayable { group } = &mut draft.edge.urgency {
        *group += groups;
    }
    draft
}
