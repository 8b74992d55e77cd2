//! A project's system, taken apart, with the program of each component.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use tioco::{Error, ModelFile};
use tioco_lang::Part;
use tioco_model::mealy::Mealy;
use tioco_model::{Diagnostic, Network, Participant, Port, Role, Sync};
use tioco_run::program::Settings;
use tioco_run::{Wired, mirror, wire};

use crate::console;
use crate::project::Project;

pub struct System {
    pub whole: Model,
    pub specification: Option<Model>,
    /// What the whole is assumed to run in.
    pub environment: Option<Network>,
    /// The whole beside its environment, with a name of its own for each action. The whole's
    /// processes and actions keep their indices.
    pub closed: Network,
    pub components: Vec<Component>,
    /// Every file of the models.
    pub paths: Vec<PathBuf>,
}

pub struct Model {
    pub network: Network,
    pub machine: Option<Mealy>,
}

pub struct Component {
    pub name: String,
    pub part: Part,
    /// `None` in a system of Mealy machines, whose network is their product.
    pub wired: Option<Wired>,
    pub program: Option<Program>,
}

pub struct Program {
    pub settings: Settings,
    /// The settings as the project has them.
    pub written: String,
}

impl Component {
    /// An instance also goes by the name of its component.
    pub fn is_called(&self, name: &str) -> bool {
        self.names().contains(&squeezed(name))
    }

    /// The most telling first.
    fn names(&self) -> [String; 3] {
        [&self.name, &self.part.network.name, template(&self.part.network.name)].map(squeezed)
    }

    pub fn is_controller(&self) -> bool {
        self.part.network.processes.iter().all(|process| process.role == Role::Controller)
    }

    /// A controller without a program is obeyed by the parts that it restricts.
    pub fn needs_test(&self) -> bool {
        self.program.is_some() || !self.is_assumed() && !self.is_controller()
    }

    /// A link of the library stands for the medium between programs, and has none of its own.
    pub fn is_assumed(&self) -> bool {
        self.program.is_none()
            && self.part.network.processes.iter().all(|it| tioco_lang::is_link(&it.span))
    }
}

impl System {
    pub fn load(project: &Project) -> Result<Self, Error> {
        let model = project.system.model.as_deref().ok_or_else(|| {
            Diagnostic::error("the project names no model")
                .help("write `model = \"FILE.tio:System\"` under `[system]`")
        })?;
        let (mut paths, mut warned) = (Vec::new(), HashSet::new());
        let mut open = |model: &str| -> Result<(ModelFile, Model), Error> {
            let file = ModelFile::open(model)?;
            if file.needs_channels() {
                return Err(Diagnostic::error(format!(
                    "{model} does not say what its inputs and outputs are"
                ))
                .help("test it with `tioco test --input-channel … --output-channel …`")
                .into());
            }
            if warned.insert(file.paths.clone()) {
                console::diagnose(&file.warnings);
            }
            paths.extend_from_slice(&file.paths);
            let model = Model { network: file.network()?, machine: file.mealy_machine().cloned() };
            Ok((file, model))
        };
        let (file, whole) = open(model)?;
        let specification = project.system.spec.as_deref().map(&mut open).transpose()?;
        let environment = project.test.env.as_deref().map(&mut open).transpose()?;
        if environment.is_some() && whole.machine.is_some() {
            return Err(Error::new(
                "a system of Mealy machines takes no `env`: make that one of its machines",
            ));
        }

        let tables: HashMap<_, _> =
            project.component_names().map(|it| (squeezed(it), it)).collect();
        let mut components = components(&whole, file.parts(&|name| tables.contains_key(name))?)?;
        let mut used = HashSet::new();
        for component in &mut components {
            if let Some(&table) = component.names().iter().find_map(|name| tables.get(name)) {
                used.insert(table);
                component.program = Some(program(project, table, &component.part));
            }
        }
        if let Some(stray) = project.component_names().find(|name| !used.contains(name)) {
            return Err(no_such_component(stray, &whole.network.name, &components));
        }
        let environment = environment.map(|(_, model)| model.network);
        Ok(Self {
            closed: closed(&whole.network, environment.as_ref())?,
            whole,
            specification: specification.map(|(_, model)| model),
            environment,
            components,
            paths,
        })
    }

    /// The parts, if they are Mealy machines.
    pub fn machines(&self) -> Option<Vec<&Mealy>> {
        self.components.iter().map(|component| component.part.machine.as_ref()).collect()
    }
}

/// Actions that are hidden in different places may have the same name.
fn closed(whole: &Network, environment: Option<&Network>) -> Result<Network, Diagnostic> {
    let mut closed = match environment {
        Some(other) => {
            let both = vec![whole.clone(), with_unsent_inputs(other.clone(), whole)?];
            Network::parallel(&whole.name, &whole.span, both)?
        }
        None => whole.clone(),
    };
    let mut names: HashSet<String> = closed.visible_names().map(Into::into).collect();
    for action in closed.actions.iter_mut().filter(|action| !action.is_visible()) {
        let (written, mut copy) = (action.name.clone(), 1);
        while !names.insert(action.name.clone()) {
            copy += 1;
            action.name = format!("{written}#{copy}");
        }
    }
    Ok(closed)
}

/// An input of the whole that the environment does not mention is never sent, as in `tioco test`.
fn with_unsent_inputs(mut environment: Network, whole: &Network) -> Result<Network, Diagnostic> {
    let mentioned = environment.actions.len();
    mirror(whole, &mut environment)?;
    let Some(sender) = environment.processes.first_mut() else { return Ok(environment) };
    for (id, action) in environment.actions.iter().enumerate().skip(mentioned) {
        let member = Participant { process: 0, port: sender.ports.len() as u32, optional: false };
        let (name, span) = (action.name.clone(), action.span.clone());
        sender.ports.push(Port { name, direction: action.direction, span });
        environment.syncs.push(Sync::new(Some(id), vec![member]));
    }
    Ok(environment)
}

fn components(whole: &Model, parts: Vec<Part>) -> Result<Vec<Component>, Error> {
    let mut wiring = match whole.machine {
        Some(_) => Vec::new(),
        None => wire(&whole.network, parts.iter().map(|part| &part.network))
            .ok_or_else(|| Error::new(format!("`{}` cannot be taken apart", whole.network.name)))?,
    }
    .into_iter();
    let mut copies = HashMap::<String, usize>::new();
    let component = |part: Part| {
        let wired = wiring.next();
        let name = match (&wired, &part.network.processes[..]) {
            // The whole has named its instances apart.
            (Some(wired), [only]) if only.name == part.network.name => {
                &whole.network.processes[wired.processes.start].name
            }
            _ => &part.network.name,
        };
        let name = match *copies.entry(name.clone()).and_modify(|seen| *seen += 1).or_insert(1) {
            1 => name.clone(),
            copy => format!("{name}_{copy}"),
        };
        Component { name, part, wired, program: None }
    };
    Ok(parts.into_iter().map(component).collect())
}

/// In the commands, `{p}` stands for the argument `p` of the instance.
fn program(project: &Project, table: &str, part: &Part) -> Program {
    let (mut settings, written) = project.settings(table);
    for word in settings.command.iter_mut().chain(&mut settings.build) {
        for (parameter, value) in &part.arguments {
            *word = word.replace(&format!("{{{parameter}}}"), value);
        }
    }
    Program { settings, written }
}

pub fn no_such_component(name: &str, system: &str, components: &[Component]) -> Error {
    let mut known: Vec<_> = components.iter().map(|it| template(&it.name)).collect();
    known.dedup();
    let more = if known.len() > 12 { ", …" } else { "" };
    Diagnostic::error(format!("`{system}` has no component `{name}`"))
        .help(format!("it has `{}`{more}", known[..known.len().min(12)].join("`, `")))
        .suggest(name, known.into_iter().chain(components.iter().map(|it| it.name.as_str())))
        .into()
}

/// `Worker` of `Worker(0, 2s)`.
pub fn template(instance: &str) -> &str {
    instance.split_once('(').map_or(instance, |(name, _)| name)
}

fn squeezed(name: &str) -> String {
    name.split_whitespace().collect()
}
