//! Loads and stores. What a scratch slot holds is remembered rather than written.

use std::ops::Range;

use tioco_model::{Address, BinOp, Expr, Footprint, Place};

use super::{Effect, Inliner, Step, Written, choose, scratch};

impl Inliner<'_> {
    /// The place in the state or the scratch area, with an offset only if that is not constant.
    pub(super) fn place(&mut self, place: &Place) -> Written<Place> {
        let (mut whole, mut offset) = (Place { offset: None, ..*place }, Expr::FALSE);
        if let Some(own) = &place.offset {
            offset = self.expr(own)?;
        }
        let mut skip = 0;
        if let Address::Through(slot) = place.base {
            let latest = self.stored.get(&slot).and_then(|stored| stored.last());
            let Some((_, Expr::AddressOf(target))) = latest else {
                return Err("a reference that depends on data".into());
            };
            whole = Place { offset: None, ..*target };
            offset = without_constants(offset, &mut skip);
            let outer = target.offset.as_deref().cloned().unwrap_or(Expr::FALSE);
            offset = Expr::binary(BinOp::Add, outer, offset);
        }
        if let Expr::Const(constant) = offset {
            (skip, offset) = (skip + constant, Expr::FALSE);
        }
        let extent = whole.extent.saturating_sub(skip as u32).max(1);
        let mut place = whole.part(skip as usize, extent as usize);
        place.offset = (offset != Expr::FALSE).then(|| Box::new(self.hold(offset)));
        Ok(place)
    }

    pub(super) fn load(&mut self, place: &Place) -> Written<Expr> {
        let Address::Scratch(first) = place.base else { return Ok(place.clone().load()) };
        let Some(offset) = &place.offset else { return Ok(self.recall(first)) };
        let candidates = self.candidates(offset, place.extent)?;
        let values: Vec<_> =
            candidates.iter().map(|&at| (at, self.recall(first + at as u32))).collect();
        Ok(pick(offset, &values))
    }

    /// The values that an offset may have.
    fn candidates(&mut self, offset: &Expr, extent: u32) -> Written<Vec<i64>> {
        let (lo, hi) = self.range(offset);
        let stride = crate::write::places::stride(&self.resolved(offset, 0)?).max(1);
        let all = lo.max(0)..=hi.min(i64::from(extent) - 1);
        self.spend(extent as usize)?;
        Ok(all.filter(|at| at % stride == 0).collect())
    }

    pub(super) fn remember(&mut self, slot: u32, value: Expr) {
        let history = self.stored.entry(slot).or_default();
        history.retain(|(path, _)| !path.starts_with(&self.path));
        self.work += self.path.len() + history.len();
        history.push((self.path.clone(), value));
    }

    fn recall(&self, slot: u32) -> Expr {
        let mut value = match self.frame.contains(&slot) {
            true => scratch(slot),
            false => Expr::Const(self.network.scratch[slot as usize]),
        };
        for (path, stored) in self.stored.get(&slot).into_iter().flatten() {
            let shared = path.iter().zip(&self.path).take_while(|(a, b)| a == b).count();
            value = choose(Expr::all(path[shared..].to_vec()), stored.clone(), value);
        }
        value
    }

    pub(super) fn store(&mut self, place: &Place, value: Expr) -> Written<()> {
        match (place.base, &place.offset) {
            (Address::State(slot), offset) => {
                let value = self.resolved(&value, 0)?;
                let offset = offset.as_ref().map(|it| self.resolved(it, 0)).transpose()?;
                self.name_readers(slot..slot + offset.as_ref().map_or(1, |_| place.extent))?;
                self.emit(Effect::Assign(Place { offset: offset.map(Box::new), ..*place }, value))?;
            }
            (Address::Scratch(slot) | Address::Through(slot), None) => self.remember(slot, value),
            (Address::Scratch(first) | Address::Through(first), Some(offset)) => {
                for at in self.candidates(offset, place.extent)? {
                    let is_it = Expr::binary(BinOp::Eq, (**offset).clone(), Expr::Const(at));
                    let new =
                        self.hold(choose(is_it, value.clone(), self.recall(first + at as u32)));
                    self.remember(first + at as u32, new);
                }
            }
        }
        Ok(())
    }

    /// Names the locals that read slots which are about to change.
    fn name_readers(&mut self, slots: Range<u32>) -> Written<()> {
        self.spend(self.locals.len() / 16)?;
        for index in 0..self.locals.len() {
            let local = &self.locals[index];
            if !local.is_named && Footprint::overlap(&local.reads, std::slice::from_ref(&slots)) {
                let (value, path) = (local.value.clone(), Expr::all(local.path.clone()));
                let mut value = self.resolved(&value, 0)?;
                if !matches!(value, Expr::Load(Place { offset: None, .. })) {
                    value = choose(self.resolved(&path, 0)?, value, Expr::FALSE);
                }
                self.locals[index].is_named = true;
                self.steps.push(Step::Let(self.first_local() + index as u32, value));
            }
        }
        Ok(())
    }
}

/// The value that is listed with `index`, by halving.
fn pick(index: &Expr, values: &[(i64, Expr)]) -> Expr {
    let (low, high) = values.split_at(values.len() / 2);
    let (op, bound) = match (low, high) {
        (_, []) => return Expr::FALSE,
        ([], [only, ..]) => return only.1.clone(),
        ([only], _) => (BinOp::Eq, only.0),
        _ => (BinOp::Lt, high[0].0),
    };
    choose(Expr::binary(op, index.clone(), Expr::Const(bound)), pick(index, low), pick(index, high))
}

/// Moves the constant terms of a sum into `total`.
fn without_constants(sum: Expr, total: &mut i64) -> Expr {
    match sum {
        Expr::Const(value) => {
            *total += value;
            Expr::FALSE
        }
        Expr::Binary(BinOp::Add, terms) => {
            let [a, b] = terms.map(|term| without_constants(term, total));
            Expr::binary(BinOp::Add, a, b)
        }
        _ => sum,
    }
}
