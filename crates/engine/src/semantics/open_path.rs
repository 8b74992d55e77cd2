//! A path as constraints on its unknown values and times, for a caller that adds its own.

use tioco_solve::{Term, Terms};

use super::path::{free_values, invariants, take};
use super::path_times::Timer;
use super::{Semantics, Step};

/// Every run of the path satisfies the facts; [`Semantics::follow`] has the last word on the reverse.
pub struct OpenPath {
    pub terms: Terms,
    pub facts: Vec<Term>,
    /// By step.
    pub values: Vec<Vec<Term>>,
    pub times: Vec<Term>,
    /// For each rest, a time up to which nothing has to happen.
    pub rests: Vec<Term>,
}

impl Semantics {
    /// Each of the ascending `rests` counts the steps after which the first `resting` processes
    /// could stay as they are. `None` if the code is too long to follow.
    pub fn open_path(
        &mut self,
        start: &[i64],
        steps: &[Step],
        rests: &[usize],
        resting: u32,
    ) -> Option<OpenPath> {
        let (tables, symbolic) = (&*self.tables, &mut self.stepper.symbolic);
        symbolic.begin(start);
        let (mut timer, mut locations) = (Timer::new(tables, symbolic), start.to_vec());
        let (mut facts, mut values, mut times, mut ends) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (taken, step) in (1..).zip(steps) {
            times.push(timer.wait(tables, symbolic, &locations, None, &mut facts));
            let free = free_values(tables, symbolic, step, |_| None);
            let own = take(tables, symbolic, step, free, timer.clocks());
            facts.extend([own.allowed, own.alone]);
            values.push(own.values.to_vec());
            for id in &step.edges {
                locations[tables.network.processes[id.process as usize].slot as usize] =
                    tables.edge(*id).target.into();
            }
            timer.reset(symbolic);
            facts.push(invariants(tables, symbolic, &locations, timer.clocks()));
            if rests.contains(&taken) {
                ends.push(timer.only(resting).wait(tables, symbolic, &locations, None, &mut facts));
            }
        }
        facts.push(symbolic.defined);
        facts.retain(|&fact| symbolic.terms.as_constant(fact) != Some(1));
        (!symbolic.exhausted).then(|| OpenPath {
            terms: symbolic.terms.clone(),
            facts,
            values,
            times,
            rests: ends,
        })
    }
}
