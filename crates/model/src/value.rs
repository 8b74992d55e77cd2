//! Writing values: as JSON, and as the words of a line.

use serde_json::Value;

use crate::time::format_seconds;
use crate::{Action, Symbols, Type};

impl Type {
    /// The value in the first slots, as JSON. A duration is a number of seconds.
    pub fn to_json(&self, slots: &[i64], symbols: &Symbols) -> String {
        let list = |element: &Type, slots: &[i64], count: usize| {
            let item = |index| element.to_json(&slots[index * element.width()..], symbols);
            format!("[{}]", (0..count).map(item).collect::<Vec<_>>().join(","))
        };
        match self {
            Self::Bool => (slots[0] != 0).to_string(),
            Self::Int { .. } => slots[0].to_string(),
            Self::Duration => format_seconds(slots[0]),
            Self::Enum(names) => quoted(&names.variants[slots[0] as usize]),
            Self::Text | Self::Opaque(_) => match symbols.text(slots[0]) {
                Some(text) => match text.strip_prefix(Symbols::JSON) {
                    Some(json) if *self != Self::Text => json.into(),
                    _ => quoted(text),
                },
                // A solver's witness: any value that is not in use.
                None => quoted(&format!("new-{}", slots[0])),
            },
            Self::Record(record) => {
                let mut rest = slots;
                let fields = record.fields.iter().map(|(name, ty)| {
                    let field = format!("{}:{}", quoted(name), ty.to_json(rest, symbols));
                    rest = &rest[ty.width()..];
                    field
                });
                format!("{{{}}}", fields.collect::<Vec<_>>().join(","))
            }
            Self::Array(element, length) => list(element, slots, *length as usize),
            Self::Optional(_) if slots[0] == 0 => "null".into(),
            Self::Optional(value) => value.to_json(&slots[1..], symbols),
            Self::Queue(element, _) | Self::Set(element, _) => {
                list(element, &slots[1..], slots[0] as usize)
            }
        }
    }

    /// The value as on a line: a bare word for an enum, otherwise JSON.
    pub fn to_word(&self, slots: &[i64], symbols: &Symbols) -> String {
        match self {
            Self::Enum(names) => names.variants[slots[0] as usize].clone(),
            Self::Optional(value) if slots[0] != 0 => value.to_word(&slots[1..], symbols),
            _ => self.to_json(slots, symbols),
        }
    }
}

impl Action {
    /// Each parameter's type, with its slots among `values`.
    pub fn arguments<'a>(
        &'a self,
        mut values: &'a [i64],
    ) -> impl Iterator<Item = (&'a Type, &'a [i64])> {
        self.parameters.iter().map(move |parameter| {
            let (own, rest) = values.split_at(parameter.ty.width());
            values = rest;
            (&parameter.ty, own)
        })
    }

    /// The action as on a line, such as `refuse Expired`.
    pub fn to_line(&self, values: &[i64], symbols: &Symbols) -> String {
        let append =
            |line: String, (ty, slots): (&Type, _)| line + " " + &ty.to_word(slots, symbols);
        self.arguments(values).fold(self.name.clone(), append)
    }

    /// The values as a JSON array.
    pub fn to_json_arguments(&self, values: &[i64], symbols: &Symbols) -> String {
        let items: Vec<_> =
            self.arguments(values).map(|(ty, slots)| ty.to_json(slots, symbols)).collect();
        format!("[{}]", items.join(","))
    }
}

fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}
