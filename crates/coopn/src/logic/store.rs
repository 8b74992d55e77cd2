//! Bindings, and the conditions that wait for more of them.

use std::sync::Arc;

use super::Logic;
use crate::{Head, SortId, Stop, Term, VarId};

/// The most calls in one observation over which variables and alternatives are spread.
const MAX_SPREAD: usize = 16;

/// Cloning is cheap: the copy is made at the first change.
#[derive(Clone, Default)]
pub struct Store(Arc<Contents>);

#[derive(Clone, Default)]
struct Contents {
    sorts: Vec<SortId>,
    values: Vec<Option<Term>>,
    pending: Vec<Term>,
    background: Option<Arc<Background>>,
}

/// Constraints from outside, such as those of a path through timed automata.
pub struct Background {
    pub terms: tioco_solve::Terms,
    pub facts: Vec<tioco_solve::Term>,
    /// Each pair is equal. A constant counts as its [`OpId`](crate::OpId), a text as its symbol.
    pub links: Vec<(Term, tioco_solve::Term)>,
}

impl Store {
    fn contents(&mut self) -> &mut Contents {
        Arc::make_mut(&mut self.0)
    }

    /// Adds variables of these sorts, and gives the first.
    pub(crate) fn declare(&mut self, sorts: &[SortId]) -> VarId {
        let first = self.0.sorts.len();
        if !sorts.is_empty() {
            let contents = self.contents();
            contents.sorts.extend(sorts);
            contents.values.resize(first + sorts.len(), None);
        }
        first as VarId
    }

    pub fn fresh(&mut self, sort: SortId) -> Term {
        Term::Var(self.declare(&[sort]))
    }

    pub(crate) fn sort(&self, variable: VarId) -> SortId {
        self.0.sorts[variable as usize]
    }

    /// Without a look at the conditions; [`Logic::assume`] does that.
    pub(crate) fn bind(&mut self, variable: VarId, value: Term) {
        self.contents().values[variable as usize] = Some(value);
    }

    /// With the value of a variable forgotten.
    pub(crate) fn without(&self, variable: VarId) -> Self {
        let mut store = self.clone();
        store.contents().values[variable as usize] = None;
        store
    }

    /// The variable without a value that a term stands for, if it stands for one.
    pub(crate) fn alias(&self, term: &Term) -> Option<VarId> {
        let variable = term.variable()?;
        self.0.values[variable as usize].as_ref().map_or(Some(variable), |value| self.alias(value))
    }

    pub(crate) fn pending(&self) -> &[Term] {
        &self.0.pending
    }

    pub(super) fn replace_pending(&mut self, pending: Vec<Term>) {
        self.contents().pending = pending;
    }

    pub(super) fn background(&self) -> Option<&Background> {
        self.0.background.as_deref()
    }

    pub fn set_background(&mut self, background: Background) {
        self.contents().background = Some(Arc::new(background));
    }

    /// Any values will do for the variables that have none.
    pub(crate) fn is_unconstrained(&self) -> bool {
        self.0.pending.is_empty() && self.0.background.is_none()
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Logic {
    pub fn resolve(&self, store: &Store, term: &Term) -> Result<Term, Stop> {
        self.signature.evaluate(term, &store.0.values)
    }

    /// Adds a condition. `None` if that plainly contradicts what is known.
    pub fn assume(&self, mut store: Store, condition: &Term) -> Result<Option<Store>, Stop> {
        let mut is_stale = false;
        match self.add(&mut store, condition, &mut is_stale)? {
            true if is_stale => self.propagate(store),
            holds => Ok(holds.then_some(store)),
        }
    }

    pub fn unify(&self, store: Store, left: &Term, right: &Term) -> Result<Option<Store>, Stop> {
        if left.is_value() && right.is_value() {
            return Ok((left == right).then_some(store));
        }
        self.assume(store, &Term::binary(Head::Eq, left, right))
    }

    /// Looks at the conditions again, after a [`Store::bind`].
    pub(crate) fn propagate(&self, mut store: Store) -> Result<Option<Store>, Stop> {
        let mut is_stale = true;
        while std::mem::take(&mut is_stale) && !store.pending().is_empty() {
            for condition in std::mem::take(&mut store.contents().pending) {
                if !self.add(&mut store, &condition, &mut is_stale)? {
                    return Ok(None);
                }
            }
        }
        Ok(Some(store))
    }

    fn add(&self, store: &mut Store, condition: &Term, is_stale: &mut bool) -> Result<bool, Stop> {
        let condition = match (condition.head(), condition.arguments()) {
            (Some(Head::And), _) => condition.clone(),
            _ => self.resolve(store, condition)?,
        };
        let binding = match (&condition, condition.head(), condition.arguments()) {
            (Term::Bool(truth), ..) => return Ok(*truth),
            (_, Some(Head::And), [a, b]) => {
                return Ok(self.add(store, a, is_stale)? && self.add(store, b, is_stale)?);
            }
            (Term::Var(own), ..) => Some((*own, Term::Bool(true))),
            (_, Some(Head::Not), [Term::Var(own)]) => Some((*own, Term::Bool(false))),
            (_, Some(Head::Eq), [a, b]) => {
                self.binding(store, a, b).or_else(|| self.binding(store, b, a))
            }
            _ => None,
        };
        match binding {
            Some((variable, value)) => {
                let is_sorted =
                    value.variable().is_some() || self.signature.has(store.sort(variable), &value);
                store.bind(variable, value);
                *is_stale = true;
                Ok(is_sorted)
            }
            None => {
                store.contents().pending.push(condition);
                Ok(true)
            }
        }
    }

    /// What is still to be computed is never bound, so that it stays in sight as a condition.
    fn binding(&self, store: &Store, left: &Term, right: &Term) -> Option<(VarId, Term)> {
        if let (Some(Head::Add), [Term::Var(own), Term::Int(more)], Term::Int(sum)) =
            (left.head(), left.arguments(), right)
        {
            return Some((*own, Term::Int(sum.checked_sub(*more)?)));
        }
        let variable = left.variable()?;
        let is_bindable = match (right, right.head()) {
            (Term::Var(other), _) => {
                let (own, others) = (store.sort(variable), store.sort(*other));
                // The older variable stays, since it is the one that has a name.
                if own == others { *other < variable } else { self.signature.fits(others, own) }
            }
            (_, Some(head)) => {
                (head.is_free() || head.is_join() || head == Head::Concat)
                    && !right.mentions(variable)
            }
            _ => true,
        };
        is_bindable.then(|| (variable, right.clone()))
    }

    /// What `later` asks of the variables of `earlier`, which it came from, if the solver can express that.
    pub(crate) fn added_condition(
        &self,
        earlier: &Store,
        later: &Store,
    ) -> Result<Option<Term>, Stop> {
        let known = earlier.0.sorts.len() as VarId;
        let mut added: Vec<_> = later
            .pending()
            .iter()
            .filter(|own| !earlier.pending().contains(own))
            .cloned()
            .collect();
        for variable in (0..known).map(Term::Var) {
            if earlier.alias(&variable) == variable.variable()
                && later.alias(&variable) != variable.variable()
            {
                added
                    .insert(0, Term::binary(Head::Eq, &variable, &self.resolve(later, &variable)?));
            }
        }
        // A new variable that only names a term gives way to it.
        let definition = |condition: &Term| {
            let (Some(Head::Eq), [a, b]) = (condition.head(), condition.arguments()) else {
                return None;
            };
            let is_new = |(name, term): &(&Term, &Term)| {
                name.variable().is_some_and(|own| own >= known && !term.mentions(own))
            };
            [(a, b), (b, a)]
                .into_iter()
                .find(is_new)
                .map(|(name, term)| (name.clone(), term.clone()))
        };
        while let Some((name, term)) = added.iter().find_map(definition) {
            let named =
                |own: &Term| own.replaced(&mut |part| (*part == name).then(|| term.clone()));
            added = added.iter().map(named).collect();
        }
        let all =
            added.into_iter().fold(Term::Bool(true), |all, own| Term::app(Head::And, [all, own]));
        let is_plain = |&own: &VarId| own < known && self.signature.is_scalar(later.sort(own));
        Ok(Term::variables_of([&all]).iter().all(is_plain).then_some(all))
    }

    /// Every way in which what was `seen` can be the `expected` observation.
    pub(crate) fn observe(
        &self,
        store: Store,
        expected: &Term,
        seen: &Term,
    ) -> Result<Vec<Store>, Stop> {
        let expected = self.resolve(&store, expected)?;
        let mut ways = Vec::new();
        match expected.head() {
            _ if expected == *seen => ways.push(store),
            Some(Head::Alt) => {
                for part in expected.arguments() {
                    ways.extend(self.observe(store.clone(), part, seen)?);
                }
            }
            Some(_)
                if expected.is_value()
                    && seen.is_value()
                    && !expected.any(&mut |own| own.is(Head::Alt)) => {}
            Some(head @ (Head::Par | Head::Seq)) => {
                self.spread(store, head, expected.arguments(), seen.parts(head), &mut ways)?
            }
            Some(head) if !seen.is(head) => {}
            _ => ways.extend(self.unify(store, &expected, seen)?),
        }
        Ok(ways)
    }

    /// Shares the parts that were seen among those that are expected.
    fn spread(
        &self,
        store: Store,
        head: Head,
        expected: &[Term],
        seen: &[Term],
        ways: &mut Vec<Store>,
    ) -> Result<(), Stop> {
        let Some((first, others)) = expected.split_first() else {
            ways.extend(seen.is_empty().then_some(store));
            return Ok(());
        };
        if seen.len() > MAX_SPREAD {
            return Err(Stop::Limit(format!(
                "an observation to match has more than {MAX_SPREAD} calls"
            )));
        }
        let is_single = matches!(first.head(), Some(Head::Port(_)));
        let is_candidate = |share: &u32| {
            (head == Head::Par || (share + 1).is_power_of_two())
                && (!is_single || share.count_ones() == 1)
        };
        for share in (0..1u32 << seen.len()).filter(is_candidate) {
            let side = |bit: u32| {
                (0..)
                    .zip(seen)
                    .filter(move |own| share >> own.0 & 1 == bit)
                    .map(|own| own.1.clone())
            };
            let rest: Vec<_> = side(0).collect();
            for store in self.observe(store.clone(), first, &Term::join(head, side(1)))? {
                self.spread(store, head, others, &rest, ways)?;
            }
        }
        Ok(())
    }
}
