//! The operators and their meaning.

/// A binary operator on mathematical integers. Truth is non-zero; comparisons and logic yield
/// 0 or 1; bit operations are in two's complement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Add,
    Sub,
    Mul,
    /// Truncates towards zero; 0 for a zero divisor.
    Div,
    /// Has the sign of the dividend; 0 for a zero divisor.
    Rem,
    Min,
    Max,
    BitAnd,
    BitOr,
    BitXor,
    /// 0 for a count outside `0..=62`.
    Shl,
    /// Arithmetic; 0 for a count outside `0..=62`.
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    And,
    Or,
}

pub(crate) const MAX_SHIFT: i128 = 62;

impl Op {
    /// The result, unless it leaves `i128`.
    #[inline(always)]
    pub(crate) fn apply(self, a: i128, b: i128) -> Option<i128> {
        Some(match self {
            Op::Add => a.checked_add(b)?,
            Op::Sub => a.checked_sub(b)?,
            Op::Mul => a.checked_mul(b)?,
            Op::Div | Op::Rem if b == 0 => 0,
            Op::Div => a.checked_div(b)?,
            Op::Rem => a.wrapping_rem(b),
            Op::Min => a.min(b),
            Op::Max => a.max(b),
            Op::BitAnd => a & b,
            Op::BitOr => a | b,
            Op::BitXor => a ^ b,
            Op::Shl | Op::Shr if !(0..=MAX_SHIFT).contains(&b) => 0,
            Op::Shl => a.checked_mul(1 << b)?,
            Op::Shr => a >> b,
            Op::Eq => (a == b).into(),
            Op::Ne => (a != b).into(),
            Op::Lt => (a < b).into(),
            Op::Le => (a <= b).into(),
            Op::Gt => (a > b).into(),
            Op::Ge => (a >= b).into(),
            Op::And => (a != 0 && b != 0).into(),
            Op::Or => (a != 0 || b != 0).into(),
        })
    }

    pub(crate) fn yields_truth(self) -> bool {
        use Op::*;
        matches!(self, Eq | Ne | Lt | Le | Gt | Ge | And | Or)
    }

    pub(crate) fn is_idempotent(self) -> bool {
        use Op::*;
        matches!(self, Min | Max | BitAnd | BitOr | And | Or)
    }

    pub(crate) fn is_commutative(self) -> bool {
        use Op::*;
        self.is_idempotent() || matches!(self, Add | Mul | BitXor | Eq | Ne)
    }

    pub(crate) fn is_bitwise(self) -> bool {
        use Op::*;
        matches!(self, BitAnd | BitOr | BitXor | Shl | Shr)
    }
}
