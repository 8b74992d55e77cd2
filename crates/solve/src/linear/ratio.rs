//! Rationals whose operations give `None` on overflow.

/// In lowest terms, with a positive denominator and a numerator that can be negated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Ratio {
    pub numerator: i128,
    pub denominator: i128,
}

pub(super) fn gcd(a: i128, b: i128) -> i128 {
    let (mut a, mut b) = (a.abs(), b.abs());
    while b > 1 {
        (a, b) = (b, a % b);
    }
    if b == 1 { 1 } else { a }
}

/// Excludes the one value that cannot be negated.
pub(super) fn symmetric(value: Option<i128>) -> Option<i128> {
    value.filter(|&value| value != i128::MIN)
}

impl Ratio {
    pub fn whole(numerator: i128) -> Ratio {
        Ratio { numerator, denominator: 1 }
    }

    pub fn is_whole(self) -> bool {
        self.denominator == 1
    }

    pub fn floor(self) -> i128 {
        if self.is_whole() { self.numerator } else { self.numerator.div_euclid(self.denominator) }
    }

    pub fn ceil(self) -> i128 {
        self.floor() + i128::from(!self.is_whole())
    }

    pub fn negated(self) -> Ratio {
        Ratio { numerator: -self.numerator, ..self }
    }

    /// Of a ratio that is not zero.
    pub fn inverse(self) -> Ratio {
        Ratio {
            numerator: self.denominator * self.numerator.signum(),
            denominator: self.numerator.abs(),
        }
    }

    pub fn plus(self, other: Ratio) -> Option<Ratio> {
        if self.is_whole() && other.is_whole() {
            return symmetric(self.numerator.checked_add(other.numerator)).map(Ratio::whole);
        }
        let common = gcd(self.denominator, other.denominator);
        let left = self.numerator.checked_mul(other.denominator / common)?;
        let right = other.numerator.checked_mul(self.denominator / common)?;
        let sum = symmetric(left.checked_add(right))?;
        let shared = gcd(sum, common);
        Some(Ratio {
            numerator: sum / shared,
            denominator: (self.denominator / common).checked_mul(other.denominator / shared)?,
        })
    }

    pub fn times(self, other: Ratio) -> Option<Ratio> {
        if self.is_whole() && other.is_whole() {
            return symmetric(self.numerator.checked_mul(other.numerator)).map(Ratio::whole);
        }
        let (g, h) =
            (gcd(self.numerator, other.denominator), gcd(other.numerator, self.denominator));
        Some(Ratio {
            numerator: symmetric((self.numerator / g).checked_mul(other.numerator / h))?,
            denominator: (self.denominator / h).checked_mul(other.denominator / g)?,
        })
    }
}
