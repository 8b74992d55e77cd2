//! A test's path with values that fit what the program has shown so far.

use std::cell::OnceCell;

use tioco_engine::estimate::Times;
use tioco_engine::semantics::{Clause, Course, Hint, Solution, Step};
use tioco_generate::Subject;
use tioco_model::Symbols;
use tioco_zones::{Dbm, Federation};

use crate::Judge;
use crate::forecast::Forecast;

pub(super) struct Route {
    pub steps: Vec<Step>,
    pub solution: Solution,
    pub course: Course,
    /// With the aims and without.
    ready: [OnceCell<Vec<Federation>>; 2],
    certain: Option<Vec<Federation>>,
}

impl Route {
    pub fn new(
        subject: &mut Subject,
        steps: Vec<Step>,
        hints: &[Hint],
        with_times: bool,
        symbols: &mut Symbols,
    ) -> Option<Self> {
        let mut solution = subject.semantics.solve_path(&steps, hints, with_times, None).ok()?;
        subject.name_symbols(&steps, &mut solution, symbols);
        let course = subject.course(&steps, &solution)?;
        Some(Self { steps, solution, course, ready: Default::default(), certain: None })
    }

    /// Where a step leaves the rest of the path possible.
    pub fn ready(&self, step: usize, with_aims: bool) -> &Federation {
        &self.ready[usize::from(with_aims)].get_or_init(|| self.course.ready(with_aims))[step]
    }

    /// Works out where each of the first steps makes the others certain.
    pub fn secure(&mut self, subject: &mut Subject, steps: usize) {
        if self.certain.is_none() {
            let rivals = subject.rivals(&self.steps[..steps], &self.solution, &self.course);
            let is_input = |index: usize| subject.is_input(self.steps[index].sync);
            self.certain = Some(self.course.certain(&rivals.unwrap_or_default(), is_input).0);
        }
    }

    pub fn certain(&self, step: usize) -> Option<&Federation> {
        self.certain.as_ref()?.get(step)
    }
}

/// The judge's view of the future, with the states that are at one place of a route singled out.
pub(super) struct Sighting<'a> {
    judge: &'a Judge,
    forecast: &'a Forecast,
    on_route: Vec<usize>,
}

impl<'a> Sighting<'a> {
    pub fn new(judge: &'a Judge, forecast: &'a Forecast, state: &[i64]) -> Self {
        let (outlook, processes) = (&forecast.specification, &judge.network().processes);
        let is_there = |&index: &usize| {
            let own = outlook.get(index).state;
            processes
                .iter()
                .all(|process| own[process.slot as usize] == state[process.slot as usize])
        };
        Self { judge, forecast, on_route: (0..outlook.len()).filter(is_there).collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.on_route.is_empty()
    }

    pub fn times_in(&self, zones: &Federation) -> Times {
        let own = self.judge.network().dimension();
        let clause = |zone: &Dbm| {
            let mut zone = zone.clone();
            (own..zone.dim()).for_each(|clock| zone.free(clock));
            zone.constraints().into()
        };
        self.times_where(&zones.iter().map(clause).collect::<Vec<_>>())
    }

    /// Bounds on the environment's clocks are left out.
    pub fn times_where(&self, clauses: &[Clause]) -> Times {
        self.times_of(self.on_route.iter().copied(), clauses)
    }

    /// When the model may be somewhere else.
    pub fn times_astray(&self) -> Times {
        let all = 0..self.forecast.specification.len();
        self.times_of(all.filter(|index| !self.on_route.contains(index)), &[Clause::new()])
    }

    fn times_of(&self, prospects: impl Iterator<Item = usize>, clauses: &[Clause]) -> Times {
        let (own, mut times) = (self.judge.network().dimension() as u32, Times::default());
        for prospect in prospects.map(|index| self.forecast.specification.get(index)) {
            for mut clause in clauses.iter().cloned() {
                clause.retain(|constraint| constraint.left.max(constraint.right) < own);
                if let Some(window) = self.judge.specification.times_of(prospect, &clause) {
                    times.add_window(window);
                }
            }
        }
        times
    }
}
