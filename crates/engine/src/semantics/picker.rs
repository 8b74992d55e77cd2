//! Choosing values that are likely to expose a fault: on and beside the boundaries of the guards
//! that will look at them, at the ends of ranges, and at random.

use std::collections::VecDeque;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};
use smallvec::SmallVec;
use tioco_model::{Expr, Footprint, Message, Network, Slot, Symbols, Values, Visitor};
use tioco_solve::{Answer, Op, Term, Witness};

use super::symbolic::{Clocks, Offer, Symbolic};
use super::tables::Tables;
use super::{EdgeId, Semantics};
use crate::Rng;

/// How many symbols of each type are remembered after the model has let go of them.
const REMEMBERED: usize = 8;
const SMALL: u64 = 4;

type Assertions = SmallVec<[Term; 8]>;

#[derive(Clone, Default)]
pub struct Picker {
    /// For an edge, the edges that read what it writes.
    readers: HashMap<EdgeId, Vec<EdgeId>>,
    /// For an edge, whether its bounds on clocks depend on its values.
    timed: HashMap<EdgeId, bool>,
    seen: HashMap<Arc<str>, VecDeque<i64>>,
    /// The constants that the model compares something with, in ascending order.
    thresholds: Option<Vec<i64>>,
    mark: String,
}

impl Picker {
    /// The symbols that it makes up have `mark` in them, and so differ from those of others.
    pub fn naming(mark: String) -> Self {
        Self { mark: mark + "-", ..Self::default() }
    }

    /// Notes the symbols in a message, for later picks to draw from.
    pub fn remember(&mut self, semantics: &Semantics, message: &Message) {
        self.note(&semantics.tables.actions[message.action].slots, &message.values);
    }

    /// Notes the symbols in a state, so that they can still be tried once it has let go of them.
    pub fn remember_state(&mut self, semantics: &Semantics, state: &[i64]) {
        self.note(&semantics.tables.network.slots, state);
    }

    fn note(&mut self, slots: &[Slot], values: &[i64]) {
        for (slot, &value) in slots.iter().zip(values) {
            let Some(ty) = slot.symbol.as_ref().filter(|_| value != 0) else { continue };
            let seen = self.seen.entry(ty.clone()).or_default();
            if !seen.contains(&value) {
                seen.push_front(value);
                seen.truncate(REMEMBERED);
            }
        }
    }

    pub fn forget(&mut self) {
        self.seen.clear();
    }

    /// Values with which `edge` can take part in `sync`, as far as the data decides. Where bounds
    /// depend on the values, they leave the edge open at some time from `clocks` on.
    pub fn pick(
        &mut self,
        semantics: &mut Semantics,
        at: (&[i64], &[i64]),
        (sync, edge): (u32, EdgeId),
        symbols: &mut Symbols,
        rng: &mut Rng,
    ) -> Option<Values> {
        let (tables, stepper) = (&*semantics.tables, &mut semantics.stepper);
        let (slots, symbolic) = (tables.slots(sync), &mut stepper.symbolic);
        if slots.is_empty() {
            return Some(Values::new());
        }
        let (offer, edges) = self.offer(tables, symbolic, at, (sync, edge), rng)?;
        if symbolic.terms.as_constant(offer.allowed) == Some(0) {
            return None;
        }
        let mut attempt = |symbolic: &mut Symbolic, required: &[Term], more: &[Term], seed| {
            let all: Assertions = required.iter().chain(more).copied().collect();
            match stepper.solver.sample(&mut symbolic.terms, &all, seed) {
                Answer::Sat(witness) => Some(witness),
                Answer::Unsat | Answer::Unknown => None,
            }
        };
        let mut required: Assertions = [offer.allowed].into_iter().collect();
        let (mut witness, mut has_numbers): (Option<Witness>, _) = (None, false);
        let mut chosen = Vec::new();
        // Only looking ahead shows the symbols that an `extern fn` will give there.
        let has_externals = tables.network.externals().next().is_some();
        let ahead = has_externals.then(|| self.boundary(tables, symbolic, &edges, &offer, rng));
        for (slot, &value) in slots.iter().zip(&offer.values) {
            if symbolic.terms.as_constant(value).is_some() {
                continue;
            } else if slot.symbol.is_none() {
                has_numbers = true;
                continue;
            }
            // An unused place in a queue or an optional holds 0, as the empty text does.
            let mut known = self.symbols_for(tables, at.0, slot, rng);
            if let (Some(ty), false) = (&slot.symbol, symbolic.guesses.is_empty()) {
                let so_far = attempt(symbolic, &required, &[], rng.random())?;
                for derived in symbolic.derived_symbols(ty, &so_far) {
                    known.insert(if rng.random() { 0 } else { known.len() }, Some(derived));
                }
            }
            let mut candidates = known.into_iter().chain(chosen.iter().copied()).chain([Some(0)]);
            let (symbol, is, found) = candidates.find_map(|symbol| {
                let symbol = symbol.unwrap_or_else(|| self.new_symbol(slot, symbols));
                let is = symbolic.with_constant(Op::Eq, value, symbol);
                Some((symbol, is, attempt(symbolic, &required, &[is], rng.random())?))
            })?;
            chosen.push(Some(symbol));
            required.push(is);
            witness = Some(found);
        }
        if has_numbers || witness.is_none() {
            let aims = match rng.random_bool(0.5) {
                true => {
                    ahead.unwrap_or_else(|| self.boundary(tables, symbolic, &edges, &offer, rng))
                }
                false => Assertions::new(),
            };
            let thresholds = self.thresholds.get_or_insert_with(|| thresholds(&tables.network));
            let pins = slots.iter().zip(&offer.values);
            let pins: Assertions = pins
                .filter_map(|(slot, &value)| pin(symbolic, slot, value, thresholds, rng))
                .collect();
            let wishes = aims.chunks(1).chain((!pins.is_empty()).then_some(&pins[..]));
            let mut wishes = wishes.chain([&[][..]]);
            witness = wishes.find_map(|wish| {
                let found = attempt(symbolic, &required, wish, rng.random())?;
                symbolic.settle(found, |symbolic, facts| {
                    attempt(symbolic, &required, &[wish, facts].concat(), rng.random())
                })
            });
        }
        let witness = witness?;
        let value = |&term: &Term| i64::try_from(symbolic.terms.evaluate(term, &witness)?).ok();
        offer.values.iter().map(value).collect()
    }

    /// Changes one value of a message: a symbol for another, or a number by one.
    pub fn vary(
        &self,
        semantics: &Semantics,
        state: &[i64],
        message: &mut Message,
        symbols: &mut Symbols,
        rng: &mut Rng,
    ) {
        let index = rng.random_range(0..message.values.len().max(1));
        let Some(value) = message.values.get_mut(index) else { return };
        let slot = &semantics.tables.actions[message.action].slots[index];
        *value = if slot.symbol.is_some() {
            let known = self.symbols_for(&semantics.tables, state, slot, rng);
            let other = known.into_iter().find(|&symbol| symbol != Some(*value));
            other.flatten().unwrap_or_else(|| self.new_symbol(slot, symbols))
        } else {
            (*value + if rng.random() { 1 } else { -1 }).clamp(slot.lo, slot.hi)
        };
    }

    /// What the sync can carry if `focus` takes part, with one edge for each participant.
    fn offer(
        &mut self,
        tables: &Tables,
        symbolic: &mut Symbolic,
        (state, clocks): (&[i64], &[i64]),
        (sync, focus): (u32, EdgeId),
        rng: &mut Rng,
    ) -> Option<(Offer, SmallVec<[EdgeId; 2]>)> {
        let width = tables.slots(sync).len();
        let sync = &tables.network.syncs[sync as usize];
        let mut edges: SmallVec<[EdgeId; 2]> = SmallVec::new();
        for member in &sync.participants {
            if member.process == focus.process {
                edges.push(focus);
            } else if !member.optional {
                let edge = *tables.site(state, member.process).edges_on(member.port).choose(rng)?;
                edges.push(EdgeId { process: member.process, edge });
            }
        }
        symbolic.begin(state);
        let mut is_timed = |id: &EdgeId| {
            *self
                .timed
                .entry(*id)
                .or_insert_with(|| tables.timing_reads(tables.edge(*id), width).contains(&true))
        };
        let mut doubled = Vec::new();
        if edges.iter().any(&mut is_timed) {
            let delay = symbolic.terms.variable(0, tioco_model::time::MAX_DURATION);
            let delay = symbolic.with_constant(Op::Mul, delay, 2);
            doubled.extend(
                clocks.iter().map(|&value| symbolic.with_constant(Op::Add, delay, 2 * value)),
            );
            doubled[0] = symbolic.terms.constant(0);
        }
        let clocks = if doubled.is_empty() { Clocks::Ignored } else { Clocks::Doubled(&doubled) };
        let mut offer = symbolic.offer(tables, sync.action?, tables.edge(edges[0]), clocks);
        for &id in &edges[1..] {
            let accepts =
                symbolic.accepts(&tables.network.functions, tables.edge(id), &offer.values, clocks);
            offer.allowed = symbolic.terms.binary(Op::And, offer.allowed, accepts);
        }
        Some((offer, edges))
    }

    /// Picks a comparison that the values decide, now or on a later edge. Gives the conditions
    /// that put them on it and on either side, in random order.
    fn boundary(
        &mut self,
        tables: &Tables,
        symbolic: &mut Symbolic,
        edges: &[EdgeId],
        offer: &Offer,
        rng: &mut Rng,
    ) -> Assertions {
        let functions = &tables.network.functions[..];
        for edge in edges.iter().map(|&id| tables.edge(id)) {
            symbolic.bind(edge.frame as usize, &offer.values);
            symbolic.execute(functions, &edge.updates);
        }
        let own = symbolic.comparisons.len();
        if own == 0 || rng.random_bool(0.5) {
            let mut writer = edges[rng.random_range(0..edges.len())];
            for _ in 0..4 {
                let readers = self.readers.entry(writer).or_insert_with(|| readers(tables, writer));
                let Some(&reader) = readers.choose(rng) else { break };
                let later = tables.edge(reader);
                symbolic.condition(functions, &later.guard, Clocks::Ignored);
                let limits = later.guard.clock_bounds().into_iter().map(|bound| &bound.limit);
                for expr in later.sends.iter().flatten().chain(limits) {
                    symbolic.expr(functions, expr);
                }
                symbolic.execute(functions, &later.updates);
                if symbolic.comparisons.len() > own {
                    break;
                }
                // The value may have been passed on to another variable.
                if !later.updates.is_empty() && rng.random_bool(0.5) {
                    writer = reader;
                }
            }
        }
        let fresh = if symbolic.comparisons.len() > own { own } else { 0 };
        let Some(&(left, right)) = symbolic.comparisons[fresh..].choose(rng) else {
            return Assertions::new();
        };
        let mut offsets = [-1, 0, 1];
        offsets.shuffle(rng);
        let beside = |offset| {
            let shifted = symbolic.with_constant(Op::Add, right, offset);
            symbolic.terms.binary(Op::Eq, left, shifted)
        };
        offsets.into_iter().map(beside).collect()
    }

    /// The symbols of a slot's type that the state holds or that were seen, and `None` for a new
    /// one. The order is random, but favours the recent.
    fn symbols_for(
        &self,
        tables: &Tables,
        state: &[i64],
        slot: &Slot,
        rng: &mut Rng,
    ) -> Vec<Option<i64>> {
        let ty = slot.symbol.as_deref().unwrap_or_default();
        let slots = tables.network.slots.iter().zip(state);
        let held = slots.filter(|(own, value)| own.symbol == slot.symbol && **value != 0);
        let literals = if ty == "text" { tables.network.literals.all() } else { Vec::new() };
        let held = held.map(|(_, value)| value).chain(&literals).map(|&symbol| (1, Some(symbol)));
        let seen = [1, 1, 3, 6]
            .into_iter()
            .chain(12..)
            .zip(self.seen.get(ty).into_iter().flatten().copied().map(Some));
        let mut ranked: Vec<(u32, _)> = held.chain(seen).chain([(3, None)]).collect();
        // The order must not depend on the texts, which a program may make up at random.
        ranked.sort_by_key(|&(age, _)| age);
        let mut distinct = HashSet::with_capacity(ranked.len());
        ranked.retain(|&(_, symbol)| distinct.insert(symbol));
        ranked.sort_by_cached_key(|&(age, _)| rng.random_range(0..age << 16));
        ranked.into_iter().map(|(_, symbol)| symbol).collect()
    }

    fn new_symbol(&self, slot: &Slot, symbols: &mut Symbols) -> i64 {
        let ty = slot.symbol.as_deref().unwrap_or_default();
        symbols.name_new(&format!("{}-{}", ty.to_lowercase(), self.mark))
    }
}

/// A value can travel far before it is compared, through queues and other components.
fn thresholds(network: &Network) -> Vec<i64> {
    struct Constants(Vec<i64>);
    impl Visitor for Constants {
        fn on_expr(&mut self, expr: &Expr) {
            if let Expr::Binary(op, operands) = expr
                && op.is_comparison()
            {
                self.0.extend(operands.iter().filter_map(Expr::as_const));
            }
        }
    }
    let mut constants = Constants(Vec::new());
    constants.network(network);
    // Small numbers are tried anyway, and would crowd out the others.
    constants.0.retain(|constant| constant.unsigned_abs() > SMALL);
    constants.0.sort_unstable();
    constants.0.dedup();
    constants.0
}

/// Often fixes an integer at an end of its range, at a threshold, beside those, or near zero.
fn pin(
    symbolic: &mut Symbolic,
    slot: &Slot,
    value: Term,
    thresholds: &[i64],
    rng: &mut Rng,
) -> Option<Term> {
    if slot.symbol.is_some() || symbolic.terms.as_constant(value).is_some() {
        return None;
    }
    let [first, end] = [slot.lo, slot.hi].map(|end| thresholds.partition_point(|&own| own <= end));
    let thresholds = &thresholds[first..end];
    let wanted = match rng.random_range(0..if thresholds.is_empty() { 12 } else { 17 }) {
        0..3 => slot.lo,
        3..6 => slot.hi,
        6 => *[slot.lo.saturating_add(1), slot.hi.saturating_sub(1), 0].choose(rng)?,
        12.. => thresholds.choose(rng)?.saturating_add(rng.random_range(-1..=1)),
        7 | 8 => {
            let bits = rng.random_range(0..=slot.hi.abs_diff(slot.lo).max(1).ilog2().min(61));
            0.clamp(slot.lo, slot.hi).saturating_add(rng.random_range(-(1 << bits)..=2 << bits))
        }
        _ => return None,
    };
    Some(symbolic.with_constant(Op::Eq, value, wanted.clamp(slot.lo, slot.hi)))
}

fn readers(tables: &Tables, writer: EdgeId) -> Vec<EdgeId> {
    let network = &tables.network;
    let writes =
        Footprint::of(network, |code| code.statements(&tables.edge(writer).updates)).writes;
    let reads = |id: &EdgeId| {
        let edge = tables.edge(*id);
        let code = Footprint::of(network, |code| {
            code.condition(&edge.guard);
            edge.sends.iter().flatten().for_each(|sent| code.expr(sent));
            code.statements(&edge.updates);
        });
        Footprint::overlap(&writes, &code.reads)
    };
    let processes = (0..).zip(&network.processes).filter(|_| !writes.is_empty());
    let edges = processes.flat_map(|(process, own)| {
        (0..own.edges.len() as u32).map(move |edge| EdgeId { process, edge })
    });
    edges.filter(reads).collect()
}
