//! Comparing delays. A spare clock that starts with a delay tells where each valuation came from,
//! so that two sets of delays can be compared as two federations.

use tioco_zones::{Dbm, Federation};

use super::product::{ENVIRONMENT, IMPLEMENTATION, Key, Offer, Product, SPECIFICATION};
use crate::semantics::DelayRules;

/// Every delay from `zone` that the rules allow, with its length on the spare clock.
pub fn timed(rules: &DelayRules, zone: &Dbm) -> Federation {
    let (mut start, mut reached) = (zone.clone(), Federation::empty(zone.dim()));
    start.reset(zone.dim() - 1, 0);
    rules.elapse(start, &mut |part| reached.add(part));
    reached
}

/// The valuations at which these delays began: the spare clock becomes the reference.
pub fn origins(delays: &Dbm) -> Dbm {
    let (dim, spare) = (delays.dim(), delays.dim() - 1);
    let old = |clock: usize| if clock == 0 { spare } else { clock };
    let cells = (0..dim).flat_map(|i| (0..dim).map(move |j| delays.at(old(i), old(j))));
    let mut origins = Dbm::from_cells(dim, cells.collect());
    origins.free(spare);
    origins
}

pub fn is_endless(zone: &Dbm) -> bool {
    (1..zone.dim()).all(|clock| zone.at(clock, 0).is_infinite())
}

fn is_convex(rules: &DelayRules) -> bool {
    rules.is_plain() && !rules.frozen
}

impl Product {
    fn rules(&self, key: Key, side: usize) -> &DelayRules {
        self.sides[side].rules(key[side])
    }

    /// The delays that the implementation and the environment allow, with their lengths.
    pub fn timed_delays(&self, key: Key, entry: &Dbm) -> Federation {
        let mut delays = timed(self.rules(key, IMPLEMENTATION), entry);
        if self.has_environment() {
            delays.intersect(&timed(self.rules(key, ENVIRONMENT), entry));
        }
        delays
    }

    /// Where those delays lead.
    pub fn elapse(&self, key: Key, entry: &Dbm, reached: &mut Vec<Dbm>) {
        if self.has_environment() {
            reached.extend(self.timed_delays(key, entry));
        } else {
            self.rules(key, IMPLEMENTATION).elapse(entry.clone(), &mut |zone| reached.push(zone));
        }
    }

    /// Those among `delays` from `entry` that the specification does not allow.
    pub fn overruns(&self, key: Key, entry: &Dbm, mut delays: Federation) -> Federation {
        delays.subtract(&timed(self.rules(key, SPECIFICATION), entry));
        delays
    }

    /// Whether there are any. `reached` is what [`Self::elapse`] gives.
    pub fn overruns_any(&self, key: Key, entry: &Dbm, reached: &[Dbm]) -> bool {
        let rules = self.rules(key, SPECIFICATION);
        if is_convex(rules) {
            return !reached
                .iter()
                .all(|zone| rules.invariant.iter().all(|&it| zone.satisfies(it)));
        }
        !self.overruns(key, entry, self.timed_delays(key, entry)).is_empty()
    }

    /// The valuations of `zone` from which the implementation can neither wait for ever nor come
    /// to a step of its own.
    pub fn stuck(&self, key: Key, offers: &[Offer], zone: &Dbm) -> Federation {
        let rules = self.rules(key, IMPLEMENTATION);
        if is_convex(rules) && rules.invariant.is_empty() {
            return Federation::empty(self.dim);
        }
        let is_own = |offer: &&Offer| offer.leader == IMPLEMENTATION && !self.is_input(offer.label);
        let own = offers.iter().filter(is_own);
        let steps =
            own.flat_map(|offer| self.sides[IMPLEMENTATION].run(&offer.steps[IMPLEMENTATION]));
        let (delays, mut stuck) = (timed(rules, zone), Federation::from(zone.clone()));
        let endless = delays.iter().filter(|delay| is_endless(delay)).cloned();
        let to_steps = steps.flat_map(|step| delays.iter().filter_map(|delay| step.within(delay)));
        for way_out in endless.chain(to_steps) {
            stuck.subtract_zone(&origins(&way_out));
            if stuck.is_empty() {
                break;
            }
        }
        stuck
    }
}
