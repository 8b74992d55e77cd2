//! The rules of a wire mapping, as a project file has them.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct InputRule {
    pub send: Option<String>,
    /// A binary layout, instead of `send`.
    pub bytes: Option<String>,
    pub topic: Option<Scalar>,
    pub request: Option<Scalar>,
    pub status: Option<Scalar>,
    pub headers: BTreeMap<String, Scalar>,
    /// The connection; by default, the first.
    pub on: Option<String>,
    /// It opens the connection first.
    pub open: bool,
    /// It closes the connection afterwards.
    pub close: bool,
}

/// Also a pattern of `ready`, `ignore` or `reset.expect`, which lacks the keys from `on` down.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OutputRule {
    #[serde(rename = "match")]
    pub template: Option<String>,
    pub regex: Option<String>,
    pub bytes: Option<String>,
    /// Templates for fields of the body, by path.
    pub json: BTreeMap<String, Scalar>,
    pub topic: Option<Scalar>,
    pub request: Option<Scalar>,
    pub status: Option<Scalar>,
    pub headers: BTreeMap<String, Scalar>,
    /// The connection; by default, any.
    pub on: Option<String>,
    /// The inputs that this output answers.
    pub after: OneOrMany<String>,
    /// Parameters that the pattern implies rather than shows, written as on a line.
    pub values: BTreeMap<String, String>,
    /// It stands for the program's opening of the connection.
    pub opened: bool,
    pub closed: bool,
}

impl InputRule {
    /// Everything that can have holes.
    pub(super) fn all_text(&self) -> String {
        let fields = [&self.topic, &self.request, &self.status].into_iter().flatten();
        let fields = fields.chain(self.headers.values()).map(|own| &*own.0);
        self.send.iter().chain(&self.bytes).map(|own| &**own).chain(fields).collect()
    }
}

impl OutputRule {
    pub(super) fn all_text(&self) -> String {
        let fields = [&self.topic, &self.request, &self.status].into_iter().flatten();
        let fields = fields.chain(self.headers.values()).chain(self.json.values());
        let bodies = [&self.template, &self.regex, &self.bytes].into_iter().flatten();
        bodies.chain(fields.map(|own| &own.0)).map(|own| &**own).collect()
    }
}

impl From<String> for InputRule {
    fn from(send: String) -> Self {
        Self { send: Some(send), ..Self::default() }
    }
}

impl From<String> for OutputRule {
    fn from(template: String) -> Self {
        Self { template: Some(template), ..Self::default() }
    }
}

/// A text that may be written as a number or a bool, as a status or a port often is.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "Written")]
pub struct Scalar(pub String);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string, an integer or a bool")]
enum Written {
    Text(String),
    Integer(i64),
    Bool(bool),
}

impl From<Written> for Scalar {
    fn from(written: Written) -> Self {
        Self(match written {
            Written::Text(text) => text,
            Written::Integer(number) => number.to_string(),
            Written::Bool(truth) => truth.to_string(),
        })
    }
}

impl std::ops::Deref for Scalar {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// Written as a string, a table or a list of these. Unlike an untagged enum, it keeps the
/// messages about unknown keys.
#[derive(Clone, Debug)]
pub struct OneOrMany<T>(pub Vec<T>);

impl<T> Default for OneOrMany<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de> + From<String>> Deserialize<'de> for OneOrMany<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(OneOrManyVisitor(PhantomData))
    }
}

struct OneOrManyVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de> + From<String>> Visitor<'de> for OneOrManyVisitor<T> {
    type Value = OneOrMany<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string, a table or a list")
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(OneOrMany(vec![text.to_string().into()]))
    }

    fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<Self::Value, M::Error> {
        Ok(OneOrMany(vec![T::deserialize(MapAccessDeserializer::new(map))?]))
    }

    fn visit_seq<S: SeqAccess<'de>>(self, mut list: S) -> Result<Self::Value, S::Error> {
        let mut all = Vec::new();
        while let Some(OneOrMany(items)) = list.next_element()? {
            all.extend(items);
        }
        Ok(OneOrMany(all))
    }
}
