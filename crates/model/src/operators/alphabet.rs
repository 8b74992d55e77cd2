//! Hiding and renaming actions.

use hashbrown::HashMap;

use crate::{ActionId, Diagnostic, Direction, Network, Span};

impl Network {
    /// Makes an output internal. The name of an indexed family stands for all its members.
    pub fn hide(&mut self, name: &str, span: &Span) -> Result<(), Diagnostic> {
        for id in self.family(name, span)? {
            let action = &mut self.actions[id];
            if action.direction == Direction::Input {
                return Err(Diagnostic::error(format!(
                    "`{}` is an input, so it cannot be hidden",
                    action.name
                ))
                .at(span, "")
                .at(&action.span, "no component in this system sends it"));
            }
            action.direction = Direction::Internal;
        }
        Ok(())
    }

    /// Renames actions or indexed families, all at once, so that two names can be swapped.
    pub fn rename(&mut self, pairs: &[(String, String, Span)]) -> Result<(), Diagnostic> {
        let mut renamed: HashMap<ActionId, (String, &Span)> = HashMap::new();
        for (old, new, span) in pairs {
            for id in self.family(old, span)? {
                let name = format!("{new}{}", &self.actions[id].name[old.len()..]);
                if let Some((_, first)) = renamed.insert(id, (name, span)) {
                    let message = format!("`{}` is renamed twice", self.actions[id].name);
                    return Err(Diagnostic::error(message).at(span, "").at(first, "first here"));
                }
            }
        }
        for (&id, (name, _)) in &renamed {
            self.actions[id].name.clone_from(name);
        }
        let mut taken = HashMap::new();
        for (id, action) in
            self.actions.iter().enumerate().filter(|(_, action)| action.is_visible())
        {
            if let Some(first) = taken.insert(&action.name, id) {
                let span =
                    renamed.get(&id).or(renamed.get(&first)).map_or(&action.span, |new| new.1);
                return Err(Diagnostic::error(format!(
                    "two actions would be named `{}`",
                    action.name
                ))
                .at(span, "")
                .at(&self.actions[first].span, "this one")
                .at(&action.span, "and this one"));
            }
        }
        Ok(())
    }

    /// The visible actions that `name` stands for; at least one.
    fn family(&self, name: &str, span: &Span) -> Result<Vec<ActionId>, Diagnostic> {
        let is_member = |id: &ActionId| {
            let action = &self.actions[*id];
            let rest = action.name.strip_prefix(name);
            action.is_visible() && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('['))
        };
        let members: Vec<_> = (0..self.actions.len()).filter(is_member).collect();
        if members.is_empty() {
            let families = self.visible_names().filter_map(|name| name.split('[').next());
            let error =
                Diagnostic::error(format!("this system has no action `{name}`")).at(span, "");
            return Err(error.suggest(name, families));
        }
        Ok(members)
    }
}
