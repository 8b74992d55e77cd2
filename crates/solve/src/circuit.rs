//! Boolean gates as clauses of a SAT solver that stops when its fuel is spent.

use std::cell::Cell;
use std::rc::Rc;

use batsat::{Callbacks, ClauseKind, Lit, SolverInterface, SolverOpts, Theory, lbool};
use foldhash::HashMap;
use rand::RngExt;

use crate::problem::Outcome;
use crate::search::Pick;

/// A budget of steps, shared by a SAT solver and its theory.
#[derive(Clone, Debug)]
pub(crate) struct Fuel(Rc<Cell<usize>>);

impl Fuel {
    pub fn new(steps: usize) -> Fuel {
        Fuel(Rc::new(Cell::new(steps)))
    }

    /// `None` once nothing is left.
    pub fn burn(&self, steps: usize) -> Option<()> {
        self.0.set(self.0.get().saturating_sub(steps));
        (self.0.get() > 0).then_some(())
    }
}

struct Meter {
    fuel: Fuel,
    /// The work between two conflicts grows with the size of the formula.
    conflict_cost: usize,
}

impl Callbacks for Meter {
    fn on_new_clause(&mut self, _: &[Lit], _: ClauseKind) {
        self.fuel.burn(self.conflict_cost);
    }

    fn stop(&self) -> bool {
        self.fuel.burn(1).is_none()
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Gate {
    And(Lit, Lit),
    Xor(Lit, Lit),
    Ite(Lit, Lit, Lit),
}

pub(crate) struct Circuit {
    sat: batsat::Solver<Meter>,
    pub yes: Lit,
    gates: HashMap<Gate, Lit>,
    buffer: Vec<Lit>,
}

impl Circuit {
    pub fn new(fuel: Fuel, pick: &mut Pick) -> Circuit {
        let mut options = SolverOpts::default();
        if let Some(rng) = pick.rng() {
            options.random_seed = rng.random_range(1..i32::MAX).into();
            options.rnd_pol = true;
            options.rnd_init_act = true;
        }
        let mut sat = batsat::Solver::new(options, Meter { fuel, conflict_cost: 0 });
        let yes = Lit::new(sat.new_var_default(), true);
        let mut circuit = Circuit { sat, yes, gates: HashMap::default(), buffer: Vec::new() };
        circuit.clause(&[yes]);
        circuit
    }

    pub fn size(&self) -> usize {
        self.sat.num_vars() as usize
    }

    pub fn constant(&self, value: bool) -> Lit {
        if value { self.yes } else { !self.yes }
    }

    pub fn fresh(&mut self) -> Lit {
        Lit::new(self.sat.new_var_default(), true)
    }

    pub fn clause(&mut self, literals: &[Lit]) {
        self.buffer.clear();
        self.buffer.extend_from_slice(literals);
        self.sat.add_clause_reuse(&mut self.buffer);
    }

    pub fn and(&mut self, a: Lit, b: Lit) -> Lit {
        match (a.min(b), a.max(b)) {
            (a, b) if a == self.yes && b != !a || a == b => b,
            (a, b) if a == !self.yes || a == !b => !self.yes,
            (a, b) => self.gate(Gate::And(a, b), |z| [[!z, a, a], [!z, b, b], [z, !a, !b]]),
        }
    }

    pub fn or(&mut self, a: Lit, b: Lit) -> Lit {
        !self.and(!a, !b)
    }

    pub fn xor(&mut self, a: Lit, b: Lit) -> Lit {
        match (a.min(b), a.max(b)) {
            (a, b) if a.var() == b.var() => self.constant(a != b),
            (a, b) if a == self.yes => !b,
            (a, b) if a == !self.yes => b,
            (a, b) => {
                self.gate(Gate::Xor(a, b), |z| [[!z, a, b], [!z, !a, !b], [z, !a, b], [z, a, !b]])
            }
        }
    }

    pub fn ite(&mut self, c: Lit, a: Lit, b: Lit) -> Lit {
        if a == b {
            a
        } else if [c, a, b].iter().any(|literal| literal.var() == self.yes.var()) {
            let (then, otherwise) = (self.and(c, a), self.and(!c, b));
            self.or(then, otherwise)
        } else {
            self.gate(Gate::Ite(c, a, b), |z| [[!z, !c, a], [z, !c, !a], [!z, c, b], [z, c, !b]])
        }
    }

    fn gate<const N: usize>(&mut self, gate: Gate, clauses: impl Fn(Lit) -> [[Lit; 3]; N]) -> Lit {
        if let Some(&output) = self.gates.get(&gate) {
            return output;
        }
        let output = self.fresh();
        clauses(output).iter().for_each(|clause| self.clause(clause));
        self.gates.insert(gate, output);
        output
    }

    /// After `Sat`, the theory is left in the state of the model.
    pub fn solve(&mut self, theory: &mut impl Theory) -> Outcome {
        self.sat.cb_mut().conflict_cost = 200 + self.size() / 8;
        match self.sat.solve_limited_preserving_trail_th(theory, &[]) {
            result if result == lbool::TRUE => Outcome::Sat,
            result if result == lbool::FALSE => Outcome::Unsat,
            _ => Outcome::Unknown,
        }
    }

    pub fn value(&self, literal: Lit) -> bool {
        self.sat.raw_value_lit(literal) == lbool::TRUE
    }
}
