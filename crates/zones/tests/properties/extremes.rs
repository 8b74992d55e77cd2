//! Constants at the limits of a width, and other corners.

use tioco_zones::{Bound, Constraint, Dbm, Width};

fn largest_constants_stay_exact<W: Width>() {
    let max = W::MAX_CONSTANT;
    let mut zone = Dbm::<W>::universe(4);
    for clock in 1..4 {
        assert!(zone.constrain(Constraint::new(clock, clock - 1, Bound::le(max))));
        assert!(zone.constrain(Constraint::new(clock - 1, clock, Bound::le(-max))));
    }
    assert_eq!(zone.as_point(), Some(vec![0, max, 2 * max, 3 * max]));
    assert!(zone.intersects(&zone));
    assert!(!zone.intersects(&Dbm::point(&[0, 3 * max, 2 * max, 0])));
    assert!(!zone.clone().intersect(&Dbm::point(&[0, 3 * max, 0, 0])));
    assert!(!zone.contains(&[0, i64::MAX, i64::MIN, 0]));
    assert!(!zone.constrain(Constraint::new(3, 2, Bound::lt(max))));

    let (high, low) = (Bound::<W>::le(3 * max), Bound::<W>::lt(-3 * max));
    assert_eq!(high + low, Bound::LT_ZERO);
    assert_eq!(high + high, Bound::INFINITY);
    assert_eq!(low + Bound::INFINITY, Bound::INFINITY);
    assert!(low + low < low && (low + low).negated() > high);
}

#[test]
fn largest_constants_stay_exact_in_each_width() {
    largest_constants_stay_exact::<i16>();
    largest_constants_stay_exact::<i32>();
    largest_constants_stay_exact::<i64>();
}

#[test]
fn a_week_in_nanoseconds_keeps_a_microsecond() {
    const DAY: i64 = 86_400_000_000_000;
    let mut zone: Dbm = Dbm::zero(3);
    for _ in 0..7 {
        zone.up();
        zone.constrain(Constraint::new(0, 2, Bound::le(-DAY)));
        zone.constrain(Constraint::new(2, 0, Bound::lt(DAY + 1_000)));
        zone.reset(2, 0);
    }
    assert_eq!(zone.at(0, 1), Bound::le(-7 * DAY));
    assert_eq!(zone.at(1, 0), Bound::lt(7 * DAY + 7_000));
}

#[test]
fn a_width_fits_only_if_whole_paths_do() {
    assert!(i16::fits(12, 808) && !i16::fits(60, 808) && i32::fits(60, 808));
    assert!(!i64::fits(2, i64::MAX));
}

#[test]
#[should_panic = "too large"]
fn a_constant_beyond_the_width_is_refused() {
    Bound::<i16>::le(20_000);
}

#[test]
fn a_zone_between_integers_has_no_point_to_pick() {
    let mut zone: Dbm = Dbm::universe(3);
    zone.constrain(Constraint::new(0, 1, Bound::lt(0)));
    zone.constrain(Constraint::new(1, 2, Bound::lt(0)));
    assert!(zone.constrain(Constraint::new(2, 0, Bound::lt(2))));
    assert_eq!(zone.pick_point(|_, lo, _| lo), None);
    assert_eq!(format!("{zone:?}"), "{x1 > 0, x1 - x2 < 0, x2 < 2}");
}
