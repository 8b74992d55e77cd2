//! Modules as lists of statements, each in its section.

use std::sync::Arc;

use foldhash::HashSet;
use tioco_model::{Diagnostic, Source};

use super::{Lexeme, Token, tokens};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ModuleKind {
    Adt,
    Class,
    Context,
    Intentions,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Section {
    Inherit,
    Rename,
    Use,
    Sorts,
    Subsorts,
    Generators,
    Operations,
    Gates,
    Methods,
    Places,
    Initial,
    Objects,
    Contexts,
    Intentions,
    External,
    Domains,
    Axioms,
    Variables,
}

#[derive(Clone, Debug)]
pub(crate) struct Statement {
    pub section: Section,
    pub is_public: bool,
    /// Not empty, and without the `;`.
    pub tokens: Vec<Token>,
}

#[derive(Clone, Debug)]
pub(crate) struct Module {
    pub kind: ModuleKind,
    pub name: Token,
    pub focus: Option<Token>,
    pub statements: Vec<Statement>,
}

impl Module {
    pub fn section(&self, section: Section) -> impl Iterator<Item = &Statement> {
        self.statements.iter().filter(move |own| own.section == section)
    }
}

/// In lower case and in the singular.
fn stem(token: &Token) -> String {
    let word = token.text.to_ascii_lowercase();
    word.strip_suffix('s').filter(|_| word != "class").map_or(word.clone(), Into::into)
}

fn section(word: &str) -> Option<(Section, &'static [ModuleKind])> {
    use ModuleKind::{Adt, Class, Context, Intentions};
    const ALL: &[ModuleKind] = &[Adt, Class, Context, Intentions];
    Some(match word {
        "inherit" => (Section::Inherit, ALL),
        "rename" => (Section::Rename, ALL),
        "use" => (Section::Use, ALL),
        "sort" => (Section::Sorts, &[Adt]),
        "type" => (Section::Sorts, &[Class]),
        "subsort" => (Section::Subsorts, &[Adt]),
        "subtype" => (Section::Subsorts, &[Class]),
        "generator" => (Section::Generators, &[Adt]),
        "operation" => (Section::Operations, &[Adt]),
        "gate" => (Section::Gates, &[Class, Context]),
        "method" => (Section::Methods, &[Class, Context]),
        "place" => (Section::Places, &[Class]),
        "initial" => (Section::Initial, &[Class]),
        "object" => (Section::Objects, &[Context]),
        "context" => (Section::Contexts, &[Context]),
        "intention" | "testintention" => (Section::Intentions, &[Intentions]),
        "external" => (Section::External, &[Intentions]),
        "domain" => (Section::Domains, &[Intentions]),
        "axiom" => (Section::Axioms, ALL),
        "where" | "variable" => (Section::Variables, ALL),
        _ => return None,
    })
}

pub(crate) fn modules(source: &Arc<Source>) -> Result<Vec<Module>, Diagnostic> {
    let tokens = tokens(source)?;
    let (mut rest, mut modules) = (&tokens[..], Vec::new());
    while !rest.is_empty() {
        modules.push(module(&mut rest)?);
    }
    Ok(modules)
}

/// The tokens up to the next `;`.
fn statement<'a>(rest: &mut &'a [Token]) -> Result<&'a [Token], Diagnostic> {
    let end = rest.iter().position(|token| token.is(";"));
    let end = end.ok_or_else(|| rest[rest.len() - 1].error("a `;` is missing at the end"))?;
    let own = &rest[..end];
    *rest = &rest[end + 1..];
    Ok(own)
}

fn module(rest: &mut &[Token]) -> Result<Module, Diagnostic> {
    let first = &rest[0];
    let kind = match &*stem(first) {
        "adt" => ModuleKind::Adt,
        "class" => ModuleKind::Class,
        "context" => ModuleKind::Context,
        "testintentionset" => ModuleKind::Intentions,
        _ => {
            return Err(
                first.error("a module starts with `ADT`, `Class`, `Context` or `TestIntentionSet`")
            );
        }
    };
    let (name, focus) = match (kind, statement(rest)?) {
        (ModuleKind::Intentions, [_, name, word, focus]) if word.is_keyword("focus") => {
            (name, Some(focus.clone()))
        }
        (ModuleKind::Intentions, _) => {
            return Err(first.error("expected `TestIntentionSet Name Focus Context;`"));
        }
        (_, [_, name]) if name.lexeme == Lexeme::Word => (name, None),
        _ => return Err(first.error(format!("expected `{} Name;`", first.text))),
    };
    let mut module = Module { kind, name: name.clone(), focus, statements: Vec::new() };
    let (mut current, mut is_public, mut names) = (None, true, HashSet::default());
    loop {
        let [token, after @ ..] = rest else {
            return Err(name.error(format!("`End {};` is missing", name.text)));
        };
        // A word in lower case may also be declared as a name, and is one from then on.
        let is_declared = |next: &Token| {
            matches!(&*next.text, "_" | ":" | ";" | ",") && next.span.line() == token.span.line()
        };
        let is_lower = token.text.starts_with(char::is_lowercase);
        if is_lower
            && after.first().is_some_and(is_declared)
            && !matches!(&*stem(token), "operation" | "generator")
        {
            names.insert(&token.text);
        }
        let word = if names.contains(&&token.text) { String::new() } else { stem(token) };
        match (&*word, section(&word)) {
            ("end", _) => {
                return match statement(rest)? {
                    [_, last] if last.text == name.text => Ok(module),
                    _ => Err(token.error(format!("expected `End {};`", name.text))),
                };
            }
            ("interface" | "body", _) => {
                (current, is_public, *rest) = (None, word == "interface", after)
            }
            (_, Some((section, kinds))) if kinds.contains(&kind) => {
                (current, *rest) = (Some(section), after)
            }
            (_, Some(_)) if !is_lower && current != Some(Section::Use) => {
                return Err(
                    token.error(format!("this kind of module has no section `{}`", token.text))
                );
            }
            _ => {
                let section = current
                    .ok_or_else(|| token.error("expected a section, such as `Use` or `Axioms`"))?;
                let tokens = statement(rest)?.to_vec();
                module.statements.extend((!tokens.is_empty()).then_some(Statement {
                    section,
                    is_public,
                    tokens,
                }));
            }
        }
    }
}
