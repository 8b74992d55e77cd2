//! Writing a network of one process as the text of a component.

mod edges;
mod inline;
mod names;
mod places;
mod print;

use std::collections::BTreeMap;
use std::sync::Arc;

use hashbrown::HashMap;
use tioco_model::{
    Action, ActionId, Address, Condition, Diagnostic, Direction, EnumType, Expr, Network, Place,
    Role, Source, Span, Type,
};

use self::inline::Inliner;
use self::names::{Names, Types, is_word, storage};
use self::places::{Clocks, Holder};
use self::print::Printer;
use crate::limits::{MAX_EDGES, MAX_SOURCE_BYTES};
use crate::{NoImports, compile};

const HEADER: &str = "// Written by tioco, format version 1.\n";

/// The error completes "… cannot be written".
type Written<T> = Result<T, String>;

/// The text of one component with the timed traces of `network`, which may be any network.
pub fn write_flattened(network: &Network) -> Result<String, Diagnostic> {
    write_component(&network.flattened(MAX_EDGES)?)
}

/// A whole file, for a network of one process such as [`Network::flattened`] gives. If a hidden
/// action has a value to choose, it is an output of the component, and a system hides it.
pub fn write_component(network: &Network) -> Result<String, Diagnostic> {
    let is_plain = |sync: &tioco_model::Sync| !sync.urgent && sync.priority == 0;
    if network.processes.len() != 1 || !network.syncs.iter().all(is_plain) {
        return Err(refusal(&network.span)("a network that is not flattened".into()));
    }
    let mut network = network.clone();
    network.refine_time_unit(1);
    let text = Writer::new(&network)?.file()?;
    // The language has limits and rules that other formats lack, and only the compiler knows all.
    let (_, diagnostics) = compile(&Source::new("the written file", text.as_str()), &mut NoImports);
    match diagnostics.into_iter().find(Diagnostic::is_error) {
        Some(error) => {
            let quoted = error.labels.first().map_or("", |label| label.span.text());
            let message =
                format!("`{}` cannot be written as .tio: {}", network.name, error.message);
            let quoted = &quoted[..quoted.floor_char_boundary(80)];
            Err(Diagnostic::error(message).at(&network.span, format!("it would need `{quoted}`")))
        }
        None => Ok(text),
    }
}

/// A file that puts controllers, each under the lines of a comment, beside a system of the file at
/// `import`: the one named, or else its main one.
pub fn write_assembly(
    import: &str,
    system: Option<&str>,
    controllers: &[(&Network, Vec<String>)],
) -> Result<String, Diagnostic> {
    let mut operands = vec![system.map_or("Parts".into(), |name| format!("Parts.{name}"))];
    let (mut shared, mut bodies) = (Vec::<String>::new(), String::new());
    for (network, comment) in controllers {
        let file = write_component(network)?;
        let (declarations, body) =
            file[HEADER.len()..].split_once("\ncontroller ").unwrap_or_default();
        for line in declarations.lines().map(|line| format!("{line}\n")) {
            shared.extend((!shared.contains(&line)).then_some(line));
        }
        bodies += "\n";
        bodies.extend(comment.iter().flat_map(|it| it.lines()).map(|line| format!("// {line}\n")));
        bodies += &format!("controller {body}");
        operands.extend(body.split(' ').next().map(Into::into));
    }
    let (import, shared, operands) =
        (print::quoted(import), shared.concat(), operands.join(" || "));
    Ok(format!(
        "{HEADER}import {import} as Parts\n{shared}{bodies}\nsystem Assembled = {operands}\n"
    ))
}

fn refusal(span: &Span) -> impl Fn(String) -> Diagnostic {
    move |what| Diagnostic::error(format!("{what} cannot be written as .tio")).at(span, "")
}

struct Writer<'a> {
    printer: Printer<'a>,
    states: Vec<String>,
    /// By action; `None` for one that is written as `tau`.
    labels: Vec<Option<String>>,
    /// By port: the actions that it takes part in, and whether that is only for a deadline.
    ports: Vec<Vec<(Option<ActionId>, bool)>>,
}

impl<'a> Writer<'a> {
    fn new(network: &'a Network) -> Result<Self, Diagnostic> {
        let process = &network.processes[0];
        let mut ports = vec![Vec::new(); process.ports.len()];
        for sync in &network.syncs {
            let is_blocked = sync.participants.len() > 1;
            sync.participants
                .iter()
                .for_each(|it| ports[it.port as usize].push((sync.action, is_blocked)));
        }
        ports.iter_mut().filter(|uses| uses.is_empty()).for_each(|uses| uses.push((None, true)));

        let (mut names, mut types) = (Names::default(), Types::default());
        let parameters = network.actions.iter().flat_map(|action| &action.parameters);
        parameters.for_each(|parameter| types.add(&parameter.ty, &mut names));
        network.variables.iter().for_each(|it| types.add(&storage(&it.ty, false), &mut names));
        let indices = index_types(network, &mut types, &mut names);
        types.reserve_variants(&mut names);

        let mut chooses = vec![false; network.actions.len()];
        for edge in process.edges.iter().filter(|edge| edge.sends.contains(&None)) {
            ports[edge.port as usize]
                .iter()
                .filter_map(|it| it.0)
                .for_each(|id| chooses[id] = true);
        }
        let mut action_names = Names::default();
        network.visible_names().for_each(|name| action_names.reserve(family(name).0));
        let label = |(action, chooses): (&Action, bool)| match action.is_visible() {
            true => spelt(action, &indices, &types).map(Some).map_err(refusal(&action.span)),
            false => Ok(chooses.then(|| action_names.take(&action.name))),
        };
        let labels = network.actions.iter().zip(chooses).map(label).collect::<Result<_, _>>()?;

        let (variables, clocks) = holders(network, &mut names);
        let mut state_names = Names::default();
        let states = process.locations.iter().map(|it| state_names.take(&it.name)).collect();
        let (bound, functions, blanks) = Default::default();
        let printer =
            Printer { network, names, types, variables, bound, clocks, functions, blanks };
        Ok(Self { printer, states, labels, ports })
    }

    fn file(mut self) -> Result<String, Diagnostic> {
        let network = self.printer.network;
        let process = &network.processes[0];
        let hidden = network.actions.iter().zip(&self.labels).filter(|(it, _)| !it.is_visible());
        let hidden: Vec<_> = hidden.filter_map(|(_, label)| label.clone()).collect();
        let name = self.printer.names.take(&network.name);
        let (component, system) = if hidden.is_empty() {
            (name, String::new())
        } else {
            let open = self.printer.names.take(&format!("Open{name}"));
            let system = format!("\nsystem {name} = hide({open}, {})\n", hidden.join(", "));
            (open, system)
        };

        let mut leaving = vec![Vec::new(); process.locations.len()];
        process.edges.iter().for_each(|edge| leaving[edge.source as usize].push(edge));
        let (mut members, mut states) = (self.members()?, String::new());
        for (number, edges) in leaving.iter().enumerate() {
            states += &self.state(number, edges)?;
            if states.len() > MAX_SOURCE_BYTES {
                let what = format!("a component of more than {} MiB", MAX_SOURCE_BYTES >> 20);
                return Err(refusal(&network.span)(what));
            }
        }
        let Printer { types, functions, blanks, .. } = &self.printer;
        members.extend(blanks.iter().map(|(ty, name)| format!("  var    {name}: {ty}\n")));
        let mut shared = types.declarations().map_err(refusal(&network.span))?;
        for ((lo, hi), name) in functions {
            shared += &format!("fn {name}(n: int[{lo}, {hi}]) = n\n");
        }
        let keyword = if process.role == Role::Controller { "controller" } else { "component" };
        Ok(format!("{HEADER}{shared}\n{keyword} {component} {{\n{members}\n{states}}}\n{system}"))
    }

    fn members(&mut self) -> Result<String, Diagnostic> {
        let (network, mut text) = (self.printer.network, String::new());
        let mut actions: Vec<_> = network.actions.iter().zip(&self.labels).collect();
        actions.sort_by_key(|(action, _)| action.direction != Direction::Input);
        for (action, label) in actions {
            let Some(label) = label else { continue };
            let keyword = if action.direction == Direction::Input { "input " } else { "output" };
            let mut names = Names::default();
            let parameters = action.parameters.iter().map(|parameter| {
                let name = if is_word(&parameter.name) {
                    parameter.name.clone()
                } else {
                    names.take(&parameter.name)
                };
                format!("{name}: {}", self.printer.types.name(&parameter.ty))
            });
            let listed = format!("({})", parameters.collect::<Vec<_>>().join(", "));
            text += &format!("  {keyword} {label}{}\n", if listed == "()" { "" } else { &listed });
        }
        for Clocks { name, length, .. } in &self.printer.clocks {
            let length = length.map_or(String::new(), |length| format!("[{length}]"));
            text += &format!("  clock  {name}{length}\n");
        }
        let mut initially = network.initially.clone();
        for (variable, Holder { name, ty, .. }) in
            network.variables.iter().zip(self.printer.variables.clone())
        {
            let start = match &variable.initial {
                Some(slots) if *slots == ty.simplest() => String::new(),
                Some(slots) => {
                    let slots: Vec<_> = slots.iter().copied().map(Expr::Const).collect();
                    format!(
                        " = {}",
                        self.printer.value(&ty, &slots).map_err(refusal(&variable.span))?
                    )
                }
                None => {
                    let place = Place::new(Address::State(variable.slot), ty.width());
                    initially.push((variable.ty.is_laid_out(&place), variable.span.clone()));
                    " = any".into()
                }
            };
            text += &format!("  var    {name}: {}{start}\n", self.printer.types.name(&ty));
        }
        for (test, span) in initially.into_iter().filter(|(test, _)| *test != Expr::TRUE) {
            let test = Inliner::new(network, 0..0).condition(&Condition::Data(test));
            let test =
                test.and_then(|test| self.printer.condition(&test)).map_err(refusal(&span))?;
            text += &format!("  initially {test}\n");
        }
        Ok(text)
    }
}

/// `reply[2]` is the member `2` of the family `reply`.
fn family(name: &str) -> (&str, Option<&str>) {
    let member = name.strip_suffix(']').and_then(|name| name.split_once('['));
    member.map_or((name, None), |(family, index)| (family, Some(index)))
}

/// For each family that is indexed by words, an enum that has them all.
fn index_types<'a>(
    network: &'a Network,
    types: &mut Types,
    names: &mut Names,
) -> BTreeMap<&'a str, Arc<EnumType>> {
    let mut words: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for (family, index) in network.visible_names().map(family) {
        if let Some(word) = index.filter(|it| is_word(it) && it.parse::<bool>().is_err()) {
            words.entry(family).or_default().push(word.into());
        }
    }
    let with_type = |(family, variants): (&'a str, Vec<String>)| {
        let known = types.enums().find(|it| variants.iter().all(|word| it.variants.contains(word)));
        let new = || Arc::new(EnumType { name: format!("Index_{family}"), variants });
        let ty = known.cloned().unwrap_or_else(new);
        types.add(&Type::Enum(ty.clone()), names);
        (family, ty)
    };
    words.into_iter().map(with_type).collect()
}

/// A visible action keeps its name exactly, since programs and logs use it.
fn spelt(
    action: &Action,
    indices: &BTreeMap<&str, Arc<EnumType>>,
    types: &Types,
) -> Written<String> {
    let spelt = match family(&action.name) {
        (name, _) if !is_word(name) || name == "tau" => None,
        (name, Some(index)) if index.parse::<i64>().is_err() && index.parse::<bool>().is_err() => {
            indices.get(name).and_then(|names| {
                let position = names.variants.iter().position(|variant| variant == index)?;
                Some(format!("{name}[{}]", types.variant(names, position as i64)?))
            })
        }
        _ => Some(action.name.clone()),
    };
    spelt.ok_or_else(|| format!("the name of the action `{}`", action.name))
}

/// A variable or a clock keeps its owner in its name only if another has the same own name.
fn holders(network: &Network, names: &mut Names) -> (Vec<Holder>, Vec<Clocks>) {
    let mut clocks: Vec<Clocks> = Vec::new();
    for (number, clock) in (1..).zip(&network.clocks) {
        let own = clock.name.rfind('.').map_or(0, |dot| dot + 1);
        let stem = clock.name[own..].find('[').map(|bracket| &clock.name[..own + bracket]);
        match clocks.last_mut() {
            Some(Clocks { name, length: Some(length), .. }) if Some(name.as_str()) == stem => {
                *length += 1
            }
            _ => clocks.push(Clocks {
                first: number,
                name: stem.unwrap_or(&clock.name).into(),
                length: stem.map(|_| 1),
            }),
        }
    }
    let variable = |it: &tioco_model::Variable| Holder {
        first: it.slot,
        name: it.name.clone(),
        ty: storage(&it.ty, false),
    };
    let mut variables: Vec<_> = network.variables.iter().map(variable).collect();

    let own = |name: &str| name.rsplit('.').next().unwrap_or(name).to_string();
    let all =
        variables.iter_mut().map(|it| &mut it.name).chain(clocks.iter_mut().map(|it| &mut it.name));
    let (all, mut uses): (Vec<_>, HashMap<_, usize>) = (all.collect(), HashMap::new());
    all.iter().for_each(|name| *uses.entry(own(name)).or_default() += 1);
    for name in all {
        *name = if uses[&own(name)] == 1 { names.take(&own(name)) } else { names.take(name) };
    }
    (variables, clocks)
}
