//! The fatbins, kernels and variables that the program has registered or loaded, and what they are
//! in the core. A registered fatbin becomes a module when one of its kernels or variables is used.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};
use std::ops::RangeInclusive;
use std::sync::{LazyLock, Mutex, MutexGuard};

use cleave_core::{Call, KernelId, LoadError, ModuleId};
use cleave_vm::{Variable, readable};

use crate::abi::{Address, Error, Handle, Result, require};
use crate::say;

#[derive(Default)]
pub struct Registry {
    binaries: BTreeMap<Handle, Binary>,
    last_handle: Handle,
    /// By the address of the host's stub. Several files may register one instance of a template;
    /// the first that is still registered serves.
    functions: BTreeMap<(Address, Handle), Function>,
    /// The variables' names, by the address of the host's shadow, likewise.
    symbols: BTreeMap<(Address, Handle), String>,
    stubs: BTreeMap<KernelId, Address>,
    /// A kernel that the program asks for by name gets a stub's address where no code can be.
    named: BTreeMap<(Handle, CString), Address>,
    last_named: Address,
}

const NAMED: Address = 1 << 62;

enum Source {
    Registered(*const [u8]),
    Loaded(Vec<u8>),
}

struct Binary {
    source: Source,
    /// Where the host keeps the address of each `__managed__` variable, and its name.
    managed: Vec<(*mut Address, String)>,
    module: Option<Result<ModuleId>>,
}

// SAFETY: the pointers are to the program's constants and globals, which any thread may use.
unsafe impl Send for Binary {}

struct Function {
    name: CString,
    kernel: Option<Result<KernelId>>,
}

/// The core's lock comes first, so this one must not be held over a call that may wait.
pub fn registry() -> MutexGuard<'static, Registry> {
    static REGISTRY: LazyLock<Mutex<Registry>> = LazyLock::new(Mutex::default);
    cleave_base::lock(&REGISTRY)
}

impl Registry {
    /// # Safety
    /// The fatbin must stay valid until the binary is removed.
    pub unsafe fn add_binary(&mut self, fatbin: *const [u8]) -> Handle {
        self.add(Source::Registered(fatbin), None)
    }

    /// The image is kept, to be loaded again after a reset.
    pub fn add_image(
        &mut self,
        call: &mut Call,
        image: &[u8],
    ) -> std::result::Result<Handle, LoadError> {
        let module = call.load_image(image)?;
        Ok(self.add(Source::Loaded(image.into()), Some(Ok(module))))
    }

    fn add(&mut self, source: Source, module: Option<Result<ModuleId>>) -> Handle {
        self.last_handle += 1;
        self.binaries.insert(self.last_handle, Binary { source, managed: Vec::new(), module });
        self.last_handle
    }

    pub fn remove_image(&mut self, call: &mut Call, binary: Handle) -> Result {
        let source = self.binaries.get(&binary).map(|binary| &binary.source);
        require(matches!(source, Some(Source::Loaded(_))), Error::InvalidResourceHandle)?;
        self.remove(call, binary)
    }

    pub fn add_function(&mut self, stub: Address, binary: Handle, name: CString) {
        self.functions.insert((stub, binary), Function { name, kernel: None });
    }

    pub fn add_symbol(&mut self, shadow: Address, binary: Handle, name: String) {
        self.symbols.insert((shadow, binary), name);
    }

    /// # Safety
    /// `pointer` must stay writable until the binary is removed.
    pub unsafe fn add_managed(&mut self, pointer: *mut Address, binary: Handle, name: String) {
        self.add_symbol(pointer as Address, binary, name.clone());
        self.binaries.entry(binary).and_modify(|binary| binary.managed.push((pointer, name)));
    }

    /// Its kernels may still be running, and exit must not wait for them.
    pub fn remove(&mut self, call: &mut Call, binary: Handle) -> Result {
        self.functions.retain(|&(_, owner), function| {
            if let (true, Some(Ok(kernel))) = (owner == binary, function.kernel) {
                self.stubs.remove(&kernel);
            }
            owner != binary
        });
        self.named.retain(|&(owner, _), _| owner != binary);
        self.symbols.retain(|&(_, owner), _| owner != binary);
        match self.binaries.remove(&binary).and_then(|binary| binary.module) {
            Some(Ok(module)) => call.unload(module),
            _ => Ok(()),
        }
    }

    /// Forgets the modules that a reset has destroyed.
    pub fn start_over(&mut self, call: &mut Call) -> Result {
        self.stubs.clear();
        self.functions.values_mut().for_each(|function| function.kernel = None);
        self.binaries.values_mut().for_each(|binary| binary.module = None);
        self.binaries.values_mut().try_for_each(|binary| binary.load_managed(call))
    }

    pub fn load_managed(&mut self, call: &mut Call, binary: Handle) -> Result {
        self.binaries.get_mut(&binary).ok_or(Error::InvalidResourceHandle)?.load_managed(call)
    }

    pub fn module(&mut self, call: &mut Call, binary: Handle) -> Result<ModuleId> {
        self.binaries.get_mut(&binary).ok_or(Error::InvalidResourceHandle)?.load(call, "a kernel")
    }

    pub fn function_named(
        &mut self,
        call: &mut Call,
        binary: Handle,
        name: &CStr,
    ) -> Result<Address> {
        let (module, key) = (self.module(call, binary)?, (binary, name.to_owned()));
        if !self.named.contains_key(&key) {
            let mut names = call.kernel_names(module)?;
            require(names.any(|known| known.as_bytes() == name.to_bytes()), Error::SymbolNotFound)?;
            self.last_named += 0x10;
            self.add_function(NAMED | self.last_named, binary, name.into());
            self.named.insert(key.clone(), NAMED | self.last_named);
        }
        Ok(self.named[&key])
    }

    pub fn binary_of(&self, stub: Address) -> Result<Handle> {
        Ok(self.functions.range(at(stub)).next().ok_or(Error::InvalidDeviceFunction)?.0.1)
    }

    pub fn function_name(&self, stub: Address) -> Result<&CStr> {
        let (_, function) =
            self.functions.range(at(stub)).next().ok_or(Error::InvalidDeviceFunction)?;
        Ok(&function.name)
    }

    pub fn kernel(&mut self, call: &mut Call, stub: Address) -> Result<KernelId> {
        let ((_, binary), function) =
            self.functions.range_mut(at(stub)).next().ok_or(Error::InvalidDeviceFunction)?;
        *function.kernel.get_or_insert_with(|| {
            let name = function.name.to_string_lossy();
            let module = self
                .binaries
                .get_mut(binary)
                .ok_or(Error::InvalidResourceHandle)?
                .load(call, &name)?;
            let kernel = call.find_kernel(module, &name).inspect_err(|error| {
                if !matches!(error, LoadError::NoKernel) {
                    say(format_args!("the CPU device cannot run {}: {error}", readable(&name)));
                }
            })?;
            self.stubs.insert(kernel, stub);
            Ok(kernel)
        })
    }

    pub fn stub(&self, kernel: KernelId) -> Result<Address> {
        self.stubs.get(&kernel).copied().ok_or(Error::InvalidDeviceFunction)
    }

    pub fn variable(&mut self, call: &mut Call, shadow: Address) -> Result<Variable> {
        let Some(((_, binary), name)) = self.symbols.range(at(shadow)).next() else {
            // The host names a `__managed__` variable by its address on the device.
            return call.managed_variable(shadow);
        };
        let module =
            self.binaries.get_mut(binary).ok_or(Error::InvalidResourceHandle)?.load(call, name)?;
        call.find_variable(module, name)
    }
}

impl Binary {
    /// `user` names what needs the module, for the message if it cannot be loaded.
    fn load(&mut self, call: &mut Call, user: &str) -> Result<ModuleId> {
        *self.module.get_or_insert_with(|| {
            let module = match &self.source {
                // SAFETY: the promise that was made to `add_binary`.
                Source::Registered(fatbin) => call.load_fatbin(unsafe { &**fatbin }),
                Source::Loaded(image) => call.load_image(image),
            };
            let module = module.inspect_err(|reason| {
                let user = readable(user);
                say(format_args!(
                    "the CPU device cannot load the file that defines {user}: {reason}"
                ));
            })?;
            for (pointer, name) in &self.managed {
                let address =
                    call.find_variable(module, name).map_or(0, |variable| variable.address);
                // SAFETY: the promise that was made to `add_managed`.
                unsafe { pointer.write(address) };
            }
            Ok(module)
        })
    }

    /// Gives `__managed__` variables their addresses, since the host uses them without a call.
    fn load_managed(&mut self, call: &mut Call) -> Result {
        let Some((_, name)) = self.managed.first().cloned() else { return Ok(()) };
        self.load(call, &name).map(drop)
    }
}

fn at(address: Address) -> RangeInclusive<(Address, Handle)> {
    (address, Handle::MIN)..=(address, Handle::MAX)
}
