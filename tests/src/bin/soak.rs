//! Checks many random programs on all cores: `make soak`. The arguments are the first seed and how many.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use cleave_tests::Compiler;
use cleave_tests::random::{BATCH, EAGER, INTERPRETER, PROFILED, Trial, mostly_compiled};

/// Compiling every path takes longer than compiling those that ran, so one batch in this many does.
const EAGER_PERIOD: u64 = 20;

fn main() -> Result<()> {
    let numbers: Vec<u64> =
        env::args().skip(1).map(|word| word.parse()).collect::<Result<_, _>>()?;
    let [first, count] = numbers.try_into().ok().context("usage: soak FIRST_SEED COUNT")?;
    let compiler = Compiler::locate()?;
    let (next, failures) = (AtomicU64::new(first), AtomicU64::new(0));
    let all_shares = Mutex::new(Vec::new());
    let work = || {
        let starts = std::iter::repeat_with(|| next.fetch_add(BATCH, Ordering::Relaxed));
        for start in starts.take_while(|&start| start < first + count) {
            let seeds = start..(start + BATCH).min(first + count);
            let is_eager = (start / BATCH).is_multiple_of(EAGER_PERIOD);
            let tiers = &[INTERPRETER, if is_eager { EAGER } else { PROFILED }];
            match (Trial { compiler: &compiler, flags: &[], tiers }).check(seeds.clone()) {
                Ok(shares) => {
                    println!("seeds {seeds:?} agree; compiled under {}: {shares:?}%", tiers[1]);
                    all_shares.lock().expect("no thread panics").extend(shares);
                }
                Err(error) => {
                    println!("{error:#}");
                    failures.fetch_add(1, Ordering::Relaxed);
                }
            }
        }
    };
    let threads = thread::available_parallelism()?.get();
    thread::scope(|scope| (0..threads).for_each(|_| _ = scope.spawn(work)));
    let failures = failures.into_inner();
    ensure!(failures == 0, "{failures} batches of seeds failed");
    let share = mostly_compiled(&all_shares.into_inner()?)?;
    println!("{count} programs agree, with {share}% of their micro-ops compiled");
    Ok(())
}
