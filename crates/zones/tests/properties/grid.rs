//! Random zones over two clocks, and a grid of points that tells them apart.

use rand::RngExt;
use tioco_zones::{Bound, Constraint, Dbm, Federation, Width};

pub type Random = rand_xoshiro::Xoshiro256PlusPlus;
pub type Point = [i64; DIM];

pub const DIM: usize = 3;
/// Constants are multiples of this. Even coordinates then reach every region, and a delay or value
/// that witnesses a fact about an even point can be an integer.
pub const UNIT: i64 = 6;
/// Beyond every bound that the constants imply.
pub const EDGE: i64 = 8 * UNIT;

pub fn points() -> impl Iterator<Item = Point> {
    let axis = || (0..=EDGE).step_by(2);
    axis().flat_map(move |x| axis().map(move |y| [0, x, y]))
}

/// The candidates for a witness.
pub fn amounts() -> impl Iterator<Item = i64> {
    0..=2 * EDGE
}

pub fn delayed(point: Point, delay: i64) -> Point {
    [0, point[1] + delay, point[2] + delay]
}

pub fn with(mut point: Point, clock: usize, value: i64) -> Point {
    point[clock] = value;
    point
}

pub fn holds<W: Width>(constraint: Constraint<W>, point: Point) -> bool {
    let difference = point[constraint.left as usize] - point[constraint.right as usize];
    Bound::le(difference) <= constraint.bound
}

pub fn constraint<W: Width>(random: &mut Random) -> Constraint<W> {
    let (left, right) = (random.random_range(0..DIM), random.random_range(0..DIM));
    let value = random.random_range(-1..=3) - if left == 0 && right != 0 { 2 } else { 0 };
    let bound = match random.random_range(0..20) {
        0 => Bound::INFINITY,
        _ => Bound::new(value * UNIT, random.random_bool(0.4)),
    };
    Constraint::new(left, right, bound)
}

pub fn constraints<W: Width>(random: &mut Random) -> Vec<Constraint<W>> {
    let count = random.random_range(0..5);
    (0..count).map(|_| constraint(random)).collect()
}

pub fn zone<W: Width>(random: &mut Random) -> Dbm<W> {
    loop {
        let mut zone = Dbm::universe(DIM);
        if zone.constrain_all(&constraints(random)) || random.random_bool(0.1) {
            return zone;
        }
    }
}

pub fn federation<W: Width>(random: &mut Random) -> Federation<W> {
    let mut federation = Federation::empty(DIM);
    for _ in 0..random.random_range(0..6) {
        let mut member = zone(random);
        member.intersect(&zone(random));
        federation.add(member);
    }
    federation
}

pub fn changed<T: Clone, R>(value: &T, change: impl FnOnce(&mut T) -> R) -> T {
    let mut value = value.clone();
    change(&mut value);
    value
}

#[track_caller]
pub fn assert_canonical<W: Width>(zone: &Dbm<W>) {
    if zone.is_empty() {
        let empty = changed(&Dbm::zero(zone.dim()), |z| z.constrain(Constraint::FALSE));
        return assert_eq!(zone, &empty);
    }
    for i in 0..zone.dim() {
        assert_eq!(zone.at(i, i), Bound::LE_ZERO);
        assert!(zone.at(0, i) <= Bound::LE_ZERO);
        for j in 0..zone.dim() {
            assert!((0..zone.dim()).all(|k| zone.at(i, j) <= zone.at(i, k) + zone.at(k, j)));
        }
    }
}

#[track_caller]
pub fn assert_zone<W: Width>(zone: &Dbm<W>, expected: impl Fn(Point) -> bool) {
    assert_canonical(zone);
    assert_union(&zone.clone().into(), expected);
}

#[track_caller]
pub fn assert_union<W: Width>(union: &Federation<W>, expected: impl Fn(Point) -> bool) {
    for zone in union {
        assert!(!zone.is_empty());
        assert_canonical(zone);
    }
    for point in points() {
        let found = union.contains(&point);
        assert_eq!(found, expected(point), "{point:?} in {union:?}");
    }
}
