//! Virtual memory: reserve addresses, make physical memory, map the one onto the other, allow access.

use std::io::{self, ErrorKind};
use std::sync::Arc;

use cleave_vm::memory::{GRANULARITY, PhysicalMemory, Protection};

use crate::Address;
use crate::error::{Error, Result, ensure, require};
use crate::id::PhysicalId;
use crate::objects::mapping::{Mapping, Physical};
use crate::runtime::Call;

fn refusal(error: io::Error) -> Error {
    match error.kind() {
        ErrorKind::InvalidInput => Error::InvalidValue,
        _ => Error::MemoryAllocation,
    }
}

impl Call<'_> {
    /// An `alignment` of 0 asks for none.
    pub fn reserve_addresses(&mut self, size: u64, alignment: u64) -> Result<Address> {
        ensure(alignment.count_ones() <= 1 && size > 0)?;
        let padded = size.checked_next_multiple_of(GRANULARITY).ok_or(Error::MemoryAllocation)?;
        let address = self.memory().reserve_addresses(padded, alignment).map_err(refusal)?;
        self.mappings.reserved.insert(address, size);
        Ok(address)
    }

    pub fn release_addresses(&mut self, address: Address, size: u64) -> Result {
        ensure(self.mappings.reserved.get(&address) == Some(&size))?;
        self.wait_until_idle()?;
        // SAFETY: the device is idle, and this call holds the lock.
        unsafe { self.memory().release_addresses(address) }.map_err(refusal)?;
        self.mappings.reserved.remove(&address);
        Ok(())
    }

    pub fn create_physical(&mut self, size: u64, is_shareable: bool) -> Result<PhysicalId> {
        require(size <= self.memory().available(), Error::MemoryAllocation)?;
        let memory = PhysicalMemory::new(size).map_err(refusal)?;
        Ok(self.mappings.handles.add((Arc::new(Physical { memory, size, is_shareable }), 1)))
    }

    pub fn import_physical(&mut self, descriptor: i32) -> Result<PhysicalId> {
        let memory = PhysicalMemory::open(descriptor).map_err(refusal)?;
        let size = memory.0.metadata().map_err(refusal)?.len();
        Ok(self.mappings.handles.add((Arc::new(Physical { memory, size, is_shareable: true }), 1)))
    }

    pub fn physical(&self, id: PhysicalId) -> Result<&Physical> {
        Ok(&self.mappings.handles.find(id)?.0)
    }

    /// The memory lasts until it is no longer mapped either.
    pub fn release_physical(&mut self, id: PhysicalId) -> Result {
        let (_, references) = self.mappings.handles.find_mut(id)?;
        *references -= 1;
        if *references == 0 {
            self.mappings.handles.remove(&id);
        }
        Ok(())
    }

    /// A new reference to the memory that is mapped at `address`.
    pub fn retain_physical(&mut self, address: Address) -> Result<PhysicalId> {
        let Mapping { id, physical, .. } = self.mapping(address)?;
        let (id, physical) = (*id, physical.clone());
        self.mappings.handles.entry(id).or_insert((physical, 0)).1 += 1;
        Ok(id)
    }

    pub fn mapping(&self, address: Address) -> Result<&Mapping> {
        let start = self.allocation(address).ok_or(Error::InvalidValue)?.address;
        self.mappings.mapped.get(&start).ok_or(Error::InvalidValue)
    }

    pub fn map(&mut self, address: Address, size: u64, offset: u64, id: PhysicalId) -> Result {
        let physical = self.mappings.handles.find(id)?.0.clone();
        self.memory().map(address, size, &physical.memory, offset).map_err(refusal)?;
        self.mappings
            .mapped
            .insert(address, Mapping { id, physical, protection: Protection::None });
        Ok(())
    }

    pub fn protect(&mut self, address: Address, size: u64, protection: Protection) -> Result {
        self.memory().protect(address, size, protection).map_err(refusal)?;
        for (_, mapping) in self.mappings.mapped.range_mut(address..address + size) {
            mapping.protection = protection;
        }
        Ok(())
    }

    /// Work in flight may still use the memory, so this waits for the device.
    pub fn unmap(&mut self, address: Address, size: u64) -> Result {
        self.wait_for_all()?;
        self.memory().unmap(address, size).map_err(refusal)?;
        while let Some((&start, _)) = self.mappings.mapped.range(address..address + size).next() {
            self.mappings.mapped.remove(&start);
        }
        Ok(())
    }
}
