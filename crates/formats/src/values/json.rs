//! Values as JSON. Numbers are read from their digits, never through a float.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use smallvec::SmallVec;
use tioco_model::time::{MAX_DURATION, SECOND, Scaled, parse_decimal};
use tioco_model::{EnumType, Symbols, Type, Values, closest_name};

use super::{ValueError, excerpt};

/// How deeply an opaque value may nest.
const MAX_DEPTH: usize = 32;

type Items<'a> = SmallVec<[&'a RawValue; 8]>;
type Fields<'a> = BTreeMap<Text<'a>, &'a RawValue>;

/// A JSON string, borrowed unless it has escapes.
#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

/// Appends the slots of one value, in the canonical layout.
pub(crate) fn read(
    ty: &Type,
    json: &str,
    symbols: &mut Symbols,
    out: &mut Values,
) -> Result<(), ValueError> {
    let slot = match ty {
        Type::Bool => json.parse::<bool>().map_err(|_| malformed(json, ty))?.into(),
        Type::Int { lo, hi } => {
            let value = json.parse().or_else(|_| match number(json, 1, ty)? {
                Scaled { inexact: true, .. } => Err(outside(json, ty)),
                Scaled { nanos: whole, .. } => Ok(whole),
            })?;
            if value < *lo || value > *hi {
                return Err(outside(json, ty));
            }
            value
        }
        Type::Duration => match number(json, SECOND, ty)? {
            Scaled { inexact: true, .. } => {
                let reason = format!("`{}` is finer than a nanosecond", excerpt(json));
                return Err(ValueError::Malformed(reason));
            }
            Scaled { nanos: nanos @ 0..=MAX_DURATION, .. } => nanos,
            _ => return Err(outside(json, ty)),
        },
        Type::Enum(names) => variant(names, &parse::<Text>(json, ty)?.0)?,
        Type::Text => symbols.intern(&parse::<Text>(json, ty)?.0),
        Type::Opaque(_) if json.starts_with('"') => {
            opaque_string(&parse::<Text>(json, ty)?.0, symbols)
        }
        Type::Opaque(_) => {
            let text = canonical(json, MAX_DEPTH).ok_or_else(|| {
                ValueError::Malformed(format!(
                    "`{}` is not JSON nested at most {MAX_DEPTH} deep",
                    excerpt(json)
                ))
            })?;
            symbols.intern(&format!("{}{text}", Symbols::JSON))
        }
        _ => return read_compound(ty, json, symbols, out),
    };
    out.push(slot);
    Ok(())
}

fn read_compound(
    ty: &Type,
    json: &str,
    symbols: &mut Symbols,
    out: &mut Values,
) -> Result<(), ValueError> {
    let end = out.len() + ty.width();
    match ty {
        Type::Record(record) => {
            let mut fields = parse::<Fields>(json, ty)?;
            let mismatch = |what: String| ValueError::Malformed(format!("`{ty}` {what}"));
            for (name, field) in &record.fields {
                let raw = fields.remove(&Text(name.into()));
                let raw = raw.ok_or_else(|| mismatch(format!("needs the field `{name}`")))?;
                read(field, raw.get(), symbols, out)?;
            }
            if let Some((Text(name), _)) = fields.first_key_value() {
                return Err(mismatch(format!("has no field `{}`", excerpt(name))));
            }
        }
        Type::Optional(value) if json != "null" => {
            out.push(1);
            read(value, json, symbols, out)?;
        }
        Type::Array(element, room) | Type::Queue(element, room) => {
            let (items, room) = (parse::<Items>(json, ty)?, *room as usize);
            let is_queue = matches!(ty, Type::Queue(..));
            if items.len() > room || !is_queue && items.len() < room {
                return Err(outside(json, ty));
            }
            out.extend(is_queue.then_some(items.len() as i64));
            items.iter().try_for_each(|item| read(element, item.get(), symbols, out))?;
        }
        Type::Set(element, room) => {
            let mut members = std::collections::BTreeSet::new();
            for item in parse::<Items>(json, ty)? {
                let mut member = Values::new();
                read(element, item.get(), symbols, &mut member)?;
                members.insert(member);
                if members.len() > *room as usize {
                    return Err(outside(json, ty));
                }
            }
            out.push(members.len() as i64);
            out.extend(members.into_iter().flatten());
        }
        _ => {}
    }
    out.resize(end, 0);
    Ok(())
}

fn parse<'a, T: Deserialize<'a>>(json: &'a str, ty: &Type) -> Result<T, ValueError> {
    serde_json::from_str(json).map_err(|_| malformed(json, ty))
}

fn number(json: &str, unit: i64, ty: &Type) -> Result<Scaled, ValueError> {
    let (sign, digits) = json.strip_prefix('-').map_or((1, json), |digits| (-1, digits));
    match parse_decimal(digits, unit) {
        Some(scaled) => Ok(Scaled { nanos: sign * scaled.nanos, ..scaled }),
        None if digits.starts_with(|first: char| first.is_ascii_digit())
            && serde_json::from_str::<&RawValue>(json).is_ok() =>
        {
            Err(outside(json, ty))
        }
        None => Err(malformed(json, ty)),
    }
}

pub(super) fn variant(names: &EnumType, word: &str) -> Result<i64, ValueError> {
    let position = names.variants.iter().position(|variant| variant == word);
    position.map(|position| position as i64).ok_or_else(|| {
        let closest = closest_name(word, names.variants.iter().map(String::as_str));
        let hint = closest.map(|name| format!(" (did you mean `{name}`?)")).unwrap_or_default();
        ValueError::OutsideType(format!("`{}` is outside `{}`{hint}", excerpt(word), names.name))
    })
}

/// A string that starts like the marker of other JSON is itself stored as JSON.
pub(super) fn opaque_string(text: &str, symbols: &mut Symbols) -> i64 {
    if text.starts_with(Symbols::JSON) {
        symbols.intern(&format!("{}{}", Symbols::JSON, Value::from(text)))
    } else {
        symbols.intern(text)
    }
}

/// One spelling for equal values: no spaces, sorted keys, plain escapes. Numbers keep their digits.
fn canonical(json: &str, depth: usize) -> Option<String> {
    let inner = |raw: &RawValue| canonical(raw.get(), depth.checked_sub(1)?);
    Some(match json.bytes().next()? {
        b'"' => serde_json::from_str::<Value>(json).ok()?.to_string(),
        b'[' => {
            let items = serde_json::from_str::<Items>(json).ok()?.into_iter().map(inner);
            format!("[{}]", items.collect::<Option<Vec<_>>>()?.join(","))
        }
        b'{' => {
            let field = |(Text(key), raw)| Some(format!("{}:{}", Value::from(key), inner(raw)?));
            let fields = serde_json::from_str::<Fields>(json).ok()?.into_iter().map(field);
            format!("{{{}}}", fields.collect::<Option<Vec<_>>>()?.join(","))
        }
        _ => json.into(),
    })
}

pub(super) fn malformed(text: &str, ty: &Type) -> ValueError {
    ValueError::Malformed(format!("`{}` cannot be read as `{ty}`", excerpt(text)))
}

fn outside(text: &str, ty: &Type) -> ValueError {
    ValueError::OutsideType(format!("`{}` is outside `{ty}`", excerpt(text)))
}
