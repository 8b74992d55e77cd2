//! The ways in which a line is changed.

use hashbrown::HashMap;
use tioco_engine::semantics::{EdgeId, Semantics};
use tioco_model::time::{MILLISECOND, format_duration};
use tioco_model::{
    Address, BinOp, ClockBound, Condition, Direction, Edge, Expr, Footprint, Network, Place,
    Process, Slot, Stmt, Variable, Visitor,
};

use super::{Change, Kind, Mutant};
use crate::cover::wording::{Scene, symbol};

/// A changed edge. Those of one line with the same kind and key make one mutant.
struct Variant {
    kind: Kind,
    key: String,
    text: String,
    edge: Edge,
}

pub(super) fn of_edges(semantics: &Semantics) -> Vec<Mutant> {
    let (mut mutants, mut places) = (Vec::<Mutant>::new(), HashMap::new());
    let processes = (0..).zip(&semantics.network().processes).filter(|(_, own)| !own.observer);
    for (process, own) in processes {
        for (edge, old) in (0..).zip(&own.edges).filter(|(_, edge)| !own.is_idle(edge)) {
            let scene = Scene { semantics, edge: EdgeId { process, edge } };
            let line = (process, old.span.range(), own.ports[old.port as usize].direction as u8);
            for Variant { kind, key, text, edge: new } in variants(scene, own) {
                let place = *places.entry((line.clone(), kind as u8, key)).or_insert_with(|| {
                    let (name, span) = (format!("{}: {text}", scene.name()), old.span.clone());
                    let change = Change::Edges(Vec::new());
                    mutants.push(Mutant { kind, name, span, process, change });
                    mutants.len() - 1
                });
                if let Change::Edges(edges) = &mut mutants[place].change {
                    edges.push((edge, new));
                }
            }
        }
    }
    mutants
}

pub(super) fn of_invariants(semantics: &Semantics) -> Vec<Mutant> {
    let mut mutants = Vec::new();
    for (process, own) in (0..).zip(&semantics.network().processes) {
        for (at, location) in (0..).zip(&own.locations).filter(|_| !own.edges.is_empty()) {
            let scene = Scene { semantics, edge: EdgeId { process, edge: 0 } };
            let place = format!("{}.{} (line {})", own.name, location.name, location.span.line());
            let moved = of_condition(&location.invariant, &mut |part| match part {
                Condition::Clock(bound) => moved_bounds(scene, bound, false),
                _ => Vec::new(),
            });
            mutants.extend(moved.into_iter().map(|(text, invariant)| Mutant {
                kind: Kind::Bound,
                name: format!("{place}: {text}"),
                span: location.span.clone(),
                process,
                change: Change::Invariant(at, invariant),
            }));
        }
    }
    mutants
}

fn variants(scene: Scene, process: &Process) -> Vec<Variant> {
    let (network, old) = (scene.semantics.network(), scene.semantics.edge(scene.edge));
    let mut variants = Vec::new();
    let mut add = |kind, key: &str, text: String, edge| {
        variants.push(Variant { kind, key: key.into(), text, edge });
    };
    let is_input = process.ports[old.port as usize].direction == Direction::Input;
    let guards = of_condition(&old.guard, &mut |part| match part {
        Condition::Clock(bound) => moved_bounds(scene, bound, is_input),
        Condition::Data(test) => {
            let tests = of_test(scene, test).into_iter();
            tests.map(|(text, test)| (text, Condition::Data(test))).collect()
        }
        _ => Vec::new(),
    });
    for (index, (text, guard)) in guards.into_iter().enumerate() {
        add(Kind::Bound, &index.to_string(), text, Edge { guard, ..old.clone() });
    }

    let count = process.locations.len() as u32;
    if old.source != old.target {
        let text = "stays where it is".into();
        add(Kind::Target, "stay", text, Edge { target: old.source, ..old.clone() });
    }
    let mut others = (1..count).map(|step| (old.target + step) % count);
    if let Some(target) = others.find(|&other| other != old.source) {
        let text = format!("leads to {}", process.locations[target as usize].name);
        add(Kind::Target, "other", text, Edge { target, ..old.clone() });
    }

    let writes = |update: &Stmt| {
        let code = Footprint::of(network, |code| code.statements(std::slice::from_ref(update)));
        let variables = code.writes.iter().filter_map(|slots| variable_at(network, slots.start));
        let names = variables.filter(|own| !own.is_phase()).map(|own| scene.short(&own.name));
        let clocks = code.clock_writes.iter().map(|&clock| scene.clock(clock as u32));
        let mut all = names.map(|name| (Kind::Value, name.to_string()));
        all.next().or_else(|| clocks.map(|name| (Kind::Reset, name)).next())
    };
    let written: Vec<_> = old.updates.iter().map(writes).collect();
    for (index, own) in written.iter().enumerate() {
        let Some((kind, name)) = own.as_ref().filter(|_| !written[..index].contains(own)) else {
            continue;
        };
        let kept = old.updates.iter().zip(&written).filter(|(_, other)| *other != own);
        let updates = kept.map(|(update, _)| update.clone()).collect();
        let text = format!("{name} is not {}", if *kind == Kind::Reset { "reset" } else { "set" });
        add(*kind, &text.clone(), text, Edge { updates, ..old.clone() });
        if let Stmt::Store(place @ Place { base: Address::State(slot), .. }, value) =
            &old.updates[index]
            && variable_at(network, *slot).is_some_and(|own| own.ty.width() == 1)
            && let Some(value) = next_value(value, &network.slots[*slot as usize])
        {
            let (mut edge, text) = (old.clone(), format!("{name} gets the next value"));
            edge.updates[index] = Stmt::Store(place.clone(), value);
            add(Kind::Value, &text.clone(), text, edge);
        }
    }

    let action = |port: u32| network.visible_action(&process.ports[port as usize].name);
    let parameters = |port| action(port).map(|action| &network.actions[action].parameters[..]);
    let mut at = 0;
    for parameter in parameters(old.port).unwrap_or_default() {
        if let (Some(Some(sent)), [slot]) = (old.sends.get(at), &parameter.ty.slots()[..])
            && let Some(value) = next_value(sent, slot)
        {
            let (mut edge, text) = (old.clone(), format!("sends the next {}", parameter.name));
            edge.sends[at] = Some(value);
            add(Kind::Value, &text.clone(), text, edge);
        }
        at += parameter.ty.width();
    }
    let is_signal = |&port: &u32| {
        process.ports[port as usize].direction == Direction::Output
            && parameters(port).is_some_and(<[_]>::is_empty)
    };
    let ports = process.ports.len() as u32;
    let mut others = (1..ports).map(|step| (old.port + step) % ports).filter(is_signal);
    if let Some(port) = is_signal(&old.port).then(|| others.next()).flatten() {
        let text = format!("sends {} instead", process.ports[port as usize].name);
        add(Kind::Value, "action", text, Edge { port, ..old.clone() });
    }

    add(Kind::Dropped, "", "is dropped".into(), Edge { guard: Condition::FALSE, ..old.clone() });
    variants
}

pub(super) fn variable_at(network: &Network, slot: u32) -> Option<&Variable> {
    network.variables.iter().rfind(|variable| variable.slot <= slot)
}

/// One more, and after the last the first.
fn next_value(value: &Expr, slot: &Slot) -> Option<Expr> {
    let is_last = Expr::binary(BinOp::Ge, value.clone(), Expr::Const(slot.hi));
    let next = Expr::binary(BinOp::Add, value.clone(), Expr::Const(1));
    (slot.symbol.is_none() && slot.lo < slot.hi)
        .then(|| Expr::ite(is_last, Expr::Const(slot.lo), next))
}

type Changes<T> = Vec<(String, T)>;

/// The condition with each change that `of_part` has for one of its tests or bounds.
fn of_condition(
    condition: &Condition,
    of_part: &mut impl FnMut(&Condition) -> Changes<Condition>,
) -> Changes<Condition> {
    let (parts, join): (_, fn(_) -> _) = match condition {
        Condition::All(parts) => (parts, Condition::All),
        Condition::Any(parts) => (parts, Condition::Any),
        _ => return of_part(condition),
    };
    let mut changes = Vec::new();
    for (index, part) in parts.iter().enumerate() {
        for (text, new) in of_condition(part, of_part) {
            changes.push((text, join([&parts[..index], &[new], &parts[index + 1..]].concat())));
        }
    }
    changes
}

/// The program may always keep to a narrower window, so its own bounds only move outwards. A bound
/// on an input moves both ways, and by as little as can be.
fn moved_bounds(scene: Scene, bound: &ClockBound, is_input: bool) -> Changes<Condition> {
    let size = bound.limit.as_const().map(i64::unsigned_abs).filter(|&size| size > 0);
    let step = size.map_or(MILLISECOND, |size| 10i64.pow(size.ilog10().saturating_sub(1)));
    let step = step.min(MILLISECOND);
    let moved = |by: i64| {
        let limit = Expr::binary(BinOp::Add, bound.limit.clone(), Expr::Const(by));
        let way = if (by > 0) == (bound.left.base != 0) { "later" } else { "earlier" };
        let text = format!("{} moves {} {way}", scene.bound(bound), format_duration(by.abs()));
        (text, Condition::Clock(ClockBound { limit, ..bound.clone() }))
    };
    if !is_input {
        return vec![moved(step)];
    }
    let flipped = ClockBound { strict: !bound.strict, ..bound.clone() };
    let text = format!("{} becomes {}", scene.bound(bound), scene.bound(&flipped));
    vec![(text, Condition::Clock(flipped)), moved(if bound.strict { -step } else { step })]
}

fn of_test(scene: Scene, test: &Expr) -> Changes<Expr> {
    let network = scene.semantics.network();
    match test {
        Expr::Not(inner) => {
            let changes = of_test(scene, inner).into_iter();
            changes.map(|(text, inner)| (text, inner.negated())).collect()
        }
        Expr::Binary(op @ (BinOp::And | BinOp::Or), sides) => {
            let [left, right] = &**sides;
            let lefts =
                of_test(scene, left).into_iter().map(|(text, it)| (text, it, right.clone()));
            let rights =
                of_test(scene, right).into_iter().map(|(text, it)| (text, left.clone(), it));
            lefts.chain(rights).map(|(text, a, b)| (text, Expr::binary(*op, a, b))).collect()
        }
        Expr::Binary(op, sides) if op.is_comparison() => {
            let reads = Footprint::of(network, |code| code.expr(test)).reads;
            let mut variables = reads.iter().filter_map(|it| variable_at(network, it.start));
            if variables.any(Variable::is_phase) {
                return Vec::new();
            }
            let (old, [left, right]) = (scene.expr(test), (**sides).clone());
            let with = |new: BinOp| {
                let test = Expr::binary(new, left.clone(), right.clone());
                (format!("{old} has {} for {}", symbol(new), symbol(*op)), test)
            };
            let shifted = |by: i64| {
                let right = Expr::binary(BinOp::Add, right.clone(), Expr::Const(by));
                let test = Expr::binary(*op, left.clone(), right);
                (format!("{old} becomes {}", scene.expr(&test)), test)
            };
            match op {
                BinOp::Lt => vec![with(BinOp::Le), shifted(-1)],
                BinOp::Le => vec![with(BinOp::Lt), shifted(1)],
                BinOp::Gt => vec![with(BinOp::Ge), shifted(1)],
                BinOp::Ge => vec![with(BinOp::Gt), shifted(-1)],
                _ => vec![(format!("{old} always holds"), Expr::TRUE)],
            }
        }
        _ => Vec::new(),
    }
}
