use crate::grid::*;
use tioco_zones::{Federation, Width};

for_each_width!(60; combine, restrict, delay, reduce, past_avoiding);

fn combine<W: Width>(random: &mut Random) {
    let (a, b) = (federation::<W>(random), federation(random));
    let (in_a, in_b) = (|p: Point| a.contains(&p), |p: Point| b.contains(&p));
    assert_union(&changed(&a, |f| f.union(&b)), |p| in_a(p) || in_b(p));
    assert_union(&changed(&a, |f| f.intersect(&b)), |p| in_a(p) && in_b(p));
    assert_union(&changed(&a, |f| f.subtract(&b)), |p| in_a(p) && !in_b(p));
    assert_eq!(a.includes(&b), points().all(|p| in_a(p) || !in_b(p)));
}

fn restrict<W: Width>(random: &mut Random) {
    let (a, all, zone) = (federation::<W>(random), constraints(random), zone(random));
    let allowed = |p| all.iter().all(|&c| holds(c, p));
    assert_union(&changed(&a, |f| f.constrain_all(&all)), |p| a.contains(&p) && allowed(p));
    assert_union(&changed(&a, |f| f.subtract_constraints(&all)), |p| a.contains(&p) && !allowed(p));
    assert_union(&changed(&a, |f| f.intersect_zone(&zone)), |p| {
        a.contains(&p) && zone.contains(&p)
    });
}

fn delay<W: Width>(random: &mut Random) {
    let a = federation::<W>(random);
    let meets = |p, sign: i64| amounts().any(|d| a.contains(&delayed(p, sign * d)));
    assert_union(&changed(&a, Federation::up), |p| meets(p, -1));
    assert_union(&changed(&a, Federation::down), |p| meets(p, 1));
}

fn reduce<W: Width>(random: &mut Random) {
    let a = federation::<W>(random);
    assert_union(&changed(&a, Federation::reduce), |p| a.contains(&p));

    let whole = Federation::from(zone::<W>(random));
    let mut pieces = changed(&whole, |f| f.subtract(&a));
    pieces.union(&changed(&whole, |f| f.intersect(&a)));
    assert!(pieces.includes(&whole));
    pieces.reduce();
    assert!(pieces.iter().eq(&whole));
}

fn past_avoiding<W: Width>(random: &mut Random) {
    let (good, bad) = (federation::<W>(random), federation(random));
    assert_union(&good.past_avoiding(&bad), |p| {
        let path = amounts().map(|d| delayed(p, d));
        path.take_while(|q| !bad.contains(q)).any(|q| good.contains(&q))
    });
}
