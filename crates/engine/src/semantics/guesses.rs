//! Calls of `extern fn`s on unknown values. The solver cannot see into such a function, so it
//! guesses the result, and the function is asked once the arguments have been chosen.

use std::sync::Arc;

use tioco_model::external::External;
use tioco_solve::{Op, Term, Terms, Witness};

use super::symbolic::{Message, Symbolic};

#[derive(Clone)]
pub(super) struct Guess {
    pub function: Arc<External>,
    pub arguments: Message,
    pub result: Term,
    /// Holds when the call is made.
    pub active: Term,
}

impl Guess {
    /// The values of the arguments, then of the result. A call that fails gives none, and is left
    /// for the run to come across.
    fn answer(&self, terms: &Terms, witness: &Witness) -> Option<Vec<i64>> {
        let value = |&term: &Term| i64::try_from(terms.evaluate(term, witness)?).ok();
        value(&self.active).filter(|&active| active != 0)?;
        let mut values: Vec<_> = self.arguments.iter().map(value).collect::<Option<_>>()?;
        values.push(self.function.call(&values).ok()?);
        Some(values)
    }
}

impl Symbolic {
    /// Turns a witness into one in which no result is a guess. `solve` adds its argument to the
    /// assertions that the witness came from.
    pub fn settle(
        &mut self,
        mut witness: Witness,
        mut solve: impl FnMut(&mut Self, &[Term]) -> Option<Witness>,
    ) -> Option<Witness> {
        let mut facts = Vec::new();
        for guess in self.guesses.clone() {
            let Some(values) = guess.answer(&self.terms, &witness) else { continue };
            for (&term, value) in guess.arguments.iter().chain([&guess.result]).zip(values) {
                facts.push(self.with_constant(Op::Eq, term, value));
            }
            witness = solve(self, &facts)?;
        }
        Some(witness)
    }

    /// The texts or opaque values of the type `ty` that the calls give.
    pub fn derived_symbols(&self, ty: &str, witness: &Witness) -> Vec<i64> {
        let answers = self.guesses.iter().filter_map(|guess| {
            let values = guess.answer(&self.terms, witness)?;
            let slot = &guess.function.result().slots()[values[0] as usize];
            values.last().copied().filter(|_| slot.symbol.as_deref() == Some(ty))
        });
        answers.collect()
    }
}
