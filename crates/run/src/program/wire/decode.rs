//! Choosing the output that some lines stand for.

use std::cmp::Reverse;

use smallvec::SmallVec;
use tioco_formats::MessageError;
use tioco_model::{Direction, Message, Observed, Symbols};

use super::rules::OutputPattern;
use super::{Conversation, Wire};
use crate::LinkError;
use crate::program::framing::Frame;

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
        (connection, lane): (usize, usize),
        line: &Frame,
        symbols: &mut Symbols,
    ) -> Result<Observed, LinkError> {
        if line.field(Frame::EVENT) == Some("opened") {
            *self.conversation(lane) = Conversation::default();
        }
        let earlier = std::mem::take(&mut self.conversation(lane).lines);
        let lines: SmallVec<[_; 4]> = earlier.iter().chain([line]).collect();
        let reading = self.read((connection, lane), &lines, symbols)?;
        let ignored = self.rules.ignored.iter().filter(|pattern| pattern.begins_with(&lines));
        let shortest_ignored = ignored.map(|pattern| pattern.length()).min();
        let conversation = &mut self.conversations[lane];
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
                drop(lines);
                conversation.lines = earlier;
                conversation.lines.push(line.clone());
                return Ok(Observed::Silence);
            }
        };
        if earlier.is_empty() && line.is_blank() {
            return Ok(Observed::Silence);
        }
        if let Some(event) = line.field(Frame::EVENT) {
            return Ok(Observed::Misbehaviour(format!("{event} the connection out of turn")));
        }
        let is_binary = self.rules.outputs.iter().any(|own| own.lines.layout.is_some());
        let why = match reason {
            Some(reason) => format!("which is not an output: {reason}"),
            None if !is_binary && !line.is_utf8() => "which is not UTF-8".into(),
            None => "which is not an output".into(),
        };
        let verb = if is_binary || !line.fields.is_empty() { "sent" } else { "printed" };
        Ok(Observed::Misbehaviour(format!("{verb} `{}`, {why}", show(&lines))))
    }

    fn read(
        &self,
        (connection, lane): (usize, usize),
        lines: &[&Frame],
        symbols: &mut Symbols,
    ) -> Result<Reading, LinkError> {
        let (mut found, mut incomplete, mut reason) = (Vec::new(), false, None);
        let is_utf8 = lines.iter().all(|line| line.is_utf8());
        let is_http_error = !lines[0].is_plain() && lines[0].field(Frame::STATUS).is_some();
        for pattern in &self.rules.outputs {
            let is_unfit = pattern.lines.is_textual() && !is_utf8
                || is_http_error && !pattern.lines.names_status();
            if is_unfit || !pattern.connections.contains(&connection) {
                continue;
            }
            let Some(occasion) = self.conversations[lane].occasion(pattern) else { continue };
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
            [line] if reason.is_none() && is_utf8 && line.is_plain() => {
                self.read_plain(&line.text(), symbols)
            }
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
    fn ambiguity(&self, lines: &[&Frame], readings: [&Message; 2], symbols: &Symbols) -> LinkError {
        let [one, other] = readings
            .map(|message| self.alphabet.action(message.action).to_line(&message.values, symbols));
        LinkError::Setup(format!(
            "`{}` can be read as `{one}` or as `{other}`: tell the patterns apart with `after` \
             or `on`",
            show(lines)
        ))
    }
}

fn show(frames: &[&Frame]) -> String {
    frames.iter().map(|frame| frame.show()).collect::<Vec<_>>().join("\\n")
}
