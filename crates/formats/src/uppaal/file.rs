//! The syntax of a whole file.

use std::path::Path;
use std::sync::Arc;

use hashbrown::HashMap;
use roxmltree::Node as Element;
use tioco_model::{Diagnostic, Direction, Source, Span, Stay};

use super::top_level::{Item, items};
use super::xml;
use crate::clike::syntax::{
    At, Binder, Declaration, Dialect, Name, Node, Notes, Parser, Text, Variable,
};
use crate::clike::{Result, unsupported};

const MAX_ERRORS: usize = 20;

#[derive(Default)]
pub struct File {
    pub globals: Vec<Item>,
    pub templates: Vec<Template>,
    pub system: Vec<Item>,
    pub queries: Vec<Arc<Source>>,
}

pub struct Template {
    pub name: Name,
    pub parameters: Vec<Variable>,
    pub declarations: Vec<Declaration>,
    pub locations: Vec<Location>,
    pub initial: u32,
    pub transitions: Vec<Transition>,
    pub at: At,
}

pub struct Location {
    pub name: String,
    pub invariants: Vec<Node>,
    pub stay: Stay,
    pub at: At,
}

pub struct Transition {
    pub source: u32,
    pub target: u32,
    pub selects: Vec<Binder>,
    pub guards: Vec<Node>,
    pub channel: Option<(Node, Direction)>,
    pub updates: Vec<Node>,
    pub at: At,
}

/// A file's syntax. Templates with errors are set apart, since the system may not use them.
pub struct Parsed {
    pub file: File,
    pub broken: HashMap<Name, Vec<Diagnostic>>,
    pub notes: Notes,
    pub span: Span,
}

pub fn parse(source: &Arc<Source>) -> std::result::Result<Parsed, Vec<Diagnostic>> {
    if Path::new(&source.name).extension().is_some_and(|own| own.eq_ignore_ascii_case("xta")) {
        parse_xta(source).map_err(|error| vec![error])
    } else {
        parse_xml(source)
    }
}

fn parse_xta(source: &Arc<Source>) -> Result<Parsed> {
    let mut notes = Notes::default();
    let globals = Parser::run(&Text::whole(source), Dialect::Uppaal, &mut notes, items)?;
    let file = File { globals, ..File::default() };
    Ok(Parsed { file, broken: HashMap::new(), notes, span: Span::new(source, 0..0) })
}

fn parse_xml(source: &Arc<Source>) -> std::result::Result<Parsed, Vec<Diagnostic>> {
    let document = xml::parse(source).map_err(|error| vec![error])?;
    let root = document.root_element();
    let mut reader = Reader { source, notes: Notes::default(), errors: Vec::new() };
    if !root.has_tag_name("nta") {
        return Err(vec![
            reader.error("this is not an UPPAAL model: its root element is not `nta`", root),
        ]);
    }
    let (mut file, mut broken) = (File::default(), HashMap::new());
    for element in elements(root) {
        match element.tag_name().name() {
            "declaration" => file.globals.extend(reader.code(element, items).unwrap_or_default()),
            "instantiation" | "system" => {
                file.system.extend(reader.code(element, items).unwrap_or_default())
            }
            "template" => {
                let before = reader.errors.len();
                let template = reader.template(element);
                if reader.errors.len() > before {
                    broken.insert(template.name, reader.errors.split_off(before));
                } else {
                    file.templates.push(template);
                }
            }
            "lsc" => {
                let error = unsupported("live sequence charts", &reader.tag(element).span(source));
                broken.insert(reader.child_text(element, "name").as_str().into(), vec![error]);
            }
            "queries" => file.queries.extend(super::queries::embedded(source, element)),
            "imports" => {}
            _ => reader.unknown(element),
        }
    }
    reader.errors.truncate(MAX_ERRORS);
    let span = reader.tag(root).span(source);
    if reader.errors.is_empty() {
        Ok(Parsed { file, broken, notes: reader.notes, span })
    } else {
        Err(reader.errors)
    }
}

fn elements<'a, 'x>(parent: Element<'a, 'x>) -> impl Iterator<Item = Element<'a, 'x>> {
    parent.children().filter(Element::is_element)
}

fn child<'a, 'x>(parent: Element<'a, 'x>, name: &str) -> Option<Element<'a, 'x>> {
    parent.children().find(|child| child.has_tag_name(name))
}

/// Labels for readers, for test generation and for stochastic simulation, which change no answer.
fn is_remark(kind: &str) -> bool {
    matches!(kind, "comments" | "comment" | "exponentialrate") || kind.starts_with("testcode")
}

struct Reader<'a> {
    source: &'a Arc<Source>,
    notes: Notes,
    errors: Vec<Diagnostic>,
}

impl Reader<'_> {
    fn tag(&self, element: Element) -> At {
        let start = element.range().start;
        At::new(start..start + xml::tag_length(&self.source.text[start..]))
    }

    fn error(&self, message: impl Into<String>, element: Element) -> Diagnostic {
        Diagnostic::error(message).at(&self.tag(element).span(self.source), "")
    }

    fn refuse(&mut self, feature: &str, element: Element) {
        self.errors.push(unsupported(feature, &self.tag(element).span(self.source)));
    }

    fn unknown(&mut self, element: Element) {
        let feature = match element.attribute("kind") {
            Some(kind) => format!("labels of the kind `{kind}` in this place"),
            None => format!("`{}` elements in this place", element.tag_name().name()),
        };
        self.refuse(&feature, element);
    }

    fn code<T>(
        &mut self,
        element: Element,
        rule: impl FnOnce(&mut Parser) -> Result<T>,
    ) -> Option<T> {
        let parsed = xml::text_of(self.source, element).and_then(|text| {
            Parser::run(&text, Dialect::Uppaal, &mut self.notes, |parser| rule(parser))
        });
        parsed.map_err(|error| self.errors.push(error)).ok()
    }

    fn child_text(&self, parent: Element, name: &str) -> String {
        child(parent, name).and_then(|child| child.text()).unwrap_or_default().trim().into()
    }

    fn template(&mut self, element: Element) -> Template {
        let mut template = Template {
            name: self.child_text(element, "name").as_str().into(),
            parameters: Vec::new(),
            declarations: Vec::new(),
            locations: Vec::new(),
            initial: 0,
            transitions: Vec::new(),
            at: self.tag(child(element, "name").unwrap_or(element)),
        };
        if let Some(point) = child(element, "branchpoint") {
            self.refuse("probabilistic branches", point);
            return template;
        }
        let ids = self.locations(element, &mut template.locations);
        template.initial = self.reference(element, "init", &ids);
        for part in elements(element) {
            match part.tag_name().name() {
                "name" | "location" | "init" => {}
                "parameter" => {
                    let parameters =
                        self.code(part, |parser| parser.parameters(&template.name, ""));
                    template.parameters.extend(parameters.unwrap_or_default());
                }
                "declaration" => {
                    for item in self.code(part, items).unwrap_or_default() {
                        match item {
                            Item::Declaration(declaration) => {
                                template.declarations.push(declaration)
                            }
                            _ => self.errors.push(self.error(
                                "a template declares only types, variables and functions",
                                part,
                            )),
                        }
                    }
                }
                "transition" => template.transitions.push(self.transition(part, &ids)),
                _ => self.unknown(part),
            }
        }
        template
    }

    /// Gives each location's index by its id.
    fn locations<'a>(
        &mut self,
        template: Element<'a, '_>,
        locations: &mut Vec<Location>,
    ) -> HashMap<&'a str, u32> {
        let (mut ids, mut names) = (HashMap::new(), hashbrown::HashSet::new());
        for element in elements(template).filter(|element| element.has_tag_name("location")) {
            let id = element.attribute("id").unwrap_or_default();
            let location = self.location(element, id);
            if ids.insert(id, locations.len() as u32).is_some() {
                self.errors.push(self.error(format!("two locations have the id `{id}`"), element));
            } else if !names.insert(location.name.clone()) {
                self.errors.push(
                    self.error(format!("two locations are named `{}`", location.name), element),
                );
            }
            locations.push(location);
        }
        ids
    }

    fn location(&mut self, element: Element, id: &str) -> Location {
        let name = Some(self.child_text(element, "name")).filter(|name| !name.is_empty());
        let name = name.unwrap_or_else(|| format!("_{id}"));
        let mut location =
            Location { name, invariants: Vec::new(), stay: Stay::Timed, at: self.tag(element) };
        for part in elements(element) {
            match (part.tag_name().name(), part.attribute("kind").unwrap_or_default()) {
                ("name", _) => {}
                ("committed", _) => location.stay = Stay::Committed,
                ("urgent", _) if location.stay == Stay::Committed => {}
                ("urgent", _) => location.stay = Stay::Urgent,
                ("label", "invariant") => {
                    location.invariants.extend(self.code(part, |parser| parser.conjunction()))
                }
                ("label", kind) if is_remark(kind) => {}
                _ => self.unknown(part),
            }
        }
        location
    }

    fn reference(&mut self, parent: Element, name: &str, ids: &HashMap<&str, u32>) -> u32 {
        let element = child(parent, name);
        let found = element.and_then(|element| ids.get(element.attribute("ref")?));
        found.copied().unwrap_or_else(|| {
            let role = if name == "init" { "initial" } else { name };
            let message = format!("this {} has no {role} location", parent.tag_name().name());
            self.errors.push(self.error(message, element.unwrap_or(parent)));
            0
        })
    }

    fn transition(&mut self, element: Element, ids: &HashMap<&str, u32>) -> Transition {
        let mut transition = Transition {
            source: self.reference(element, "source", ids),
            target: self.reference(element, "target", ids),
            selects: Vec::new(),
            guards: Vec::new(),
            channel: None,
            updates: Vec::new(),
            at: self.tag(element),
        };
        for part in elements(element) {
            match (part.tag_name().name(), part.attribute("kind").unwrap_or_default()) {
                ("source" | "target" | "nail", _) => {}
                ("label", "select") => {
                    let selects = self.code(part, |parser| parser.list("", Parser::binder));
                    transition.selects.extend(selects.unwrap_or_default());
                }
                ("label", "guard") => {
                    transition.guards.extend(self.code(part, |parser| parser.conjunction()))
                }
                ("label", "synchronisation") if transition.channel.is_none() => {
                    transition.channel = self.code(part, synchronisation).flatten();
                }
                ("label", "assignment") => {
                    let updates = self.code(part, |parser| parser.list("", Parser::expression));
                    transition.updates.extend(updates.unwrap_or_default());
                }
                ("label", kind)
                    if is_remark(kind) || part.text().is_none_or(|text| text.trim().is_empty()) => {
                }
                ("label", "probability") => self.refuse("probabilistic branches", part),
                _ => self.unknown(part),
            }
        }
        transition
    }
}

pub fn synchronisation(parser: &mut Parser) -> Result<Option<(Node, Direction)>> {
    if parser.is_done() {
        return Ok(None);
    }
    let channel = parser.postfix()?;
    let direction = match parser.peek(0) {
        "!" => Direction::Output,
        "?" => Direction::Input,
        "" => return Err(parser.unsupported("synchronisations without `!` or `?` (CSP style)")),
        _ => return Err(parser.expected("`!` or `?`")),
    };
    parser.advance();
    Ok(Some((channel, direction)))
}
