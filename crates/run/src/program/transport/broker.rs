//! A session with an MQTT broker.

use std::io::{self, ErrorKind};
use std::time::Instant;

use bytes::BytesMut;
use mqttbytes::v4::{
    self, Connect, ConnectReturnCode, Packet, Subscribe, SubscribeFilter, SubscribeReasonCode,
};
use mqttbytes::{Error, QoS};
use rustix::event::PollFlags;

use super::{Client, Role, Stream, Transport};
use crate::program::framing::MAX_FRAME;
use crate::program::secrets::Secrets;
use crate::program::{Mqtt, Patience};

pub(in crate::program) struct Broker {
    client: Client,
    /// CONNECT and SUBSCRIBE.
    greeting: [BytesMut; 2],
}

impl Broker {
    pub fn new(client: Client, mqtt: &Mqtt, secrets: &Secrets) -> Result<Self, String> {
        let fill = |text: &Option<String>| secrets.fill(text.as_deref().unwrap_or_default());
        // With an empty id the broker picks one, so testers do not displace each other.
        let mut connect = Connect { keep_alive: 0, ..Connect::new(fill(&mqtt.client_id)?) };
        match (&mqtt.username, &mqtt.password) {
            (None, Some(_)) => return Err("`mqtt.password` needs `mqtt.username`".into()),
            (None, None) => {}
            (name, password) => _ = connect.set_login(fill(name)?, fill(password)?),
        }
        let filters = &mqtt.subscribe.0;
        if filters.is_empty() {
            return Err("MQTT needs `mqtt.subscribe`: the topics that the program publishes".into());
        } else if let Some(filter) = filters.iter().find(|own| !mqttbytes::valid_filter(own)) {
            return Err(format!("`{filter}` is not a topic filter"));
        }
        let filters = widest(filters).map(|own| SubscribeFilter::new(own.clone(), QoS::AtMostOnce));
        let subscribe = Subscribe { pkid: 1, filters: filters.collect() };
        let mut greeting = [BytesMut::new(), BytesMut::new()];
        let written = connect.write(&mut greeting[0]).and(subscribe.write(&mut greeting[1]));
        written.map_err(|error| format!("in `mqtt`: {error}"))?;
        Ok(Self { client, greeting })
    }
}

impl Transport for Broker {
    fn role(&self) -> Role {
        Role::Medium
    }

    fn open(&self, patience: &Patience) -> io::Result<Stream> {
        let (mut stream, deadline) = (self.client.open(patience)?, patience.deadline());
        let refusal = |text: String| Err(io::Error::new(ErrorKind::PermissionDenied, text));
        for request in &self.greeting {
            patience.write(&mut stream, request)?;
            match answer(&mut stream, patience, deadline)? {
                Packet::ConnAck(ack) if ack.code != ConnectReturnCode::Success => {
                    return refusal(format!("the broker refuses the login: {:?}", ack.code));
                }
                Packet::SubAck(ack) if ack.return_codes.contains(&SubscribeReasonCode::Failure) => {
                    return refusal("the broker refuses a subscription".into());
                }
                _ => {}
            }
        }
        Ok(stream)
    }
}

/// A broker may send a copy of a message for each filter that it matches, so a filter that
/// another covers is left out.
fn widest(filters: &[String]) -> impl Iterator<Item = &String> {
    let is_covered = |own: &String| filters.iter().any(|other| other != own && covers(other, own));
    filters.iter().filter(move |own| !is_covered(own))
}

/// Whether the filter `wide` matches a topic, or all that another filter does.
pub(in crate::program) fn covers(wide: &str, narrow: &str) -> bool {
    if narrow.starts_with('$') && wide.starts_with(['#', '+']) {
        return false;
    }
    let mut levels = narrow.split('/');
    for level in wide.split('/') {
        match (level, levels.next()) {
            ("#", _) => return true,
            ("+", Some(other)) if other != "#" => {}
            (own, Some(other)) if own == other => {}
            _ => return false,
        }
    }
    levels.next().is_none()
}

/// Reads up to an acknowledgement, and no byte past it.
fn answer(stream: &mut Stream, patience: &Patience, deadline: Instant) -> io::Result<Packet> {
    let (mut buffer, mut byte) = (BytesMut::new(), [0]);
    loop {
        match v4::read(&mut buffer, MAX_FRAME) {
            Ok(packet @ (Packet::ConnAck(_) | Packet::SubAck(_))) => return Ok(packet),
            Ok(_) | Err(Error::InsufficientBytes(_)) => {}
            Err(error) => return Err(io::Error::other(format!("it is no MQTT broker: {error}"))),
        }
        patience.await_ready(stream.incoming(), PollFlags::IN, deadline)?;
        let count = stream.read(&mut byte)?.unwrap_or(0);
        buffer.extend_from_slice(&byte[..count]);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_filter_that_another_covers_is_left_out() {
        for (given, left) in [
            ("a/b a/# a a/+/c", "a/#"),
            ("+/b a/b a/b/c", "+/b a/b/c"),
            ("a/+ a/#", "a/#"),
            ("# $SYS/uptime x", "# $SYS/uptime"),
        ] {
            let given: Vec<_> = given.split(' ').map(String::from).collect();
            assert_eq!(super::widest(&given).cloned().collect::<Vec<_>>().join(" "), left);
        }
    }
}
