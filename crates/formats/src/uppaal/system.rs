//! Instantiating templates, and connecting the processes by their channels.

use hashbrown::HashMap;
use tioco_model::{Condition, Diagnostic, Direction, Expr, Location, Participant, Sync};

use super::edges::{self, Ports};
use super::file::{File, Template};
use super::top_level::{Instantiation, Item, SystemLine};
use crate::clike::lower::{Instance, Lowering, Ty, Value, View};
use crate::clike::syntax::{At, Name, Node, Variable};
use crate::clike::{Limit, Result};
use crate::ranges;

/// What the `system` line can name.
#[derive(Clone, Copy)]
enum Maker<'a> {
    Template(&'a Template),
    /// With the number of the maker that it names, if that was declared before it.
    Instantiation(&'a Instantiation, View, Option<usize>),
}

pub struct Builder<'a> {
    lowering: &'a mut Lowering,
    makers: Vec<Maker<'a>>,
    by_name: HashMap<&'a str, usize>,
    globals: View,
    /// The level of each channel that `chan priority` names, and under `None` that of the rest.
    priorities: HashMap<Option<usize>, i32>,
    ports: Vec<Ports>,
    edges: usize,
    /// The template or instantiation that was needed and not found.
    pub missing: Option<Name>,
}

impl<'a> Builder<'a> {
    pub fn new(lowering: &'a mut Lowering) -> Self {
        predeclare(lowering);
        let globals = lowering.view();
        let (makers, by_name, priorities) = (Vec::new(), HashMap::new(), HashMap::new());
        Self {
            lowering,
            makers,
            by_name,
            globals,
            priorities,
            ports: Vec::new(),
            edges: 0,
            missing: None,
        }
    }

    pub fn build(&mut self, file: &'a File) -> Result<()> {
        for template in &file.templates {
            self.add_maker(&template.name, Maker::Template(template), template.at)?;
        }
        let mut line = self.items(&file.globals)?;
        self.globals = self.lowering.view();
        line = self.items(&file.system)?.or(line);
        let Some(levels) = line else {
            return Err(Diagnostic::error("this model has no `system` line")
                .at(&self.lowering.network.span, ""));
        };
        let everything = self.lowering.view();
        for (priority, level) in (0..).zip(levels) {
            level.iter().try_for_each(|(name, at)| self.start_all(name, priority, *at))?;
        }
        self.lowering.open(everything);
        self.connect()
    }

    /// Gives the `system` line, if it is among them.
    fn items(&mut self, items: &'a [Item]) -> Result<Option<&'a SystemLine>> {
        let mut line = None;
        for item in items {
            match item {
                Item::Declaration(declaration) => self.lowering.declare(declaration)?,
                Item::Template(own) => self.add_maker(&own.name, Maker::Template(own), own.at)?,
                Item::Instantiation(own) => {
                    let target = self.by_name.get(&*own.template).copied();
                    self.add_maker(
                        &own.name,
                        Maker::Instantiation(own, self.lowering.view(), target),
                        own.at,
                    )?;
                }
                Item::Priorities(levels) => self.rank(levels)?,
                Item::System(levels) if line.is_none() => line = Some(levels),
                Item::System(levels) => {
                    return Err(self
                        .lowering
                        .error("a model has one `system` line", levels[0][0].1));
                }
            }
        }
        Ok(line)
    }

    fn add_maker(&mut self, name: &'a str, maker: Maker<'a>, at: At) -> Result<()> {
        let old = self.by_name.insert(name, self.makers.len()).map(|old| self.makers[old]);
        self.makers.push(maker);
        match (old, maker) {
            // `P = P();` is common.
            (None, _) | (Some(Maker::Template(_)), Maker::Instantiation(..)) => Ok(()),
            _ => Err(self.lowering.error(format!("`{name}` is declared twice"), at)),
        }
    }

    fn rank(&mut self, levels: &[Vec<Node>]) -> Result<()> {
        for (level, nodes) in (0..).zip(levels) {
            for node in nodes {
                let channels: Vec<_> = match node.is_name("default") {
                    true => vec![None],
                    false => match self.lowering.value(node)? {
                        Value::Channels(choices, ty)
                            if matches!(choices[..], [(_, Expr::TRUE)]) =>
                        {
                            (choices[0].0..choices[0].0 + ty.width()).map(Some).collect()
                        }
                        other => {
                            return Err(self.lowering.mismatch("a fixed channel", &other, node.at));
                        }
                    },
                };
                if channels
                    .into_iter()
                    .any(|channel| self.priorities.insert(channel, level).is_some())
                {
                    return Err(self
                        .lowering
                        .error("this channel has a priority already", node.at));
                }
            }
        }
        Ok(())
    }

    fn unknown(&mut self, name: &Name, at: At) -> Diagnostic {
        self.missing = Some(name.clone());
        let error = self.lowering.error(format!("there is no template or process `{name}`"), at);
        error.suggest(name, self.by_name.keys().copied())
    }

    fn signature(&self, maker: usize) -> (&'a [Variable], View) {
        match self.makers[maker] {
            Maker::Template(template) => (&template.parameters, self.globals),
            Maker::Instantiation(own, view, _) => (&own.parameters, view),
        }
    }

    /// Starts one process for each value of the free parameters.
    fn start_all(&mut self, name: &Name, priority: i32, at: At) -> Result<()> {
        let maker = self.by_name.get(&**name).copied().ok_or_else(|| self.unknown(name, at))?;
        let (parameters, view) = self.signature(maker);
        self.lowering.open(view);
        let mut domains = Vec::new();
        for parameter in parameters {
            let ty = self.lowering.declared_type(parameter)?;
            let bounded =
                !matches!(ty, Ty::Plain) && ty.bounds() != Some((i32::MIN.into(), i32::MAX.into()));
            domains.push(ty.bounds().filter(|_| bounded && !parameter.by_reference).ok_or_else(
                || {
                    let message = format!("`{name}` needs an argument for `{}`", parameter.name);
                    self.lowering
                        .error(message, at)
                        .help("only a parameter with a declared range can stay free")
                },
            )?);
        }
        self.lowering.limit(
            Limit::PROCESSES,
            ranges::count(&domains).saturating_add(self.ports.len()),
            at,
        )?;
        for values in ranges::combinations(&domains) {
            let listed: Vec<_> = values.iter().map(i64::to_string).collect();
            let process = if values.is_empty() {
                name.to_string()
            } else {
                format!("{name}({})", listed.join(","))
            };
            let arguments = values.into_iter().map(|value| (Value::number(value), at)).collect();
            self.start(process, maker, arguments, at)?;
            if let Some(started) = self.lowering.network.processes.last_mut() {
                started.priority = priority;
            }
        }
        Ok(())
    }

    fn start(
        &mut self,
        name: String,
        mut maker: usize,
        mut arguments: Vec<(Value, At)>,
        mut at: At,
    ) -> Result<()> {
        if self.lowering.instances.contains_key(&name) {
            return Err(self.lowering.error(format!("`{name}` is in the system twice"), at));
        }
        self.lowering.prefix = format!("{name}.");
        let mut scopes = Vec::new();
        loop {
            self.lowering.spend(1, at)?;
            let (parameters, view) = self.signature(maker);
            if parameters.len() != arguments.len() {
                let message =
                    format!("expected {} arguments, found {}", parameters.len(), arguments.len());
                return Err(self.lowering.error(message, at));
            }
            self.lowering.open(view);
            let is_template = matches!(self.makers[maker], Maker::Template(_));
            for (parameter, (argument, at)) in parameters.iter().zip(arguments) {
                self.lowering.pass(parameter, argument, is_template, at)?;
            }
            scopes.push(self.lowering.view());
            let (own, target) = match self.makers[maker] {
                Maker::Template(template) => return self.process(name, template, scopes),
                Maker::Instantiation(own, _, target) => (own, target),
            };
            (maker, at) = (target.ok_or_else(|| self.unknown(&own.template, own.at))?, own.at);
            let value = |node: &Node| Ok((self.lowering.value(node)?, node.at));
            arguments = own.arguments.iter().map(value).collect::<Result<_>>()?;
        }
    }

    fn process(&mut self, name: String, template: &Template, mut scopes: Vec<View>) -> Result<()> {
        let lowering = &mut *self.lowering;
        lowering.open(lowering.view());
        lowering.spend(template.declarations.len() + template.locations.len(), template.at)?;
        template.declarations.iter().try_for_each(|declaration| lowering.declare(declaration))?;
        scopes.push(lowering.view());
        let mut locations = Vec::new();
        for (index, own) in (0..).zip(&template.locations) {
            let mut location = Location::new(&own.name, &lowering.span(own.at));
            (location.initial, location.stay) = (index == template.initial, own.stay);
            for node in &own.invariants {
                let (invariant, stopped) = lowering.invariant(node)?;
                location.invariant = Condition::all([location.invariant, invariant]);
                location.stopped.extend(stopped);
            }
            locations.push(location);
        }
        let span = lowering.span(template.at);
        let process = lowering.network.add_process(name.clone(), locations, &span);
        lowering.instances.insert(name, Instance { process, scopes });
        self.ports.push(edges::add(lowering, process, &template.transitions, &mut self.edges)?);
        Ok(())
    }

    fn connect(&mut self) -> Result<()> {
        let network = &mut self.lowering.network;
        let priority = |channel| {
            self.priorities.get(&channel).or(self.priorities.get(&None)).copied().unwrap_or(0)
        };
        let mut users = vec![(Vec::new(), Vec::new()); self.lowering.channels.len()];
        for (process, ports) in (0..).zip(&self.ports) {
            for (port, &channel) in (0..).zip(ports) {
                let participant = Participant { process, port, optional: false };
                match (channel, network.processes[process as usize].ports[port as usize].direction)
                {
                    (None, _) => network.syncs.push(Sync {
                        priority: priority(None),
                        ..Sync::new(None, vec![participant])
                    }),
                    (Some(channel), Direction::Output) => users[channel].0.push(participant),
                    (Some(channel), _) => users[channel].1.push(participant),
                }
            }
        }
        let mut total = 0;
        for (action, (channel, (senders, receivers))) in
            self.lowering.channels.iter().zip(users).enumerate()
        {
            total += senders.len() * receivers.len() * if channel.broadcast { 1 } else { 2 };
            Limit::PARTICIPANTS.check(total, || network.actions[action].span.clone())?;
            let sync = |participants| Sync {
                action: Some(action),
                participants,
                urgent: channel.urgent,
                priority: priority(Some(action)),
            };
            for sender in senders {
                let others = receivers.iter().filter(|receiver| receiver.process != sender.process);
                if channel.broadcast {
                    let listeners =
                        others.map(|&receiver| Participant { optional: true, ..receiver });
                    network.syncs.push(sync(std::iter::once(sender).chain(listeners).collect()));
                } else {
                    network.syncs.extend(others.map(|&receiver| sync(vec![sender, receiver])));
                }
            }
        }
        Ok(())
    }
}

/// The integer types of C's `stdint.h`, in a scope outside the model's own.
fn predeclare(lowering: &mut Lowering) {
    for (name, lo, hi) in [
        ("int8", i8::MIN.into(), i8::MAX.into()),
        ("uint8", 0, u8::MAX.into()),
        ("int16", i16::MIN.into(), i16::MAX.into()),
        ("uint16", 0, u16::MAX.into()),
        ("int32", i32::MIN.into(), i32::MAX.into()),
    ] {
        let upper = name.to_uppercase();
        lowering.rebind(format!("{name}_t").into(), Value::Type(Ty::Int(lo, hi)));
        lowering.rebind(format!("{upper}_MIN").into(), Value::number(lo));
        lowering.rebind(format!("{upper}_MAX").into(), Value::number(hi));
    }
    lowering.open(lowering.view());
}
