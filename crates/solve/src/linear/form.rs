//! Linear forms with integer coefficients, whose operations give `None` on overflow.

use super::ratio::symmetric;

/// Columns of the simplex with their coefficients.
pub(super) type Sum = Vec<(usize, i128)>;

/// A column may repeat until `normalized`, so that a long sum is built in linear time.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Form {
    pub sum: Sum,
    pub constant: i128,
}

impl Form {
    pub fn constant(constant: i128) -> Form {
        Form { sum: Vec::new(), constant }
    }

    pub fn column(column: usize) -> Form {
        Form { sum: vec![(column, 1)], constant: 0 }
    }

    pub fn times(mut self, factor: i128) -> Option<Form> {
        let coefficients = self.sum.iter_mut().map(|(_, coefficient)| coefficient);
        for value in coefficients.chain([&mut self.constant]) {
            *value = symmetric(value.checked_mul(factor))?;
        }
        Some(self)
    }

    pub fn plus(mut self, mut other: Form) -> Option<Form> {
        if self.sum.len() < other.sum.len() {
            std::mem::swap(&mut self, &mut other);
        }
        self.sum.append(&mut other.sum);
        self.constant = symmetric(self.constant.checked_add(other.constant))?;
        Some(self)
    }

    pub fn minus(self, other: Form) -> Option<Form> {
        self.plus(other.times(-1)?)
    }

    /// With each column once, in ascending order, and no zero coefficient.
    pub fn normalized(mut self) -> Option<Form> {
        self.sum.sort_unstable();
        let merge = |run: &[(usize, i128)]| {
            let total = run.iter().try_fold(0i128, |total, entry| total.checked_add(entry.1));
            Some((run[0].0, symmetric(total)?))
        };
        self.sum = self.sum.chunk_by(|a, b| a.0 == b.0).map(merge).collect::<Option<_>>()?;
        self.sum.retain(|&(_, coefficient)| coefficient != 0);
        Some(self)
    }

    /// Of a normalized form.
    pub fn coefficient(&self, column: usize) -> i128 {
        self.sum.binary_search_by_key(&column, |entry| entry.0).map_or(0, |at| self.sum[at].1)
    }
}
