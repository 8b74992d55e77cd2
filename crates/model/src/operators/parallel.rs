//! Parallel composition, and watching a network with a test purpose.

use hashbrown::HashMap;

use crate::{Action, Diagnostic, Direction, Network, Participant, Role, Span, Sync};

/// What a part has to do with an action. The one with the strongest claim moves first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    Receives,
    Restricts,
    Sends,
}

impl Network {
    /// Handshake composition: an action happens together in every part that has it, and an
    /// output stays visible.
    pub fn parallel(name: &str, span: &Span, parts: Vec<Self>) -> Result<Self, Diagnostic> {
        let mut whole = Self::new(name, span);
        whole.time_unit = parts.first().map_or(1, |part| part.time_unit);
        let mut visible: HashMap<String, usize> = HashMap::new();
        // For each action of the whole, its ways to move so far.
        let mut ways: Vec<Vec<Sync>> = Vec::new();
        for part in parts {
            let (actions, syncs) = whole.absorb(part);
            let mut own_ways = vec![Vec::new(); actions.len()];
            for sync in syncs {
                match sync.action {
                    Some(action) => own_ways[action].push(sync),
                    None => whole.syncs.push(sync),
                }
            }
            for (action, own) in actions.into_iter().zip(own_ways) {
                let Some(&shared) = visible.get(&action.name).filter(|_| action.is_visible())
                else {
                    if action.is_visible() {
                        visible.insert(action.name.clone(), ways.len());
                    }
                    whole.actions.push(action);
                    ways.push(own);
                    continue;
                };
                let earlier = whole.claim(&whole.actions[shared], &ways[shared]);
                let later = whole.claim(&action, &own);
                if earlier.min(later) == Claim::Sends {
                    return Err(two_senders(&whole.actions[shared], &action));
                }
                check_parameters(&whole.actions[shared], &action)?;
                if later > earlier {
                    ways[shared] = together(&own, &ways[shared]);
                    whole.actions[shared] = action;
                } else {
                    ways[shared] = together(&ways[shared], &own);
                }
            }
        }
        for (action, syncs) in ways.into_iter().enumerate() {
            whole.syncs.extend(syncs.into_iter().map(|sync| Sync { action: Some(action), ..sync }));
        }
        Ok(whole)
    }

    fn claim(&self, action: &Action, ways: &[Sync]) -> Claim {
        let first = ways.first().and_then(|way| way.participants.first());
        match first.map(|first| self.processes[first.process as usize].role) {
            _ if action.direction != Direction::Output => Claim::Receives,
            Some(Role::Controller) => Claim::Restricts,
            _ => Claim::Sends,
        }
    }

    /// Lets the processes of `purpose` follow the actions of the same name without ever blocking
    /// one. Processes, actions and slots keep their indices.
    pub fn watched_by(mut self, mut purpose: Self) -> Result<Self, Diagnostic> {
        purpose.processes.iter_mut().for_each(|process| process.observer = true);
        let (watched, syncs) = self.absorb(purpose);
        for sync in syncs {
            let Some(action) = sync.action.map(|action| &watched[action]) else {
                let watcher = &self.processes[sync.participants[0].process as usize];
                return Err(
                    Diagnostic::error("a purpose has no internal steps").at(&watcher.span, "")
                );
            };
            let Some(own) = self.actions.iter().find(|own| own.name == action.name) else {
                let message = format!("`{}` has no action `{}`", self.name, action.name);
                let error = Diagnostic::error(message).at(&action.span, "the purpose watches it");
                return Err(error.suggest(&action.name, self.visible_names()));
            };
            check_parameters(own, action)?;
            let watchers =
                sync.participants.iter().map(|&watcher| Participant { optional: true, ..watcher });
            for own in &mut self.syncs {
                if own.action.is_some_and(|own| self.actions[own].name == action.name) {
                    own.participants.extend(watchers.clone());
                }
            }
        }
        Ok(self)
    }
}

pub(super) fn together(first: &[Sync], second: &[Sync]) -> Vec<Sync> {
    let pair = |a: &Sync, b: &Sync| Sync {
        action: None,
        participants: [&a.participants[..], &b.participants[..]].concat(),
        urgent: a.urgent || b.urgent,
        priority: a.priority.max(b.priority),
    };
    first.iter().flat_map(|a| second.iter().map(move |b| pair(a, b))).collect()
}

fn two_senders(first: &Action, second: &Action) -> Diagnostic {
    Diagnostic::error(format!("two components send `{}`", first.name))
        .at(&second.span, "an output here")
        .at(&first.span, "and here")
        .help("an action has one sender: `rename` one of them")
}

pub(super) fn check_parameters(first: &Action, second: &Action) -> Result<(), Diagnostic> {
    let types =
        |action: &Action| action.parameters.iter().map(|p| p.ty.clone()).collect::<Vec<_>>();
    if types(first) == types(second) {
        return Ok(());
    }
    let listed = |action: &Action| {
        let names: Vec<_> = types(action).iter().map(ToString::to_string).collect();
        format!("carries ({})", names.join(", "))
    };
    Err(Diagnostic::error(format!(
        "the declarations of `{}` have different parameters",
        first.name
    ))
    .at(&second.span, listed(second))
    .at(&first.span, listed(first)))
}

impl Action {
    /// Checks that another declaration of this action has the same parameters.
    pub fn check_parameters(&self, other: &Self) -> Result<(), Diagnostic> {
        check_parameters(self, other)
    }

    /// Checks that a model of the environment declares this action with the same parameters, in
    /// the opposite direction.
    pub fn check_mirrored_by(&self, other: &Self) -> Result<(), Diagnostic> {
        if self.direction == other.direction {
            return Err(Diagnostic::error(format!(
                "`{}` has the same direction on both sides",
                self.name
            ))
            .at(&other.span, "in the environment")
            .at(&self.span, "in the specification")
            .help("the environment's outputs are the program's inputs, and the reverse"));
        }
        check_parameters(self, other)
    }
}
