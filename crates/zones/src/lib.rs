//! Difference bound matrices and federations.
//!
//! A zone is a set of valuations of non-negative, real-valued clocks, given by bounds on their
//! differences. Clock 0 is the reference, which is always 0; a dimension counts it.
//!
//! [`Dbm`] owns its bounds, while [`DbmRef`] and [`DbmMut`] borrow them, say from an arena. All
//! three are a [`Matrix`] and share its methods. A [`Federation`] is a union of zones.
//!
//! ```
//! use tioco_zones::{Bound, Constraint, Dbm};
//!
//! let mut zone: Dbm = Dbm::zero(3);
//! zone.up();
//! zone.constrain(Constraint::new(1, 0, Bound::le(5)));
//! zone.reset(2, 0);
//! zone.up();
//! assert!(zone.contains(&[0, 12, 7]));
//! assert!(!zone.contains(&[0, 13, 7]));
//! ```

mod abstraction;
mod bound;
mod dbm;
mod federation;
mod kernels;
mod matrix;
mod query;
mod summary;
mod transform;

pub use bound::{Bound, Constraint, Width};
pub use dbm::Dbm;
pub use federation::Federation;
pub use matrix::{DbmMut, DbmRef, Matrix};
pub use summary::Shape;
