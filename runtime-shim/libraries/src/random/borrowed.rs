//! The sequences that rest on NVIDIA's own tables. NVIDIA's library makes them on the host, which
//! needs no GPU, if it is installed.

use std::ffi::CStr;
use std::mem;

use cleave_base::leader::Code;

use super::distribution::Distribution;
use crate::call::{Failure, Name, Result, require};
use crate::device;

fn function(name: &CStr) -> Result<Code> {
    // SAFETY: both are C strings.
    let code = device::services()
        .map(|it| unsafe { (it.borrow)(c"libcurand.so.10".as_ptr(), name.as_ptr()) });
    let lack = "without NVIDIA's libcurand.so.10, a Mersenne twister, a scrambled sequence or the seeded order";
    code.filter(|code| !code.is_null()).ok_or(Failure::Lacks(lack))
}

fn succeeded(status: u32) -> Result {
    require(status == 0, status)
}

/// Calls a function that takes at most two integers or pointers.
pub fn call(Name(name): Name, [first, second]: [u64; 2]) -> Result {
    // SAFETY: under the System V ABI a function ignores the arguments that it does not declare.
    succeeded(unsafe { mem::transmute::<Code, extern "C" fn(u64, u64) -> u32>(function(name)?) }(
        first, second,
    ))
}

/// One of NVIDIA's generators on the host.
pub struct Borrowed(u64);

impl Borrowed {
    pub fn new(kind: u32) -> Result<Self> {
        let mut handle = 0;
        call(Name(c"curandCreateGeneratorHost"), [&raw mut handle as u64, kind.into()])?;
        Ok(Self(handle))
    }

    pub fn set(&self, (setter, value): (&'static CStr, u64)) -> Result {
        call(Name(setter), [self.0, value])
    }

    /// `name` is the function that the program called for this distribution.
    pub fn generate(
        &self,
        name: &CStr,
        count: usize,
        distribution: Distribution,
    ) -> Result<Vec<u8>> {
        let mut numbers = Vec::new();
        let size = count.saturating_mul(distribution.size());
        numbers.try_reserve_exact(size).or(Err(Failure::Status(ALLOCATION_FAILED)))?;
        numbers.resize(size, 0);
        let (code, output) = (function(name)?, numbers.as_mut_ptr());
        // SAFETY: these are the functions' signatures, and the output has room for them all.
        let status = unsafe {
            let single =
                mem::transmute::<Code, extern "C" fn(u64, *mut u8, usize, f32, f32) -> u32>(code);
            let double = mem::transmute::<
                Code,
                extern "C" fn(u64, *mut u8, usize, f64, f64, u32) -> u32,
            >(code);
            match distribution {
                Distribution::Normal { is_double: false, mean, deviation, .. } => {
                    single(self.0, output, count, mean as f32, deviation as f32)
                }
                Distribution::Normal { mean, deviation, .. } => {
                    double(self.0, output, count, mean, deviation, 0)
                }
                Distribution::Poisson { mean } => double(self.0, output, count, mean, 0.0, 0),
                _ => double(self.0, output, count, 0.0, 0.0, 0),
            }
        };
        succeeded(status).map(|()| numbers)
    }
}

const ALLOCATION_FAILED: u32 = 102;

impl Drop for Borrowed {
    fn drop(&mut self) {
        let _ = call(Name(c"curandDestroyGenerator"), [self.0, 0]);
    }
}
