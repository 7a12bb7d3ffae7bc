//! Checks that addresses are aligned, and inside their space.

use cleave_ptx::ir::{Space, WARP_SIZE, window};
use inkwell::IntPredicate;

use super::llvm::Val;
use super::ops::BlockEmitter;
use super::places::{Addresses, Linear, Region};
use super::value::Indexed;
use super::warp_loop::field;

/// An index this close to wrapping is left to the interpreter, so no step of a pattern can wrap one.
pub const INDEX_MARGIN: i64 = 1 << 16;

/// The offsets from an address that are accessed, `size` bytes at each.
#[derive(Clone, Copy)]
pub struct Reach {
    pub first: i64,
    pub last: i64,
    pub size: i64,
}

impl<'c> BlockEmitter<'_, 'c, '_> {
    pub fn region(&self, named: Space, actual: Space) -> Region<'c> {
        let (llvm, warps) = (self.llvm, &self.emitter.warps);
        let pointer = |address| llvm.to_pointer(address);
        let (window, length, host) = match actual {
            Space::Generic | Space::Global => unreachable!("global memory has windows"),
            Space::Shared => (
                window::SHARED,
                match self.emitter.program {
                    program if program.uses_dynamic_shared => {
                        field!(llvm, warps.frame, shared_limit)
                    }
                    // The interpreter allows a little more.
                    program => llvm.constant(64, program.dynamic_shared_offset.into()),
                },
                pointer(field!(llvm, warps.frame, shared)),
            ),
            Space::Local => (window::LOCAL, field!(llvm, warps.frame, local_limit), warps.local()),
            Space::Param => (
                window::PARAM,
                field!(llvm, warps.frame, parameter_limit),
                pointer(field!(llvm, warps.frame, parameters)),
            ),
            Space::Constant => (
                0,
                field!(llvm, warps.frame, constant_limit),
                pointer(field!(llvm, warps.frame, constants)),
            ),
        };
        Region {
            origin: llvm.constant(64, if named == Space::Generic { window } else { 0 }),
            length,
            host: Some(host),
            is_aligned: true,
        }
    }

    /// The least valid address and how many follow, for bytes that lie `least` to `greatest` from it.
    fn limits(
        &self,
        region: &Region<'c>,
        reach: Reach,
        (least, greatest): (i64, i64),
    ) -> [Val<'c>; 2] {
        let llvm = self.llvm;
        let extent = llvm
            .constant(64, (reach.last - reach.first + reach.size + greatest - least - 1) as u64);
        [
            llvm.sub(region.origin, reach.first.wrapping_add(least) as u64),
            llvm.call("usub.sat", &[region.length, extent]),
        ]
    }

    fn is_aligned(&self, address: Val<'c>, reach: Reach) -> Val<'c> {
        self.llvm.is_zero(
            self.llvm.and(self.llvm.add(address, reach.first as u64), reach.size as u64 - 1),
        )
    }

    /// For the lanes that are not active too, which takes only scalars.
    pub fn are_all_valid(&self, linear: &Linear<'c>, region: &Region<'c>, reach: Reach) -> Val<'c> {
        let (llvm, [start, room]) = (self.llvm, self.limits(region, reach, linear.pattern.span()));
        if region.is_aligned {
            // Turning the low bits to the top makes a misaligned offset a huge one.
            let (low_bits, (least, greatest)) =
                (u64::from(reach.size.ilog2()), linear.pattern.span());
            let beyond = llvm.constant(64, (reach.last - reach.first + greatest - least) as u64);
            let count = llvm.lshr(llvm.call("usub.sat", &[region.length, beyond]), low_bits);
            return llvm.all(linear.bases.iter().map(|&base| {
                let offset = llvm.sub(base, start);
                llvm.compare(
                    IntPredicate::ULT,
                    llvm.call("fshr", &[offset, offset, llvm.constant(64, low_bits)]),
                    count,
                )
            }));
        }
        let are_inside = linear
            .bases
            .iter()
            .map(|&base| llvm.compare(IntPredicate::ULT, llvm.sub(base, start), room));
        let low_bits = linear
            .bases
            .iter()
            .map(|&base| llvm.add(base, reach.first as u64))
            .reduce(|a, b| llvm.or(a, b));
        llvm.all(
            are_inside
                .chain(low_bits.map(|bits| self.is_aligned(bits, Reach { first: 0, ..reach }))),
        )
    }

    pub fn are_active_valid(
        &self,
        addresses: &Addresses<'c>,
        region: &Region<'c>,
        reach: Reach,
    ) -> Val<'c> {
        let (llvm, [start, room]) = (self.llvm, self.limits(region, reach, (0, 0)));
        let in_all = |condition| self.emitter.in_all_active(&self.state, condition);
        let is_within = |lanes, [start, room]: [Val<'c>; 2]| {
            llvm.compare(
                IntPredicate::ULT,
                llvm.sub(lanes, llvm.splat(start, WARP_SIZE)),
                llvm.splat(room, WARP_SIZE),
            )
        };
        match *addresses {
            Addresses::Indexed(Indexed { base, index, signed, scale })
                if scale.is_power_of_two() =>
            {
                let clamp = |value, least: i64, greatest: i64| {
                    let raised = llvm.call("smax", &[value, llvm.constant(64, least as u64)]);
                    llvm.call("smin", &[raised, llvm.constant(64, greatest as u64)])
                };
                // The first valid index and the first beyond. Gathers extend an index's sign.
                let distance = clamp(llvm.sub(start, base), -1 << 60, 1 << 60);
                let [low, high] = [distance, llvm.add(distance, room)].map(|bytes| {
                    let index =
                        llvm.ashr(llvm.add(bytes, u64::from(scale - 1)), u64::from(scale.ilog2()));
                    let least = if signed { i64::from(i32::MIN) + INDEX_MARGIN } else { 0 };
                    llvm.resize(clamp(index, least, i64::from(i32::MAX) - INDEX_MARGIN), 32, false)
                });
                let is_inside = is_within(index, [low, llvm.sub(high, low)]);
                if i64::from(scale) % reach.size == 0 {
                    return llvm.and(in_all(is_inside), self.is_aligned(base, reach));
                }
                let low = llvm.add(
                    llvm.mul(index, u64::from(scale)),
                    llvm.splat(llvm.resize(base, 32, false), WARP_SIZE),
                );
                in_all(llvm.and(is_inside, self.is_aligned(low, reach)))
            }
            _ => {
                let lanes = self.separate(addresses);
                let mut is_valid =
                    llvm.and(is_within(lanes, [start, room]), self.is_aligned(lanes, reach));
                if let Addresses::Indexed(Indexed { index, signed, .. }) = *addresses {
                    let least = if signed { i64::from(i32::MIN) + INDEX_MARGIN } else { 0 };
                    let limits = [least, i64::from(i32::MAX) - INDEX_MARGIN - least]
                        .map(|it| llvm.constant(32, it as u64));
                    is_valid = llvm.and(is_valid, is_within(index, limits));
                }
                in_all(is_valid)
            }
        }
    }
}
