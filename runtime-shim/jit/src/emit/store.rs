//! Stores, each in the cheapest way that its addresses allow. Where lanes share an address, the last
//! one's value stays.

use std::collections::BTreeMap;
use std::mem::offset_of;

use cleave_base::x86_64::CACHE_LINE;
use cleave_ptx::ir::{Access, Operand, Space, WARP_SIZE};
use cleave_vm::jit::frame::Frame;
use cleave_vm::jit::pattern::Pattern;
use cleave_vm::jit::plan::Addressing;
use inkwell::values::InstructionOpcode;

use super::llvm::Val;
use super::load::Elements;
use super::ops::BlockEmitter;
use super::places::{Addresses, Linear};
use super::warp_loop::SLOT_SIZE;

impl<'c> BlockEmitter<'_, 'c, '_> {
    pub fn store(&mut self, access: &Access, addressing: Addressing, values: &[Operand]) {
        let (llvm, (elements, _)) =
            (self.llvm, Elements::new(access, addressing.space, values.len()));
        let read = |&value| self.emitter.read(&self.state, value, access.element_type().class());
        let narrow = |lanes| llvm.resize(lanes, 8 * u32::from(access.width), false);
        let lanes = self.regroup(values.iter().map(read).map(narrow).collect(), elements.bits);
        self.keep_order(access, addressing);
        self.access(access, addressing, |this, addresses| {
            if let (true, Addresses::Linear(linear)) = (addressing.may_stream, addresses) {
                return this.store_or_stream(linear, &lanes, elements, addressing.prefetches);
            }
            for (word, lanes) in lanes.chunks(elements.count).enumerate() {
                this.store_lanes(&this.displaced(addresses, word * SLOT_SIZE), lanes, elements);
            }
            Vec::new()
        });
        self.keep_order(access, addressing);
    }

    /// Whole lines can bypass the caches, which saves reading them first. The device says when.
    fn store_or_stream(
        &self,
        linear: &Linear<'c>,
        values: &[Val<'c>],
        elements: Elements,
        prefetches: bool,
    ) -> Vec<Val<'c>> {
        let (llvm, frame, run) =
            (self.llvm, self.emitter.warps.frame, elements.run(linear.pattern));
        let through_caches = || {
            if prefetches {
                self.prefetch(linear);
            }
            self.store_lanes(&Addresses::Linear(linear.clone()), values, elements);
            Vec::new()
        };
        if run * elements.size() < CACHE_LINE {
            return through_caches();
        }
        let pointers = Vec::from_iter(
            (0..WARP_SIZE).step_by(run).map(|first| self.pointer_of(linear, first, 0)),
        );
        let is_aligned = |&pointer| {
            llvm.is_zero(llvm.and(
                llvm.cast(InstructionOpcode::PtrToInt, pointer, llvm.int(64)),
                CACHE_LINE as u64 - 1,
            ))
        };
        let streams =
            llvm.load_invariant(llvm.int(32), llvm.offset(frame, offset_of!(Frame, streams)));
        let past_caches = || {
            for (&pointer, first) in pointers.iter().zip((0..).step_by(run)) {
                llvm.store_past_caches(pointer, self.interleaved(values, first..first + run));
            }
            Vec::new()
        };
        llvm.choose(
            llvm.all(pointers.iter().map(is_aligned).chain([llvm.not(llvm.is_zero(streams))])),
            None,
            past_caches,
            || {
                let stored = llvm.offset(frame, offset_of!(Frame, stored));
                llvm.store(
                    stored,
                    llvm.add(llvm.load(llvm.int(32), stored), (WARP_SIZE * elements.size()) as u64),
                );
                through_caches()
            },
        )
    }

    fn store_lanes(&self, addresses: &Addresses<'c>, values: &[Val<'c>], elements: Elements) {
        let (llvm, is_full) = (self.llvm, self.state.active.is_none());
        let can_scatter = llvm.extensions.avx512 && elements.bits >= 32 && elements.count == 1;
        match addresses {
            Addresses::Linear(linear)
                if is_full && (!can_scatter || runs(linear.pattern, elements).len() <= 16) =>
            {
                self.store_linear(linear, values, elements)
            }
            Addresses::Linear(linear)
                if elements.run(linear.pattern) >= 8
                    && (self.can_mask(elements) || self.can_blend(linear, elements)) =>
            {
                self.store_masked(linear, values, elements)
            }
            _ if is_full && elements.count > 1 => self.store_linear(
                &Linear::scattered(self.each_pointer(addresses)),
                values,
                elements,
            ),
            // A uniform address mostly has one active lane.
            _ if can_scatter
                && !matches!(
                    addresses,
                    Addresses::Linear(Linear { pattern: Pattern::UNIFORM, .. })
                ) =>
            {
                let (pointers, mask) =
                    (self.all_pointers(addresses), self.emitter.active_lanes(&self.state));
                self.masked(
                    "scatter",
                    values[0].get_type(),
                    pointers,
                    &[values[0], pointers, mask],
                );
            }
            _ => {
                let (pointer, buffer) = (self.lane_pointers(addresses), llvm.scratch());
                llvm.store(buffer, self.interleaved(values, 0..WARP_SIZE));
                let ty = llvm.vector(llvm.int(elements.bits), elements.count);
                self.each_lane(|lane| {
                    llvm.store(
                        pointer(lane),
                        llvm.load(ty, llvm.index(buffer, lane, elements.size() as u32)),
                    )
                });
            }
        }
    }

    /// The elements of these lanes, lane after lane.
    fn interleaved(&self, values: &[Val<'c>], lanes: impl Iterator<Item = usize>) -> Val<'c> {
        let mut elements =
            Vec::from_iter(lanes.flat_map(|lane| values.iter().map(move |&value| (value, lane))));
        if values.len() > 1 {
            elements.iter_mut().for_each(|element| *element = self.llvm.origin(*element));
        }
        elements.resize(elements.len().next_power_of_two(), elements[0]);
        self.llvm.arrange(&elements)
    }

    fn store_linear(&self, linear: &Linear<'c>, values: &[Val<'c>], elements: Elements) {
        let (llvm, runs) = (self.llvm, runs(linear.pattern, elements));
        let (all, mut start) = (self.interleaved(values, runs.iter().flatten().copied()), 0);
        for run in runs {
            let end = start + run.len() * elements.count;
            llvm.store(self.pointer_of(linear, run[0], 0), llvm.pick(all, start..end));
            start = end;
        }
    }

    /// Whether a whole run may be read and written back. That is much quicker than a masked store on
    /// some processors with AVX2.
    fn can_blend(&self, linear: &Linear<'c>, elements: Elements) -> bool {
        matches!(elements.space, Space::Shared | Space::Local)
            && linear.is_readable
            && !self.llvm.extensions.avx512
    }

    fn store_masked(&self, linear: &Linear<'c>, values: &[Val<'c>], elements: Elements) {
        let (llvm, run) = (self.llvm, elements.run(linear.pattern));
        for first in (0..WARP_SIZE).step_by(run) {
            let (pointer, mask) =
                (self.pointer_of(linear, first, 0), self.run_mask(first, run, elements));
            let values = self.interleaved(values, first..first + run);
            match self.can_blend(linear, elements) {
                true => llvm.store(
                    pointer,
                    llvm.select(mask, values, llvm.load(values.get_type(), pointer)),
                ),
                false => {
                    _ = self.masked("store", values.get_type(), pointer, &[values, pointer, mask])
                }
            }
        }
    }
}

/// The lanes whose values stay, as runs that lie one after another, in an order to store them in.
fn runs(pattern: Pattern, elements: Elements) -> Vec<Vec<usize>> {
    let place = |lane: usize| (pattern.group_of(lane), pattern.distance(lane));
    let mut lanes = Vec::from_iter(
        (0..WARP_SIZE).map(|lane| (place(lane), lane)).collect::<BTreeMap<_, _>>().into_values(),
    );
    // Groups may overlap.
    if pattern.groups() > 1 {
        lanes.sort_unstable();
    }
    let follows =
        |&a: &usize, &b: &usize| (place(a).0, place(a).1 + elements.size() as i64) == place(b);
    lanes.chunk_by(follows).map(<[usize]>::to_vec).collect()
}
