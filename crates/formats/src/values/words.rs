//! Values as the words of a line.

use serde_json::value::RawValue;
use smallvec::SmallVec;
use tioco_model::time::parse_duration;
use tioco_model::{Symbols, Type, Values};

use super::{ValueError, excerpt, json};

/// Appends the slots of one value, written as on a line.
pub fn read_word(
    ty: &Type,
    word: &str,
    symbols: &mut Symbols,
    out: &mut Values,
) -> Result<(), ValueError> {
    let quoted = word.starts_with('"');
    let is_json = || serde_json::from_str::<&RawValue>(word).is_ok();
    let slot = match ty {
        Type::Bool if word.eq_ignore_ascii_case("true") => 1,
        Type::Bool if word.eq_ignore_ascii_case("false") => 0,
        Type::Duration if word.ends_with(char::is_alphabetic) => {
            parse_duration(word).map_err(|_| json::malformed(word, ty))?
        }
        Type::Duration => return json::read(ty, &word.replace(',', "."), symbols, out),
        Type::Enum(names) if !quoted => json::variant(names, word)?,
        Type::Text if !quoted => symbols.intern(word),
        Type::Opaque(_) if !quoted && !is_json() => json::opaque_string(word, symbols),
        Type::Optional(value) if word != "null" => {
            out.push(1);
            return read_word(value, word, symbols, out);
        }
        _ => return json::read(ty, word, symbols, out),
    };
    out.push(slot);
    Ok(())
}

/// An action's name, with its index if it has one, and the rest of the line.
pub(crate) fn split_name(line: &str) -> (&str, &str) {
    let line = line.trim();
    let mut in_index = false;
    let ends_name = |character: char| {
        in_index = character == '[' || in_index && character != ']';
        !in_index && character.is_whitespace()
    };
    line.split_once(ends_name).unwrap_or((line, ""))
}

/// Splits at spaces, except within JSON strings, arrays and objects.
pub(crate) fn split(text: &str) -> Result<SmallVec<[&str; 4]>, String> {
    let (mut words, mut rest) = (SmallVec::new(), text.trim());
    while !rest.is_empty() {
        let length = if rest.starts_with(['"', '[', '{']) {
            match serde_json::Deserializer::from_str(rest).into_iter::<&RawValue>().next() {
                Some(Ok(raw)) => raw.get().len(),
                _ => return Err(format!("`{}` is not valid JSON", excerpt(rest))),
            }
        } else {
            rest.find(char::is_whitespace).unwrap_or(rest.len())
        };
        words.push(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    Ok(words)
}
