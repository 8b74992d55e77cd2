//! The files of an ECDAR model: a project's folder, or one XML file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tioco_formats::ecdar::{self, Refusal, Templates};
use tioco_model::{Diagnostic, Network, Source};

use crate::files::read_source;
use crate::{Error, Sources};

pub struct EcdarModel {
    path: PathBuf,
    files: Files,
}

enum Files {
    Json { components: BTreeMap<String, Arc<Source>>, globals: Option<Arc<Source>> },
    Xml(Arc<Source>),
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

impl EcdarModel {
    /// `None` unless the path is a folder or, if those are wanted, an XML file.
    pub(crate) fn open(
        path: &Path,
        takes_xml: bool,
        sources: &mut Sources,
    ) -> Result<Option<Self>, Error> {
        let files = if sources.has_folder(path) {
            let folder = path.join("Components");
            let files = sources.list(&folder).map_err(|error| {
                let (path, folder) = (path.display(), folder.display());
                Error::new(format!("{path} is not an ECDAR project: cannot read {folder}: {error}"))
            })?;
            let mut components = BTreeMap::new();
            for file in files.iter().filter(|file| has_extension(file, "json")) {
                let name = file.file_stem().unwrap_or_default().to_string_lossy();
                // macOS and some editors leave hidden files beside the real ones.
                if !name.starts_with('.') {
                    components.insert(name.into(), sources.read(file)?);
                }
            }
            let globals = path.join("GlobalDeclarations.json");
            let globals = sources.has(&globals).then(|| sources.read(&globals)).transpose()?;
            Files::Json { components, globals }
        } else if takes_xml && has_extension(path, "xml") {
            let source = sources.read(path)?;
            Templates::read(&source)?;
            Files::Xml(source)
        } else {
            return Ok(None);
        };
        Ok(Some(Self { path: path.into(), files }))
    }

    pub(crate) fn paths(&self) -> Vec<PathBuf> {
        let Files::Json { components, .. } = &self.files else { return vec![self.path.clone()] };
        let others = ["GlobalDeclarations.json", "Queries.json"].map(|name| self.path.join(name));
        components
            .values()
            .map(|source| PathBuf::from(&source.name))
            .chain(others.into_iter().filter(|it| it.exists()))
            .collect()
    }

    /// The components or templates.
    pub fn names(&self) -> Vec<String> {
        match &self.files {
            Files::Json { components, .. } => components.keys().cloned().collect(),
            Files::Xml(source) => Templates::read(source)
                .map_or(Vec::new(), |all| all.names().into_iter().map(Into::into).collect()),
        }
    }

    /// What a project's `Queries.json` asks.
    pub fn queries(&self) -> Result<Vec<String>, Error> {
        let path = self.path.join("Queries.json");
        let file = path.exists().then(|| read_source(&path)).transpose()?;
        Ok(file.as_ref().map(ecdar::read_queries).transpose()?.unwrap_or_default())
    }

    pub(crate) fn component(&self, name: &str) -> Result<Network, Refusal> {
        match &self.files {
            Files::Xml(source) => Templates::read(source)?.component(name),
            Files::Json { components, globals } => {
                let source = components.get(name).ok_or_else(|| {
                    Diagnostic::error(format!("{} has no component `{name}`", self.path.display()))
                        .suggest(name, components.keys().map(String::as_str))
                })?;
                ecdar::read_component(source, globals.as_ref())
            }
        }
    }

    /// The component of this name, or else the only one.
    pub fn select(&self, name: Option<&str>) -> Result<Network, Diagnostic> {
        let names = if name.is_none() { self.names() } else { Vec::new() };
        let name = name.or((names.len() == 1).then(|| names[0].as_str())).ok_or_else(|| {
            Diagnostic::error(format!("{} has {} components", self.path.display(), names.len()))
                .help(format!("choose one with `PATH:Name`: {}", names.join(", ")))
        })?;
        self.component(name).map_err(Refusal::diagnostic)
    }
}
