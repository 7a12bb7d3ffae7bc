//! The `init` check: memory that nothing wrote must not decide anything.
//!
//! Correct programs read such memory all the time: they copy padding, and compute on the unused
//! part of a tile. So a read only taints its value, and is reported when the taint reaches a
//! branch, an address or global memory. Blocks that read nothing unwritten follow no values.

mod taint;

use std::collections::HashMap;
use std::sync::Arc;

use cleave_ptx::ir::{AtomicOp, Collective, Intrinsic, Op, Operand, Reg, Space, WARP_SIZE};

use super::Checks;
use super::block::{Access, CheckedBlock};
use super::bounds::{locate, space_name};
use super::report::{Note, Rule, bytes};
use crate::written::{Written, ones};
use cleave_ptx::ir::Place;
use cleave_vm::Grid;
use cleave_vm::lanes::{Mask, has, members};
use cleave_vm::observe::{Effect, Site};
use taint::{Registers, Taint};

/// A struct's padding has a member before it, within this many aligned bytes.
const PADDING_REACH: u64 = 16;

pub struct Init {
    checks: Checks,
    shared: Written,
    /// One thread's after another, each `local_size` long.
    local: Written,
    local_size: u64,
    registers: Registers,
    /// The tainted bytes that have been stored, by [`byte_key`].
    memory: HashMap<(usize, u64), Taint>,
    follows_values: bool,
}

/// Where an undefined value came from.
pub struct Origin {
    place: Place,
    warp: usize,
    lane: usize,
    cause: Cause,
}

enum Cause {
    Read { space: Space, address: u64, size: u32, may_be_padding: bool },
    AbsentLane { source: usize, mask: Mask, present: Mask },
}

impl Init {
    pub fn new(grid: &Grid, checks: Checks) -> Self {
        let shared = Written::new(if checks.init { grid.shared_limit().into() } else { 0 });
        let local_size =
            if checks.init { u64::from(grid.local_limit()).next_multiple_of(64) } else { 0 };
        let local = Written::new(local_size * (grid.warp_count() * WARP_SIZE) as u64);
        let (registers, memory) = Default::default();
        Self { checks, shared, local, local_size, registers, memory, follows_values: false }
    }

    pub fn start(&mut self) {
        self.shared.clear();
        self.local.clear();
        if std::mem::take(&mut self.follows_values) {
            self.registers.clear();
            self.memory.clear();
        }
    }

    /// Runs `work` with another block's shared memory in place of this one's.
    pub fn with_memory_of(&mut self, owner: &mut Self, work: impl FnOnce(&mut Self)) {
        let exchange = |a: &mut Self, b: &mut Self| {
            std::mem::swap(&mut a.shared, &mut b.shared);
            std::mem::swap(&mut a.memory, &mut b.memory);
        };
        self.follows_values |= !owner.memory.is_empty();
        exchange(self, owner);
        work(self);
        exchange(self, owner);
        owner.follows_values |= !owner.memory.is_empty();
    }

    /// Whether a read of these bytes of shared memory can find nothing.
    pub fn is_written(&self, bytes: std::ops::Range<u64>) -> bool {
        !self.checks.init || self.shared.first_gap(bytes).is_none()
    }

    pub fn follows_values(&self) -> bool {
        self.follows_values
    }

    /// Carries taint through an op, or reports it. Accesses and collectives go on in their own calls.
    pub fn step(&mut self, block: &CheckedBlock, site: Site) {
        let Some(op) = block.facts.op(site.place) else {
            let conditions = block.facts.program[site.place.block].terminator.uses();
            return self.demand(block, site, conditions, "decides a branch");
        };
        match op {
            &Op::Compute { operator, ty, dst, args } => {
                return self.registers.compute(site, operator, ty, dst, args);
            }
            Op::Collective { .. } => return,
            Op::Intrinsic { intrinsic: Intrinsic::Free, .. } => {
                self.demand(block, site, op.uses(), "is freed")
            }
            Op::Atomic { .. } => self.demand(block, site, op.uses(), "goes into an atomic"),
            _ => self.demand(
                block,
                site,
                op.access().and_then(|it| it.base.reg()),
                "forms an address",
            ),
        }
        op.defs().for_each(|reg| self.registers.clean(site.warp, reg, site.lanes));
    }

    /// Reports the taint of registers whose values matter.
    fn demand(
        &mut self,
        block: &CheckedBlock,
        site: Site,
        regs: impl IntoIterator<Item = Reg>,
        usage: &str,
    ) {
        for reg in regs {
            for lane in members(self.registers.tainted(site.warp, Operand::Reg(reg)) & site.lanes) {
                if let Some(taint) = self.registers.get(site.warp, Operand::Reg(reg), lane) {
                    report(block, &taint.origin, Some((site.place, usage)));
                }
            }
            self.registers.clean(site.warp, reg, site.lanes);
        }
    }

    #[inline]
    pub fn access(&mut self, block: &CheckedBlock, access: &Access) {
        let Access { site, event, .. } = *access;
        if self.follows_values {
            self.carry(block, access);
        }
        let mut stride = 0;
        let (written, base) = match (event.space, access.region) {
            (Space::Shared, _) if self.checks.init => (&self.shared, 0),
            (Space::Local, _) if self.checks.init => {
                stride = self.local_size;
                (&self.local, 0)
            }
            (_, Some(region)) => match &region.written {
                Some(written) if !written.is_complete() => (written, region.allocation.address),
                _ => return,
            },
            _ => return,
        };
        let offset = |lane: usize| {
            event.addresses[lane] - base + stride * (site.warp * WARP_SIZE + lane) as u64
        };
        if let Some(runs) = access.layout.runs(event, site.lanes).filter(|_| stride == 0) {
            let mut runs = runs.map(|run| run.start - base..run.end - base);
            if event.effect == Effect::Write {
                return runs.for_each(|run| written.mark_all(run));
            } else if runs.all(|run| written.first_gap(run).is_none()) {
                return;
            }
        }
        if event.effect != Effect::Write {
            let wanted = ones(event.size.into()) & !access.facts.unused;
            for lane in members(site.lanes) {
                let missing = wanted & !written.from(offset(lane));
                if missing != 0 {
                    let taint = read_unwritten(access, lane, written, offset(lane));
                    self.follows_values |=
                        spread(block, &mut self.registers, access, lane, missing, taint);
                }
            }
        }
        if event.effect != Effect::Read {
            written.mark(members(site.lanes).map(offset), event.size);
        }
    }

    /// Moves taint between registers and the block's own memory.
    fn carry(&mut self, block: &CheckedBlock, access: &Access) {
        let Access { site, event, .. } = *access;
        let Some(op) = block.facts.op(site.place) else { return };
        let (values, holders) =
            (op.stored(), if op.tiles().is_some() { Mask::MAX } else { site.lanes });
        let is_clean =
            values.iter().all(|&it| self.registers.tainted(site.warp, it) & holders == 0);
        let is_own = matches!(event.space, Space::Shared | Space::Local);
        if is_clean && (self.memory.is_empty() || !is_own) {
            return;
        }
        for lane in members(site.lanes) {
            for byte in 0..u64::from(event.size) {
                let key = byte_key(access, lane, byte);
                if event.effect != Effect::Write {
                    if let Some(taint) = self.memory.get(&key).cloned() {
                        spread(block, &mut self.registers, access, lane, 1 << byte, taint);
                    }
                    continue;
                }
                let (index, holder, byte) = op.carrier(lane, byte as usize);
                let taint = values
                    .get(index)
                    .and_then(|&value| self.registers.get(site.warp, value, holder));
                match taint.filter(|taint| taint.bits >> (byte * 8) & 0xff != 0) {
                    Some(taint) if is_own => _ = self.memory.insert(key, taint.clone()),
                    Some(taint) if !taint.is_padding() => {
                        report(
                            block,
                            &taint.origin,
                            Some((site.place, "is stored in global memory")),
                        );
                        break;
                    }
                    _ => _ = self.memory.remove(&key),
                }
            }
        }
    }

    /// A shuffle moves taint between lanes, and one that reads an absent lane creates it. Where the
    /// mask is not `sound`, that has been reported already.
    pub fn collective(&mut self, block: &CheckedBlock, site: Site, present: Mask, sound: bool) {
        let Some(&Op::Collective { kind, dst: Some(dst), flag, value, args, members: masks }) =
            block.facts.op(site.place)
        else {
            return;
        };
        let checks_sources = self.checks.sync
            && sound
            && (present, masks) != (Mask::MAX, Operand::Imm(Mask::MAX.into()));
        if !self.follows_values && !checks_sources {
            return;
        }
        let [offsets, clamps] = args.map(|arg| site.registers.read::<i32>(arg));
        let masks = site.registers.read::<Mask>(masks);
        let taint_of = |lane: usize| {
            let Collective::Shuffle(mode) = kind else {
                let tainted = self.registers.tainted(site.warp, value) & present & masks[lane];
                return self.registers.mixed(site.warp, value, tainted, kind == Collective::Ballot);
            };
            let source = mode
                .source_lane(lane as i32, offsets[lane], clamps[lane])
                .map_or(lane, usize::from);
            if checks_sources && !has(present & masks[lane], source) {
                let origin = Origin {
                    place: site.place,
                    warp: site.warp,
                    lane,
                    cause: Cause::AbsentLane { source, mask: masks[lane], present },
                };
                return Some(Taint::new(u32::MAX.into(), origin.into()));
            }
            self.registers.get(site.warp, value, source).cloned()
        };
        let taints: Vec<_> =
            members(site.lanes).filter_map(|lane| Some((lane, taint_of(lane)?))).collect();
        flag.into_iter()
            .chain([dst])
            .for_each(|reg| self.registers.clean(site.warp, reg, site.lanes));
        for (lane, taint) in taints {
            self.registers.add(site.warp, dst, lane, taint);
            self.follows_values = true;
        }
    }
}

/// A byte's owner, which for local memory is its thread, and its address.
fn byte_key(access: &Access, lane: usize, byte: u64) -> (usize, u64) {
    let is_local = access.event.space == Space::Local;
    let owner = if is_local { access.site.warp * WARP_SIZE + lane } else { usize::MAX };
    (owner, access.event.addresses[lane] + byte)
}

fn read_unwritten(access: &Access, lane: usize, written: &Written, offset: u64) -> Taint {
    let Access { site, event, facts, .. } = *access;
    let reach = if facts.has_siblings { 4 * PADDING_REACH } else { PADDING_REACH };
    let is_piece = facts.has_siblings || event.size < 4;
    let start = if is_piece { offset - offset % reach } else { offset };
    let may_be_padding = !written.has_none(start..offset + u64::from(event.size));
    let (space, address, size) = (event.space, event.addresses[lane], event.size);
    let cause = Cause::Read { space, address, size, may_be_padding };
    Taint::new(0, Arc::new(Origin { place: site.place, warp: site.warp, lane, cause }))
}

/// Gives `taint` to the registers that receive these `bytes` of a lane's read, and says whether
/// there were any. What `printf` or an atomic reads is used at once, unless the atomic may be
/// setting the word up: cooperative groups clear their barriers bit by bit.
fn spread(
    block: &CheckedBlock,
    registers: &mut Registers,
    access: &Access,
    lane: usize,
    bytes: u64,
    taint: Taint,
) -> bool {
    let site = access.site;
    let (op, dsts) = match block.facts.op(site.place) {
        Some(op @ (Op::Load { dsts, .. } | Op::LoadTiles { dsts, .. })) => (op, &dsts[..]),
        Some(op @ Op::Atomic { operator: AtomicOp::Exchange | AtomicOp::And, dst, .. }) => {
            (op, dst.as_slice())
        }
        Some(Op::Atomic { .. } | Op::Intrinsic { intrinsic: Intrinsic::Print, .. }) => {
            let usage = (taint.origin.place != site.place).then_some((site.place, "is used"));
            report(block, &taint.origin, usage);
            return false;
        }
        Some(Op::Intrinsic { intrinsic, dsts, .. }) if intrinsic.is_lookup() => {
            let taint = Taint { bits: u32::MAX.into(), is_copy: false, ..taint };
            dsts.iter().for_each(|&dst| registers.add(site.warp, dst, lane, taint.clone()));
            return true;
        }
        _ => return false,
    };
    for byte in (0..access.event.size as usize).filter(|byte| bytes >> byte & 1 != 0) {
        let (index, holder, byte) = op.carrier(lane, byte);
        if let Some(&dst) = dsts.get(index) {
            registers.add(
                site.warp,
                dst,
                holder,
                Taint { bits: 0xff << (byte * 8), ..taint.clone() },
            );
        }
    }
    true
}

#[cold]
fn report(block: &CheckedBlock, origin: &Origin, usage: Option<(Place, &str)>) {
    let rule =
        if matches!(origin.cause, Cause::Read { .. }) { Rule::Unwritten } else { Rule::WarpMask };
    block.report(rule, [origin.place; 2], 1, || {
        let mut notes = vec![block.culprit(origin.warp, origin.lane, origin.place)];
        let title = match origin.cause {
            Cause::AbsentLane { source, mask, present } => {
                notes.push(Note::plain(format!("the mask is {mask:#010x}, and the lanes that came are {present:#010x}; lane {source} must be in both")));
                format!("a shuffle reads lane {source}, which takes no part in it")
            }
            Cause::Read { space, address, size, .. } => {
                notes.extend(locate(block, space, address, size.into()));
                format!(
                    "read of {} of {} memory that nothing wrote",
                    bytes(size.into()),
                    space_name(space)
                )
            }
        };
        notes.extend(usage.map(|(place, usage)| {
            Note::plain(format!("the value {usage}")).at(block.facts.trace(place))
        }));
        (title, notes)
    });
}
