//! What device code asks of the device: output, the heap, sleep and more. Each runs in place.

use cleave_ptx::ir::{Access, Intrinsic, Operand, Reg, WARP_SIZE};

use super::{Executor, Interrupt, LaneFault, nanoseconds};
use crate::FaultKind;
use crate::lanes::{Lanes, first, members};
use crate::memory::Kind;

/// The longest `nanosleep`.
const MAX_SLEEP: u64 = 1_000_000;

impl Executor<'_> {
    pub(super) fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        dsts: &[Reg],
        args: &[Operand],
    ) -> Result<(), Interrupt> {
        if intrinsic.is_lookup() {
            return Ok(self.look_up(intrinsic, dsts, args)?);
        }
        if let Intrinsic::Mark(mark) = intrinsic {
            self.mark(mark, args[0]);
            return Ok(());
        }
        if let Intrinsic::AwaitPhase { stalls } = intrinsic {
            return self
                .await_phase(stalls, [0, 1].map(|index| self.registers.read_raw(args[index])));
        }
        let args: Vec<Lanes<u64>> = args.iter().map(|&arg| self.registers.read_raw(arg)).collect();
        let memory = &self.around.grid.resources.memory;
        match intrinsic {
            Intrinsic::Print => {
                self.in_each_lane(dsts, |this, lane| this.print(lane, args[0][lane], args[1][lane]))
            }
            Intrinsic::Allocate => self.in_each_lane(dsts, |this, lane| {
                let address = memory.allocate(args[0][lane], Kind::Heap).unwrap_or(0);
                this.notify(1 << lane, |observer, grid, site| {
                    observer.allocated(grid, site, address)
                });
                Ok(address)
            }),
            Intrinsic::Free => self.in_each_lane(dsts, |this, lane| {
                let address = args[0][lane];
                this.notify(1 << lane, |observer, grid, site| {
                    observer.freeing(grid, site, address)
                });
                memory.free(address, &[Kind::Heap]);
                Ok(0)
            }),
            Intrinsic::FailAssertion => {
                self.in_each_lane(dsts, |this, lane| {
                    this.report_assertion(lane, std::array::from_fn(|index| args[index][lane]))
                })?;
                Err(LaneFault { lane: first(self.active), kind: FaultKind::Assertion }.into())
            }
            Intrinsic::Sleep => {
                let longest = members(self.active).map(|lane| args[0][lane]).max().unwrap_or(0);
                Err(Interrupt::Sleep { until: nanoseconds() + longest.min(MAX_SLEEP) })
            }
            Intrinsic::ExchangeWide { compares, space, order, scope } => {
                let access = Access { order, scope, ..Access::weak(space, Operand::ZERO, 0, 8) };
                Ok(self.exchange_wide(compares, &access, dsts, &args)?)
            }
            Intrinsic::MultiplyMatrices(product) => {
                self.multiply_matrices(product, dsts, &args);
                Ok(())
            }
            Intrinsic::CopyInBulk(form) => Ok(self.copy_in_bulk(form, &args)?),
            Intrinsic::CallRuntime(function) => {
                self.in_each_lane(dsts, |this, lane| this.call_runtime(function, lane, &args))
            }
            Intrinsic::AwaitCluster => self.await_cluster(),
            Intrinsic::ArriveInCluster { releases } => {
                self.arrive_in_cluster(releases);
                Ok(())
            }
            Intrinsic::FenceProxy | Intrinsic::AwaitGrid | Intrinsic::ReadEarly => {
                self.notify(self.active, |observer, grid, site| match intrinsic {
                    Intrinsic::FenceProxy => observer.fence_proxy(grid, site),
                    Intrinsic::AwaitGrid => observer.await_grid(site),
                    _ => observer.read_early(grid, site),
                });
                Ok(())
            }
            _ => unreachable!("it has been served"),
        }
    }

    /// Calls `serve` for each active lane in turn, and writes what it returns if there is a result.
    fn in_each_lane(
        &mut self,
        dsts: &[Reg],
        mut serve: impl FnMut(&mut Self, usize) -> Result<u64, LaneFault>,
    ) -> Result<(), Interrupt> {
        let mut results = [0; WARP_SIZE];
        for lane in members(self.active) {
            results[lane] = serve(self, lane)?;
        }
        dsts.iter().for_each(|&dst| self.registers.write_raw(dst, self.written, results));
        Ok(())
    }

    fn report_assertion(
        &mut self,
        lane: usize,
        [message, file, line, function]: [u64; 4],
    ) -> Result<u64, LaneFault> {
        let mut text = |address| {
            let bytes = self.read_string(lane, address, usize::MAX)?;
            Ok(String::from_utf8_lossy(&bytes).into_owned())
        };
        let (message, file, function) = (text(message)?, text(file)?, text(function)?);
        let grid = self.around.grid;
        let [block, thread] =
            [grid.block_at(self.around.block), grid.thread_at(self.around.warp, lane)]
                .map(|[x, y, z]| format!("[{x},{y},{z}]"));
        grid.resources.console.report_assertion(&format!(
            "{file}:{line}: {function}: block: {block}, thread: {thread} Assertion `{message}` failed.\n"
        ));
        Ok(0)
    }

    /// The bytes before the terminating zero, or the first `limit` of them.
    pub(super) fn read_string(
        &mut self,
        lane: usize,
        address: u64,
        limit: usize,
    ) -> Result<Vec<u8>, LaneFault> {
        let mut bytes = Vec::new();
        while address != 0 && bytes.len() < limit {
            match self.read_generic(lane, address.wrapping_add(bytes.len() as u64), 1)? {
                0 => break,
                byte => bytes.push(byte as u8),
            }
        }
        Ok(bytes)
    }
}
