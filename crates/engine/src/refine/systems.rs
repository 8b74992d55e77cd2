//! Answering a query: building its systems, and checking what each operator asks of its operands.

use std::rc::Rc;

use hashbrown::{HashMap, HashSet};
use tioco_model::{Conventions, Diagnostic, Network, Span};

use super::checks::{consistent, deterministic, fit_alphabets, refines, simulates};
use super::query::{Claim, Operator, Question, System};
use super::{Outcome, Unproved};
use crate::reach::Limits;

/// Gives the network for a name, which was written at the span.
type Resolver<'a> = dyn FnMut(&str, &Span) -> Result<Network, Unproved> + 'a;

/// Answers queries about one model, and remembers what they have in common.
pub struct Checker<'a, 'b> {
    conventions: Conventions,
    resolve: &'a mut Resolver<'a>,
    limits: Limits<'b>,
    /// These three are by the name of a system.
    networks: HashMap<String, Rc<Network>>,
    deterministic: HashSet<String>,
    consistent: HashSet<String>,
}

impl<'a, 'b> Checker<'a, 'b> {
    pub fn new(
        conventions: Conventions,
        resolve: &'a mut Resolver<'a>,
        limits: Limits<'b>,
    ) -> Self {
        let (networks, deterministic, consistent) = Default::default();
        Self { conventions, resolve, limits, networks, deterministic, consistent }
    }

    pub fn decide(&mut self, claim: &Claim) -> Outcome {
        let is_ecdar = self.conventions == Conventions::Ecdar;
        match &claim.question {
            Question::Refinement(left, right) => {
                // A misspelt name is an error even if the other side already refutes the claim.
                let (own, other) = (self.build(left), self.build(right));
                match (own, other) {
                    (Ok(own), Ok(other)) if is_ecdar => {
                        self.refines_in_ecdar([left, right], &own, &other)
                    }
                    (Ok(own), Ok(other)) => refines(&own, &other, &mut self.limits),
                    (_, Err(error @ Unproved::Halted(_))) | (Err(error), _) | (_, Err(error)) => {
                        Err(error)
                    }
                }
            }
            Question::Consistency(system) => {
                let network = self.build(system)?;
                match is_ecdar {
                    true => self.consistent_in_ecdar(system),
                    false => consistent(Rc::unwrap_or_clone(network), &mut self.limits),
                }
            }
            Question::Determinism(system) => {
                self.build(system).and_then(|_| self.deterministic(system))
            }
        }
    }

    fn refines_in_ecdar(
        &mut self,
        systems: [&System; 2],
        own: &Network,
        other: &Network,
    ) -> Outcome {
        fit_alphabets(own, other)?;
        systems.iter().try_for_each(|system| self.consistent_in_ecdar(system))?;
        if systems[0].name == systems[1].name {
            return Ok(());
        }
        simulates(own, other, systems.map(|system| !has_quotient(system)), &mut self.limits)
    }

    fn build(&mut self, system: &System) -> Result<Rc<Network>, Unproved> {
        if let Some(known) = self.networks.get(&system.name) {
            return Ok(known.clone());
        }
        let network = Rc::new(match system.operator {
            None => (self.resolve)(&system.name, &system.span)?,
            Some(operator) => self.combine(system, operator)?,
        });
        self.networks.insert(system.name.clone(), network.clone());
        if system.operator == Some(Operator::Conjunction) && self.conventions == Conventions::Ecdar
        {
            let outcome = self.consistent_in_ecdar(system);
            outcome.inspect_err(|_| drop(self.networks.remove(&system.name)))?;
        }
        Ok(network)
    }

    fn combine(&mut self, system: &System, operator: Operator) -> Result<Network, Unproved> {
        let operands = system.operands.iter().map(|it| self.build(it).map(Rc::unwrap_or_clone));
        let mut operands = operands.collect::<Result<Vec<_>, _>>()?;
        let (name, span, conventions) = (&system.name, &system.span, self.conventions);
        for operand in &system.operands {
            match (conventions, operator) {
                (Conventions::Ecdar, Operator::Quotient) => self.consistent_in_ecdar(operand)?,
                (Conventions::Tio, Operator::Quotient | Operator::Conjunction) => {
                    self.deterministic(operand).map_err(|unproved| match unproved {
                        Unproved::Refuted(found) => {
                            found.reason.help("`&&` and `\\\\` take deterministic operands").into()
                        }
                        other => other,
                    })?
                }
                _ => {}
            }
        }
        let combined = match operator {
            Operator::Composition => Network::parallel(name, span, operands),
            Operator::Conjunction => Network::conjunction(name, span, operands, conventions),
            Operator::Quotient => {
                Network::quotient(name, span, [operands.remove(0), operands.remove(0)], conventions)
            }
        };
        combined.map_err(|error: Diagnostic| match conventions {
            Conventions::Ecdar => Unproved::ill_formed(error),
            Conventions::Tio => error.into(),
        })
    }

    /// The operators preserve determinism. ECDAR asks it of every component; in `.tio`, a choice
    /// that the other parts never allow does not count.
    fn deterministic(&mut self, system: &System) -> Outcome {
        if self.deterministic.contains(&system.name) {
            return Ok(());
        }
        let of_operands =
            system.operands.iter().try_for_each(|operand| self.deterministic(operand));
        if system.operator.is_none() || of_operands.is_err() && self.conventions == Conventions::Tio
        {
            deterministic(
                Rc::unwrap_or_clone(self.build(system)?),
                self.conventions,
                &mut self.limits,
            )?;
        } else {
            of_operands?;
        }
        self.deterministic.insert(system.name.clone());
        Ok(())
    }

    /// Includes determinism. A composition or a quotient is judged by its operands.
    fn consistent_in_ecdar(&mut self, system: &System) -> Outcome {
        if self.consistent.contains(&system.name) {
            return Ok(());
        }
        self.deterministic(system)?;
        match system.operator {
            None | Some(Operator::Conjunction) => {
                consistent(Rc::unwrap_or_clone(self.build(system)?), &mut self.limits)?
            }
            Some(_) => {
                system.operands.iter().try_for_each(|operand| self.consistent_in_ecdar(operand))?
            }
        }
        self.consistent.insert(system.name.clone());
        Ok(())
    }
}

/// Only a quotient has an input that it does not always accept.
fn has_quotient(system: &System) -> bool {
    system.operator == Some(Operator::Quotient) || system.operands.iter().any(has_quotient)
}
