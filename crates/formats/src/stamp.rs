//! The comment by which an exported model gives its format version and its unit of time.

use std::sync::Arc;

use tioco_model::time::{SECOND, format_duration, parse_duration};
use tioco_model::{Diagnostic, Nanos, Source, Span};

const START: &str = "Written by tioco, format ";
const VERSION: &str = "1";
const UNIT: &str = "; one time unit is ";

pub fn stamp(unit: Nanos) -> String {
    format!("{START}{VERSION}{UNIT}{}", format_duration(unit))
}

pub fn is_stamped(source: &Source) -> bool {
    source.text.contains(START)
}

/// The unit that the file's stamp gives, and otherwise one second.
pub fn time_unit(source: &Arc<Source>) -> Result<Nanos, Diagnostic> {
    let Some(start) = source.text.find(START) else { return Ok(SECOND) };
    let line = source.text[start..].split(['\r', '\n', '<']).next().unwrap_or_default();
    let error = |message: String| {
        Diagnostic::error(message).at(&Span::new(source, start..start + line.len()), "")
    };
    match line[START.len()..].split_once(UNIT) {
        Some((VERSION, unit)) => match parse_duration(unit).map_err(error)? {
            0 => Err(error("the time unit cannot be 0".into())),
            unit => Ok(unit),
        },
        _ => Err(error(format!("this version of tioco reads only format {VERSION}"))),
    }
}
