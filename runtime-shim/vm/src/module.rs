//! A loaded module: its variables in device memory, and its kernels, each lowered on first use.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use cleave_base::lock;
use cleave_ptx::ir::{FunctionId, Program, window};
use cleave_ptx::{Datum, Options, Signature, VariableSpace};

use crate::interest::Interest;
use crate::jit::plan::Layout;
use crate::jit::{Jit, Specialisation, Subject};
use crate::memory::{ALIGNMENT, Kind, Lease, Memory};

/// The unused bytes after each shared and constant variable, where memory has gaps.
const GAP: u32 = 4096;

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error(transparent)]
    Ptx(#[from] cleave_ptx::Error),
    #[error("there is not enough memory for the module's variables")]
    OutOfMemory,
    #[error("an initialiser takes the address of `{0}`, which the module does not define")]
    Undefined(String),
}

/// Dropping it frees its variables, so it is kept until its kernels have finished.
pub struct Module {
    image: Arc<Image>,
    kernels: HashMap<FunctionId, Arc<Kernel>>,
    _variables: Vec<Lease>,
}

/// What a module's kernels share.
pub struct Image {
    pub ptx: cleave_ptx::Module,
    /// The generic address of each variable in global or constant memory, else 0.
    pub addresses: Vec<u64>,
    pub constant_bank: u64,
    /// The bank's host address, in this memory.
    pub(crate) constants: u64,
    memory: Arc<Memory>,
}

/// A `__device__`, `__constant__` or `__managed__` variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable {
    pub address: u64,
    pub size: u64,
}

pub struct Kernel {
    pub(crate) image: Arc<Image>,
    id: FunctionId,
    program: OnceLock<Result<Arc<Program>, cleave_ptx::Error>>,
    specialisations: Mutex<HashMap<Use, Arc<Specialisation>>>,
}

/// A block's shape, and what an observer asks for.
type Use = ([u32; 3], Interest);

impl Module {
    pub fn check_size(text: &[u8]) -> Result<(), LoadError> {
        Ok(cleave_ptx::Module::check_size(text)?)
    }

    /// The memory chooses the options' gap.
    pub fn load(text: String, memory: &Arc<Memory>, options: Options) -> Result<Self, LoadError> {
        let gap = if memory.has_gaps() { GAP } else { 0 };
        let ptx = cleave_ptx::Module::parse(text, Options { gap, ..options })?;
        let mut image = Image {
            ptx,
            addresses: Vec::new(),
            constant_bank: 0,
            constants: 0,
            memory: memory.clone(),
        };
        let variables = image.allocate()?;
        image.initialise()?;
        let image = Arc::new(image);
        let kernel = |id| {
            let (program, specialisations) = Default::default();
            (id, Arc::new(Kernel { image: image.clone(), id, program, specialisations }))
        };
        Ok(Self {
            kernels: image.ptx.kernels().map(kernel).collect(),
            image,
            _variables: variables,
        })
    }

    pub fn kernel(&self, name: &str) -> Option<Arc<Kernel>> {
        self.kernels.get(&self.image.ptx.function_index(name)?).cloned()
    }

    /// In the order of the text.
    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        self.image.ptx.kernels().map(|id| self.image.ptx.functions[id].name.as_str())
    }

    pub fn variable(&self, name: &str) -> Option<Variable> {
        let index = self.image.ptx.variable_index(name)?;
        let (address, size) = (self.image.addresses[index], self.image.ptx.variables[index].size);
        (address != 0).then_some(Variable { address, size })
    }

    pub fn constant_size(&self) -> u64 {
        self.image.ptx.constant_size
    }

    /// The number in `.target sm_NN`.
    pub fn architecture(&self) -> u32 {
        self.image.ptx.architecture
    }
}

impl Image {
    /// How many bytes of the constant bank may be addressed: its allocation, with the padding.
    pub fn constant_limit(&self) -> u64 {
        self.ptx.constant_size.next_multiple_of(ALIGNMENT)
    }

    fn allocate(&mut self) -> Result<Vec<Lease>, LoadError> {
        let mut leases = Vec::new();
        let mut allocate = |size, alignment: u32, kind| {
            let lease =
                self.memory.lease(size, alignment.into(), kind).ok_or(LoadError::OutOfMemory)?;
            lease.fill_with_zeros();
            let addresses = (lease.address(), lease.host_address());
            leases.push(lease);
            Ok::<_, LoadError>(addresses)
        };
        if self.ptx.constant_size > 0 {
            (self.constant_bank, self.constants) =
                allocate(self.ptx.constant_size, 1, Kind::Variable)?;
        }
        for variable in &self.ptx.variables {
            let kind = if variable.is_managed { Kind::ManagedVariable } else { Kind::Variable };
            self.addresses.push(match variable.space {
                VariableSpace::Global => allocate(variable.size, variable.alignment, kind)?.0,
                VariableSpace::Constant(offset) if self.constant_bank != 0 => {
                    self.constant_bank + offset
                }
                _ => 0,
            });
        }
        Ok(leases)
    }

    fn initialise(&self) -> Result<(), LoadError> {
        let variables = self.ptx.variables.iter().zip(&self.addresses);
        for (variable, &address) in variables.filter(|(_, address)| **address != 0) {
            self.memory.store(address, &variable.bytes);
            for datum in &variable.addresses {
                let target = self.address_of(datum);
                let target = target.ok_or_else(|| LoadError::Undefined(datum.target.clone()))?;
                let value = u128::from(target.wrapping_add_signed(datum.offset) >> datum.shift);
                self.memory
                    .store(address + datum.position as u64, &value.to_le_bytes()[..datum.width]);
            }
        }
        Ok(())
    }

    fn address_of(&self, datum: &Datum) -> Option<u64> {
        let Some(index) = self.ptx.variable_index(&datum.target) else {
            return self.ptx.function_index(&datum.target).map(window::function);
        };
        match self.ptx.variables[index].space {
            VariableSpace::Constant(offset) if !datum.generic => Some(offset),
            VariableSpace::Global | VariableSpace::Constant(_) => Some(self.addresses[index]),
            VariableSpace::Shared | VariableSpace::DynamicShared => None,
        }
    }
}

impl Kernel {
    /// The mangled name.
    pub fn name(&self) -> &str {
        &self.image.ptx.functions[self.id].name
    }

    /// The name of the kernel of its module that device code knows by this pointer.
    pub fn sibling(&self, pointer: u64) -> Option<&str> {
        let ptx = &self.image.ptx;
        ptx.kernels().find(|&id| window::function(id) == pointer).map(|id| &*ptx.functions[id].name)
    }

    pub fn image(&self) -> &Image {
        &self.image
    }

    pub(crate) fn specialisation(
        &self,
        jit: &Arc<Jit>,
        program: &Arc<Program>,
        key @ (block, interest): Use,
    ) -> Arc<Specialisation> {
        let create = || {
            let (name, program) = (self.name().into(), program.clone());
            Arc::new(Specialisation::new(
                jit.clone(),
                Subject { name, program, layout: Layout(block), interest },
            ))
        };
        let mut known = lock(&self.specialisations);
        known.entry(key).and_modify(|known| known.note_relaunch()).or_insert_with(create).clone()
    }

    pub fn signature(&self) -> &Signature {
        &self.image.ptx.functions[self.id].signature
    }

    pub fn program(&self) -> Result<&Arc<Program>, &cleave_ptx::Error> {
        self.program.get_or_init(|| self.image.ptx.lower_kernel(self.id).map(Arc::new)).as_ref()
    }
}
