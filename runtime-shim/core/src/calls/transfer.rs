//! Checking copies and fills, and deciding when the host has to wait for them.
//!
//! The rules for waiting are those of "API synchronization behavior" in NVIDIA's reference.

use cleave_vm::memory::{Kind, Memory};
use cleave_vm::observe::{Refused, Transfer};
use cleave_vm::schedule::Work;

use crate::Address;
use crate::error::{Error, Result, ensure};
use crate::id::{ArrayId, StreamId};
use crate::objects::operation::Operation;
use crate::objects::transfer::{Copy, Direction, End, Extent, Fill, Region, Side, volume};
use crate::runtime::Call;

/// Up to this size, doing the work is quicker than handing it to another thread.
const SMALL: u64 = 64 << 10;
/// An asynchronous copy from pageable memory is staged up to this size, and waits beyond it.
const STAGING_LIMIT: u64 = 4 << 20;
/// This many staged bytes count as one task towards the length of a stream's queue.
const STAGED_PER_TASK: u64 = 16 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Timing {
    /// The plain call, which cannot be captured.
    Synchronous,
    Asynchronous,
    /// Asynchronous, but the source is read before the call returns.
    Ephemeral,
}

impl Call<'_> {
    /// # Safety
    /// A side that the device does not know is the program's memory. It must be valid whenever the
    /// copy runs: in the call that issues it, or for a graph's node, during each launch.
    pub unsafe fn prepare_copy(
        &self,
        to: Side,
        from: Side,
        extent: Extent,
        direction: Direction,
    ) -> Result<Copy> {
        let sides = [to, from];
        let element = self.element_size(sides.into_iter().filter_map(|side| match side {
            Side::Array { array, .. } => Some(array),
            Side::Memory { .. } => None,
        }))?;
        let (to, from) = (self.region(to, extent)?, self.region(from, extent)?);
        let (to, from) = (self.classify(to, extent, true)?, self.classify(from, extent, false)?);
        for (end, name, across) in [
            (&to, "destination", Direction::HostToDevice),
            (&from, "source", Direction::DeviceToHost),
        ] {
            if end.kind.is_none() && [across, Direction::DeviceToDevice].contains(&direction) {
                let reason =
                    format!("the direction is {direction:?}, but the {name} is not device memory");
                return Err(self.explain(Error::InvalidValue, reason));
            }
        }
        Ok(Copy { sides, direction, element, to, from, extent })
    }

    /// The extent's width is in bytes.
    pub fn prepare_fill(
        &self,
        to: Region,
        extent: Extent,
        value: u32,
        element_size: u32,
    ) -> Result<Fill> {
        ensure(
            matches!(element_size, 1 | 2 | 4) && to.address.is_multiple_of(element_size.into()),
        )?;
        let to = self.classify(to, extent, true).ok().filter(|to| to.kind.is_some());
        Ok(Fill { value, element_size, to: to.ok_or(Error::InvalidValue)?, extent })
    }

    /// That of the first of these arrays, or 1 if there is none.
    pub fn element_size(&self, arrays: impl IntoIterator<Item = ArrayId>) -> Result<u64> {
        let first = arrays.into_iter().next();
        first.map_or(Ok(1), |array| Ok(self.array(array)?.image.format.texel_bytes()))
    }

    /// For the copies that run on from one row into the next, which an array's dense rows allow.
    pub fn address_in_array(&self, array: ArrayId, position: [u64; 3]) -> Result<Address> {
        Ok(self.region(Side::Array { array, position }, [1; 3])?.address)
    }

    fn region(&self, side: Side, extent: Extent) -> Result<Region> {
        let (array, position) = match side {
            Side::Memory { region, position, .. } => return region.part(position, extent),
            Side::Array { array, position } => (array, position),
        };
        let image = self.array(array)?.image;
        let size = [image.row_bytes(), image.extent[1].into(), image.extent[2].into()];
        ensure((0..3).all(|axis| {
            position[axis].checked_add(extent[axis]).is_some_and(|end| end <= size[axis])
        }))?;
        Region { address: image.address, pitch: image.pitch, height: size[1] }.offset(position)
    }

    fn classify(&self, region: Region, extent: Extent, writes: bool) -> Result<End> {
        if volume(extent) == 0 {
            return Ok(End { region, kind: Some(Kind::Device) });
        }
        let (memory, address, length) = (self.memory(), region.address, region.span(extent)?);
        let kind = match memory.find(address) {
            // An array may lie across neighbouring mappings.
            Some(found)
                if found.kind == Kind::Mapped
                    || (found.kind != Kind::Heap && found.contains(address, length)) =>
            {
                memory.window_around(address, length, writes).ok_or(Error::InvalidValue)?;
                Some(found.kind)
            }
            _ if memory.is_reserved(address) => {
                return Err(self.refuse(Refused::Transfer { address, length }));
            }
            _ => None,
        };
        Ok(End { region, kind })
    }

    pub fn issue_copy(&mut self, copy: Copy, stream: StreamId, timing: Timing) -> Result {
        if self.is_captured(stream, timing)? {
            return self.enqueue(stream, Operation::Copy(copy.into()));
        }
        let (Copy { to, from, .. }, size) = (&copy, volume(copy.extent));
        let is_staged = from.kind.is_none() || timing == Timing::Ephemeral;
        let waits = match timing {
            Timing::Synchronous => {
                self.waits_for_transfers || to.is_host_visible() || from.is_host_visible()
            }
            // A tool takes the source to be read in the copy's turn.
            Timing::Ephemeral if self.runtime.device.tool().is_some() => true,
            _ if to.is_host_memory() && from.is_host_memory() => true,
            _ => to.kind.is_none() || (is_staged && size > STAGING_LIMIT),
        };
        let memory = self.memory();
        if waits {
            self.finish_now(stream, || copy.transfer(), |memory| copy.run(memory))
        } else if (size <= SMALL || is_staged) && self.is_idle(stream) {
            self.run_in_place(stream, || copy.run(memory))
        } else if is_staged {
            // The caller may change the source as soon as the call returns.
            self.announce(stream, || copy.transfer())?;
            self.streams.table.find_mut(stream)?.weigh(size / STAGED_PER_TASK);
            self.enqueue_work(stream, self.unless_faulted(copy.stage(memory))).map(drop)
        } else {
            self.enqueue(stream, Operation::Copy(copy.into()))
        }
    }

    /// A plain copy that follows the work of every stream, and that all later work follows.
    pub fn issue_copy_alone(&mut self, copy: Copy, stream: StreamId) -> Result {
        self.append(stream, |call, _, priority| {
            Ok(call.runtime.device.submit(Work::Join, &call.streams.all_tails(), priority))
        })?;
        self.issue_copy(copy, stream, Timing::Synchronous)?;
        self.streams.fence = Some(self.enqueue_work(stream, Work::Join)?);
        Ok(())
    }

    pub fn issue_fill(&mut self, fill: Fill, stream: StreamId, timing: Timing) -> Result {
        let (is_captured, memory) = (self.is_captured(stream, timing)?, self.memory());
        if timing == Timing::Synchronous && (self.waits_for_transfers || fill.to.is_host_visible())
        {
            self.finish_now(stream, || fill.transfer(), |memory| fill.run(memory))
        } else if volume(fill.extent) <= SMALL && !is_captured && self.is_idle(stream) {
            self.run_in_place(stream, || fill.run(memory))
        } else {
            self.enqueue(stream, Operation::Fill(fill))
        }
    }

    fn is_captured(&mut self, stream: StreamId, timing: Timing) -> Result<bool> {
        match timing {
            Timing::Synchronous => self.forbid_capturing(stream).map(|()| false),
            Timing::Asynchronous | Timing::Ephemeral => self.is_capturing(stream),
        }
    }

    fn finish_now(
        &mut self,
        stream: StreamId,
        transfer: impl FnOnce() -> Transfer,
        run: impl FnOnce(&Memory),
    ) -> Result {
        let memory = self.memory();
        self.announce(stream, transfer)?;
        self.run_in_place(stream, || run(memory))?;
        self.runtime.observe()
    }

    /// Shows the tool the transfer that comes next in a stream.
    fn announce(&mut self, stream: StreamId, transfer: impl FnOnce() -> Transfer) -> Result {
        let device = &self.runtime.device;
        if device.tool().is_some() {
            self.append(stream, |_, after, _| {
                Ok(device.announce(after, transfer).expect("there is a tool"))
            })?;
        }
        Ok(())
    }
}
