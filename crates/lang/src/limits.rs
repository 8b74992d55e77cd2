//! The limits of the language, which keep time, memory and the stack bounded on any input.

use std::sync::Arc;

use tioco_model::{Diagnostic, Source, Span};

pub const MAX_SOURCE_BYTES: usize = 16 << 20;
pub const MAX_NAME_BYTES: usize = 1_000;
pub const MAX_ERRORS: usize = 100;
/// Brackets, braces and operators in a chain.
pub const MAX_NESTING: usize = 128;
/// Expressions, counting through the functions, constants and systems that they use.
pub const MAX_DEPTH: usize = 192;
pub const MAX_TYPE_DEPTH: usize = 32;
pub const MAX_IMPORT_DEPTH: usize = 32;
/// Of one type, and of one component's variables.
pub const MAX_SLOTS: usize = 65_536;
/// The values of a type that something is repeated over.
pub const MAX_REPEATS: usize = 65_536;
pub const MAX_CLOCKS: usize = 4_096;
pub const MAX_INSTANCES: usize = 10_000;
pub const MAX_EDGES: usize = 200_000;
/// Operations and slots in all of a module, once everything is expanded.
pub const MAX_CODE: usize = 4_000_000;

pub fn refuse_large(source: &Arc<Source>) -> Result<(), Diagnostic> {
    if source.text.len() <= MAX_SOURCE_BYTES {
        return Ok(());
    }
    let message = format!("the file is larger than {} MiB, the limit", MAX_SOURCE_BYTES >> 20);
    Err(Diagnostic::error(message).at(&Span::new(source, 0..0), ""))
}
