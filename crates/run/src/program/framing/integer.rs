//! Integers as bytes.

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::program) enum Integer {
    Fixed {
        bytes: usize,
        is_signed: bool,
        is_little_endian: bool,
    },
    /// Seven bits a byte, the lowest first, as in MQTT and Protocol Buffers.
    Variable,
}

impl Integer {
    const MAX_VARIABLE: usize = 10;

    pub fn named(name: &str) -> Result<Self, String> {
        let fixed = || {
            let is_little_endian = name.ends_with("le");
            let bare = name.strip_suffix("le").or(name.strip_suffix("be")).unwrap_or(name);
            let bits: usize = bare.strip_prefix(['u', 'i'])?.parse().ok()?;
            let is_signed = name.starts_with('i');
            let fits = bits.is_multiple_of(8) && (8..=64).contains(&bits);
            fits.then_some(Self::Fixed { bytes: bits / 8, is_signed, is_little_endian })
        };
        fixed().or((name == "varint").then_some(Self::Variable)).ok_or_else(|| {
            format!("`{name}` is not an integer such as `u8`, `i16`, `u32le` or `varint`")
        })
    }

    pub fn write(self, value: i128, out: &mut Vec<u8>) -> Result<(), String> {
        let start = out.len();
        match self {
            Self::Fixed { bytes, is_little_endian: true, .. } => {
                out.extend(&value.to_le_bytes()[..bytes])
            }
            Self::Fixed { bytes, .. } => out.extend(&value.to_be_bytes()[16 - bytes..]),
            Self::Variable => {
                let mut rest = value as u64;
                while rest > 0x7f {
                    out.push(rest as u8 | 0x80);
                    rest >>= 7;
                }
                out.push(rest as u8);
            }
        }
        match self.read(&out[start..]) {
            Some((read, _)) if read == value => Ok(()),
            _ => Err(format!("{value} does not fit its field")),
        }
    }

    /// The value and what follows it; `None` if there are too few bytes.
    pub fn read(self, from: &[u8]) -> Option<(i128, &[u8])> {
        match self {
            Self::Fixed { bytes, is_signed, is_little_endian } => {
                let (own, rest) = from.split_at_checked(bytes)?;
                let append = |value: i128, byte: &u8| value << 8 | i128::from(*byte);
                let value = match is_little_endian {
                    true => own.iter().rev().fold(0, append),
                    false => own.iter().fold(0, append),
                };
                let unused = if is_signed { 128 - 8 * bytes } else { 0 };
                Some((value << unused >> unused, rest))
            }
            Self::Variable => {
                let is_last = |at: &usize| from[*at] < 0x80 || at + 1 == Self::MAX_VARIABLE;
                let (own, rest) = from.split_at((0..from.len()).find(is_last)? + 1);
                let append = |value: i128, byte: &u8| value << 7 | i128::from(byte & 0x7f);
                Some((own.iter().rev().fold(0, append), rest))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Integer;

    #[test]
    fn integers_have_their_usual_bytes() {
        let written = |name, value| {
            let mut out = Vec::new();
            Integer::named(name).unwrap().write(value, &mut out).ok().map(|()| hex::encode(out))
        };
        for (name, value, expected) in [
            ("u16", 258, Some("0102")),
            ("u24le", 258, Some("020100")),
            ("i16le", -2, Some("feff")),
            ("varint", 321, Some("c102")),
            ("varint", 127, Some("7f")),
            ("u8", 256, None),
            ("i8", 128, None),
            ("u64", -1, None),
            ("varint", -1, None),
        ] {
            assert_eq!(written(name, value).as_deref(), expected, "{name} {value}");
        }
    }
}
