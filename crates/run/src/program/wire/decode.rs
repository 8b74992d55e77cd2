//! Choosing the output that some lines stand for.

use std::cmp::Reverse;

use tioco_formats::{MessageError, excerpt};
use tioco_model::{Direction, Message, Observed, Symbols};

use super::rules::OutputPattern;
use super::{Conversation, Wire};
use crate::LinkError;

/// Which input a pattern would answer. The least is preferred.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Occasion {
    Oldest,
    Unprompted,
    /// The unanswered input at this position, out of turn.
    Later(usize),
    /// A further reply to the input that was answered last.
    Again,
}

impl Conversation {
    fn occasion(&self, pattern: &OutputPattern) -> Option<Occasion> {
        let answers = |input: &usize| pattern.after.contains(input);
        if pattern.after.is_empty() {
            return Some(Occasion::Unprompted);
        }
        match self.unanswered.iter().position(answers) {
            Some(0) => Some(Occasion::Oldest),
            Some(position) => Some(Occasion::Later(position)),
            None => self.last_answered.filter(answers).map(|_| Occasion::Again),
        }
    }
}

enum Reading {
    Output(Message, Occasion),
    /// Some pattern goes on past these lines.
    Incomplete,
    /// With the reason, if a pattern matched but for a value.
    Unknown(Option<String>),
}

impl Wire {
    /// Silence stands for a line that is ignored, or is only a part of a reply.
    pub fn decode(
        &mut self,
        channel: usize,
        line: &str,
        is_utf8: bool,
        symbols: &mut Symbols,
    ) -> Result<Observed, LinkError> {
        let earlier = std::mem::take(&mut self.conversations[channel].lines);
        let lines: Vec<_> = earlier.iter().map(String::as_str).chain([line]).collect();
        let reading =
            if is_utf8 { self.read(channel, &lines, symbols)? } else { Reading::Unknown(None) };
        let ignored = self.rules.ignored.iter().filter(|pattern| pattern.begins_with(&lines));
        let shortest_ignored = ignored.map(|pattern| pattern.length()).min();
        let conversation = &mut self.conversations[channel];
        let reason = match reading {
            Reading::Output(message, occasion) => {
                conversation.last_answered = match occasion {
                    Occasion::Oldest => conversation.unanswered.pop_front(),
                    Occasion::Later(position) => conversation.unanswered.remove(position),
                    Occasion::Unprompted | Occasion::Again => conversation.last_answered,
                };
                return Ok(Observed::Message(message));
            }
            Reading::Unknown(_) if shortest_ignored == Some(lines.len()) => {
                return Ok(Observed::Silence);
            }
            Reading::Unknown(reason) if shortest_ignored.is_none() => reason,
            Reading::Unknown(_) | Reading::Incomplete => {
                conversation.lines = earlier;
                conversation.lines.push(line.into());
                return Ok(Observed::Silence);
            }
        };
        if earlier.is_empty() && line.trim().is_empty() {
            return Ok(Observed::Silence);
        }
        let why = match reason {
            _ if !is_utf8 => "which is not UTF-8".into(),
            Some(reason) => format!("which is not an output: {reason}"),
            None => "which is not an output".into(),
        };
        Ok(Observed::Misbehaviour(format!("printed `{}`, {why}", excerpt(&lines.join("\n")))))
    }

    fn read(
        &self,
        channel: usize,
        lines: &[&str],
        symbols: &mut Symbols,
    ) -> Result<Reading, LinkError> {
        let (mut found, mut incomplete, mut reason) = (Vec::new(), false, None);
        for pattern in &self.rules.outputs {
            if pattern.channel.is_some_and(|own| own != channel) {
                continue;
            }
            let Some(occasion) = self.conversations[channel].occasion(pattern) else { continue };
            if !pattern.lines.begins_with(lines) {
                continue;
            } else if pattern.lines.length() > lines.len() {
                incomplete = true;
                continue;
            }
            match pattern.message(lines, symbols) {
                Ok(message) => {
                    found.push(((occasion, Reverse(pattern.lines.literal)), message));
                }
                Err(why) => reason = Some(why),
            }
        }
        found.sort_by_key(|(rank, _)| *rank);
        if let Some((rank, message)) = found.first() {
            let Reverse(literal) = rank.1;
            let mut closer = self.rules.ignored.iter().filter(|pattern| pattern.literal > literal);
            if closer.any(|pattern| pattern.length() == lines.len() && pattern.begins_with(lines)) {
                return Ok(Reading::Unknown(None));
            }
            return match found.iter().find(|(own, other)| own == rank && other != message) {
                Some((_, other)) => Err(self.ambiguity(lines, [message, other], symbols)),
                None => Ok(Reading::Output(message.clone(), rank.0)),
            };
        }
        Ok(match lines {
            _ if incomplete => Reading::Incomplete,
            [line] if reason.is_none() => self.read_plain(line, symbols),
            _ => Reading::Unknown(reason),
        })
    }

    fn read_plain(&self, line: &str, symbols: &mut Symbols) -> Reading {
        let is_plain = |action: usize| {
            self.alphabet.action(action).direction == Direction::Output
                && !self.rules.is_mapped[action]
        };
        Reading::Unknown(match self.alphabet.parse_printed(line, symbols) {
            Ok(message) if is_plain(message.action) => {
                return Reading::Output(message, Occasion::Unprompted);
            }
            Err(
                MessageError::Malformed { action, reason }
                | MessageError::OutsideType { action, reason },
            ) if is_plain(action) => Some(reason),
            Err(MessageError::UnknownAction { suggestion: Some(name), .. })
                if self.alphabet.find(&name).is_ok_and(is_plain) =>
            {
                Some(format!("the nearest is `{name}`"))
            }
            _ => None,
        })
    }

    /// A guess could fail a correct program.
    fn ambiguity(&self, lines: &[&str], readings: [&Message; 2], symbols: &Symbols) -> LinkError {
        let [one, other] = readings
            .map(|message| self.alphabet.action(message.action).to_line(&message.values, symbols));
        LinkError::Setup(format!(
            "`{}` can be read as `{one}` or as `{other}`: tell the patterns apart with `after` \
             or `on`",
            excerpt(&lines.join("\n"))
        ))
    }
}
