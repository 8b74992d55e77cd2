//! Parsing a file and everything that it imports.

use std::sync::Arc;

use hashbrown::HashMap;
use tioco_model::mealy::Mealy;
use tioco_model::{Diagnostic, Network, Source, Span};

use crate::library;
use crate::limits::MAX_IMPORT_DEPTH;
use crate::syntax::Parser;
use crate::syntax::ast::{Declaration, Declared};

/// What an `import` stands for.
pub enum Imported {
    /// The same file must always give the same `Arc`.
    Tio(Arc<Source>),
    /// A file in another format.
    Networks(Vec<Network>),
    Mealy(Box<Mealy>),
}

/// Finds the files that a model imports.
pub trait Importer {
    fn import(&mut self, from: &Source, path: &str) -> Result<Imported, Diagnostic>;
}

/// Refuses every import.
pub struct NoImports;

impl Importer for NoImports {
    fn import(&mut self, _: &Source, path: &str) -> Result<Imported, Diagnostic> {
        Err(Diagnostic::error(format!("`{path}` cannot be imported here")))
    }
}

pub(crate) struct File {
    pub source: Arc<Source>,
    pub declarations: Vec<Declaration>,
    /// By path. An import that failed is missing.
    pub imports: HashMap<String, Import>,
}

pub(crate) enum Import {
    File(usize),
    Networks(Vec<Network>),
    Mealy(Box<Mealy>),
}

struct Loader<'a> {
    importer: &'a mut dyn Importer,
    files: Vec<File>,
    ids: HashMap<*const Source, usize>,
    /// The chain of imports that is being read.
    open: Vec<usize>,
    errors: Vec<Diagnostic>,
}

/// The first file is `source`. One with syntax errors has no declarations.
pub(crate) fn load(
    source: &Arc<Source>,
    importer: &mut dyn Importer,
) -> (Vec<File>, Vec<Diagnostic>) {
    let mut loader = Loader {
        importer,
        files: Vec::new(),
        ids: HashMap::new(),
        open: Vec::new(),
        errors: Vec::new(),
    };
    loader.read(source);
    (loader.files, loader.errors)
}

impl Loader<'_> {
    fn read(&mut self, source: &Arc<Source>) -> Option<usize> {
        let id = self.files.len();
        let empty =
            File { source: source.clone(), declarations: Vec::new(), imports: HashMap::new() };
        self.files.push(empty);
        self.ids.insert(Arc::as_ptr(source), id);
        let declarations = parse(source).map_err(|errors| self.errors.extend(errors)).ok()?;
        self.open.push(id);
        for declaration in &declarations {
            let Declared::Import(path) = &declaration.kind else { continue };
            let span = Span::new(source, path.at.start..path.at.end);
            match self.import(source, &path.text) {
                Ok(import) => {
                    self.files[id].imports.extend(import.map(|it| (path.text.clone(), it)))
                }
                Err(error) => self.errors.push(error.at(&span, "imported here")),
            }
        }
        self.open.pop();
        self.files[id].declarations = declarations;
        Some(id)
    }

    fn import(&mut self, from: &Source, path: &str) -> Result<Option<Import>, Diagnostic> {
        let imported = match library::find(path) {
            Some(source) => Imported::Tio(source?),
            None => self.importer.import(from, path)?,
        };
        let source = match imported {
            Imported::Networks(networks) => return Ok(Some(Import::Networks(networks))),
            Imported::Mealy(machine) => return Ok(Some(Import::Mealy(machine))),
            Imported::Tio(source) => source,
        };
        let Some(&known) = self.ids.get(&Arc::as_ptr(&source)) else {
            if self.open.len() > MAX_IMPORT_DEPTH {
                let message =
                    format!("imports are nested more than {MAX_IMPORT_DEPTH} deep, the limit");
                return Err(Diagnostic::error(message));
            }
            return Ok(self.read(&source).map(Import::File));
        };
        if let Some(first) = self.open.iter().position(|&open| open == known) {
            let cycle = self.open[first..].iter().chain([&known]);
            let names: Vec<_> = cycle.map(|&id| self.files[id].source.name.as_str()).collect();
            return Err(Diagnostic::error(format!(
                "the imports form a cycle: {}",
                names.join(" -> ")
            )));
        }
        let is_broken = self.files[known].declarations.is_empty() && !self.errors.is_empty();
        Ok((!is_broken).then_some(Import::File(known)))
    }
}

fn parse(source: &Arc<Source>) -> Result<Vec<Declaration>, Vec<Diagnostic>> {
    let mut parser = Parser::new(source);
    let declarations = parser.file();
    if parser.errors.is_empty() { Ok(declarations) } else { Err(parser.errors) }
}
