//! Says what the threads of a block wait for, when none can go on.

use std::fmt::Write;

use cleave_ptx::ir::{Barrier, Intrinsic, Op, Place, WARP_SIZE, cluster, mbarrier};

use super::Block;
use super::path::State;
use crate::commons::Commons;
use crate::fault::Triple;
use crate::interpret::LaneFault;
use crate::lanes::{Registers, has};
use crate::{Fault, FaultKind, Grid};

/// How likely a wait is to be the cause of the others.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Blame {
    Barrier,
    Arrivals,
    Bytes,
}

impl Block {
    /// Lists the waiting threads, as runs of neighbours that wait for the same.
    pub(super) fn deadlock(&mut self, grid: &Grid, commons: &mut Commons) -> (Blame, Box<Fault>) {
        self.leave_compiled(grid);
        let waits =
            (0..grid.threads as usize).map(|thread| (thread, self.wait_of(grid, commons, thread)));
        let (waits, mut report, mut culprit) =
            (Vec::from_iter(waits), String::new(), None::<(Blame, usize, Place)>);
        for run in waits.chunk_by(|a, b| a.1 == b.1) {
            let (thread, Some((blame, place, aim))) = &run[0] else { continue };
            let [from, to] =
                [*thread, run[run.len() - 1].0].map(|thread| Triple(grid.thread_at(0, thread)));
            _ = write!(report, "\n  threads {from} to {to} wait at {aim}");
            if let Some(at) = grid.program.trace(*place).last() {
                _ = write!(report, ", at {}:{}", at.file, at.line);
            }
            if culprit.is_none_or(|(known, ..)| known < *blame) {
                culprit = Some((*blame, *thread, *place));
            }
        }
        let (blame, thread, place) = culprit.expect("a thread waits");
        let fault = LaneFault { lane: thread % WARP_SIZE, kind: FaultKind::Deadlock(report) };
        (blame, self.fault(grid, thread / WARP_SIZE, place, fault))
    }

    fn wait_of(
        &mut self,
        grid: &Grid,
        commons: &mut Commons,
        thread: usize,
    ) -> Option<(Blame, Place, String)> {
        let (warp, lane, program) = (thread / WARP_SIZE, thread % WARP_SIZE, &*grid.program);
        let path = self.warps[warp]
            .paths
            .iter()
            .find(|path| has(self.live, warp) && has(path.lanes, lane))?;
        let (blame, aim) = match (path.state, program.op_at(path.place)) {
            (State::AtBarrier { arrival, .. }, _) if arrival.name >= Barrier::WARPGROUPS => {
                (Blame::Barrier, "wgmma.wait_group for the rest of their warpgroup".into())
            }
            (State::AtBarrier { arrival, .. }, _) => {
                let expected = arrival
                    .warps
                    .map_or("all".into(), |warps| (warps as usize * WARP_SIZE).to_string());
                (Blame::Barrier, format!("barrier {} for {expected} threads", arrival.name))
            }
            (
                State::Stalled,
                Some(Op::Intrinsic { intrinsic: Intrinsic::AwaitPhase { .. }, args, .. }),
            ) => {
                let slots = program.slots as usize;
                let registers =
                    Registers { program, slots: &mut self.registers[warp * slots..][..slots] };
                describe(
                    *commons
                        .barrier(cluster::split(registers.read::<u32>(args[0])[lane], self.rank)),
                )
            }
            (State::Stalled, _) => (Blame::Barrier, "the cluster's barrier".into()),
            _ => return None,
        };
        Some((blame, path.place, aim))
    }
}

fn describe(state: u64) -> (Blame, String) {
    let (arrivals, bytes) =
        (state % mbarrier::EXPECTED, state as i64 >> mbarrier::TRANSACTIONS.ilog2());
    match (arrivals, bytes) {
        (0, 1..) => (
            Blame::Bytes,
            format!("an mbarrier whose transaction count is {bytes} bytes more than was copied"),
        ),
        (0, ..=-1) => (
            Blame::Bytes,
            format!("an mbarrier whose transaction count is {} bytes less than was copied", -bytes),
        ),
        _ => (Blame::Arrivals, format!("an mbarrier that lacks {arrivals} of its arrivals")),
    }
}
