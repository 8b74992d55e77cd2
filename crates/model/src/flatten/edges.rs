//! The edges that leave one location of the product.

use super::Product;
use super::contradiction::{never_holds, without_repeats};
use super::control::Control;
use crate::operators::reframe;
use crate::{
    Access, ActionId, Address, BinOp, Condition, Diagnostic, Edge, Expr, Footprint, Place, Stay,
    Stmt, Sync, Urgency, Visitor, VisitorMut,
};

/// An edge that leaves a process's current location, and whose guard may hold there.
struct Local<'a> {
    process: usize,
    edge: &'a Edge,
    action: Option<ActionId>,
    guard: Condition,
}

/// Edges that move together.
#[derive(Clone)]
struct Joint<'a> {
    sync: &'a Sync,
    /// Among the local edges.
    members: Vec<usize>,
    /// What must hold besides the first member's own guard.
    rest: Condition,
}

impl<'a> Product<'a> {
    pub(super) fn add_edges(&mut self, source: u32, control: &Control) -> Result<(), Diagnostic> {
        let locals = self.locals(control);
        let mut joints = Vec::new();
        let syncs = locals.iter().flat_map(|it| &self.led[it.process][it.edge.port as usize]);
        for &sync in std::collections::BTreeSet::from_iter(syncs) {
            joints.extend(self.joints(&self.parts.syncs[sync], &locals)?);
        }
        self.give_way(control, &locals, &mut joints)?;
        let mut led = vec![Vec::new(); locals.len()];
        joints.into_iter().for_each(|joint| led[joint.members[0]].push(joint));

        let is_timed = self.flat.processes[0].locations[source as usize].stay == Stay::Timed;
        for (index, (local, joints)) in locals.iter().zip(led).enumerate() {
            let peers = || (0..).zip(&locals).filter(|(_, other)| share_deadline(local, other));
            let (urgency, has_deadline) = match local.edge.urgency {
                Urgency::Delayable { .. } if is_timed => {
                    let group = peers().next().map_or(index as u32, |(first, _)| first);
                    (Urgency::Delayable { group }, peers().any(|(_, it)| closes(&it.guard)))
                }
                Urgency::Eager if is_timed => (Urgency::Eager, true),
                _ => (Urgency::Lazy, false),
            };
            let stays_apart = has_deadline && !keep_deadline(local, &joints);
            for joint in &joints {
                let urgency = match urgency {
                    _ if joint.sync.urgent => Urgency::Eager,
                    _ if stays_apart || !has_deadline && closes(&joint.rest) => Urgency::Lazy,
                    own => own,
                };
                let edge = self.joined(source, control, &locals, joint)?;
                self.flat.processes[0].edges.push(Edge { urgency, ..edge });
            }
            if stays_apart {
                self.add_blocked(source, local, urgency)?;
            }
        }
        Ok(())
    }

    fn locals(&self, control: &Control) -> Vec<Local<'a>> {
        let mut locals = Vec::new();
        for (index, process) in self.parts.processes.iter().enumerate() {
            for &edge in &self.leaving[index][control.location(process)] {
                let edge = &process.edges[edge];
                let action = self.actions[index][edge.port as usize];
                let mut guard = control.condition(&edge.guard);
                self.reframing(edge, action).condition(&mut guard);
                if guard != Condition::FALSE {
                    locals.push(Local { process: index, edge, action, guard });
                }
            }
        }
        locals
    }

    fn frame(&self, action: Option<ActionId>) -> (u32, usize) {
        action.map_or((0, 0), |it| (self.frames[it], self.parts.actions[it].slots().len()))
    }

    fn reframing(&self, edge: &Edge, action: Option<ActionId>) -> impl VisitorMut + use<> {
        let (frame, width) = self.frame(action);
        reframe(edge.frame, frame, width)
    }

    fn joints(&self, sync: &'a Sync, locals: &[Local]) -> Result<Vec<Joint<'a>>, Diagnostic> {
        let mut joints = vec![Joint { sync, members: Vec::new(), rest: Condition::TRUE }];
        for member in &sync.participants {
            let first = locals.partition_point(|it| it.process < member.process as usize);
            let own = (first..locals.len())
                .take_while(|&it| locals[it].process == member.process as usize);
            let offers: Vec<_> = own.filter(|&it| locals[it].edge.port == member.port).collect();
            let mut longer = Vec::new();
            for joint in joints {
                for &offer in &offers {
                    let mut joint = joint.clone();
                    if !joint.members.is_empty() {
                        joint.rest = joint.rest.and(locals[offer].guard.clone());
                    }
                    joint.members.push(offer);
                    longer.push(joint);
                }
                if member.optional {
                    let joins = Condition::any(offers.iter().map(|&it| locals[it].guard.clone()));
                    longer.push(Joint { rest: joint.rest.and(joins.negated()), ..joint });
                }
                if longer.len() > self.room {
                    return Err(self.too_large());
                }
            }
            longer.retain(|joint| !never_holds(&joint.guard(locals)));
            joints = longer;
            if joints.is_empty() {
                break;
            }
        }
        joints.retain(|joint| !joint.members.is_empty());
        Ok(joints)
    }

    /// Drops what committed locations rule out, and makes guards yield to higher priorities.
    fn give_way(
        &mut self,
        control: &Control,
        locals: &[Local],
        joints: &mut Vec<Joint>,
    ) -> Result<(), Diagnostic> {
        let processes = &self.parts.processes;
        let is_committed = |process: usize| {
            processes[process].locations[control.location(&processes[process])].stay
                == Stay::Committed
        };
        if (0..processes.len()).any(is_committed) {
            joints.retain(|joint| joint.members.iter().any(|&it| is_committed(locals[it].process)));
        }
        let priority = |joint: &Joint| {
            let own = joint.members.iter().map(|&it| processes[locals[it].process].priority);
            (joint.sync.priority, own.max())
        };
        let lowest = joints.iter().map(priority).min();
        let rivals: Vec<_> =
            joints.iter().filter(|it| Some(priority(it)) > lowest).cloned().collect();
        if let Some(rival) = rivals.iter().find(|it| self.frame(it.sync.action).1 > 0) {
            let message = "a priority on an action that carries values cannot be flattened";
            return Err(Diagnostic::error(message).at(&locals[rival.members[0]].edge.span, ""));
        }
        let possible =
            rivals.iter().map(|it| Ok((priority(it), self.possible(control, locals, it)?)));
        let rivals = possible.collect::<Result<Vec<_>, Diagnostic>>()?;
        for joint in joints.iter_mut() {
            let higher = rivals.iter().filter(|(own, _)| *own > priority(joint));
            let is_free = Condition::any(higher.map(|(_, when)| when.clone())).negated();
            joint.rest = joint.rest.clone().and(is_free);
        }
        joints.retain(|joint| rivals.is_empty() || !never_holds(&joint.guard(locals)));
        Ok(())
    }

    /// Holds where the joint edge's guard does and it leads into the invariants.
    fn possible(
        &mut self,
        control: &Control,
        locals: &[Local],
        joint: &Joint,
    ) -> Result<Condition, Diagnostic> {
        let (after, updates) = self.outcome(control, locals, joint);
        let mut all = vec![joint.guard(locals)];
        for process in &self.parts.processes {
            let [now, then] = [control, &after]
                .map(|own| own.condition(&process.locations[own.location(process)].invariant));
            let needed = self.flat.before(&updates, then, &locals[joint.members[0]].edge.span)?;
            all.extend((needed != now).then_some(needed));
        }
        Ok(Condition::all(all))
    }

    /// Where a joint edge leads, and the updates that this leaves to be made.
    fn outcome(&self, control: &Control, locals: &[Local], joint: &Joint) -> (Control, Vec<Stmt>) {
        let (mut after, mut updates) = (control.clone(), Vec::new());
        for local in joint.members.iter().map(|&member| &locals[member]) {
            let first = updates.len();
            after.run(&local.edge.updates, &mut updates);
            self.reframing(local.edge, local.action).statements(&mut updates[first..]);
            after.set(self.parts.processes[local.process].slot, local.edge.target.into());
        }
        (after, updates)
    }

    fn joined(
        &mut self,
        source: u32,
        control: &Control,
        locals: &[Local],
        joint: &Joint,
    ) -> Result<Edge, Diagnostic> {
        let (after, updates) = self.outcome(control, locals, joint);
        let members = || joint.members.iter().map(|&member| &locals[member]);
        let leader = &locals[joint.members[0]];
        let shown = members().find(|it| !self.parts.processes[it.process].is_idle(it.edge));
        let port = joint.sync.action.unwrap_or(self.parts.actions.len()) as u32;
        let target = self.number(&after)?;
        let span = &shown.unwrap_or(leader).edge.span;
        let mut edge =
            Edge { updates, ..self.sending(leader, Edge::new(source, port, target, span)) };
        let rest = self.on_sent_values(&mut edge, joint.rest.clone());
        edge.guard = without_repeats(edge.guard.and(rest));
        self.spend(1 + (edge.guard.size() + edge.updates.len()) / 32)?;
        Ok(edge)
    }

    /// Gives `edge` the local edge's guard and values.
    fn sending(&self, local: &Local, edge: Edge) -> Edge {
        let mut sends = local.edge.sends.clone();
        let mut reframing = self.reframing(local.edge, local.action);
        sends.iter_mut().flatten().for_each(|sent| reframing.expr(sent));
        Edge { frame: self.frame(local.action).0, sends, guard: local.guard.clone(), ..edge }
    }

    /// A sender's guard cannot read what it computes. So the receivers' guards get the expression
    /// itself, or else the edge chooses its values and tests them.
    fn on_sent_values(&self, edge: &mut Edge, mut rest: Condition) -> Condition {
        Substitute(edge).condition(&mut rest);
        let reads = Footprint::of(&self.flat, |code| code.condition(&rest)).scratch_reads;
        let computed =
            || (edge.frame..).zip(&edge.sends).filter_map(|(at, it)| Some((at, it.clone()?)));
        if !computed().any(|(slot, _)| reads.iter().any(|range| range.contains(&slot))) {
            return rest;
        }
        let tests = computed().map(|(slot, sent)| {
            Expr::binary(BinOp::Eq, Place::new(Address::Scratch(slot), 1).load(), sent)
        });
        let rest = Condition::Data(Expr::all(tests)).and(rest);
        edge.sends.fill(None);
        rest
    }

    fn add_blocked(
        &mut self,
        source: u32,
        local: &Local,
        urgency: Urgency,
    ) -> Result<(), Diagnostic> {
        self.spend(1 + local.guard.size() / 32)?;
        let ports = self.blocked_ports.entry(local.action);
        let port = *ports.or_insert_with(|| self.flat.add_blocked_port(local.action));
        let mut edge = self.sending(local, Edge::new(source, port, source, &local.edge.span));
        edge.sends.resize(self.frame(local.action).1, None);
        self.flat.processes[0].edges.push(Edge { urgency, ..edge });
        Ok(())
    }
}

impl Joint<'_> {
    fn guard(&self, locals: &[Local]) -> Condition {
        let own = self.members.first().map_or(Condition::TRUE, |&it| locals[it].guard.clone());
        own.and(self.rest.clone())
    }
}

/// Whether the joint edges, with the sender's urgency, give exactly the sender's own deadline.
fn keep_deadline(sender: &Local, joints: &[Joint]) -> bool {
    let would_differ = |joint: &Joint| {
        joint.sync.urgent
            || sender.edge.urgency == Urgency::Eager && !joint.rest.clock_bounds().is_empty()
    };
    let accepted = Condition::any(joints.iter().map(|joint| joint.rest.clone()));
    !joints.iter().any(would_differ) && never_holds(&sender.guard.clone().and(accepted.negated()))
}

fn share_deadline(a: &Local, b: &Local) -> bool {
    a.process == b.process && a.edge.urgency == b.edge.urgency
}

fn closes(guard: &Condition) -> bool {
    guard.clock_bounds().iter().any(|bound| bound.left.base != 0 && bound.right.base == 0)
}

/// Replaces the values of an edge's action by its expressions for them, if those need no setup.
struct Substitute<'a>(&'a Edge);

impl Substitute<'_> {
    fn condition(&self, condition: &mut Condition) {
        struct Plain(bool);
        impl Visitor for Plain {
            fn on_place(&mut self, place: &Place, _: Access) {
                self.0 &= matches!(place.base, Address::State(_));
            }
        }
        let mut plain = Plain(true);
        self.0.sends.iter().flatten().for_each(|sent| plain.expr(sent));
        match condition {
            _ if !plain.0 => {}
            Condition::Data(test) => self.expr(test),
            Condition::Clock(bound) => self.expr(&mut bound.limit),
            Condition::All(parts) | Condition::Any(parts) => {
                parts.iter_mut().for_each(|part| self.condition(part));
            }
        }
    }

    fn expr(&self, expr: &mut Expr) {
        match expr {
            Expr::Load(Place { base: Address::Scratch(slot), offset: None, .. }) => {
                let at = slot.checked_sub(self.0.frame);
                if let Some(Some(sent)) = at.and_then(|at| self.0.sends.get(at as usize)) {
                    *expr = sent.clone();
                }
            }
            Expr::Not(inner) | Expr::Checked(inner, _) => self.expr(inner),
            Expr::Binary(_, operands) => operands.iter_mut().for_each(|it| self.expr(it)),
            _ => {}
        }
    }
}
