//! Keeps the pieces of an aligned `float4` access together until the backend joins them again.
//!
//! Where one branch has such an access and the other its scalar twin, LLVM would merge the two piece
//! by piece, and the alignment would be lost. Operations that do nothing stand in the way of that.

use inkwell::values::InstructionOpcode::{Alloca, Freeze, Load};

use crate::analysis::address::constant_offset;
use crate::analysis::pointers;
use crate::llvm::{Emitter, Value};
use crate::unit::{Outcome, Unit};

const OBSTACLE: &str = "llvm.sideeffect";

/// The piece that starts a wide access.
struct Head<'ctx> {
    base: Value<'ctx>,
    bytes: std::ops::Range<i64>,
}

pub fn protect<'ctx>(unit: &Unit<'ctx>, function: Value<'ctx>) -> Outcome {
    let layout = unit.machine.get_target_data();
    for block in function.function().get_basic_blocks() {
        let (mut head, mut last_store) = (None::<Head>, None);
        let accesses = block.get_instructions().map(Value::of).filter(|it| it.is_plain_access());
        for access in Vec::from_iter(accesses) {
            let Some((address, value)) = access.accessed() else { continue };
            let (base, offset) = constant_offset(address, &layout);
            if layout.get_store_size(&value.basic_type()) < access.alignment() && !is_local(base) {
                head = Some(Head { base, bytes: offset..offset + access.alignment() as i64 });
            }
            if !head.as_ref().is_some_and(|it| it.base == base && it.bytes.contains(&offset)) {
                continue;
            }
            if access.is(Load) {
                let frozen = Emitter::after(&unit.module, access).freeze(access);
                access.replace_uses_with(frozen);
                frozen.set_operand(0, access);
            } else {
                last_store = Some(access);
            }
        }
        if let Some(store) = last_store {
            Emitter::after(&unit.module, store).call(OBSTACLE, None, &[])?;
        }
    }
    Ok(())
}

pub fn release<'ctx>(_: &Unit<'ctx>, function: Value<'ctx>) -> Outcome {
    for instruction in function.instructions() {
        let frozen = instruction.operand(0).filter(|it| instruction.is(Freeze) && it.is(Load));
        if let Some(load) = frozen {
            instruction.replace_uses_with(load);
            instruction.erase();
        } else if instruction.callee_name().as_deref() == Some(OBSTACLE) {
            instruction.erase();
        }
    }
    Ok(())
}

fn is_local(address: Value) -> bool {
    pointers::roots(address).iter().any(|root| root.is(Alloca) || root.is_constant_variable())
}
