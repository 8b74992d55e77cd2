//! The vector kernels against textbook loops on wide integers, at many dimensions.

use crate::grid::{Random, assert_canonical, changed};
use rand::RngExt;
use rand::seq::IndexedRandom;
use tioco_zones::{Bound, Constraint, Dbm, DbmMut, DbmRef, Width};

for_each_width!(150; constrain, intersect, extrapolate, includes_alu, merge, describe, borrow);

/// A value and whether the bound is weak.
type Plain = (i128, bool);
type Table = Vec<Vec<Plain>>;
const INFINITY: Plain = (i128::MAX, true);
const ZERO: Plain = (0, true);

fn plain<W: Width>(bound: Bound<W>) -> Plain {
    match bound.is_infinite() {
        true => INFINITY,
        false => (bound.value().into(), !bound.is_strict()),
    }
}

fn sum(a: Plain, b: Plain) -> Plain {
    match a.max(b) {
        INFINITY => INFINITY,
        _ => (a.0 + b.0, a.1 && b.1),
    }
}

fn pairs(dim: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..dim).flat_map(move |i| (0..dim).map(move |j| (i, j)))
}

fn table<W: Width>(zone: &Dbm<W>) -> Option<Table> {
    let row = |i| (0..zone.dim()).map(|j| plain(zone.at(i, j))).collect();
    (!zone.is_empty()).then(|| (0..zone.dim()).map(row).collect())
}

fn closed(mut m: Table) -> Option<Table> {
    for k in 0..m.len() {
        for (i, j) in pairs(m.len()) {
            m[i][j] = m[i][j].min(sum(m[i][k], m[k][j]));
        }
        if (0..m.len()).any(|i| m[i][i] < ZERO) {
            return None;
        }
    }
    Some(m)
}

/// A dimension, and a unit for constants: 1, or so large that paths nearly fill the width.
#[derive(Clone, Copy)]
struct Shape {
    dim: usize,
    unit: i64,
}

impl Shape {
    fn new<W: Width>(random: &mut Random) -> Self {
        let largest = *[5, 9, 18, 35].choose(random).unwrap();
        let dim = random.random_range(1..=largest);
        let large = W::MAX_CONSTANT / (dim as i64 + 4) / 2;
        let unit = if random.random_bool(0.3) { large } else { 1 };
        Self { dim, unit }
    }

    fn constraint<W: Width>(self, random: &mut Random) -> Constraint<W> {
        let [left, right] = [(); 2].map(|()| random.random_range(0..self.dim));
        let value = self.unit * random.random_range(-4..=6);
        Constraint::new(left, right, Bound::new(value, random.random()))
    }

    fn narrowed<W: Width>(self, zone: &Dbm<W>, steps: usize, random: &mut Random) -> Dbm<W> {
        let mut zone = zone.clone();
        for _ in 0..steps {
            let constraint = self.constraint(random);
            if zone.admits(constraint) {
                assert!(zone.constrain(constraint));
            }
        }
        zone
    }

    fn zone<W: Width>(self, random: &mut Random) -> Dbm<W> {
        let steps = random.random_range(0..4 * self.dim);
        let mut zone = self.narrowed(&Dbm::universe(self.dim), steps, random);
        for clock in (1..self.dim).filter(|_| random.random_bool(0.15)) {
            zone.assign(clock, clock / 2, 0);
        }
        zone
    }

    /// Two overlapping or nearby zones.
    fn siblings<W: Width>(self, random: &mut Random) -> [Dbm<W>; 2] {
        let parent = self.zone(random);
        [(); 2].map(|()| self.narrowed(&parent, random.random_range(0..6), random))
    }

    fn clock_bounds<W: Width>(self, random: &mut Random) -> Vec<W> {
        let bound = |clock| match random.random_range(-1..7) {
            _ if clock == 0 => W::narrow(0),
            -1 => W::NO_BOUND,
            units => W::narrow(units * self.unit),
        };
        (0..self.dim).map(bound).collect()
    }
}

/// The value of a clock's bound for extrapolation, with minus infinity as in the papers.
fn limit<W: Width>(bound: W) -> i128 {
    match bound == W::NO_BOUND {
        true => -(1 << 100),
        false => i128::from(bound.into()),
    }
}

fn constrain<W: Width>(random: &mut Random) {
    let shape = Shape::new::<W>(random);
    let (mut zone, constraint) = (shape.zone::<W>(random), shape.constraint(random));
    let mut m = table(&zone).unwrap();
    let cell = &mut m[constraint.left as usize][constraint.right as usize];
    *cell = plain(constraint.bound).min(*cell);
    zone.constrain(constraint);
    assert_eq!(table(&zone), closed(m));
}

fn intersect<W: Width>(random: &mut Random) {
    let shape = Shape::new::<W>(random);
    let [a, sibling] = shape.siblings::<W>(random);
    for b in [sibling, shape.zone(random)] {
        let [mut meet, mut join] = [(); 2].map(|()| table(&a).unwrap());
        for (i, j) in pairs(shape.dim) {
            meet[i][j] = meet[i][j].min(plain(b.at(i, j)));
            join[i][j] = join[i][j].max(plain(b.at(i, j)));
        }
        let meet = closed(meet);
        assert_eq!(table(&changed(&a, |z| z.intersect(&b))), meet);
        assert_eq!(table(&changed(&a, |z| z.hull(&b))), Some(join));
        assert_eq!(a.intersects(&b), meet.is_some());
        assert_eq!(a.includes(&b), meet == table(&b));
    }
}

fn extrapolate<W: Width>(random: &mut Random) {
    let shape = Shape::new::<W>(random);
    let zone = shape.zone::<W>(random);
    let [lower, upper] = [(); 2].map(|()| shape.clock_bounds::<W>(random));
    let old = table(&zone).unwrap();
    let mut m = old.clone();
    for (i, j) in pairs(shape.dim).filter(|(i, j)| i != j) {
        let (l, u) = (limit(lower[i]), limit(upper[j]));
        if old[i][j].0 > l || -old[0][i].0 > l || (i != 0 && -old[0][j].0 > u) {
            m[i][j] = INFINITY;
        } else if -old[0][j].0 > u {
            m[i][j] = ZERO.min((-u, false));
        }
    }
    let wider = changed(&zone, |z| z.extrapolate_lu(&lower, &upper));
    assert_eq!(table(&wider), closed(m));
    assert!(zone.includes_alu(&wider, &lower, &upper));
    let wider = changed(&zone, |z| z.extrapolate_max(&lower));
    assert!(wider.includes(&zone) && zone.includes_alu(&wider, &lower, &lower));
}

fn includes_alu<W: Width>(random: &mut Random) {
    let shape = Shape::new::<W>(random);
    let [a, b] = shape.siblings::<W>(random);
    let [lower, upper] = [(); 2].map(|()| shape.clock_bounds::<W>(random));
    let (outer, inner) = (table(&a).unwrap(), table(&b).unwrap());
    let escapes = pairs(shape.dim).any(|(y, x)| {
        inner[0][x] >= (-limit(upper[x]), true)
            && outer[y][x] < inner[y][x]
            && sum(outer[y][x], (-limit(lower[y]), false)) < inner[0][x]
    });
    assert_eq!(a.includes_alu(&b, &lower, &upper), !escapes);
}

fn merge<W: Width>(random: &mut Random) {
    let [a, b] = Shape::new::<W>(random).siblings::<W>(random);
    let outside_a = changed(&a, |z| z.hull(&b)).subtract(&a);
    let convex = outside_a.iter().all(|piece| b.includes(piece));
    assert_eq!(a.clone().try_merge(&b), convex);
}

fn describe<W: Width>(random: &mut Random) {
    let zone = Shape::new::<W>(random).zone::<W>(random);
    assert_canonical(&zone);
    assert_canonical(&changed(&zone, Dbm::down));
    assert_canonical(&changed(&zone, |z| z.up_with_stopped(|x| x % 3 == 0)));
    let mut rebuilt = Dbm::universe(zone.dim());
    rebuilt.constrain_all(&zone.constraints());
    assert_eq!(rebuilt, zone);
    if let Some(point) = zone.pick_point(|_, lo, _| lo) {
        assert!(zone.contains(&point));
    }
}

fn borrow<W: Width>(random: &mut Random) {
    let shape = Shape::new::<W>(random);
    let (zone, guard) = (shape.zone::<W>(random), shape.constraint(random));
    let mut arena = zone.cells().repeat(2);
    let (source, target) = arena.split_at_mut(zone.cells().len());
    let mut successor = DbmMut::from_cells(shape.dim, target);
    successor.constrain(guard);
    assert_eq!(successor.to_dbm(), changed(&zone, |z| z.constrain(guard)));
    assert!(DbmRef::from_cells(shape.dim, source).includes(&successor));
}
