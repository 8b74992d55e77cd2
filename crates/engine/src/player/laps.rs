//! Skipping the laps of a cycle of internal steps, such as a fast tick during a long wait.

use tioco_model::Nanos;

use super::Player;

/// A cycle is looked for once a wait has had this many internal steps.
const PATIENCE: u32 = 16;

/// Brent's search for a point of one wait that comes back.
#[derive(Default)]
pub(super) struct Laps {
    steps: u32,
    mark: Option<Mark>,
}

struct Mark {
    waited: Nanos,
    state: Vec<i64>,
    clocks: Vec<i64>,
    /// By clock, whether it has been set since.
    is_set: Vec<bool>,
}

impl Laps {
    /// Notes an internal step that the player has just taken. If that closes a lap, repeats the lap
    /// as often as no guard can tell and `at_most` allows, and gives the time for that.
    pub fn skip(&mut self, player: &mut Player, waited: Nanos, at_most: Nanos) -> Nanos {
        self.steps += 1;
        if let Some(mark) = &mut self.mark {
            player.effect.resets.iter().for_each(|it| mark.is_set[it.clock as usize] = true);
            let is_back =
                |clock: usize| !mark.is_set[clock] || mark.clocks[clock] == player.clocks[clock];
            if mark.waited < waited
                && mark.state == player.state
                && (1..mark.clocks.len()).all(is_back)
            {
                let period = waited - mark.waited;
                let room = mark.room(player).saturating_sub(period).min(at_most - waited);
                let skipped = room.max(0) / period * period;
                let running = player.clocks.iter_mut().zip(&mark.is_set).skip(1);
                running.filter(|(_, is_set)| !**is_set).for_each(|(clock, _)| *clock += skipped);
                *self = Self::default();
                return skipped;
            }
        }
        if self.steps >= PATIENCE && self.steps.is_power_of_two() {
            let (state, clocks) = (player.state.clone(), player.clocks.clone());
            self.mark = Some(Mark { waited, state, is_set: vec![false; clocks.len()], clocks });
        }
        0
    }
}

impl Mark {
    /// How long from here the clocks that run on stay short of every bound that they may meet.
    fn room(&self, player: &Player) -> Nanos {
        let network = player.semantics.network();
        if player.semantics.clock_bounds().relates_clocks() {
            return 0;
        }
        let mut room = Nanos::MAX;
        for process in &network.processes {
            let invariants = process.locations.iter().map(|location| &location.invariant);
            for condition in invariants.chain(process.edges.iter().map(|edge| &edge.guard)) {
                condition.for_each_bound(&mut |bound| {
                    let (least, most) = bound.limit.range(&network.slots, &|_| None);
                    let (clocks, least, most) = match bound.left.base {
                        0 => (&bound.right, most.saturating_neg(), least.saturating_neg()),
                        _ => (&bound.left, least, most),
                    };
                    for clock in clocks.candidates().filter(|&it| it != 0 && !self.is_set[it]) {
                        if self.clocks[clock] <= most {
                            room = room.min(least.saturating_sub(self.clocks[clock] + 1));
                        }
                    }
                });
            }
        }
        room
    }
}
