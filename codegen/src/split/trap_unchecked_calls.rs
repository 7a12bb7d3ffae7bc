//! Under `#pragma nv_exec_check_disable`, a function for both sides may call host code on a path
//! that the device does not take. If it does take it, the kernel fails with the callee's name.

use super::check_device_code::is_supplied;
use crate::analysis::marks::{PREFIX, Side};
use crate::unit::{Outcome, Unit};

pub fn run(unit: &mut Unit) -> Outcome {
    if !unit.functions().iter().any(|function| function.has_mark("unchecked")) {
        return Ok(());
    }
    let mut has_changed = false;
    for reference in &unit.device_reach()?.frontier {
        let (call, callee) = (reference.site, reference.to);
        let is_excused = reference.from.has_mark("unchecked")
            && reference.is_call()
            && callee.side() == Side::Host;
        if !is_excused || callee.name().starts_with("__c") || is_supplied(unit, callee)? {
            continue;
        }
        let emitter = unit.emitter();
        let trap = emitter.define("host_call", callee.function().get_type());
        trap.set_property(&format!("{PREFIX}device"), "");
        let (file, line) = call.source_line().unwrap_or_default();
        let arguments = [
            emitter.string(&format!("no call of the host function {}", callee.quoted())),
            emitter.string(&file.to_string_lossy()),
            emitter.i32(line),
            emitter.string(reference.from.quoted().trim_matches('\'')),
        ];
        emitter.call("__assert_fail", None, &arguments)?;
        emitter.builder.build_unreachable()?;
        call.set_callee(trap);
        has_changed = true;
    }
    if has_changed {
        unit.analyses.keep_only(&[crate::analysis::LIBRARY]);
    }
    Ok(())
}
