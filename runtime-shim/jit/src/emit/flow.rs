//! Block versions and the edges between them.

use std::mem::offset_of;

use cleave_ptx::ir::{Barrier, BlockId, Class, Operand, WARP_SIZE};
use cleave_vm::jit::frame::{ARRIVED, Callbacks, ELSEWHERE, Frame, START};
use cleave_vm::jit::plan::{Event, Exit, Flow, Lanes, Test, Version, VersionId};
use inkwell::IntPredicate;
use inkwell::values::PhiValue;

use super::Emitter;
use super::llvm::{Label, Val, built};
use super::ops::BlockEmitter;
use super::value::{Hint, State};

/// A version's first LLVM block.
pub struct Target<'c, 'p> {
    version: &'p Version,
    label: Label<'c>,
    /// The masks, and then the parts of each register that is not stored.
    phis: Vec<PhiValue<'c>>,
    state: State<'c>,
    usual_entry: Option<u32>,
}

impl<'c, 'p> Emitter<'c, 'p> {
    pub fn declare(&self, id: VersionId, version: &'p Version) -> Target<'c, 'p> {
        let label = self.llvm.label(&format!("{id}.{}", version.block));
        self.llvm.within(label, || {
            let mut phis = Vec::new();
            let mut phi = |ty| {
                phis.push(self.llvm.phi(ty));
                phis[phis.len() - 1].as_basic_value()
            };
            let mut state = self.state_at_home(&version.assumptions, |_| phi(self.llvm.int(32)));
            let mut carried = Vec::new();
            for (&reg, &form) in
                version.assumptions.registers.iter().filter(|(_, form)| !form.stored)
            {
                let types = self.part_types(self.program[reg].class, form.shape);
                carried.push((reg, form, types.into_iter().map(&mut phi).collect()));
            }
            for (reg, form, parts) in carried {
                state.registers.insert(reg, self.unpacked(self.program[reg].class, form, parts));
            }
            Target { version, label, phis, state, usual_entry: None }
        })
    }

    pub fn prepare_entries(&mut self) {
        let resumed = self
            .part
            .versions
            .iter()
            .filter(|(_, version)| version.is_entry)
            .map(|(id, _)| id.0 + 1);
        let entries = resumed.chain(self.part.start.as_ref().map(|_| START));
        self.entries = entries.map(|entry| (entry, self.llvm.label("enter"))).collect();
        for (id, entry) in self.part.usual_entries() {
            self.targets.get_mut(&id).expect("it is in this part").usual_entry = Some(entry);
        }
    }

    /// Sends the running warp to its entry.
    pub fn dispatch(&self) {
        let (llvm, elsewhere) = (&self.llvm, self.llvm.label("elsewhere"));
        llvm.place(self.warps.dispatch);
        self.warps.locate(llvm);
        let case =
            |(&entry, &label): (&u32, _)| (llvm.constant(32, entry.into()).into_int_value(), label);
        let entry = llvm.load(llvm.int(32), self.warps.entry(llvm)).into_int_value();
        built(llvm.builder.build_switch(
            entry,
            elsewhere,
            &Vec::from_iter(self.entries.iter().map(case)),
        ));
        llvm.within(elsewhere, || self.warps.leave(llvm, ELSEWHERE));
        for (&entry, &label) in &self.entries {
            llvm.place(label);
            self.warps.begin(llvm);
            match entry.checked_sub(1).map(|id| &self.targets[&VersionId(id)]) {
                Some(target) => self.goto(&self.load_state(&target.version.assumptions), target),
                None => self.start(self.part.start.as_ref().expect("it has the entry")),
            }
        }
    }

    /// Ends the warp's turn.
    fn pass_on(&self, mask: Option<usize>) {
        let likely = self.usual_entry.get().map(|entry| (entry, self.entries[&entry]));
        self.warps.pass_on(&self.llvm, mask, likely);
    }

    fn start(&self, start: &Flow) {
        let (llvm, threads) = (&self.llvm, self.setting.layout.threads());
        let (whole_warps, rest) = (threads / WARP_SIZE as u32, threads % WARP_SIZE as u32);
        let active = (rest != 0).then(|| {
            let is_whole =
                llvm.compare(IntPredicate::ULT, self.warps.number(), u64::from(whole_warps));
            llvm.select(is_whole, llvm.constant(32, u64::MAX), (1 << rest) - 1)
        });
        self.flow(
            State { registers: Default::default(), active, waiting: Default::default() },
            start,
            None,
        );
    }

    pub fn version(&self, target: &Target<'c, 'p>) {
        let llvm = &self.llvm;
        llvm.place(target.label);
        self.warps.locate(llvm);
        self.usual_entry.set(target.usual_entry);
        let cost = target.version.ops.len() as u64 + 1;
        llvm.store(self.warps.fuel, llvm.sub(llvm.load(llvm.int(64), self.warps.fuel), cost));
        let state = BlockEmitter::new(self, target.version, target.state.clone()).emit();
        self.flow(state, &target.version.flow, None);
    }

    /// `split` is the lanes that take the block's branch and those that do not.
    fn flow(&self, mut state: State<'c>, flow: &Flow, split: Option<[Val<'c>; 2]>) {
        let llvm = &self.llvm;
        let mask_of = |state: &State<'c>, lanes: Lanes| match (lanes, split) {
            (Lanes::None, _) => llvm.constant(32, 0),
            (Lanes::Taken, Some([taken, _])) => taken,
            (Lanes::NotTaken, Some([_, others])) => others,
            _ => self.active_mask(state),
        };
        match flow {
            Flow::Report(event, then) => {
                match *event {
                    Event::Branch(block, taken) => {
                        let block = llvm.constant(32, block.0.into());
                        let args = [block, self.active_mask(&state), mask_of(&state, taken)];
                        self.warps.call(llvm, offset_of!(Callbacks, report_branch), &args)
                    }
                    Event::Exit(lanes) => self.warps.call(
                        llvm,
                        offset_of!(Callbacks, report_exit),
                        &[mask_of(&state, lanes)],
                    ),
                };
                self.flow(state, then, split);
            }
            Flow::Branch { condition, all_or_none, some } => {
                self.branch(state, *condition, all_or_none.as_deref(), some.as_deref());
            }
            Flow::Park { block, lanes, then } => {
                let parked = mask_of(&state, *lanes);
                let all = state.waiting.get(block).map_or(parked, |&there| llvm.or(there, parked));
                state.waiting.insert(*block, all);
                self.flow(state, then, split);
            }
            Flow::Resume { block, then, otherwise } => {
                let lanes = state.waiting.remove(block).expect("the plan resumes only what waits");
                state.active = Some(lanes);
                match otherwise {
                    Some(otherwise) => self
                        .either(llvm.is_zero(lanes), [(state.clone(), otherwise), (state, then)]),
                    None => self.flow(state, then, None),
                }
            }
            Flow::If { test, then, otherwise } => {
                let (holds, mut passed) = (self.test(&state, *test), state.clone());
                if let Test::Full | Test::Alone = test {
                    passed.waiting.clear();
                }
                passed.active.take_if(|_| matches!(test, Test::Full));
                self.either(holds, [(passed, then), (state, otherwise)]);
            }
            Flow::Goto(id) if self.targets.contains_key(id) => {
                self.goto(&self.entering(state, *id), &self.targets[id])
            }
            Flow::Goto(id) => {
                self.suspend(state, *id);
                self.warps.leave(llvm, ELSEWHERE);
            }
            Flow::Yield(id) => {
                self.suspend(state, *id);
                self.pass_on(Some(offset_of!(Frame, ready)));
            }
            Flow::Barrier(id) => {
                self.suspend(state, *id);
                self.pass_on(None);
            }
            Flow::Arrive(block, barrier, id) => {
                self.describe_arrival(&state, *block, barrier);
                self.suspend(state, *id);
                self.warps.leave(llvm, ARRIVED);
            }
            Flow::Leave(exit) => self.leave(&state, exit),
            Flow::Finish => self.pass_on(Some(offset_of!(Frame, live))),
        }
    }

    /// Leaves the warp in memory, to go on in this version.
    fn suspend(&self, state: State<'c>, id: VersionId) {
        self.store_state(&self.entering(state, id), self.part.assumptions(id));
        self.llvm.store(self.warps.entry(&self.llvm), self.llvm.constant(32, (id.0 + 1).into()));
    }

    fn describe_arrival(&self, state: &State<'c>, block: BlockId, barrier: &Barrier) {
        let (llvm, active) = (&self.llvm, self.active_mask(state));
        let in_first_lane = |operand| {
            llvm.extract(self.read(state, operand, Class::B32), llvm.count_zeros("cttz", active))
        };
        let vote = self.operand(state, barrier.vote.unwrap_or(Operand::ZERO), Class::Pred);
        let words = [
            llvm.constant(32, block.0.into()),
            in_first_lane(barrier.name),
            in_first_lane(barrier.threads.unwrap_or(Operand::ZERO)),
            llvm.call("ctpop", &[llvm.and(self.mask(&vote), active)]),
            active,
        ];
        for (index, word) in words.into_iter().enumerate() {
            llvm.store(llvm.offset(self.warps.frame, offset_of!(Frame, arrival) + 4 * index), word);
        }
    }

    /// Drops the registers that are dead on this edge. The version may hold them, for lanes that
    /// wait only when it is entered by another edge, and in a shape that stale values do not have.
    fn entering(&self, mut state: State<'c>, version: VersionId) -> State<'c> {
        let blocks = || state.waiting.keys().copied().chain([version.block()]);
        state.registers.retain(|reg, _| {
            blocks().any(|block| self.program[block].live_in.binary_search(reg).is_ok())
        });
        state
    }

    fn test(&self, state: &State<'c>, test: Test) -> Val<'c> {
        let llvm = &self.llvm;
        match test {
            Test::Full => llvm.compare(IntPredicate::EQ, self.active_mask(state), u64::MAX),
            Test::Alone => llvm.is_zero(self.waiting_mask(state)),
            Test::HasFuel => {
                llvm.compare(IntPredicate::SGT, llvm.load(llvm.int(64), self.warps.fuel), 0)
            }
            Test::MayPoll => {
                let left = llvm.sub(llvm.load(llvm.int(32), self.warps.polls), 1);
                llvm.store(self.warps.polls, left);
                llvm.not(llvm.is_zero(left))
            }
        }
    }

    fn either(&self, condition: Val<'c>, ways: [(State<'c>, &Flow); 2]) {
        let likely = likelihood(ways[0].1, ways[1].1);
        let [then, otherwise] = ways.map(|(state, flow)| self.outlined(state, flow, None));
        self.llvm.branch(condition, then, otherwise, likely);
    }

    /// Emits a flow into a new block.
    fn outlined(&self, state: State<'c>, flow: &Flow, split: Option<[Val<'c>; 2]>) -> Label<'c> {
        let label = self.llvm.label("edge");
        self.llvm.within(label, || self.flow(state, flow, split));
        label
    }

    fn branch(
        &self,
        state: State<'c>,
        condition: Operand,
        all_or_none: Option<&[Flow; 2]>,
        some: Option<&Flow>,
    ) {
        let (llvm, condition) = (&self.llvm, self.operand(&state, condition, Class::Pred));
        let split = || {
            let taken = llvm.and(self.mask(&condition), self.active_mask(&state));
            [taken, llvm.xor(taken, self.active_mask(&state))]
        };
        let (ways, some) = match (all_or_none, some) {
            (Some(ways), Some(some)) => (ways, some),
            (Some([then, otherwise]), None) => {
                return self.either(
                    self.in_lane(&condition, 0),
                    [(state.clone(), then), (state, otherwise)],
                );
            }
            (None, some) => {
                return self.flow(state.clone(), some.expect("a branch has a way"), Some(split()));
            }
        };
        let labels = ways.each_ref().map(|way| self.outlined(state.clone(), way, None));
        let try_each = |conditions: [Val<'c>; 2]| {
            // The way that has been seen is tried first.
            for way in if is_exit(&ways[0]) { [1, 0] } else { [0, 1] } {
                let next = llvm.label("mixed");
                let likely =
                    likelihood(&ways[way], if is_exit(some) { &ways[1 - way] } else { some });
                llvm.branch(conditions[way], labels[way], next, likely);
                llvm.place(next);
            }
        };
        if let Some(Hint::Verdict { all, none }) = condition.hint {
            try_each([all, none]);
        }
        let [taken, others] = split();
        try_each([llvm.is_zero(others), llvm.is_zero(taken)]);
        self.flow(state.clone(), some, Some([taken, others]));
    }

    fn goto(&self, state: &State<'c>, target: &Target<'c, 'p>) {
        let assumptions = &target.version.assumptions;
        let mut values: Vec<Val> =
            self.masks_for(state, assumptions).into_iter().map(|(_, mask)| mask).collect();
        for (&reg, &form) in &assumptions.registers {
            match form.stored {
                true => self.store_home(state, reg, form),
                false => values.extend(self.packed(state, reg, form)),
            }
        }
        target.phis.iter().zip(values).for_each(|(&phi, value)| self.llvm.feed(phi, value));
        self.llvm.jump(target.label);
    }

    pub fn leave(&self, state: &State<'c>, exit: &Exit) {
        self.store_state(state, &exit.assumptions);
        self.warps.leave(&self.llvm, self.exit_numbers[&std::ptr::from_ref(exit)] as u32);
    }
}

fn is_exit(flow: &Flow) -> bool {
    matches!(flow, Flow::Leave(_))
}

/// Whether the first flow is much likelier than the second, or much less, if either.
fn likelihood(first: &Flow, second: &Flow) -> Option<bool> {
    (is_exit(first) != is_exit(second)).then(|| is_exit(second))
}
