//! Loads and stores, each in the cheapest way that its addresses allow.

use cleave_ptx::ir::{Access, Operand, Order, Space, WARP_SIZE};
use cleave_vm::jit::plan::{Addressing, Shape};
use inkwell::AtomicOrdering;
use inkwell::values::InstructionOpcode;

use super::address::Addresses;
use super::llvm::{Ty, Val, bits_of, built};
use super::ops::BlockEmitter;
use super::value::Indexed;
use super::warp_loop::SLOT_SIZE;

/// Up to this stride in elements, loading the gaps too and dropping them beats a gather.
const WIDEST_SKIP: i64 = 4;

/// What each lane moves: `count` elements of `bits`, `spacing` bytes apart.
#[derive(Clone, Copy)]
struct Elements {
    bits: u32,
    count: usize,
    spacing: usize,
    space: Space,
}

impl Elements {
    /// Local memory is moved by words, since they are not next to each other.
    fn new(access: &Access, space: Space, count: usize) -> Self {
        let width = usize::from(access.width);
        match space {
            Space::Local if width * count >= 4 => {
                Self { bits: 32, count: width * count / 4, spacing: SLOT_SIZE, space }
            }
            _ => Self { bits: 8 * width as u32, count, spacing: width, space },
        }
    }

    fn width(&self) -> i64 {
        i64::from(self.bits / 8)
    }

    /// Whether the whole of a run may be read and written back, whatever the mask.
    fn is_private(&self) -> bool {
        matches!(self.space, Space::Shared | Space::Local)
    }
}

impl<'c> BlockEmitter<'_, 'c, '_> {
    /// Returns the parts of each result.
    pub fn load(
        &mut self,
        access: &Access,
        addressing: Addressing,
        count: usize,
        shape: Shape,
    ) -> Vec<Vec<Val<'c>>> {
        let (llvm, elements) = (self.llvm, Elements::new(access, addressing.space, count));
        let bases = shape.bases(self.emitter.layout);
        self.keep_order(access, addressing);
        let loaded = self.access(access, addressing, count, |this, addresses| {
            let each = (0..elements.count)
                .map(|element| this.displaced(addresses, element * elements.spacing));
            match addresses {
                _ if bases > 0 => {
                    each.flat_map(|addresses| this.load_scalars(&addresses, elements)).collect()
                }
                Addresses::Runs { bases, stride } if this.can_load_whole(*stride, elements) => {
                    this.load_whole(bases, *stride, elements)
                }
                _ => each.map(|addresses| this.load_lanes(&addresses, elements)).collect(),
            }
        });
        self.keep_order(access, addressing);
        let loaded = self.regroup(loaded, 8 * u32::from(access.width));
        let widen = |&part: &Val<'c>| llvm.resize(part, access.element_type().bits(), false);
        loaded.chunks(bases.max(1)).map(|parts| parts.iter().map(widen).collect()).collect()
    }

    pub fn store(&mut self, access: &Access, addressing: Addressing, values: &[Operand]) {
        let (emitter, llvm, elements) =
            (self.emitter, self.llvm, Elements::new(access, addressing.space, values.len()));
        let read = |&value| emitter.read(&self.state, value, access.element_type().class());
        let narrow = |lanes| llvm.resize(lanes, 8 * u32::from(access.width), false);
        let lanes = self.regroup(values.iter().map(read).map(narrow).collect(), elements.bits);
        self.keep_order(access, addressing);
        self.access(access, addressing, values.len(), |this, addresses| {
            this.store_lanes(addresses, &lanes, elements);
            Vec::new()
        });
        self.keep_order(access, addressing);
    }

    /// Stops LLVM from moving or merging an access that other threads may watch. The
    /// processor itself gives loads acquire and stores release order.
    pub fn keep_order(&self, access: &Access, addressing: Addressing) {
        if access.order != Order::Weak && addressing.space == Space::Global {
            built(self.llvm.builder.build_fence(AtomicOrdering::SequentiallyConsistent, true, ""));
        }
    }

    /// The same bytes of each lane, as elements of `bits`.
    fn regroup(&self, elements: Vec<Val<'c>>, bits: u32) -> Vec<Val<'c>> {
        let (llvm, have) = (self.llvm, bits_of(elements[0]));
        if have >= bits {
            let pieces = |whole| {
                (0..have / bits).map(move |piece| {
                    llvm.resize(llvm.lshr(whole, u64::from(piece * bits)), bits, false)
                })
            };
            return elements.into_iter().flat_map(pieces).collect();
        }
        let join = |pieces: &[Val<'c>]| {
            let placed = (0..).zip(pieces).map(|(index, &piece)| {
                llvm.shl(llvm.resize(piece, bits, false), u64::from(index * have))
            });
            placed.reduce(|whole, piece| llvm.or(whole, piece))
        };
        elements.chunks((bits / have) as usize).filter_map(join).collect()
    }

    fn displaced(&self, addresses: &Addresses<'c>, bytes: usize) -> Addresses<'c> {
        let llvm = self.llvm;
        match *addresses {
            Addresses::Runs { ref bases, stride } => Addresses::Runs {
                bases: bases.iter().map(|&base| llvm.offset(base, bytes)).collect(),
                stride,
            },
            Addresses::Indexed(indexed) => {
                Addresses::Indexed(Indexed { base: llvm.offset(indexed.base, bytes), ..indexed })
            }
            Addresses::Separate(pointers) => Addresses::Separate(
                llvm.to_pointer(llvm.add(self.to_integers(pointers), bytes as u64)),
            ),
        }
    }

    fn to_integers(&self, pointers: Val<'c>) -> Val<'c> {
        self.llvm.cast(InstructionOpcode::PtrToInt, pointers, self.llvm.int(64))
    }

    /// A run with no active lane was not checked, so it is pointed at memory that does no harm.
    fn safe_base(&self, bases: &[Val<'c>], run: usize) -> Val<'c> {
        match self.run_mask(run, bases.len()).filter(|_| bases.len() > 1) {
            Some(mask) => self.llvm.select(
                self.llvm.is_zero(mask),
                self.emitter.warps.harmless(self.llvm),
                bases[run],
            ),
            None => bases[run],
        }
    }

    /// One value for each run, whose lanes share an address.
    fn load_scalars(&self, addresses: &Addresses<'c>, elements: Elements) -> Vec<Val<'c>> {
        let (llvm, Addresses::Runs { bases, .. }) = (self.llvm, addresses) else {
            unreachable!("they are regular")
        };
        let load = |run| match elements.space {
            Space::Param | Space::Constant => {
                llvm.load_invariant(llvm.int(elements.bits), self.safe_base(bases, run))
            }
            _ => llvm.load(llvm.int(elements.bits), self.safe_base(bases, run)),
        };
        (0..bases.len()).map(load).collect()
    }

    fn can_load_whole(&self, stride: i64, elements: Elements) -> bool {
        let widest = elements.width() * WIDEST_SKIP.max(elements.count as i64);
        let is_dense = elements.spacing as i64 == elements.width() || elements.count == 1;
        let can_mask = elements.bits >= 32 && stride == elements.width() * elements.count as i64;
        is_dense
            && (1..=widest).contains(&stride)
            && (self.state.active.is_none() || elements.is_private() || can_mask)
    }

    /// Loads each run as one vector, and deals its elements out to the lanes.
    fn load_whole(&self, bases: &[Val<'c>], stride: i64, elements: Elements) -> Vec<Val<'c>> {
        let (llvm, length, step) =
            (self.llvm, WARP_SIZE / bases.len(), (stride / elements.width()) as usize);
        let ty = llvm.vector(llvm.int(elements.bits), (length - 1) * step + elements.count);
        let load = |run| match self.run_lanes(run, length, step).filter(|_| !elements.is_private())
        {
            Some(mask) => self
                .masked("load", ty, bases[run], &[bases[run], mask, ty.const_zero()])
                .expect("it loads"),
            None => llvm.load(ty, self.safe_base(bases, run)),
        };
        let runs: Vec<Val> = (0..bases.len()).map(load).collect();
        let deal = |element| {
            let picked = runs
                .iter()
                .map(|&run| llvm.pick(run, (0..length).map(|lane| lane * step + element)));
            llvm.concatenate(&picked.collect::<Vec<_>>())
        };
        (0..elements.count).map(deal).collect()
    }

    /// The mask of one run with each lane's bit `repeats` times; `None` if it is full.
    fn run_lanes(&self, run: usize, length: usize, repeats: usize) -> Option<Val<'c>> {
        let lanes = (0..length * repeats).map(|index| run * length + index / repeats);
        self.state.active.map(|_| self.llvm.pick(self.emitter.active_lanes(&self.state), lanes))
    }

    fn masked(
        &self,
        name: &str,
        ty: Ty<'c>,
        pointer: Val<'c>,
        args: &[Val<'c>],
    ) -> Option<Val<'c>> {
        self.llvm.call_overloaded(&format!("masked.{name}"), &[ty, pointer.get_type()], args)
    }

    /// Loads one element for each lane.
    fn load_lanes(&self, addresses: &Addresses<'c>, elements: Elements) -> Val<'c> {
        let (llvm, single) = (self.llvm, Elements { count: 1, ..elements });
        match *addresses {
            Addresses::Runs { ref bases, stride: 0 } => {
                let scalars = self.load_scalars(addresses, elements).into_iter();
                llvm.concatenate(
                    &scalars
                        .map(|scalar| llvm.splat(scalar, WARP_SIZE / bases.len()))
                        .collect::<Vec<_>>(),
                )
            }
            Addresses::Runs { ref bases, stride } if self.can_load_whole(stride, single) => {
                self.load_whole(bases, stride, single)[0]
            }
            _ if elements.bits >= 32 => {
                let (ty, pointers) =
                    (llvm.vector(llvm.int(elements.bits), WARP_SIZE), self.all_pointers(addresses));
                let args = [pointers, self.emitter.active_lanes(&self.state), ty.const_zero()];
                self.masked("gather", ty, pointers, &args).expect("it loads")
            }
            // No machine gathers bytes.
            _ => {
                let (pointer, results, ty) =
                    (self.lane_pointers(addresses), llvm.scratch(), llvm.int(elements.bits));
                llvm.store(results, llvm.constants(32, [0; WARP_SIZE]));
                self.each_lane(|lane| {
                    llvm.store(
                        llvm.index(results, lane, 4),
                        llvm.resize(llvm.load(ty, pointer(lane)), 32, false),
                    )
                });
                llvm.resize(
                    llvm.load(llvm.vector(llvm.int(32), WARP_SIZE), results),
                    elements.bits,
                    false,
                )
            }
        }
    }

    pub fn all_pointers(&self, addresses: &Addresses<'c>) -> Val<'c> {
        let llvm = self.llvm;
        match *addresses {
            Addresses::Runs { ref bases, stride } => {
                let distances = llvm.constants(
                    32,
                    (0..(WARP_SIZE / bases.len()) as i64).map(|lane| (lane * stride) as u64),
                );
                llvm.concatenate(
                    &bases.iter().map(|&base| llvm.index(base, distances, 1)).collect::<Vec<_>>(),
                )
            }
            Addresses::Indexed(Indexed { base, index, scale, .. }) => {
                llvm.index(base, index, scale)
            }
            Addresses::Separate(pointers) => pointers,
        }
    }

    fn store_lanes(&self, addresses: &Addresses<'c>, lanes: &[Val<'c>], elements: Elements) {
        let (llvm, size) = (self.llvm, elements.width() * elements.count as i64);
        let can_mask = self.state.active.is_none() || elements.is_private() || elements.bits >= 32;
        match *addresses {
            Addresses::Runs { .. }
                if elements.spacing as i64 != elements.width() && elements.count > 1 =>
            {
                for (element, lanes) in lanes.chunks(1).enumerate() {
                    let addresses = self.displaced(addresses, element * elements.spacing);
                    self.store_lanes(&addresses, lanes, Elements { count: 1, ..elements });
                }
            }
            Addresses::Runs { ref bases, stride } if stride == size && can_mask => {
                self.store_whole(bases, lanes, elements)
            }
            Addresses::Runs { ref bases, stride } if self.state.active.is_none() => {
                let length = WARP_SIZE / bases.len();
                // Where a run's lanes share an address, the last one's value stays.
                for lane in (0..WARP_SIZE).filter(|lane| stride != 0 || lane % length == length - 1)
                {
                    let pointer = llvm
                        .offset(bases[lane / length], ((lane % length) as i64 * stride) as usize);
                    let value =
                        |&lanes: &Val<'c>| llvm.extract(lanes, llvm.constant(32, lane as u64));
                    self.store_elements(pointer, lanes.iter().map(value), elements);
                }
            }
            _ => {
                let pointer = self.lane_pointers(addresses);
                let values: Vec<_> = lanes.iter().map(|&lanes| llvm.lane_values(lanes)).collect();
                self.each_lane(|lane| {
                    self.store_elements(
                        pointer(lane),
                        values.iter().map(|value| value(lane)),
                        elements,
                    )
                });
            }
        }
    }

    fn store_elements(
        &self,
        pointer: Val<'c>,
        values: impl Iterator<Item = Val<'c>>,
        elements: Elements,
    ) {
        for (element, value) in values.enumerate() {
            self.llvm.store(self.llvm.offset(pointer, element * elements.spacing), value);
        }
    }

    fn store_whole(&self, bases: &[Val<'c>], lanes: &[Val<'c>], elements: Elements) {
        let (llvm, length, count) = (self.llvm, WARP_SIZE / bases.len(), elements.count);
        let all = llvm.concatenate(lanes);
        for run in 0..bases.len() {
            let values = llvm.pick(
                all,
                (0..length * count)
                    .map(|index| index % count * WARP_SIZE + run * length + index / count),
            );
            match self.run_lanes(run, length, count) {
                None => llvm.store(bases[run], values),
                // Blending is much quicker than a masked store on some processors.
                Some(mask) if elements.is_private() => {
                    let base = self.safe_base(bases, run);
                    llvm.store(base, llvm.select(mask, values, llvm.load(values.get_type(), base)));
                }
                Some(mask) => {
                    _ = self.masked(
                        "store",
                        values.get_type(),
                        bases[run],
                        &[values, bases[run], mask],
                    )
                }
            }
        }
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
        let mask = llvm.resize(self.emitter.active_mask(&self.state), 64, false);
        llvm.repeat([initial, mask], |[carried, mask]| {
            let carried = body(carried, llvm.count_zeros("cttz", mask));
            let rest = llvm.and(mask, llvm.sub(mask, 1));
            (llvm.not(llvm.is_zero(rest)), [carried, rest])
        })[0]
    }

    /// Returns what gives one lane's pointer.
    pub fn lane_pointers(&self, addresses: &Addresses<'c>) -> Box<dyn Fn(Val<'c>) -> Val<'c> + '_> {
        let llvm = self.llvm;
        match *addresses {
            Addresses::Runs { ref bases, stride } if bases.len() == 1 => {
                let base = bases[0];
                Box::new(move |lane| llvm.index(base, llvm.mul(lane, stride as u64), 1))
            }
            Addresses::Indexed(Indexed { base, index, scale, .. }) => {
                let index = llvm.lane_values(index);
                Box::new(move |lane| llvm.index(base, index(lane), scale))
            }
            _ => llvm.lane_values(self.all_pointers(addresses)),
        }
    }
}
