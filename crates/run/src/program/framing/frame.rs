//! One message, without what delimits it.

use std::borrow::Cow;
use std::cell::OnceCell;

use serde_json::Value;
use tioco_formats::excerpt;

#[derive(Clone, Default)]
pub(in crate::program) struct Frame {
    pub body: Vec<u8>,
    /// HTTP headers, and the keys below.
    pub fields: Vec<(String, String)>,
    json: OnceCell<Option<Value>>,
}

impl Frame {
    pub const TOPIC: &str = ":topic";
    /// The method and the target.
    pub const REQUEST: &str = ":request";
    pub const STATUS: &str = ":status";
    /// `opened` or `closed`: what the program did to the connection.
    pub const EVENT: &str = ":event";

    pub fn of(body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..Self::default() }
    }

    pub fn with_fields(self, fields: Vec<(String, String)>) -> Self {
        Self { fields, ..self }
    }

    pub fn json(&self) -> Option<&Value> {
        self.json.get_or_init(|| serde_json::from_slice(&self.body).ok()).as_ref()
    }

    pub fn is_utf8(&self) -> bool {
        str::from_utf8(&self.body).is_ok()
    }

    pub fn is_blank(&self) -> bool {
        self.is_plain() && self.body.trim_ascii().is_empty() && self.field(Self::REQUEST).is_none()
    }

    pub fn clear(&mut self) {
        self.body.clear();
        self.fields.clear();
        self.json.take();
    }

    pub fn set(&mut self, key: &str, value: impl Into<String>) {
        self.fields.push((key.into(), value.into()));
    }

    pub fn field(&self, key: &str) -> Option<&str> {
        self.fields.iter().find(|(own, _)| own.eq_ignore_ascii_case(key)).map(|(_, value)| &**value)
    }

    /// The body without a final line break. What is not UTF-8 in it is replaced.
    pub fn text(&self) -> Cow<'_, str> {
        let body = self.body.strip_suffix(b"\r\n").or(self.body.strip_suffix(b"\n"));
        String::from_utf8_lossy(body.unwrap_or(&self.body))
    }

    /// Whether it says nothing beside its body, as far as the line protocol is concerned.
    pub fn is_plain(&self) -> bool {
        self.field(Self::EVENT).is_none()
            && self.field(Self::STATUS).is_none_or(|status| status.starts_with('2'))
    }

    /// Whether it is the head of an HTTP request whose sender waits before it sends the body.
    pub fn awaits_go_ahead(&self) -> bool {
        self.field(Self::REQUEST).is_some()
            && self.field("Expect").is_some_and(|own| own.eq_ignore_ascii_case("100-continue"))
    }

    pub fn show(&self) -> String {
        let own = self.fields.iter().filter(|(key, _)| key.starts_with(':'));
        let parts = own.map(|(_, value)| excerpt(value)).chain([show(&self.body)]);
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
    }
}

/// The start of some bytes: as text, or in hex if they are none.
pub(in crate::program) fn show(bytes: &[u8]) -> String {
    let is_binary = |letter: char| letter.is_control() && !letter.is_whitespace();
    match str::from_utf8(bytes) {
        Ok(text) if !text.contains(is_binary) => excerpt(text),
        _ => excerpt(&hex(&bytes[..bytes.len().min(64)])),
    }
}

pub(in crate::program) fn hex(bytes: &[u8]) -> String {
    bytes.chunks(1).map(hex::encode).collect::<Vec<_>>().join(" ")
}
