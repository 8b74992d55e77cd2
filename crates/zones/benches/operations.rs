//! Nanoseconds per operation, by width and dimension. Operations that change a zone include the
//! copy into a scratch zone. Each figure is the best of many short runs, which ignores other load.

use std::hint::black_box;
use std::time::Instant;
use tioco_zones::{Bound, Constraint, Dbm, Width};

const COLUMNS: [&str; 10] = [
    "clone",
    "copy",
    "constrain",
    "reset+up",
    "includes",
    "aLU",
    "intersect",
    "extra LU",
    "merge",
    "subtract",
];

fn nanoseconds<R>(mut operation: impl FnMut() -> R) -> f64 {
    const CALLS: u32 = 200;
    let run = |_| {
        let start = Instant::now();
        for _ in 0..CALLS {
            black_box(&operation());
        }
        start.elapsed().as_secs_f64() * 1e9 / f64::from(CALLS)
    };
    (0..50).map(run).fold(f64::INFINITY, f64::min)
}

/// Clocks reset one after another, at most 10 apart, so that every bound is finite.
fn staggered<W: Width>(dim: usize) -> Dbm<W> {
    let mut zone = Dbm::zero(dim);
    for clock in 1..dim {
        zone.reset(clock, 0);
        zone.up();
        zone.constrain(Constraint::new(clock, 0, Bound::le(10)));
    }
    zone
}

fn measure<W: Width>(dim: usize) {
    let zone = staggered::<W>(dim);
    let guard = Constraint::new(1, 0, Bound::lt(5));
    let mut part = zone.clone();
    part.constrain(guard);
    let mut rest = zone.clone();
    rest.constrain(guard.negated());
    let mut bounds = vec![W::narrow(15); dim];
    bounds[0] = W::narrow(0);

    let mut scratch = zone.clone();
    let mut change = |start: &Dbm<W>, operation: &dyn Fn(&mut Dbm<W>)| {
        nanoseconds(|| {
            scratch.clone_from(start);
            operation(black_box(&mut scratch));
        })
    };
    let times = [
        nanoseconds(|| black_box(&zone).clone()),
        change(&zone, &|_| ()),
        change(&zone, &|z| assert!(z.constrain(guard))),
        change(&zone, &|z| {
            z.reset(1, 0);
            z.up();
        }),
        nanoseconds(|| black_box(&zone).includes(&part)),
        nanoseconds(|| black_box(&zone).includes_alu(&part, &bounds, &bounds)),
        change(&zone, &|z| assert!(z.intersect(&part))),
        change(&zone, &|z| z.extrapolate_lu(&bounds, &bounds)),
        change(&rest, &|z| assert!(z.try_merge(&part))),
        nanoseconds(|| black_box(&zone).subtract(&part)),
    ];
    let row = times.map(|time| format!("{time:>10.0}")).concat();
    println!("{} {dim:>3}{row}", std::any::type_name::<W>());
}

fn main() {
    println!("    dim{}", COLUMNS.map(|c| format!("{c:>10}")).concat());
    [3, 4, 6, 11].into_iter().for_each(measure::<i64>);
    [6, 11, 20].into_iter().for_each(measure::<i32>);
    [3, 6, 11, 20, 60].into_iter().for_each(measure::<i16>);
}
