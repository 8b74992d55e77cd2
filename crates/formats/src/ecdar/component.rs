//! A component as both formats give it, and its network.

use std::sync::Arc;

use hashbrown::HashMap;
use tioco_model::time::SECOND;
use tioco_model::{
    Action, Condition, Diagnostic, Direction, Edge, Location, Network, Participant, Port, Source,
    Span, Stay, Sync,
};

use super::Refusal;
use crate::clike::lower::Lowering;
use crate::clike::syntax::{Declaration, Dialect, Node, Notes, Parser, Text};
use crate::clike::{Limit, Result, unsupported};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Normal,
    Urgent,
    Universal,
    Inconsistent,
}

pub struct State<'a> {
    /// What edges call it.
    pub id: String,
    pub name: String,
    pub kind: Kind,
    pub initial: bool,
    pub invariant: Vec<Text<'a>>,
    pub span: Span,
}

pub struct Transition<'a> {
    pub source: String,
    pub target: String,
    pub action: String,
    pub direction: Direction,
    pub guard: Vec<Text<'a>>,
    pub update: Vec<Text<'a>>,
    pub span: Span,
}

pub struct Component<'a> {
    pub name: String,
    pub span: Span,
    pub globals: Vec<Text<'a>>,
    pub declarations: Vec<Text<'a>>,
    pub states: Vec<State<'a>>,
    pub transitions: Vec<Transition<'a>>,
}

impl Component<'_> {
    pub fn network(&self) -> std::result::Result<Network, Refusal> {
        let mut notes = Notes::default();
        let globals = parse(&self.globals, &mut notes, declarations)?;
        let locals = parse(&self.declarations, &mut notes, declarations)?;
        let invariants = self.states.iter().map(|it| parse(&it.invariant, &mut notes, expressions));
        let invariants = invariants.collect::<Result<Vec<_>>>()?;
        let mut code = Vec::new();
        for transition in &self.transitions {
            let guard = parse(&transition.guard, &mut notes, expressions)?;
            code.push((guard, parse(&transition.update, &mut notes, expressions)?));
        }

        let network = Network { time_unit: SECOND, ..Network::new(&self.name, &self.span) };
        let mut lowering = Lowering::new(network, Dialect::Uppaal, notes);
        let global_source = self.globals.first().map_or(&self.span.source, |text| text.source);
        declare_globals(&mut lowering, global_source, &globals)?;
        lowering.source = self.span.source.clone();
        lowering.open(lowering.view());
        lowering.prefix = format!("{}.", self.name);
        locals.iter().try_for_each(|declaration| lowering.declare(declaration))?;

        let locations = self.locations(&mut lowering, &invariants)?;
        let (actions, mut edges) = self.edges(&mut lowering, &code)?;
        let mut network = lowering.network;
        network.add_process(self.name.clone(), locations, &self.span);
        Limit::EDGES.check(self.states.len() * actions.len(), || self.span.clone())?;
        self.complete(&mut network, &actions, &mut edges)?;
        network.processes[0].edges = edges;
        for (id, action) in actions.into_iter().enumerate() {
            let (name, span) = (action.name.clone(), action.span.clone());
            network.processes[0].ports.push(Port { name, direction: action.direction, span });
            let only = Participant { process: 0, port: id as u32, optional: false };
            network.syncs.push(Sync::new(Some(id), vec![only]));
            network.actions.push(action);
        }
        Ok(network)
    }

    fn locations(
        &self,
        lowering: &mut Lowering,
        invariants: &[Vec<Node>],
    ) -> Result<Vec<Location>> {
        let mut starts = self.states.iter().filter(|state| state.initial);
        if starts.next().is_none() {
            let message = format!("`{}` has no initial location", self.name);
            return Err(Diagnostic::error(message).at(&self.span, ""));
        }
        if let Some(second) = starts.next() {
            let message = format!("`{}` has a second initial location", self.name);
            return Err(Diagnostic::error(message).at(&second.span, ""));
        }
        let location = |(state, invariant): (&State, &Vec<Node>)| {
            let stops = matches!(state.kind, Kind::Urgent | Kind::Inconsistent);
            Ok(Location {
                initial: state.initial,
                invariant: condition(lowering, invariant)?,
                stay: if stops { Stay::Urgent } else { Stay::Timed },
                ..Location::new(&state.name, &state.span)
            })
        };
        self.states.iter().zip(invariants).map(location).collect()
    }

    /// The alphabet, and the edges that are more than decoration.
    fn edges(
        &self,
        lowering: &mut Lowering,
        code: &[(Vec<Node>, Vec<Node>)],
    ) -> std::result::Result<(Vec<Action>, Vec<Edge>), Refusal> {
        let mut states = HashMap::new();
        for (index, state) in self.states.iter().enumerate() {
            if let Some(first) = states.insert(&state.id, index) {
                let error = Diagnostic::error(format!("two locations are called `{}`", state.id));
                return Err(error
                    .at(&state.span, "")
                    .at(&self.states[first].span, "first here")
                    .into());
            }
        }
        let (mut actions, mut ports, mut edges) =
            (Vec::<Action>::new(), HashMap::new(), Vec::new());
        for (transition, (guard, updates)) in self.transitions.iter().zip(code) {
            let Transition { action: name, direction, span, .. } = transition;
            let find = |id: &String| {
                let error =
                    || Diagnostic::error(format!("there is no location `{id}`")).at(span, "");
                states.get(id).copied().ok_or_else(error)
            };
            let (source, target) = (find(&transition.source)?, find(&transition.target)?);
            let is_drawn = matches!(self.states[source].kind, Kind::Universal | Kind::Inconsistent);
            match name.as_str() {
                "*" if is_drawn => continue,
                "" | "*" => {
                    return Err(Diagnostic::error("this edge has no action").at(span, "").into());
                }
                _ => {}
            }
            let port = *ports.entry(name).or_insert_with(|| {
                let (name, span) = (name.clone(), span.clone());
                actions.push(Action { name, direction: *direction, parameters: Vec::new(), span });
                actions.len() - 1
            });
            if actions[port].direction != *direction {
                let message = format!("`{name}` is both an input and an output of `{}`", self.name);
                let error = Diagnostic::error(message).at(span, "one here");
                return Err(Refusal::IllFormed(error.at(&actions[port].span, "the other here")));
            }
            let mut edge = Edge::new(source as u32, port as u32, target as u32, span);
            edge.guard = condition(lowering, guard)?;
            updates.iter().try_for_each(|update| lowering.effect(update, &mut edge.updates))?;
            edges.extend((!is_drawn).then_some(edge));
        }
        Ok((actions, edges))
    }

    /// An input that no edge takes is ignored, and a universal location has every output too.
    fn complete(
        &self,
        network: &mut Network,
        actions: &[Action],
        edges: &mut Vec<Edge>,
    ) -> Result<()> {
        let mut taken: HashMap<(u32, u32), Vec<Condition>> = HashMap::new();
        for edge in
            edges.iter().filter(|it| actions[it.port as usize].direction == Direction::Input)
        {
            taken.entry((edge.source, edge.port)).or_default().push(network.enabling(0, edge)?);
        }
        for (source, state) in (0..).zip(&self.states) {
            for (port, action) in (0..).zip(actions) {
                let guard =
                    Condition::any(taken.remove(&(source, port)).unwrap_or_default()).negated();
                let loops = action.direction == Direction::Input || state.kind == Kind::Universal;
                if loops && guard != Condition::FALSE {
                    edges.push(Edge { guard, ..Edge::new(source, port, source, &state.span) });
                }
            }
        }
        Ok(())
    }
}

fn parse<T>(
    texts: &[Text],
    notes: &mut Notes,
    rule: fn(&mut Parser) -> Result<Vec<T>>,
) -> Result<Vec<T>> {
    let mut all = Vec::new();
    for text in texts.iter().filter(|text| !text.content.is_empty()) {
        all.extend(Parser::run(text, Dialect::Uppaal, notes, rule)?);
    }
    Ok(all)
}

fn expressions(parser: &mut Parser) -> Result<Vec<Node>> {
    if parser.is_done() { Ok(Vec::new()) } else { parser.separated(Parser::expression) }
}

/// Channels are skipped, because the edges alone give the alphabet.
fn declarations(parser: &mut Parser) -> Result<Vec<Declaration>> {
    let mut all = Vec::new();
    while !parser.is_done() {
        match parser.peek(0) {
            "urgent" => return Err(parser.unsupported("urgent channels")),
            "chan" | "broadcast" => while !parser.is_done() && parser.advance() != ";" {},
            _ => all.extend(parser.declaration()?),
        }
    }
    Ok(all)
}

fn declare_globals(
    lowering: &mut Lowering,
    source: &Arc<Source>,
    globals: &[Declaration],
) -> Result<()> {
    lowering.source = source.clone();
    globals.iter().try_for_each(|declaration| lowering.declare(declaration))?;
    let network = &lowering.network;
    let variables = network.variables.iter().map(|variable| &variable.span);
    match variables.chain(network.clocks.iter().map(|clock| &clock.span)).next() {
        Some(span) => Err(unsupported("clocks and variables that ECDAR components share", span)),
        None => Ok(()),
    }
}

fn condition(lowering: &mut Lowering, parts: &[Node]) -> Result<Condition> {
    Ok(Condition::all(
        parts.iter().map(|part| lowering.condition(part)).collect::<Result<Vec<_>>>()?,
    ))
}
