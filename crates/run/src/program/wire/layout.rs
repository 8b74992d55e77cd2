//! Binary layouts such as `30 varint( u16('door') {n:u8} )`.

use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;
use tioco_model::{Symbols, Type};

use super::hole::Hole;
use super::template::{Piece, Scope};
use crate::program::framing::Integer;

const MAX_DEPTH: usize = 32;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let token = r#"\w+\(|\)|'[^']*'|"[^"]*"|\{[^{}]*\}|\w+|\S"#;
    Regex::new(token).expect("a valid regex")
});

pub(in crate::program) struct Layout(Vec<Part>);

enum Part {
    Bytes(Vec<u8>),
    /// Without a hole, any values.
    Integers(Integer, Count, Option<Hole>),
    /// All that is left of the group. Without a hole, any bytes.
    Rest(Option<Hole>),
    /// Its length comes first.
    Group(Integer, Layout),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Count {
    One,
    List(usize),
    /// As many as are left in the group.
    Rest,
}

enum Misfit {
    TooFew,
    Wrong,
}

type Captures<'a> = Vec<(&'a Hole, Option<String>)>;

impl Layout {
    pub(super) fn new(text: &str, scope: &Scope) -> Result<Self, String> {
        Self::parse(&mut TOKEN.find_iter(text).map(|token| token.as_str()), scope, 0)
    }

    fn parse(
        tokens: &mut dyn Iterator<Item = &str>,
        scope: &Scope,
        depth: usize,
    ) -> Result<Self, String> {
        let mut layout = Self(Vec::new());
        loop {
            let token = match (tokens.next(), depth) {
                (None, 0) | (Some(")"), 1..) => return Ok(layout),
                (None, _) => return Err("a `(` is not closed".into()),
                (_, MAX_DEPTH..) => return Err(format!("groups nest over {MAX_DEPTH} deep")),
                (Some(token), _) if layout.is_open_ended() => {
                    return Err(format!(
                        "`{token}` follows a hole that takes all that is left; give that a length, \
                         as in `u8({{name}})`"
                    ));
                }
                (Some(token), _) => token,
            };
            let inside = token.get(1..token.len() - 1).filter(|_| token.len() > 1);
            layout.0.push(match (token.as_bytes()[0], inside) {
                (b'\'' | b'"', Some(text)) => Part::Bytes(quoted(text, scope)?),
                (b'{', Some(secret)) if secret.starts_with('$') => {
                    Part::Bytes(quoted(token, scope)?)
                }
                (b'{', Some(hole)) => Part::of_hole(hole, scope)?,
                _ if let Some(length) = token.strip_suffix('(').filter(|own| !own.is_empty()) => {
                    Part::Group(Integer::named(length)?, Self::parse(tokens, scope, depth + 1)?)
                }
                _ => Part::Bytes(hex::decode(token.trim_start_matches("0x")).map_err(|_| {
                    format!("`{token}` is not bytes in hex, a quoted text, a hole or a group")
                })?),
            });
        }
    }

    /// Whether only the end of the message tells where it ends.
    pub(super) fn is_open_ended(&self) -> bool {
        matches!(self.0.last(), Some(Part::Rest(_) | Part::Integers(_, Count::Rest, _)))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn parts(&self) -> Vec<&Part> {
        let flat = self.0.iter().flat_map(|part| match part {
            Part::Group(_, inner) => inner.parts(),
            _ => vec![part],
        });
        flat.collect()
    }

    /// `None` stands for `{_}`.
    pub(super) fn holes(&self) -> impl Iterator<Item = Option<&Hole>> {
        self.parts().into_iter().filter_map(|part| match part {
            Part::Integers(.., hole) | Part::Rest(hole) => Some(hole.as_ref()),
            _ => None,
        })
    }

    /// How many bytes are fixed.
    pub(super) fn literal(&self) -> usize {
        let fixed = |part: &Part| if let Part::Bytes(bytes) = part { bytes.len() } else { 0 };
        self.parts().into_iter().map(fixed).sum()
    }

    pub(super) fn write(&self, values: &[i64], symbols: &Symbols) -> Result<Vec<u8>, String> {
        let mut out = Vec::new();
        for part in &self.0 {
            match part {
                Part::Bytes(bytes) => out.extend(bytes),
                Part::Rest(Some(hole)) => out.extend(hole.write(values, symbols)?.bytes()),
                Part::Integers(integer, _, Some(hole)) => {
                    let written = hole.write(values, symbols)?;
                    for number in written.split(['[', ',', ']']).filter(|own| !own.is_empty()) {
                        let whole = number.parse().map_err(|_| format!("`{number}` is no integer"));
                        integer.write(whole?, &mut out)?;
                    }
                }
                Part::Group(length, inner) => {
                    let inner = inner.write(values, symbols)?;
                    length.write(inner.len() as i128, &mut out)?;
                    out.extend(inner);
                }
                Part::Rest(None) | Part::Integers(.., None) => unreachable!("refused in an input"),
            }
        }
        Ok(out)
    }

    /// What each hole holds, if the layout fits all of `bytes`.
    pub(super) fn captures(&self, bytes: &[u8]) -> Option<Captures<'_>> {
        let mut found = Vec::new();
        matches!(self.read(bytes, &mut found), Ok([])).then_some(found)
    }

    /// The length of the shortest message that `bytes` begin with; `None` if more may make one.
    /// Bytes that fit no layout are one message, for the wire to refuse.
    pub fn shortest(layouts: &[Rc<Self>], bytes: &[u8]) -> Option<usize> {
        let fits: Vec<_> = layouts.iter().map(|own| own.read(bytes, &mut Vec::new())).collect();
        let is_hopeless = fits.iter().all(|fit| matches!(fit, Err(Misfit::Wrong)));
        let lengths = fits.iter().flatten().map(|rest| bytes.len() - rest.len());
        lengths.min().or(is_hopeless.then_some(bytes.len()))
    }

    /// Gives what follows.
    fn read<'a, 'b>(
        &'a self,
        mut rest: &'b [u8],
        found: &mut Captures<'a>,
    ) -> Result<&'b [u8], Misfit> {
        for part in &self.0 {
            match part {
                Part::Bytes(own) => {
                    let misfit = if own.starts_with(rest) { Misfit::TooFew } else { Misfit::Wrong };
                    rest = rest.strip_prefix(&own[..]).ok_or(misfit)?;
                }
                Part::Rest(hole) => {
                    let text = str::from_utf8(std::mem::take(&mut rest));
                    for hole in hole.iter() {
                        found.push((hole, Some(text.or(Err(Misfit::Wrong))?.into())));
                    }
                }
                Part::Integers(integer, count, hole) => {
                    let text = count.read(*integer, &mut rest).ok_or(Misfit::TooFew)?;
                    found.extend(hole.as_ref().map(|hole| (hole, Some(text))));
                }
                Part::Group(length, inner) => {
                    let (length, after) = length.read(rest).ok_or(Misfit::TooFew)?;
                    let length = usize::try_from(length).or(Err(Misfit::Wrong))?;
                    let own;
                    (own, rest) = after.split_at_checked(length).ok_or(Misfit::TooFew)?;
                    found.extend(inner.captures(own).ok_or(Misfit::Wrong)?);
                }
            }
        }
        Ok(rest)
    }
}

impl Count {
    /// Takes the integers, and writes them as JSON.
    fn read(self, integer: Integer, rest: &mut &[u8]) -> Option<String> {
        let mut numbers = Vec::new();
        while match self {
            Self::One => numbers.is_empty(),
            Self::List(count) => numbers.len() < count,
            Self::Rest => !rest.is_empty(),
        } {
            let value;
            (value, *rest) = integer.read(rest)?;
            numbers.push(value.to_string());
        }
        Some(if self == Self::One { numbers.concat() } else { format!("[{}]", numbers.join(",")) })
    }
}

impl Part {
    /// `name`, `name:integer` or `name:integer:unit`.
    fn of_hole(text: &str, scope: &Scope) -> Result<Self, String> {
        let mut words = text.splitn(3, ':').map(str::trim);
        let name = words.next().unwrap_or_default();
        let (integer, unit) = (words.next().map(Integer::named).transpose()?, words.next());
        let Some(integer) = integer else {
            return match (name, scope.index(name)) {
                ("_", _) => Ok(Self::Rest(None)),
                (_, Some(value)) => Ok(Self::Bytes(value.into())),
                _ => match scope.hole(name, Some("raw"))? {
                    hole if hole.is_text() => Ok(Self::Rest(Some(hole.with_line_breaks()))),
                    _ => Err(format!("`{name}` needs a size, as in `{{{name}:u8}}`")),
                },
            };
        };
        if name == "_" {
            return Ok(Self::Integers(integer, Count::One, None));
        } else if let Some(value) = scope.index(name) {
            let (number, mut bytes) = (value.parse(), Vec::new());
            integer.write(number.map_err(|_| format!("`{value}` is no integer"))?, &mut bytes)?;
            return Ok(Self::Bytes(bytes));
        }
        let hole = scope.hole(name, unit)?;
        let is_integer = |element: &Type| matches!(element, Type::Int { .. });
        let count = match hole.ty() {
            Type::Duration if unit.is_none() => {
                return Err(format!("`{name}` needs a unit, as in `{{{name}:u32:ms}}`"));
            }
            Type::Bool | Type::Int { .. } | Type::Duration | Type::Enum(_) => Count::One,
            Type::Array(element, count) if is_integer(element) => Count::List(*count as usize),
            Type::Queue(element, _) if is_integer(element) => Count::Rest,
            other => {
                return Err(format!("`{name}` is {other}, which cannot be written as integers"));
            }
        };
        Ok(Self::Integers(integer, count, Some(hole.numbered()?)))
    }
}

fn quoted(text: &str, scope: &Scope) -> Result<Vec<u8>, String> {
    let literal = |piece| match piece {
        Piece::Literal(text) => Ok(text),
        _ => Err(format!("in `{text}`, a parameter's hole must stand outside the quotes")),
    };
    let pieces = scope.pieces(text, None)?.into_iter().map(literal);
    pieces.collect::<Result<String, _>>().map(String::into_bytes)
}
