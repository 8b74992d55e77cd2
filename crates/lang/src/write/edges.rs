//! States and edges as text.

use tioco_model::{
    ActionId, Condition, Diagnostic, Direction, Edge, Expr, Footprint, Location, Stay, Type,
    Urgency, Visitor,
};

use super::inline::{Effect, Inliner, Step};
use super::places::Holder;
use super::print::unchecked;
use super::{Writer, Written, refusal};

impl Writer<'_> {
    pub(super) fn state(&mut self, number: usize, edges: &[&Edge]) -> Result<String, Diagnostic> {
        let location = &self.printer.network.processes[0].locations[number];
        let mut text = self.heading(number, location).map_err(refusal(&location.span))?;
        let mut lines = Vec::new();
        if location.stay != Stay::Timed {
            lines.push("eager blocked tau".to_string());
        }
        let urgent = edges.iter().filter(|edge| edge.urgency != Urgency::Lazy).count();
        for (position, edge) in edges.iter().enumerate() {
            let is_peer = |other: &&&Edge| {
                matches!(edge.urgency, Urgency::Delayable { .. }) && other.urgency == edge.urgency
            };
            let peers: Vec<_> = edges.iter().filter(is_peer).collect();
            if peers.len() < 2 {
                lines.extend(self.lines(edge, urgent > 1)?);
            } else if !edges[..position].iter().any(|earlier| is_peer(&earlier)) {
                lines.push("either {".into());
                for peer in peers {
                    lines.extend(self.lines(peer, false)?.iter().map(|line| format!("  {line}")));
                }
                lines.push("}".into());
            }
        }
        text += if lines.is_empty() { " {" } else { " {\n" };
        text.extend(lines.iter().map(|line| format!("    {line}\n")));
        Ok(text + if lines.is_empty() { "}\n" } else { "  }\n" })
    }

    fn heading(&mut self, number: usize, location: &Location) -> Written<String> {
        if !location.stopped.is_empty() {
            return Err("a clock that stops".into());
        }
        let mut text = String::new();
        if !location.labels.is_empty() {
            text = format!("  // Labels: {}\n", location.labels.join(", ").escape_debug());
        }
        let initial = if location.initial { "initial " } else { "" };
        text += &format!("  {initial}state {}", self.states[number]);
        let mut inliner = Inliner::new(self.printer.network, 0..0);
        Ok(text + &self.clause("while", &inliner.condition(&location.invariant)?)?)
    }

    fn clause(&mut self, keyword: &str, condition: &Condition) -> Written<String> {
        if condition.is_true() {
            return Ok(String::new());
        }
        Ok(format!(" {keyword} {}", self.printer.condition(condition)?))
    }

    /// One line for each action that the edge can take part in.
    fn lines(&mut self, edge: &Edge, has_rivals: bool) -> Result<Vec<String>, Diagnostic> {
        let uses = self.ports[edge.port as usize].clone();
        let matters = |&&(_, is_blocked): &&(_, bool)| !is_blocked || edge.urgency != Urgency::Lazy;
        let line = |&(action, is_blocked): &_| self.line(edge, action, is_blocked, has_rivals);
        uses.iter().filter(matters).map(line).collect::<Written<_>>().map_err(refusal(&edge.span))
    }

    fn line(
        &mut self,
        edge: &Edge,
        action: Option<ActionId>,
        is_blocked: bool,
        has_rivals: bool,
    ) -> Written<String> {
        let network = self.printer.network;
        let width = action.map_or(0, |action| network.actions[action].slots().len());
        let mut inliner = Inliner::new(network, edge.frame..edge.frame + width as u32);
        let guard = inliner.condition(&edge.guard)?;
        self.printer.bound.clear();
        let label = self.label(edge, action, &mut inliner)?;
        let is_input = action.is_some_and(|it| network.actions[it].direction == Direction::Input);
        let mark = match edge.urgency {
            Urgency::Lazy if is_input => "",
            _ if is_input => return Err("an input with a deadline".into()),
            Urgency::Lazy => "lazy ",
            Urgency::Eager => "eager ",
            Urgency::Delayable { .. } if has_rivals && !guard.clock_bounds().is_empty() => {
                "delayable "
            }
            Urgency::Delayable { .. } => "",
        };
        let guard = self.clause("when", &guard)?;
        if is_blocked {
            return Ok(format!("{mark}blocked {label}{guard}"));
        }
        inliner.updates(&edge.updates)?;
        let updates = self.updates(inliner.steps)?;
        Ok(format!("{mark}{label}{guard}{updates} -> {}", self.states[edge.target as usize]))
    }

    fn label(
        &mut self,
        edge: &Edge,
        id: Option<ActionId>,
        inliner: &mut Inliner,
    ) -> Written<String> {
        let mut sent = Vec::new();
        for (slot, expr) in (edge.frame..).zip(&edge.sends) {
            sent.push(expr.as_ref().map(|expr| inliner.sent(slot, expr)).transpose()?);
        }
        let Some((id, name)) = id.and_then(|id| Some((id, self.labels[id].clone()?))) else {
            return Ok("tau".into());
        };
        let action = &self.printer.network.actions[id];
        let (sign, any) =
            if action.direction == Direction::Input { ('?', "") } else { ('!', "any ") };
        let (mut values, mut at) = (Vec::new(), 0);
        for parameter in &action.parameters {
            let own = sent.get(at..at + parameter.ty.width()).unwrap_or(&[None]);
            if let Some(slots) = own.iter().cloned().collect::<Option<Vec<_>>>() {
                values.push(self.printer.value(&parameter.ty, &slots)?);
            } else if own.iter().all(Option::is_none) {
                let name = self.bind(edge.frame + at as u32, &parameter.name, parameter.ty.clone());
                values.push(format!("{any}{name}"));
            } else {
                return Err("a value of which only a part is chosen".into());
            }
            at += parameter.ty.width();
        }
        let values =
            if values.is_empty() { String::new() } else { format!("({})", values.join(", ")) };
        Ok(format!("{name}{sign}{values}"))
    }

    fn bind(&mut self, first: u32, wanted: &str, ty: Type) -> String {
        let mut name = self.printer.names.free(wanted);
        while self.printer.bound.iter().any(|bound| bound.name == name) {
            name = self.printer.names.free(&format!("{name}_{}", self.printer.bound.len()));
        }
        let position = self.printer.bound.partition_point(|bound| bound.first < first);
        self.printer.bound.insert(position, Holder { first, name: name.clone(), ty });
        name
    }

    fn updates(&mut self, steps: Vec<Step>) -> Written<String> {
        // Each run of statements, with the test that they are under.
        let mut runs: Vec<(Expr, Vec<String>)> = Vec::new();
        for step in self.without_unused_locals(steps) {
            let (when, text) = match step {
                Step::When(Expr::Const(0), _) => continue,
                Step::When(when, effect) => (when, self.effect(&effect)?),
                Step::Let(slot, value) => {
                    let ty = self.printer.kind(&value).unwrap_or(Type::Int { lo: 0, hi: 1 });
                    let value = self.printer.expr(&value, &ty)?;
                    (Expr::TRUE, format!("let {} = {value}", self.bind(slot, "old", ty)))
                }
            };
            match runs.last_mut() {
                Some((same, run)) if *same == when => run.push(text),
                _ => runs.push((when, vec![text])),
            }
        }
        let (mut parts, mut unless) = (Vec::<String>::new(), None);
        for (when, run) in runs {
            let run = run.join("; ");
            match parts.last_mut() {
                _ if when == Expr::TRUE => parts.push(run),
                Some(last) if unless.as_ref() == Some(&when) => {
                    *last += &format!(" else {{ {run} }}");
                    unless = None;
                    continue;
                }
                _ => {
                    parts.push(format!("if {} {{ {run} }}", self.printer.expr(&when, &Type::Bool)?))
                }
            }
            unless = Some(when.negated());
        }
        Ok(if parts.is_empty() { String::new() } else { format!(" {{ {} }}", parts.join("; ")) })
    }

    fn effect(&mut self, effect: &Effect) -> Written<String> {
        let printer = &mut self.printer;
        Ok(match effect {
            Effect::Assign(place, value) => {
                let value = match printer.slot_type(place) {
                    Some(Type::Int { lo, hi }) => printer.integer(unchecked(value, lo, hi))?,
                    ty => printer.expr(value, &ty.unwrap_or(Type::Bool))?,
                };
                format!("{} := {value}", printer.place(place)?)
            }
            Effect::SetClock(clock, Expr::Const(0)) => format!("{} := 0", printer.clock(clock)?),
            Effect::SetClock(clock, value) => {
                format!("{} := {}", printer.clock(clock)?, printer.expr(value, &Type::Duration)?)
            }
            Effect::Check(value) => format!("let _ = {}", printer.integer(value)?),
        })
    }

    fn without_unused_locals(&self, steps: Vec<Step>) -> Vec<Step> {
        let (mut kept, mut used) = (Vec::new(), hashbrown::HashSet::new());
        for step in steps.into_iter().rev() {
            if matches!(&step, Step::Let(slot, _) if !used.contains(slot)) {
                continue;
            }
            let code = Footprint::of(self.printer.network, |code| match &step {
                Step::Let(_, value) => code.expr(value),
                Step::When(when, effect) => {
                    code.expr(when);
                    let (offset, value) = match effect {
                        Effect::Assign(place, value) => (&place.offset, value),
                        Effect::SetClock(clock, value) => (&clock.offset, value),
                        Effect::Check(value) => (&None, value),
                    };
                    offset.iter().for_each(|offset| code.expr(offset));
                    code.expr(value);
                }
            });
            used.extend(code.scratch_reads.into_iter().flatten());
            kept.push(step);
        }
        kept.reverse();
        kept
    }
}
