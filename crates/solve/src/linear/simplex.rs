//! The general simplex of Dutertre and de Moura (2006), on sparse rows.

use batsat::Lit;
use foldhash::HashMap;

use super::form::Sum;
use super::ratio::Ratio;
use crate::circuit::Fuel;
use crate::range::Range;

/// Why a check did not succeed.
pub(super) enum Stop {
    /// These literals cannot all hold.
    Conflict(Vec<Lit>),
    /// Out of budget, or a number overflowed.
    GaveUp,
}

pub(super) trait OrGiveUp<T> {
    fn or_give_up(self) -> Result<T, Stop>;
}

impl<T> OrGiveUp<T> for Option<T> {
    fn or_give_up(self) -> Result<T, Stop> {
        self.ok_or(Stop::GaveUp)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Lower,
    Upper,
}

impl Side {
    fn flipped_if(self, flip: bool) -> Side {
        if (self == Side::Lower) != flip { Side::Lower } else { Side::Upper }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Bound {
    pub value: i128,
    /// `None` if a conflict need not mention it.
    pub reason: Option<Lit>,
}

/// An integer unknown. Unless it is basic, its value is whole and within its bounds.
pub(super) struct Column {
    /// By `Side`.
    pub bounds: [Bound; 2],
    pub value: Ratio,
    /// The sum of free columns that it stands for; empty for a free column.
    pub definition: Sum,
    row: Option<usize>,
}

impl Column {
    pub fn range(&self) -> Range {
        Range::new(self.bounds[0].value, self.bounds[1].value)
    }

    pub fn reasons(&self) -> impl Iterator<Item = Lit> {
        self.bounds.iter().filter_map(|bound| bound.reason)
    }

    fn violates(&self, side: Side) -> bool {
        match side {
            Side::Lower => self.value.floor() < self.range().lo,
            Side::Upper => self.value.ceil() > self.range().hi,
        }
    }
}

type Entries = Vec<(usize, Ratio)>;

/// `basic` equals the sum of the entries, which are sorted by column.
pub(super) struct Row {
    pub basic: usize,
    pub entries: Entries,
}

pub(super) struct Simplex {
    pub columns: Vec<Column>,
    pub rows: Vec<Row>,
    pub fuel: Fuel,
    defined: HashMap<Sum, usize>,
    replaced: Vec<(usize, Side, Bound)>,
    feasible: bool,
}

/// Until Bland's rule takes over, unit pivots are preferred, which keep the rows whole.
const FREE_PIVOTS: usize = 32;

impl Simplex {
    pub fn new(fuel: Fuel) -> Simplex {
        Simplex {
            columns: Vec::new(),
            rows: Vec::new(),
            fuel,
            defined: HashMap::default(),
            replaced: Vec::new(),
            feasible: true,
        }
    }

    pub fn free_column(&mut self, range: Range, value: i128) -> usize {
        let bounds = [range.lo, range.hi].map(|value| Bound { value, reason: None });
        self.columns.push(Column {
            bounds,
            value: Ratio::whole(value),
            definition: Vec::new(),
            row: None,
        });
        self.columns.len() - 1
    }

    /// The column that stands for a normalized sum of free columns.
    pub fn define(&mut self, sum: Sum) -> Option<usize> {
        if let [(column, 1)] = sum[..] {
            return Some(column);
        }
        if let Some(&column) = self.defined.get(&sum) {
            return Some(column);
        }
        let whole = sum.iter().map(|&(column, coefficient)| (column, Ratio::whole(coefficient)));
        let (basic, mut entries): (Entries, Entries) =
            whole.partition(|entry| self.columns[entry.0].row.is_some());
        for (column, coefficient) in basic {
            self.fuel.burn(entries.len())?;
            entries =
                combine(&entries, coefficient, &self.rows[self.columns[column].row?].entries)?;
        }
        let value = entries.iter().try_fold(Ratio::whole(0), |total, &(column, coefficient)| {
            total.plus(coefficient.times(self.columns[column].value)?)
        })?;
        let basic = self.free_column(Range::ALL, 0);
        let column = &mut self.columns[basic];
        (column.value, column.row, column.definition) = (value, Some(self.rows.len()), sum.clone());
        self.rows.push(Row { basic, entries });
        self.defined.insert(sum, basic);
        Some(basic)
    }

    /// A state of the bounds, for `restore`.
    pub fn mark(&self) -> usize {
        self.replaced.len()
    }

    pub fn restore(&mut self, mark: usize) {
        for (column, side, bound) in self.replaced.drain(mark..).rev() {
            self.columns[column].bounds[side as usize] = bound;
        }
    }

    pub fn tighten(&mut self, index: usize, side: Side, bound: Bound) -> Result<(), Stop> {
        let column = &mut self.columns[index];
        let inside = |other: Bound| match side {
            Side::Lower => bound.value > other.value,
            Side::Upper => bound.value < other.value,
        };
        let (old, opposite) = (column.bounds[side as usize], column.bounds[1 - side as usize]);
        if inside(opposite) {
            return Err(Stop::Conflict(bound.reason.into_iter().chain(opposite.reason).collect()));
        }
        if !inside(old) {
            return Ok(());
        }
        self.replaced.push((index, side, old));
        column.bounds[side as usize] = bound;
        if column.violates(side) {
            self.feasible = false;
            if column.row.is_none() {
                let change = Ratio::whole(bound.value).plus(column.value.negated());
                change.and_then(|change| self.shift(index, change)).or_give_up()?;
            }
        }
        Ok(())
    }

    /// Finds rational values within all bounds. After `GaveUp`, the tableau is not to be trusted.
    pub fn check(&mut self) -> Result<(), Stop> {
        let mut pivots = 0;
        while !self.feasible {
            self.fuel.burn(self.rows.len()).or_give_up()?;
            let Some((row, side)) = self.violated_row() else {
                self.feasible = true;
                break;
            };
            let entering = self.entering(row, side, pivots < FREE_PIVOTS)?;
            self.pivot(row, side, entering).or_give_up()?;
            pivots += 1;
        }
        Ok(())
    }

    fn violated_row(&self) -> Option<(usize, Side)> {
        let violations = self.rows.iter().enumerate().filter_map(|(index, row)| {
            let violated = |&side: &Side| self.columns[row.basic].violates(side);
            Some((index, [Side::Lower, Side::Upper].into_iter().find(violated)?))
        });
        violations.min_by_key(|&(index, _)| self.rows[index].basic)
    }

    /// The place in the row of a column that can move it towards its violated bound.
    fn entering(&self, row: usize, side: Side, prefer_unit: bool) -> Result<usize, Stop> {
        let Row { basic, entries } = &self.rows[row];
        let obstacle = |&(column, coefficient): &(usize, Ratio)| {
            self.columns[column].bounds[side.flipped_if(coefficient.numerator > 0) as usize]
        };
        let movable = |&at: &usize| {
            self.columns[entries[at].0].value.numerator != obstacle(&entries[at]).value
        };
        let rank = |&at: &usize| prefer_unit && entries[at].1.numerator.abs() != 1;
        (0..entries.len()).filter(movable).min_by_key(rank).ok_or_else(|| {
            let bounds =
                entries.iter().map(obstacle).chain([self.columns[*basic].bounds[side as usize]]);
            Stop::Conflict(bounds.filter_map(|bound| bound.reason).collect())
        })
    }

    /// Moves a column that is not basic, and the basic ones with it.
    fn shift(&mut self, column: usize, change: Ratio) -> Option<()> {
        self.fuel.burn(self.rows.len())?;
        self.columns[column].value = self.columns[column].value.plus(change)?;
        for row in &self.rows {
            if let Ok(at) = row.entries.binary_search_by_key(&column, |entry| entry.0) {
                let value = &mut self.columns[row.basic].value;
                *value = value.plus(row.entries[at].1.times(change)?)?;
            }
        }
        Some(())
    }

    /// Puts the row's basic column on its bound, and swaps it with the entry at `at`.
    fn pivot(&mut self, row: usize, side: Side, at: usize) -> Option<()> {
        let (leaving, (entering, coefficient)) = (self.rows[row].basic, self.rows[row].entries[at]);
        let column = &self.columns[leaving];
        let gap = Ratio::whole(column.bounds[side as usize].value).plus(column.value.negated())?;
        self.shift(entering, gap.times(coefficient.inverse())?)?;

        let mut rest = std::mem::take(&mut self.rows[row].entries);
        rest.remove(at);
        let solved =
            combine(&[(leaving, coefficient.inverse())], coefficient.inverse().negated(), &rest)?;
        for other in &mut self.rows {
            if let Ok(at) = other.entries.binary_search_by_key(&entering, |entry| entry.0) {
                self.fuel.burn(2 * (other.entries.len() + solved.len()))?;
                let (_, factor) = other.entries.remove(at);
                other.entries = combine(&other.entries, factor, &solved)?;
            }
        }
        self.fuel.burn(2 * solved.len())?;
        self.rows[row] = Row { basic: entering, entries: solved };
        self.columns[entering].row = self.columns[leaving].row.take();
        Some(())
    }
}

/// `base + factor * addend`.
fn combine(base: &[(usize, Ratio)], factor: Ratio, addend: &[(usize, Ratio)]) -> Option<Entries> {
    let mut result = Vec::with_capacity(base.len() + addend.len());
    let mut base = base.iter().copied().peekable();
    for &(column, coefficient) in addend {
        result.extend(std::iter::from_fn(|| base.next_if(|entry| entry.0 < column)));
        let mut total = factor.times(coefficient)?;
        if let Some((_, own)) = base.next_if(|entry| entry.0 == column) {
            total = total.plus(own)?;
        }
        if total.numerator != 0 {
            result.push((column, total));
        }
    }
    result.extend(base);
    Some(result)
}
