//! The `init` check: memory that nothing wrote must not decide anything.
//!
//! Correct programs read such memory all the time: they copy padding, and compute on the unused
//! part of a tile. So a read only taints its value, and is reported when the taint reaches a
//! branch, an address or global memory. Blocks that read nothing unwritten follow no values.

mod taint;
mod written;

use std::collections::HashMap;
use std::sync::Arc;

use cleave_ptx::ir::{AtomicOp, Collective, Op, Operand, Reg, Service, Space, WARP_SIZE};

use super::Checks;
use super::bounds::{locate, space_name};
use super::report::{Note, Rule, bytes};
use super::watch::{Access, Context};
use crate::Grid;
use crate::interpret::source_lane;
use crate::lanes::{Mask, has, members};
use crate::observe::{Effect, Site};
use crate::warp::Place;
use taint::{Registers, Taint};
pub use written::Written;
use written::ones;

/// A struct's padding has a member before it, within this many aligned bytes.
const PADDING_REACH: u64 = 16;

pub struct Init {
    checks: Checks,
    shared: Written,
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
    AbsentLane(usize),
}

impl Init {
    pub fn new(grid: &Grid, checks: Checks) -> Self {
        let shared = Written::new(if checks.init { grid.shared_limit.into() } else { 0 });
        let (registers, memory) = Default::default();
        Self { checks, shared, registers, memory, follows_values: false }
    }

    pub fn start(&mut self) {
        self.shared.clear();
        if std::mem::take(&mut self.follows_values) {
            self.registers.clear();
            self.memory.clear();
        }
    }

    pub fn follows_values(&self) -> bool {
        self.follows_values
    }

    /// Carries taint through an op, or reports it. Accesses and collectives go on in their own calls.
    pub fn step(&mut self, context: &Context, site: Site) {
        let Some(op) = context.facts.op(site.place) else {
            let conditions = context.facts.program[site.place.block].terminator.uses();
            return self.demand(context, site, conditions, "decides a branch");
        };
        match op {
            &Op::Compute { operator, ty, dst, args } => {
                return self.registers.compute(site, operator, ty, dst, args);
            }
            Op::Collective { .. } => return,
            Op::Service { service: Service::Free, .. } => {
                self.demand(context, site, op.uses(), "is freed")
            }
            Op::Atomic { .. } => self.demand(context, site, op.uses(), "goes into an atomic"),
            _ => self.demand(
                context,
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
        context: &Context,
        site: Site,
        regs: impl IntoIterator<Item = Reg>,
        usage: &str,
    ) {
        for reg in regs {
            for lane in members(self.registers.tainted(site.warp, Operand::Reg(reg)) & site.lanes) {
                if let Some(taint) = self.registers.get(site.warp, Operand::Reg(reg), lane) {
                    report(context, &taint.origin, Some((site.place, usage)));
                }
            }
            self.registers.clean(site.warp, reg, site.lanes);
        }
    }

    #[inline]
    pub fn access(&mut self, context: &Context, access: &Access) {
        let Access { site, event, .. } = *access;
        if self.follows_values {
            self.carry(context, access);
        }
        let (written, base) = match (event.space, access.region) {
            (Space::Shared, _) if self.checks.init => (&self.shared, 0),
            (_, Some(region)) => match &region.written {
                Some(written) if !written.is_complete() => (written, region.allocation.address),
                _ => return,
            },
            _ => return,
        };
        let offset = |lane: usize| event.addresses[lane] - base;
        if event.effect != Effect::Write {
            let wanted = ones(event.size.into()) & !access.facts.unused;
            for lane in members(site.lanes) {
                let missing = wanted & !written.from(offset(lane));
                if missing != 0 {
                    let taint = read_unwritten(access, lane, written, offset(lane));
                    self.follows_values |=
                        spread(context, &mut self.registers, access, lane, missing, taint);
                }
            }
        }
        if event.effect != Effect::Read {
            written.mark(members(site.lanes).map(offset), event.size);
        }
    }

    /// Moves taint between registers and the block's own memory.
    fn carry(&mut self, context: &Context, access: &Access) {
        let Access { site, event, .. } = *access;
        let (values, width) = match context.facts.op(site.place) {
            Some(Op::Store { values, access }) => (&values[..], u64::from(access.width)),
            _ => (&[][..], 1),
        };
        let is_clean =
            values.iter().all(|&it| self.registers.tainted(site.warp, it) & site.lanes == 0);
        let is_own = matches!(event.space, Space::Shared | Space::Local);
        if is_clean && (self.memory.is_empty() || !is_own) {
            return;
        }
        for lane in members(site.lanes) {
            for byte in 0..u64::from(event.size) {
                let key = byte_key(access, lane, byte);
                if event.effect != Effect::Write {
                    if let Some(taint) = self.memory.get(&key).cloned() {
                        spread(context, &mut self.registers, access, lane, 1 << byte, taint);
                    }
                    continue;
                }
                let value = values.get((byte / width) as usize);
                let taint = value.and_then(|&value| self.registers.get(site.warp, value, lane));
                match taint.filter(|taint| taint.bits >> (byte % width * 8) & 0xff != 0) {
                    Some(taint) if is_own => _ = self.memory.insert(key, taint.clone()),
                    Some(taint) if !taint.is_padding() => {
                        report(
                            context,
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
    pub fn collective(&mut self, context: &Context, site: Site, present: Mask, sound: bool) {
        let Some(&Op::Collective { kind, dst: Some(dst), flag, value, args, members: masks }) =
            context.facts.op(site.place)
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
            let source = source_lane(mode, lane as i32, offsets[lane], clamps[lane])
                .map_or(lane, usize::from);
            if checks_sources && !has(present & masks[lane], source) {
                let origin = Origin {
                    place: site.place,
                    warp: site.warp,
                    lane,
                    cause: Cause::AbsentLane(source),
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
    context: &Context,
    registers: &mut Registers,
    access: &Access,
    lane: usize,
    bytes: u64,
    taint: Taint,
) -> bool {
    let site = access.site;
    let (dsts, width) = match context.facts.op(site.place) {
        Some(Op::Load { dsts, access }) => (&dsts[..], access.width),
        Some(Op::Atomic { operator: AtomicOp::Exchange | AtomicOp::And, dst, access, .. }) => {
            (dst.as_slice(), access.width)
        }
        Some(Op::Atomic { .. } | Op::Service { service: Service::Print, .. }) => {
            let usage = (taint.origin.place != site.place).then_some((site.place, "is used"));
            report(context, &taint.origin, usage);
            return false;
        }
        _ => return false,
    };
    for (index, &dst) in (0..).zip(dsts) {
        let own = bytes >> (index * width) & ones(width.into());
        let bits = members(own as Mask).fold(0, |bits, byte| bits | 0xff << (byte * 8));
        registers.add(site.warp, dst, lane, Taint { bits, ..taint.clone() });
    }
    true
}

#[cold]
fn report(context: &Context, origin: &Origin, usage: Option<(Place, &str)>) {
    let rule =
        if matches!(origin.cause, Cause::Read { .. }) { Rule::Unwritten } else { Rule::WarpMask };
    context.report(rule, [origin.place; 2], 1, || {
        let mut notes = vec![context.culprit(origin.warp, origin.lane, origin.place)];
        let title = match origin.cause {
            Cause::AbsentLane(lane) => {
                format!("a shuffle reads lane {lane}, which takes no part in it")
            }
            Cause::Read { space, address, size, .. } => {
                notes.extend(locate(context, space, address, size.into()));
                format!(
                    "read of {} of {} memory that nothing wrote",
                    bytes(size.into()),
                    space_name(space)
                )
            }
        };
        notes.extend(usage.map(|(place, usage)| {
            Note::plain(format!("the value {usage}")).at(context.facts.trace(place))
        }));
        (title, notes)
    });
}
