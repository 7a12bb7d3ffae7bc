//! Passes marks on to the observer, the tally or the debugger.

use cleave_ptx::ir::{Mark, Operand, WARP_SIZE};

use super::{Executor, Surroundings};
use crate::debug::Thread;
use crate::lanes::members;

impl Executor<'_> {
    pub(super) fn mark(&mut self, mark: Mark, argument: Operand) {
        if let Mark::Instruction(work) = mark {
            self.notify(self.active, |observer, _, site| {
                observer.instruction(site, work, argument)
            });
            return;
        }
        if mark == Mark::Line {
            let key = self.registers.read_raw(argument)[self.active.trailing_zeros() as usize];
            return self.around.grid.resources.tally.count(key, self.active.count_ones());
        }
        let Surroundings { grid, block, rank, warp, ref mut local, ref mut commons } = self.around;
        let (arguments, shared) = (self.registers.read_raw(argument), commons.hosts()(rank));
        let Some(debugger) = &commons.debugger else { return };
        let mut thread = Thread { grid, block, number: 0, shared, local };
        // The debugger still has the thread at the place of which the observer spoke.
        if let Some(lane) = commons.observer.as_mut().and_then(|it| it.take_culprit(warp)) {
            thread.number = warp * WARP_SIZE + lane;
            debugger.halt(&mut thread);
        }
        for lane in members(self.active) {
            thread.number = warp * WARP_SIZE + lane;
            debugger.mark(&mut thread, mark, arguments[lane]);
        }
    }
}
