//! `--time-phases`: the time in each phase and tool, summed over files and architectures.

use std::sync::Mutex;
use std::time::{Duration, Instant};

#[derive(Default)]
pub struct Timings(Mutex<Vec<Row>>);

struct Row {
    name: String,
    runs: usize,
    time: Duration,
}

impl Timings {
    pub fn measure<T>(&self, name: &str, work: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let result = work();
        self.add(name, started.elapsed());
        result
    }

    pub fn add(&self, name: &str, time: Duration) {
        let mut rows = self.0.lock().expect("nothing panics under this lock");
        match rows.iter_mut().find(|row| row.name == name) {
            Some(row) => (row.runs, row.time) = (row.runs + 1, row.time + time),
            None => rows.push(Row { name: name.to_owned(), runs: 1, time }),
        }
    }

    pub fn all(&self) -> Vec<(String, Duration)> {
        let rows = self.0.lock().expect("nothing panics under this lock");
        rows.iter().map(|row| (row.name.clone(), row.time)).collect()
    }

    /// The rows in the order that they first finished. They overlap, so they may exceed `elapsed`.
    pub fn table(&self, elapsed: Duration) -> String {
        let rows = self.0.lock().expect("nothing panics under this lock");
        let milliseconds = |time: Duration| time.as_secs_f64() * 1000.0;
        let mut table = format!("{:>9}  {:>5}  phase or tool\n", "ms", "runs");
        for Row { name, runs, time } in rows.iter() {
            table += &format!("{:9.2}  {runs:5}  {name}\n", milliseconds(*time));
        }
        table + &format!("{:9.2}  {:5}  elapsed\n", milliseconds(elapsed), "")
    }
}
