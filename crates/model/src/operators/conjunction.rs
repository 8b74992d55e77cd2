//! Conjunction: what every operand allows.

use hashbrown::HashSet;

use super::operand::clash;
use super::parallel::{check_parameters, together};
use super::turns::Part;
use crate::{Action, Condition, Conventions, Diagnostic, Direction, Location, Network, Span, Sync};

const OPERATOR: &str = "&&";
const MAX_WAYS: usize = 1 << 14;

impl Network {
    /// The operands take each action that they share together, and time passes if all let it.
    ///
    /// In `.tio`, an operand that does not specify an input allows everything from then on, and an
    /// input that would leave no operand specified is itself unspecified. In ECDAR, only the
    /// actions that all operands have remain.
    pub fn conjunction(
        name: &str,
        span: &Span,
        operands: Vec<Self>,
        conventions: Conventions,
    ) -> Result<Self, Diagnostic> {
        let mut whole = Self::new(name, span);
        whole.time_unit = operands.first().map_or(1, |first| first.time_unit);
        let mut parts = Vec::new();
        for operand in operands {
            if conventions == Conventions::Tio {
                operand.require_no_twins(OPERATOR)?;
            }
            parts.push(whole.take_operand(operand, OPERATOR)?);
        }
        let mut seen = HashSet::new();
        let actions = parts.iter().flat_map(|part| &part.actions).map(|(action, _)| action);
        let actions: Vec<_> =
            actions.filter(|it| it.is_visible() && seen.insert(it.name.clone())).cloned().collect();
        let gates = match conventions {
            Conventions::Tio => whole.complete_operands(&mut parts, &actions)?,
            Conventions::Ecdar => vec![Sync::new(None, Vec::new()); actions.len()],
        };
        for (action, gate) in actions.into_iter().zip(gates) {
            let ways = joint_ways(&action, &parts)?;
            let is_common = parts.iter().all(|part| part.visible(&action.name).is_some());
            if is_common || conventions == Conventions::Tio {
                whole.add_action(action, together(&ways, &[gate]));
            }
        }
        Ok(whole)
    }

    /// Gives, for each action, the move of an added process that lets it happen only if some
    /// operand is specified afterwards.
    fn complete_operands(
        &mut self,
        parts: &mut [Part],
        actions: &[Action],
    ) -> Result<Vec<Sync>, Diagnostic> {
        let frame = self.add_frame(&*parts);
        let specified = parts.iter_mut().map(|part| self.free_unspecified(part, frame));
        let specified = specified.collect::<Result<Vec<_>, _>>()?;
        let span = self.span.clone();
        let only = Location { initial: true, ..Location::new("Specified", &span) };
        let judge = self.add_process("conjunction".into(), vec![only], &span);
        let gate = |action: &Action| {
            if action.direction == Direction::Output {
                return Sync::new(None, Vec::new());
            }
            let remains = parts.iter().zip(&specified).map(|(part, (after, now))| {
                part.visible(&action.name).map_or(now, |own| &after[own]).clone()
            });
            let member = self.add_port(judge, action);
            self.add_open_edge(member, (0, 0), (action, frame), Condition::any(remains));
            Sync::new(None, vec![member])
        };
        Ok(actions.iter().map(gate).collect())
    }
}

fn joint_ways(action: &Action, parts: &[Part]) -> Result<Vec<Sync>, Diagnostic> {
    let mut ways = vec![Sync::new(None, Vec::new())];
    for part in parts {
        let Some((own, own_ways)) = part.visible(&action.name).map(|at| &part.actions[at]) else {
            continue;
        };
        match (action.direction, own.direction) {
            (Direction::Input, Direction::Output) => return Err(clash(OPERATOR, action, own)),
            (Direction::Output, Direction::Input) => return Err(clash(OPERATOR, own, action)),
            _ => check_parameters(action, own)?,
        }
        if ways.len() * own_ways.len() > MAX_WAYS {
            let message = format!(
                "the operands can take `{}` in more than {MAX_WAYS} ways, the limit",
                own.name
            );
            return Err(Diagnostic::error(message).at(&own.span, ""));
        }
        ways = together(&ways, own_ways);
    }
    Ok(ways)
}
