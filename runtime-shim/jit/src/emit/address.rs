//! Finds how an access's addresses lie, has them checked, and turns them into host pointers.
//!
//! When a check fails the interpreter makes the access, so faults are reported in one place.

use cleave_ptx::ir::{Access, Op, Space, WARP_SIZE};
use cleave_vm::jit::frame::SLACK;
use cleave_vm::jit::pattern::Pattern;
use cleave_vm::jit::plan::{Addressing, MOST_BASES, Method, Shape, assured_size};
use cleave_vm::lanes::mask_where;
use inkwell::IntPredicate;
use inkwell::values::InstructionOpcode;

use super::bounds::{INDEX_MARGIN, Reach};
use super::llvm::{Val, bits_of};
use super::ops::BlockEmitter;
use super::places::{Addresses, Checked, Linear, Region};
use super::value::{Hint, Indexed, Value};
use super::warp_loop::SLOT_SIZE;

/// Accesses through one register share a check if their offsets are this close.
const SHARED_CHECK_REACH: u64 = 1 << 30;

impl<'c> BlockEmitter<'_, 'c, '_> {
    /// Calls `make` with checked host pointers, once for each form that the addresses may have, and
    /// merges its results. In local memory they point at each lane's first word.
    pub fn access(
        &mut self,
        access: &Access,
        addressing: Addressing,
        make: impl Fn(&Self, &Addresses<'c>) -> Vec<Val<'c>>,
    ) -> Vec<Val<'c>> {
        let known = self.checked.remove(&self.index);
        // Later accesses through the register mostly lie in the same lines, or in those of later strides.
        let prefetches = addressing.prefetches && !addressing.may_stream && known.is_none();
        let Checked { usual, unless, region } =
            known.unwrap_or_else(|| self.check(access, addressing));
        let make = |addresses| {
            let pointers = self.pointers(addresses, &region, addressing.space, access.offset);
            if let (true, Addresses::Linear(linear)) = (prefetches, &pointers) {
                self.prefetch(linear);
            }
            make(self, &pointers)
        };
        match &unless {
            Some((is_usual, general)) => {
                self.llvm.choose(*is_usual, None, || make(&usual), || make(general))
            }
            None => make(&usual),
        }
    }

    fn check(&mut self, access: &Access, addressing: Addressing) -> Checked<'c> {
        let class = access.space.address_type().class();
        let value = self.emitter.exact(self.emitter.operand(&self.state, access.base, class));
        let (general, region) = match addressing.space {
            Space::Global => self.in_global_memory(self.addresses(&value), access, addressing),
            actual => (self.addresses(&value), self.region(access.space, actual)),
        };
        if let Some(extent) = addressing.extent {
            if extent > assured_size(self.emitter.program, addressing.space) {
                self.guard(self.llvm.compare(IntPredicate::UGE, region.length, u64::from(extent)));
            }
            return Checked {
                usual: self.as_known(access).unwrap_or(general),
                unless: None,
                region,
            };
        }
        let (reach, later) = self.later_accesses(access);
        let valid = match addressing.grant {
            Some(number) => {
                self.granted(number, self.first_address(&self.addresses(&value), access))
            }
            None => region.clone(),
        };
        let (llvm, is_full) = (self.llvm, self.state.active.is_none());
        let check_each_lane = || self.guard(self.are_active_valid(&general, &valid, reach));
        let check_unless = |is_fine| {
            llvm.choose(is_fine, Some(true), Vec::new, || {
                check_each_lane();
                Vec::new()
            })
        };
        let (usual, unless) = match (&general, addressing.pattern) {
            (Addresses::Linear(linear), _) => {
                let are_valid = self.are_all_valid(linear, &valid, reach);
                let (least, greatest) = linear.pattern.span();
                let fits_slack = addressing.space == Space::Shared
                    && linear.bases.len() == 1
                    && greatest - least + reach.size <= SLACK as i64;
                let wants_all = matches!(self.instructions[self.index].op, Op::Load { .. })
                    && !(addressing.is_irregular || fits_slack || addressing.space == Space::Local);
                let needs_all = is_full || linear.pattern == Pattern::UNIFORM || wants_all;
                match needs_all {
                    true => self.guard(are_valid),
                    false => drop(check_unless(are_valid)),
                }
                (
                    Addresses::Linear(Linear {
                        is_readable: needs_all || fits_slack,
                        ..linear.clone()
                    }),
                    None,
                )
            }
            (_, Some(pattern)) => {
                let (mut matches, linear) = self.with_pattern(&general, pattern);
                let has_few = pattern.groups() <= MOST_BASES;
                match has_few {
                    true => matches = llvm.and(matches, self.are_all_valid(&linear, &valid, reach)),
                    false => check_each_lane(),
                }
                if !addressing.is_irregular {
                    self.guard(matches);
                } else if has_few {
                    check_unless(matches);
                }
                (
                    Addresses::Linear(linear),
                    addressing.is_irregular.then(|| (matches, general.clone())),
                )
            }
            (_, None) => {
                check_each_lane();
                (general.clone(), None)
            }
        };
        let checked = Checked { usual, unless, region };
        self.checked.extend(later.into_iter().map(|index| (index, checked.clone())));
        checked
    }

    /// A known address that is held as a vector may still have a pattern, of many groups.
    fn as_known(&self, access: &Access) -> Option<Addresses<'c>> {
        let (known, size) = (
            self.emitter.known.get(&access.base.reg()?)?,
            self.instructions[self.index].op.access_size(),
        );
        let base = |lane: usize| self.emitter.of_warp(known, 64, |lanes| lanes[lane] as i32 as u64);
        (known.shape == Shape::Varying && (known.pattern.groups() < WARP_SIZE || size > 4)).then(
            || {
                Addresses::Linear(Linear {
                    bases: known.pattern.leaders().map(base).collect(),
                    pattern: known.pattern,
                    is_readable: true,
                })
            },
        )
    }

    fn addresses(&self, value: &Value<'c>) -> Addresses<'c> {
        let (emitter, llvm) = (self.emitter, self.llvm);
        match (value.form.shape.pattern(), value.hint) {
            (Some(pattern), _) => {
                // A 32-bit base may be negative where the offset makes up for it.
                let bases = pattern
                    .leaders()
                    .map(|lane| llvm.resize(emitter.in_lane(value, lane), 64, true));
                Addresses::Linear(Linear { bases: bases.collect(), pattern, is_readable: true })
            }
            (None, Some(Hint::Indexed(indexed))) => Addresses::Indexed(indexed),
            (None, _) if bits_of(value.parts[0]) == 64 => Addresses::Separate(value.parts[0]),
            (None, _) => Addresses::Indexed(Indexed {
                base: llvm.constant(64, 0),
                index: value.parts[0],
                signed: true,
                scale: 1,
            }),
        }
    }

    /// What the lowest active lane accesses.
    fn first_address(&self, addresses: &Addresses<'c>, access: &Access) -> Val<'c> {
        let llvm = self.llvm;
        let address = match addresses {
            Addresses::Linear(linear) if self.state.active.is_none() => linear.bases[0],
            _ => llvm.extract(
                self.separate(addresses),
                llvm.count_zeros("cttz", self.emitter.active_mask(&self.state)),
            ),
        };
        llvm.add(address, access.offset as u64)
    }

    /// Turns global addresses into host addresses. A base is turned as if it lay in its lanes'
    /// window; where it does not, they come out beyond that window, and fail the check.
    fn in_global_memory(
        &self,
        addresses: Addresses<'c>,
        access: &Access,
        addressing: Addressing,
    ) -> (Addresses<'c>, Region<'c>) {
        let llvm = self.llvm;
        let window = if addressing.may_be_outside {
            self.window_around(self.first_address(&addresses, access))
        } else {
            self.arena_window()
        };
        let addresses = match addresses {
            Addresses::Linear(linear) => {
                Addresses::Linear(linear.map(|base| window.to_host(llvm, base)))
            }
            Addresses::Indexed(indexed) => {
                Addresses::Indexed(Indexed { base: window.to_host(llvm, indexed.base), ..indexed })
            }
            Addresses::Separate(lanes) => Addresses::Separate(window.to_host(llvm, lanes)),
        };
        (
            addresses,
            Region {
                origin: window.host,
                length: window.length,
                host: None,
                is_aligned: !addressing.may_be_outside,
            },
        )
    }

    /// The block's later accesses through the same register, and the offsets of them all. They will
    /// all be made, so one check for them fails no more often.
    fn later_accesses(&self, access: &Access) -> (Reach, Vec<usize>) {
        let space_of = |index: usize| match self.version.ops[index].method {
            Method::Memory(addressing) if addressing.shares_check => Some(addressing.space),
            _ => None,
        };
        let own = &self.instructions[self.index].op;
        let mut reach =
            Reach { first: access.offset, last: access.offset, size: own.access_size() as i64 };
        let mut covered = Vec::new();
        for (index, instruction) in self.instructions.iter().enumerate().skip(self.index) {
            let op = &instruction.op;
            if let Some(later) = op.access()
                && (later.space, later.base, space_of(index))
                    == (access.space, access.base, space_of(self.index))
                && space_of(index).is_some()
                && (op.accessing_lanes(), op.access_size())
                    == (own.accessing_lanes(), own.access_size())
                && later.offset.abs_diff(access.offset) < SHARED_CHECK_REACH
                && (later.offset - access.offset) % reach.size == 0
            {
                (reach.first, reach.last) =
                    (reach.first.min(later.offset), reach.last.max(later.offset));
                covered.extend((index != self.index).then_some(index));
            }
            if op.defs().any(|reg| Some(reg) == access.base.reg()) {
                break;
            }
        }
        (reach, covered)
    }

    /// Whether the active lanes have the pattern, and the addresses if they do. With many groups,
    /// all lanes must be active and their addresses be checked.
    fn with_pattern(&self, addresses: &Addresses<'c>, pattern: Pattern) -> (Val<'c>, Linear<'c>) {
        let (emitter, llvm) = (self.emitter, self.llvm);
        let (lanes, steps, indexed) = match *addresses {
            Addresses::Indexed(it)
                if pattern.steps.iter().all(|&step| step % it.scale as i32 == 0) =>
            {
                (it.index, pattern.map(|step| step / i64::from(it.scale)), Some(it))
            }
            _ => (self.separate(addresses), pattern, None),
        };
        let starts = llvm.sub(lanes, llvm.distances(bits_of(lanes), steps));
        let leader = |lane: usize| lane & usize::from(pattern.split);
        let (mut conditions, mut bases) = (Vec::new(), Vec::new());
        let expected = if pattern.groups() > MOST_BASES {
            let in_lane = llvm.lane_values(lanes);
            bases.extend(pattern.leaders().map(|lane| in_lane(llvm.constant(64, lane as u64))));
            llvm.arrange(&Vec::from_iter((0..WARP_SIZE).map(|lane| (lanes, leader(lane)))))
        } else {
            bases.extend(pattern.leaders().map(|first| {
                let Some(active) = self.state.active else {
                    return llvm.extract(lanes, llvm.constant(32, first as u64));
                };
                // A group with no active lane borrows another's base.
                let own = llvm.and(active, u64::from(mask_where(|lane| leader(lane) == first)));
                llvm.extract(
                    starts,
                    llvm.count_zeros("cttz", llvm.select(llvm.is_zero(own), active, own)),
                )
            }));
            // Widening a base stands for widening each index, unless they wrap.
            for (&base, indexed) in
                bases.iter().zip(std::iter::repeat_n(indexed, MOST_BASES).flatten())
            {
                let least = if indexed.signed {
                    i64::from(i32::MIN) + INDEX_MARGIN
                } else {
                    -steps.span().0
                };
                let room = (i64::from(i32::MAX) - INDEX_MARGIN - least) as u64;
                conditions.push(llvm.compare(
                    IntPredicate::ULE,
                    llvm.sub(base, least as u64),
                    room,
                ));
            }
            llvm.expand(&bases, pattern.map(|_| 0))
        };
        conditions.push(
            emitter.in_all_active(&self.state, llvm.compare(IntPredicate::EQ, starts, expected)),
        );
        let linear = Linear { bases, pattern, is_readable: true }.map(|base| match indexed {
            Some(it) => {
                llvm.add(it.base, llvm.mul(llvm.resize(base, 64, true), u64::from(it.scale)))
            }
            None => base,
        });
        (llvm.all(conditions), linear)
    }

    /// A 64-bit address for each lane.
    pub fn separate(&self, addresses: &Addresses<'c>) -> Val<'c> {
        let llvm = self.llvm;
        match *addresses {
            Addresses::Linear(ref linear) => llvm.expand(&linear.bases, linear.pattern),
            Addresses::Indexed(Indexed { base, index, signed, scale }) => llvm.add(
                llvm.splat(base, WARP_SIZE),
                llvm.mul(llvm.resize(index, 64, signed), u64::from(scale)),
            ),
            Addresses::Separate(lanes) => lanes,
        }
    }

    fn pointers(
        &self,
        addresses: &Addresses<'c>,
        region: &Region<'c>,
        space: Space,
        offset: i64,
    ) -> Addresses<'c> {
        let llvm = self.llvm;
        let within = |address| llvm.sub(llvm.add(address, offset as u64), region.origin);
        let pointer = |address| match region.host {
            Some(host) => llvm.index(host, within(address), 1),
            None => llvm.offset(llvm.to_pointer(address), offset as usize),
        };
        // A word of local memory is a slot from the next, with the lanes side by side in it.
        let interleaved =
            |byte| llvm.or(llvm.mul(llvm.lshr(byte, 2), SLOT_SIZE as u64), llvm.and(byte, 3));
        match (addresses, region.host) {
            (Addresses::Linear(linear), Some(host))
                if space == Space::Local && linear.pattern == Pattern::UNIFORM =>
            {
                Addresses::Linear(Linear::contiguous(
                    llvm.index(host, interleaved(within(linear.bases[0])), 1),
                    4,
                ))
            }
            (Addresses::Linear(linear), _) if space != Space::Local => {
                Addresses::Linear(linear.map(pointer))
            }
            (&Addresses::Indexed(indexed), _) if space != Space::Local => {
                Addresses::Indexed(Indexed { base: pointer(indexed.base), ..indexed })
            }
            (_, Some(host)) => {
                let mut index =
                    llvm.add(llvm.resize(self.separate(addresses), 32, false), offset as u64);
                if space == Space::Local {
                    index = llvm.add(
                        interleaved(index),
                        llvm.constants(32, (0..WARP_SIZE as u64).map(|lane| 4 * lane)),
                    );
                }
                Addresses::Indexed(Indexed { base: host, index, signed: true, scale: 1 })
            }
            (_, None) => Addresses::Separate(
                llvm.to_pointer(llvm.add(self.separate(addresses), offset as u64)),
            ),
        }
    }

    /// Host pointers, some bytes further on.
    pub fn displaced(&self, pointers: &Addresses<'c>, bytes: usize) -> Addresses<'c> {
        let llvm = self.llvm;
        match *pointers {
            Addresses::Linear(ref linear) => {
                Addresses::Linear(linear.map(|base| llvm.offset(base, bytes)))
            }
            Addresses::Indexed(indexed) => {
                Addresses::Indexed(Indexed { base: llvm.offset(indexed.base, bytes), ..indexed })
            }
            Addresses::Separate(all) => {
                let integers = llvm.cast(InstructionOpcode::PtrToInt, all, llvm.int(64));
                Addresses::Separate(llvm.to_pointer(llvm.add(integers, bytes as u64)))
            }
        }
    }

    /// The same as one vector.
    pub fn all_pointers(&self, pointers: &Addresses<'c>) -> Val<'c> {
        let llvm = self.llvm;
        match *pointers {
            Addresses::Linear(Linear { ref bases, pattern, .. }) if bases.len() == 1 => {
                llvm.index(bases[0], llvm.distances(32, pattern), 1)
            }
            Addresses::Linear(ref linear) => {
                let integers =
                    linear.map(|base| llvm.cast(InstructionOpcode::PtrToInt, base, llvm.int(64)));
                llvm.to_pointer(llvm.expand(&integers.bases, linear.pattern))
            }
            Addresses::Indexed(Indexed { base, index, scale, .. }) => {
                llvm.index(base, index, scale)
            }
            Addresses::Separate(all) => all,
        }
    }

    /// Returns what gives one lane's pointer.
    pub fn lane_pointers(&self, pointers: &Addresses<'c>) -> Box<dyn Fn(Val<'c>) -> Val<'c> + '_> {
        let llvm = self.llvm;
        match *pointers {
            Addresses::Linear(Linear { ref bases, pattern, .. })
                if pattern == Pattern::strided(pattern.steps[0]) =>
            {
                let base = bases[0];
                Box::new(move |lane| llvm.index(base, llvm.mul(lane, pattern.step(0) as u64), 1))
            }
            Addresses::Indexed(Indexed { base, index, scale, .. }) => {
                let index = llvm.lane_values(index);
                Box::new(move |lane| llvm.index(base, index(lane), scale))
            }
            _ => llvm.lane_values(self.all_pointers(pointers)),
        }
    }

    pub fn each_pointer(&self, pointers: &Addresses<'c>) -> Vec<Val<'c>> {
        if let Addresses::Linear(linear) = pointers {
            return (0..WARP_SIZE).map(|lane| self.pointer_of(linear, lane, 0)).collect();
        }
        (0..WARP_SIZE as u64)
            .map(|lane| self.llvm.constant(64, lane))
            .map(self.lane_pointers(pointers))
            .collect()
    }

    pub fn pointer_of(
        &self,
        Linear { bases, pattern, .. }: &Linear<'c>,
        lane: usize,
        offset: i64,
    ) -> Val<'c> {
        self.llvm.offset(bases[pattern.group_of(lane)], (pattern.distance(lane) + offset) as usize)
    }

    /// Emits a loop over the active lanes, from the lowest.
    pub fn each_lane(&self, body: impl FnOnce(Val<'c>)) {
        self.fold_lanes(self.llvm.constant(1, 0), |unused, lane| {
            body(lane);
            unused
        });
    }

    pub fn fold_lanes(
        &self,
        initial: Val<'c>,
        body: impl FnOnce(Val<'c>, Val<'c>) -> Val<'c>,
    ) -> Val<'c> {
        let llvm = self.llvm;
        let Some(active) = self.state.active else {
            return llvm.repeat([initial, llvm.constant(64, 0)], |[carried, lane]| {
                let (carried, next) = (body(carried, lane), llvm.add(lane, 1));
                (llvm.compare(IntPredicate::NE, next, WARP_SIZE as u64), [carried, next])
            })[0];
        };
        llvm.repeat([initial, llvm.resize(active, 64, false)], |[carried, mask]| {
            let carried = body(carried, llvm.count_zeros("cttz", mask));
            let rest = llvm.and(mask, llvm.sub(mask, 1));
            (llvm.not(llvm.is_zero(rest)), [carried, rest])
        })[0]
    }
}
