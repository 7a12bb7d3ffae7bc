//! Each phase's time, and what it changed in the IR.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;
use std::time::Duration;

use cleave_codegen::listing::{self, Origin};
use cleave_codegen::phase::Point;
use cleave_codegen::plain_ir;

use crate::difference;
use crate::plan::SideFiles;

pub struct Record {
    pub name: &'static str,
    pub time: Duration,
    pub difference: Vec<String>,
}

/// Follows one side through its phases.
#[derive(Default)]
pub struct Recorder {
    ir: Vec<String>,
    pub records: Vec<Record>,
    /// The source lines that have code after the parse, and those that are this side's own.
    pub parsed_lines: HashSet<Origin>,
    pub own_lines: HashSet<Origin>,
}

/// Each side's, once it has finished.
#[derive(Default)]
pub struct Records(Mutex<HashMap<String, Recorder>>);

impl Recorder {
    pub fn wants_ir(&self, point: Point) -> bool {
        self.ir.is_empty() || matches!(point, Point::After(_))
    }

    pub fn finished(&mut self, name: &'static str, time: Duration) {
        self.records.push(Record { name, time, difference: Vec::new() });
    }

    pub fn ir(&mut self, point: Point, text: &str) {
        let source_lines = || listing::source_lines(text).unwrap_or_default();
        if [Point::HOST_WITH_LINES, Point::DEVICE_UNOPTIMIZED].contains(&point) {
            self.own_lines = source_lines();
        }
        if self.ir.is_empty() {
            (self.ir, self.parsed_lines) = (plain_ir::lines(text), source_lines());
        } else if let Some(record) = self.records.last_mut()
            && point == Point::After(record.name)
        {
            let before = std::mem::replace(&mut self.ir, plain_ir::lines(text));
            record.difference = difference::between(&before, &self.ir);
        }
    }
}

impl Records {
    pub fn add(&self, side: &SideFiles, recorder: Recorder) {
        cleave_base::lock(&self.0).insert(side.name(), recorder);
    }

    pub fn take(&self, side: &SideFiles) -> Recorder {
        cleave_base::lock(&self.0).remove(&side.name()).unwrap_or_default()
    }
}
