//! The files that come with the language, imported as `tioco:NAME`.

use std::sync::{Arc, LazyLock};

use tioco_model::{Diagnostic, Source, Span};

static LINK: LazyLock<Arc<Source>> =
    LazyLock::new(|| Source::new("tioco:link", include_str!("link.tio")));

/// `None` if the path is not one into the library.
pub fn find(path: &str) -> Option<Result<Arc<Source>, Diagnostic>> {
    Some(match path.strip_prefix("tioco:")? {
        "link" => Ok(LINK.clone()),
        _ => {
            Err(Diagnostic::error(format!("the library has no `{path}`"))
                .help("it has `tioco:link`"))
        }
    })
}

/// Whether this is a place in one of the library's links.
pub fn is_link(span: &Span) -> bool {
    Arc::ptr_eq(&span.source, &LINK)
}
