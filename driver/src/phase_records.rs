//! Each phase's time, and what it changed in the IR.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use cleave_codegen::listing::{self, shorten};
use cleave_codegen::phase::{self, Point};
use serde::Serialize;
use similar::{Algorithm, DiffOp, DiffTag};

use crate::plan::SideFiles;

/// Of one phase's difference. Erasing the other side's code can run to a hundred thousand.
const MOST_LINES: usize = 1500;
/// After this, the difference is still right but no longer the shortest.
const DIFF_TIME: Duration = Duration::from_millis(200);

#[derive(Serialize)]
pub struct Record {
    side: &'static str,
    name: &'static str,
    summary: &'static str,
    milliseconds: f64,
    added: usize,
    removed: usize,
    /// A unified diff.
    difference: Vec<String>,
}

/// Follows one side through its phases.
#[derive(Default)]
pub struct Recorder {
    ir: String,
    records: Vec<Record>,
}

/// The finished records of each side.
#[derive(Default)]
pub struct Records(Mutex<HashMap<String, Vec<Record>>>);

impl Recorder {
    pub fn wants_ir(&self, point: Point) -> bool {
        self.ir.is_empty() || matches!(point, Point::After(_))
    }

    pub fn finished(&mut self, name: &'static str, time: Duration) {
        self.records.push(Record {
            side: "",
            name,
            summary: phase::find(name).map_or("", |phase| phase.summary),
            milliseconds: time.as_secs_f64() * 1000.0,
            added: 0,
            removed: 0,
            difference: Vec::new(),
        });
    }

    pub fn ir(&mut self, point: Point, text: &str) {
        let has_run = self.records.last().is_some_and(|record| point == Point::After(record.name));
        if !has_run && !self.ir.is_empty() {
            return;
        }
        let before = std::mem::replace(&mut self.ir, listing::without_metadata(text));
        let Some(record) = self.records.last_mut() else { return };
        let lines = difference(&before, &self.ir);
        let count = |sign| lines.iter().filter(|line| line.starts_with(sign)).count();
        (record.added, record.removed) = (count('+'), count('-'));
        record.difference = lines.iter().take(MOST_LINES).map(|line| shorten(line)).collect();
        let left_out = lines.len().saturating_sub(MOST_LINES);
        if left_out > 0 {
            record
                .difference
                .push(format!("@@ {left_out} more lines; --dump-after={} prints all", record.name));
        }
    }
}

/// A unified diff in which lines that were merely renumbered count as unchanged.
fn difference(before: &str, after: &str) -> Vec<String> {
    let [before, after] = [before, after].map(|text| Vec::from_iter(text.lines()));
    let [old, new] = [&before, &after]
        .map(|lines| Vec::from_iter(lines.iter().map(|line| listing::without_numbering(line))));
    let deadline = Some(Instant::now() + DIFF_TIME);
    let operations =
        similar::capture_diff_slices_deadline(Algorithm::Patience, &old, &new, deadline);
    let mut lines = Vec::new();
    for hunk in similar::group_diff_ops(operations, 2) {
        lines.push(format!("@@ line {}", hunk[0].new_range().start + 1));
        for (tag, old, new) in hunk.iter().map(DiffOp::as_tag_tuple) {
            let (removed, sign) = if tag == DiffTag::Equal { (0..0, ' ') } else { (old, '+') };
            lines.extend(before[removed].iter().map(|line| format!("-{line}")));
            lines.extend(after[new].iter().map(|line| format!("{sign}{line}")));
        }
    }
    lines
}

impl Records {
    pub fn add(&self, side: &SideFiles, recorder: Recorder) {
        self.0
            .lock()
            .expect("nothing panics under this lock")
            .insert(side.name(), recorder.records);
    }

    pub fn take(&self, [host, device]: [&SideFiles; 2]) -> Vec<Record> {
        let mut all = self.0.lock().expect("nothing panics under this lock");
        let labelled = [("device", device), ("host", host)].map(|(side, files)| {
            all.remove(&files.name())
                .into_iter()
                .flatten()
                .map(move |record| Record { side, ..record })
        });
        labelled.into_iter().flatten().collect()
    }
}
