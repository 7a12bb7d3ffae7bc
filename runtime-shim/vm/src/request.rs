//! What device code asks of the runtime, which the device only passes on.

use crate::FaultKind;

/// One thread's call of a function of the device runtime.
pub struct Request<'a> {
    /// As the PTX has it.
    pub name: &'a str,
    pub args: &'a [u64],
    pub block: u64,
    pub thread: usize,
    pub memory: &'a mut dyn CallerMemory,
}

/// All that the thread can reach, by generic addresses.
pub trait CallerMemory {
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), FaultKind>;
    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), FaultKind>;
}

/// Gives the function's result.
pub type Server = dyn Fn(Request) -> Result<u64, FaultKind> + Send + Sync;
