use crate::grid::*;
use rand::{RngExt, SeedableRng};
use tioco_zones::{Dbm, Shape};

#[test]
fn summaries_order_zones_as_the_abstraction_does() {
    let (random, mut included) = (&mut Random::seed_from_u64(1), 0);
    for _ in 0..5000 {
        let mut bound = || (UNIT * random.random_range(-1..4)).max(-1);
        let bounds: Vec<_> =
            (0..DIM).map(|x| if x == 0 { [0, 0] } else { [bound(), bound()] }).collect();
        let [lower, upper] =
            [0, 1].map(|side| bounds.iter().map(|own| own[side]).collect::<Vec<_>>());
        let (a, b, mut shape) = (zone::<i64>(random), zone::<i64>(random), Shape::default());
        if a.is_empty() || b.is_empty() {
            continue;
        }
        shape.set(&bounds);
        let summary = |zone: &Dbm| {
            let mut summary = Vec::new();
            zone.summarise(&shape, &mut summary);
            summary
        };
        let is_within = summary(&b).iter().zip(summary(&a)).all(|(&inner, outer)| inner <= outer);
        assert_eq!(is_within, a.includes_alu(&b, &lower, &upper));
        included += usize::from(is_within);
        let mut restored = Dbm::zero(DIM);
        restored.restore(&shape, &summary(&a));
        assert!(restored.includes(&a) && summary(&restored) == summary(&a));
        assert!(summary(&a).iter().all(|entry| entry.abs() <= Shape::largest_entry(3 * UNIT)));
        assert_eq!(shape.is_universal(&summary(&a)), summary(&a) == summary(&Dbm::universe(DIM)));
    }
    assert!(included > 300);
}

#[test]
fn a_delay_within_an_invariant_is_a_delay_then_the_invariant() {
    let random = &mut Random::seed_from_u64(1);
    for _ in 0..5000 {
        let (mut start, invariant) = (zone::<i64>(random), constraints::<i64>(random));
        if start.constrain_all(&invariant) {
            let mut expected = changed(&start, Dbm::up);
            expected.constrain_all(&invariant);
            assert_eq!(changed(&start, |zone| zone.up_within(&invariant)), expected);
        }
    }
}
