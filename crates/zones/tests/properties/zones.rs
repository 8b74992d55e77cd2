use crate::grid::*;
use rand::RngExt;
use tioco_zones::{Dbm, Width};

for_each_width!(100; constrain, compare, delay, assign, merge, subtract, describe, pick);

fn constrain<W: Width>(random: &mut Random) {
    let all = constraints::<W>(random);
    let expected = |p| all.iter().all(|&c| holds(c, p));
    let mut zone = Dbm::universe(DIM);
    assert_eq!(zone.constrain_all(&all), points().any(expected));
    assert_zone(&zone, expected);

    let one = constraint(random);
    let inside = || points().filter(|&p| expected(p));
    assert_eq!(zone.satisfies(one), inside().all(|p| holds(one, p)));
    assert_eq!(zone.admits(one), inside().any(|p| holds(one, p)));
    assert!(points().all(|p| holds(one, p) != holds(one.negated(), p)));
}

fn compare<W: Width>(random: &mut Random) {
    let (a, b) = (zone::<W>(random), zone(random));
    let both = |p: Point| a.contains(&p) && b.contains(&p);
    assert_eq!(a.includes(&b), points().all(|p| both(p) == b.contains(&p)));
    assert_eq!(a == b, a.includes(&b) && b.includes(&a));
    assert_eq!(a.intersects(&b), points().any(both));
    assert_zone(&changed(&a, |z| z.intersect(&b)), both);
}

fn delay<W: Width>(random: &mut Random) {
    let a = zone::<W>(random);
    let meets = |p, sign: i64| amounts().any(|d| a.contains(&delayed(p, sign * d)));
    assert_zone(&changed(&a, Dbm::up), |p| meets(p, -1));
    assert_zone(&changed(&a, Dbm::down), |p| meets(p, 1));
    // With one clock running and one stopped, the result is exact.
    assert_zone(&changed(&a, |z| z.up_with_stopped(|x| x == 2)), |p| {
        (0..=p[1]).any(|value| a.contains(&with(p, 1, value)))
    });
    let none_stopped = changed(&a, |z| z.up_with_stopped(|_| false));
    assert_eq!(none_stopped, changed(&a, Dbm::up));
}

fn assign<W: Width>(random: &mut Random) {
    let a = zone::<W>(random);
    let (clock, source) = (random.random_range(1..DIM), random.random_range(0..DIM));
    let offset = UNIT * random.random_range(-1..3);
    let origins = |p| {
        let all = amounts().map(move |value| with(p, clock, value));
        all.filter(|origin| a.contains(origin))
    };
    assert_zone(&changed(&a, |z| z.assign(clock, source, offset)), |p| {
        origins(p).any(|origin| p[clock] == origin[source] + offset)
    });
    assert_zone(&changed(&a, |z| z.reset(clock, UNIT)), |p| {
        p[clock] == UNIT && origins(p).next().is_some()
    });
    assert_zone(&changed(&a, |z| z.free(clock)), |p| origins(p).next().is_some());
}

fn merge<W: Width>(random: &mut Random) {
    let common = zone::<W>(random);
    let [a, b] = [(); 2].map(|()| changed(&common, |z| z.intersect(&zone(random))));
    let hull = changed(&a, |z| z.hull(&b));
    assert_canonical(&hull);
    assert!(hull.includes(&a) && hull.includes(&b));
    let other = zone(random);
    assert_eq!(other.includes(&hull), other.includes(&a) && other.includes(&b));

    let convex = points().all(|p| hull.contains(&p) == (a.contains(&p) || b.contains(&p)));
    let mut merged = a.clone();
    assert_eq!(merged.try_merge(&b), convex, "{a:?} {b:?}");
    assert_eq!(merged, if convex { hull } else { a });
}

fn subtract<W: Width>(random: &mut Random) {
    let (a, b) = (zone::<W>(random), zone(random));
    let pieces = a.subtract(&b);
    assert_union(&pieces, |p| a.contains(&p) && !b.contains(&p));
    assert!(points().all(|p| pieces.iter().filter(|z| z.contains(&p)).count() <= 1));
    assert!(pieces.len() <= b.constraints().len());
    assert!(a.intersects(&b) || pieces.len() <= 1);
}

fn describe<W: Width>(random: &mut Random) {
    let a = zone::<W>(random);
    let all = a.constraints();
    assert_zone(&a, |p| all.iter().all(|&c| holds(c, p)));
    let inside: Vec<_> = points().filter(|p| a.contains(p)).collect();
    assert_eq!(a.as_point(), (inside.len() == 1).then(|| inside[0].into()));
}

fn pick<W: Width>(random: &mut Random) {
    let a = zone::<W>(random);
    let picked = a.pick_point(|_, lo, hi| random.random_range(lo..=hi.unwrap_or(lo + 9)));
    assert_eq!(picked.is_none(), a.is_empty());
    if let Some(point) = picked {
        assert!(a.contains(&point));
        assert_eq!(Dbm::<W>::point(&point).as_point(), Some(point));
    }
}
