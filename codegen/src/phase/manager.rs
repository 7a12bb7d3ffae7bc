//! Runs a stage's phases. Neighbouring function phases form a group, and each function passes
//! through the whole group before the next one starts, while its code is still in the cache.

use std::time::{Duration, Instant};

use super::{Observer, Outcome, PHASES, Phase, Point, Stage, Unit, Work};
use crate::diagnostic::{Diagnostic, Failure};
use crate::llvm::Value;

pub fn run(unit: &mut Unit, stage: Stage, observer: &dyn Observer) -> Outcome {
    unit.is_inspected = observer.wants_ir(Point::HOST_UNOPTIMIZED);
    let verify_each = unit.options.verify_each;
    let phases: Vec<_> = PHASES
        .iter()
        .filter(|phase| phase.stages.contains(&stage) && !matches!(phase.work, Work::Analysis))
        .collect();
    // A group ends wherever someone wants to look at the whole module.
    let joins = |first: &&Phase, second: &&Phase| {
        matches!((first.work, second.work), (Work::Function(_), Work::Function(_)))
            && !verify_each
            && !observer.wants_ir(Point::After(first.name))
            && !observer.wants_ir(Point::Before(second.name))
    };
    for group in phases.chunk_by(joins) {
        show(unit, Point::Before(group[0].name), observer);
        let enabled: Vec<_> =
            group.iter().copied().filter(|phase| is_enabled(phase, unit)).collect();
        let times = run_group(unit, &enabled)?;
        // An analysis runs within the phase that asks for it, but is reported on its own.
        let mut elsewhere = std::mem::take(&mut unit.waited);
        for (analysis, time) in unit.analyses.take_times() {
            observer.finished(analysis, time);
            elsewhere += time;
        }
        for (phase, time) in enabled.iter().zip(times) {
            observer.finished(phase.name, time.saturating_sub(std::mem::take(&mut elsewhere)));
            unit.analyses.keep_only(phase.preserves);
        }
        unit.warnings.drain(..).for_each(|warning| observer.warning(warning));
        let errors = unit.messages.take_errors().into_iter();
        Failure::unless_empty(errors.map(|message| Diagnostic::error(None, message)).collect())?;
        if verify_each {
            unit.module.verify().map_err(|broken| Failure::internal(broken.to_string()))?;
        }
        show(unit, Point::After(group[group.len() - 1].name), observer);
    }
    Ok(())
}

fn is_enabled(phase: &Phase, unit: &Unit) -> bool {
    let is_skipped = unit.options.skipped_phases.iter().any(|name| name == phase.name);
    (phase.is_required || !is_skipped)
        && phase.condition.as_ref().is_none_or(|condition| (condition.holds)(unit))
}

fn run_group(unit: &mut Unit, group: &[&Phase]) -> Result<Vec<Duration>, Failure> {
    let mut times = vec![Duration::ZERO; group.len()];
    if let [phase @ Phase { work: Work::Module(work), .. }] = group {
        timed(phase, &mut times[0], || work(unit))?;
    } else if !group.is_empty() {
        for function in unit.defined_functions() {
            for (phase, time) in group.iter().zip(&mut times) {
                if let Work::Function(work) = phase.work {
                    timed(phase, time, || work(unit, function))?;
                }
            }
        }
    }
    Ok(times)
}

fn timed(phase: &Phase, total: &mut Duration, work: impl FnOnce() -> Outcome) -> Outcome {
    crate::diagnostic::RUNNING_PHASE.set(phase.name);
    let start = Instant::now();
    let outcome = work();
    *total += start.elapsed();
    outcome
}

fn show(unit: &Unit, point: Point, observer: &dyn Observer) {
    if observer.wants_ir(point) {
        if observer.compares_phases() {
            name_values(unit);
        }
        observer.ir(point, unit.module.to_string());
    }
}

/// LLVM numbers the values that have no name, so that any change would renumber all that follow.
fn name_values(unit: &Unit) {
    for function in unit.defined_functions() {
        let blocks = function.function().get_basic_block_iter().map(Value::of_block);
        let values = function.parameters().map(|it| it.1).chain(function.instructions());
        for (letter, value) in blocks.map(|it| ('b', it)).chain(values.map(|it| ('v', it))) {
            if !value.is_void() && value.name().is_empty() {
                value.set_name(&format!("{letter}{}", unit.names.replace(unit.names.get() + 1)));
            }
        }
    }
}
