//! UPPAAL's XML with ECDAR's meaning: each template is a component.

use std::sync::Arc;

use roxmltree::{Document, Node};
use tioco_model::{Diagnostic, Direction, Network, Source, Span};

use super::Refusal;
use super::component::{Component, Kind, State, Transition};
use crate::clike::syntax::Text;
use crate::clike::{Result, unsupported};
use crate::uppaal::xml::{parse, tag_length, text_of};

pub struct Templates<'a> {
    source: &'a Arc<Source>,
    document: Document<'a>,
}

fn children<'a, 'b>(parent: Node<'a, 'b>, tag: &'static str) -> impl Iterator<Item = Node<'a, 'b>> {
    parent.children().filter(move |child| child.has_tag_name(tag))
}

fn name_of<'a>(element: Node<'a, '_>) -> Option<&'a str> {
    children(element, "name").next()?.text().map(str::trim)
}

impl<'a> Templates<'a> {
    pub fn read(source: &'a Arc<Source>) -> Result<Self> {
        Ok(Self { source, document: parse(source)? })
    }

    pub fn names(&self) -> Vec<&str> {
        children(self.document.root_element(), "template").filter_map(name_of).collect()
    }

    pub fn component(&self, name: &str) -> std::result::Result<Network, Refusal> {
        let root = self.document.root_element();
        let mut named = children(root, "template").filter(|&it| name_of(it) == Some(name));
        let Some(template) = named.next() else {
            let error = Diagnostic::error(format!("{} has no template `{name}`", self.source.name));
            return Err(error.suggest(name, self.names()).into());
        };
        if let Some(second) = named.next() {
            let error = Diagnostic::error(format!("two templates are called `{name}`"));
            return Err(error
                .at(&self.span(second), "")
                .at(&self.span(template), "first here")
                .into());
        }
        let is_filled = |element: &Node| element.text().is_some_and(|text| !text.trim().is_empty());
        if let Some(parameters) = children(template, "parameter").find(is_filled) {
            return Err(unsupported("parameters of ECDAR templates", &self.span(parameters)).into());
        }
        let start = children(template, "init").next().and_then(|init| init.attribute("ref"));
        let component = Component {
            name: name.into(),
            span: self.span(template),
            globals: self.texts(children(root, "declaration"))?,
            declarations: self.texts(children(template, "declaration"))?,
            states: children(template, "location")
                .map(|it| self.state(it, start))
                .collect::<Result<_>>()?,
            transitions: children(template, "transition")
                .map(|it| self.transition(it))
                .collect::<Result<_>>()?,
        };
        component.network()
    }

    /// The start tag of an element.
    fn span(&self, element: Node) -> Span {
        let start = element.range().start;
        Span::new(self.source, start..start + tag_length(&self.source.text[start..]))
    }

    fn texts<'b>(&self, elements: impl Iterator<Item = Node<'b, 'b>>) -> Result<Vec<Text<'a>>> {
        elements.map(|element| text_of(self.source, element)).collect()
    }

    /// The labels of each of these kinds. Any other kind but a comment is refused.
    fn labels<const N: usize>(&self, owner: Node, kinds: [&str; N]) -> Result<[Vec<Text<'a>>; N]> {
        let mut labels = [const { Vec::new() }; N];
        for label in children(owner, "label") {
            let (kind, text) =
                (label.attribute("kind").unwrap_or_default(), text_of(self.source, label)?);
            match kinds.iter().position(|&known| known == kind) {
                Some(index) => labels[index].push(text),
                None if kind == "comments" || text.content.trim().is_empty() => {}
                None => {
                    return Err(unsupported(
                        &format!("`{kind}` labels in ECDAR templates"),
                        &self.span(label),
                    ));
                }
            }
        }
        Ok(labels)
    }

    fn state(&self, element: Node, start: Option<&str>) -> Result<State<'a>> {
        let (id, span) = (element.attribute("id").unwrap_or_default(), self.span(element));
        let has = |tag| children(element, tag).next().is_some();
        let name = name_of(element).unwrap_or(id);
        let kind = match name {
            _ if has("committed") => {
                return Err(unsupported("committed locations in ECDAR templates", &span));
            }
            "inc" => Kind::Inconsistent,
            _ if has("urgent") => Kind::Urgent,
            _ => Kind::Normal,
        };
        let [invariant] = self.labels(element, ["invariant"])?;
        Ok(State {
            id: id.into(),
            name: name.into(),
            kind,
            initial: start == Some(id),
            invariant,
            span,
        })
    }

    fn transition(&self, element: Node) -> Result<Transition<'a>> {
        let span = self.span(element);
        let end = |tag| {
            children(element, tag).find_map(|it| it.attribute("ref")).unwrap_or_default().into()
        };
        let [guard, update, sync] =
            self.labels(element, ["guard", "assignment", "synchronisation"])?;
        let sync = sync.first().map_or("", |text| text.content.trim());
        let (action, direction) = match (sync.strip_suffix('?'), sync.strip_suffix('!')) {
            (Some(action), _) => (action, Direction::Input),
            (_, Some(action)) => (action, Direction::Output),
            _ => {
                return Err(
                    Diagnostic::error("this edge has no action, as in `a?` or `a!`").at(&span, "")
                );
            }
        };
        if action.contains('[') {
            return Err(unsupported("arrays of channels in ECDAR templates", &span));
        }
        let action = action.trim_end().into();
        Ok(Transition {
            source: end("source"),
            target: end("target"),
            action,
            direction,
            guard,
            update,
            span,
        })
    }
}
