//! The device as a whole.

use cleave_vm::ir::MAX_LOCAL_SIZE;

use crate::error::{Error, Result, ensure, require};
use crate::runtime::{Call, State};

impl Call<'_> {
    pub fn synchronize(&mut self) -> Result {
        self.forbid_captures(|_| true)?;
        self.wait_for_all()?;
        self.synchronize_with(&[])
    }

    /// Destroys every object, frees all memory, and forgets a fault.
    pub fn reset(&mut self) {
        // A fault is what a reset is for, and not a reason to fail.
        let _ = self.wait_until_idle();
        let runtime = self.runtime;
        self.views.iter().for_each(|view| runtime.resources.textures.remove(view.0));
        **self = State::default();
        runtime.device.tool().inspect(|tool| tool.resetting());
        // SAFETY: the device is idle, and this call holds the lock.
        unsafe { self.memory().reset() };
        runtime.clear_fault();
    }

    pub fn set_stack_size(&mut self, size: u64) -> Result {
        ensure(size <= MAX_LOCAL_SIZE.into())?;
        self.stack_size = Some(size.next_multiple_of(16) as u32);
        Ok(())
    }

    pub fn set_heap_limit(&mut self, size: u64) -> Result {
        ensure(!self.is_heap_fixed)?;
        require(size <= self.memory().capacity(), Error::MemoryAllocation)?;
        self.memory().set_heap_limit(size);
        Ok(())
    }
}
