//! A context, played as a program.

use rand::SeedableRng;
use rand::seq::IndexedRandom;
use tioco_coopn::net::{Net, State};
use tioco_coopn::{Rng, Stop, Term, Wire};

use super::Partner;
use crate::LinkError;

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

impl Partner for Simulated {
    fn reset(&mut self) -> Result<(), LinkError> {
        self.state = self.net.initial();
        Ok(())
    }

    fn ask(&mut self, line: &str) -> Result<Result<String, String>, LinkError> {
        let Ok(stimulus) = self.read(line) else { return Ok(Ok(Wire::REFUSED.into())) };
        Ok(self.answer(&stimulus).map_err(|stop| format!("stopped: {stop}")))
    }
}
