//! A mapping's settings, checked against the model and compiled.

use tioco_formats::read_word;
use tioco_model::{Action, ActionId, Direction, Message, Network, Parameter, Symbols, Values};

use super::hole::{Hole, spellable};
use super::input::InputTemplate;
use super::pattern::Recogniser;
use super::suitability;
use super::template::Scope;
use crate::program::connection::Connection;
use crate::program::framing::{Frame, Framing};
use crate::program::secrets::Secrets;
use crate::program::{InputRule, OutputRule, Settings, unknown};

pub(super) struct Rules {
    /// By action.
    pub inputs: Vec<Option<InputTemplate>>,
    pub outputs: Vec<OutputPattern>,
    pub ignored: Vec<Recogniser>,
    /// By action: whether it has a rule.
    pub is_mapped: Vec<bool>,
    /// By action: whether some pattern answers it.
    pub is_question: Vec<bool>,
}

pub(super) struct OutputPattern {
    action: ActionId,
    parameters: Vec<Parameter>,
    /// By parameter: the word that `values` gives.
    implied: Vec<Option<String>>,
    pub lines: Recogniser,
    /// Those that it may come on.
    pub connections: Vec<usize>,
    pub after: Vec<ActionId>,
}

impl OutputPattern {
    /// The output that matching lines stand for, unless a value is wrong.
    pub fn message(&self, lines: &[&Frame], symbols: &mut Symbols) -> Result<Message, String> {
        let (captures, mut values) = (self.lines.captures(lines), Values::new());
        for (position, Parameter { name, ty }) in self.parameters.iter().enumerate() {
            let mut value = None;
            for (hole, text) in captures.iter().filter(|(hole, _)| hole.parameter == position) {
                let Some(text) = text else { continue };
                let read = hole.read(text, symbols)?;
                if *value.get_or_insert_with(|| read.clone()) != read {
                    return Err(format!("it gives `{name}` two values"));
                }
            }
            match value {
                Some(value) => values.extend(value),
                None => {
                    let word = self.implied[position].as_deref().unwrap_or("null");
                    read_word(ty, word, symbols, &mut values).map_err(|why| why.to_string())?;
                }
            }
        }
        Ok(Message { action: self.action, values })
    }
}

impl Rules {
    pub fn new(
        settings: &Settings,
        network: &Network,
        connections: &[Connection],
        secrets: &Secrets,
    ) -> Result<Self, String> {
        let compiler = Compiler { settings, network, connections, secrets };
        compiler.check_spellings().map_err(|why| format!("in `spellings`: {why}"))?;
        let mut rules = Self {
            inputs: network.actions.iter().map(|_| None).collect(),
            outputs: Vec::new(),
            ignored: Recogniser::all(&settings.ignore, "ignore", secrets)?,
            is_mapped: vec![false; network.actions.len()],
            is_question: vec![false; network.actions.len()],
        };
        for (key, given) in &settings.inputs {
            let added = rules.add_input(&compiler, key, &given.0);
            added.map_err(|why| format!("in the template of `{key}`: {why}"))?;
        }
        for (key, given) in &settings.outputs {
            let added = rules.add_output(&compiler, key, &given.0);
            added.map_err(|why| format!("in the pattern of `{key}`: {why}"))?;
        }
        Ok(rules)
    }

    fn add_input(
        &mut self,
        compiler: &Compiler,
        key: &str,
        given: &[InputRule],
    ) -> Result<(), String> {
        let [rule] = given else {
            return Err("an input has one template; separate its lines with \\n".into());
        };
        for (action, scope) in compiler.members(key, Direction::Input)? {
            if self.inputs[action].replace(compiler.input(rule, &scope)?).is_some() {
                let name = &compiler.network.actions[action].name;
                return Err(format!("`{name}` has another template too"));
            }
        }
        Ok(())
    }

    fn add_output(
        &mut self,
        compiler: &Compiler,
        key: &str,
        given: &[OutputRule],
    ) -> Result<(), String> {
        for (action, scope) in compiler.members(key, Direction::Output)? {
            for rule in given {
                let pattern = compiler.output(rule, action, &scope)?;
                pattern.after.iter().for_each(|&input| self.is_question[input] = true);
                self.is_mapped[action] = true;
                self.outputs.push(pattern);
            }
        }
        Ok(())
    }
}

struct Compiler<'a> {
    settings: &'a Settings,
    network: &'a Network,
    connections: &'a [Connection],
    secrets: &'a Secrets,
}

impl<'a> Compiler<'a> {
    fn actions(
        &self,
        direction: Direction,
    ) -> impl Iterator<Item = (ActionId, &'a Action)> + Clone {
        self.network.actions.iter().enumerate().filter(move |(_, own)| own.direction == direction)
    }

    /// The actions that a key such as `reply`, `reply[2]` or `reply[c]` stands for. An index that
    /// is a name, and that no member has as its value, ranges over the family.
    fn members(
        &self,
        key: &'a str,
        direction: Direction,
    ) -> Result<Vec<(ActionId, Scope<'a>)>, String> {
        let (family, written) = split_indices(key);
        let all = self.actions(direction).map(|(id, own)| (id, own, split_indices(&own.name)));
        let kin: Vec<_> = all.clone().filter(|(.., (own, _))| *own == family).collect();
        let is_variable = |at: usize| {
            written[at].starts_with(|first: char| first.is_alphabetic() || first == '_')
                && kin.iter().all(|(.., (_, values))| values.get(at) != Some(&written[at]))
        };
        let mut members = Vec::new();
        for (id, action, (_, values)) in &kin {
            let fits = |at: usize| values[at] == written[at] || is_variable(at);
            if written.is_empty() || values.len() == written.len() && (0..values.len()).all(fits) {
                let variables = (0..written.len()).filter(|&at| is_variable(at));
                let scope = Scope {
                    parameters: &action.parameters,
                    indices: variables.map(|at| (written[at], values[at])).collect(),
                    spellings: Some(&self.settings.spellings),
                    ..Scope::new(self.secrets)
                };
                members.push((*id, scope));
            }
        }
        let what = if direction == Direction::Input { "an input" } else { "an output" };
        match (&members[..], &kin[..]) {
            ([], []) => Err(unknown(family, what, all.map(|(.., (family, _))| family))),
            ([], _) => Err(unknown(key, what, kin.iter().map(|(_, own, _)| own.name.as_str()))),
            _ => Ok(members),
        }
    }

    /// An index that the rule does not show chooses the connection, unless `on` does.
    fn connection(
        &self,
        on: Option<&str>,
        text: &str,
        scope: &Scope,
    ) -> Result<Option<usize>, String> {
        let is_shown = |name| {
            [format!("{{{name}}}"), format!("{{{name}:"), format!("<{name}>")]
                .iter()
                .any(|shown| text.contains(shown))
        };
        let name = match (on, scope.indices.iter().find(|(name, _)| !is_shown(name))) {
            (Some(on), _) => {
                let fill = |on: String, (name, value): &(&str, &str)| {
                    on.replace(&format!("{{{name}}}"), value)
                };
                scope.indices.iter().fold(on.into(), fill)
            }
            (None, Some((name, value))) => {
                return Connection::position(self.connections, value).map(Some).map_err(|why| {
                    format!("`{name}` is in no hole, so it chooses the connection, but {why}")
                });
            }
            (None, None) => return Ok(None),
        };
        Connection::position(self.connections, &name).map(Some)
    }

    fn input(&self, rule: &InputRule, scope: &Scope) -> Result<InputTemplate, String> {
        let index = self.connection(rule.on.as_deref(), &rule.all_text(), scope)?.unwrap_or(0);
        let connection = &self.connections[index];
        suitability::of_input(rule, connection)?;
        let scope = Scope { is_one_message: !connection.framing.is_lines(), ..scope.clone() };
        let template = InputTemplate::new(rule, index, &scope)?;
        check_all_given(&scope, &template.holes()?, |_| false)?;
        Ok(template)
    }

    /// The connections that an output's rule names, or else all that suit it.
    fn sources(&self, rule: &OutputRule, scope: &Scope) -> Result<Vec<usize>, String> {
        let named = self.connection(rule.on.as_deref(), &rule.all_text(), scope)?;
        let candidates = named.map_or(0..self.connections.len(), |index| index..index + 1);
        let check = |index: &usize| suitability::of_output(rule, &self.connections[*index]);
        let sources: Vec<_> = candidates.clone().filter(|index| check(index).is_ok()).collect();
        if sources.is_empty() {
            check(&candidates.start)?;
        }
        Ok(sources)
    }

    fn output(
        &self,
        rule: &'a OutputRule,
        action: ActionId,
        scope: &Scope,
    ) -> Result<OutputPattern, String> {
        let connections = self.sources(rule, scope)?;
        let framings = || connections.iter().map(|&index| &self.connections[index].framing);
        let is_one_message = !framings().any(Framing::is_lines);
        let lines = Recogniser::new(rule, &Scope { is_one_message, ..scope.clone() })?;
        let mut implied = vec![None; scope.parameters.len()];
        for (name, word) in &rule.values {
            let position = scope.hole(name, None)?.parameter;
            let ty = &scope.parameters[position].ty;
            read_word(ty, word, &mut Symbols::default(), &mut Values::new())
                .map_err(|why| format!("for `{name}`, {why}"))?;
            implied[position] = Some(word.clone());
        }
        check_all_given(scope, &lines.holes().collect::<Vec<_>>(), |at| implied[at].is_some())?;
        let mut after = Vec::new();
        for key in &rule.after.0 {
            let agrees =
                |(name, value): &(&str, &str)| scope.index(name).is_none_or(|own| own == *value);
            let members = self.members(key, Direction::Input)?.into_iter();
            let known = after.len();
            after.extend(
                members.filter(|(_, own)| own.indices.iter().all(agrees)).map(|(id, _)| id),
            );
            if after.len() == known {
                return Err(format!(
                    "no `{key}` goes with `{}`",
                    self.network.actions[action].name
                ));
            }
        }
        let parameters = scope.parameters.to_vec();
        Ok(OutputPattern { action, parameters, implied, lines, connections, after })
    }

    fn check_spellings(&self) -> Result<(), String> {
        let visible = self.network.actions.iter().filter(|action| action.is_visible());
        let parameters = visible.flat_map(|action| &action.parameters);
        let mut known: Vec<_> = parameters.flat_map(|own| spellable(&own.ty)).flatten().collect();
        known.sort_unstable();
        known.dedup();
        for (word, spelling) in &self.settings.spellings {
            if !known.contains(word) {
                return Err(unknown(word, "a parameter's value", known.iter().map(String::as_str)));
            } else if spelling.contains(['\r', '\n']) {
                return Err(format!("the spelling of `{word}` has a line break"));
            }
        }
        Ok(())
    }
}

fn check_all_given(
    scope: &Scope,
    holes: &[&Hole],
    is_implied: impl Fn(usize) -> bool,
) -> Result<(), String> {
    let has_hole = |at| holes.iter().any(|hole| hole.parameter == at && hole.gives_value());
    match (0..scope.parameters.len()).find(|&at| !has_hole(at) && !is_implied(at)) {
        Some(at) => Err(format!("no hole gives `{0}`: add `{{{0}}}`", scope.parameters[at].name)),
        None => Ok(()),
    }
}

/// `reply[1][2]` is `reply`, with `1` and `2`.
fn split_indices(name: &str) -> (&str, Vec<&str>) {
    let mut parts = name.split(['[', ']', ',']).map(str::trim);
    (parts.next().unwrap_or_default(), parts.filter(|part| !part.is_empty()).collect())
}
