//! The loops that dominate, compiled for each instruction set and chosen at run time.
//!
//! Rows are too short for the compiler's loop vectoriser, which would leave most of a row to its
//! scalar remainder. So kernels work on blocks of `L` bounds, and the last block of a row overlaps
//! the one before it. That is harmless, as every kernel is idempotent.

use crate::{Bound, Width};
use fearless_simd::{Level, dispatch};

/// Calls `$kernel::<W, L>` with the largest block that fits both a vector and `$len` bounds.
macro_rules! vectorised {
    ($len:expr, $kernel:ident($($argument:expr),*)) => {
        dispatch!(Level::new(), _ => match $len {
            16.. if const { size_of::<W>() <= 2 } => $kernel::<W, 16>($($argument),*),
            8.. if const { size_of::<W>() <= 4 } => $kernel::<W, 8>($($argument),*),
            4.. => $kernel::<W, 4>($($argument),*),
            3 => $kernel::<W, 3>($($argument),*),
            _ => $kernel::<W, 1>($($argument),*),
        })
    };
}

/// Adds `left - right ≺ bound` to a canonical matrix that stays non-empty.
pub fn tighten<W: Width>(
    cells: &mut [Bound<W>],
    dim: usize,
    (left, right): (usize, usize),
    bound: Bound<W>,
) {
    vectorised!(dim, tighten_in_blocks(cells, dim, (left, right), bound));
}

/// Floyd and Warshall's closure. Returns false, leaving `cells` unspecified, on a negative cycle.
pub fn close<W: Width>(cells: &mut [Bound<W>], dim: usize) -> bool {
    close_through(cells, dim, 0..dim)
}

/// As [`close`], where only the rows of `pivots` have finite bounds off the diagonal.
pub fn close_through<W: Width>(
    cells: &mut [Bound<W>],
    dim: usize,
    pivots: impl Iterator<Item = usize>,
) -> bool {
    vectorised!(dim, close_in_blocks(cells, dim, pivots))
}

/// Whether no bound of `inner` exceeds that of `outer`.
pub fn all_within<W: Width>(inner: &[Bound<W>], outer: &[Bound<W>]) -> bool {
    vectorised!(inner.len(), all_within_in_blocks(inner, outer))
}

/// Raises each bound to at least that of `other`.
pub fn loosen<W: Width>(cells: &mut [Bound<W>], other: &[Bound<W>]) {
    vectorised!(cells.len(), loosen_in_blocks(cells, other));
}

/// The widening of Extra+ LU, without the closure. Returns whether a bound changed.
pub fn widen<W: Width>(cells: &mut [Bound<W>], lower: &[W], upper: &[W]) -> bool {
    vectorised!(lower.len(), widen_in_blocks(cells, lower, upper))
}

/// Whether the non-empty `inner` lies within the aLU abstraction of the non-empty `outer`.
pub fn simulated<W: Width>(
    inner: &[Bound<W>],
    outer: &[Bound<W>],
    lower: &[W],
    upper: &[W],
) -> bool {
    vectorised!(lower.len(), simulated_in_blocks(inner, outer, lower, upper))
}

#[inline(always)]
fn block<T: Copy, const L: usize>(row: &[T], start: usize) -> [T; L] {
    *row[start..].first_chunk().expect("a row holds a block")
}

/// Replaces each block of `row` by `update(start, block)`.
#[inline(always)]
fn update_blocks<T: Copy, const L: usize>(
    row: &mut [T],
    mut update: impl FnMut(usize, [T; L]) -> [T; L],
) {
    // The last block is read first: a load that straddles a recent store stalls.
    let last = row.len() - L;
    let tail = update(last, block(row, last));
    let mut start = 0;
    while start < last {
        let updated = update(start, block(row, start));
        row[start..start + L].copy_from_slice(&updated);
        start += L;
    }
    row[last..].copy_from_slice(&tail);
}

/// Whether `test(start)` holds for some block of a row of `len` bounds.
#[inline(always)]
fn any_block<const L: usize>(len: usize, test: impl Fn(usize) -> bool) -> bool {
    let last = len - L;
    let mut start = 0;
    while start < last {
        if test(start) {
            return true;
        }
        start += L;
    }
    test(last)
}

/// Calls `visit(index, row, pivot_row)` on every row but the pivot, while it returns true.
#[inline(always)]
fn all_other_rows<T>(
    cells: &mut [T],
    dim: usize,
    pivot: usize,
    mut visit: impl FnMut(usize, &mut [T], &[T]) -> bool,
) -> bool {
    let (before, rest) = cells.split_at_mut(pivot * dim);
    let (pivot_row, after) = rest.split_at_mut(dim);
    for (mut index, mut rows) in [(0, before), (pivot + 1, after)] {
        while let Some((row, rest)) = rows.split_at_mut_checked(dim) {
            if !visit(index, row, pivot_row) {
                return false;
            }
            (index, rows) = (index + 1, rest);
        }
    }
    true
}

/// Shortens the paths in `row` by those that reach the pivot within the finite bound `via`.
#[inline(always)]
fn relax<W: Width, const L: usize>(row: &mut [Bound<W>], via: Bound<W>, pivot_row: &[Bound<W>]) {
    update_blocks::<_, L>(
        row,
        #[inline(always)]
        |start, mut bounds| {
            let onward = block::<_, L>(pivot_row, start);
            for lane in 0..L {
                bounds[lane] = bounds[lane].min(via.finite_plus(onward[lane]));
            }
            bounds
        },
    );
}

#[inline(always)]
fn tighten_in_blocks<W: Width, const L: usize>(
    cells: &mut [Bound<W>],
    dim: usize,
    (left, right): (usize, usize),
    bound: Bound<W>,
) {
    all_other_rows(
        cells,
        dim,
        right,
        #[inline(always)]
        |_, row, pivot_row| {
            let via = bound.finite_plus(row[left]);
            if via < row[right] {
                relax::<W, L>(row, via, pivot_row);
            }
            true
        },
    );
}

#[inline(always)]
fn close_in_blocks<W: Width, const L: usize>(
    cells: &mut [Bound<W>],
    dim: usize,
    pivots: impl Iterator<Item = usize>,
) -> bool {
    for pivot in pivots {
        let consistent = all_other_rows(
            cells,
            dim,
            pivot,
            #[inline(always)]
            |index, row, pivot_row| {
                let via = row[pivot];
                if via.is_infinite() {
                    return true;
                }
                relax::<W, L>(row, via, pivot_row);
                row[index] >= Bound::LE_ZERO
            },
        );
        if !consistent {
            return false;
        }
    }
    true
}

#[inline(always)]
fn all_within_in_blocks<W: Width, const L: usize>(inner: &[Bound<W>], outer: &[Bound<W>]) -> bool {
    assert_eq!(inner.len(), outer.len());
    !any_block::<L>(
        inner.len(),
        #[inline(always)]
        |start| {
            let (inner, outer) = (block::<_, L>(inner, start), block::<_, L>(outer, start));
            let mut exceeds = false;
            for lane in 0..L {
                exceeds |= inner[lane] > outer[lane];
            }
            exceeds
        },
    )
}

#[inline(always)]
fn loosen_in_blocks<W: Width, const L: usize>(cells: &mut [Bound<W>], other: &[Bound<W>]) {
    assert_eq!(cells.len(), other.len());
    update_blocks::<_, L>(
        cells,
        #[inline(always)]
        |start, mut bounds| {
            let other = block::<_, L>(other, start);
            for lane in 0..L {
                bounds[lane] = bounds[lane].max(other[lane]);
            }
            bounds
        },
    );
}

/// Whether a clock whose negation is within `from_zero` always exceeds `constant`.
#[inline(always)]
fn exceeds<W: Width>(from_zero: Bound<W>, constant: W) -> bool {
    from_zero < Bound::strict(-constant)
}

#[inline(always)]
fn widen_in_blocks<W: Width, const L: usize>(
    cells: &mut [Bound<W>],
    lower: &[W],
    upper: &[W],
) -> bool {
    let dim = lower.len();
    let upper = &upper[..dim];
    let mut changed = false;
    all_other_rows(
        cells,
        dim,
        0,
        #[inline(always)]
        |clock, row, from_zero| {
            let forget_row = exceeds(from_zero[clock], lower[clock]);
            let limit = Bound::weak(lower[clock]);
            // An infinite diagonal does not count as a change.
            row[clock] = Bound::INFINITY;
            update_blocks::<_, L>(
                row,
                #[inline(always)]
                |start, mut bounds| {
                    let from_zero = block::<_, L>(from_zero, start);
                    let upper = block::<_, L>(upper, start);
                    for lane in 0..L {
                        let bound = bounds[lane];
                        let forget =
                            forget_row | (bound > limit) | exceeds(from_zero[lane], upper[lane]);
                        changed |= forget & !bound.is_infinite();
                        bounds[lane] = if forget { Bound::INFINITY } else { bound };
                    }
                    bounds
                },
            );
            row[clock] = Bound::LE_ZERO;
            true
        },
    );
    for (bound, &upper) in cells.iter_mut().zip(upper) {
        let widened = (*bound).max(Bound::strict(-upper).min(Bound::LE_ZERO));
        changed |= widened != *bound;
        *bound = widened;
    }
    changed
}

#[inline(always)]
fn simulated_in_blocks<W: Width, const L: usize>(
    inner: &[Bound<W>],
    outer: &[Bound<W>],
    lower: &[W],
    upper: &[W],
) -> bool {
    let dim = lower.len();
    let (from_zero, upper) = (&inner[..dim], &upper[..dim]);
    for (clock, &lower) in lower.iter().enumerate() {
        if lower < W::ZERO {
            continue;
        }
        let (inner, outer) = (&inner[clock * dim..][..dim], &outer[clock * dim..][..dim]);
        let below_lower = Bound::strict(-lower);
        let escapes = any_block::<L>(
            dim,
            #[inline(always)]
            |start| {
                let (inner, outer) = (block::<_, L>(inner, start), block::<_, L>(outer, start));
                let from_zero = block::<_, L>(from_zero, start);
                let upper = block::<_, L>(upper, start);
                let mut escapes = false;
                for lane in 0..L {
                    escapes |= (outer[lane] < inner[lane])
                        & (from_zero[lane] >= Bound::weak(-upper[lane]))
                        & (below_lower.finite_plus(outer[lane]) < from_zero[lane]);
                }
                escapes
            },
        );
        if escapes {
            return false;
        }
    }
    true
}
