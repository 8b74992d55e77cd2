//! `sequence` and `interrupt`: parts that pass control to each other with an action.

use std::collections::BTreeSet;

use super::parallel::{check_parameters, together};
use super::turns::{Turns, ports_of, resets};
use crate::{Diagnostic, Direction, Location, Network, Span, Sync};

/// An action as an operator names it, and where.
type Named = (String, Span);

impl Network {
    /// Each part runs until it sends its hand-over, which starts the next. There is one hand-over
    /// fewer than there are parts.
    pub fn sequence(
        name: &str,
        span: &Span,
        mut parts: Vec<Self>,
        handovers: &[Named],
    ) -> Result<Self, Diagnostic> {
        assert_eq!(parts.len(), handovers.len() + 1);
        for (part, handover) in parts[1..].iter_mut().zip(handovers) {
            part.restart_clocks_on(&handover.0);
        }
        let mut turns = Turns::new(name, span, parts, None);
        for (from, handover) in handovers.iter().enumerate() {
            turns.rest_at_start(from + 1);
            turns.hand_over(from, from + 1, handover)?;
        }
        turns.finish(|_, _| None)
    }

    /// `main` is suspended from its `enter` until the handler's `resume`, as often as it likes.
    pub fn interrupt(
        name: &str,
        span: &Span,
        [main, mut handler]: [Self; 2],
        enter: &Named,
        resume: &Named,
    ) -> Result<Self, Diagnostic> {
        if enter.0 == resume.0 {
            let message = format!("`{}` cannot both start and end an interruption", enter.0);
            return Err(Diagnostic::error(message).at(&resume.1, "").at(&enter.1, "first here"));
        }
        handler.restart_clocks_on(&enter.0);
        let mut turns = Turns::new(name, span, vec![main, handler], None);
        turns.rest_at_start(1);
        let suspending = turns.hand_over(0, 1, enter)?;
        turns.hand_over(1, 0, resume)?;
        turns.check_suspended(&suspending, resume)?;
        turns.finish(|_, _| None)
    }

    /// `main` stops for good at `enter`, which is either its own output or an input from outside.
    pub fn abort(
        name: &str,
        span: &Span,
        [main, mut handler]: [Self; 2],
        enter: &Named,
    ) -> Result<Self, Diagnostic> {
        let sent = main.visible_action(&enter.0).map(|action| main.actions[action].direction);
        if sent == Some(Direction::Output) {
            return Self::sequence(name, span, vec![main, handler], std::slice::from_ref(enter));
        }
        handler.restart_clocks_on(&enter.0);
        let mut turns = Turns::new(name, span, vec![main, handler], None);
        turns.rest_anywhere(0);
        turns.rest_at_start(1);
        let entry = turns.declared(1, enter, Direction::Input, 0)?;
        let activate = turns.activate(1);
        for port in ports_of(&turns.parts[1].actions[entry].1) {
            turns.whole.edges_on(port).for_each(|edge| edge.updates.push(activate.clone()));
            turns.entries.insert(port);
        }
        turns.finish(|_, _| None)
    }

    /// A second part on its own, as its program must be tested: it does nothing and has no
    /// deadline until the input `entry`, which resets its clocks.
    pub fn entered_by(self, entry: &Named) -> Result<Self, Diagnostic> {
        let (name, span) = (self.name.clone(), self.span.clone());
        let nothing = Self { time_unit: self.time_unit, ..Self::new("waiting", &span) };
        Self::abort(&name, &span, [nothing, self], entry)
    }

    /// Makes the edges that receive `entry` reset every clock, before their own updates.
    fn restart_clocks_on(&mut self, entry: &str) {
        let Some(action) = self.visible_action(entry) else { return };
        let mut ports = BTreeSet::new();
        for sync in self.syncs.iter().filter(|sync| sync.action == Some(action)) {
            let optional = sync.participants.iter().take_while(|it| it.optional).count();
            let leading = sync.participants.iter().take(optional + 1);
            ports.extend(leading.map(|member| (member.process as usize, member.port)));
        }
        let clocks = 1..self.dimension();
        for port in ports {
            for edge in self.edges_on(port) {
                edge.updates.splice(..0, resets(clocks.clone()));
            }
        }
    }
}

impl Turns {
    /// Joins the output of one part to the input of another, and gives the sender's ways to move.
    fn hand_over(&mut self, from: usize, to: usize, name: &Named) -> Result<Vec<Sync>, Diagnostic> {
        let output = self.declared(from, name, Direction::Output, to)?;
        let input = self.declared(to, name, Direction::Input, from)?;
        let (received, receiving) = self.parts[to].actions.remove(input);
        let (sent, ways) = &mut self.parts[from].actions[output];
        check_parameters(sent, &received)?;
        let sending = std::mem::take(ways);
        *ways = together(&sending, &receiving);
        self.entries.extend(ports_of(&receiving));
        self.rest_after(from, &sending);
        let senders = sending.iter().map(|way| way.participants[0]);
        let activate = self.activate(to);
        for port in senders.map(|it| (it.process as usize, it.port)).collect::<BTreeSet<_>>() {
            self.whole.edges_on(port).for_each(|edge| edge.updates.push(activate.clone()));
        }
        Ok(sending)
    }

    /// Where the part has this action in this direction. An error also shows the partner's.
    fn declared(
        &self,
        part: usize,
        (name, span): &Named,
        direction: Direction,
        partner: usize,
    ) -> Result<usize, Diagnostic> {
        let (part, partner) = (&self.parts[part], &self.parts[partner]);
        let kind = if direction == Direction::Input { "input" } else { "output" };
        let mut error = match part.visible(name) {
            Some(at) if part.actions[at].0.direction == direction => return Ok(at),
            Some(at) => Diagnostic::error(format!("`{name}` must be an {kind} of `{}`", part.name))
                .at(span, "")
                .at(&part.actions[at].0.span, "it has the other direction here"),
            None => Diagnostic::error(format!("`{}` has no {kind} `{name}`", part.name))
                .at(span, "")
                .at(&part.span, "this part needs it")
                .suggest(name, part.actions.iter().map(|(action, _)| action.name.as_str())),
        };
        if let Some(at) = partner.visible(name) {
            let text = format!("`{}` declares it here", partner.name);
            error = error.at(&partner.actions[at].0.span, text);
        }
        Err(error)
    }

    /// The state in which a sender of `enter` waits has only `resume` edges, and no invariant.
    fn check_suspended(&self, suspending: &[Sync], resume: &Named) -> Result<(), Diagnostic> {
        let senders = suspending.iter().map(|way| way.participants[0]);
        for (index, port) in senders.map(|it| (it.process as usize, it.port)) {
            let process = &self.whole.processes[index];
            for enter in process.edges.iter().filter(|edge| edge.port == port) {
                let waiting = &process.locations[enter.target as usize];
                let mut others = process.edges.iter().filter(|edge| {
                    edge.source == enter.target
                        && !self.entries.contains(&(index, edge.port))
                        && !process.is_idle(edge)
                });
                let (fault, span) = match others.next() {
                    _ if waiting.has_label(Location::CHAOS) => continue,
                    Some(edge) => (format!("an edge other than `{}?`", resume.0), &edge.span),
                    None if !waiting.invariant.is_true() => ("an invariant".into(), &waiting.span),
                    None => continue,
                };
                let message = format!("`{}` has {fault} while it is suspended", process.name);
                return Err(Diagnostic::error(message)
                    .at(span, "")
                    .at(&enter.span, format!("this suspends it in `{}`", waiting.name))
                    .help(format!("let it wait in a state that has only `{}?`", resume.0)));
            }
        }
        Ok(())
    }
}
