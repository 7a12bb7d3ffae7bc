//! Moving matrices between memory and a warp's registers.

use std::collections::HashMap;

use super::matrix::{self, register_type, take_dimensions, take_element};
use super::memory::{take_access, writable};
use super::special::row_and_place;
use super::{Builder, Failure, Instr, Lowered, invalid};
use crate::ir::Operator::{Add, And, Mul, Permute, Shl, Shr};
use crate::ir::Type::U32;
use crate::ir::{Access, Class, Element, Fragment, Op, Operand, Space};
use crate::scalar::Scalar;

pub fn wmma(b: &mut Builder, instr: &mut Instr) -> Lowered {
    if instr.take("mma") {
        return matrix::multiply(b, instr);
    }
    let is_load = instr.require(&[("load", true), ("store", false)])?;
    let (stored, registers) = match is_load {
        true => (Stored::take(b, instr, 1)?, instr.operand(0)?),
        false => (Stored::take(b, instr, 0)?, instr.operand(1)?),
    };
    let (scalar, count) = (register_type(stored.element), b.elements(registers)?.len());
    let accesses = stored.accesses(b);
    let bits = 8 * u32::from(stored.start.width);
    let in_register = (scalar.bits / bits) as usize;
    if count < accesses.len() / in_register {
        return invalid("the fragment has too few registers");
    }
    b.converge_warp();
    if is_load {
        let pieces: Vec<Operand> = accesses.iter().map(|&access| b.load(access, 1)[0]).collect();
        let words: Vec<Operand> =
            pieces.chunks(in_register).map(|word| b.join(word, bits)).collect();
        // Halves have more registers than they fill, and the rest are copies.
        let values: Vec<Operand> = words.into_iter().cycle().take(count).collect();
        return b.write_vector(registers, scalar, &values);
    }
    for (word, accesses) in
        b.read_vector(registers, scalar)?.into_iter().zip(accesses.chunks(in_register))
    {
        for (piece, &access) in b.split(word, in_register as u32, bits).into_iter().zip(accesses) {
            b.emit(Op::Store { values: vec![piece], access: writable(access)? });
        }
    }
    Ok(())
}

/// A matrix in memory.
struct Stored {
    element: Element,
    fragment: Fragment,
    /// As wide as a register if the elements in one are neighbours in memory, else as an element.
    start: Access,
    /// Whether the fragment's rows are contiguous, or else its columns.
    by_rows: bool,
    /// Bytes from one row or column to the next.
    pitch: Operand,
}

impl Stored {
    fn take(b: &mut Builder, instr: &mut Instr, address: usize) -> Lowered<Self> {
        let element = take_element(instr).ok_or(Failure::Unsupported)?;
        let matrix = instr.require(&[("a", 0), ("b", 1), ("c", 2), ("d", 2)])?;
        let fragment = take_dimensions(instr, element)?.fragments()[matrix];
        // B's fragment is that of its transpose.
        let by_rows = instr.require(&[("row", true), ("col", false)])? != (matrix == 1);
        let bits = if by_rows { register_type(element).bits } else { element.bits() };
        if bits < 8 || !fragment.has_whole_tiles() || fragment.run < element.in_register() as usize
        {
            return Err(Failure::Unsupported);
        }
        let start = take_access(b, instr, instr.operand(address)?, Scalar { bits, ..Scalar::U32 })?;
        let pitch_bits = match instr.all_operands().get(2) {
            Some(stride) if element == Element::Bits => b.read(stride, Scalar::U32)?,
            Some(stride) => {
                let stride = b.read(stride, Scalar::U32)?;
                b.op_imm(Mul, U32, stride, element.bits().into())
            }
            None => {
                let length = if by_rows { fragment.columns } else { fragment.rows };
                Operand::Imm(length as u64 * u64::from(element.bits()))
            }
        };
        Ok(Self { element, fragment, start, by_rows, pitch: b.op_imm(Shr, U32, pitch_bits, 3) })
    }

    /// The accesses that cover a lane's fragment, in the order of its elements.
    fn accesses(&self, b: &mut Builder) -> Vec<Access> {
        let Self { fragment, start, by_rows, pitch, .. } = *self;
        let bits = self.element.bits() as usize;
        let (row, place) = row_and_place(b);
        let (lane_line, lane_offset) = match by_rows {
            true => (row, b.op_imm(Mul, U32, place, (fragment.run * bits / 8) as u64)),
            false => (
                b.op_imm(Mul, U32, place, fragment.run as u64),
                b.op_imm(Mul, U32, row, (bits / 8) as u64),
            ),
        };
        let mut lines = HashMap::new();
        let access = |element| {
            let (row, column) = fragment.origin(element);
            let (line, along) = if by_rows { (row, column) } else { (column, row) };
            let line = *lines.entry(line).or_insert_with(|| {
                let line = b.op_imm(Add, U32, lane_line, line as u64);
                let line_offset = b.op(Mul, U32, &[line, pitch]);
                let distance = b.op(Add, U32, &[line_offset, lane_offset]);
                b.displaced(start, distance)
            });
            Access { offset: start.offset.wrapping_add((along * bits / 8) as i64), ..line }
        };
        (0..fragment.elements()).step_by(8 * usize::from(start.width) / bits).map(access).collect()
    }
}

/// Takes the modifiers that all instructions on 8×8 tiles have, and says whether they transpose.
fn take_tile(instr: &mut Instr) -> Lowered<bool> {
    for modifier in ["sync", "aligned", "m8n8", "b16"] {
        instr.require(&[(modifier, ())])?;
    }
    Ok(instr.take("trans"))
}

/// `ldmatrix` and `stmatrix`. Each eight lanes give the addresses of one tile's rows.
pub fn transfer_tiles(b: &mut Builder, instr: &mut Instr) -> Lowered {
    let (transposed, is_load) = (take_tile(instr)?, instr.opcode() == "ldmatrix");
    let count = instr.require(&[("x1", 1), ("x2", 2), ("x4", 4)])?;
    let [registers, address] = instr.operands()?;
    let (registers, address) = if is_load { (registers, address) } else { (address, registers) };
    let given = take_access(b, instr, address, Scalar::U32)?;
    let access = Access::weak(Space::Shared, b.shared_address(given), 0, 4);
    if is_load {
        b.converge_warp();
        let words = load_tiles(b, access, count, transposed);
        return b.write_vector(registers, Scalar::U32, &words);
    }
    let values = b.read_vector(registers, Scalar::U32)?;
    if values.len() != count {
        return invalid(format!("expected {count} registers"));
    }
    b.converge_warp();
    b.emit(Op::StoreTiles { values, access, transposed });
    Ok(())
}

pub fn load_tiles(b: &mut Builder, access: Access, count: usize, transposed: bool) -> Vec<Operand> {
    let dsts: Vec<_> = (0..count).map(|_| b.temporary(Class::B32)).collect();
    let words = dsts.iter().copied().map(Operand::Reg).collect();
    b.emit(Op::LoadTiles { dsts, access, transposed });
    words
}

/// `movmatrix`.
pub fn move_tile(b: &mut Builder, instr: &mut Instr) -> Lowered {
    take_tile(instr)?;
    let [d, x] = instr.operands()?;
    let x = b.read(x, Scalar::U32)?;
    let value = transpose(b, x);
    b.write(d, Scalar::U32, value)
}

/// Transposes an 8×8 tile of 16-bit elements.
fn transpose(b: &mut Builder, word: Operand) -> Operand {
    // The lane's elements come from column `row` of the rows `2 × place` and the next.
    let (row, place) = row_and_place(b);
    let parts = [b.op_imm(Shl, U32, place, 3), b.op_imm(Shr, U32, row, 1)];
    let upper = b.op(Add, U32, &parts);
    let lower = b.op_imm(Add, U32, upper, Fragment::LANES_IN_ROW as u64);
    let [first, second] = [upper, lower].map(|lane| b.read_lane(word, lane));
    let is_odd = b.op_imm(And, U32, row, 1);
    let shift = b.op_imm(Mul, U32, is_odd, 0x2222);
    let selector = b.op_imm(Add, U32, shift, 0x5410);
    b.op(Permute, U32, &[first, second, selector])
}
