//! Takes apart the values that are really two: the host's ABI and LLVM's copies pack small values
//! into vectors and 64-bit integers. On a GPU that ties them to neighbouring registers, and each
//! shift costs two instructions.

use std::collections::{HashMap, HashSet};

use inkwell::builder::BuilderError;
use inkwell::targets::TargetData;
use inkwell::values::InstructionOpcode::{
    Alloca, And, BitCast, Freeze, LShr, Load, Or, Phi, Select, Shl, Store, Trunc, ZExt,
};
use inkwell::values::{IntValue, PhiValue};

use crate::analysis::address::constant_offset;
use crate::llvm::{Emitter, Value};
use crate::unit::{Outcome, Unit};

/// The low word, then the high one.
type Halves<'ctx> = [IntValue<'ctx>; 2];
type Built<T> = Result<T, BuilderError>;

pub fn run(unit: &mut Unit) -> Outcome {
    let layout = unit.machine.get_target_data();
    for function in unit.defined_functions() {
        let mut splitter = Splitter { unit, known: HashMap::new(), phis: Vec::new() };
        let instructions = function.live_instructions();
        let packed = packed_values(&instructions, &layout);
        // Definitions come before their uses in this order, but for those of a phi.
        for instruction in instructions.into_iter().filter(|it| packed.contains(it)) {
            splitter.split(instruction)?;
        }
        splitter.finish()?;
    }
    unit.run_passes("function(adce,scalarizer<min-bits=32>,instcombine<no-verify-fixpoint>,sroa)")
}

/// The groups of instructions that only move the bits of 64-bit values about, and that pack or
/// unpack them somewhere.
fn packed_values<'ctx>(instructions: &[Value<'ctx>], layout: &TargetData) -> HashSet<Value<'ctx>> {
    let (mut packed, mut seen) = (HashSet::new(), HashSet::new());
    for &seed in instructions.iter().filter(|&&it| moves_bits(it) && shows_parts(it, layout)) {
        let (mut group, mut pending, mut is_closed) = (Vec::new(), vec![seed], true);
        while let Some(value) = pending.pop() {
            if !moves_bits(value) {
                is_closed &= value.is_constant() || value.is(BitCast) || value.is_argument();
            } else if seen.insert(value) {
                group.push(value);
                pending.extend(value.operands().filter(|&it| is_wide(it)));
                pending.extend(value.users().into_iter().filter(|_| is_wide(value)));
            }
        }
        packed.extend(group.into_iter().filter(|_| is_closed));
    }
    packed
}

fn is_wide(value: Value) -> bool {
    value.integer_bits() == Some(64)
}

fn moves_bits(value: Value) -> bool {
    let is_narrow = |it: Value| it.integer_bits().is_some_and(|bits| bits <= 32);
    let is = |opcodes: &[_]| opcodes.iter().any(|&opcode| value.is(opcode));
    match value.accessed() {
        Some((_, accessed)) => is_wide(accessed) && value.alignment() >= 4,
        None if value.is(Trunc) => is_narrow(value) && value.operand(0).is_some_and(is_wide),
        None if !is_wide(value) => false,
        None if value.is(ZExt) => value.operand(0).is_some_and(is_narrow),
        None if is(&[Shl, LShr]) => distance(value).is_some(),
        None => is(&[And, Or, Phi, Select, Freeze]),
    }
}

fn distance(shift: Value) -> Option<u64> {
    shift.operand(1)?.as_integer().filter(|bits| (1..64).contains(bits))
}

/// An access that overlaps others in part, as one that clears two elements, keeps a variable out
/// of registers.
fn shows_parts(value: Value, layout: &TargetData) -> bool {
    let straddles = |(address, accessed): (Value, Value)| {
        let (base, offset) = constant_offset(address, layout);
        base.is(Alloca) && (offset % 8 == 4 || accessed.is_constant())
    };
    let is_vector = |it: Value| it.is(BitCast) && it.operand(0).is_some_and(Value::is_vector);
    value.is(Shl)
        || value.is(LShr)
        || value.operands().any(is_vector)
        || value.accessed().is_some_and(straddles)
}

/// The old instructions stay, without a use.
struct Splitter<'a, 'ctx> {
    unit: &'a Unit<'ctx>,
    known: HashMap<Value<'ctx>, Halves<'ctx>>,
    phis: Vec<(PhiValue<'ctx>, [PhiValue<'ctx>; 2])>,
}

impl<'ctx> Splitter<'_, 'ctx> {
    fn split(&mut self, old: Value<'ctx>) -> Built<()> {
        let emitter = self.unit.before(old);
        let (builder, word) = (&emitter.builder, emitter.context.i32_type());
        let operands = Vec::from_iter(old.operands());
        let operand = |index: usize| self.halves(&emitter, operands[index]);
        let both = |make: &dyn Fn(usize) -> Built<IntValue<'ctx>>| Built::Ok([make(0)?, make(1)?]);
        let halves = match old.instruction().get_opcode() {
            Load | Store => match self.access(&emitter, old)? {
                Some(halves) => halves,
                None => return Ok(()),
            },
            Trunc => {
                let kind = old.basic_type().into_int_type();
                let new = builder.build_int_truncate_or_bit_cast(operand(0)?[0], kind, "")?;
                old.replace_uses_with(Value::of(new));
                return Ok(());
            }
            ZExt => {
                let narrow = operands[0].basic().into_int_value();
                [builder.build_int_z_extend_or_bit_cast(narrow, word, "")?, word.const_zero()]
            }
            And => both(&|at| builder.build_and(operand(0)?[at], operand(1)?[at], ""))?,
            Or => both(&|at| builder.build_or(operand(0)?[at], operand(1)?[at], ""))?,
            Shl | LShr => shift(&emitter, operand(0)?, old.is(Shl), distance(old).unwrap_or(0))?,
            Select => both(&|at| {
                let condition = operands[0].basic().into_int_value();
                Ok(builder
                    .build_select(condition, operand(1)?[at], operand(2)?[at], "")?
                    .into_int_value())
            })?,
            Phi => {
                let new = [builder.build_phi(word, "")?, builder.build_phi(word, "")?];
                self.phis.extend(PhiValue::try_from(old.instruction()).map(|old| (old, new)));
                new.map(|phi| phi.as_basic_value().into_int_value())
            }
            _ => operand(0)?.map(|half| emitter.freeze(Value::of(half)).basic().into_int_value()),
        };
        self.known.insert(old, halves);
        // What is left are casts to other types.
        let casts = old.users().into_iter().filter(|user| user.is(BitCast));
        for cast in casts {
            let emitter = self.unit.before(cast);
            let pair = emitter.pair(halves)?.basic();
            cast.replace_uses_with(Value::of(emitter.builder.build_bit_cast(
                pair,
                cast.basic_type(),
                "",
            )?));
        }
        Ok(())
    }

    /// An access of a local variable becomes two, and any other stays one.
    fn access(&self, emitter: &Emitter<'_, 'ctx>, old: Value<'ctx>) -> Built<Option<Halves<'ctx>>> {
        let (address, value) = old.accessed().expect("it is an access");
        let (word, alignment) = (emitter.context.i32_type(), old.alignment() as u32);
        let stored = old.is(Store).then(|| self.halves(emitter, value)).transpose()?;
        let mut loaded = Vec::new();
        if alignment < 8 || address.base_address().is(Alloca) {
            for at in 0..2 {
                let address = emitter.offset(address, emitter.i64(4 * at as u64))?;
                let part = match stored {
                    Some(halves) => emitter.store(address, Value::of(halves[at]))?,
                    None => emitter.load(word, address, "").inspect(|&load| loaded.push(load))?,
                };
                part.set_alignment(if at == 0 { alignment } else { 4 });
            }
        } else if let Some(halves) = stored {
            old.set_operand(0, emitter.pair(halves)?);
            return Ok(None);
        } else {
            let pair = emitter.load(word.vec_type(2), address, "")?;
            pair.set_alignment(alignment);
            old.copy_alias_scopes_to(pair);
            return unpack(emitter, pair).map(Some);
        }
        if stored.is_some() {
            old.erase();
        }
        Ok(<[Value; 2]>::try_from(loaded).ok().map(|it| it.map(|it| it.basic().into_int_value())))
    }

    fn halves(&self, emitter: &Emitter<'_, 'ctx>, value: Value<'ctx>) -> Built<Halves<'ctx>> {
        if let Some(&known) = self.known.get(&value) {
            return Ok(known);
        }
        let kind = emitter.context.i32_type().vec_type(2);
        unpack(emitter, Value::of(emitter.builder.build_bit_cast(value.basic(), kind, "")?))
    }

    fn finish(self) -> Built<()> {
        for (old, new) in &self.phis {
            let mut by_block = HashMap::new();
            for (value, from) in old.get_incomings() {
                let end = self.unit.before(Value::of(from.get_terminator().expect("it branches")));
                let halves = *by_block.entry(from).or_insert(self.halves(&end, Value::of(value))?);
                (0..2).for_each(|at| new[at].add_incoming(&[(&halves[at], from)]));
            }
        }
        Ok(())
    }
}

fn unpack<'ctx>(emitter: &Emitter<'_, 'ctx>, pair: Value<'ctx>) -> Built<Halves<'ctx>> {
    let element = |at| {
        let at = emitter.i32(at).basic().into_int_value();
        let element =
            emitter.builder.build_extract_element(pair.basic().into_vector_value(), at, "");
        element.map(|it| it.into_int_value())
    };
    Ok([element(0)?, element(1)?])
}

fn shift<'ctx>(
    emitter: &Emitter<'_, 'ctx>,
    [low, high]: Halves<'ctx>,
    is_left: bool,
    bits: u64,
) -> Built<Halves<'ctx>> {
    let (builder, word) = (&emitter.builder, low.get_type());
    let by = |value, is_left, bits| match is_left {
        true => builder.build_left_shift(value, word.const_int(bits, false), ""),
        false => builder.build_right_shift(value, word.const_int(bits, false), false, ""),
    };
    // Bits leave the first of these for the second.
    let (from, to) = if is_left { (low, high) } else { (high, low) };
    let (from, to) = match bits {
        32.. => (word.const_zero(), by(from, is_left, bits - 32)?),
        _ => {
            let carried = by(from, !is_left, 32 - bits)?;
            (by(from, is_left, bits)?, builder.build_or(by(to, is_left, bits)?, carried, "")?)
        }
    };
    Ok(if is_left { [from, to] } else { [to, from] })
}
