//! The observable channels, and the variables that they carry.

use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashMap;
use tioco_model::{
    ActionId, Address, Direction, Expr, Footprint, Network, Parameter, Place, Port, Source, Visitor,
};

use crate::clike::Result;
use crate::clike::lower::{Lowering, Value};
use crate::clike::syntax::{Dialect, Kind, Node, Notes, Parser, Text};

/// A channel as the user names it.
pub struct Entry {
    channel: Node,
    variables: Vec<Node>,
    direction: Direction,
    source: Arc<Source>,
}

pub fn parse(texts: &[impl AsRef<str>], direction: Direction) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for text in texts {
        let source = Source::new(
            if direction == Direction::Input { "input" } else { "output" },
            text.as_ref(),
        );
        let nodes =
            Parser::run(&Text::whole(&source), Dialect::Query, &mut Notes::default(), |parser| {
                parser.list("", Parser::postfix)
            })?;
        entries.extend(nodes.into_iter().map(|node| {
            let (channel, variables) = match node.kind {
                Kind::Call(channel, variables) => (*channel, variables),
                _ => (node, Vec::new()),
            };
            Entry { channel, variables, direction, source: source.clone() }
        }));
    }
    Ok(entries)
}

/// The names under which the bound variables may be declared: `a` and `b` for `a.b[1]`.
pub fn variable_names(entries: &[Entry]) -> Vec<&str> {
    let mut names = Vec::new();
    for mut node in entries.iter().flat_map(|entry| &entry.variables) {
        loop {
            node = match &node.kind {
                Kind::Index(parts) => &parts[0],
                Kind::Member(whole, name) => {
                    names.push(&**name);
                    whole
                }
                _ => break names.extend(node.root().map(|name| &**name)),
            };
        }
    }
    names
}

#[derive(Clone)]
pub struct Observable {
    /// For the implementation.
    pub direction: Direction,
    pub broadcast: bool,
    pub urgent: bool,
    pub parameters: Vec<Parameter>,
    /// The state slot of each slot of its values.
    pub slots: Vec<u32>,
    /// The slots that its senders do not write as they send. A receiver's guard sees their values.
    pub settled: Vec<u32>,
}

pub struct Interface {
    /// By action.
    pub channels: Vec<Option<Observable>>,
    actions: HashMap<String, ActionId>,
}

impl Interface {
    pub fn resolve(lowering: &mut Lowering, entries: &[Entry]) -> Result<Self> {
        let mut channels = vec![None; lowering.channels.len()];
        for entry in entries {
            let (parameters, slots) = bound_variables(lowering, entry)?;
            for action in actions_of(lowering, entry)? {
                let kind = lowering.channels[action];
                let observable = Observable {
                    direction: entry.direction,
                    broadcast: kind.broadcast,
                    urgent: kind.urgent,
                    parameters: parameters.clone(),
                    slots: slots.clone(),
                    settled: slots.clone(),
                };
                if channels[action].replace(observable).is_some() {
                    let name = &lowering.network.actions[action].name;
                    return Err(
                        lowering.error(format!("`{name}` is named twice"), entry.channel.at)
                    );
                }
            }
        }
        let names = lowering.network.actions.iter().map(|action| action.name.clone());
        let mut interface = Self { channels, actions: names.zip(0..).collect() };
        interface.unsettle(&lowering.network);
        Ok(interface)
    }

    fn unsettle(&mut self, network: &Network) {
        for process in &network.processes {
            for edge in &process.edges {
                let port = &process.ports[edge.port as usize];
                let sent = self.action(port).filter(|_| port.direction == Direction::Output);
                if let Some(channel) = sent.and_then(|action| self.channels[action].as_mut()) {
                    let writes =
                        Footprint::of(network, |used| used.statements(&edge.updates)).writes;
                    channel.settled.retain(|slot| !writes.iter().any(|range| range.contains(slot)));
                }
            }
        }
    }

    pub fn action(&self, port: &Port) -> Option<ActionId> {
        self.actions.get(&port.name).copied().filter(|_| port.direction != Direction::Internal)
    }

    pub fn observable(&self, port: &Port) -> Option<&Observable> {
        self.channels[self.action(port)?].as_ref()
    }
}

fn actions_of(lowering: &mut Lowering, entry: &Entry) -> Result<Range<usize>> {
    match lowering.named(&entry.channel, &entry.source)? {
        Value::Channels(choices, ty) => match choices[..] {
            [(first, Expr::TRUE)] => Ok(first..first + ty.width()),
            _ => Err(lowering.error("the index must be a constant in range", entry.channel.at)),
        },
        other => Err(lowering.mismatch("a channel", &other, entry.channel.at)),
    }
}

fn bound_variables(lowering: &mut Lowering, entry: &Entry) -> Result<(Vec<Parameter>, Vec<u32>)> {
    let (mut parameters, mut slots) = (Vec::new(), Vec::new());
    for node in &entry.variables {
        let value = lowering.named(node, &entry.source)?;
        let Value::Data(Place { base: Address::State(first), offset: None, .. }, ty, _) = value
        else {
            return Err(lowering
                .error("a channel can carry only a variable, or a fixed part of one", node.at));
        };
        let own = first..first + ty.width() as u32;
        if slots.iter().any(|slot| own.contains(slot)) {
            return Err(lowering.error("the channel carries this already", node.at));
        }
        slots.extend(own);
        parameters
            .push(Parameter { name: lowering.span(node.at).text().into(), ty: ty.to_model() });
    }
    Ok((parameters, slots))
}
