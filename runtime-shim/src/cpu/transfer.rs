//! Copies and fills of up to three dimensions, and when the host has to wait for them.
//!
//! The rules for waiting are those of "API synchronization behavior" in NVIDIA's reference.

use std::{ptr, slice};

use cleave_vm::check::Transfer;
use cleave_vm::memory::{Kind, Memory};

use super::context::Context;
use super::operation::{Operation, unless_faulted};
use super::{ensure, require};
use crate::abi::*;

/// Up to this size, doing the work is quicker than handing it to another thread.
const SMALL: u64 = 64 << 10;
/// An asynchronous copy from pageable memory is staged up to this size, and waits beyond it.
const STAGING_LIMIT: u64 = 4 << 20;
/// This many staged bytes count as one task towards the length of a stream's queue.
const STAGED_PER_TASK: u64 = 16 << 10;

/// Bytes in a row, rows, and planes.
pub type Extent = [u64; 3];

/// Where the rows of one side of a transfer lie.
#[derive(Clone, Copy)]
pub struct Region {
    pub address: Address,
    pub pitch: u64,
    /// Rows from one plane to the next.
    pub height: u64,
}

impl Region {
    pub fn dense(address: Address, [width, height, _]: Extent) -> Self {
        Self { address, pitch: width, height }
    }

    /// The same rows, from byte `x` of row `y` of plane `z`.
    pub fn offset(self, [x, y, z]: [u64; 3]) -> Result<Self> {
        let rows = z.checked_mul(self.height).and_then(|rows| rows.checked_add(y));
        let address = rows.and_then(|rows| {
            rows.checked_mul(self.pitch)?.checked_add(x)?.checked_add(self.address)
        });
        Ok(Self { address: address.ok_or(Error::InvalidValue)?, ..self })
    }

    fn rows(self, [_, height, depth]: Extent) -> impl Iterator<Item = *mut u8> {
        let rows = (0..depth).flat_map(move |z| (0..height).map(move |y| z * self.height + y));
        rows.map(move |row| (self.address + row * self.pitch) as *mut u8)
    }

    fn addresses(self, extent: Extent) -> Vec<Address> {
        self.rows(extent).map(|row| row as Address).collect()
    }

    /// The kind of memory that holds the region, or `None` for pageable host memory.
    fn classify(self, [width, height, depth]: Extent, memory: &Memory) -> Result<Option<Kind>> {
        require(width <= self.pitch || height == 1 && depth == 1, Error::InvalidPitchValue)?;
        ensure(self.address != 0 && (depth == 1 || height <= self.height))?;
        let length = self.offset([width, height - 1, depth - 1])?.address - self.address;
        match memory.find(self.address) {
            Some(found) if found.contains(self.address, length) && found.kind != Kind::Heap => {
                Ok(Some(found.kind))
            }
            _ if memory.arena().contains(self.address, 1) => {
                memory.checker().inspect(|checker| checker.refused_transfer(self.address, length));
                Err(Error::InvalidValue)
            }
            _ => Ok(None),
        }
    }
}

fn is_host_memory(kind: Option<Kind>) -> bool {
    matches!(kind, None | Some(Kind::Pinned | Kind::Registered))
}

/// Whether the host can look at the memory, and so expects a synchronous call to have finished.
fn is_host_visible(kind: Option<Kind>) -> bool {
    is_host_memory(kind) || kind == Some(Kind::Managed)
}

fn volume(extent: Extent) -> u64 {
    extent.into_iter().fold(1, u64::saturating_mul)
}

#[derive(Clone, Copy)]
pub enum Timing {
    /// The plain call, in the default stream.
    Synchronous,
    InStream(Handle),
}

impl Timing {
    fn stream(self, context: &mut Context) -> Result<Handle> {
        match self {
            Self::Synchronous => context.uncaptured(0),
            Self::InStream(stream) => context.resolve(stream),
        }
    }
}

#[derive(Clone)]
pub struct Copy {
    to: Region,
    from: Region,
    extent: Extent,
    direction: u32,
    kinds: [Option<Kind>; 2],
    /// How the program described it, if as a 3-D copy.
    pub parameters: Option<Box<cudaMemcpy3DParms>>,
}

impl Copy {
    pub fn new(
        memory: &Memory,
        to: Region,
        from: Region,
        extent: Extent,
        direction: u32,
    ) -> Result<Self> {
        let must_be_device = match direction {
            cudaMemcpyHostToHost | cudaMemcpyDefault => [false, false],
            cudaMemcpyHostToDevice => [true, false],
            cudaMemcpyDeviceToHost => [false, true],
            cudaMemcpyDeviceToDevice => [true, true],
            _ => return Err(Error::InvalidMemcpyDirection),
        };
        if volume(extent) == 0 {
            return Ok(Self {
                to,
                from,
                extent: [0; 3],
                direction,
                kinds: [Some(Kind::Device); 2],
                parameters: None,
            });
        }
        let kinds = [to.classify(extent, memory)?, from.classify(extent, memory)?];
        ensure(kinds.iter().zip(must_be_device).all(|(kind, device)| kind.is_some() || !device))?;
        Ok(Self { to, from, extent, direction, kinds, parameters: None })
    }

    pub fn linear(
        memory: &Memory,
        to: Address,
        from: Address,
        length: u64,
        direction: u32,
    ) -> Result<Self> {
        let extent = [length, 1, 1];
        Self::new(memory, Region::dense(to, extent), Region::dense(from, extent), extent, direction)
    }

    pub fn run(&self) {
        for (to, from) in self.to.rows(self.extent).zip(self.from.rows(self.extent)) {
            // SAFETY: `new` checked device memory, and host memory is the caller's promise.
            unsafe { ptr::copy(from, to, self.extent[0] as usize) };
        }
    }

    pub fn transfer(&self) -> Transfer {
        let [to, from] = [self.to, self.from].map(|side| side.addresses(self.extent));
        Transfer { to, from: Some(from), width: self.extent[0] }
    }

    pub fn describe(&self) -> cudaMemcpy3DParms {
        let [width, height, depth] = self.extent;
        let pitched = |region: Region| cudaPitchedPtr {
            ptr: region.address,
            pitch: region.pitch,
            xsize: width,
            ysize: region.height,
        };
        self.parameters.as_deref().copied().unwrap_or(cudaMemcpy3DParms {
            srcPtr: pitched(self.from),
            dstPtr: pitched(self.to),
            extent: cudaExtent { width, height, depth },
            kind: self.direction,
            ..Default::default()
        })
    }

    pub fn issue(self, context: &mut Context, timing: Timing) -> Result {
        let (stream, size, [to, from]) = (timing.stream(context)?, volume(self.extent), self.kinds);
        let waits = match timing {
            Timing::InStream(_) if context.is_capturing(stream)? => {
                return context.enqueue(stream, Operation::Copy(self));
            }
            Timing::InStream(_) if is_host_memory(to) && is_host_memory(from) => true,
            Timing::InStream(_) => to.is_none() || (from.is_none() && size > STAGING_LIMIT),
            Timing::Synchronous => is_host_visible(to) || is_host_visible(from),
        };
        if waits || from.is_none() {
            context.check_in(stream, || self.transfer())?;
        }
        if waits {
            context.run_in_place(stream, || self.run())?;
            context.runtime.observe()
        } else if (size <= SMALL || from.is_none()) && context.is_idle(stream)? {
            context.run_in_place(stream, || self.run())
        } else if from.is_none() {
            // The caller may change pageable memory as soon as the call returns.
            let mut staged = vec![0u8; size as usize];
            let staging = Region::dense(staged.as_mut_ptr() as Address, self.extent);
            Self { to: staging, ..self.clone() }.run();
            let finish = move || {
                Self { from: staging, ..self }.run();
                drop(staged);
            };
            context.stream(stream)?.weigh(size / STAGED_PER_TASK);
            context.enqueue_work(stream, unless_faulted(finish)).map(drop)
        } else {
            context.enqueue(stream, Operation::Copy(self))
        }
    }
}

#[derive(Clone)]
pub struct Fill {
    to: Region,
    extent: Extent,
    value: u32,
    element_size: u32,
    host_visible: bool,
}

impl Fill {
    /// The extent's width is in bytes.
    pub fn new(
        memory: &Memory,
        to: Region,
        extent: Extent,
        value: u32,
        element_size: u32,
    ) -> Result<Self> {
        ensure(
            matches!(element_size, 1 | 2 | 4) && to.address.is_multiple_of(element_size.into()),
        )?;
        if volume(extent) == 0 {
            return Ok(Self { to, extent: [0; 3], value, element_size, host_visible: false });
        }
        let kind = to.classify(extent, memory).ok().flatten().ok_or(Error::InvalidValue)?;
        Ok(Self { to, extent, value, element_size, host_visible: is_host_visible(Some(kind)) })
    }

    pub fn run(&self) {
        let element = &self.value.to_le_bytes()[..self.element_size as usize];
        for row in self.to.rows(self.extent) {
            // SAFETY: `new` checked that the rows lie in one allocation.
            let row = unsafe { slice::from_raw_parts_mut(row, self.extent[0] as usize) };
            match *element {
                [byte] => row.fill(byte),
                _ => row
                    .chunks_exact_mut(element.len())
                    .for_each(|place| place.copy_from_slice(element)),
            }
        }
    }

    pub fn transfer(&self) -> Transfer {
        Transfer { to: self.to.addresses(self.extent), from: None, width: self.extent[0] }
    }

    pub fn describe(&self) -> cudaMemsetParams {
        cudaMemsetParams {
            dst: self.to.address,
            pitch: self.to.pitch,
            value: self.value,
            elementSize: self.element_size,
            width: self.extent[0] / u64::from(self.element_size),
            height: self.extent[1],
        }
    }

    pub fn issue(self, context: &mut Context, timing: Timing) -> Result {
        let stream = timing.stream(context)?;
        if matches!(timing, Timing::Synchronous) && self.host_visible {
            context.check_in(stream, || self.transfer())?;
            context.run_in_place(stream, || self.run())?;
            context.runtime.observe()
        } else if volume(self.extent) <= SMALL
            && !context.is_capturing(stream)?
            && context.is_idle(stream)?
        {
            context.run_in_place(stream, || self.run())
        } else {
            context.enqueue(stream, Operation::Fill(self))
        }
    }
}
