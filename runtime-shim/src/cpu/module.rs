//! The fatbins, kernels and variables that the program has registered. A fatbin's PTX is parsed
//! when one of its kernels or variables is first used.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};
use std::ops::RangeInclusive;
use std::sync::Arc;

use cleave_vm::check::readable;
use cleave_vm::memory::Memory;
use cleave_vm::{Kernel, LoadError, Module, Variable};

use super::handles::{Object, Table};
use crate::abi::{Address, Error, Handle, LIMITS, Out, Result};
use crate::fatbin::{self, Refusal};
use crate::say;

#[derive(Default)]
pub struct Modules {
    pub binaries: Table<Binary>,
    /// By the address of the host's stub. Several files may register one instance of a template;
    /// the first that is still registered serves.
    functions: BTreeMap<(Address, Handle), Function>,
    /// The variables' names, by the address of the host's shadow, likewise.
    symbols: BTreeMap<(Address, Handle), String>,
}

pub struct Binary {
    /// In the program's own image, which stays loaded until the binary is unregistered.
    fatbin: &'static [u8],
    /// Where the host keeps the address of each `__managed__` variable, and its name.
    pub managed: Vec<(Out<Address>, String)>,
    loaded: Option<Result<Module>>,
}

// SAFETY: the pointers in `managed` are to the program's globals, which any thread may write.
unsafe impl Send for Binary {}

impl Object for Binary {}

struct Function {
    name: CString,
    loaded: Option<Result<LoadedFunction>>,
}

pub struct LoadedFunction {
    pub kernel: Arc<Kernel>,
    pub static_shared: u32,
    pub local_size: u32,
    pub constant_size: u64,
    pub architecture: u32,
    pub max_dynamic_shared: u32,
    pub carveout: i32,
}

impl Binary {
    pub fn new(fatbin: &'static [u8]) -> Self {
        Self { fatbin, managed: Vec::new(), loaded: None }
    }

    /// `user` names what needs the module, for the message if it cannot be loaded.
    pub fn load(&mut self, memory: &Memory, user: &str) -> Result<&Module> {
        let loaded = self.loaded.get_or_insert_with(|| {
            let module = load_module(self.fatbin, memory).map_err(|(error, reason)| {
                say(format_args!(
                    "the CPU device cannot load the file that defines {}: {reason}",
                    readable(user)
                ));
                error
            })?;
            for (pointer, name) in &self.managed {
                pointer.set_optional(module.variable(name).map_or(0, |variable| variable.address));
            }
            Ok(module)
        });
        loaded.as_ref().map_err(|&error| error)
    }

    /// Gives `__managed__` variables their addresses, since the host uses them without a call.
    pub fn load_managed(&mut self, memory: &Memory) -> Result {
        let Some((_, name)) = self.managed.first().cloned() else { return Ok(()) };
        self.load(memory, &name).map(drop)
    }

    pub fn take_module(&mut self) -> Option<Module> {
        self.loaded.take()?.ok()
    }

    fn managed_at(&self, address: Address) -> Option<Variable> {
        let module = self.loaded.as_ref()?.as_ref().ok()?;
        let mut variables = self.managed.iter().filter_map(|(_, name)| module.variable(name));
        variables.find(|variable| variable.address == address)
    }
}

fn load_module(fatbin: &[u8], memory: &Memory) -> std::result::Result<Module, (Error, String)> {
    let ptx = fatbin::select_ptx(fatbin, 10 * LIMITS.major + LIMITS.minor).map_err(|refusal| {
        let error = if refusal == Refusal::Damaged {
            Error::InvalidKernelImage
        } else {
            Error::NoKernelImageForDevice
        };
        (error, refusal.to_string())
    })?;
    Module::load(String::from_utf8_lossy(ptx).into_owned(), memory).map_err(|reason| {
        let is_full = matches!(reason, LoadError::OutOfMemory);
        (if is_full { Error::MemoryAllocation } else { Error::InvalidPtx }, reason.to_string())
    })
}

impl Modules {
    pub fn add_function(&mut self, stub: Address, binary: Handle, name: CString) {
        self.functions.insert((stub, binary), Function { name, loaded: None });
    }

    pub fn add_symbol(&mut self, shadow: Address, binary: Handle, name: String) {
        self.symbols.insert((shadow, binary), name);
    }

    pub fn function_name(&self, stub: Address) -> Result<&CStr> {
        let (_, function) =
            self.functions.range(at(stub)).next().ok_or(Error::InvalidDeviceFunction)?;
        Ok(&function.name)
    }

    pub fn remove(&mut self, binary: Handle) -> Option<Module> {
        self.functions.retain(|&(_, owner), _| owner != binary);
        self.symbols.retain(|&(_, owner), _| owner != binary);
        self.binaries.remove(&binary)?.take_module()
    }

    /// Forgets what was loaded. The caller frees the variables with the rest of memory.
    pub fn unload_all(&mut self) {
        self.binaries.values_mut().for_each(|binary| binary.loaded = None);
        self.functions.values_mut().for_each(|function| function.loaded = None);
    }

    pub fn function(&mut self, stub: Address, memory: &Memory) -> Result<&mut LoadedFunction> {
        let (&(_, binary), function) =
            self.functions.range_mut(at(stub)).next().ok_or(Error::InvalidDeviceFunction)?;
        let loaded = function.loaded.get_or_insert_with(|| {
            let name = function.name.to_string_lossy();
            let module = self.binaries.find_mut(binary)?.load(memory, &name)?;
            let kernel = module.kernel(&name).ok_or(Error::InvalidDeviceFunction)?;
            let program = kernel.program().map_err(|error| {
                say(format_args!("the CPU device cannot run {}: {error}", readable(&name)));
                Error::NotSupported
            })?;
            Ok(LoadedFunction {
                static_shared: program.shared_size,
                local_size: program.local_size,
                constant_size: module.constant_size(),
                architecture: module.architecture(),
                max_dynamic_shared: (LIMITS.sharedMemPerBlock as u32)
                    .saturating_sub(program.shared_size),
                carveout: -1,
                kernel,
            })
        });
        loaded.as_mut().map_err(|&mut error| error)
    }

    pub fn managed_at(&self, address: Address) -> Option<Variable> {
        self.binaries.values().find_map(|binary| binary.managed_at(address))
    }

    pub fn variable(&mut self, shadow: Address, memory: &Memory) -> Result<Variable> {
        let Some(((_, binary), name)) = self.symbols.range(at(shadow)).next() else {
            // The host names a `__managed__` variable by its address on the device.
            return self.managed_at(shadow).ok_or(Error::InvalidSymbol);
        };
        self.binaries
            .find_mut(*binary)?
            .load(memory, name)?
            .variable(name)
            .ok_or(Error::InvalidSymbol)
    }
}

fn at(address: Address) -> RangeInclusive<(Address, Handle)> {
    (address, Handle::MIN)..=(address, Handle::MAX)
}
