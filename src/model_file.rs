//! Opening a model in any format.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tioco_engine::reach::Limits;
use tioco_engine::refine::{Checker, Claim, Outcome, Unproved};
use tioco_formats::ecdar::Refusal;
use tioco_formats::{tck, uppaal};
use tioco_lang::{Imported, Importer, Module, Part};
use tioco_model::mealy::Mealy;
use tioco_model::time::SECOND;
use tioco_model::{Conventions, Diagnostic, Nanos, Network, Query, Source, Span};

use crate::ecdar_model::EcdarModel;
use crate::{Error, Sources};

/// A file, and perhaps the name of one of its models.
pub struct ModelFile {
    content: Content,
    name: Option<String>,
    /// The file that a system of Mealy machines was built from.
    module: Option<Module>,
    pub warnings: Vec<Diagnostic>,
    /// The file itself and all that it imports.
    pub paths: Vec<PathBuf>,
}

enum Content {
    Tio(Module),
    Mealy(Box<Mealy>),
    Uppaal(Box<uppaal::Document>),
    Tck(Box<Network>),
    Ecdar(EcdarModel),
}

/// What a format leaves open about how a program is talked to.
#[derive(Clone, Debug, Default)]
pub struct Interface {
    /// UPPAAL channels with the variables that they carry, such as `level(value)`.
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    /// How long one unit of time is in an UPPAAL or TChecker model; a second by default.
    pub time_unit: Option<Nanos>,
    /// How long a Mealy machine may take to answer; a second by default.
    pub reply_timeout: Option<Nanos>,
    /// The outputs of a Mealy machine that stand for no answer.
    pub silent: Vec<String>,
}

/// The two parts of `PATH:Name`. A path may hold colons too, so `is_path` is asked about the whole.
pub fn split_model(model: &str, is_path: impl FnOnce(&Path) -> bool) -> (&str, Option<&str>) {
    match model.rsplit_once(':') {
        Some((path, name)) if !name.contains(['/', '\\']) && !is_path(Path::new(model)) => {
            (path, Some(name))
        }
        _ => (model, None),
    }
}

impl ModelFile {
    /// `model` is `PATH` or `PATH:Name`. The extension tells the format. A folder is an ECDAR
    /// project, and so is an XML file with the name of a template.
    pub fn open(model: &str) -> Result<Self, Error> {
        Self::open_in(model, &mut Sources::default())
    }

    /// As [`Self::open`], reading every file through `importer`.
    pub fn open_in(model: &str, importer: &mut Sources) -> Result<Self, Error> {
        Self::read(model, false, importer)
    }

    /// As [`Self::open`], for queries such as `refinement: A <= B`: an XML file is ECDAR's.
    pub fn open_for_claims(model: &str) -> Result<Self, Error> {
        Self::read(model, true, &mut Sources::default())
    }

    fn read(model: &str, prefers_ecdar: bool, importer: &mut Sources) -> Result<Self, Error> {
        if crate::ContextFile::is_meant(model) {
            let commands =
                "`check`, `simulate`, `test`, `replay`, `monitor` and `generate --intentions`";
            return Err(Error::new(format!(
                "{model} is a CO-OPN specification, which only {commands} take"
            )));
        }
        let (path, name) = split_model(model, |whole| importer.has(whole));
        if let Some(ecdar) =
            EcdarModel::open(Path::new(path), prefers_ecdar || name.is_some(), importer)?
        {
            let (paths, name) = (ecdar.paths(), name.map(Into::into));
            let content = Content::Ecdar(ecdar);
            return Ok(Self { content, name, module: None, warnings: Vec::new(), paths });
        }
        let source = importer.read(Path::new(path))?;
        if source.text.trim().is_empty() {
            return Err(Error::new(format!("{path} is empty")));
        }
        let (content, warnings) = match read_foreign(&source)? {
            Some(Content::Uppaal(document)) => {
                let warnings = document.warnings().to_vec();
                (Content::Uppaal(document), warnings)
            }
            Some(content) => (content, Vec::new()),
            None => match tioco_lang::compile(&source, importer) {
                (_, diagnostics) if diagnostics.iter().any(Diagnostic::is_error) => {
                    return Err(diagnostics.into());
                }
                (module, warnings) => (Content::Tio(module), warnings),
            },
        };
        if let Some(name) = name.filter(|_| !matches!(content, Content::Tio(_))) {
            return Err(Error::new(format!("{path} holds one model, so leave out `:{name}`")));
        }
        let machine = match &content {
            Content::Tio(module) => module.mealy_machine(name).transpose()?,
            _ => None,
        };
        let (content, module) = match (machine, content) {
            (Some(machine), Content::Tio(module)) => {
                (Content::Mealy(Box::new(machine)), Some(module))
            }
            (_, content) => (content, None),
        };
        let (name, paths) = (name.map(Into::into), importer.paths());
        let file = Self { content, module, name, warnings, paths };
        match importer.malformed() {
            Some(error) if file.is_garbled() => Err(error),
            _ => Ok(file),
        }
    }

    /// Whether malformed bytes have got into a name or a text, and so could change a verdict.
    fn is_garbled(&self) -> bool {
        self.networks().is_ok_and(|all| format!("{all:?}").contains(char::REPLACEMENT_CHARACTER))
    }

    /// The name after the colon.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The same file with another of its models chosen, if `name` is one or a projection of one.
    pub fn sibling(self, name: &str) -> Option<Result<Self, Error>> {
        let ((Content::Tio(module), _) | (_, Some(module))) = (self.content, self.module) else {
            return None;
        };
        (module.names().contains(&name) || name.starts_with("project(")).then(|| {
            let (content, module) = match module.mealy_machine(Some(name)).transpose()? {
                Some(machine) => (Content::Mealy(Box::new(machine)), Some(module)),
                None => (Content::Tio(module), None),
            };
            Ok(Self {
                content,
                module,
                name: Some(name.into()),
                warnings: self.warnings,
                paths: self.paths,
            })
        })
    }

    /// The model as the environment of a program. Of a projection that is the context, and a Mealy
    /// machine says which inputs to send after which answers.
    pub fn environment(&mut self, interface: &Interface) -> Result<Network, Error> {
        if let Content::Mealy(machine) = &self.content {
            let mut own = interface.clone();
            own.silent.retain(|output| machine.outputs().find(output).is_some());
            return Ok(self.sides(&own)?.0.mirrored());
        }
        let (network, context) = self.network()?.into_sides();
        Ok(context.unwrap_or(network))
    }

    /// The machines side by side in the system of this name, if it is made of several.
    pub fn machines_of(&self, name: &str) -> Option<Vec<Mealy>> {
        let ((Content::Tio(module), _) | (_, Some(module))) = (&self.content, &self.module) else {
            return None;
        };
        module.mealy_machine(Some(name))?.ok()?;
        let parts = module.parts(Some(name), &|_| false).ok().filter(|parts| parts.len() > 1)?;
        parts.into_iter().map(|part| part.machine).collect()
    }

    pub fn network(&self) -> Result<Network, Error> {
        match &self.content {
            Content::Tio(module) => Ok(module.select(self.name.as_deref())?),
            Content::Mealy(machine) => Ok(machine.to_network(SECOND, &[])?),
            Content::Uppaal(document) => Ok(document.network().clone()),
            Content::Tck(network) => Ok((**network).clone()),
            Content::Ecdar(model) => Ok(model.select(self.name.as_deref())?),
        }
    }

    /// The chosen model or, if the file leaves the choice open, each one that takes no arguments.
    pub fn networks(&self) -> Result<Vec<Network>, Error> {
        match (self.network(), &self.content, &self.name) {
            (Err(_), Content::Tio(module), None) => Ok(module
                .names()
                .into_iter()
                .filter_map(|name| module.select(Some(name)).ok())
                .collect()),
            (network, ..) => Ok(vec![network?]),
        }
    }

    /// The components of the chosen model. A declared system is taken apart unless `is_one_part`
    /// holds for its name, and a model in another format never is.
    pub fn parts(&self, is_one_part: &dyn Fn(&str) -> bool) -> Result<Vec<Part>, Error> {
        match (&self.content, &self.module) {
            (Content::Tio(module), _) | (_, Some(module)) => {
                Ok(module.parts(self.name.as_deref(), is_one_part)?)
            }
            (Content::Mealy(machine), _) => {
                Ok(vec![Part { machine: Some((**machine).clone()), ..self.network()?.into() }])
            }
            _ => Ok(vec![self.network()?.into()]),
        }
    }

    /// Whether a receiver has to accept what is sent, rather than make the sender wait.
    pub fn has_handshakes(&self) -> bool {
        matches!(self.content, Content::Tio(_))
    }

    /// The model, if it is ECDAR's.
    pub fn ecdar(&self) -> Option<&EcdarModel> {
        if let Content::Ecdar(model) = &self.content { Some(model) } else { None }
    }

    /// Decides queries such as `refinement: A <= B`, whose names are this file's.
    pub fn decide(&self, claims: &[Claim], limits: Limits) -> Vec<Outcome> {
        let conventions =
            if self.ecdar().is_some() { Conventions::Ecdar } else { Conventions::Tio };
        let mut resolve = |name: &str, span: &Span| match &self.content {
            Content::Tio(module) => Ok(module.select(Some(name))?),
            Content::Ecdar(model) => model.component(name).map_err(|refusal| match refusal {
                Refusal::IllFormed(reason) => Unproved::ill_formed(reason),
                Refusal::Unreadable(error) if error.labels.is_empty() => error.at(span, "").into(),
                Refusal::Unreadable(error) => error.into(),
            }),
            _ => {
                Err(Diagnostic::error("this query needs a .tio or ECDAR model").at(span, "").into())
            }
        };
        let mut checker = Checker::new(conventions, &mut resolve, limits);
        claims.iter().map(|claim| checker.decide(claim)).collect()
    }

    /// The specification of a program, and the model of its environment if the file has one.
    pub fn sides(&mut self, interface: &Interface) -> Result<(Network, Option<Network>), Error> {
        let has_channels = !interface.inputs.is_empty() || !interface.outputs.is_empty();
        match (&mut self.content, interface.time_unit) {
            (_, None) => {}
            (_, Some(..=0)) => return Err(Error::new("a unit of time must be above zero")),
            (Content::Uppaal(document), Some(unit)) => document.set_time_unit(unit),
            (Content::Tck(network), Some(unit)) => network.time_unit = unit,
            (_, Some(_)) => {
                return Err(Error::new("only UPPAAL and TChecker models take a unit of time"));
            }
        }
        match &self.content {
            Content::Uppaal(document) if has_channels => {
                let split = document.split(&interface.inputs, &interface.outputs)?;
                self.warnings.extend(split.warnings);
                Ok((split.specification, split.environment))
            }
            _ if has_channels => {
                Err(Error::new("only an UPPAAL model needs its input and output channels named"))
            }
            Content::Mealy(machine) => {
                let silent: Vec<_> = interface.silent.iter().map(String::as_str).collect();
                Ok((machine.to_network(interface.reply_timeout.unwrap_or(SECOND), &silent)?, None))
            }
            _ if interface.reply_timeout.is_some() || !interface.silent.is_empty() => {
                Err(Error::new("only a Mealy machine takes a reply timeout or silent outputs"))
            }
            _ => Ok(self.network()?.into_sides()),
        }
    }

    /// Whether the file's format says nothing of inputs and outputs.
    pub fn needs_channels(&self) -> bool {
        matches!(self.content, Content::Uppaal(_))
    }

    /// The purpose's network. If no model was named, the purpose's own system is chosen.
    pub fn purpose(&mut self, name: &str) -> Result<Network, Error> {
        let Content::Tio(module) = &self.content else {
            return Err(Error::new(
                "a purpose is written in a .tio file, which can import this model",
            ));
        };
        let (system, purpose) = module.purpose(name)?;
        self.name.get_or_insert(system);
        Ok(purpose)
    }

    pub fn has_purpose(&self, name: &str) -> bool {
        matches!(&self.content, Content::Tio(module) if module.purposes().contains(&name))
    }

    pub fn mealy_machine(&self) -> Option<&Mealy> {
        if let Content::Mealy(machine) = &self.content { Some(machine) } else { None }
    }

    /// The queries that the file itself holds.
    pub fn own_queries(&self) -> &[Arc<Source>] {
        match &self.content {
            Content::Uppaal(document) => document.queries(),
            _ => &[],
        }
    }

    /// Reads a query, and gives the network that has the code which it needs.
    pub fn query(&mut self, text: &Arc<Source>) -> Result<(Network, Query), Error> {
        match &mut self.content {
            Content::Tio(module) => {
                let mut network = module.select(self.name.as_deref())?;
                let query = module.query(&mut network, text)?;
                Ok((network, query))
            }
            Content::Mealy(_) => Err(Error::new(
                "a Mealy machine takes no queries: compare it with `tioco conforms`",
            )),
            Content::Uppaal(document) => {
                let query = document.query(text)?;
                Ok((document.network().clone(), query))
            }
            Content::Tck(network) => Ok(((**network).clone(), tck::query(network, text)?)),
            Content::Ecdar(_) => Err(Error::new(
                "a query on an ECDAR model starts with `refinement:`, `consistency:` or `determinism:`",
            )),
        }
    }
}

/// `None` for a .tio file.
fn read_foreign(source: &Arc<Source>) -> Result<Option<Content>, Error> {
    let extension = Path::new(&source.name).extension().unwrap_or_default().to_ascii_lowercase();
    Ok(match extension.to_str() {
        Some("dot" | "gv") => Some(Content::Mealy(Box::new(tioco_formats::read_dot(source)?))),
        Some("xml" | "xta") => Some(Content::Uppaal(Box::new(uppaal::read(source)?))),
        Some("json") => {
            return Err(Error::new(format!(
                "{} is no model on its own: for an ECDAR component, give its \
                 project's folder, as in `PROJECT:Name`",
                source.name
            )));
        }
        Some("tck") => Some(Content::Tck(Box::new(tck::read(source)?))),
        _ => None,
    })
}

impl Importer for Sources {
    fn import(&mut self, from: &Source, path: &str) -> Result<Imported, Diagnostic> {
        let mut import = || -> Result<Imported, Error> {
            let path = Path::new(&from.name).with_file_name(path);
            if let Some(project) = EcdarModel::open(&path, false, self)? {
                let names = project.names();
                let components = names.iter().map(|name| project.select(Some(name)));
                return Ok(Imported::Networks(components.collect::<Result<_, _>>()?));
            }
            let source = self.read(&path)?;
            Ok(match read_foreign(&source)? {
                Some(Content::Mealy(machine)) => Imported::Mealy(machine),
                Some(Content::Uppaal(document)) => {
                    Imported::Networks(vec![document.into_network()])
                }
                Some(Content::Tck(network)) => Imported::Networks(vec![*network]),
                Some(Content::Tio(_) | Content::Ecdar(_)) | None => Imported::Tio(source),
            })
        };
        import().map_err(|error| error.first().clone())
    }
}
