//! Device, pinned, registered, managed and shared allocations.

use std::io::{self, ErrorKind};
use std::ops::Range;

use cleave_vm::memory::{Allocation, Kind, Protection, RegisterError, SharedHandle};
use cleave_vm::observe::Refused;

use crate::Address;
use crate::error::{Error, Result, ensure, require};
use crate::objects::advice::{Advice, Location};
use crate::runtime::Call;

const PAGE: u64 = 4096;

impl Call<'_> {
    /// Device, managed or pinned memory. Allocating nothing gives a null pointer.
    pub fn allocate(&mut self, size: u64, kind: Kind) -> Result<Address> {
        ensure(matches!(kind, Kind::Device | Kind::Managed | Kind::Pinned))?;
        self.forbid_during_capture()?;
        let memory = self.memory();
        if size == 0 { Ok(0) } else { self.with_room(|| memory.allocate(size, kind)) }
    }

    /// Tries again after the stream-ordered frees that are under way, which may be enough.
    pub(crate) fn with_room<T>(&mut self, allocate: impl Fn() -> Option<T>) -> Result<T> {
        let retry = || {
            let frees = self.pools.pending_frees();
            self.wait(&frees).ok().and_then(|()| allocate())
        };
        allocate().or_else(retry).ok_or(Error::MemoryAllocation)
    }

    /// Frees device, managed or stream-ordered memory. For the last, it does not wait.
    pub fn free(&mut self, address: Address) -> Result {
        if !self.pools.owns(address) && !self.graph_memory.is_lent(address) {
            return self.free_when_idle(address, &[Kind::Device, Kind::Managed]);
        }
        self.forbid_during_capture()?;
        if self.graph_memory.take_back(address).is_none() {
            let block = self.forget_pooled(address)?;
            self.memory().free(address, &[block.kind]);
        }
        Ok(())
    }

    pub fn free_pinned(&mut self, address: Address) -> Result {
        ensure(!self.pools.owns(address))?;
        self.free_when_idle(address, &[Kind::Pinned])
    }

    /// Work in flight may still use the memory, so freeing waits for the device, as on a GPU.
    pub(crate) fn free_when_idle(&mut self, address: Address, kinds: &[Kind]) -> Result {
        self.forbid_during_capture()?;
        self.wait_for_all()?;
        self.memory().free(address, kinds).ok_or_else(|| self.refuse(Refused::Free { address }))?;
        self.hints.remove(&address);
        Ok(())
    }

    /// # Safety
    /// The range must stay mapped, for reading and writing, until it is unregistered.
    pub unsafe fn register(&mut self, address: Address, size: u64) -> Result {
        // SAFETY: the caller's promise; `unregister` waits for the work that may use the range.
        unsafe { self.memory().register(address, size, Protection::ReadWrite) }.map_err(|error| {
            match error {
                RegisterError::Invalid => Error::InvalidValue,
                RegisterError::AlreadyRegistered => Error::HostMemoryAlreadyRegistered,
            }
        })
    }

    pub fn unregister(&mut self, address: Address) -> Result {
        let is_registered =
            self.allocation(address).is_some_and(|found| found.kind == Kind::Registered);
        require(is_registered, Error::HostMemoryNotRegistered)?;
        self.free_when_idle(address, &[Kind::Registered])
    }

    /// What the program may know of the memory at `address`.
    pub fn allocation(&self, address: Address) -> Option<Allocation> {
        self.memory().find(address).map(|found| match found.kind {
            Kind::ManagedVariable => Allocation { kind: Kind::Managed, ..found },
            _ => found,
        })
    }

    /// The managed allocation that holds these bytes.
    pub fn managed(&self, address: Address, length: u64) -> Result<Allocation> {
        let holds =
            |found: &Allocation| found.kind == Kind::Managed && found.contains(address, length);
        self.allocation(address).filter(holds).ok_or(Error::InvalidValue)
    }

    pub fn advise(
        &mut self,
        address: Address,
        length: u64,
        advice: Advice,
        value: Option<Location>,
    ) -> Result {
        let (allocation, range) = self.hinted(address, length)?;
        self.hints.entry(allocation).or_default().add(range, advice, value);
        Ok(())
    }

    pub fn advice(
        &self,
        address: Address,
        length: u64,
        advice: Advice,
    ) -> Result<Option<Location>> {
        let (allocation, range) = self.hinted(address, length)?;
        Ok(self.hints.get(&allocation).and_then(|hints| hints.value(range, advice)))
    }

    /// Hints are about whole pages.
    fn hinted(&self, address: Address, length: u64) -> Result<(Address, Range<u64>)> {
        let start = self.managed(address, length)?.address;
        let (first, end) = (address - start, address - start + length);
        ensure(length > 0)?;
        Ok((start, first / PAGE * PAGE..end.next_multiple_of(PAGE)))
    }

    /// Lets other processes map the allocation around `address`. Its pages move, so this waits for
    /// the device.
    pub fn export(&mut self, address: Address) -> Result<SharedHandle> {
        self.wait_until_idle()?;
        let handle =
            self.memory().export(address).map_err(|error| refusal(&error, Error::InvalidValue))?;
        if let Some((tool, allocation)) = self.runtime.device.tool().zip(self.allocation(address)) {
            tool.written_unseen(allocation);
        }
        Ok(handle)
    }

    /// Opening a handle again gives the same address, and must be closed again.
    pub fn import(&mut self, handle: SharedHandle) -> Result<Address> {
        require(handle.process != std::process::id(), Error::InvalidResourceHandle)?;
        let known = self.imports.get(&handle).copied();
        let open = || {
            self.memory()
                .import(handle)
                .map_err(|error| refusal(&error, Error::InvalidResourceHandle))
        };
        let (address, count) = known.map_or_else(|| open().map(|address| (address, 0)), Ok)?;
        self.imports.insert(handle, (address, count + 1));
        Ok(address)
    }

    pub fn close_import(&mut self, address: Address) -> Result {
        self.wait_until_idle()?;
        let found = self.imports.iter_mut().find(|(_, (mapped, _))| *mapped == address);
        let (&handle, (_, count)) = found.ok_or(Error::InvalidValue)?;
        *count -= 1;
        if *count == 0 {
            self.imports.remove(&handle);
            // SAFETY: the device is idle, and this call holds the lock.
            unsafe { self.memory().close_import(address) }.or(Err(Error::InvalidValue))?;
        }
        Ok(())
    }
}

/// `invalid` if the argument was at fault, and not the system.
fn refusal(error: &io::Error, invalid: Error) -> Error {
    match error.kind() {
        ErrorKind::InvalidInput | ErrorKind::NotFound => invalid,
        _ => Error::MapBufferObjectFailed,
    }
}
