//! The wire mapping: how messages are written as frames, and frames read as messages.

mod decode;
mod field;
mod hole;
mod input;
mod layout;
mod pattern;
mod rules;
mod suitability;
mod template;

use std::collections::VecDeque;

use tioco_formats::Alphabet;
use tioco_model::{ActionId, Direction, Message, Network, Symbols};

use super::Settings;
use super::connection::Connection;
use super::framing::{Frame, Framing};
use super::secrets::Secrets;
use crate::LinkError;
pub(super) use hole::url_encoded;
pub(super) use input::Outgoing;
pub(super) use layout::Layout;
pub(super) use pattern::Recogniser;
use rules::Rules;

/// How many unanswered inputs are remembered for each connection.
const MAX_UNANSWERED: usize = 1 << 16;

pub(super) struct Wire {
    alphabet: Alphabet,
    rules: Rules,
    /// By lane.
    conversations: Vec<Conversation>,
}

#[derive(Clone, Default)]
struct Conversation {
    /// Oldest first; only inputs that some pattern's `after` names.
    unanswered: VecDeque<ActionId>,
    last_answered: Option<ActionId>,
    /// The lines of a reply that is not complete yet.
    lines: Vec<Frame>,
}

impl Wire {
    pub fn new(
        settings: &Settings,
        network: &Network,
        connections: &[Connection],
        secrets: &Secrets,
    ) -> Result<Self, String> {
        let rules = Rules::new(settings, network, connections, secrets)?;
        Ok(Self { alphabet: Alphabet::new(network), rules, conversations: Vec::new() })
    }

    /// Tells a connection what the rules, and the patterns in `others`, say of it.
    pub fn configure(
        &self,
        index: usize,
        connection: &mut Connection,
        others: &[&Recogniser],
    ) -> Result<(), String> {
        let outputs = self.rules.outputs.iter().filter(|own| own.connections.contains(&index));
        let outputs = outputs.map(|own| &own.lines);
        let has = |event| outputs.clone().any(|own| own.event() == Some(event));
        let mut inputs = self.rules.inputs.iter().flatten();
        connection.opening_is_action =
            has("opened") || inputs.any(|own| own.opens && own.connection == index);
        connection.closing_is_output = has("closed");
        let Framing::Layouts(layouts) = &mut connection.framing else { return Ok(()) };
        if outputs.clone().any(Recogniser::is_textual) {
            return Err("with `framing = \"layouts\"`, outputs need `bytes`".into());
        }
        let patterns = outputs.chain(&self.rules.ignored).chain(others.iter().copied());
        layouts.extend(patterns.filter_map(|own| own.layout.clone()));
        if layouts.iter().any(|layout| layout.is_open_ended() || layout.is_empty()) {
            return Err("with `framing = \"layouts\"`, each layout must tell its own length".into());
        }
        Ok(())
    }

    pub fn reset(&mut self) {
        self.conversations.clear();
    }

    fn conversation(&mut self, lane: usize) -> &mut Conversation {
        if self.conversations.len() <= lane {
            self.conversations.resize_with(lane + 1, Conversation::default);
        }
        &mut self.conversations[lane]
    }

    /// Whether a reply of several lines has begun and not ended.
    pub fn is_midway(&self) -> bool {
        self.conversations.iter().any(|conversation| !conversation.lines.is_empty())
    }

    /// Whether this line, taken alone, is blank or traffic to ignore.
    pub fn ignores(&self, line: &Frame) -> bool {
        line.is_blank() || self.rules.ignored.iter().any(|pattern| pattern.ends(&[line]))
    }

    pub fn encode(&self, input: &Message, symbols: &Symbols) -> Result<Outgoing, LinkError> {
        let action = self.alphabet.action(input.action);
        let Some(rule) = &self.rules.inputs[input.action] else {
            let frames = vec![Frame::of(action.to_line(&input.values, symbols))];
            return Ok(Outgoing { frames, ..Outgoing::default() });
        };
        let written = rule.write(&input.values, symbols);
        written.map_err(|why| LinkError::Setup(format!("cannot send `{}`: {why}", action.name)))
    }

    /// Encodes an input that is written as on a line.
    pub fn encode_line(&self, line: &str) -> Result<Outgoing, String> {
        let mut symbols = Symbols::default();
        let input = self.alphabet.parse_line(line, &mut symbols).map_err(|why| why.to_string())?;
        if self.alphabet.action(input.action).direction != Direction::Input {
            return Err(format!("`{line}` is not an input"));
        }
        self.encode(&input, &symbols).map_err(|why| why.to_string())
    }

    /// Notes that an input went out on `lane`, which `is_new` if a stream was opened for it.
    pub fn sent(&mut self, input: ActionId, lane: usize, is_new: bool) -> Result<(), LinkError> {
        if is_new {
            *self.conversation(lane) = Conversation::default();
        }
        if self.rules.is_question[input] {
            let unanswered = &mut self.conversation(lane).unanswered;
            if unanswered.len() == MAX_UNANSWERED {
                let reason = format!("the program left {MAX_UNANSWERED} inputs unanswered");
                return Err(LinkError::Limit(reason));
            }
            unanswered.push_back(input);
        }
        Ok(())
    }
}
