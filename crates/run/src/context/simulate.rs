//! A context, played as a program.

use rand::SeedableRng;
use rand::seq::IndexedRandom;
use tioco_coopn::net::{Net, State};
use tioco_coopn::{Rng, Stop, Term, Wire};

pub struct Simulated {
    net: Net,
    state: State,
    rng: Rng,
}

impl Simulated {
    pub fn new(net: Net, seed: u64) -> Self {
        Self { state: net.initial(), net, rng: Rng::seed_from_u64(seed) }
    }

    pub fn read(&self, line: &str) -> Result<Term, String> {
        self.net.system.methods().read_stimulus(line)
    }

    /// Takes one of the stimulus's moves at random, and gives the line that tells it.
    pub fn answer(&mut self, stimulus: &Term) -> Result<String, Stop> {
        let moves = self.net.moves(&self.state, stimulus)?;
        let Some(chosen) = moves.choose(&mut self.rng) else { return Ok(Wire::REFUSED.into()) };
        self.state = chosen.state.clone();
        Ok(self.net.system.gates().write(&chosen.observation))
    }
}
