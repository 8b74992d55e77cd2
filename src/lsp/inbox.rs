//! The messages that have come and are not yet served, where a later one can overrule an earlier.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::sync::mpsc::{self, Receiver};

use lsp_server::{Message, RequestId};
use serde_json::{Value, json};

pub struct Inbox {
    incoming: Receiver<io::Result<Message>>,
    waiting: VecDeque<io::Result<Message>>,
}

impl Inbox {
    pub fn of_standard_input() -> Self {
        let (sender, incoming) = mpsc::channel();
        std::thread::spawn(move || {
            let mut input = io::stdin().lock();
            std::iter::from_fn(|| Message::read(&mut input).transpose())
                .take_while(|read| {
                    read.as_ref().err().is_none_or(|it| it.kind() == ErrorKind::InvalidData)
                })
                .try_for_each(|read| sender.send(read).ok())
        });
        Self { incoming, waiting: VecDeque::new() }
    }

    /// An error is a message that cannot be read. `None` once the input has ended.
    pub fn next(&mut self) -> Option<io::Result<Message>> {
        self.waiting.pop_front().or_else(|| self.incoming.recv().ok())
    }

    pub fn is_cancelled(&mut self, id: &RequestId) -> bool {
        self.notifications("$/cancelRequest").any(|parameters| parameters["id"] == json!(id))
    }

    pub fn has_change(&mut self) -> bool {
        self.notifications("textDocument/didChange").next().is_some()
    }

    fn notifications(&mut self, method: &str) -> impl Iterator<Item = &Value> {
        self.waiting.extend(self.incoming.try_iter());
        self.waiting.iter().filter_map(move |message| match message {
            Ok(Message::Notification(it)) if it.method == method => Some(&it.params),
            _ => None,
        })
    }
}
