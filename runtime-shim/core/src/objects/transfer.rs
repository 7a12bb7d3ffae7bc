//! Copies and fills of up to three dimensions.

use std::{ptr, slice};

use cleave_vm::memory::{Kind, Memory};
use cleave_vm::observe::Transfer;

use crate::error::{Error, Result, ensure, require};
use crate::id::ArrayId;
use crate::{Address, limits};

/// Bytes in a row, rows, and planes.
pub type Extent = [u64; 3];

pub fn volume(extent: Extent) -> u64 {
    extent.into_iter().fold(1, u64::saturating_mul)
}

/// Where the rows of one side of a transfer lie.
#[derive(Clone, Copy, Debug)]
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
    pub(crate) fn offset(self, [x, y, z]: [u64; 3]) -> Result<Self> {
        let rows = z.checked_mul(self.height).and_then(|rows| rows.checked_add(y));
        let address = rows.and_then(|rows| {
            rows.checked_mul(self.pitch)?.checked_add(x)?.checked_add(self.address)
        });
        Ok(Self { address: address.ok_or(Error::InvalidValue)?, ..self })
    }

    /// The same for a copy, whose rows and planes must each stay inside the region's.
    pub(crate) fn part(
        self,
        position @ [x, y, _]: [u64; 3],
        extent @ [width, height, depth]: Extent,
    ) -> Result<Self> {
        if volume(extent) > width {
            require((width..=limits::PITCH).contains(&self.pitch), Error::InvalidPitchValue)?;
            ensure(
                x <= self.pitch - width && (depth == 1 || y.saturating_add(height) <= self.height),
            )?;
        }
        self.offset(position)
    }

    /// The bytes from the first row's start to the last one's end. The extent is not empty.
    pub(crate) fn span(self, [width, height, depth]: Extent) -> Result<u64> {
        require(width <= self.pitch || height == 1 && depth == 1, Error::InvalidPitchValue)?;
        ensure(self.address != 0 && (depth == 1 || height <= self.height))?;
        Ok(self.offset([width, height - 1, depth - 1])?.address - self.address)
    }

    fn rows(self, extent @ [_, height, depth]: Extent) -> impl Iterator<Item = Address> {
        let planes = 0..if volume(extent) == 0 { 0 } else { depth };
        let rows = planes.flat_map(move |z| (0..height).map(move |y| z * self.height + y));
        rows.map(move |row| self.address + row * self.pitch)
    }
}

/// A region that has been checked.
#[derive(Clone, Copy)]
pub struct End {
    pub region: Region,
    /// `None` for pageable host memory.
    pub kind: Option<Kind>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Host,
    Device,
    Array,
}

impl End {
    pub fn place(self) -> Place {
        match self.kind {
            _ if self.is_host_memory() => Place::Host,
            Some(Kind::Array) => Place::Array,
            _ => Place::Device,
        }
    }

    pub fn is_host_memory(self) -> bool {
        matches!(self.kind, None | Some(Kind::Pinned | Kind::Registered))
    }

    /// Whether the host can look at the memory, and so expects a synchronous call to have finished.
    pub fn is_host_visible(self) -> bool {
        self.kind.is_none_or(Kind::is_host_visible)
    }

    /// Where its rows really are. There are none if the device no longer has the memory.
    fn host_rows(
        self,
        extent: Extent,
        memory: &Memory,
        writes: bool,
    ) -> impl Iterator<Item = *mut u8> {
        let address = match self.kind {
            _ if volume(extent) == 0 => None,
            None => Some(self.region.address),
            Some(_) => (self.region.span(extent).ok())
                .and_then(|span| memory.host_address(self.region.address, span, writes)),
        };
        let region = address.map(|address| Region { address, ..self.region });
        region.into_iter().flat_map(move |region| region.rows(extent)).map(|row| row as *mut u8)
    }
}

/// One side of a copy, as the program names it. A position is a byte, a row and a plane.
#[derive(Clone, Copy, Debug)]
pub enum Side {
    /// `width` is what the program says its rows hold, and is only read back.
    Memory {
        region: Region,
        width: u64,
        position: [u64; 3],
    },
    Array {
        array: ArrayId,
        position: [u64; 3],
    },
}

impl Side {
    pub fn pitched(address: Address, pitch: u64, [width, height, _]: Extent) -> Self {
        Self::Memory { region: Region { address, pitch, height }, width, position: [0; 3] }
    }
}

/// What the program says of a copy's source and its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    HostToHost,
    HostToDevice,
    DeviceToHost,
    DeviceToDevice,
    Unstated,
}

#[derive(Clone)]
pub struct Copy {
    /// The target and the source. Like the next two, this is kept to be read back.
    pub sides: [Side; 2],
    pub direction: Direction,
    /// The size of an element of the arrays that take part, or else 1.
    pub element: u64,
    pub(crate) to: End,
    pub(crate) from: End,
    pub(crate) extent: Extent,
}

impl Copy {
    pub fn extent(&self) -> Extent {
        self.extent
    }

    pub(crate) fn run(&self, memory: &Memory) {
        let targets = self.to.host_rows(self.extent, memory, true);
        for (to, from) in targets.zip(self.from.host_rows(self.extent, memory, false)) {
            // SAFETY: device memory lies in a window, and host memory is the promise of whoever
            // prepared the copy.
            unsafe { ptr::copy(from, to, self.extent[0] as usize) };
        }
    }

    /// Reads the source now. Returns what writes it to the target later.
    pub(crate) fn stage(self, memory: &Memory) -> impl FnOnce(&Memory) + Send + use<> {
        let mut staged = vec![0u8; volume(self.extent) as usize];
        let staging =
            End { region: Region::dense(staged.as_mut_ptr() as Address, self.extent), kind: None };
        Self { to: staging, ..self.clone() }.run(memory);
        move |memory| {
            Self { from: staging, ..self }.run(memory);
            drop(staged);
        }
    }

    pub(crate) fn transfer(&self) -> Transfer {
        let [to, from] = [self.to, self.from].map(|end| end.region.rows(self.extent).collect());
        Transfer { to, from: Some(from), width: self.extent[0] }
    }
}

#[derive(Clone)]
pub struct Fill {
    pub value: u32,
    pub(crate) element_size: u32,
    pub(crate) to: End,
    pub(crate) extent: Extent,
}

impl Fill {
    /// The target, its extent, and the size of an element.
    pub fn shape(&self) -> (Region, Extent, u32) {
        (self.to.region, self.extent, self.element_size)
    }

    pub(crate) fn run(&self, memory: &Memory) {
        let element = &self.value.to_le_bytes()[..self.element_size as usize];
        for row in self.to.host_rows(self.extent, memory, true) {
            // SAFETY: a fill's target is never pageable, so its rows lie in a window.
            let row = unsafe { slice::from_raw_parts_mut(row, self.extent[0] as usize) };
            match *element {
                [byte] => row.fill(byte),
                _ => row
                    .chunks_exact_mut(element.len())
                    .for_each(|place| place.copy_from_slice(element)),
            }
        }
    }

    pub(crate) fn transfer(&self) -> Transfer {
        Transfer {
            to: self.to.region.rows(self.extent).collect(),
            from: None,
            width: self.extent[0],
        }
    }
}
