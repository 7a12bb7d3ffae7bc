//! Spells `__builtin_align_down` and its like as an offset. LLVM 22 misjudges where a masked pointer
//! points, and crashes in finding its address space.

use crate::llvm::Value;
use crate::unit::{Outcome, Unit};

pub fn run<'ctx>(unit: &Unit<'ctx>, function: Value<'ctx>) -> Outcome {
    for call in function.instructions() {
        if call.callee_name().is_some_and(|name| name.starts_with("llvm.ptrmask.p"))
            && let &[address, mask] = call.arguments().as_slice()
        {
            let (emitter, mask) = (unit.before(call), mask.basic().into_int_value());
            let builder = &emitter.builder;
            let bits = builder.build_ptr_to_int(address.pointer(), mask.get_type(), "")?;
            let step = builder.build_int_sub(builder.build_and(bits, mask, "")?, bits, "")?;
            call.replace_uses_with(emitter.offset(address, Value::of(step))?);
            call.erase();
        }
    }
    Ok(())
}
