//! From a change in an editor to its diagnostics: `cargo bench --bench editor`.

#[path = "../tests/tools/client.rs"]
mod client;

use std::time::Instant;

/// Twenty lines, with two deadlines that only the solver can tell apart.
const WORKER: &str = "component Worker# {
  input  job#(size: int[0, 99]), stop
  output done#(size: int[0, 99]), refused#
  clock  x
  var    jobs: queue[int[0, 99], 4]
  var    total: int[0, 9999]

  initial state Idle {
    job#?(n) when !full(jobs) { jobs := push(jobs, n); x := 0 } -> Busy
  }
  state Busy {
    done#!(front(jobs)) when total < 9000 && 5ms <= x <= 300ms {
      total := total + front(jobs)
      jobs := pop(jobs)
    } -> Idle
    refused#! when total >= 9000 && x <= 10ms { jobs := [] } -> Idle
  }
  always { stop? { total := 0 } -> Idle }
}

";

fn main() {
    let model: String = (0..250).map(|n| WORKER.replace('#', &n.to_string())).collect();
    let mut client = client::Client::start("untitled:long");
    let mut times: Vec<_> = (0..41)
        .map(|n| {
            let (text, start) = (format!("{model}const A = unknown{n}\n"), Instant::now());
            assert_eq!(client.change(&text).as_array().map(Vec::len), Some(1));
            start.elapsed()
        })
        .collect();
    times.sort();
    let (lines, median, worst) = (model.lines().count(), times[20], times[40]);
    println!("diagnostics for {lines} lines: median {median:.1?}, worst {worst:.1?}");
    client.stop();
}
