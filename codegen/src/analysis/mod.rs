//! Facts about a module. The costly ones are computed on demand and cached in [`Analyses`].

pub mod address;
pub mod device_reach;
pub mod effects;
pub mod initializers;
pub mod kernels;
pub mod library;
pub mod lines;
pub mod loops;
pub mod marks;
pub mod pointers;
pub mod reach;

use std::cell::{OnceCell, RefCell};
use std::time::{Duration, Instant};

use inkwell::module::Module;

use crate::diagnostic::Failure;
use crate::options::{DeviceTarget, Options};

pub const KERNELS: &str = "kernels";
pub const DEVICE_REACH: &str = "device-reach";
pub const LIBRARY: &str = "library";

#[derive(Default)]
pub struct Analyses<'ctx> {
    kernels: OnceCell<Vec<kernels::Kernel<'ctx>>>,
    device_reach: OnceCell<reach::Reach<'ctx>>,
    library: OnceCell<library::Library<'ctx>>,
    times: RefCell<Vec<(&'static str, Duration)>>,
}

impl<'ctx> Analyses<'ctx> {
    pub fn keep_only(&mut self, preserved: &[&str]) {
        if !preserved.contains(&KERNELS) {
            self.kernels.take();
        }
        if !preserved.contains(&DEVICE_REACH) {
            self.device_reach.take();
        }
        if !preserved.contains(&LIBRARY) {
            self.library.take();
        }
    }

    pub fn kernels(&self, module: &Module<'ctx>) -> Result<&Vec<kernels::Kernel<'ctx>>, Failure> {
        self.cached(KERNELS, &self.kernels, || kernels::compute(module))
    }

    pub fn device_reach(
        &self,
        module: &Module<'ctx>,
        options: &Options,
    ) -> Result<&reach::Reach<'ctx>, Failure> {
        self.cached(DEVICE_REACH, &self.device_reach, || Ok(device_reach::compute(module, options)))
    }

    pub fn library(
        &self,
        module: &Module<'ctx>,
        target: DeviceTarget<'ctx>,
        options: &Options,
    ) -> Result<&library::Library<'ctx>, Failure> {
        self.cached(LIBRARY, &self.library, || library::load(module, target, options))
    }

    /// Linking consumes the library.
    pub fn take_library(&mut self) -> Option<library::Library<'ctx>> {
        self.library.take()
    }

    /// What has been computed since the last call, and how long it took.
    pub fn take_times(&self) -> Vec<(&'static str, Duration)> {
        self.times.take()
    }

    fn cached<'cell, T>(
        &self,
        name: &'static str,
        cell: &'cell OnceCell<T>,
        compute: impl FnOnce() -> Result<T, Failure>,
    ) -> Result<&'cell T, Failure> {
        if let Some(result) = cell.get() {
            return Ok(result);
        }
        let start = Instant::now();
        let result = compute()?;
        self.times.borrow_mut().push((name, start.elapsed()));
        Ok(cell.get_or_init(|| result))
    }
}
