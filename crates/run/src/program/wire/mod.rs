//! The wire mapping: how messages are written as lines, and lines read as messages.

mod decode;
mod hole;
mod pattern;
mod rules;
mod template;

use std::collections::VecDeque;

use tioco_formats::Alphabet;
use tioco_model::{ActionId, Message, Network, Symbols};

use super::Settings;
use crate::LinkError;
pub(super) use pattern::Recogniser;
use rules::Rules;
use template::Piece;

/// How many unanswered inputs are remembered for each connection.
const MAX_UNANSWERED: usize = 1 << 16;

pub(super) struct Wire {
    alphabet: Alphabet,
    rules: Rules,
    line_ending: &'static str,
    conversations: Vec<Conversation>,
}

#[derive(Clone, Default)]
struct Conversation {
    /// Oldest first; only inputs that some pattern's `after` names.
    unanswered: VecDeque<ActionId>,
    last_answered: Option<ActionId>,
    /// The lines of a reply that is not complete yet.
    lines: Vec<String>,
}

impl Wire {
    pub fn new(
        settings: &Settings,
        network: &Network,
        connections: &[String],
    ) -> Result<Self, String> {
        Ok(Self {
            alphabet: Alphabet::new(network),
            rules: Rules::new(settings, network, connections)?,
            line_ending: settings.line_ending.as_str(),
            conversations: vec![Conversation::default(); connections.len()],
        })
    }

    pub fn reset(&mut self) {
        self.conversations.fill(Conversation::default());
    }

    /// Whether a reply of several lines has begun and not ended.
    pub fn is_midway(&self) -> bool {
        self.conversations.iter().any(|conversation| !conversation.lines.is_empty())
    }

    /// Whether this line, taken alone, is blank or traffic to ignore.
    pub fn ignores(&self, line: &str) -> bool {
        line.trim().is_empty() || self.rules.ignored.iter().any(|pattern| pattern.ends(&[line]))
    }

    /// Appends the lines of an input, and gives the channel that they go to.
    pub fn encode(
        &mut self,
        input: &Message,
        symbols: &Symbols,
        text: &mut String,
    ) -> Result<usize, LinkError> {
        let action = self.alphabet.action(input.action);
        let rule = self.rules.inputs[input.action].as_ref();
        if rule.is_none() {
            text.extend([&action.to_line(&input.values, symbols), self.line_ending]);
        }
        for line in rule.iter().flat_map(|rule| &rule.lines) {
            for piece in line {
                match piece {
                    Piece::Literal(literal) => text.push_str(literal),
                    Piece::Hole(hole) => {
                        *text += &hole.write(&input.values, symbols).map_err(|why| {
                            LinkError::Setup(format!("cannot send `{}`: {why}", action.name))
                        })?
                    }
                    Piece::Anything => unreachable!("refused in an input's template"),
                }
            }
            text.push_str(self.line_ending);
        }
        let channel = rule.map_or(0, |rule| rule.channel);
        if self.rules.is_question[input.action] {
            let unanswered = &mut self.conversations[channel].unanswered;
            if unanswered.len() == MAX_UNANSWERED {
                let reason = format!("the program left {MAX_UNANSWERED} inputs unanswered");
                return Err(LinkError::Limit(reason));
            }
            unanswered.push_back(input.action);
        }
        Ok(channel)
    }
}
