//! `make bench-scheduler`: two processors against one, and a launch against a channel.

use std::process::Command;
use std::sync::mpsc;
use std::thread;
use std::time::Instant;

use anyhow::Result;
use cleave_tests::{Compiler, repository, succeed};
use tempfile::TempDir;

/// A time is the least of this many runs, which take turns with those it is compared with.
const RUNS: usize = 7;

fn main() -> Result<()> {
    let folder = TempDir::new()?;
    let program = folder.path().join("workloads");
    let source = repository().join("tests/bench/scheduler/workloads.cu");
    succeed(Compiler::locate()?.command().args(["-O2", "-o"]).arg(&program).arg(source))?;
    let time = |workload: &str, processors: &str| -> Result<f64> {
        let mut command = Command::new(&program);
        command.arg(workload).env("CLEAVE_DEVICE", "cpu").env("CLEAVE_THREADS", processors);
        Ok(succeed(&mut command)?.trim().parse()?)
    };

    println!("| Where the work is | One processor | Two | Speed-up |\n|---|---|---|---|");
    for (workload, description) in [
        ("even", "in all 4,096 blocks"),
        ("first", "in the first 4"),
        ("scattered", "in 6 that lie far apart"),
    ] {
        let [one, two] = least(|| Ok([time(workload, "1")?, time(workload, "2")?]))?;
        let (one, two) = (one * 1e3, two * 1e3);
        println!("| {description} | {one:.0} ms | {two:.0} ms | {:.2} |", one / two);
    }

    println!("\n| Operation | Time | In round trips |\n|---|---|---|");
    let times = least(|| Ok([round_trip()?, time("launch", "2")?, time("launch-and-wait", "2")?]))?;
    let operations = [
        "a round trip through a channel between two threads",
        "an empty asynchronous launch",
        "an empty launch and `cudaDeviceSynchronize`",
    ];
    for (operation, time) in operations.into_iter().zip(times) {
        println!("| {operation} | {:.2} µs | {:.2} |", time * 1e6, time / times[0]);
    }
    Ok(())
}

fn least<const COUNT: usize>(measure: impl Fn() -> Result<[f64; COUNT]>) -> Result<[f64; COUNT]> {
    (0..RUNS).try_fold([f64::INFINITY; COUNT], |best, _| {
        let times = measure()?;
        Ok(std::array::from_fn(|column| best[column].min(times[column])))
    })
}

fn round_trip() -> Result<f64> {
    const TRIPS: u32 = 20_000;
    let ((ask, questions), (answer, answers)) = (mpsc::channel(), mpsc::channel());
    thread::spawn(move || questions.iter().try_for_each(|question| answer.send(question)));
    let start = Instant::now();
    for question in 0..TRIPS {
        ask.send(question)?;
        answers.recv()?;
    }
    Ok(start.elapsed().as_secs_f64() / f64::from(TRIPS))
}
