//! Issues bulk copies. All that can be wrong with one is found here, so that ending it cannot fail.

use cleave_ptx::ir::{
    Access, BulkCopy, End, Operand, Order, Space, TensorElement, TensorMap, WARP_SIZE, cluster,
    window,
};

use super::{Executor, LaneFault};
use crate::FaultKind::{self, InvalidCopy};
use crate::commons::Pending;
use crate::copy::{CHUNK, Copy, Rows, Run, Side, Tensor};
use crate::lanes::{Lanes, members};
use crate::memory::Window;
use crate::observe::{BarrierPlace, CopyEvent, Effect, MemoryEvent};

/// The alignment of a tensor's box in shared memory.
const BOX_ALIGNMENT: u32 = 128;

impl Executor<'_> {
    pub(super) fn copy_in_bulk(
        &mut self,
        form: BulkCopy,
        args: &[Lanes<u64>],
    ) -> Result<(), LaneFault> {
        // CUTLASS has all the lanes of a warp issue one store, which is the same as doing it once.
        let (is_plain_store, mut last) =
            (form.to != End::Shared && form.reduction.is_none(), vec![]);
        members(self.active).try_for_each(|lane| {
            let args = Vec::from_iter(args.iter().map(|arg| arg[lane]));
            if is_plain_store && args == last {
                return Ok(());
            }
            last = args;
            self.copy_for(lane, form, &last).map_err(|kind| LaneFault { lane, kind })
        })
    }

    fn copy_for(&mut self, lane: usize, form: BulkCopy, args: &[u64]) -> Result<(), FaultKind> {
        let (&[to, from, size, barrier, blocks], rest) =
            args.split_first_chunk().expect("it has them");
        let tensor = match (form.to, form.from) {
            (End::Tensor { rank, is_im2col }, _) | (_, End::Tensor { rank, is_im2col }) => {
                let map = self.read_map(lane, if form.to == End::Shared { from } else { to })?;
                Some(Tensor::new(map, rank.into(), is_im2col).map_err(InvalidCopy)?)
            }
            _ => None,
        };
        let length = tensor.as_ref().map_or(size as u32, |it| it.width * it.rows);
        let alignment = match form.from {
            End::Registers { .. } => length,
            _ if !length.is_multiple_of(CHUNK) => {
                return Err(InvalidCopy("its size is no multiple of 16"));
            }
            _ if tensor.is_some() => BOX_ALIGNMENT,
            _ => CHUNK,
        };
        let own = self.around.rank;
        let side = |end, address: u64| {
            Ok(match (end, &tensor) {
                (End::Shared, _) => {
                    aligned(Space::Shared, address, alignment)?;
                    let (rank, start) = cluster::split(address as u32, own);
                    let (width, swizzle) =
                        tensor.as_ref().map_or((length, CHUNK), |it| (it.width, it.swizzle()));
                    Side::Shared { rank, rows: Rows { start, width, swizzle } }
                }
                (End::Registers { width }, _) => Side::Bytes(
                    rest.iter()
                        .flat_map(|it| it.to_le_bytes().into_iter().take(width.into()))
                        .collect(),
                ),
                (_, Some(tensor)) => {
                    let numbers =
                        Vec::from_iter(rest.iter().map(|&number| i64::from(number as i32)));
                    Side::Global(
                        tensor.runs(&numbers, form.from == End::Shared).map_err(InvalidCopy)?,
                    )
                }
                (_, None) => {
                    aligned(Space::Global, address, alignment)?;
                    Side::Global(Vec::from_iter((length != 0).then_some(Run {
                        position: 0,
                        length,
                        address,
                        host: 0,
                    })))
                }
            })
        };
        let mut copy = Copy {
            from: side(form.from, from)?,
            to: side(form.to, to)?,
            length,
            fill: [0; 2],
            rounds_to_tf32: false,
            reduction: form.reduction,
        };
        if let Some(tensor) = tensor {
            let typed = form.reduction.map(|it| {
                tensor
                    .element
                    .reduction(it.operator)
                    .ok_or(InvalidCopy("the tensor's type has no such reduction"))
            });
            let is_tf32 =
                matches!(tensor.element, TensorElement::TF32 | TensorElement::TF32Flushed);
            (copy.fill, copy.rounds_to_tf32, copy.reduction) =
                (tensor.fill(), is_tf32 && form.to == End::Shared, typed.transpose()?);
        }
        let Side::Shared { rank, rows } = copy.to else { return self.issue(lane, copy, None) };
        let barrier = self.barrier_place(barrier as u32)?;
        if form.is_multicast {
            let to = |rank| Copy { to: Side::Shared { rank, rows }, ..copy.clone() };
            return members(blocks as u32)
                .try_for_each(|rank| self.issue(lane, to(rank), Some((rank, barrier.1))));
        }
        if barrier.0 != rank {
            return Err(InvalidCopy("its barrier is in another block than its destination"));
        }
        self.issue(lane, copy, Some(barrier))
    }

    fn read_map(&mut self, lane: usize, address: u64) -> Result<TensorMap, FaultKind> {
        if [window::SHARED, window::LOCAL].contains(&(address >> 32 << 32)) {
            return Err(InvalidCopy(
                "a tensor map must be a __grid_constant__ parameter, or lie in global or constant memory",
            ));
        }
        let mut bytes = [0; TensorMap::SIZE];
        for (half, address) in bytes
            .chunks_mut(TensorMap::ALIGNMENT as usize)
            .zip([address, address.wrapping_add(TensorMap::ALIGNMENT)])
        {
            self.read_bytes(lane, address, half).map_err(|fault| fault.kind)?;
        }
        // SAFETY: any bits are integers.
        Ok(unsafe { std::mem::transmute::<[u8; TensorMap::SIZE], TensorMap>(bytes) })
    }

    pub(super) fn barrier_place(&self, address: u32) -> Result<BarrierPlace, FaultKind> {
        let (place @ (rank, offset), size) =
            (cluster::split(address, self.around.rank), size_of::<u64>() as u32);
        aligned(Space::Shared, address.into(), size)?;
        let grid = self.around.grid;
        match rank < grid.cluster_size() && offset < grid.shared_limit {
            true => Ok(place),
            false => Err(FaultKind::IllegalAddress {
                space: Space::Shared,
                address: address.into(),
                size,
            }),
        }
    }

    fn issue(
        &mut self,
        lane: usize,
        mut copy: Copy,
        barrier: Option<BarrierPlace>,
    ) -> Result<(), FaultKind> {
        let (length, grid) = (copy.length, self.around.grid);
        for side in [&copy.from, &copy.to] {
            if matches!(*side, Side::Shared { rank, .. } if rank >= grid.cluster_size()) {
                return Err(InvalidCopy("it names a block that the cluster does not have"));
            }
        }
        let is_admitted = self.show(lane, &copy, barrier);
        if is_admitted {
            self.check(&mut copy.from, length, false)?;
            self.check(&mut copy.to, length, true)?;
        }
        let issuer = (self.around.rank, self.around.warp * WARP_SIZE + lane);
        // SAFETY: both sides have been checked, and they were aligned before.
        unsafe {
            self.around.commons.issue(Pending {
                copy: is_admitted.then_some(copy),
                length,
                issuer,
                barrier,
                age: 0,
            })
        };
        Ok(())
    }

    fn check(&self, side: &mut Side, length: u32, writes: bool) -> Result<(), FaultKind> {
        let grid = self.around.grid;
        match *side {
            Side::Shared { rank, .. } if self.around.commons.exited >> rank & 1 != 0 => {
                Err(FaultKind::ExitedBlock(rank))
            }
            Side::Shared { rows, .. } if rows.end(length) > grid.shared_limit.into() => {
                Err(FaultKind::IllegalAddress {
                    space: Space::Shared,
                    address: rows.start.into(),
                    size: length,
                })
            }
            Side::Global(ref mut runs) => runs.iter_mut().try_for_each(|run| {
                let (address, size) = (run.address, run.length);
                let host = (self.window.host_address(address, size.into()))
                    .or_else(|| grid.resources.memory.host_address(address, size.into(), writes));
                run.host =
                    host.ok_or(FaultKind::IllegalAddress { space: Space::Global, address, size })?;
                Ok(())
            }),
            _ => Ok(()),
        }
    }

    /// Returns whether the observer, if there is one, lets the copy be made.
    fn show(&mut self, lane: usize, copy: &Copy, barrier: Option<BarrierPlace>) -> bool {
        let memory = &*self.around.grid.resources.memory;
        let accesses = |pass: &mut dyn FnMut(&MemoryEvent)| {
            let (change, order) = if copy.reduction.is_some() {
                (Effect::Update, Order::Relaxed)
            } else {
                (Effect::Write, Order::Weak)
            };
            for (side, effect, order) in
                [(&copy.from, Effect::Read, Order::Weak), (&copy.to, change, order)]
            {
                let (space, owner) = match *side {
                    Side::Shared { rank, .. } => (Space::Shared, rank),
                    Side::Global(_) => (Space::Global, 0),
                    Side::Bytes(_) => continue,
                };
                let access =
                    &Access { is_async: true, order, ..Access::weak(space, Operand::ZERO, 0, 4) };
                side.each_run(
                    copy.length,
                    |_| 0,
                    |Run { mut address, mut length, .. }| {
                        while length != 0 {
                            let size = CHUNK.min(1 << length.ilog2());
                            let (addresses, window) = (&[address; WARP_SIZE], Window::default());
                            pass(&MemoryEvent {
                                effect,
                                space,
                                addresses,
                                owner,
                                size,
                                access,
                                window,
                                memory,
                            });
                            (address, length) = (address.wrapping_add(size.into()), length - size);
                        }
                    },
                );
            }
        };
        let event = CopyEvent { barrier, accesses: &accesses };
        self.notify(1 << lane, |observer, grid, site| observer.start_copy(grid, site, &event))
            .unwrap_or(true)
    }
}

fn aligned(space: Space, address: u64, size: u32) -> Result<(), FaultKind> {
    if address.is_multiple_of(size.into()) {
        Ok(())
    } else {
        Err(FaultKind::MisalignedAddress { space, address, size })
    }
}
