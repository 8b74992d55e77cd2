//! What the game found, as windows of time on one clock.

use std::collections::BTreeMap;

use tioco_model::Span;
use tioco_zones::{Bound, Federation};

use super::game::{Game, Node, Strategy};
use super::plant::Kind;
use crate::semantics::Window;

/// An edge of a sender, in one state of each part.
#[derive(Clone, Debug)]
pub struct Place {
    pub sender: String,
    pub receivers: Vec<String>,
    pub action: String,
    pub states: Vec<String>,
    pub span: Span,
    /// The clock that the windows are measured on, in nanoseconds; `None` if time has no say.
    pub clock: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Narrowing {
    pub place: Place,
    /// When the sender could send.
    pub offered: Window,
    /// The least window around all that is left, which may leave out some values or times in it.
    pub allowed: Option<Window>,
}

#[derive(Clone, Debug)]
pub struct Conflict {
    pub place: Place,
    pub offered: Window,
    /// When the receivers accept that action, with some value.
    pub accepted: Option<Window>,
    /// The receivers accept nothing that the sender can send there.
    pub is_total: bool,
}

/// The valuations of one [`Place`], over all data.
struct Times {
    span: Span,
    offered: Federation,
    other: Federation,
    is_taken: bool,
    is_cut: bool,
}

/// By location, action and the start of the sender's edge.
#[derive(Default)]
struct Table(BTreeMap<(usize, usize, usize), Times>);

impl Table {
    fn at(&mut self, game: &Game, node: &Node, action: usize, edge: u32) -> &mut Times {
        let span = &game.plant.flat.processes[0].edges[edge as usize].span;
        let key = (game.plant.location(&node.state), action, span.range().start);
        let none = || Federation::empty(node.reached.dim());
        let (is_taken, is_cut) = (false, false);
        self.0.entry(key).or_insert_with(|| Times {
            span: span.clone(),
            offered: none(),
            other: none(),
            is_taken,
            is_cut,
        })
    }

    /// The places that are cut, with both windows on a clock that tells them apart if one does.
    fn windows<T>(
        self,
        game: &Game,
        make: impl Fn(Place, Window, Option<Window>, bool) -> T,
    ) -> Vec<T> {
        let (plant, flat) = (game.plant, &game.plant.flat);
        let cut = self.0.into_iter().filter(|(_, times)| times.is_cut);
        cut.filter_map(|((location, action, _), times)| {
            let sender = &plant.senders[action];
            let hull = |zones: &Federation, clock| {
                zones.iter().map(|zone| Window::of_clock(zone, clock)).reduce(Window::hull)
            };
            let mut clocks: Vec<_> = (1..flat.clocks.len()).collect();
            clocks.retain(|&it| {
                [&times.offered, &times.other]
                    .iter()
                    .any(|zones| hull(zones, it).is_some_and(|window| window != Window::FROM_ZERO))
            });
            let rank = |&it: &usize| {
                (hull(&times.offered, it) == hull(&times.other, it), !sender.clocks.contains(&it))
            };
            let clock = clocks.into_iter().min_by_key(rank);
            let window = |zones: &Federation| match clock {
                Some(clock) => hull(zones, clock).map(|it| in_nanoseconds(it, flat.time_unit)),
                None => (!zones.is_empty()).then_some(Window::FROM_ZERO),
            };
            let place = Place {
                sender: sender.name.clone(),
                receivers: sender.receivers.clone(),
                action: flat.actions[action].name.clone(),
                states: plant.states(location),
                span: times.span.clone(),
                clock: clock.map(|clock| flat.clocks[clock - 1].name.clone()),
            };
            Some(make(place, window(&times.offered)?, window(&times.other), times.is_taken))
        })
        .collect()
    }
}

fn in_nanoseconds(window: Window, unit: i64) -> Window {
    let scaled = |bound: Bound| match bound.is_infinite() {
        true => bound,
        false => Bound::new(bound.value().saturating_mul(unit), bound.is_strict()),
    };
    Window { opens: scaled(window.opens), closes: scaled(window.closes) }
}

pub(super) fn narrowings(game: &Game, strategy: &Strategy) -> Vec<Narrowing> {
    let mut table = Table::default();
    for (index, node) in strategy.nodes(game) {
        let future = node.future(&strategy.kept[index]);
        for arc in &node.arcs {
            let action = match arc.kind {
                Kind::Shared => arc.action,
                Kind::Refused(action) => action,
                _ => continue,
            };
            let offered = arc.enabled(&future);
            let allowed = arc.leading(&strategy.kept[index], &strategy.winning);
            let times = table.at(game, node, action, arc.step.edges[0].edge);
            times.is_cut |= !allowed.includes(&offered);
            times.offered.union(&offered);
            times.other.union(&allowed);
        }
    }
    table.windows(game, |place, offered, allowed, _| Narrowing { place, offered, allowed })
}

/// Those that leave the sender nothing come first.
pub(super) fn conflicts(game: &Game) -> Vec<Conflict> {
    let mut table = Table::default();
    for node in &game.nodes {
        for arc in &node.arcs {
            let (zones, edge) = (arc.guarded(&node.reached), arc.step.edges[0].edge);
            match arc.kind {
                _ if zones.is_empty() => {}
                Kind::Accepted(action) => table.at(game, node, action, edge).other.union(&zones),
                Kind::Refused(action) => {
                    let times = table.at(game, node, action, edge);
                    times.is_cut = true;
                    times.offered.union(&zones);
                }
                Kind::Shared => {
                    let times = table.at(game, node, arc.action, edge);
                    times.is_taken = true;
                    times.offered.union(&zones);
                }
                _ => {}
            }
        }
    }
    let mut conflicts = table.windows(game, |place, offered, accepted, is_taken| Conflict {
        place,
        offered,
        accepted,
        is_total: !is_taken,
    });
    conflicts.sort_by_key(|conflict| !conflict.is_total);
    conflicts
}
