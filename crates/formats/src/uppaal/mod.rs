//! UPPAAL's XML and XTA formats, and its queries.

mod document;
mod edges;
mod file;
mod meta;
mod queries;
mod split;
mod system;
mod top_level;
mod write;
pub(crate) mod xml;
mod xta;

pub use document::{Document, read};
pub use queries::split_queries;
pub use split::Split;
pub use write::write;
