//! Running jobs side by side.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread::{self, Scope, ScopedJoinHandle};

use anyhow::{Context, Result};

use super::stack;

/// Applies `job` to every item, on at most `threads` threads. After a failure no more are started.
pub fn map<T: Sync, R: Send>(
    items: &[T],
    threads: usize,
    job: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let (next, failed) = (AtomicUsize::new(0), AtomicBool::new(false));
    let work = || {
        let mut results = Vec::new();
        while !failed.load(Ordering::Relaxed) {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { break };
            results.push((index, job(item).inspect_err(|_| failed.store(true, Ordering::Relaxed))));
        }
        results
    };
    let mut results = thread::scope(|scope| {
        let workers = (0..threads.min(items.len())).map(|_| spawn(scope, work));
        let workers = workers.collect::<Result<Vec<_>>>()?;
        anyhow::Ok(workers.into_iter().flat_map(join).collect::<Vec<_>>())
    })?;
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

pub fn spawn<'scope, R: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    job: impl FnOnce() -> R + Send + 'scope,
) -> Result<ScopedJoinHandle<'scope, R>> {
    let builder = thread::Builder::new().stack_size(stack::BYTES);
    builder.spawn_scoped(scope, job).context("cannot start a thread")
}

pub fn join<R>(thread: ScopedJoinHandle<R>) -> R {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
