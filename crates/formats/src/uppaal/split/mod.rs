//! Splitting a closed model into a specification and its environment, as UPPAAL TRON does.

mod interface;
mod partition;
mod project;
mod values;

use tioco_model::{Diagnostic, Direction, Network};

use super::Document;
use super::document::read_keeping;
use crate::clike::unsupported;
use interface::Interface;

pub struct Split {
    pub specification: Network,
    /// Its outputs are the specification's inputs, and the reverse. An open model has none.
    pub environment: Option<Network>,
    pub warnings: Vec<Diagnostic>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Environment,
    Implementation,
}

impl Side {
    /// The side that sends what has this direction for the implementation.
    fn sending(direction: Direction) -> Self {
        if direction == Direction::Input { Self::Environment } else { Self::Implementation }
    }

    fn other(self) -> Self {
        if self == Self::Environment { Self::Implementation } else { Self::Environment }
    }

    fn name(self) -> &'static str {
        if self == Self::Environment { "the environment" } else { "the implementation" }
    }
}

impl Document {
    /// Each entry names channels, with the variables that they carry: `grasp`, `level(value)` or
    /// `a(), b[1](v, w)`. The name of an array stands for all its channels.
    pub fn split<S: AsRef<str>>(&self, inputs: &[S], outputs: &[S]) -> Result<Split, Diagnostic> {
        let mut entries = interface::parse(inputs, Direction::Input)?;
        entries.extend(interface::parse(outputs, Direction::Output)?);
        let source = &self.network().span.source;
        let mut document = read_keeping(source, &interface::variable_names(&entries))
            .map_err(|mut errors| errors.remove(0))?;
        document.set_time_unit(self.network().time_unit);
        let interface = Interface::resolve(&mut document.lowering, &entries)?;
        let network = document.network();

        let mut warnings = Vec::new();
        let sides = partition::sides(network, &interface, &mut warnings)?;
        let is_closed = sides.contains(&Side::Environment);
        if (is_closed || !inputs.is_empty()) && network.has_priorities() {
            return Err(unsupported(
                "priorities in a model with inputs or an environment",
                &network.span,
            ));
        }
        let part = |side| project::part(network, &interface, &sides, side);
        let specification = part(Side::Implementation)?;
        let environment = is_closed.then(|| part(Side::Environment)).transpose()?;
        warnings.extend(environment.iter().flat_map(never_sent));
        Ok(Split { specification, environment, warnings })
    }
}

fn never_sent(environment: &Network) -> Vec<Diagnostic> {
    let sent: hashbrown::HashSet<_> =
        environment.syncs.iter().filter_map(|sync| sync.action).collect();
    let actions = environment.actions.iter().enumerate();
    actions
        .filter(|(id, action)| action.direction == Direction::Output && !sent.contains(id))
        .map(|(_, action)| {
            Diagnostic::warning(format!("the environment never sends `{}`", action.name))
                .at(&action.span, "")
        })
        .collect()
}
