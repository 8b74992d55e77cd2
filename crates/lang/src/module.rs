//! A compiled file, from which networks, purposes and queries are taken.

use std::sync::Arc;

use tioco_model::mealy::Mealy;
use tioco_model::{Diagnostic, Network, Query, Source};

use crate::files::{File, Importer, load};
use crate::lower::{Lowering, Part};
use crate::syntax::Parser;
use crate::syntax::ast::Declared;

/// A checked `.tio` file with its imports.
pub struct Module {
    files: Vec<File>,
    first_error: Option<Diagnostic>,
}

/// Checks all of `source`. The diagnostics are in the order of the text; if one is an error,
/// whatever is asked of the module gives that error.
pub fn compile(source: &Arc<Source>, importer: &mut dyn Importer) -> (Module, Vec<Diagnostic>) {
    let (files, mut diagnostics) = load(source, importer);
    diagnostics.extend(Lowering::new(&files).check(diagnostics.is_empty()));
    diagnostics.sort_by_cached_key(|diagnostic| {
        let span = diagnostic.labels.first().map(|label| &label.span);
        span.map(|span| (span.source.name.clone(), span.range().start))
    });
    let first_error = diagnostics.iter().find(|diagnostic| diagnostic.is_error()).cloned();
    (Module { files, first_error }, diagnostics)
}

impl Module {
    /// The components and systems, in the order of the file.
    pub fn names(&self) -> Vec<&str> {
        self.declared(|kind| matches!(kind, Declared::Component(..) | Declared::System(_)))
    }

    /// The test purposes, in the order of the file.
    pub fn purposes(&self) -> Vec<&str> {
        self.declared(|kind| matches!(kind, Declared::Purpose(..)))
    }

    /// The network of a system or a component, such as `Worker(1, 2s)`. Without a name: the only
    /// system that no other uses, or else the only component.
    pub fn select(&self, name: Option<&str>) -> Result<Network, Diagnostic> {
        let Some(name) = name else {
            return self.lowering()?.finish(Lowering::default_network);
        };
        let source = Source::new("the chosen system", name);
        let system = Parser::whole(&source, Parser::system)?;
        self.lowering()?.reading(&source).finish(|lowering| lowering.system(&system, name))
    }

    /// The components of what [`Self::select`] would take. A declared system is taken apart unless
    /// `is_one_part` holds for its name.
    pub fn parts(
        &self,
        name: Option<&str>,
        is_one_part: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<Part>, Diagnostic> {
        let mut lowering = self.lowering()?;
        let Some(name) = name.or_else(|| lowering.default_system()) else {
            return Ok(vec![self.select(None)?.into()]);
        };
        let source = Source::new("the chosen system", name);
        let system = Parser::whole(&source, Parser::system)?;
        self.lowering()?.reading(&source).finish(|it| it.parts_of(&system, name, is_one_part))
    }

    /// The system that [`Self::select`] would take, if it is made of Mealy machines alone.
    pub fn mealy_machine(&self, name: Option<&str>) -> Option<Result<Mealy, Diagnostic>> {
        let mut lowering = self.lowering().ok()?;
        let name = name.or_else(|| lowering.default_system())?;
        let source = Source::new("the chosen system", name);
        let system = Parser::whole(&source, Parser::system).ok()?;
        let mut lowering = self.lowering().ok()?.reading(&source);
        lowering.is_mealy(&system).then(|| lowering.finish(|it| it.machine(&system, name)))
    }

    /// A purpose's system, as [`Self::select`] takes it, and the network that watches that.
    pub fn purpose(&self, name: &str) -> Result<(String, Network), Diagnostic> {
        let lowering = self.lowering()?;
        for declaration in &self.files[0].declarations {
            if let Declared::Purpose(system, body) = &declaration.kind
                && declaration.name.text == name
            {
                let watched = self.files[0].source.text[system.at.start..system.at.end].into();
                let purpose = lowering.finish(|it| it.purpose(&declaration.name, system, body))?;
                return Ok((watched, purpose));
            }
        }
        let file = &self.files[0].source.name;
        let mut error = Diagnostic::error(format!("`{file}` has no purpose `{name}`"));
        if !self.purposes().is_empty() {
            error = error.help(format!("its purposes are {}", self.purposes().join(", ")));
        }
        Err(error.suggest(name, self.purposes()))
    }

    /// Reads a query about `network`, which gains the functions and scratch slots that it needs.
    pub fn query(&self, network: &mut Network, source: &Arc<Source>) -> Result<Query, Diagnostic> {
        let question = Parser::whole(source, Parser::question)?;
        self.lowering()?.reading(source).finish(|lowering| lowering.query(network, &question))
    }

    fn lowering(&self) -> Result<Lowering<'_>, Diagnostic> {
        self.first_error.clone().map_or_else(|| Ok(Lowering::new(&self.files)), Err)
    }

    fn declared(&self, wanted: fn(&Declared) -> bool) -> Vec<&str> {
        let declarations = self.files[0].declarations.iter();
        declarations.filter(|it| wanted(&it.kind)).map(|it| it.name.text.as_str()).collect()
    }
}
