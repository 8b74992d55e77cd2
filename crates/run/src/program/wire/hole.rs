//! One parameter's place in a template, and how its value is spelt there.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::value::RawValue;
use tioco_formats::{excerpt, read_word};
use tioco_model::time::{UNITS, parse_decimal};
use tioco_model::{Nanos, Parameter, Symbols, Type, Values};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    /// As on a line, but a text is quoted only if it is no single word.
    Word,
    Json,
    Raw,
    /// The raw form, percent-encoded.
    Url,
    /// The length of the raw form, in bytes.
    Length,
    /// The model's number counts `model` nanoseconds, the wire's `wire`.
    Scaled {
        model: Nanos,
        wire: Nanos,
    },
}

pub(super) struct Hole {
    pub parameter: usize,
    name: String,
    ty: Type,
    first_slot: usize,
    format: Format,
    /// Each value of a bool or an enum: as the model spells it, and as the wire does.
    spellings: Vec<(String, String)>,
    may_break_lines: bool,
}

impl Hole {
    pub fn new(
        parameters: &[Parameter],
        parameter: usize,
        format: Option<&str>,
        spellings: &BTreeMap<String, String>,
    ) -> Result<Self, String> {
        let Parameter { name, ty } = parameters[parameter].clone();
        let format = parse_format(format, &ty).ok_or_else(|| {
            format!(
                "`{}` is not a format for `{name}`: write `json`, `raw`, `url`, `len`, a unit such as \
                 `ms` for a duration, or two such as `ms->s` for an integer",
                format.unwrap_or_default()
            )
        })?;
        let spellings = if format == Format::Json { Vec::new() } else { spell(&ty, spellings)? };
        let first_slot = parameters[..parameter].iter().map(|before| before.ty.width()).sum();
        Ok(Self { parameter, name, ty, first_slot, format, spellings, may_break_lines: false })
    }

    pub fn with_line_breaks(self) -> Self {
        Self { may_break_lines: true, ..self }
    }

    /// Spells each value of a bool or an enum as a number: the one given, or else its position.
    pub fn numbered(mut self) -> Result<Self, String> {
        let mut taken = Vec::new();
        for (position, (_, wire)) in self.spellings.iter_mut().enumerate() {
            let in_hex = wire.strip_prefix("0x").and_then(|own| i128::from_str_radix(own, 16).ok());
            let number = in_hex.or(wire.parse().ok()).unwrap_or(position as i128);
            if taken.contains(&number) {
                return Err(format!("two values of `{}` are both {number}", self.name));
            }
            taken.push(number);
            *wire = number.to_string();
        }
        Ok(self)
    }

    pub fn ty(&self) -> &Type {
        &self.ty
    }

    pub fn is_text(&self) -> bool {
        matches!(self.ty, Type::Text | Type::Opaque(_))
    }

    pub fn is_optional(&self) -> bool {
        matches!(self.ty, Type::Optional(_))
    }

    /// Whether its type has values beside `null` that can be given spellings.
    pub fn has_words(&self) -> bool {
        spellable(&self.ty).len() > usize::from(self.is_optional())
    }

    /// Makes a text's hole write and read its own quotes, and tells whether it is one.
    pub fn quote(&mut self) -> bool {
        let is_text = self.format == Format::Word && self.is_text();
        if is_text {
            self.format = Format::Json;
        }
        is_text
    }

    pub fn gives_value(&self) -> bool {
        self.format != Format::Length
    }

    /// What the hole can match, as a regex without groups.
    pub fn regex(&self) -> String {
        let choices: Vec<_> = self.spellings.iter().map(|(_, wire)| regex::escape(wire)).collect();
        match (self.format, &self.ty) {
            (Format::Length, _) => "[0-9]+".into(),
            (Format::Scaled { .. }, _) | (_, Type::Duration) => {
                r"-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?".into()
            }
            (_, Type::Int { .. }) => "[-+]?[0-9]+".into(),
            (_, Type::Bool | Type::Enum(_)) if !choices.is_empty() => choices.join("|"),
            (Format::Raw, _) => ".*?".into(),
            (Format::Url, _) => "[^/?&]*".into(),
            _ => r#""(?:[^"\\]|\\.)*"|.*?"#.into(),
        }
    }

    pub fn write(&self, values: &[i64], symbols: &Symbols) -> Result<String, String> {
        let slots = &values[self.first_slot..];
        let word = self.ty.to_word(slots, symbols);
        let spelling = self.spellings.iter().find(|(model, _)| *model == word);
        let raw = match spelling {
            Some((_, wire)) => wire.clone(),
            None => serde_json::from_str(&word).unwrap_or_else(|_| word.clone()),
        };
        Ok(match self.format {
            Format::Json => self.ty.to_json(slots, symbols),
            Format::Scaled { model, wire } => {
                decimal(i128::from(slots[0]) * i128::from(model), wire)
            }
            Format::Length => raw.len().to_string(),
            Format::Url => url_encoded(&raw),
            Format::Raw if !self.may_break_lines && raw.contains(['\r', '\n']) => {
                let (name, raw) = (&self.name, excerpt(&raw));
                return Err(format!("`{raw}` has a line break; `{{{name}:json}}` would escape it"));
            }
            Format::Raw => raw,
            Format::Word if spelling.is_some() || self.can_go_bare(&raw) => raw,
            Format::Word => word,
        })
    }

    /// Whether a text is one word, and reads back as itself without its quotes.
    fn can_go_bare(&self, text: &str) -> bool {
        let is_special = |c: char| c.is_whitespace() || c.is_control() || "\"'\\".contains(c);
        !text.is_empty()
            && !text.contains(is_special)
            && (self.ty == Type::Text || serde_json::from_str::<&RawValue>(text).is_err())
    }

    pub fn read(&self, text: &str, symbols: &mut Symbols) -> Result<Values, String> {
        let text = &*match self.format {
            Format::Url => percent_decode_str(text).decode_utf8_lossy(),
            _ => text.into(),
        };
        let quoted = || serde_json::Value::from(text).to_string();
        let spelt = self.spellings.iter().find(|(_, wire)| wire == text);
        let word = match (self.format, &self.ty) {
            (Format::Scaled { model, wire }, ty) => {
                let (sign, digits) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
                let read = parse_decimal(digits, wire).filter(|read| !read.inexact);
                let read = read.ok_or_else(|| format!("`{}` is no exact time", excerpt(text)))?;
                let unit = if *ty == Type::Duration { tioco_model::time::SECOND } else { model };
                decimal((sign * read.nanos).into(), unit)
            }
            _ if let Some((model, _)) = spelt => model.clone(),
            (Format::Raw | Format::Url, Type::Text | Type::Opaque(_)) => quoted(),
            (_, Type::Text) if serde_json::from_str::<String>(text).is_err() => quoted(),
            _ => text.into(),
        };
        let mut slots = Values::new();
        read_word(&self.ty, &word, symbols, &mut slots)
            .map_err(|reason| format!("for `{}`, {reason}", self.name))?;
        Ok(slots)
    }
}

pub(in crate::program) fn url_encoded(text: &str) -> String {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}

fn parse_format(format: Option<&str>, ty: &Type) -> Option<Format> {
    // Only powers of ten give exact decimals.
    let unit = |name| UNITS[..4].iter().find(|(own, _)| *own == name).map(|(_, unit)| *unit);
    Some(match (format, ty) {
        (None, _) => Format::Word,
        (Some("json"), _) => Format::Json,
        (Some("raw"), _) => Format::Raw,
        (Some("url"), _) => Format::Url,
        (Some("len"), _) => Format::Length,
        (Some(wire), Type::Duration) => Format::Scaled { model: 1, wire: unit(wire)? },
        (Some(units), Type::Int { .. }) => {
            let (model, wire) = units.split_once("->")?;
            Format::Scaled { model: unit(model)?, wire: unit(wire)? }
        }
        _ => return None,
    })
}

fn decimal(nanos: i128, unit: Nanos) -> String {
    let (sign, width) = (if nanos < 0 { "-" } else { "" }, unit.ilog10() as usize);
    let (whole, fraction) = (nanos.abs() / i128::from(unit), nanos.abs() % i128::from(unit));
    format!("{sign}{whole}.{fraction:0width$}").trim_end_matches('0').trim_end_matches('.').into()
}

/// The values of a type that can be given spellings: each plain, and qualified by its type.
pub(super) fn spellable(ty: &Type) -> Vec<[String; 2]> {
    let both = |word: &str| [word.into(), format!("{ty}.{word}")];
    match ty {
        Type::Bool => vec![both("false"), both("true")],
        Type::Enum(names) => names.variants.iter().map(|variant| both(variant)).collect(),
        Type::Optional(value) => [vec![both("null")], spellable(value)].concat(),
        _ => Vec::new(),
    }
}

fn spell(ty: &Type, given: &BTreeMap<String, String>) -> Result<Vec<(String, String)>, String> {
    let mut spellings = Vec::<(String, String)>::new();
    for [word, qualified] in spellable(ty) {
        let wire = given.get(&qualified).or(given.get(&word)).unwrap_or(&word).clone();
        if let Some((other, _)) = spellings.iter().find(|(_, taken)| *taken == wire) {
            return Err(format!("`{other}` and `{word}` are both spelt `{wire}`"));
        }
        spellings.push((word, wire));
    }
    Ok(spellings)
}
