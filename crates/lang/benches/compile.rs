//! How long checking takes: `cargo bench -p tioco-lang`.

use std::hint::black_box;
use std::time::Instant;

use tioco_lang::{NoImports, compile, parse};
use tioco_model::Source;

/// Twenty lines, with two deadlines that only the solver can tell apart.
fn worker(name: &str, parameters: &str, index: &str) -> String {
    format!(
        "component {name}{parameters} {{
  input  job[{index}](size: int[0, 99]), stop
  output done[{index}](size: int[0, 99]), refused[{index}]
  clock  x
  var    jobs: queue[int[0, 99], 4]
  var    total: int[0, 9999]

  initial state Idle {{
    job[{index}]?(n) when !full(jobs) {{ jobs := push(jobs, n); x := 0 }} -> Busy
  }}
  state Busy {{
    done[{index}]!(front(jobs)) when total < 9000 && 5ms <= x <= 300ms {{
      total := total + front(jobs)
      jobs := pop(jobs)
    }} -> Idle
    refused[{index}]! when total >= 9000 && x <= 10ms {{ jobs := [] }} -> Idle
  }}
  always {{ stop? {{ total := 0 }} -> Idle }}
}}

"
    )
}

fn report(name: &str, mut run: impl FnMut()) {
    let timed = |_| {
        let start = Instant::now();
        run();
        start.elapsed()
    };
    println!("{name}: {:.2?} (the best of 20)", (0..20).map(timed).min().unwrap());
}

fn main() {
    let long: String = (0..250).map(|n| worker(&format!("W{n}"), "", &n.to_string())).collect();
    let long = Source::new("long.tio", long);
    let pool = "type Id = int[0, 499]\nsystem Pool = for i: Id { Worker(i) }";
    let pool = Source::new("pool.tio", worker("Worker", "(id: Id)", "id") + pool);

    report("lossless tree of 5,000 lines", || drop(black_box(parse(&long))));
    report("checking 5,000 lines", || assert_eq!(compile(&long, &mut NoImports).1, []));
    let (module, _) = compile(&pool, &mut NoImports);
    report("building 500 instances", || drop(black_box(module.select(None).unwrap())));
}
