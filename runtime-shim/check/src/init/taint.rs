//! Which bits of a block's registers are undefined, and how operators pass that on.

use std::collections::HashMap;
use std::sync::Arc;

use cleave_ptx::ir::{Operand, Operator, Reg, Type, WARP_SIZE};

use super::{Cause, Origin};
use cleave_vm::lanes::{Lanes, Mask, first, has, members};
use cleave_vm::observe::Site;

#[derive(Clone)]
pub struct Taint {
    pub bits: u64,
    pub origin: Arc<Origin>,
    /// Whether the bits have only been moved about since they were read.
    pub is_copy: bool,
}

impl Taint {
    pub fn new(bits: u64, origin: Arc<Origin>) -> Self {
        Self { bits, origin, is_copy: true }
    }

    pub fn is_padding(&self) -> bool {
        self.is_copy && matches!(self.origin.cause, Cause::Read { may_be_padding: true, .. })
    }
}

#[derive(Default)]
pub struct Registers {
    /// For each register, and then each warp, the tainted lanes.
    lanes: Vec<Lanes<Mask>>,
    /// Only the entries that `lanes` names are current.
    taints: HashMap<(usize, Reg), Lanes<Option<Taint>>>,
}

impl Registers {
    pub fn clear(&mut self) {
        self.taints.drain().for_each(|((warp, reg), _)| self.lanes[reg][warp] = 0);
    }

    pub fn tainted(&self, warp: usize, operand: Operand) -> Mask {
        operand.reg().and_then(|reg| self.lanes.get(reg.index())).map_or(0, |warps| warps[warp])
    }

    pub fn get(&self, warp: usize, operand: Operand, lane: usize) -> Option<&Taint> {
        let reg = operand.reg().filter(|_| has(self.tainted(warp, operand), lane))?;
        self.taints[&(warp, reg)][lane].as_ref()
    }

    pub fn clean(&mut self, warp: usize, reg: Reg, lanes: Mask) {
        self.lanes.get_mut(reg.index()).into_iter().for_each(|warps| warps[warp] &= !lanes);
    }

    /// Adds to the bits that are tainted already.
    pub fn add(&mut self, warp: usize, reg: Reg, lane: usize, mut taint: Taint) {
        taint.bits |= self.get(warp, Operand::Reg(reg), lane).map_or(0, |old| old.bits);
        if taint.bits != 0 {
            self.lanes.resize(self.lanes.len().max(reg.index() + 1), [0; WARP_SIZE]);
            self.lanes[reg][warp] |= 1 << lane;
            self.taints.entry((warp, reg)).or_default()[lane] = Some(taint);
        }
    }

    /// The taint of a result that combines the `tainted` lanes. A ballot keeps them apart.
    pub fn mixed(
        &self,
        warp: usize,
        value: Operand,
        tainted: Mask,
        is_ballot: bool,
    ) -> Option<Taint> {
        let taint = self.get(warp, value, first(tainted)).filter(|_| tainted != 0)?;
        let bits = if is_ballot { tainted } else { Mask::MAX }.into();
        Some(Taint { bits, is_copy: false, ..taint.clone() })
    }

    pub fn compute(
        &mut self,
        site: Site,
        operator: Operator,
        ty: Type,
        dst: Reg,
        args: [Operand; 3],
    ) {
        let Site { warp, lanes, registers, .. } = site;
        let affected = lanes & args.iter().fold(0, |all, &arg| all | self.tainted(warp, arg));
        if affected == 0 {
            return self.clean(warp, dst, lanes);
        }
        let values = args.map(|arg| registers.read_raw(arg));
        let result = |lane: usize| {
            let taints = args.map(|arg| self.get(warp, arg, lane));
            let values = [0, 1, 2].map(|index| values[index][lane]);
            let moved =
                moved_bits(operator, ty, values, taints.map(|it| it.map_or(0, |it| it.bits)));
            let chosen = if operator == Operator::Select && values[2] == 0 { 1 } else { 0 };
            let source = taints[chosen..].iter().chain(&taints).flatten().next()?;
            let bits = moved.unwrap_or(u64::MAX) & operator.result_type(ty).class().ones();
            Some((
                lane,
                Taint {
                    bits,
                    is_copy: source.is_copy && moved.is_some(),
                    origin: source.origin.clone(),
                },
            ))
        };
        let results: Vec<_> = members(affected).filter_map(result).collect();
        self.clean(warp, dst, lanes);
        results.into_iter().for_each(|(lane, taint)| self.add(warp, dst, lane, taint));
    }
}

/// The undefined bits of the result, for an operator that moves or masks bits. Any other makes all
/// of its result undefined.
fn moved_bits(
    operator: Operator,
    ty: Type,
    [a, b, c]: [u64; 3],
    [x, y, z]: [u64; 3],
) -> Option<u64> {
    let sign_extend = |bits: u64, ty: Type| if ty == Type::S32 { bits as i32 as u64 } else { bits };
    let amount = b.min(64) as u32;
    Some(match operator {
        Operator::Move => x,
        Operator::Select if z == 0 => {
            if c != 0 {
                x
            } else {
                y
            }
        }
        Operator::And => x & y | x & b | a & y,
        Operator::Or => x & y | x & !b | !a & y,
        Operator::Xor => x | y,
        Operator::Shl if y == 0 => x.unbounded_shl(amount),
        Operator::Shr if y == 0 && ty.is_signed() => {
            (sign_extend(x, ty) as i64).unbounded_shr(amount) as u64
        }
        Operator::Shr if y == 0 => x.unbounded_shr(amount),
        Operator::Convert(from, _) if !from.is_float() && !ty.is_float() => sign_extend(x, from),
        Operator::Permute if z == 0 => (0..4).fold(0, |bits, byte| {
            bits | ((y << 32 | x) >> ((c >> (4 * byte) & 7) * 8) & 0xff) << (8 * byte)
        }),
        // A carry only goes upwards, and a narrow value lies in the low bits of its register.
        Operator::Add | Operator::Sub | Operator::Mul if !ty.is_float() && (x | y) & 0xff == 0 => {
            (x | y) | (x | y).wrapping_neg()
        }
        _ => return None,
    })
}
