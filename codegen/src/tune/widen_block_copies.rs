//! Expands copies, moves and fills of a known size into the widest accesses that alignment allows. The
//! backend would move the small ones in at most 64 bits, and the large ones a byte at a time.

use inkwell::IntPredicate;
use inkwell::builder::BuilderError;
use inkwell::types::BasicTypeEnum;
use inkwell::values::IntValue;

use crate::llvm::{Emitter, Value};
use crate::unit::{Outcome, Unit};

/// LLVM has made a load and a store of anything smaller.
const FEWEST_BYTES: u64 = 12;
const WIDEST_ACCESS: u64 = 16;
/// So many loads are issued before the first of their stores.
const BATCH: u64 = 16;

#[derive(Clone, Copy)]
enum Source<'ctx> {
    Memory(Value<'ctx>),
    Byte(u8),
}

pub fn run(unit: &mut Unit) -> Outcome {
    let mut has_expanded = false;
    for intrinsic in unit.functions() {
        let is = |kind: &str| intrinsic.name().starts_with(&format!("llvm.{kind}.p"));
        let (is_fill, may_overlap) = (is("memset"), is("memmove"));
        if !is_fill && !may_overlap && !is("memcpy") {
            continue;
        }
        for call in intrinsic.calls() {
            let &[target, source, size, volatile] = call.arguments().as_slice() else { continue };
            let Some(size) = size.as_integer().filter(|&size| size >= FEWEST_BYTES) else {
                continue;
            };
            let alignment =
                (0..if is_fill { 1 } else { 2 }).map(|index| call.argument_alignment(index));
            let width = alignment.fold(WIDEST_ACCESS.min(1 << size.trailing_zeros()), u64::min);
            if width == 1 || volatile.as_integer() != Some(0) || (is_fill && !source.is_constant())
            {
                continue;
            }
            let fill = source.as_integer().map(|byte| byte as u8);
            let copier = define_copier(unit, [target, source], fill, may_overlap, size, width)?;
            unit.before(call).call(&copier.name(), None, &[target, source])?;
            call.erase();
            has_expanded = true;
        }
    }
    // A function of its own lets the inliner do what the C API cannot: split a block for the loop.
    if has_expanded { unit.run_passes("always-inline,function(simplifycfg)") } else { Ok(()) }
}

fn define_copier<'ctx>(
    unit: &Unit<'ctx>,
    operands: [Value<'ctx>; 2],
    fill: Option<u8>,
    may_overlap: bool,
    size: u64,
    width: u64,
) -> Result<Value<'ctx>, BuilderError> {
    let emitter = unit.emitter();
    let signature = emitter
        .context
        .void_type()
        .fn_type(&operands.map(|operand| operand.basic_type().into()), false);
    let copier = emitter.define("copy", signature);
    copier.add_flag(inkwell::attributes::AttributeLoc::Function, "alwaysinline");
    let parameters = copier.function().get_params();
    let (target, source) = (
        Value::of(parameters[0]),
        fill.map_or(Source::Memory(Value::of(parameters[1])), Source::Byte),
    );

    let words = size / width;
    let batches = if words > BATCH { words / BATCH } else { 0 };
    let remainder = words - batches * BATCH;
    let batch_bytes = BATCH * width;
    let integer = |value: u64| emitter.i64(value).basic().into_int_value();
    let is_backwards = if may_overlap && batches > 0 {
        let [to, from] = [0, 1].map(|it| emitter.in_address_space(Value::of(parameters[it]), 0));
        emitter.builder.build_int_compare(IntPredicate::UGT, to?.pointer(), from?.pointer(), "")?
    } else {
        emitter.context.bool_type().const_zero()
    };
    // Where the words begin that follow `done` bytes, from whichever end the work started.
    let start = |done: IntValue<'ctx>, words: u64| {
        if is_backwards.is_const() {
            return Ok(Value::of(done));
        }
        let mirrored = emitter.builder.build_int_sub(integer(size - words * width), done, "")?;
        emitter.builder.build_select(is_backwards, mirrored, done, "").map(Value::of)
    };
    if batches > 0 {
        let entry = emitter.builder.get_insert_block().ok_or(BuilderError::UnsetPosition)?;
        let body = emitter.context.insert_basic_block_after(entry, "batch");
        let done = emitter.context.insert_basic_block_after(body, "rest");
        emitter.builder.build_unconditional_branch(body)?;
        emitter.builder.position_at_end(body);
        let offset = emitter.builder.build_phi(emitter.context.i64_type(), "offset")?;
        let moved = offset.as_basic_value().into_int_value();
        move_words(&emitter, target, source, start(moved, BATCH)?, BATCH, width)?;
        let next = emitter.builder.build_int_add(moved, integer(batch_bytes), "")?;
        offset.add_incoming(&[(&integer(0), entry), (&next, body)]);
        let has_more = emitter.builder.build_int_compare(
            IntPredicate::NE,
            next,
            integer(batches * batch_bytes),
            "",
        )?;
        emitter.builder.build_conditional_branch(has_more, body, done)?;
        emitter.builder.position_at_end(done);
    }
    move_words(
        &emitter,
        target,
        source,
        start(integer(batches * batch_bytes), remainder)?,
        remainder,
        width,
    )?;
    emitter.builder.build_return(None)?;
    Ok(copier)
}

fn move_words<'ctx>(
    emitter: &Emitter<'_, 'ctx>,
    target: Value<'ctx>,
    source: Source<'ctx>,
    start: Value<'ctx>,
    count: u64,
    width: u64,
) -> Result<(), BuilderError> {
    let lane = if width == 2 { emitter.context.i16_type() } else { emitter.context.i32_type() };
    let lanes = width.div_ceil(4) as u32;
    let word: BasicTypeEnum = if lanes == 1 { lane.into() } else { lane.vec_type(lanes).into() };
    let at =
        |base, index: u64| emitter.offset(emitter.offset(base, start)?, emitter.i64(index * width));
    let read = |index| match source {
        Source::Memory(base) => emitter
            .load(word, at(base, index)?, "")
            .inspect(|load| load.set_alignment(width as u32)),
        Source::Byte(byte) => {
            let pattern =
                lane.const_int(u64::from_ne_bytes([byte; 8]) >> (64 - lane.get_bit_width()), false);
            let splat = || inkwell::types::VectorType::const_vector(&vec![pattern; lanes as usize]);
            Ok(if lanes == 1 { Value::of(pattern) } else { Value::of(splat()) })
        }
    };
    let words: Vec<_> = (0..count).map(read).collect::<Result<_, _>>()?;
    for (index, word) in (0..).zip(words) {
        emitter.store(at(target, index)?, word)?.set_alignment(width as u32);
    }
    Ok(())
}
