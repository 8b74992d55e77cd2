//! Statements of DOT, read straight into a machine's table.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use tioco_model::mealy::{Builder, Mealy};
use tioco_model::{Diagnostic, Source, Span};

use super::label::{read_label, read_name};
use super::lexer::{Id, Kind, Lexer, Parsed};

/// For all labels together, where one that several edges share counts for each.
const MAX_LABEL_BYTES: usize = 256 << 20;
const MAX_NESTING: usize = 100;

/// Reads a Mealy machine, and names it after its file.
pub fn read_dot(source: &Arc<Source>) -> Result<Mealy, Diagnostic> {
    let name = Path::new(&source.name).file_stem().unwrap_or_default().to_string_lossy();
    let read = |lexer| {
        let (builder, scopes, entries, label_bytes) = Default::default();
        Reader { lexer, builder, scopes, entries, label_bytes }.graph(&name)
    };
    Lexer::new(source).and_then(read).map_err(|error| *error)
}

struct Reader<'a> {
    lexer: Lexer<'a>,
    builder: Builder,
    /// The default label of edges within each open brace.
    scopes: Vec<Option<Id<'a>>>,
    entries: Vec<Entry>,
    label_bytes: usize,
}

/// An edge that is no transition, and so should mark the initial state.
struct Entry {
    marker: String,
    target: String,
    span: Span,
}

impl<'a> Reader<'a> {
    fn graph(mut self, name: &str) -> Parsed<Mealy> {
        let mut keyword = self.lexer.id("`digraph`")?;
        if keyword.is_keyword("strict") {
            keyword = self.lexer.id("`digraph`")?;
        }
        let header = keyword.token.start..keyword.token.end;
        if !keyword.is_keyword("digraph") {
            return Err(self.lexer.error(header, "a Mealy machine in DOT starts with `digraph`"));
        }
        self.open()?;
        while !self.scopes.is_empty() {
            self.statement()?;
        }
        while self.lexer.eat(Kind::Mark(b';'))? {}
        if self.lexer.next.kind != Kind::End {
            return Err(self.lexer.expected("the end of the file after its one graph"));
        }
        let span = self.lexer.span(header);
        let initial = self.initial_state(&span)?;
        Ok(self.builder.finish(name, initial, &span))
    }

    /// Reads a graph's or a subgraph's optional name, and its opening brace.
    fn open(&mut self) -> Parsed<()> {
        if self.lexer.next.kind != Kind::Mark(b'{') {
            self.lexer.id("`{`")?;
        }
        if self.scopes.len() == MAX_NESTING {
            return Err(self.lexer.expected(&format!("at most {MAX_NESTING} levels of subgraphs")));
        }
        self.scopes.push(self.scopes.last().cloned().flatten());
        self.lexer.expect(b'{')
    }

    fn statement(&mut self) -> Parsed<()> {
        match self.lexer.next.kind {
            Kind::Mark(b'{') => return self.open(),
            Kind::Mark(b'}') => {
                self.scopes.pop();
                return self.lexer.expect(b'}');
            }
            Kind::Mark(mark @ b';') => return self.lexer.expect(mark),
            Kind::Arrow => return Err(self.lexer.expected("a single state before the arrow")),
            _ => {}
        }
        let first = self.node("a state or `}`")?;
        if self.lexer.next.kind == Kind::Arrow {
            self.edges(first)?;
        } else if first.is_keyword("subgraph") {
            self.open()?;
        } else if self.lexer.eat(Kind::Mark(b'='))? {
            self.lexer.id("a value")?;
        } else {
            while self.lexer.eat(Kind::Mark(b','))? {
                self.node("a state")?;
            }
            if let Some(label) = self.label()?.filter(|_| first.is_keyword("edge")) {
                self.scopes.pop();
                self.scopes.push(Some(label));
            }
        }
        Ok(())
    }

    /// A name, without the port that says where on the node an arrow is drawn.
    #[inline(always)]
    fn node(&mut self, wanted: &str) -> Parsed<Id<'a>> {
        let id = self.lexer.id(wanted)?;
        while self.lexer.eat(Kind::Mark(b':'))? {
            self.lexer.id("a port")?;
        }
        Ok(id)
    }

    /// Reads any lists of attributes. All but the label only affect the drawing.
    #[inline(always)]
    fn label(&mut self) -> Parsed<Option<Id<'a>>> {
        let mut label = None;
        while self.lexer.eat(Kind::Mark(b'['))? {
            while !self.lexer.eat(Kind::Mark(b']'))? {
                let key = self.lexer.id("an attribute or `]`")?;
                self.lexer.expect(b'=')?;
                let value = self.lexer.id("a value")?;
                if key.text.eq_ignore_ascii_case("label") {
                    label = Some(value);
                }
                _ = self.lexer.eat(Kind::Mark(b','))? || self.lexer.eat(Kind::Mark(b';'))?;
            }
        }
        Ok(label)
    }

    fn edges(&mut self, first: Id<'a>) -> Parsed<()> {
        let (start, mut before, mut last) = (first.token.start, Vec::new(), first);
        let target = loop {
            self.lexer.eat(Kind::Arrow)?;
            let next = self.node("a single state after the arrow")?;
            if next.is_keyword("subgraph") {
                return Err(self
                    .lexer
                    .error(start..next.token.end, "an edge must lead to a single state"));
            }
            if self.lexer.next.kind != Kind::Arrow {
                break next;
            }
            before.push(std::mem::replace(&mut last, next));
        };
        let label = self.label()?.or_else(|| self.scopes.last().cloned().flatten());
        let place = start..self.lexer.consumed;
        for (index, source) in before.iter().enumerate() {
            self.edge(source, before.get(index + 1).unwrap_or(&last), label.as_ref(), &place)?;
        }
        self.edge(&last, &target, label.as_ref(), &place)
    }

    #[inline]
    fn edge(
        &mut self,
        source: &Id,
        target: &Id,
        label: Option<&Id>,
        place: &Range<usize>,
    ) -> Parsed<()> {
        let (source, target) = (read_name(source), read_name(target));
        let label = label.filter(|label| !label.text.is_empty() && !source.starts_with("__start"));
        let Some(label) = label else {
            self.entries.push(Entry {
                marker: source.into(),
                target: target.into(),
                span: self.lexer.span(place.clone()),
            });
            return Ok(());
        };
        self.label_bytes += label.text.len();
        if self.label_bytes > MAX_LABEL_BYTES {
            return Err(self.lexer.error(place.clone(), "the labels exceed the limit of 256 MiB"));
        }
        let builder = &mut self.builder;
        let (source, target) = (builder.states.intern(&source), builder.states.intern(&target));
        let add = |input: &str, output: &str| {
            let label = (builder.inputs.intern(input), builder.outputs.intern(output));
            builder.add(source, label, target, [self.lexer.span(place.clone())]);
        };
        read_label(label, add)
            .map_err(|reason| self.lexer.error(label.token.start..label.token.end, reason))
    }

    fn initial_state(&mut self, header: &Span) -> Parsed<u32> {
        let states = &mut self.builder.states;
        if let Some(entry) = self.entries.iter().find(|entry| states.find(&entry.marker).is_some())
        {
            let error = Diagnostic::error("this edge has no label").at(&entry.span, "here");
            return Err(error.help("a transition needs `[label=\"input/output\"]`").into());
        }
        let Some(first) = self.entries.first() else {
            let example = states.iter().next().unwrap_or("s0");
            let error = Diagnostic::error("no initial state is marked").at(header, "in this graph");
            return Err(error.help(format!("add an edge such as `__start0 -> {example}`")).into());
        };
        if let Some(second) = self.entries.iter().find(|entry| entry.target != first.target) {
            let message =
                format!("both `{}` and `{}` are marked as initial", first.target, second.target);
            let error =
                Diagnostic::error(message).at(&second.span, "here").at(&first.span, "and here");
            return Err(error.into());
        }
        // Every relation would hold vacuously for a misspelt initial state.
        states.find(&first.target).ok_or_else(|| {
            let message = format!("the initial state `{}` has no transitions", first.target);
            let error = Diagnostic::error(message).at(&first.span, "marked here");
            error.suggest(&first.target, states.iter()).into()
        })
    }
}
