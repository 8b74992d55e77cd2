//! The specification together with its environment, for choosing values and planning.

use rand::RngExt;
use rand::seq::IndexedRandom;
use tioco_engine::semantics::{Breadth, EdgeId, Move, Picker, Semantics};
use tioco_engine::{Halt, Rng};
use tioco_model::{ActionId, Direction, Message, Network, Symbols};

use crate::Judge;
use crate::forecast::Forecast;

/// The specification's processes, slots, clocks and actions keep their indices here.
pub(crate) struct World {
    pub semantics: Semantics,
    pub picker: Picker,
    /// By sync, the input that it carries, if the tester sends it.
    inputs: Vec<Option<ActionId>>,
    /// The state that was last sampled, and the least values of its clocks.
    pub state: Vec<i64>,
    pub clocks: Vec<i64>,
}

impl World {
    pub fn new(judge: &Judge) -> Self {
        let own = judge.estimate().semantics();
        let specification = own.network();
        let semantics = judge.environment_network().map(|environment| {
            let parts = vec![specification.clone(), environment.clone()];
            let both = Network::parallel(&specification.name, &specification.span, parts);
            Semantics::new(
                both.expect("the judge has matched the two alphabets"),
                own.solver().clone(),
            )
        });
        let semantics = semantics.unwrap_or_else(|| own.clone());
        let is_input = |action: &ActionId| {
            specification.actions.get(*action).is_some_and(|own| own.direction == Direction::Input)
        };
        Self {
            inputs: semantics
                .network()
                .syncs
                .iter()
                .map(|sync| sync.action.filter(is_input))
                .collect(),
            semantics,
            picker: Picker::default(),
            state: Vec::new(),
            clocks: Vec::new(),
        }
    }

    /// The input that a sync carries, if it is one that the tester sends.
    pub fn input_of_sync(&self, sync: u32) -> Option<ActionId> {
        self.inputs[sync as usize]
    }

    /// The input that an edge of the specification takes or watches.
    pub fn input_of(&self, edge: EdgeId) -> Option<ActionId> {
        self.input_of_sync(*self.semantics.syncs_of(edge).first()?)
    }

    /// Replaces `moves` with one for each class of what the tester does not choose.
    pub fn uncontrolled_moves(&mut self, state: &[i64], moves: &mut Vec<Move>) -> Result<(), Halt> {
        let wanted = |sync: u32| self.inputs[sync as usize].is_none();
        self.semantics.moves_where(state, Breadth::Representative, wanted, moves)
    }

    /// Joins one prospect of the specification with one of the environment.
    pub fn sample(&mut self, forecast: &Forecast, prospect: usize, rng: Option<&mut Rng>) {
        let own = forecast.specification.get(prospect);
        self.state.clear();
        self.state.extend(own.state);
        self.clocks.clear();
        self.clocks.extend(own.first_clocks());
        if let Some(outlook) = &forecast.environment {
            let other = outlook.get(rng.map_or(0, |rng| rng.random_range(0..outlook.len())));
            self.state.extend(other.state);
            self.clocks.extend(other.first_clocks().skip(1));
        }
    }

    /// An input that `edge` can take in the sampled state, as far as the data decides.
    pub fn pick(&mut self, edge: EdgeId, symbols: &mut Symbols, rng: &mut Rng) -> Option<Message> {
        let sync = *self.semantics.syncs_of(edge).choose(rng)?;
        let values = self.picker.pick(
            &mut self.semantics,
            (&self.state, &self.clocks),
            (sync, edge),
            symbols,
            rng,
        )?;
        Some(Message { action: self.input_of_sync(sync)?, values })
    }
}
