//! Trying each operation on small values.

use super::{Logic, Store};
use crate::{Head, OpId, Signature, Stop, Term};

/// How often each operation is tried.
const PROBES: u64 = 6;

impl Signature {
    /// An application to new variables.
    pub(crate) fn open_call(&self, head: fn(OpId) -> Head, op: OpId, store: &mut Store) -> Term {
        Term::app(head(op), self.op(op).parameters.iter().map(|&sort| store.fresh(sort)))
    }
}

impl Logic {
    /// Finds rewriting that does not end on small values. An operation may be partial, so a call
    /// that no equation covers is an error only where an axiom makes it.
    pub fn probe_operations(&mut self) -> Result<(), Stop> {
        let signature = self.signature.clone();
        for op in
            (0..signature.ops.len() as OpId).filter(|&op| !signature.op(op).equations.is_empty())
        {
            for probe in 0..PROBES {
                let mut store = Store::default();
                let call = signature.open_call(Head::Operation, op, &mut store);
                let Ok(Some(values)) = self.witness(&store, call.arguments(), probe.checked_sub(1))
                else {
                    break;
                };
                let small = |term: &Term| match self.resolve(&values, term) {
                    Ok(Term::Int(_)) => Ok(Term::Int(probe as i64)),
                    other => other,
                };
                let arguments =
                    call.arguments().iter().map(small).collect::<Result<Vec<_>, _>>()?;
                let is_small =
                    !arguments.iter().any(|own| own.any(&mut |own| matches!(own, Term::Int(10..))));
                match is_small
                    .then(|| signature.normal_form(&Term::app(Head::Operation(op), arguments)))
                {
                    Some(Err(Stop::Error(error))) if error.message.ends_with("does not end") => {
                        return Err(Stop::Error(error));
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }
}
