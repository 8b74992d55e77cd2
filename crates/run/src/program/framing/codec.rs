//! The user's own program, which turns lines into bytes and back.

use std::cell::RefCell;

use tioco_formats::excerpt;

use super::{Cut, Frame};
use crate::LinkError;
use crate::program::assistant::Assistant;

pub(in crate::program) struct Codec(pub RefCell<Assistant>);

impl Codec {
    pub(super) fn begin(&self) -> Result<(), LinkError> {
        self.ask("open", "`ok`", |answer| (answer == "ok").then_some(()))
    }

    pub(super) fn wrap(&self, frame: &Frame, out: &mut Vec<u8>) -> Result<(), LinkError> {
        let request = format!("encode {}", frame.text());
        let read = |answer: &str| hex::decode(answer.replace(' ', "")).ok();
        out.extend(self.ask(&request, "bytes in hex", read)?);
        Ok(())
    }

    pub(super) fn cut(&self, bytes: &[u8], frame: &mut Frame) -> Result<Cut, LinkError> {
        let request = format!("decode {}", hex::encode(bytes));
        self.ask(&request, "`more`, `bad REASON`, or a count of its bytes and a line", |answer| {
            match answer.split_once(' ').unwrap_or((answer, "")) {
                ("more", "") => Some(Cut::TooFew),
                ("bad", why) => {
                    Some(Cut::Malformed(format!("the codec rejects: {}", excerpt(why))))
                }
                (count, line) => {
                    frame.body.extend(line.as_bytes());
                    count.parse().ok().filter(|own| (1..=bytes.len()).contains(own)).map(Cut::Frame)
                }
            }
        })
    }

    /// A broken codec says nothing about the program, so it is an error of the set-up.
    fn ask<T>(
        &self,
        request: &str,
        wanted: &str,
        read: impl FnOnce(&str) -> Option<T>,
    ) -> Result<T, LinkError> {
        let answer = self.0.borrow_mut().ask(request)?;
        read(&answer).ok_or_else(|| {
            let [request, answer] = [request, &answer].map(excerpt);
            LinkError::Setup(format!(
                "the codec answered `{request}` with `{answer}`, not {wanted}"
            ))
        })
    }
}
