//! The tester's own publications, which a broker sends back if a filter covers their topic.

use hashbrown::HashMap;

use super::Settings;
use super::connection::Connection;
use super::framing::{Frame, Framing};
use super::transport::covers;
use super::wire::Outgoing;

pub(super) struct Echoes {
    filters: Vec<String>,
    /// How many copies are yet to come, by connection, topic and payload.
    due: HashMap<(usize, String, Vec<u8>), usize>,
}

impl Echoes {
    pub fn new(settings: &Settings) -> Self {
        let filters = settings.mqtt.iter().flat_map(|own| own.subscribe.0.clone()).collect();
        Self { filters, due: HashMap::new() }
    }

    pub fn clear(&mut self) {
        self.due.clear();
    }

    /// Every connection to the same broker gets a copy.
    pub fn expect(&mut self, outgoing: &Outgoing, connections: &[Connection]) {
        let sender = &connections[outgoing.connection];
        let Framing::Mqtt(usual) = &sender.framing else { return };
        for frame in &outgoing.frames {
            let topic = frame.field(Frame::TOPIC).or(usual.as_deref()).unwrap_or_default();
            if self.filters.iter().any(|filter| covers(filter, topic)) {
                for (index, _) in
                    connections.iter().enumerate().filter(|(_, own)| own.address == sender.address)
                {
                    *self.due.entry((index, topic.into(), frame.body.clone())).or_default() += 1;
                }
            }
        }
    }

    /// Tells whether the frame is a copy that was due, and counts it off.
    pub fn take(&mut self, connection: usize, frame: &Frame) -> bool {
        let Some(topic) = frame.field(Frame::TOPIC) else { return false };
        let key = (connection, topic.to_string(), frame.body.clone());
        let Some(count) = self.due.remove(&key) else { return false };
        self.due.extend((count > 1).then_some((key, count - 1)));
        true
    }
}
