//! Special registers.

use super::operands::component_index;
use super::{Builder, Failure, Lowered, invalid};
use crate::ir::{Condition, Fragment, Operand, Operator, Special, Type, WARP_SIZE};

/// How many warps a multiprocessor of compute capability 9.0 holds.
const WARPS_PER_MULTIPROCESSOR: u64 = 64;

impl Builder<'_> {
    pub fn special_register(&mut self, name: &str, component: &str) -> Lowered<(Operand, Type)> {
        let axis = component_index(component).map(|axis| axis as u8);
        let constant = |value| Ok((Operand::Imm(value), Type::U32));
        let special = match (name, axis) {
            ("%tid" | "%ntid" | "%ctaid" | "%nctaid", Some(3)) => return constant(0),
            ("%tid", Some(axis)) => Special::Thread(axis),
            ("%ntid", Some(axis)) => Special::BlockSize(axis),
            ("%ctaid", Some(axis)) => Special::Block(axis),
            ("%nctaid", Some(axis)) => Special::GridSize(axis),
            ("%clusterid" | "%nclusterid" | "%cluster_ctaid" | "%cluster_nctaid", Some(3)) => {
                return constant(0);
            }
            ("%clusterid", Some(axis)) => {
                return Ok(self.by_cluster(Operator::Div, Special::Block(axis), axis));
            }
            ("%nclusterid", Some(axis)) => {
                return Ok(self.by_cluster(Operator::Div, Special::GridSize(axis), axis));
            }
            ("%cluster_ctaid", Some(axis)) => {
                return Ok(self.by_cluster(Operator::Rem, Special::Block(axis), axis));
            }
            ("%cluster_nctaid", Some(axis)) => Special::ClusterSize(axis),
            ("%cluster_ctarank", _) => Special::Rank,
            ("%cluster_nctarank", _) => {
                let [x, y, z] = [0, 1, 2].map(|axis| self.special(Special::ClusterSize(axis)));
                let plane = self.op(Operator::Mul, Type::U32, &[x, y]);
                return Ok((self.op(Operator::Mul, Type::U32, &[plane, z]), Type::U32));
            }
            ("%is_explicit_cluster", _) => {
                let flag = self.special(Special::HasClusters);
                return Ok((
                    self.compare(Condition::NE, Type::U32, flag, Operand::ZERO),
                    Type::Pred,
                ));
            }
            ("%laneid", _) => Special::Lane,
            ("%warpid", _) => Special::Warp,
            ("%nwarpid", _) => return constant(WARPS_PER_MULTIPROCESSOR),
            ("%warpsize", _) => return constant(WARP_SIZE as u64),
            ("%smid", _) => Special::Multiprocessor,
            ("%nsmid", _) => Special::Multiprocessors,
            ("%gridid", _) => Special::GridId,
            ("%clock" | "%clock64" | "%globaltimer" | "%globaltimer_lo", _) => Special::Nanoseconds,
            ("%clock_hi" | "%globaltimer_hi", _) => return Ok(self.upper(Special::Nanoseconds)),
            ("%reserved_smem_offset_1", _) => return constant(self.unit.reserve_shared()?.into()),
            ("%envreg0", _) => return constant(0),
            ("%envreg1", _) => return Ok(self.upper(Special::Workspace)),
            ("%envreg2", _) => Special::Workspace,
            ("%dynamic_smem_size", _) => Special::DynamicSharedSize,
            ("%total_smem_size" | "%aggr_smem_size", _) => {
                let parts = [Special::DynamicSharedOffset, Special::DynamicSharedSize];
                let parts = parts.map(|part| self.special(part));
                return Ok((self.op(Operator::Add, Type::U32, &parts), Type::U32));
            }
            _ => return self.lane_mask(name).map(|mask| (mask, Type::U32)),
        };
        Ok((self.special(special), special.ty()))
    }

    fn by_cluster(&mut self, operator: Operator, blocks: Special, axis: u8) -> (Operand, Type) {
        let args = [blocks, Special::ClusterSize(axis)].map(|it| self.special(it));
        (self.op(operator, Type::U32, &args), Type::U32)
    }

    fn upper(&mut self, special: Special) -> (Operand, Type) {
        let whole = self.special(special);
        (self.op_imm(Operator::Shr, Type::U64, whole, 32), Type::U64)
    }

    fn lane_mask(&mut self, name: &str) -> Lowered<Operand> {
        let (pattern, inverted) = match name {
            "%lanemask_eq" => (1, false),
            "%lanemask_ge" => (u32::MAX, false),
            "%lanemask_gt" => (u32::MAX << 1, false),
            "%lanemask_lt" => (u32::MAX, true),
            "%lanemask_le" => (u32::MAX << 1, true),
            _ if name.starts_with('%') => return Err(Failure::Missing(format!("`{name}`"))),
            _ => return invalid(format!("`{name}` is not defined")),
        };
        let lane = self.special(Special::Lane);
        let mask = self.op(Operator::Shl, Type::U32, &[Operand::Imm(pattern.into()), lane]);
        Ok(if inverted { self.not(Type::U32, mask) } else { mask })
    }
}

/// The row of a tile that the lane has a part of, and which part.
pub fn row_and_place(b: &mut Builder) -> (Operand, Operand) {
    let (lane, lanes) = (b.special(Special::Lane), Fragment::LANES_IN_ROW as u64);
    (
        b.op_imm(Operator::Shr, Type::U32, lane, lanes.ilog2().into()),
        b.op_imm(Operator::And, Type::U32, lane, lanes - 1),
    )
}
