//! Allocations, and the windows through which the device reaches them.

/// What an allocation is for, which decides who may free it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// `cudaMalloc` and its pitched forms.
    Device,
    /// `cudaMallocAsync`.
    Pooled,
    /// `cudaMallocManaged`.
    Managed,
    /// `cudaHostAlloc`.
    Pinned,
    /// `cudaHostRegister`.
    Registered,
    /// The texels of a CUDA array.
    Array,
    /// A module's `__device__` or `__constant__` variable.
    Variable,
    ManagedVariable,
    /// `malloc` in device code.
    Heap,
    /// Physical memory that is mapped into a reserved range.
    Mapped,
    /// Another process's allocation.
    Imported,
}

impl Kind {
    /// Whether host code may follow a pointer to it.
    pub fn is_host_visible(self) -> bool {
        matches!(self, Self::Managed | Self::ManagedVariable | Self::Pinned | Self::Registered)
    }

    pub fn is_variable(self) -> bool {
        matches!(self, Self::Variable | Self::ManagedVariable)
    }
}

/// A live allocation, with the exact size that was asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allocation {
    pub address: u64,
    pub size: u64,
    pub kind: Kind,
}

impl Allocation {
    pub fn end(&self) -> u64 {
        self.address + self.size
    }

    pub fn contains(&self, address: u64, length: u64) -> bool {
        Window::onto(self.address, self.size, self.address).contains(address, length)
    }
}

/// A run of device addresses, and where their bytes are.
///
/// With `mask` at `!0x100`, `base` at `0x40` and `host` at `0x9000`, the addresses `0x48` and `0x148`
/// both stand for the byte at `0x9008`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Window {
    /// The bits of an address that count.
    pub mask: u64,
    pub base: u64,
    pub length: u64,
    pub host: u64,
}

impl Window {
    #[inline(always)]
    pub fn onto(base: u64, length: u64, host: u64) -> Self {
        Self { mask: u64::MAX, base, length, host }
    }

    #[inline(always)]
    pub fn offset(&self, address: u64) -> u64 {
        (address & self.mask).wrapping_sub(self.base)
    }

    #[inline(always)]
    pub fn contains(&self, address: u64, length: u64) -> bool {
        let offset = self.offset(address);
        offset < self.length && length <= self.length - offset
    }

    #[inline(always)]
    pub fn host_address(&self, address: u64, length: u64) -> Option<u64> {
        self.contains(address, length).then(|| self.host + self.offset(address))
    }
}

/// What may be done with some memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protection {
    None,
    Read,
    ReadWrite,
}

/// The part of a [`Tool`](crate::observe::Tool) that memory knows.
pub trait MemoryObserver: Send + Sync {
    /// Whether allocations are to lie far apart, in space and in time, so that a stray access does
    /// not land in another.
    fn wants_gaps(&self) -> bool {
        false
    }

    fn allocated(&self, _: Allocation) {}

    fn freed(&self, _: Allocation) {}
}
