//! What each criterion asks for.

use std::ops::Range;

use hashbrown::HashMap;
use tioco_engine::semantics::{Aim, Compared, EdgeId, Ranges, Semantics, Step};
use tioco_model::{
    Address, BinOp, Direction, Edge, Expr, Footprint, Network, Place, Span, Type, Visitor,
};

use super::Criterion;
use super::wording::Scene;
use crate::Subject;

/// Of an edge's comparisons and of an input's slots, this many have boundaries.
const MAX_PER_EDGE: usize = 32;

#[derive(Clone, Debug)]
pub struct Goal {
    /// No other goal has it.
    pub name: String,
    pub span: Span,
    /// A step reaches the goal if it takes one of these, and one of `partners` if there are any.
    pub(super) edges: Vec<EdgeId>,
    pub(super) partners: Vec<EdgeId>,
    pub(super) aim: Option<Aim>,
    /// It is reached before any step.
    pub(super) is_initial: bool,
    /// It takes an input at an end of a range.
    pub(super) is_extreme: bool,
}

impl Goal {
    fn new(name: String, span: &Span, edges: &[EdgeId]) -> Self {
        let (span, edges) = (span.clone(), edges.to_vec());
        Self {
            name,
            span,
            edges,
            partners: Vec::new(),
            aim: None,
            is_initial: false,
            is_extreme: false,
        }
    }

    /// Leaves the aim aside.
    pub(super) fn is_partnered_in(&self, step: &Step) -> bool {
        self.partners.is_empty() || step.edges.iter().any(|edge| self.partners.contains(edge))
    }
}

pub(super) fn goals(subject: &mut Subject, ranges: &Ranges, criterion: Criterion) -> Vec<Goal> {
    let groups = groups(subject.specification());
    let mut goals = match criterion {
        Criterion::States => states(subject.specification()),
        Criterion::Edges | Criterion::Boundaries => {
            groups.iter().map(|group| edge(subject, group)).collect()
        }
        Criterion::Interactions => interactions(subject, &groups),
    };
    if criterion == Criterion::Boundaries {
        let chosen = chosen_by_the_program(subject);
        for group in &groups {
            let last = group[group.len() - 1];
            let ports = [group[0], last].map(|id| subject.semantics.edge(id).port);
            let is_family = ports[0] != ports[1];
            // The index of an input has a range too.
            if is_family && takes_input(subject, last) {
                goals.push(Goal { is_extreme: true, ..edge(subject, &[last]) });
            }
            let aims = boundaries(subject, group[0], is_family, &chosen);
            let whole = edge(subject, &group[..1]);
            for (aim, name) in aims {
                if subject.semantics.is_conceivable(ranges, group[0], Some(aim)) {
                    let name = format!("{} {name}", whole.name);
                    let is_extreme = matches!(aim, Aim::Value { .. });
                    goals.push(Goal { name, aim: Some(aim), is_extreme, ..whole.clone() });
                }
            }
        }
    }
    let mut counts: HashMap<String, usize> = HashMap::new();
    for goal in &mut goals {
        let count = counts.entry(goal.name.clone()).or_default();
        *count += 1;
        goal.name.extend((*count > 1).then(|| format!(" #{count}")));
    }
    goals
}

/// The edges of the specification, with those that were written as one together.
pub(crate) fn groups(specification: &Network) -> Vec<Vec<EdgeId>> {
    let (mut groups, mut places) = (Vec::<Vec<EdgeId>>::new(), HashMap::new());
    for (process, own) in (0..).zip(&specification.processes).filter(|(_, own)| !own.observer) {
        for (edge, written) in (0..).zip(&own.edges).filter(|(_, edge)| !own.is_idle(edge)) {
            let place = *places
                .entry((process, written.source, written.span.range()))
                .or_insert(groups.len());
            groups.resize_with(groups.len().max(place + 1), Vec::new);
            groups[place].push(EdgeId { process, edge });
        }
    }
    groups
}

fn states(specification: &Network) -> Vec<Goal> {
    let mut goals = Vec::new();
    for (process, own) in (0..).zip(&specification.processes) {
        let (first, starts) = (goals.len(), own.locations.iter().filter(|it| it.initial).count());
        goals.extend(own.locations.iter().map(|location| Goal {
            is_initial: location.initial && starts == 1,
            ..Goal::new(format!("{}.{}", own.name, location.name), &location.span, &[])
        }));
        for (edge, written) in (0..).zip(&own.edges) {
            let id = EdgeId { process, edge };
            goals[first + written.target as usize].edges.push(id);
            if own.locations[written.source as usize].initial {
                goals[first + written.source as usize].edges.push(id);
            }
        }
    }
    goals
}

pub(super) fn edge(subject: &Subject, group: &[EdgeId]) -> Goal {
    let semantics = &subject.semantics;
    Goal::new(Scene { semantics, edge: group[0] }.name(), &semantics.edge(group[0]).span, group)
}

/// Each edge that comes first in a sync, with each edge of another participant.
fn interactions(subject: &Subject, groups: &[Vec<EdgeId>]) -> Vec<Goal> {
    let (semantics, own) = (&subject.semantics, subject.specification().processes.len());
    let mut by_port: HashMap<(u32, u32), Vec<usize>> = HashMap::new();
    for (index, id) in
        groups.iter().enumerate().flat_map(|(at, group)| group.iter().map(move |id| (at, id)))
    {
        by_port.entry((id.process, semantics.edge(*id).port)).or_default().push(index);
    }
    let mut pairs = Vec::new();
    for sync in &semantics.network().syncs {
        let members = sync.participants.iter().filter(|member| (member.process as usize) < own);
        let mut members =
            members.map(|it| by_port.get(&(it.process, it.port)).map_or(&[][..], Vec::as_slice));
        let first = members.next().unwrap_or_default();
        pairs.extend(
            members.flatten().flat_map(|&other| first.iter().map(move |&first| (first, other))),
        );
    }
    pairs.sort_unstable();
    pairs.dedup();
    let goal = |(first, other): (usize, usize)| {
        let [first, other] = [first, other].map(|group| edge(subject, &groups[group]));
        Goal { name: format!("{} with {}", first.name, other.name), partners: other.edges, ..first }
    };
    pairs.into_iter().map(goal).collect()
}

/// The slots of the frame in which an edge finds its action's values.
pub(crate) fn frame(semantics: &Semantics, id: EdgeId) -> Range<u32> {
    let first = semantics.edge(id).frame;
    first..first + frame_slots(semantics, id).len() as u32
}

pub(super) fn takes_input(subject: &Subject, id: EdgeId) -> bool {
    subject.semantics.syncs_of(id).first().is_some_and(|&sync| subject.is_input(sync))
}

/// Whether the program may choose a value of the action that an edge takes part in.
fn carries_a_choice(subject: &Subject, id: EdgeId) -> bool {
    let network = subject.network();
    subject.semantics.syncs_of(id).iter().filter(|&&sync| !subject.is_input(sync)).any(|&sync| {
        let sender = network.syncs[sync as usize].participants[0];
        let edges = network.processes[sender.process as usize].edges.iter();
        let chooses = |edge: &Edge| edge.port == sender.port && edge.sends.contains(&None);
        if sender.process == id.process {
            chooses(subject.semantics.edge(id))
        } else {
            edges.into_iter().any(chooses)
        }
    })
}

/// The slots that may hold what the program has chosen.
fn chosen_by_the_program(subject: &Subject) -> Vec<Range<u32>> {
    let network = subject.specification();
    let mut flows = Vec::new();
    for (process, own) in (0..).zip(&network.processes) {
        for (id, edge) in (0..).map(|edge| EdgeId { process, edge }).zip(&own.edges) {
            let is_choice = !edge.updates.is_empty() && carries_a_choice(subject, id);
            for update in &edge.updates {
                let code =
                    Footprint::of(network, |code| code.statements(std::slice::from_ref(update)));
                flows.push((
                    is_choice
                        && Footprint::overlap(
                            &code.scratch_reads,
                            &[frame(&subject.semantics, id)],
                        ),
                    code,
                ));
            }
        }
    }
    let open = network.variables.iter().filter(|variable| variable.initial.is_none());
    let mut chosen: Vec<_> = open.map(|own| own.slot..own.slot + own.ty.width() as u32).collect();
    while let Some(at) = flows
        .iter()
        .position(|(is_choice, code)| *is_choice || Footprint::overlap(&code.reads, &chosen))
    {
        chosen.append(&mut flows.swap_remove(at).1.writes);
    }
    chosen
}

fn boundaries(
    subject: &Subject,
    edge: EdgeId,
    is_family: bool,
    chosen: &[Range<u32>],
) -> Vec<(Aim, String)> {
    let (network, own) = (subject.network(), subject.semantics.edge(edge));
    let (scene, frame) =
        (Scene { semantics: &subject.semantics, edge }, [frame(&subject.semantics, edge)]);
    let (is_input, mut aims) = (takes_input(subject, edge), Vec::new());
    for (index, compared) in (0..).zip(Compared::all_in(network, own)).take(MAX_PER_EDGE) {
        let code = Footprint::of(network, |code| code.exprs(&compared.operands));
        let is_controlled = match Footprint::overlap(&code.scratch_reads, &frame) {
            true => !carries_a_choice(subject, edge),
            false => !Footprint::overlap(&code.reads, chosen),
        };
        // These pick a member of a family of outputs, or turn a function's result into a truth.
        let is_plumbing = match (compared.op, &compared.operands) {
            (BinOp::Eq, [_, Expr::Const(_)]) => is_family && !is_input,
            (BinOp::Ne, [Expr::Call(..), Expr::Const(0)]) => true,
            _ => false,
        };
        if is_controlled
            && !is_plumbing
            && compared.operands.iter().all(|side| is_a_quantity(subject, edge, side))
        {
            let [left, right] = &compared.operands;
            aims.extend(offsets(compared.op).map(|offset| {
                let text = match (left, right) {
                    (Expr::Const(left), _) => format!(
                        "{} = {}",
                        scene.expr(right),
                        i128::from(*left) - i128::from(offset)
                    ),
                    (_, Expr::Const(right)) => format!(
                        "{} = {}",
                        scene.expr(left),
                        i128::from(*right) + i128::from(offset)
                    ),
                    _ if offset == 0 => format!("{} = {}", scene.expr(left), scene.expr(right)),
                    _ => format!(
                        "{} = {} {} {}",
                        scene.expr(left),
                        scene.expr(right),
                        if offset < 0 { '-' } else { '+' },
                        offset.abs()
                    ),
                };
                (Aim::Comparison { edge, index, offset }, format!("with {text}"))
            }));
        }
    }
    let mut seen = Vec::new();
    aims.retain(|(_, name)| {
        name.contains("a value")
            || !seen.contains(name) && {
                seen.push(name.clone());
                true
            }
    });
    if !is_input {
        return aims;
    }
    for (index, bound) in (0..).zip(own.guard.clock_bounds()) {
        aims.extend([(0, "at"), (1, "just inside")].map(|(spare, place)| {
            (Aim::Bound { edge, index, spare }, format!("{place} {}", scene.bound(bound)))
        }));
    }
    let direction = network.processes[edge.process as usize].ports[own.port as usize].direction;
    let slots =
        frame_slots(&subject.semantics, edge).into_iter().filter(|_| direction == Direction::Input);
    for (slot, range) in
        (0..).zip(slots).filter(|(_, range)| range.symbol.is_none()).take(MAX_PER_EDGE)
    {
        let name = scene.expr(&Place::new(Address::Scratch(own.frame + slot), 1).load());
        // Few values are all ends, as those of an enum are.
        let is_few = range.hi.abs_diff(range.lo) < 4;
        let ends: Vec<_> =
            if is_few { (range.lo..=range.hi).collect() } else { vec![range.lo, range.hi] };
        let ends = ends
            .into_iter()
            .map(|value| (Aim::Value { slot, value }, format!("with {name} = {value}")));
        aims.extend(ends.filter(|(_, name)| !seen.contains(name)));
    }
    aims
}

fn frame_slots(semantics: &Semantics, id: EdgeId) -> Vec<tioco_model::Slot> {
    let action = semantics.syncs_of(id).first().and_then(|&sync| semantics.action_of(sync));
    action.map(|action| semantics.network().actions[action].slots()).unwrap_or_default()
}

/// Symbols and truth values have no neighbours.
pub(crate) fn is_a_quantity(subject: &Subject, edge: EdgeId, side: &Expr) -> bool {
    let network = subject.network();
    match side {
        Expr::Load(Place { base: Address::State(slot), .. }) => {
            let is_flag = |own: &tioco_model::Variable| {
                own.slot == *slot && (own.ty == Type::Bool || own.is_phase())
            };
            network.slots[*slot as usize].symbol.is_none() && !network.variables.iter().any(is_flag)
        }
        Expr::Load(Place { base: Address::Scratch(slot), .. }) => {
            let index = slot.wrapping_sub(subject.semantics.edge(edge).frame) as usize;
            frame_slots(&subject.semantics, edge)
                .get(index)
                .is_none_or(|slot| slot.symbol.is_none())
        }
        Expr::Const(value) => network.literals.text(*value).is_none_or(str::is_empty),
        _ => true,
    }
}

/// The difference of the sides on the bound, just inside it and just outside it.
fn offsets(op: BinOp) -> [i8; 3] {
    match op {
        BinOp::Lt => [-1, -2, 0],
        BinOp::Gt => [1, 2, 0],
        _ => [0, -1, 1],
    }
}
