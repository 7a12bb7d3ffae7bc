//! Checks an access's addresses and turns them into host pointers.
//!
//! A check passes exactly when every active lane is aligned and inside the space. When it fails the
//! interpreter makes the access, so faults are reported in one place.

use cleave_ptx::ir::{Access, Op, Space, WARP_SIZE, window};
use cleave_vm::jit::plan::{Addressing, Method, Shape};
use inkwell::IntPredicate;

use super::llvm::{Val, bits_of};
use super::ops::BlockEmitter;
use super::value::{Hint, Indexed, Value};
use super::warp_loop::{SLOT_SIZE, field};

/// Accesses through one register share a check if their offsets are this close.
const SHARED_CHECK_REACH: u64 = 1 << 30;

/// Where the lanes' bytes are. Bases are 64-bit addresses in a space, or host pointers.
#[derive(Clone)]
pub enum Addresses<'c> {
    /// The warp is split evenly into runs, each with a base and with its lanes `stride` apart.
    Runs {
        bases: Vec<Val<'c>>,
        stride: i64,
    },
    Indexed(Indexed<'c>),
    /// One for each lane.
    Separate(Val<'c>),
}

/// The valid addresses of a space.
struct Region<'c> {
    origin: Val<'c>,
    length: Val<'c>,
    /// The host pointer for `origin`; `None` where addresses are host addresses.
    host: Option<Val<'c>>,
}

/// The offsets from an address that are accessed, `size` bytes at each.
#[derive(Clone, Copy)]
struct Reach {
    first: i64,
    last: i64,
    size: i64,
}

impl<'c> BlockEmitter<'_, 'c, '_> {
    /// Calls `make` with checked host pointers, once for each pattern that the addresses may have,
    /// and merges its results. In local memory they point at each lane's first word.
    pub fn access(
        &mut self,
        access: &Access,
        addressing: Addressing,
        count: usize,
        make: impl Fn(&Self, &Addresses<'c>) -> Vec<Val<'c>>,
    ) -> Vec<Val<'c>> {
        let (llvm, size) = (self.llvm, i64::from(access.width) * count as i64);
        let class = access.space.address_type().class();
        let value = self.emitter.exact(self.emitter.operand(&self.state, access.base, class));
        let (addresses, region) = match addressing.space {
            Space::Global => self.in_global_memory(self.addresses(&value), access, addressing),
            actual => (self.addresses(&value), self.region(access.space, actual)),
        };
        let mut strides = Vec::new();
        if value.form.shape == Shape::Varying {
            strides.extend(
                addressing
                    .contiguous
                    .then_some(size)
                    .into_iter()
                    .chain(addressing.uniform.then_some(0)),
            );
        }
        let own = Reach { first: access.offset, last: access.offset, size };
        let reach = match strides.is_empty() {
            true => (!addressing.is_in_frame && !self.checked.contains(&self.index))
                .then(|| self.cover_later_accesses(access, own)),
            false => Some(own),
        };
        let checked = |addresses: &Addresses<'c>| {
            reach.inspect(|&reach| self.guard(self.is_valid(addresses, &region, reach)));
            make(self, &self.pointers(addresses, &region, addressing.space, access.offset))
        };
        if strides.is_empty() {
            return checked(&addresses);
        }

        let (join, mut ways) = (llvm.label("accessed"), Vec::new());
        let mut finish = |results| {
            ways.push((results, llvm.here()));
            llvm.jump(join);
        };
        for (index, &stride) in strides.iter().enumerate() {
            let (matches, runs) = self.as_runs(&addresses, stride);
            if index + 1 == strides.len() && !addressing.scattered {
                self.guard(matches);
                finish(checked(&runs));
            } else {
                let (then, otherwise) = (llvm.label("regular"), llvm.label("irregular"));
                llvm.branch(matches, then, otherwise, None);
                llvm.within(then, || finish(checked(&runs)));
                llvm.place(otherwise);
            }
        }
        if addressing.scattered {
            finish(checked(&addresses));
        }
        llvm.place(join);
        let merge = |(index, first): (usize, &Val<'c>)| {
            let phi = llvm.phi(first.get_type());
            ways.iter().for_each(|(results, from)| phi.add_incoming(&[(&results[index], *from)]));
            phi.as_basic_value()
        };
        ways[0].0.iter().enumerate().map(merge).collect()
    }

    fn addresses(&self, value: &Value<'c>) -> Addresses<'c> {
        let (emitter, llvm, layout) = (self.emitter, self.llvm, self.emitter.layout);
        match (value.form.shape.strides(), value.hint) {
            (Some((stride, row_step)), _) => {
                let is_one_run = layout.linear(stride) == Shape::Affine { stride, row_step };
                // A 32-bit base may be negative where the offset makes up for it.
                let base = |row| llvm.resize(emitter.base(value, row), 64, true);
                let bases =
                    (0..if is_one_run { 1 } else { layout.rows() }).map(|row| match row_step {
                        Some(step) => llvm.add(base(0), (step * row as i64) as u64),
                        None => base(row),
                    });
                Addresses::Runs { bases: bases.collect(), stride }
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
            let lane = llvm.count_zeros("cttz", self.emitter.active_mask(&self.state));
            self.window_around(
                llvm.add(llvm.extract(self.separate(&addresses), lane), access.offset as u64),
            )
        } else {
            self.arena_window()
        };
        let addresses = match addresses {
            Addresses::Runs { bases, stride } => Addresses::Runs {
                bases: bases.into_iter().map(|base| window.to_host(llvm, base)).collect(),
                stride,
            },
            Addresses::Indexed(indexed) => {
                Addresses::Indexed(Indexed { base: window.to_host(llvm, indexed.base), ..indexed })
            }
            Addresses::Separate(lanes) => Addresses::Separate(window.to_host(llvm, lanes)),
        };
        (addresses, Region { origin: window.host, length: window.length, host: None })
    }

    fn region(&self, named: Space, actual: Space) -> Region<'c> {
        let (llvm, warps) = (self.llvm, &self.emitter.warps);
        let pointer = |address| llvm.to_pointer(address);
        let (window, length, host) = match actual {
            Space::Generic | Space::Global => unreachable!("global memory has windows"),
            Space::Shared => (
                window::SHARED,
                field!(llvm, warps.frame, shared_limit),
                pointer(field!(llvm, warps.frame, shared)),
            ),
            Space::Local => (window::LOCAL, field!(llvm, warps.frame, local_limit), warps.local),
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
        }
    }

    /// Widens `reach` to the block's later accesses through the same register, which then need no
    /// check. They will all be made, so this fails no more often.
    fn cover_later_accesses(&mut self, access: &Access, mut reach: Reach) -> Reach {
        let space_of = |index: usize| match self.version.ops[index].method {
            Method::Memory(addressing) if !addressing.may_be_outside => Some(addressing.space),
            _ => None,
        };
        let lanes = self.instructions[self.index].op.accessing_lanes();
        for (index, instruction) in self.instructions.iter().enumerate().skip(self.index) {
            let op: &Op = &instruction.op;
            if let Some(later) = op.access()
                && (later.space, later.base, space_of(index))
                    == (access.space, access.base, space_of(self.index))
                && space_of(index).is_some()
                && op.accessing_lanes() == lanes
                && op.access_size() as i64 == reach.size
                && later.offset.abs_diff(access.offset) < SHARED_CHECK_REACH
                && (later.offset - access.offset) % reach.size == 0
            {
                (reach.first, reach.last) =
                    (reach.first.min(later.offset), reach.last.max(later.offset));
                self.checked.insert(index);
            }
            if op.defs().any(|reg| Some(reg) == access.base.reg()) {
                break;
            }
        }
        reach
    }

    /// The active lanes of one of `count` runs, in the low bits; `None` if the mask is full.
    pub fn run_mask(&self, run: usize, count: usize) -> Option<Val<'c>> {
        let length = WARP_SIZE / count;
        let shifted = self.llvm.lshr(self.state.active?, (run * length) as u64);
        Some(self.llvm.and(shifted, u64::MAX >> (64 - length)))
    }

    fn is_valid(&self, addresses: &Addresses<'c>, region: &Region<'c>, reach: Reach) -> Val<'c> {
        let (emitter, llvm) = (self.emitter, self.llvm);
        // Whether the bytes from `address` on are inside, with `more` beyond one access's reach.
        let is_inside = |address: Val<'c>, more: i64| {
            let extent =
                llvm.constant(64, (reach.last - reach.first + reach.size + more - 1) as u64);
            let (start, room) = (
                llvm.sub(region.origin, reach.first as u64),
                llvm.call("usub.sat", &[region.length, extent]),
            );
            let [start, room] = [start, room].map(|scalar| match address {
                Val::VectorValue(_) => llvm.splat(scalar, WARP_SIZE),
                _ => scalar,
            });
            llvm.compare(IntPredicate::ULT, llvm.sub(address, start), room)
        };
        let is_aligned = |address| {
            llvm.is_zero(llvm.and(llvm.add(address, reach.first as u64), reach.size as u64 - 1))
        };
        match *addresses {
            Addresses::Runs { ref bases, stride } => {
                llvm.all(bases.iter().enumerate().map(|(run, &base)| {
                    let span = stride * (WARP_SIZE / bases.len() - 1) as i64;
                    let Some(mask) = self.run_mask(run, bases.len()) else {
                        return llvm.and(
                            is_inside(llvm.add(base, span.min(0) as u64), span.abs()),
                            is_aligned(base),
                        );
                    };
                    let ends = [
                        llvm.count_zeros("cttz", mask),
                        llvm.xor(llvm.count_zeros("ctlz", mask), 31),
                    ];
                    let ends = ends.map(|lane| {
                        llvm.add(base, llvm.mul(llvm.resize(lane, 64, false), stride as u64))
                    });
                    let is_valid =
                        llvm.all([is_inside(ends[0], 0), is_inside(ends[1], 0), is_aligned(base)]);
                    if bases.len() == 1 { is_valid } else { llvm.or(is_valid, llvm.is_zero(mask)) }
                }))
            }
            Addresses::Indexed(Indexed { base, index, signed, scale }) => {
                let reduce = |name, neutral: i32| {
                    let lanes = emitter.where_active(
                        &self.state,
                        index,
                        llvm.constant_like(index, neutral as u64),
                    );
                    llvm.resize(llvm.call(name, &[lanes]), 64, true)
                };
                let ends = [
                    reduce("vector.reduce.smin", i32::MAX),
                    reduce("vector.reduce.smax", i32::MIN),
                ];
                let mut conditions = ends
                    .map(|end| is_inside(llvm.add(base, llvm.mul(end, u64::from(scale))), 0))
                    .to_vec();
                // Gathers extend the sign of their indices.
                conditions.extend((!signed).then(|| llvm.compare(IntPredicate::SGE, ends[0], 0)));
                conditions.push(if i64::from(scale) % reach.size == 0 {
                    is_aligned(base)
                } else {
                    let low = llvm.add(
                        llvm.mul(index, u64::from(scale)),
                        llvm.splat(llvm.resize(base, 32, false), WARP_SIZE),
                    );
                    emitter.in_all_active(&self.state, is_aligned(low))
                });
                llvm.all(conditions)
            }
            Addresses::Separate(lanes) => {
                emitter.in_all_active(&self.state, llvm.and(is_inside(lanes, 0), is_aligned(lanes)))
            }
        }
    }

    /// Whether the active lanes of each row are `stride` apart, and the addresses if they are.
    fn as_runs(&self, addresses: &Addresses<'c>, stride: i64) -> (Val<'c>, Addresses<'c>) {
        let (llvm, layout) = (self.llvm, self.emitter.layout);
        let (lanes, step, indexed) = match *addresses {
            Addresses::Indexed(indexed) if stride % i64::from(indexed.scale) == 0 => {
                (indexed.index, stride / i64::from(indexed.scale), Some(indexed))
            }
            _ => (self.separate(addresses), stride, None),
        };
        let bits = bits_of(lanes);
        let distances =
            (0..WARP_SIZE).map(|lane| ((lane % layout.row_length) as i64 * step) as u64);
        let starts = llvm.sub(lanes, llvm.constants(bits, distances));
        let firsts: Vec<Val> = (0..layout.rows())
            .map(|row| {
                let first_active =
                    self.run_mask(row, layout.rows()).map(|mask| llvm.count_zeros("cttz", mask));
                let column = llvm.and(
                    first_active.unwrap_or(llvm.constant(32, 0)),
                    layout.row_length as u64 - 1,
                );
                llvm.extract(starts, llvm.add(column, (row * layout.row_length) as u64))
            })
            .collect();
        let expected: Vec<Val> =
            firsts.iter().map(|&first| llvm.splat(first, layout.row_length)).collect();
        let agrees = llvm.compare(IntPredicate::EQ, starts, llvm.concatenate(&expected));
        let mut conditions = vec![self.emitter.in_all_active(&self.state, agrees)];
        let mut bases = firsts;
        if let Some(Indexed { base, signed, scale, .. }) = indexed {
            // Widening the first index stands for widening each, unless they wrap.
            let span = step * layout.row_length as i64;
            let (least, greatest) =
                (if signed { i32::MIN.into() } else { 0 }, i64::from(i32::MAX) - span);
            for first in &mut bases {
                let wide = llvm.resize(*first, 64, true);
                conditions.push(llvm.compare(
                    IntPredicate::ULE,
                    llvm.sub(wide, least as u64),
                    (greatest - least) as u64,
                ));
                *first = llvm.add(base, llvm.mul(wide, u64::from(scale)));
            }
        }
        (llvm.all(conditions), Addresses::Runs { bases, stride })
    }

    /// A 64-bit address for each lane.
    fn separate(&self, addresses: &Addresses<'c>) -> Val<'c> {
        let llvm = self.llvm;
        match *addresses {
            Addresses::Runs { ref bases, stride } => {
                let length = WARP_SIZE / bases.len();
                let distances =
                    llvm.constants(64, (0..length as i64).map(|lane| (lane * stride) as u64));
                llvm.concatenate(
                    &bases
                        .iter()
                        .map(|&base| llvm.add(llvm.splat(base, length), distances))
                        .collect::<Vec<_>>(),
                )
            }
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
            (Addresses::Runs { bases, stride: 0 }, Some(host))
                if space == Space::Local && bases.len() == 1 =>
            {
                Addresses::Runs {
                    bases: vec![llvm.index(host, interleaved(within(bases[0])), 1)],
                    stride: 4,
                }
            }
            (Addresses::Runs { bases, stride }, _) if space != Space::Local => Addresses::Runs {
                bases: bases.iter().map(|&base| pointer(base)).collect(),
                stride: *stride,
            },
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
}
