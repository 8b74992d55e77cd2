//! From a rational solution to a whole one: a GCD test, then branch-and-bound.

use super::form::Form;
use super::ratio::{Ratio, gcd, symmetric};
use super::simplex::{Bound, OrGiveUp, Row, Side, Simplex, Stop};

/// Branches allowed on the columns as they are, and then on a basis of the equations' lattice.
const PLAIN_BRANCHES: usize = 12;
const LATTICE_BRANCHES: usize = 200;

impl Simplex {
    /// Whether whole values were found; `false` if the branches ran out first.
    pub fn make_whole(&mut self) -> Result<bool, Stop> {
        self.check()?;
        let free = |&column: &usize| self.columns[column].definition.is_empty();
        let free: Vec<usize> = (0..self.columns.len()).filter(free).collect();
        if free.iter().all(|&column| self.columns[column].value.is_whole()) {
            return Ok(true);
        }
        for row in &self.rows {
            self.fuel.burn(row.entries.len()).or_give_up()?;
            if self.fails_gcd_test(row) == Some(true) {
                let columns = terms_of(row).map(|(column, _)| &self.columns[column]);
                let fixed = columns.filter(|column| column.range().is_point());
                return Err(Stop::Conflict(fixed.flat_map(|column| column.reasons()).collect()));
            }
        }
        if self.branch(&free, &mut { PLAIN_BRANCHES })? {
            return Ok(true);
        }
        let Some(basis) = self.lattice_basis(&free) else {
            return Ok(false);
        };
        self.branch(&basis, &mut { LATTICE_BRANCHES })
    }

    /// Whether the fixed columns add up to something that the others cannot cancel.
    fn fails_gcd_test(&self, row: &Row) -> Option<bool> {
        let scale = row.entries.iter().try_fold(1, |scale, (_, coefficient)| {
            (scale / gcd(scale, coefficient.denominator)).checked_mul(coefficient.denominator)
        })?;
        let (mut divisor, mut fixed) = (0, 0i128);
        for (column, coefficient) in terms_of(row) {
            let coefficient = coefficient.times(Ratio::whole(scale))?.numerator;
            match self.columns[column].range() {
                range if range.is_point() => {
                    fixed = fixed.checked_add(coefficient.checked_mul(range.lo)?)?
                }
                _ => divisor = gcd(divisor, coefficient),
            }
        }
        Some(fixed.checked_rem(divisor)? != 0)
    }

    /// Branches on `basis`, of which every column is a whole combination. The bounds of the
    /// branches have no reasons, since together they exclude no integer.
    fn branch(&mut self, basis: &[usize], branches: &mut usize) -> Result<bool, Stop> {
        self.check()?;
        self.fuel.burn(basis.len()).or_give_up()?;
        let fractional = basis.iter().filter(|&&column| !self.columns[column].value.is_whole());
        let Some(&column) = fractional.min_by_key(|&&column| self.columns[column].range().span())
        else {
            return Ok(true);
        };
        if *branches == 0 {
            return Ok(false);
        }
        *branches -= 1;
        let value = self.columns[column].value;
        let mut sides = [(Side::Upper, value.floor()), (Side::Lower, value.ceil())];
        // Always going the same way can follow one edge of a wide polyhedron for ever.
        if (*branches).count_ones() % 2 == 1 {
            sides.reverse();
        }
        let mut reasons = Vec::new();
        for (side, value) in sides {
            let mark = self.mark();
            let tightened = self.tighten(column, side, Bound { value, reason: None });
            let result = tightened.and_then(|()| self.branch(basis, branches));
            self.restore(mark);
            match result {
                Err(Stop::Conflict(more)) => reasons.extend(more),
                other => return other,
            }
        }
        reasons.sort_unstable();
        reasons.dedup();
        Err(Stop::Conflict(reasons))
    }

    /// A unimodular change of the free columns, by Euclid's algorithm, in which each equation in
    /// force fixes one column. Branching on these steps from one whole solution of the equations
    /// to the next, however far apart they are.
    fn lattice_basis(&mut self, free: &[usize]) -> Option<Vec<usize>> {
        let fixed = self.columns.iter().enumerate().filter(|(_, column)| column.range().is_point());
        let mut equations: Vec<Form> = fixed
            .map(|(index, column)| match &column.definition[..] {
                [] => Form::column(index),
                sum => Form { sum: sum.to_vec(), constant: 0 },
            })
            .collect();
        equations.sort_by_key(|equation| std::cmp::Reverse(equation.sum.len()));
        let mut basis: Vec<Form> = (0..self.columns.len()).map(Form::column).collect();
        let mut solved = vec![false; self.columns.len()];
        while let Some(mut equation) = equations.pop() {
            equation.sum.retain(|entry| !solved[entry.0]);
            let Some(&(pivot, least)) = equation.sum.iter().min_by_key(|entry| entry.1.abs())
            else {
                continue;
            };
            if equation.sum.len() == 1 {
                solved[pivot] = true;
                continue;
            }
            let others = equation.sum.iter().filter(|entry| entry.0 != pivot);
            let sum =
                others.map(|&(column, value)| Some((column, symmetric(value.checked_div(least))?)));
            let quotients = Form { sum: sum.collect::<Option<_>>()?, constant: 0 };
            equations.push(equation);
            self.absorb(pivot, &quotients, &mut basis, &mut equations)?;
        }
        free.iter().map(|&column| self.define(std::mem::take(&mut basis[column].sum))).collect()
    }

    /// Lets `pivot` stand for `pivot + quotients`, and rewrites the equations to match.
    fn absorb(
        &self,
        pivot: usize,
        quotients: &Form,
        basis: &mut [Form],
        equations: &mut [Form],
    ) -> Option<()> {
        let mut form = std::mem::take(&mut basis[pivot]);
        for &(column, quotient) in &quotients.sum {
            self.fuel.burn(basis[column].sum.len())?;
            form = form.plus(basis[column].clone().times(quotient)?)?;
        }
        basis[pivot] = form.normalized()?;
        for equation in equations {
            let factor = equation.coefficient(pivot);
            self.fuel.burn(if factor == 0 {
                1
            } else {
                equation.sum.len() + quotients.sum.len()
            })?;
            if factor != 0 {
                *equation = std::mem::take(equation)
                    .minus(quotients.clone().times(factor)?)?
                    .normalized()?;
            }
        }
        Some(())
    }
}

/// The row as a sum that is zero.
fn terms_of(row: &Row) -> impl Iterator<Item = (usize, Ratio)> {
    row.entries.iter().copied().chain([(row.basic, Ratio::whole(-1))])
}
