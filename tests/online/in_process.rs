//! The example programs in-process and in virtual time.

use tioco::ModelFile;
use tioco::model::{Message, Nanos, Network, Symbols};
use tioco::run::{Answer, LinkError, Lockstep, VirtualProgram};
use tioco_formats::Alphabet;

use crate::program::{Pace, Program, Setup};

const PACES: [Pace; 3] = [Pace::Earliest, Pace::Latest, Pace::Random];
pub const DOOR: &str = "examples/door/door.tio";
pub const COURIER: &str = "examples/courier/courier.tio:Courier";
pub const LEASES: &str = "examples/leases/leases.tio";

pub struct InProcess<P> {
    setup: Setup,
    program: P,
    alphabet: Alphabet,
    now: Nanos,
}

impl<P: Program> VirtualProgram for InProcess<P> {
    fn reset(&mut self) -> Result<(), LinkError> {
        (self.program, self.now) = (P::new(self.setup.clone()), 0);
        Ok(())
    }

    fn input(&mut self, input: &Message, symbols: &Symbols) -> Result<(), LinkError> {
        let line = self.alphabet.action(input.action).to_line(&input.values, symbols);
        self.program.input(&line.split(' ').collect::<Vec<_>>(), self.now);
        Ok(())
    }

    fn wait(&mut self, at_most: Nanos, symbols: &mut Symbols) -> Result<Answer, LinkError> {
        let Some((time, line)) = self.program.run_until(self.now + at_most) else {
            self.now += at_most;
            return Ok(Answer::Idle);
        };
        let delay = time - std::mem::replace(&mut self.now, time);
        Ok(Answer::Output { delay, message: self.alphabet.parse_line(&line, symbols).unwrap() })
    }
}

pub fn network(model: &str) -> Network {
    ModelFile::open(model).unwrap().network().unwrap()
}

pub fn link<P: Program>(
    network: &Network,
    fault: Option<&'static str>,
    seed: u64,
) -> Lockstep<InProcess<P>> {
    let setup = Setup { pace: PACES[seed as usize % 3], fault, seed };
    let alphabet = Alphabet::new(network);
    Lockstep::new(InProcess { program: P::new(setup.clone()), setup, alphabet, now: 0 })
}
