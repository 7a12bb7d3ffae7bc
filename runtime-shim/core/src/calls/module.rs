//! Loading and unloading modules, and finding what is in them.

use std::collections::HashMap;

use cleave_base::fatbin;
use cleave_vm::memory::Kind;
use cleave_vm::observe::Refused;
use cleave_vm::{Module, Variable};

use crate::error::{Error, Result};
use crate::id::{KernelId, ModuleId};
use crate::objects::module::{Function, LoadError};
use crate::objects::operation::KernelLaunch;
use crate::runtime::Call;
use crate::{Address, limits};

type Loaded<T> = std::result::Result<T, LoadError>;

impl Call<'_> {
    /// The module keeps nothing that points into `image`.
    pub fn load_fatbin(&mut self, image: &[u8]) -> Loaded<ModuleId> {
        let text = fatbin::select_ptx(image, limits::ARCHITECTURE)?;
        self.load_ptx(String::from_utf8_lossy(text).into_owned())
    }

    pub fn load_ptx(&mut self, text: String) -> Loaded<ModuleId> {
        let module = Module::load(text, self.memory(), self.runtime.verifies)?;
        Ok(self.modules.loaded.add((module, HashMap::new())))
    }

    /// Does not wait: the module's variables last until the work in flight has finished.
    pub fn unload(&mut self, module: ModuleId) -> Result {
        let (module, kernels) = self.modules.loaded.take(module)?;
        kernels.values().for_each(|kernel| _ = self.modules.functions.remove(kernel));
        self.when_idle(move || drop(module));
        Ok(())
    }

    /// Lowers the kernel, the first time that it is asked for.
    pub fn find_kernel(&mut self, module: ModuleId, name: &str) -> Loaded<KernelId> {
        let modules = &mut self.modules;
        let (module, kernels) = modules.loaded.get_mut(&module).ok_or(LoadError::NoKernel)?;
        if !kernels.contains_key(name) {
            kernels.insert(name.into(), modules.functions.add(Function::new(module, name)?));
        }
        Ok(kernels[name])
    }

    pub fn function(&mut self, kernel: KernelId) -> Result<&mut Function> {
        self.modules.functions.find_mut(kernel)
    }

    pub fn prepare_launch(
        &self,
        kernel: KernelId,
        grid: [u32; 3],
        block: [u32; 3],
        shared: u64,
    ) -> Result<KernelLaunch> {
        KernelLaunch::new(kernel, self.modules.functions.find(kernel)?, grid, block, shared)
    }

    pub fn find_variable(&self, module: ModuleId, name: &str) -> Result<Variable> {
        self.modules.loaded.find(module)?.0.variable(name).ok_or(Error::InvalidSymbol)
    }

    /// The `__managed__` variable that starts at `address`.
    pub fn managed_variable(&self, address: Address) -> Result<Variable> {
        let found = self
            .memory()
            .find(address)
            .filter(|found| (found.address, found.kind) == (address, Kind::ManagedVariable));
        found.map(|found| Variable { address, size: found.size }).ok_or(Error::InvalidSymbol)
    }

    /// The address of a part of a variable.
    pub fn in_variable(
        &self,
        Variable { address, size }: Variable,
        offset: u64,
        length: u64,
    ) -> Result<Address> {
        match offset.checked_add(length) {
            Some(end) if end <= size => Ok(address + offset),
            _ => Err(self.refuse(Refused::VariableCopy { offset, length, size })),
        }
    }
}
