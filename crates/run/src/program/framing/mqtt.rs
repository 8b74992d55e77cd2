//! Messages as MQTT publications, at QoS 0.

use bytes::BytesMut;
use mqttbytes::v4::{self, Packet, Publish};
use mqttbytes::{Error, QoS};

use super::{Cut, Frame, MAX_FRAME};
use crate::LinkError;

pub(super) fn wrap(frame: &Frame, usual: Option<&str>, out: &mut Vec<u8>) -> Result<(), String> {
    let topic = frame.field(Frame::TOPIC).or(usual);
    let topic = topic.ok_or("give the input a `topic`, or set `mqtt.publish`")?;
    if !mqttbytes::valid_topic(topic) || !(1..=0xffff).contains(&topic.len()) {
        return Err("that is no topic to publish to".into());
    }
    let (publish, mut packet) =
        (Publish::new(topic, QoS::AtMostOnce, &*frame.body), BytesMut::new());
    publish.write(&mut packet).map_err(|error| error.to_string())?;
    out.extend(packet);
    Ok(())
}

pub(super) fn cut(bytes: &[u8], frame: &mut Frame) -> Result<Cut, LinkError> {
    let read = mqttbytes::check(bytes.iter(), MAX_FRAME).and_then(|header| {
        let used = header.frame_length();
        Ok((v4::read(&mut bytes[..used].into(), MAX_FRAME)?, used))
    });
    match read {
        // The broker marks as retained only what it kept from before the subscription.
        Ok((Packet::Publish(publish), used)) if !publish.retain => {
            frame.body.extend(publish.payload);
            frame.set(Frame::TOPIC, publish.topic);
            Ok(Cut::Frame(used))
        }
        Ok((_, used)) => Ok(Cut::Skip(used)),
        Err(Error::InsufficientBytes(_)) => Ok(Cut::TooFew),
        Err(error) => Err(LinkError::Limit(format!("cannot read the broker's packet: {error}"))),
    }
}
