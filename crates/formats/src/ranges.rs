//! Going through the values of several ranges.

/// How many combinations of values the ranges have, saturating.
pub fn count(domains: &[(i64, i64)]) -> usize {
    domains.iter().fold(1, |count, (lo, hi)| count.saturating_mul((hi - lo + 1) as usize))
}

/// Every combination of values; the last changes fastest.
pub fn combinations(domains: &[(i64, i64)]) -> impl Iterator<Item = Vec<i64>> {
    let first = domains.iter().map(|&(lo, hi)| (lo <= hi).then_some(lo)).collect();
    std::iter::successors(first, |values: &Vec<i64>| {
        let position = (0..values.len()).rfind(|&at| values[at] < domains[at].1)?;
        let reset = domains[position + 1..].iter().map(|&(lo, _)| lo);
        Some(
            values[..position].iter().copied().chain([values[position] + 1]).chain(reset).collect(),
        )
    })
}
