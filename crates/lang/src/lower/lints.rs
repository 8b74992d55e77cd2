//! Warnings. Each must hold for every instance and replica of the text that it points at.

use hashbrown::{HashMap, HashSet};
use tioco_model::{Condition, Diagnostic, Direction, Location, Urgency};

use super::Lowering;
use super::edges::Draft;
use super::encoder::is_upper;
use super::scope::Id;
use crate::syntax::ast::{At, Body, Declaration, Declared, Edge, Edges, Name};

#[derive(Default)]
pub struct Usage {
    pub declarations: HashSet<Id>,
    /// The components and systems that have been lowered.
    pub built: HashSet<Id>,
    /// A component could not be lowered in full, so what it uses is not known.
    pub is_partial: bool,
    /// Edges whose guard is not always plainly false.
    live: HashSet<*const Edge>,
    /// Outputs, and whether they have a deadline in some instance.
    bounded: HashMap<*const Edge, bool>,
}

impl Usage {
    pub fn note_edge(&mut self, edge: &Edge, is_live: bool) {
        if is_live {
            self.live.insert(edge);
        }
    }

    pub fn note_deadlines(&mut self, drafts: &[Draft], invariant: &Condition) {
        let is_bounded = can_close(invariant);
        for draft in drafts.iter().filter(|draft| draft.written.direction == Direction::Output) {
            if let Urgency::Delayable { .. } = draft.edge.urgency {
                *self.bounded.entry(draft.written).or_default() |=
                    is_bounded || can_close(&draft.edge.guard);
            }
        }
    }
}

fn can_close(condition: &Condition) -> bool {
    match condition {
        Condition::Data(_) => false,
        Condition::Clock(bound) => is_upper(bound),
        Condition::All(parts) | Condition::Any(parts) => parts.iter().any(can_close),
    }
}

fn written(edges: &[Edges]) -> Vec<&Edge> {
    edges
        .iter()
        .flat_map(|edges| match edges {
            Edges::One(edge) => vec![&**edge],
            Edges::Either(edges) | Edges::For(_, edges) => written(edges),
        })
        .collect()
}

impl<'a> Lowering<'a> {
    pub(super) fn lint(&mut self) {
        let declarations = &self.files[0].declarations;
        // A file without components is a library, whose functions are for others.
        let is_model = declarations.iter().any(|it| matches!(it.kind, Declared::Component(..)));
        let received = received(declarations);
        for declaration in declarations {
            match &declaration.kind {
                Declared::Component(parameters, body) => {
                    let is_certain = parameters.is_empty()
                        || self.usage.declarations.contains(&std::ptr::from_ref(declaration));
                    self.lint_body(body, is_certain, &received);
                }
                Declared::Purpose(_, body) => {
                    let reached = self.lint_body(body, true, &received);
                    if !reached.contains(Location::ACCEPT) {
                        let message = format!("`{}` never reaches `accept`", declaration.name.text);
                        self.warn(message, declaration.name.at, "end an edge with `-> accept`");
                    }
                }
                _ if is_model => self.lint_unused(declaration),
                _ => {}
            }
        }
    }

    fn warn(&mut self, message: String, at: At, help: &str) {
        self.report(Diagnostic::warning(message).at(&self.span(at), "").help(help));
    }

    fn unused(&mut self, noun: &str, name: &Name) {
        if !name.text.starts_with('_') {
            self.warn(
                format!("the {noun} `{}` is never used", name.text),
                name.at,
                "remove it, or start its name with `_`",
            );
        }
    }

    fn lint_unused(&mut self, declaration: &Declaration) {
        let noun = match declaration.kind {
            Declared::Variable(..) => "variable",
            Declared::Clock(_) => "clock",
            Declared::Function(_) => "function",
            _ => return,
        };
        if !self.usage.is_partial
            && !self.usage.declarations.contains(&std::ptr::from_ref(declaration))
        {
            self.unused(noun, &declaration.name);
        }
    }

    /// Gives the states that can be reached. `is_certain` says that its arguments were real ones.
    fn lint_body(
        &mut self,
        body: &'a Body,
        is_certain: bool,
        received: &HashSet<&str>,
    ) -> HashSet<&'a str> {
        body.declarations.iter().for_each(|declaration| self.lint_unused(declaration));
        let edges: Vec<_> = body
            .states
            .iter()
            .flat_map(|state| written(&state.edges))
            .chain(written(&body.always))
            .collect();
        let labels: HashSet<_> = edges.iter().map(|edge| &edge.action.text).collect();
        for action in body.actions.iter().filter(|action| !labels.contains(&action.name.text)) {
            // An output that is never sent keeps the outside from sending it to a receiver.
            if !(action.direction == Direction::Output && received.contains(&*action.name.text)) {
                self.unused("action", &action.name);
            }
        }
        for edge in edges.into_iter().filter(|_| is_certain) {
            let id = std::ptr::from_ref(edge);
            if let Some(guard) = edge.guard.as_ref().filter(|_| !self.usage.live.contains(&id)) {
                self.warn(
                    "this guard is always false".into(),
                    guard.at,
                    "the edge can never be taken",
                );
            } else if self.usage.bounded.get(&id) == Some(&false) {
                let message = format!(
                    "`{}` has no deadline, so a program that never sends it passes",
                    edge.action.text
                );
                self.warn(message, edge.label, "bound it, as in `when x <= 1s`, or mark it `lazy`");
            }
        }
        let reached = reachable(body);
        for state in body.states.iter().filter(|state| !reached.contains(state.name.text.as_str()))
        {
            self.warn(
                format!("the state `{}` cannot be reached", state.name.text),
                state.name.at,
                "no path of edges leads to it",
            );
        }
        reached
    }
}

/// The inputs of all components.
fn received(declarations: &[Declaration]) -> HashSet<&str> {
    let actions = declarations.iter().flat_map(|declaration| match &declaration.kind {
        Declared::Component(_, body) => &body.actions[..],
        _ => &[],
    });
    actions.filter(|it| it.direction == Direction::Input).map(|it| &*it.name.text).collect()
}

fn reachable(body: &Body) -> HashSet<&str> {
    let targets = |edges| {
        written(edges).into_iter().filter_map(|edge| Some(edge.target.as_ref()?.text.as_str()))
    };
    let states: HashMap<_, _> =
        body.states.iter().map(|state| (state.name.text.as_str(), state)).collect();
    let initial =
        body.states.iter().filter(|state| state.initial).map(|state| state.name.text.as_str());
    let mut waiting: Vec<_> = initial.chain(targets(&body.always)).collect();
    let mut reached = HashSet::new();
    while let Some(name) = waiting.pop() {
        if let Some(state) = states.get(name).filter(|_| !reached.contains(name)) {
            waiting.extend(targets(&state.edges));
        }
        reached.insert(name);
    }
    reached
}
