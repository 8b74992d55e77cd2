//! For each location, the largest constants that a clock can still be compared with before it is
//! reset (Behrmann, Bouyer, Fleury and Larsen, "Static guard analysis in timed automata", 2003).

use std::collections::BTreeMap;

use tioco_model::time::MAX_DURATION;
use tioco_model::{
    Address, ClockRef, Condition, Edge, Footprint, Network, Place, Process, Slot, Stmt, Urgency,
    Visitor,
};

use super::EdgeId;

/// The clock is not compared in this direction.
pub const NO_BOUND: i64 = -1;
/// Its exact value always matters, since it is compared with or copied to another clock.
pub const UNBOUNDED: i64 = i64::MAX;

/// The bound from below and the bound from above, by clock.
type Bounds = BTreeMap<usize, (i64, i64)>;

/// A clock, its bound from below and its bound from above.
type Entry = (usize, i64, i64);

pub struct ClockBounds {
    /// For each process with bounds, its slot and the bounds of each location.
    processes: Vec<(usize, Vec<Vec<Entry>>)>,
}

impl ClockBounds {
    /// `frame_slots` gives the ranges of the values that an edge binds.
    pub(super) fn new<'a>(network: &Network, frame_slots: impl Fn(EdgeId) -> &'a [Slot]) -> Self {
        // Statements read a clock only to copy it.
        let copied = Footprint::of(network, |code| {
            let edges = network.processes.iter().flat_map(|process| &process.edges);
            edges.for_each(|edge| code.statements(&edge.updates));
        })
        .clock_reads;

        let prioritised = network.has_priorities();
        let two_sided = two_sided_ports(network, prioritised);
        let of_process = |(index, process): (u32, &Process)| {
            let mut bounds =
                local_bounds(network, process, prioritised, &two_sided[index as usize], |edge| {
                    frame_slots(EdgeId { process: index, edge })
                });
            propagate(process, &mut bounds);
            if index == 0 {
                bounds.iter_mut().for_each(|own| {
                    own.extend(copied.iter().map(|&clock| (clock, (UNBOUNDED, UNBOUNDED))))
                });
            }
            let flat = |own: Bounds| {
                own.into_iter().map(|(clock, (lower, upper))| (clock, lower, upper)).collect()
            };
            let has_clocks = bounds.iter().any(|own| !own.is_empty());
            has_clocks.then(|| (process.slot as usize, bounds.into_iter().map(flat).collect()))
        };
        Self { processes: (0..).zip(&network.processes).filter_map(of_process).collect() }
    }

    /// Each clock that matters in `state`, perhaps several times, with its two bounds.
    #[inline]
    pub fn in_state<'a>(&'a self, state: &'a [i64]) -> impl Iterator<Item = Entry> + 'a {
        self.processes
            .iter()
            .flat_map(|(slot, locations)| locations[state[*slot] as usize].iter().copied())
    }

    /// Whether some clock is compared with or copied to another.
    pub fn relates_clocks(&self) -> bool {
        let mut entries = self.processes.iter().flat_map(|(_, locations)| locations).flatten();
        entries.any(|&(_, lower, _)| lower == UNBOUNDED)
    }

    /// The largest positive bound anywhere, among those up to `at_most`.
    pub fn largest(&self, at_most: i64) -> Option<i64> {
        let entries = self.processes.iter().flat_map(|(_, locations)| locations).flatten();
        entries
            .flat_map(|&(_, lower, upper)| [lower, upper])
            .filter(|bound| (1..=at_most).contains(bound))
            .max()
    }

    /// Sets each clock's entry to the larger of its two bounds, or to [`NO_BOUND`].
    #[inline]
    pub fn ceilings(&self, state: &[i64], ceilings: &mut [i64]) {
        ceilings.fill(NO_BOUND);
        for (clock, lower, upper) in self.in_state(state) {
            ceilings[clock] = ceilings[clock].max(lower).max(upper);
        }
    }
}

/// By process and port, whether a guard also matters by being false.
fn two_sided_ports(network: &Network, prioritised: bool) -> Vec<Vec<bool>> {
    let mut ports: Vec<_> =
        network.processes.iter().map(|process| vec![prioritised; process.ports.len()]).collect();
    for sync in &network.syncs {
        for member in &sync.participants {
            ports[member.process as usize][member.port as usize] |= member.optional || sync.urgent;
        }
    }
    ports
}

fn local_bounds<'a>(
    network: &Network,
    process: &Process,
    prioritised: bool,
    two_sided: &[bool],
    frame_slots: impl Fn(u32) -> &'a [Slot],
) -> Vec<Bounds> {
    let mut bounds = vec![Bounds::new(); process.locations.len()];
    for (location, own) in process.locations.iter().zip(&mut bounds) {
        // A gap in an invariant limits delays from both sides.
        let both = prioritised || has_alternatives(&location.invariant);
        note(own, network, &location.invariant, both, &|_| None);
    }
    for (id, edge) in (0..).zip(&process.edges) {
        let frame = frame_slots(id);
        let scratch = |place: &Place| {
            let Address::Scratch(slot) = place.base else { return None };
            let slots = frame
                .get(slot.checked_sub(edge.frame)? as usize..)?
                .get(..place.extent as usize)?;
            Some((slots.iter().map(|slot| slot.lo).min()?, slots.iter().map(|slot| slot.hi).max()?))
        };
        let both = edge.urgency != Urgency::Lazy || two_sided[edge.port as usize];
        note(&mut bounds[edge.source as usize], network, &edge.guard, both, &scratch);
    }
    bounds
}

fn has_alternatives(condition: &Condition) -> bool {
    match condition {
        Condition::Data(_) | Condition::Clock(_) => false,
        Condition::All(parts) => parts.iter().any(has_alternatives),
        Condition::Any(parts) => {
            parts.iter().filter(|part| !part.clock_bounds().is_empty()).count() > 1
                || parts.iter().any(has_alternatives)
        }
    }
}

fn note(
    bounds: &mut Bounds,
    network: &Network,
    condition: &Condition,
    both: bool,
    scratch: &impl Fn(&Place) -> Option<(i64, i64)>,
) {
    for bound in condition.clock_bounds() {
        let (least, greatest) = bound.limit.range(&network.slots, scratch);
        let [least, greatest] = [least, greatest].map(|end| end.clamp(-MAX_DURATION, MAX_DURATION));
        let mut raise = |clock: &ClockRef, lower: i64, upper: i64| {
            let pair = if both { (lower.max(upper), lower.max(upper)) } else { (lower, upper) };
            for clock in clock.candidates() {
                merge(bounds, clock, pair);
            }
        };
        match (bound.left.base, bound.right.base) {
            (0, 0) => {}
            (_, 0) => raise(&bound.left, NO_BOUND, greatest.max(0)),
            (0, _) => raise(&bound.right, (-least).max(0), NO_BOUND),
            _ => [&bound.left, &bound.right]
                .into_iter()
                .for_each(|clock| raise(clock, UNBOUNDED, UNBOUNDED)),
        }
    }
}

fn merge(bounds: &mut Bounds, clock: usize, (lower, upper): (i64, i64)) -> bool {
    let own = bounds.entry(clock).or_insert((NO_BOUND, NO_BOUND));
    let merged = (own.0.max(lower), own.1.max(upper));
    std::mem::replace(own, merged) != merged
}

/// Carries bounds backwards over the edges that do not certainly reset the clock.
fn propagate(process: &Process, bounds: &mut [Bounds]) {
    let mut incoming: Vec<Vec<&Edge>> = vec![Vec::new(); bounds.len()];
    process.edges.iter().for_each(|edge| incoming[edge.target as usize].push(edge));
    let mut waiting: Vec<usize> = (0..bounds.len()).collect();
    while let Some(target) = waiting.pop() {
        let later = bounds[target].clone();
        for edge in &incoming[target] {
            let resets = |wanted: usize| {
                edge.updates.iter().any(|update| {
                    matches!(update, Stmt::SetClock { clock, .. } if clock.offset.is_none() && clock.base as usize == wanted)
                })
            };
            let mut changed = false;
            for (&clock, &pair) in later.iter().filter(|(clock, _)| !resets(**clock)) {
                changed |= merge(&mut bounds[edge.source as usize], clock, pair);
            }
            waiting.extend(changed.then_some(edge.source as usize));
        }
    }
}
