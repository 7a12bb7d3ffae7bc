//! LLVM's optimiser and backend for the host.

use inkwell::module::Linkage;
use inkwell::targets::FileType;

use crate::diagnostic::Failure;
use crate::llvm::{Value, x86_shield};
use crate::unit::{Outcome, Unit};

const DEFAULT_PRIORITY: u64 = 65535;

pub fn optimize(unit: &mut Unit) -> Outcome {
    x86_shield::before_optimising(&unit.module);
    unit.run_passes(&format!("default<O{}>", unit.options.host_optimization))
}

pub fn run(unit: &mut Unit) -> Outcome {
    x86_shield::before_generating(&unit.module)?;
    unit.output = if unit.options.host_bitcode {
        x86_shield::before_optimising(&unit.module);
        unit.bitcode()
    } else {
        place_list(unit, "llvm.global_ctors", ".init_array");
        place_list(unit, "llvm.global_dtors", ".fini_array");
        let object = unit.machine.write_to_memory_buffer(&unit.module, FileType::Object);
        object.map_err(Failure::internal)?.as_slice().to_vec()
    };
    Ok(())
}

/// A target machine made through the C API writes the obsolete `.ctors`, which lld never runs.
fn place_list(unit: &Unit, list: &str, section: &str) {
    let Some(list) = unit.variable(list) else { return };
    for entry in list.initializer().into_iter().flat_map(Value::elements) {
        let &[priority, function, key] = entry.elements().collect::<Vec<_>>().as_slice() else {
            continue;
        };
        // An inline variable's constructor is kept only with the copy that the linker chooses.
        let key = key.is_global().then_some(key);
        if !function.is_global() || key.is_some_and(Value::is_declaration) {
            continue;
        }
        let slot = unit.emitter().variable("", function, Linkage::Private).global();
        slot.set_alignment(8);
        slot.set_section(Some(&match priority.as_integer() {
            None | Some(DEFAULT_PRIORITY) => section.to_owned(),
            Some(priority) => format!("{section}.{priority:05}"),
        }));
        if let Some(comdat) = key.and_then(|key| key.global().get_comdat()) {
            slot.set_comdat(comdat);
        }
    }
    list.erase_global();
}
