//! Spreading work over threads without changing its result.

use std::sync::atomic::{AtomicUsize, Ordering};

/// The results in the order of the items. There is one thread for each worker.
pub fn map<W: Send, T: Sync, R: Send>(
    workers: &mut [W],
    items: &[T],
    work: impl Fn(&mut W, &T) -> R + Sync,
) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let drain = |worker: &mut W| {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let done = indices.map_while(|index| Some((index, work(worker, items.get(index)?))));
        done.collect::<Vec<_>>()
    };
    let (own, others) = workers.split_first_mut().expect("there is a worker");
    let mut results = std::thread::scope(|scope| {
        let others = others.iter_mut().take(items.len().saturating_sub(1));
        let threads: Vec<_> = others.map(|worker| scope.spawn(|| drain(worker))).collect();
        let mut results = drain(own);
        for thread in threads {
            results.extend(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}
