//! UPPAAL's XML format, and its queries.

mod document;
mod edges;
mod file;
mod queries;
mod split;
mod system;
mod top_level;
mod write;
pub(crate) mod xml;

pub use document::{Document, read};
pub use queries::split_queries;
pub use split::Split;
pub use write::write;
