//! Computes an address from an earlier one in its block, where that is cheaper than from scratch.
//!
//! The neighbours in a stencil differ by a constant, which a load adds for free, or by a multiple of
//! the row's length, which is one instruction. LLVM misses this when the difference is buried under
//! a product and a sign extension, so each address is first multiplied out to a polynomial.

use inkwell::builder::BuilderError;
use inkwell::values::InstructionOpcode::{Load, Store};

use crate::analysis::address::{Address, Extension, Factor};
use crate::llvm::{Emitter, Value};
use crate::unit::{Outcome, Unit};

/// How many earlier addresses are considered. It bounds the time, and how long a register is held.
const WINDOW: usize = 24;

pub fn run<'ctx>(unit: &Unit<'ctx>, function: Value<'ctx>) -> Outcome {
    let layout = unit.machine.get_target_data();
    for block in function.function().get_basic_blocks() {
        let mut earlier: Vec<(Address, Value)> = Vec::new();
        for access in block.get_instructions().map(Value::of).collect::<Vec<_>>() {
            let operand = match access {
                _ if access.is(Load) => 0,
                _ if access.is(Store) => 1,
                _ => continue,
            };
            let Some(mut pointer) = access.operand(operand) else { continue };
            let address = Address::of(pointer, &layout);
            let candidates = earlier.iter().rev().take(WINDOW).filter(|_| address.term_count() > 0);
            let steps =
                candidates.filter_map(|(other, from)| Some((address.step_from(other)?, *from)));
            // A step with a factor costs as much as an address with only one term.
            let worthwhile =
                steps.filter(|(step, _)| step.scaled.is_none() || address.term_count() > 1);
            if let Some((step, from)) = worthwhile.min_by_key(|(step, _)| step.scaled.is_some()) {
                let emitter = unit.before(access);
                let moved = step
                    .scaled
                    .map_or(Ok(from), |(factor, scale)| advance(&emitter, from, factor, scale))?;
                access.set_operand(operand, emitter.offset(moved, emitter.i64(step.bytes as u64))?);
                if step.scaled.is_none() {
                    continue;
                }
                pointer = access.operand(operand).unwrap_or(pointer);
            }
            earlier.push((address, pointer));
        }
    }
    Ok(())
}

fn advance<'ctx>(
    emitter: &Emitter<'_, 'ctx>,
    from: Value<'ctx>,
    factor: Factor<'ctx>,
    scale: i64,
) -> Result<Value<'ctx>, BuilderError> {
    let (value, wide) = (factor.value.basic().into_int_value(), emitter.context.i64_type());
    let value = emitter.builder.build_int_cast_sign_flag(
        value,
        wide,
        factor.extension != Extension::Zero,
        "",
    )?;
    let bytes = emitter.builder.build_int_mul(value, wide.const_int(scale as u64, false), "")?;
    emitter.offset(from, Value::of(bytes))
}
