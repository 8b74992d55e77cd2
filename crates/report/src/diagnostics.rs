//! Source excerpts in the manner of rustc.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use tioco_model::{Diagnostic, Label, Severity};

pub fn render(diagnostic: &Diagnostic) -> String {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
    };
    let help = diagnostic.help.iter().map(|help| Level::HELP.message(help));
    let group = Group::with_title(level.primary_title(&diagnostic.message));
    Renderer::styled().render(&[group.elements(snippets(&diagnostic.labels)).elements(help)]) + "\n"
}

/// Only the lines, without a title.
pub(crate) fn excerpt(labels: &[Label]) -> String {
    if labels.is_empty() {
        return String::new();
    }
    Renderer::styled().render(&[Group::with_level(Level::NOTE).elements(snippets(labels))]) + "\n"
}

/// One snippet for each file. A span over several lines is shown by its first.
fn snippets(labels: &[Label]) -> Vec<Snippet<'_, annotate_snippets::Annotation<'_>>> {
    let same_file = |a: &Label, b: &Label| std::sync::Arc::ptr_eq(&a.span.source, &b.span.source);
    let firsts = labels
        .iter()
        .enumerate()
        .filter(|(at, label)| !labels[..*at].iter().any(|other| same_file(label, other)));
    let of_file = |(_, first): (usize, &'_ Label)| {
        labels
            .iter()
            .enumerate()
            .filter(|(_, label)| same_file(label, first))
            .map(|(at, _)| at)
            .collect::<Vec<_>>()
    };
    let snippet = |members: Vec<usize>| {
        let source = &labels[members[0]].span.source;
        let annotations = members.into_iter().map(|at| {
            let Label { span, text } = &labels[at];
            let shown = span.text().lines().next().unwrap_or_default().trim_end().len();
            let kind = if at == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
            kind.span(span.range().start..span.range().start + shown)
                .label((!text.is_empty()).then_some(text.as_str()))
        });
        Snippet::source(&source.text).path(&source.name).annotations(annotations)
    };
    firsts.map(of_file).map(snippet).collect()
}
