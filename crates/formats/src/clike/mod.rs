//! The C-like code that UPPAAL and TChecker models carry: its syntax, and its lowering.

pub mod lower;
pub mod syntax;

use tioco_model::Diagnostic;

pub type Result<T> = std::result::Result<T, Diagnostic>;

/// UPPAAL's built-in functions on `double`.
pub const FLOATING_POINT: &str = "fabs fmod fma fmax fmin fdim exp exp2 expm1 ln log log10 log2 log1p \
    pow sqrt cbrt hypot sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh erf erfc \
    tgamma lgamma ceil floor trunc round fint ldexp ilogb logb nextafter copysign signbit";

/// A quantity that a model may not have too much of.
#[derive(Clone, Copy)]
pub struct Limit {
    pub most: usize,
    what: &'static str,
}

impl Limit {
    pub const NESTING: Self = Self { most: 200, what: "levels of nesting" };
    pub const ARRAY: Self = Self { most: 1 << 20, what: "elements in an array or structure" };
    pub const DATA: Self = Self { most: 1 << 22, what: "integers in all variables and constants" };
    pub const CLOCKS: Self = Self { most: 4096, what: "clocks" };
    pub const CHANNELS: Self = Self { most: 200_000, what: "channels" };
    pub const PROCESSES: Self = Self { most: 10_000, what: "process instances" };
    pub const EDGES: Self = Self { most: 500_000, what: "edges after expansion" };
    pub const PARTICIPANTS: Self = Self { most: 4_000_000, what: "partners in synchronisations" };
    pub const CODE: Self = Self { most: 8_000_000, what: "operations after expansion" };
    pub const TURNS: Self =
        Self { most: 100_000_000, what: "turns of loops to work out constants" };
    pub const EXPORT: Self = Self { most: 20_000_000, what: "operations in an exported model" };

    pub fn check(self, count: usize, span: impl FnOnce() -> tioco_model::Span) -> Result<()> {
        if count <= self.most {
            return Ok(());
        }
        let message = format!("this exceeds the limit of {} {}", self.most, self.what);
        Err(Diagnostic::error(message).at(&span(), ""))
    }
}

/// The error for a feature that is recognised but has no meaning in tioco. `feature` is a plural.
pub fn unsupported(feature: &str, span: &tioco_model::Span) -> Diagnostic {
    Diagnostic::error(format!("{feature} are not supported")).at(span, "")
}
