//! Times and durations as whole nanoseconds, read and written as exact decimals.

pub type Nanos = i64;

pub const MICROSECOND: Nanos = 1_000;
pub const MILLISECOND: Nanos = 1_000_000;
pub const SECOND: Nanos = 1_000_000_000;

/// The longest duration (about nine years); sums of a few of them stay exact in a zone.
pub const MAX_DURATION: Nanos = 1 << 58;

pub const UNITS: [(&str, Nanos); 6] = [
    ("ns", 1),
    ("us", MICROSECOND),
    ("ms", MILLISECOND),
    ("s", SECOND),
    ("min", 60 * SECOND),
    ("h", 3600 * SECOND),
];

/// A decimal number times a unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scaled {
    /// Rounded down.
    pub nanos: Nanos,
    /// Whether a fraction of a nanosecond was cut off.
    pub inexact: bool,
}

/// Reads an unsigned decimal such as `12`, `1.25` or `3e-4`, in the given unit, without a float.
pub fn parse_decimal(text: &str, unit: Nanos) -> Option<Scaled> {
    const KEPT: u128 = 10u128.pow(24);
    let (mut digits, mut exponent, mut inexact) = (0u128, 0i32, false);
    let (mut seen_digit, mut seen_point) = (false, false);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'0'..=b'9' if digits < KEPT => {
                digits = digits * 10 + u128::from(byte - b'0');
                exponent -= i32::from(seen_point);
                seen_digit = true;
            }
            b'0'..=b'9' => {
                exponent += i32::from(!seen_point);
                inexact |= byte != b'0';
            }
            b'.' if !seen_point => seen_point = true,
            b'e' | b'E' => {
                exponent = exponent.checked_add(text[at + 1..].parse().ok()?)?;
                break;
            }
            _ => return None,
        }
    }
    let product = digits.checked_mul(u128::try_from(unit).ok()?)?;
    let power = 10u128.checked_pow(exponent.unsigned_abs());
    let (nanos, rest) = match power {
        _ if exponent >= 0 => (product.checked_mul(power?)?, 0),
        // 64-bit division is several times faster, and covers nearly every timestamp.
        Some(power) if (product | power) >> 64 == 0 => {
            let (product, power) = (product as u64, power as u64);
            ((product / power).into(), (product % power).into())
        }
        Some(power) => (product / power, product % power),
        None => (0, product),
    };
    let nanos = Nanos::try_from(nanos).ok()?;
    seen_digit.then_some(Scaled { nanos, inexact: inexact || rest != 0 })
}

/// Reads a duration such as `1.5s` or `20 ms`; `0` needs no unit.
pub fn parse_duration(text: &str) -> Result<Nanos, String> {
    let text = text.trim();
    if text == "0" {
        return Ok(0);
    }
    let number = text.trim_end_matches(char::is_alphabetic);
    let name = text[number.len()..].to_lowercase().replace('µ', "u");
    let unit = UNITS.iter().find(|(unit, _)| *unit == name);
    match unit.and_then(|&(_, unit)| parse_decimal(number.trim_end(), unit)) {
        None => {
            Err(format!("`{text}` is not a duration: write a number and ns, us, ms, s, min or h"))
        }
        Some(Scaled { inexact: true, .. }) => Err(format!("`{text}` is finer than a nanosecond")),
        Some(Scaled { nanos, .. }) if nanos > MAX_DURATION => {
            Err(format!("`{text}` is longer than the limit of nine years"))
        }
        Some(Scaled { nanos, .. }) => Ok(nanos),
    }
}

/// Seconds as an exact decimal, such as `1.25`.
pub fn format_seconds(nanos: Nanos) -> String {
    decimal(nanos, SECOND)
}

/// An exact duration as the language spells it, such as `300ms` or `1.5s`.
pub fn format_duration(nanos: Nanos) -> String {
    let fits = |unit: Nanos| nanos.abs() >= unit && (unit <= SECOND || nanos % unit == 0);
    match UNITS.iter().rev().find(|&&(_, unit)| fits(unit)) {
        Some(&(name, unit)) => decimal(nanos, unit) + name,
        None => "0s".into(),
    }
}

fn decimal(nanos: Nanos, unit: Nanos) -> String {
    let sign = if nanos < 0 { "-" } else { "" };
    let (whole, fraction) = ((nanos / unit).abs(), (nanos % unit).abs());
    if fraction == 0 {
        return format!("{sign}{whole}");
    }
    let fraction = format!("{fraction:0width$}", width = unit.ilog10() as usize);
    format!("{sign}{whole}.{}", fraction.trim_end_matches('0'))
}

pub fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_are_exact() {
        let read = |text| parse_decimal(text, SECOND).map(|s| (s.nanos, s.inexact));
        assert_eq!(read("604800.000000001"), Some((604_800_000_000_001, false)));
        assert_eq!(read("1798910465.123456789"), Some((1_798_910_465_123_456_789, false)));
        assert_eq!(read("3e-4"), Some((300_000, false)));
        assert_eq!(read("1.5E+2"), Some((150 * SECOND, false)));
        assert_eq!(read("0.30000000000000004"), Some((300 * MILLISECOND, true)));
        assert_eq!(read("1.000000000000000000000000000000001"), Some((SECOND, true)));
        assert_eq!(read("1e-400"), Some((0, true)));
        for bad in ["", ".", "-1", "1.2.3", "e5", "1e", "1e400", "99999999999999999999"] {
            assert_eq!(read(bad), None, "{bad}");
        }
    }

    #[test]
    fn durations_round_trip() {
        for text in ["0s", "1ns", "1.5us", "300ms", "300.000001ms", "90s", "2min", "24h"] {
            assert_eq!(format_duration(parse_duration(text).unwrap()), text);
        }
        assert_eq!(parse_duration("20 MS"), Ok(20 * MILLISECOND));
        for bad in ["5", "0.5ns", "5 days", "999999h"] {
            assert!(parse_duration(bad).is_err(), "{bad}");
        }
    }
}
