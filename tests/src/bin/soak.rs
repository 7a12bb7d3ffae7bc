//! Checks many random programs on all cores: `make soak`. The arguments are the first seed and how many.

use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use cleave_tests::Compiler;
use cleave_tests::random::{BOTH_TIERS, Trial};

const SHARE: u64 = 10;

fn main() -> Result<()> {
    let numbers: Vec<u64> =
        env::args().skip(1).map(|word| word.parse()).collect::<Result<_, _>>()?;
    let [first, count] = numbers.try_into().ok().context("usage: soak FIRST_SEED COUNT")?;
    let compiler = Compiler::locate()?;
    let (next, failures) = (AtomicU64::new(first), AtomicU64::new(0));
    let work = || {
        let starts = std::iter::repeat_with(|| next.fetch_add(SHARE, Ordering::Relaxed));
        for start in starts.take_while(|&start| start < first + count) {
            let seeds = start..(start + SHARE).min(first + count);
            match (Trial { compiler: &compiler, flags: &[], tiers: BOTH_TIERS })
                .check(seeds.clone())
            {
                Ok(()) => println!("seeds {seeds:?} agree"),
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
    ensure!(failures == 0, "{failures} runs of seeds failed");
    Ok(())
}
