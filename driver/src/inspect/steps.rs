//! Where the compilation's time went: the tools, and each side's phases with what they changed.

use std::time::Duration;

use cleave_codegen::phase;
use serde::Serialize;

use super::parts::{Part, Parts};
use crate::phase_records::Record;

#[derive(Serialize)]
pub struct Step {
    side: &'static str,
    name: String,
    summary: &'static str,
    milliseconds: f64,
    added: usize,
    removed: usize,
    /// A tool has none.
    difference: Option<Part>,
}

pub fn list(
    timings: Vec<(String, Duration)>,
    sides: [(&'static str, &[Record]); 2],
    parts: &mut Parts,
) -> Vec<Step> {
    let step = |side, name: &str, time: Duration, lines: &[String], difference| {
        let count = |sign| lines.iter().filter(|line| line.starts_with(sign)).count();
        Step {
            side,
            name: name.into(),
            summary: phase::find(name).map_or("", |phase| phase.summary),
            milliseconds: time.as_secs_f64() * 1000.0,
            added: count('+'),
            removed: count('-'),
            difference,
        }
    };
    let tools = timings.iter().filter(|(name, _)| phase::find(name).is_none());
    let mut steps = Vec::from_iter(tools.map(|(name, time)| step("tool", name, *time, &[], None)));
    for (side, records) in sides {
        for Record { name, time, difference } in records {
            steps.push(step(side, name, *time, difference, Some(parts.add(difference))));
        }
    }
    steps
}
