//! Every step on the IR is a phase: a name, a condition, and work on the module or on one function.

mod manager;
mod table;

use std::time::Duration;

pub(crate) use manager::run;
pub use table::PHASES;

use crate::diagnostic::Diagnostic;
use crate::llvm::Value;
use crate::unit::{Outcome, Unit};

pub struct Phase {
    pub name: &'static str,
    pub summary: &'static str,
    pub stages: &'static [Stage],
    /// Whether the result would be wrong without it.
    pub is_required: bool,
    condition: Option<Condition>,
    work: Work,
    /// The analyses that still hold afterwards.
    preserves: &'static [&'static str],
}

struct Condition {
    description: &'static str,
    holds: fn(&Unit) -> bool,
}

#[derive(Clone, Copy)]
enum Work {
    /// Computed when another phase first asks, and kept while phases preserve it.
    Analysis,
    Module(for<'ctx> fn(&mut Unit<'ctx>) -> Outcome),
    Function(for<'ctx> fn(&Unit<'ctx>, Value<'ctx>) -> Outcome),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// One file's host side.
    Host,
    /// One file's device side.
    Device,
    /// A whole program's device side: one file, or several after separate compilation.
    DeviceLink,
    /// The host object that goes with a device link.
    HostLink,
}

/// A moment at which the IR can be seen. A skipped phase has its moments too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Point {
    Before(&'static str),
    After(&'static str),
}

impl Point {
    pub const HOST_WITH_LINES: Point = Point::After("strip-marks");
    pub const HOST_UNOPTIMIZED: Point = Point::Before("optimize-host");
    pub const HOST_OPTIMIZED: Point = Point::Before("emit-object");
    pub const DEVICE_UNOPTIMIZED: Point = Point::Before("fold-device");
    pub const DEVICE_OPTIMIZED: Point = Point::Before("emit-ptx");
}

/// Watches one run of the phases. `()` watches nothing.
pub trait Observer {
    fn finished(&self, _phase: &'static str, _time: Duration) {}

    fn warning(&self, _warning: Diagnostic) {}

    fn wants_ir(&self, _point: Point) -> bool {
        false
    }

    /// Whether each value is to keep one name from phase to phase.
    fn compares_phases(&self) -> bool {
        false
    }

    fn ir(&self, _point: Point, _text: String) {}
}

impl Observer for () {}

pub fn find(name: &str) -> Option<&'static Phase> {
    PHASES.iter().find(|phase| phase.name == name)
}

impl Phase {
    /// `analysis`, `module` or `function`.
    pub fn kind(&self) -> &'static str {
        match self.work {
            Work::Analysis => "analysis",
            Work::Module(_) => "module",
            Work::Function(_) => "function",
        }
    }

    /// When it runs, in words.
    pub fn condition(&self) -> &'static str {
        match (&self.condition, self.work) {
            (Some(condition), _) => condition.description,
            (None, Work::Analysis) => "on demand",
            (None, _) => "always",
        }
    }
}

impl Stage {
    pub fn name(self) -> &'static str {
        match self {
            Stage::Host => "host",
            Stage::Device => "device",
            Stage::DeviceLink => "device-link",
            Stage::HostLink => "host-link",
        }
    }
}
