//! The operators on systems.

use hashbrown::{HashMap, HashSet};
use tioco_model::{Conventions, Diagnostic, Network};

use super::scope::{Entity, Item};
use super::{Lowering, Role};
use crate::files::Import;
use crate::limits::MAX_INSTANCES;
use crate::syntax::ast::{self, ActionName, Argument, At, Declared, ExprKind, System, SystemKind};
use crate::{Reported, Result};

impl<'a> Lowering<'a> {
    /// `name` is given to the result, unless that is a plain component or a named system.
    pub fn system(&mut self, system: &'a System, name: &str) -> Result<Network> {
        self.combined(system, name).map(|network| *network)
    }

    fn combined(&mut self, system: &'a System, name: &str) -> Result<Box<Network>> {
        let network = self.deeper(system.at, |it| match &system.kind {
            _ if it.is_mealy(system) => it.timed_machine(system, name),
            SystemKind::Mealy("project", parts) => it.projected([&parts[0], &parts[1]], name),
            SystemKind::Mealy(..) => it.timed_machine(system, name),
            SystemKind::Named(expr) => it.named_system(expr),
            SystemKind::Parallel(_) | SystemKind::Replicated(..) => {
                let parts = it.parts(system, name)?;
                it.parallel(parts, name, system.at)
            }
            SystemKind::Hide(inner, actions) => {
                let mut network = it.combined(inner, name)?;
                it.all(actions, |it, action| {
                    let name = it.action_name(action)?;
                    network.hide(&name, &it.span(action.at)).map_err(|error| it.report(error))
                })?;
                Ok(network)
            }
            SystemKind::Rename(inner, pairs) => {
                let mut network = it.combined(inner, name)?;
                let pairs = it.all(pairs, |it, (old, new)| {
                    Ok((it.action_name(old)?, it.action_name(new)?, it.span(old.at)))
                })?;
                network.rename(&pairs).map_err(|error| it.report(error))?;
                Ok(network)
            }
            SystemKind::Sequence(parts, _)
            | SystemKind::Interrupt(parts, _)
            | SystemKind::Choice(parts)
            | SystemKind::Timeout(parts, _) => {
                let parts = it.all(parts, |it, part| it.combined(part, name))?;
                it.taking_turns(system, parts, name)
            }
            SystemKind::Conjunction(parts) | SystemKind::Quotient(parts) => {
                let parts = it.all(parts, |it, part| it.combined(part, name).map(|part| *part))?;
                it.logical(system, parts, name)
            }
            SystemKind::Complete(inner) => {
                let network = it.combined(inner, name)?;
                it.completed(network, system.at)
            }
        })?;
        self.refuse_projected_operands(system, &network).map(|()| network)
    }

    /// The operands of a chain of `||`, through brackets and replication.
    fn parts(&mut self, system: &'a System, name: &str) -> Result<Vec<Network>> {
        let parts = match &system.kind {
            SystemKind::Parallel(parts) if !self.is_mealy(system) => {
                self.all(parts, |it, part| it.deeper(part.at, |it| it.parts(part, name)))?
            }
            SystemKind::Replicated(binder, replica) => {
                self.each(binder, |it| it.deeper(replica.at, |it| it.parts(replica, name)))?
            }
            _ => return self.combined(system, name).map(|network| vec![*network]),
        };
        Ok(parts.into_iter().flatten().collect())
    }

    #[inline(never)]
    fn parallel(&mut self, mut parts: Vec<Network>, name: &str, at: At) -> Result<Box<Network>> {
        name_apart(&mut parts);
        Network::parallel(name, &self.span(at), parts)
            .map(Box::new)
            .map_err(|error| self.report(error))
    }

    pub(super) fn action_name(&mut self, action: &'a ActionName) -> Result<String> {
        let Some(index) = &action.index else { return Ok(action.name.text.clone()) };
        Ok(format!("{}[{}]", action.name.text, self.member_index(index)?.spelt(&self.texts)))
    }

    #[inline(never)]
    fn logical(
        &mut self,
        system: &System,
        mut parts: Vec<Network>,
        name: &str,
    ) -> Result<Box<Network>> {
        name_apart(&mut parts);
        let span = self.span(system.at);
        // An operand that is refused here may be in order elsewhere, so the operator comes first.
        let at_operator = |error: Diagnostic| {
            let mut error = error.at(&span, "");
            error.labels.rotate_right(1);
            error
        };
        if let SystemKind::Conjunction(_) = system.kind {
            let whole = Network::conjunction(name, &span, parts, Conventions::Tio);
            return whole.map(Box::new).map_err(|error| self.report(at_operator(error)));
        }
        let mut whole = parts.remove(0);
        for divisor in parts {
            let quotient = Network::quotient(name, &span, [whole, divisor], Conventions::Tio);
            whole = quotient.map_err(|error| self.report(at_operator(error)))?;
            self.count_edges(whole.processes.iter().map(|it| it.edges.len()).sum(), system.at)?;
        }
        Ok(Box::new(whole))
    }

    fn named_system(&mut self, expr: &'a ast::Expr) -> Result<Box<Network>> {
        let (name, arguments) = match &expr.kind {
            ExprKind::Call(name, arguments) => (&**name, &arguments[..]),
            _ => (expr, &[][..]),
        };
        let entity = match self.path(name, None)? {
            Some(Entity::Import(import)) => self.only_choice(import, Some(name.at))?,
            Some(entity @ (Entity::Component(_) | Entity::System(_) | Entity::Foreign(_))) => {
                entity
            }
            found => return self.misnamed(name, found.as_ref(), "component or system"),
        };
        self.build(entity, name.at, arguments, expr.at)
    }

    fn build(
        &mut self,
        entity: Entity<'a>,
        name: At,
        arguments: &'a [Argument],
        at: At,
    ) -> Result<Box<Network>> {
        match entity {
            Entity::Component(component) => self.instantiate(component, name, arguments, at),
            _ if !arguments.is_empty() => {
                self.fail(format!("{} takes no arguments", self.quote(name)), at)
            }
            Entity::System(system) => self.declared_system(system, at),
            Entity::Foreign(network) => self.foreign(network, at),
            _ => Err(Reported),
        }
    }

    #[inline(never)]
    fn instantiate(
        &mut self,
        component: Item<'a>,
        name: At,
        arguments: &'a [Argument],
        at: At,
    ) -> Result<Box<Network>> {
        self.count_instances(1, at)?;
        let arguments = self.arguments(component, name, arguments, at)?;
        self.instance(component, arguments, Role::Component).map(Box::new)
    }

    #[inline(never)]
    pub(super) fn foreign(&mut self, network: &Network, at: At) -> Result<Box<Network>> {
        self.count_instances(network.processes.len(), at)?;
        self.count_edges(network.processes.iter().map(|process| process.edges.len()).sum(), at)?;
        self.spend(network.slots.len() + network.scratch.len(), at)?;
        Ok(Box::new(network.clone()))
    }

    fn count_instances(&mut self, count: usize, at: At) -> Result<()> {
        let before = self.spent.instances;
        self.spent.instances += count;
        match self.spent.instances {
            ..=MAX_INSTANCES => self.spend(16 * count, at),
            _ if before > MAX_INSTANCES => Err(Reported),
            _ => self
                .fail(format!("the system has more than {MAX_INSTANCES} instances, the limit"), at),
        }
    }

    pub(super) fn declared_system(&mut self, item: Item<'a>, at: At) -> Result<Box<Network>> {
        let (name, Declared::System(system)) = (&item.declaration.name, &item.declaration.kind)
        else {
            return Err(Reported);
        };
        if self.open_systems.contains(&item.id()) {
            return self.recursive(item, at);
        }
        self.usage.built.insert(item.id());
        self.open_systems.push(item.id());
        let network = self.within(item.file, false, |it| {
            let mut network = it.combined(system, &name.text)?;
            network.name.clone_from(&name.text);
            network.span = it.span(name.at);
            Ok(network)
        });
        self.open_systems.pop();
        network
    }

    pub fn default_network(&mut self) -> Result<Network> {
        let entity = self.only_choice(&Import::File(0), None)?;
        let at = match &entity {
            Entity::Component(item) | Entity::System(item) => item.declaration.name.at,
            _ => return Err(Reported),
        };
        self.build(entity, at, &[], at).map(|network| *network)
    }

    /// The only system that no other uses, or else the only component.
    pub(super) fn only_choice(
        &mut self,
        import: &'a Import,
        alias: Option<At>,
    ) -> Result<Entity<'a>> {
        let (owner, choices): (_, Vec<&str>) = match import {
            Import::Networks(networks) => match &networks[..] {
                [only] => return Ok(Entity::Foreign(only)),
                _ => ("the file", networks.iter().map(|network| network.name.as_str()).collect()),
            },
            Import::Mealy(_) => return Ok(Entity::Import(import)),
            &Import::File(id) => {
                let file = &self.files[id];
                let mut used = HashSet::new();
                let (mut systems, mut components) = (Vec::new(), Vec::new());
                for declaration in &file.declarations {
                    match &declaration.kind {
                        Declared::System(system) => {
                            if !is_projection(declaration) {
                                note_names(system, &mut used);
                            }
                            systems.push(declaration);
                        }
                        Declared::Component(..) => components.push(declaration),
                        _ => {}
                    }
                }
                let choices =
                    systems.iter().chain(&components).map(|it| it.name.text.as_str()).collect();
                systems.retain(|system| !used.contains(system.name.text.as_str()));
                if systems.iter().any(|it| !is_projection(it)) {
                    systems.retain(|it| !is_projection(it));
                }
                match (&systems[..], &components[..]) {
                    ([only], _) => return Ok(Entity::System(Item::new(id, only, false))),
                    (_, [only]) if systems.is_empty() => {
                        return Ok(Entity::Component(Item::new(id, only, false)));
                    }
                    _ => (file.source.name.as_str(), choices),
                }
            }
        };
        let mut error = match &choices[..] {
            [] => Diagnostic::error(format!("{owner} has no component or system")),
            _ => Diagnostic::error(format!("{owner} has several components or systems"))
                .help(format!("choose one of {}", choices.join(", "))),
        };
        if let Some(alias) = alias {
            error = error.at(&self.span(alias), format!("write `{}.Name`", self.text(alias)));
        }
        Err(self.report(error))
    }
}

/// A projection is a view of a system, and no rival to it as a file's main one.
fn is_projection(declaration: &ast::Declaration) -> bool {
    matches!(
        &declaration.kind,
        Declared::System(System { kind: SystemKind::Mealy("project", _), .. })
    )
}

fn note_names<'a>(system: &'a System, names: &mut HashSet<&'a str>) {
    match &system.kind {
        SystemKind::Named(expr) => names.extend(expr.as_name()),
        SystemKind::Parallel(parts)
        | SystemKind::Sequence(parts, _)
        | SystemKind::Interrupt(parts, _)
        | SystemKind::Choice(parts)
        | SystemKind::Mealy(_, parts)
        | SystemKind::Conjunction(parts)
        | SystemKind::Quotient(parts)
        | SystemKind::Timeout(parts, _) => parts.iter().for_each(|part| note_names(part, names)),
        SystemKind::Replicated(_, inner)
        | SystemKind::Complete(inner)
        | SystemKind::Hide(inner, _)
        | SystemKind::Rename(inner, _) => note_names(inner, names),
    }
}

pub(super) fn name_apart(parts: &mut [Network]) {
    let processes = parts.iter().flat_map(|part| &part.processes);
    let mut copies = processes.map(|process| (process.name.clone(), 0)).collect();
    for part in parts {
        for process in 0..part.processes.len() {
            make_unique(part, process, &mut copies);
        }
    }
}

/// A second `Door` becomes `Door_2`, and a second `Worker(1)` becomes `Worker_2(1)`.
/// `copies` has every name in use, with the number of processes seen that had it.
fn make_unique(network: &mut Network, process: usize, copies: &mut HashMap<String, usize>) {
    let old = network.processes[process].name.clone();
    let (stem, arguments) = old.split_at(old.find('(').unwrap_or(old.len()));
    let new = loop {
        let seen = copies.entry_ref(&old).or_default();
        *seen += 1;
        if *seen == 1 {
            return;
        }
        let new = format!("{stem}_{seen}{arguments}");
        if !copies.contains_key(&new) {
            break new;
        }
    };
    copies.insert(new.clone(), 1);
    let variables = network.variables.iter_mut().map(|variable| &mut variable.name);
    for name in variables.chain(network.clocks.iter_mut().map(|clock| &mut clock.name)) {
        if name.strip_prefix(&old).is_some_and(|rest| rest.starts_with('.')) {
            name.replace_range(..old.len(), &new);
        }
    }
    network.processes[process].name = new;
}
