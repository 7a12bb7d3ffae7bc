//! Loads, each in the cheapest way that its addresses allow.

use std::collections::HashMap;

use cleave_ptx::ir::{Access, Instruction, Op, Order, Space, WARP_SIZE};
use cleave_vm::jit::pattern::{LANE_BITS, Pattern};
use cleave_vm::jit::plan::{Addressing, MOST_BASES, Method, Shape, assured_size};
use inkwell::AtomicOrdering;
use inkwell::values::InstructionOpcode;

use super::arrange::Element;
use super::llvm::{Ty, Val, bits_of, built};
use super::ops::BlockEmitter;
use super::places::{Addresses, Linear};
use super::warp_loop::SLOT_SIZE;

/// The most bytes that each lane loads at once.
const WIDEST: usize = 32;

/// What each lane moves: `count` neighbouring elements of `bits`.
#[derive(Clone, Copy)]
pub struct Elements {
    pub bits: u32,
    pub count: usize,
    pub space: Space,
}

impl Elements {
    /// Small elements are moved as words. Also returns how many such moves it takes, a slot apart:
    /// the words of local memory are not next to each other.
    pub fn new(access: &Access, space: Space, count: usize) -> (Self, usize) {
        let size = usize::from(access.width) * count;
        let width = if space == Space::Local || access.width < 4 {
            size.min(4)
        } else {
            access.width.into()
        };
        let (count, moves) =
            if space == Space::Local { (1, size / width) } else { (size / width, 1) };
        (Self { bits: 8 * width as u32, count, space }, moves)
    }

    pub fn width(self) -> usize {
        self.bits as usize / 8
    }

    pub fn size(self) -> usize {
        self.width() * self.count
    }

    /// How many lanes in a row, from the first, lie one after another.
    pub fn run(self, pattern: Pattern) -> usize {
        1 << (0..LANE_BITS)
            .take_while(|&bit| pattern.step(bit) == (self.size() << bit) as i64)
            .count()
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
        let (llvm, (elements, moves)) = (self.llvm, Elements::new(access, addressing.space, count));
        if let Some(loaded) = self.loaded.remove(&self.index) {
            return loaded.into_iter().map(|lanes| vec![lanes]).collect();
        }
        let neighbours = if shape == Shape::Varying {
            self.neighbours(access, addressing, count)
        } else {
            Vec::new()
        };
        let together = Elements { count: elements.count * (1 + neighbours.len()), ..elements };
        self.keep_order(access, addressing);
        let loaded = self.access(access, addressing, |this, addresses| match (addresses, shape) {
            _ if !neighbours.is_empty() => this.load_lanes(addresses, together),
            (Addresses::Linear(linear), Shape::Linear(groups)) => {
                let (ty, width) = (llvm.int(8 * u32::from(access.width)), i64::from(access.width));
                let load = |pointer| match elements.space {
                    Space::Param | Space::Constant => llvm.load_invariant(ty, pointer),
                    _ => llvm.load(ty, pointer),
                };
                let of_element = |element| {
                    groups.leaders().map(move |lane| this.pointer_of(linear, lane, element * width))
                };
                (0..count as i64).flat_map(of_element).map(load).collect()
            }
            _ => (0..moves)
                .flat_map(|word| {
                    this.load_lanes(&this.displaced(addresses, word * SLOT_SIZE), elements)
                })
                .collect(),
        });
        self.keep_order(access, addressing);
        let mut loaded = self.regroup(loaded, 8 * u32::from(access.width));
        for &index in neighbours.iter().rev() {
            self.loaded.insert(index, loaded.split_off(loaded.len() - count));
        }
        let widen = |&part: &Val<'c>| llvm.resize(part, access.element_type().bits(), false);
        loaded.chunks(shape.bases().max(1)).map(|parts| parts.iter().map(widen).collect()).collect()
    }

    /// The later loads of the bytes that follow each lane's, such as a struct's other members or the
    /// rest of a thread's tile. Alone, each would load the gaps between the lanes again.
    fn neighbours(&self, access: &Access, addressing: Addressing, count: usize) -> Vec<usize> {
        let size = usize::from(access.width) * count;
        let pattern = self
            .emitter
            .operand(&self.state, access.base, access.space.address_type().class())
            .form
            .shape
            .pattern();
        let pattern = pattern.or(addressing.pattern).unwrap_or(Pattern::SCATTERED);
        let gap = pattern
            .steps
            .iter()
            .filter(|&&step| step != 0)
            .map(|step| step.unsigned_abs() as usize)
            .min();
        let most =
            gap.unwrap_or(if pattern.groups() > MOST_BASES { 16 } else { 0 }).min(WIDEST) / size;
        let is_plain = access.order == Order::Weak
            && access.width >= 4
            && addressing.space != Space::Local
            && !addressing.may_be_outside;
        // Each must have had its check, or need none.
        let is_checked = |other: Addressing| match (addressing.extent, other.extent) {
            (Some(_), Some(extent)) => extent <= assured_size(self.emitter.program, other.space),
            (own, theirs) => own == theirs,
        };
        let mut found = HashMap::new();
        for (index, Instruction { op, .. }) in self
            .instructions
            .iter()
            .enumerate()
            .skip(self.index)
            .take_while(|_| is_plain && most > 1)
        {
            match (op, self.version.ops[index].method) {
                (Op::Load { dsts, access: later }, Method::Memory(other)) => {
                    let is_alike = Access { offset: access.offset, ..*later } == *access
                        && dsts.len() == count;
                    if is_alike
                        && other.space == addressing.space
                        && !other.may_be_outside
                        && is_checked(other)
                    {
                        found.entry(later.offset).or_insert(index);
                    }
                }
                (Op::Compute { .. } | Op::Special { .. }, _) => {}
                _ => break,
            }
            if op.defs().any(|reg| Some(reg) == access.base.reg()) {
                break;
            }
        }
        let next = |place: usize| {
            found
                .get(&access.offset.wrapping_add((place * size) as i64))
                .filter(|it| !self.loaded.contains_key(it))
        };
        let mut neighbours = Vec::from_iter((1..most).map_while(next).copied());
        neighbours.truncate((1 << (neighbours.len() + 1).ilog2()) - 1);
        neighbours
    }

    /// Stops LLVM from moving or merging an access that other threads may watch. The
    /// processor itself gives loads acquire and stores release order.
    pub fn keep_order(&self, access: &Access, addressing: Addressing) {
        if access.order != Order::Weak && addressing.space == Space::Global {
            built(self.llvm.builder.build_fence(AtomicOrdering::SequentiallyConsistent, true, ""));
        }
    }

    /// The same bytes of each lane, as elements of `bits`.
    pub fn regroup(&self, elements: Vec<Val<'c>>, bits: u32) -> Vec<Val<'c>> {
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

    /// Whether a mask can choose elements of this width in one instruction.
    pub fn can_mask(&self, elements: Elements) -> bool {
        elements.bits >= 32 || self.llvm.extensions.avx512
    }

    /// The mask of a run of lanes, with a bit for each of their elements.
    pub fn run_mask(&self, first: usize, length: usize, elements: Elements) -> Val<'c> {
        let lanes = (0..length * elements.count).map(|index| first + index / elements.count);
        self.llvm.pick(self.emitter.active_lanes(&self.state), lanes)
    }

    pub fn masked(
        &self,
        name: &str,
        ty: Ty<'c>,
        pointer: Val<'c>,
        args: &[Val<'c>],
    ) -> Option<Val<'c>> {
        self.llvm.call_overloaded(&format!("masked.{name}"), &[ty, pointer.get_type()], args)
    }

    /// Returns a vector for each element.
    fn load_lanes(&self, addresses: &Addresses<'c>, elements: Elements) -> Vec<Val<'c>> {
        let llvm = self.llvm;
        if let Addresses::Linear(linear) = addresses {
            let (covered, _) = self.cover(linear.pattern, elements);
            let apart = linear.pattern.varying_bits() & !covered;
            if linear.is_readable && (elements.size() > 4 || apart.count_ones() < LANE_BITS as u32)
            {
                return self.load_linear(linear, elements);
            }
            let run = elements.run(linear.pattern);
            if run >= 8 && self.can_mask(elements) {
                let ty = llvm.vector(llvm.int(elements.bits), run * elements.count);
                let load = |first| {
                    let (pointer, mask) =
                        (self.pointer_of(linear, first, 0), self.run_mask(first, run, elements));
                    self.masked("load", ty, pointer, &[pointer, mask, ty.const_zero()])
                        .expect("it loads")
                };
                let runs = Vec::from_iter((0..WARP_SIZE).step_by(run).map(load));
                let cells =
                    (0..WARP_SIZE).map(|lane| (runs[lane / run], lane % run * elements.count));
                let cells = cells.map(|(run, start)| {
                    Vec::from_iter((start..start + elements.count).map(|at| (run, at)))
                });
                return self.deal(&Vec::from_iter(cells), &|lane| lane);
            }
        }
        if elements.count == 1 {
            return vec![self.gather(addresses, elements)];
        }
        // A gather for each element would fetch every line several times.
        if self.state.active.is_none() {
            return self.load_linear(&Linear::scattered(self.each_pointer(addresses)), elements);
        }
        let (pointer, buffer, ty) = (
            self.lane_pointers(addresses),
            llvm.scratch(),
            llvm.vector(llvm.int(elements.bits), elements.count),
        );
        // What LLVM knows to be unwritten would make poison of the idle lanes.
        self.each_lane(|lane| {
            llvm.store_volatile(
                llvm.index(buffer, lane, elements.size() as u32),
                llvm.load(ty, pointer(lane)),
            )
        });
        self.load_linear(&Linear::contiguous(buffer, elements.size()), elements)
    }

    /// No machine gathers bytes, but the aligned word around one is in the same page.
    fn gather(&self, addresses: &Addresses<'c>, elements: Elements) -> Val<'c> {
        let (llvm, mut pointers) = (self.llvm, self.all_pointers(addresses));
        let integers = llvm.cast(InstructionOpcode::PtrToInt, pointers, llvm.int(64));
        if elements.bits < 32 {
            pointers = llvm.to_pointer(llvm.and(integers, !3));
        }
        let ty = llvm.vector(llvm.int(elements.bits.max(32)), WARP_SIZE);
        let args = [pointers, self.emitter.active_lanes(&self.state), ty.const_zero()];
        let words = self.masked("gather", ty, pointers, &args).expect("it loads");
        if elements.bits >= 32 {
            return words;
        }
        let skipped = llvm.mul(llvm.and(llvm.resize(integers, 32, false), 3), 8);
        llvm.resize(llvm.lshr(words, skipped), elements.bits, false)
    }

    /// The bits of a lane's number whose steps are short enough to load across, and the bytes that
    /// they span.
    fn cover(&self, pattern: Pattern, elements: Elements) -> (u8, usize) {
        let mut bits = Vec::from_iter((0..LANE_BITS).filter(|&bit| pattern.steps[bit] != 0));
        bits.sort_by_key(|&bit| pattern.steps[bit].abs());
        let short = self.llvm.extensions.vector_bytes() / 2;
        bits.into_iter().fold((0, elements.size()), |(covered, extent), bit| {
            match pattern.steps[bit].unsigned_abs() as usize {
                step if step <= short.max(2 * extent) => (covered | 1 << bit, extent + step),
                _ => (covered, extent),
            }
        })
    }

    /// Loads what lies close together as vectors, gaps included, and deals it out to the lanes.
    fn load_linear(&self, linear: &Linear<'c>, elements: Elements) -> Vec<Val<'c>> {
        let (llvm, pattern, width) = (self.llvm, linear.pattern, elements.width());
        let (covered, extent) = self.cover(pattern, elements);
        let within =
            Pattern::new(0, |bit| if covered >> bit & 1 == 1 { pattern.step(bit) } else { 0 });
        let (least, chunk) =
            (within.span().0, (1 << extent.ilog2()).min(llvm.extensions.vector_bytes()));
        let mut chunks = HashMap::new();
        let mut element_at = |lane: usize, element: usize| {
            let byte = (within.distance(lane) - least) as usize + element * width;
            // The last chunk ends with the last byte, and so may overlap the one before.
            let (first, start) =
                (lane & !usize::from(covered), (byte / chunk * chunk).min(extent - chunk));
            let vector = *chunks.entry((first, start)).or_insert_with(|| {
                llvm.load(
                    llvm.vector(llvm.int(elements.bits), chunk / width),
                    self.pointer_of(linear, first, least + start as i64),
                )
            });
            (vector, (byte - start) / width)
        };
        let distinct = Pattern::UNIFORM.splitting(pattern.varying_bits());
        let cells = distinct
            .leaders()
            .map(|lane| Vec::from_iter((0..elements.count).map(|it| element_at(lane, it))));
        self.deal(&Vec::from_iter(cells), &|lane| distinct.group_of(lane))
    }

    /// Turns the elements of each cell into a vector for each element. It halves them until two are
    /// left, which takes the fewest shuffles.
    fn deal(&self, cells: &[Vec<Element<'c>>], cell_of: &dyn Fn(usize) -> usize) -> Vec<Val<'c>> {
        let (llvm, count) = (self.llvm, cells[0].len());
        let of_element = |element: usize| {
            Vec::from_iter((0..WARP_SIZE).map(|lane| cells[cell_of(lane)][element]))
        };
        if count == 1 {
            return vec![llvm.arrange(&of_element(0))];
        }
        if count == 2 || cells.len() * count <= 2 * llvm.native_length(bits_of(cells[0][0].0)) {
            return (0..count).map(|element| llvm.arrange_loaded(&of_element(element))).collect();
        }
        let half = |start: usize| {
            let kept = llvm.arrange_loaded(&Vec::from_iter(
                cells.iter().flat_map(|cell| &cell[start..start + count / 2]).copied(),
            ));
            let cell = |index: usize| {
                Vec::from_iter((0..count / 2).map(|element| (kept, index * count / 2 + element)))
            };
            self.deal(&Vec::from_iter((0..cells.len()).map(cell)), cell_of)
        };
        [half(0), half(count / 2)].concat()
    }
}
