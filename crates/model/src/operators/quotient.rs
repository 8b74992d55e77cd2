//! Quotient: the most that a missing part may do, so that with the parts at hand it meets a
//! specification (Goorden, Larsen, Legay, Lorber, Nyman and Wąsowski, "Timed I/O automata: it is
//! never too late to complete your timed specification theory", 2023).

use hashbrown::HashMap;

use super::operand::clash;
use super::parallel::{check_parameters, together};
use super::turns::{Part, ports_of};
use crate::{
    Action, Condition, Conventions, Diagnostic, Direction, Location, Network, Participant, Span,
    Stay, Sync,
};

const OPERATOR: &str = "\\\\";

/// The locations of the process that is added.
const RUNNING: usize = 0;
/// The divisor cannot have behaved like this, so nothing is asked any more.
const UNIVERSAL: usize = 1;
/// The divisor has done what the specification forbids.
const INCONSISTENT: usize = 2;

struct Builder {
    whole: Network,
    conventions: Conventions,
    specification: Part,
    divisor: Part,
    /// Where the specification and the divisor could have waited this long.
    in_time: [Condition; 2],
    judge: usize,
    frame: u32,
    /// Takes every process of the operands out of play.
    exits: Vec<Participant>,
}

impl Network {
    /// `specification \\ divisor`. Its inputs are the specification's inputs and the divisor's
    /// outputs; every other action is an output.
    ///
    /// In `.tio`, time stops where only the specification's does, and an input after which nothing
    /// is asked is unspecified. In ECDAR, time never stops, and a new input, `overdue`, leads from
    /// those moments to an inconsistent location.
    pub fn quotient(
        name: &str,
        span: &Span,
        [specification, divisor]: [Self; 2],
        conventions: Conventions,
    ) -> Result<Self, Diagnostic> {
        if conventions == Conventions::Tio {
            specification.require_no_twins(OPERATOR)?;
            divisor.require_no_twins(OPERATOR)?;
            require_no_gaps(&divisor)?;
        }
        let mut whole = Self { time_unit: specification.time_unit, ..Self::new(name, span) };
        let specification = whole.take_operand(specification, OPERATOR)?;
        let mut divisor = whole.take_operand(divisor, OPERATOR)?;
        let actions = alphabet(&specification, &divisor)?;
        let frame = whole.add_frame([&specification, &divisor]);
        if conventions == Conventions::Tio {
            whole.free_unspecified(&mut divisor, frame)?;
        }
        let in_time = [whole.release_part(&specification)?, whole.release_part(&divisor)?];
        let exits =
            [&specification, &divisor].map(|part| whole.add_exits(part, "Left", frame)).concat();

        let mut running = Location { initial: true, ..Location::new("Running", span) };
        if conventions == Conventions::Tio {
            running.invariant = in_time[0].clone().or(in_time[1].clone().negated());
            running.labels.push(Location::KEPT.into());
        }
        let inconsistent = Location { stay: Stay::Urgent, ..Location::new("Inconsistent", span) };
        let locations = vec![running, Location::new("Universal", span), inconsistent];
        let judge = whole.add_process("quotient".into(), locations, span);

        let mut builder =
            Builder { whole, conventions, specification, divisor, in_time, judge, frame, exits };
        actions.into_iter().try_for_each(|action| builder.add(action))?;
        if conventions == Conventions::Ecdar {
            builder.add_overdue();
        }
        Ok(builder.whole)
    }

    fn release_part(&mut self, part: &Part) -> Result<Condition, Diagnostic> {
        let mut carried = HashMap::new();
        for (action, ways) in &part.actions {
            carried.extend(ports_of(ways).into_iter().map(|port| (port, action)));
        }
        let values =
            |process, port| carried.get(&(process, port)).map_or(Vec::new(), |it| it.slots());
        Ok(Condition::all(self.release_time(part.processes.clone(), values)?))
    }
}

impl Builder {
    fn add(&mut self, action: Action) -> Result<(), Diagnostic> {
        let ways_of = |part: &Part| part.visible(&action.name).map(|at| part.actions[at].clone());
        let (specified, divided) = (ways_of(&self.specification), ways_of(&self.divisor));
        let [specification_in_time, divisor_in_time] = self.in_time.clone();

        let mut guard = divisor_in_time.clone();
        if specified.is_some() {
            guard = guard.and(specification_in_time.clone());
        }
        let mut ways =
            vec![Sync::new(None, vec![self.judge(&action, [(RUNNING, RUNNING, guard)])])];
        for (_, own) in specified.iter().chain(&divided) {
            self.redirect(own, action.direction);
            ways = together(&ways, own);
        }

        let (mut possible, mut forbidden) = (divisor_in_time, Condition::FALSE);
        if let Some((_, sent)) = divided.filter(|(own, _)| own.direction == Direction::Output) {
            possible = possible.and(self.whole.can_take(&sent, self.frame, &action, None)?);
            if let Some((_, allowed)) = &specified {
                let allowed = self.whole.can_take(allowed, self.frame, &action, None)?;
                forbidden = possible.clone().and(specification_in_time.and(allowed).negated());
            }
        }
        self.finish(action, ways, possible.negated(), forbidden);
        Ok(())
    }

    fn add_overdue(&mut self) {
        let names = (1..).map(|n| if n == 1 { "overdue".into() } else { format!("overdue{n}") });
        let name =
            { names }.find(|name| self.whole.visible_action(name).is_none()).unwrap_or_default();
        let span = self.whole.span.clone();
        let action = Action { name, direction: Direction::Input, parameters: Vec::new(), span };
        let [specification_in_time, divisor_in_time] = self.in_time.clone();
        let overdue = divisor_in_time.clone().and(specification_in_time.negated());
        self.finish(action, Vec::new(), divisor_in_time.negated(), overdue);
    }

    /// Adds the action, with the ways into and within the two special locations.
    fn finish(
        &mut self,
        action: Action,
        mut ways: Vec<Sync>,
        impossible: Condition,
        forbidden: Condition,
    ) {
        let is_input = action.direction == Direction::Input;
        let when = |holds: bool, guard: Condition| if holds { guard } else { Condition::FALSE };
        let is_kept = !is_input || self.conventions == Conventions::Ecdar;
        let edges = [
            (RUNNING, UNIVERSAL, when(is_kept, impossible)),
            (RUNNING, INCONSISTENT, forbidden),
            (UNIVERSAL, UNIVERSAL, when(is_kept, Condition::TRUE)),
            (INCONSISTENT, INCONSISTENT, when(is_input, Condition::TRUE)),
        ];
        let leader = self.judge(&action, edges);
        ways.push(Sync::new(None, [&[leader], &self.exits[..]].concat()));
        self.whole.add_action(action, ways);
    }

    /// A new port of the judge, with these edges.
    fn judge(
        &mut self,
        action: &Action,
        edges: impl IntoIterator<Item = (usize, usize, Condition)>,
    ) -> Participant {
        let member = self.whole.add_port(self.judge, action);
        for (source, target, guard) in edges {
            self.whole.add_open_edge(member, (source, target), (action, self.frame), guard);
        }
        member
    }

    /// The senders of what is now an input become its receivers.
    fn redirect(&mut self, ways: &[Sync], direction: Direction) {
        for (process, port) in ports_of(ways) {
            let own = &mut self.whole.processes[process].ports[port as usize].direction;
            if direction == Direction::Input
                && std::mem::replace(own, direction) == Direction::Output
            {
                for edge in self.whole.edges_on((process, port)) {
                    edge.test_what_is_sent();
                    edge.sends.clear();
                }
            }
        }
    }
}

fn alphabet(specification: &Part, divisor: &Part) -> Result<Vec<Action>, Diagnostic> {
    let mut actions = Vec::new();
    for (action, _) in specification.actions.iter().filter(|(action, _)| action.is_visible()) {
        let mut direction = action.direction;
        if let Some((other, _)) = divisor.visible(&action.name).map(|at| &divisor.actions[at]) {
            check_parameters(action, other)?;
            if other.direction == Direction::Output {
                if direction == Direction::Input {
                    return Err(clash(OPERATOR, action, other));
                }
                direction = Direction::Input;
            }
        }
        actions.push(Action { direction, ..action.clone() });
    }
    for (action, _) in divisor.actions.iter().filter(|(action, _)| action.is_visible()) {
        if specification.visible(&action.name).is_none() {
            let is_input = action.direction == Direction::Input;
            let direction = if is_input { Direction::Output } else { Direction::Input };
            actions.push(Action { direction, ..action.clone() });
        }
    }
    Ok(actions)
}

/// Once the divisor has waited too long, that must stay visible however long it goes on waiting.
fn require_no_gaps(divisor: &Network) -> Result<(), Diagnostic> {
    fn has_gap(condition: &Condition) -> bool {
        match condition {
            Condition::All(parts) => parts.iter().any(has_gap),
            Condition::Any(parts) => {
                let timed = parts.iter().filter(|part| !part.clock_bounds().is_empty());
                let reopens = condition.clock_bounds().iter().any(|bound| bound.is_lower());
                timed.count() > 1 && reopens || parts.iter().any(has_gap)
            }
            _ => false,
        }
    }
    let mut locations = divisor.processes.iter().flat_map(|process| &process.locations);
    match locations.find(|location| has_gap(&location.invariant)) {
        None => Ok(()),
        Some(location) => {
            let message = "the right operand of `\\\\` cannot have an invariant with a gap";
            Err(Diagnostic::error(message)
                .at(&location.span, "time may pass here again after it has stopped"))
        }
    }
}
