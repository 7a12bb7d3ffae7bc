//! Hands the counters to GCC's library, which adds them to the `.gcda` file when the program ends.

use inkwell::module::Linkage;

use crate::llvm::{self, Value};
use crate::options::Gcov;
use crate::unit::{Outcome, Unit};

/// As GCC's: before any constructor of the program's, and after any destructor.
const PRIORITY: u32 = 100;
/// The library's versions of these keep counts from being lost, or counted by two processes.
const WRAPPED: [&str; 7] = ["fork", "execl", "execle", "execlp", "execv", "execve", "execvp"];

pub fn run<'ctx>(
    unit: &Unit<'ctx>,
    gcov: &Gcov,
    stamp: u32,
    counters: &[(Value<'ctx>, u32)],
) -> Outcome {
    let (emitter, release) = (unit.emitter(), Gcov::release(gcov.version));
    let (null, zero) = (emitter.null(), emitter.i32(0));
    let signature = emitter.context.void_type().fn_type(&[], false);
    let placeholder = emitter.variable("__gcov_info", null, Linkage::Private);

    let functions = (1..).zip(counters).map(|(identity, &(array, length))| {
        let arcs = emitter.structure(&[emitter.i32(length), array]);
        let function = emitter.structure(&[placeholder, emitter.i32(identity), zero, zero, arcs]);
        emitter.variable("__gcov_function", function, Linkage::Private)
    });
    let functions = emitter.structure(&Vec::from_iter(functions));
    // The function that merges each kind of counter that the release has. Arcs are the first.
    let mut mergers = vec![null; 8 + release.saturating_sub(13) as usize];
    mergers[0] = emitter.declare("__gcov_merge_add", signature);

    let mut fields = vec![emitter.i32(gcov.version), null, emitter.i32(stamp)];
    fields.extend((release >= 12).then_some(zero));
    fields.extend([
        emitter.string(&gcov.counts.to_string_lossy()),
        emitter.structure(&mergers),
        emitter.i32(counters.len() as u32),
        emitter.variable("__gcov_functions", functions, Linkage::Private),
    ]);
    let info = emitter.variable("", emitter.structure(&fields), Linkage::Private);
    placeholder.replace_global(info);

    for (list, callee, arguments) in [
        ("llvm.global_ctors", "__gcov_init", &[info][..]),
        ("llvm.global_dtors", "__gcov_exit", &[]),
    ] {
        let function = emitter.define(&format!("{callee}_module"), signature);
        emitter.call(callee, None, arguments)?;
        emitter.builder.build_return(None)?;
        let entry = emitter.structure(&[emitter.i32(PRIORITY), function, emitter.null()]);
        llvm::prepend_to_array(&unit.module, list, entry);
    }
    for name in WRAPPED {
        let declared = unit.function(name).filter(|function| function.is_declaration());
        declared.into_iter().for_each(|function| function.set_name(&format!("__gcov_{name}")));
    }
    Ok(())
}
