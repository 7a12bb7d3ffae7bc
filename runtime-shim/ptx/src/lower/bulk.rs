//! Bulk and tensor copies, `st.async` and `red.async`, and the instructions on tensor maps.

use std::mem::offset_of;

use super::atomic::{ATOMIC_OPS, take_operator};
use super::memory::{take_elements, take_space, writable};
use super::{Builder, Failure, Instr, Lowered, invalid};
use crate::ir::Operator::Shl;
use crate::ir::{
    Access, BulkCopy, End, Intrinsic, Op, Operand, Reduction, Scope, Space, Special, TensorMap,
    Type,
};
use crate::scalar::{Kind, Scalar};
use crate::syntax::Operand as Syntax;

const WITH_BARRIER: &str = "mbarrier::complete_tx::bytes";
const SHORT: Scalar = Scalar::new(Kind::Unsigned, 16);

pub fn copy(b: &mut Builder, instr: &mut Instr) -> Lowered {
    for modifier in ["async", "bulk"] {
        instr.require(&[(modifier, ())])?;
    }
    instr.ignore_cache_hints();
    let tensor = instr.take("tensor").then(|| take_tensor(instr)).transpose()?;
    let [to, from] = [0, 1].map(|_| match take_space(b, instr) {
        Space::Shared => Ok(End::Shared),
        Space::Global => Ok(tensor.unwrap_or(End::Global)),
        _ => Err(Failure::Unsupported),
    });
    let (to, from) = (to?, from?);
    let has_barrier = instr.require(&[(WITH_BARRIER, true), ("bulk_group", false)])?;
    if has_barrier != (to == End::Shared) || !(has_barrier || from == End::Shared) {
        return Err(Failure::Unsupported);
    }
    let reduction = match instr.take("reduce") {
        true if tensor.is_some() => {
            Some(Reduction { operator: instr.require(&ATOMIC_OPS[..8])?, ty: Type::U32, width: 0 })
        }
        true => {
            let scalar = instr.scalar(|scalar| scalar != Scalar::PRED)?;
            Some(take_reduction(instr, scalar)?)
        }
        false => None,
    };
    let copy = BulkCopy { to, from, is_multicast: instr.take("multicast::cluster"), reduction };

    let mut operands = (0..).map(|index| instr.operand(index));
    let mut next = || operands.next().expect("they never end");
    let (mut args, mut coordinates) = (vec![Operand::ZERO; BulkCopy::FIXED_ARGUMENTS], Vec::new());
    args[0] = place(b, to, next()?, &mut coordinates)?;
    args[1] = place(b, from, next()?, &mut coordinates)?;
    if tensor.is_none() {
        args[2] = b.read(next()?, Scalar::U32)?;
    }
    if has_barrier {
        args[3] = place(b, End::Shared, next()?, &mut coordinates)?;
    }
    if let End::Tensor { rank, is_im2col: true } = from {
        coordinates.extend(read_numbers(b, next()?, usize::from(rank) - 2, SHORT)?);
    }
    if copy.is_multicast {
        args[4] = b.read(next()?, SHORT)?;
    }
    b.intrinsic(Intrinsic::CopyInBulk(copy), &[], [args, coordinates].concat());
    Ok(())
}

fn take_tensor(instr: &mut Instr) -> Lowered<End> {
    let rank = instr.require(&[("1d", 1), ("2d", 2), ("3d", 3), ("4d", 4), ("5d", 5)])?;
    let is_im2col = instr.take_from(&[("tile", false), ("im2col", true), ("im2col_no_offs", true)])
        == Some(true);
    if is_im2col && rank < 3 {
        return invalid("im2col needs three dimensions or more");
    }
    Ok(End::Tensor { rank, is_im2col })
}

fn take_reduction(instr: &mut Instr, scalar: Scalar) -> Lowered<Reduction> {
    Ok(Reduction {
        operator: take_operator(instr, scalar)?,
        ty: scalar.ty(),
        width: scalar.bytes() as u8,
    })
}

fn access(b: &mut Builder, operand: &Syntax, space: Space) -> Lowered<Access> {
    let (space, base, offset) = b.address(operand, space)?;
    Ok(Access::weak(space, base, offset, 4))
}

/// The address of one end. A tensor's coordinates go to `coordinates`.
fn place(
    b: &mut Builder,
    end: End,
    operand: &Syntax,
    coordinates: &mut Vec<Operand>,
) -> Lowered<Operand> {
    let End::Tensor { rank, .. } = end else {
        let access =
            access(b, operand, if end == End::Shared { Space::Shared } else { Space::Global })?;
        return Ok(if end == End::Shared {
            b.shared_address(access)
        } else {
            b.generic_address(access)
        });
    };
    let Syntax::Address(parts) = operand else { return invalid("expected an address in brackets") };
    let [map, vector] = &parts[..] else { return invalid("expected a tensor map and coordinates") };
    coordinates.extend(read_numbers(b, vector, rank.into(), Scalar::U32)?);
    let map = access(b, &Syntax::Address(vec![map.clone()]), Space::Generic)?;
    Ok(b.generic_address(map))
}

fn read_numbers(
    b: &mut Builder,
    vector: &Syntax,
    count: usize,
    scalar: Scalar,
) -> Lowered<Vec<Operand>> {
    match b.elements(vector)? {
        elements if elements.len() == count => {
            elements.iter().map(|it| b.read(it, scalar)).collect()
        }
        _ => invalid(format!("expected {count} numbers in braces")),
    }
}

/// `st.async` and `red.async`.
pub fn send_values(b: &mut Builder, instr: &mut Instr) -> Lowered {
    for modifier in ["async", WITH_BARRIER] {
        instr.require(&[(modifier, ())])?;
    }
    for modifier in ["weak", "relaxed", "cluster", "shared::cluster"] {
        instr.take(modifier);
    }
    let [to, values, barrier] = instr.operands()?;
    let (scalar, elements) = take_elements(b, instr, values)?;
    if scalar.bits < 32 || scalar.bytes() as usize * elements.len() > 16 {
        return Err(Failure::Unsupported);
    }
    let reduction = (instr.opcode() == "red").then(|| take_reduction(instr, scalar)).transpose()?;
    let [to, barrier] =
        [to, barrier].map(|operand| place(b, End::Shared, operand, &mut Vec::new()));
    let size = Operand::Imm(u64::from(scalar.bytes()) * elements.len() as u64);
    let mut args = vec![to?, Operand::ZERO, size, barrier?, Operand::ZERO];
    args.extend(b.read_vector(values, scalar)?);
    let from = End::Registers { width: scalar.bytes() as u8 };
    b.intrinsic(
        Intrinsic::CopyInBulk(BulkCopy { to: End::Shared, from, is_multicast: false, reduction }),
        &[],
        args,
    );
    Ok(())
}

pub fn replace_field(b: &mut Builder, instr: &mut Instr) -> Lowered {
    for modifier in ["replace", "tile", "b1024"] {
        instr.require(&[(modifier, ())])?;
    }
    // Each with its offset, the width of an element, and how many it has.
    let (offset, width, count) = instr.require(&[
        ("global_address", (offset_of!(TensorMap, address), 8, 1)),
        ("rank", (offset_of!(TensorMap, last_axis), 1, 1)),
        ("box_dim", (offset_of!(TensorMap, extents), 4, 5)),
        ("global_dim", (offset_of!(TensorMap, sizes), 4, 5)),
        ("global_stride", (offset_of!(TensorMap, strides), 8, 4)),
        ("element_stride", (offset_of!(TensorMap, steps), 4, 5)),
        ("elemtype", (offset_of!(TensorMap, element), 1, 1)),
        ("interleave_layout", (offset_of!(TensorMap, interleave), 1, 1)),
        ("swizzle_mode", (offset_of!(TensorMap, swizzle), 1, 1)),
        ("fill_mode", (offset_of!(TensorMap, fills_with_nan), 1, 1)),
    ])?;
    let (scalar, space) =
        (instr.scalar(|it| it.bits == if width == 8 { 64 } else { 32 })?, take_space(b, instr));
    let (map, index, value) = match instr.all_operands() {
        [map, value] if count == 1 => (map, 0, value),
        [map, Syntax::Integer(index), value] if (0..count).contains(index) => (map, *index, value),
        _ => return invalid("expected a map, for an array a constant index into it, and a value"),
    };
    let map = writable(access(b, map, space)?)?;
    let offset = map.offset.wrapping_add(offset as i64 + index * i64::from(width));
    let values = vec![b.read_low(value, scalar)?];
    b.emit(Op::Store { values, access: Access { offset, width, ..map } });
    Ok(())
}

/// `tensormap.cp_fenceproxy`, in which each lane copies a word.
pub fn publish_map(b: &mut Builder, instr: &mut Instr) -> Lowered {
    for modifier in [
        "cp_fenceproxy",
        "global",
        "shared::cta",
        "tensormap::generic",
        "release",
        "sync",
        "aligned",
    ] {
        instr.require(&[(modifier, ())])?;
    }
    let [to, from, Syntax::Integer(128)] = instr.operands()? else {
        return invalid("the size must be 128");
    };
    let lane = b.special(Special::Lane);
    let distance = b.op_imm(Shl, Type::U32, lane, 2);
    let [to, from] = [access(b, to, Space::Global)?, access(b, from, Space::Shared)?]
        .map(|end| b.displaced(end, distance));
    b.converge_warp();
    let values = b.load(from, 1);
    b.emit(Op::Store { values, access: to });
    b.converge_warp();
    b.emit(Op::Fence(instr.scope().unwrap_or(Scope::Device)));
    Ok(())
}
