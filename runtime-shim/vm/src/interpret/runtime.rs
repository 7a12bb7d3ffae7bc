//! Calls of the device runtime.

use cleave_ptx::ir::{Access, FunctionId, Operand, Space, WARP_SIZE};

use super::{Executor, LaneFault};
use crate::FaultKind;
use crate::lanes::{Lanes, each};
use crate::observe::Effect;
use crate::request::{CallerMemory, Request};

struct Caller<'e, 'a>(&'e mut Executor<'a>, usize);

impl Executor<'_> {
    pub(super) fn call_runtime(
        &mut self,
        function: FunctionId,
        lane: usize,
        args: &[Lanes<u64>],
    ) -> Result<u64, LaneFault> {
        let (grid, block, thread) =
            (self.around.grid, self.around.block, self.around.warp * WARP_SIZE + lane);
        let (name, args) = (
            &grid.kernel.image.ptx.functions[function].name,
            &Vec::from_iter(args.iter().map(|arg| arg[lane])),
        );
        let request = Request { name, args, block, thread, memory: &mut Caller(self, lane) };
        grid.server
            .as_ref()
            .map_or(Err(FaultKind::InvalidTarget), |serve| serve(request))
            .map_err(|kind| LaneFault { lane, kind })
    }
}

impl CallerMemory for Caller<'_, '_> {
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), FaultKind> {
        let mut places = bytes.chunks_mut(1).zip(0..);
        places
            .try_for_each(|(byte, at)| self.0.read_bytes(self.1, address.wrapping_add(at), byte))
            .map_err(|fault| fault.kind)
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), FaultKind> {
        let (access, lane) = (Access::weak(Space::Generic, Operand::ZERO, 0, 1), self.1);
        bytes.chunks(1).zip(0..).try_for_each(|(byte, at)| {
            let located = self
                .0
                .locate_each(
                    1 << lane,
                    &access,
                    &each(|_| address.wrapping_add(at)),
                    1,
                    Effect::Write,
                )
                .map_err(|fault| fault.kind)?;
            if located.lanes() != 0 {
                located.write(lane, byte);
            }
            Ok(())
        })
    }
}
