//! A loaded module: its variables in device memory, and its kernels, each lowered on first use.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use cleave_ptx::ir::{Program, window};
use cleave_ptx::{Datum, Signature, VariableSpace};

use crate::memory::{ALIGNMENT, Kind, Memory};
use crate::schedule::lock;
use crate::versions::{Jit, Specialisation};

/// The unused bytes after each shared and constant variable, under the checker.
const CHECKED_GAP: u32 = 4096;

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error(transparent)]
    Ptx(#[from] cleave_ptx::Error),
    #[error("there is not enough memory for the module's variables")]
    OutOfMemory,
    #[error("an initialiser takes the address of `{0}`, which the module does not define")]
    Undefined(String),
}

pub struct Module {
    image: Arc<Image>,
    /// By index among the module's functions.
    kernels: HashMap<usize, Arc<Kernel>>,
}

/// What a module's kernels share.
pub(crate) struct Image {
    pub ptx: cleave_ptx::Module,
    /// The generic address of each variable in global or constant memory, else 0.
    pub addresses: Vec<u64>,
    pub constant_bank: u64,
}

/// A `__device__`, `__constant__` or `__managed__` variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable {
    pub address: u64,
    pub size: u64,
}

pub struct Kernel {
    pub(crate) image: Arc<Image>,
    index: usize,
    program: OnceLock<Result<Arc<Program>, cleave_ptx::Error>>,
    /// By block shape.
    specialisations: Mutex<HashMap<[u32; 3], Arc<Specialisation>>>,
}

impl Module {
    pub fn load(text: String, memory: &Memory) -> Result<Self, LoadError> {
        let gap = memory.checker().map_or(0, |_| CHECKED_GAP);
        let ptx = cleave_ptx::Module::parse_with_gap(text, gap)?;
        let mut image = Image { ptx, addresses: Vec::new(), constant_bank: 0 };
        if let Err(error) = image.allocate(memory).and_then(|()| image.initialise()) {
            image.free(memory);
            return Err(error);
        }
        let image = Arc::new(image);
        let kernels = (0..image.ptx.functions.len())
            .filter(|&index| image.ptx.functions[index].is_kernel)
            .map(|index| Kernel {
                image: image.clone(),
                index,
                program: OnceLock::new(),
                specialisations: Mutex::default(),
            })
            .map(|kernel| (kernel.index, Arc::new(kernel)));
        Ok(Self { kernels: kernels.collect(), image })
    }

    /// Frees the module's variables.
    pub fn unload(&self, memory: &Memory) {
        self.image.free(memory);
    }

    pub fn kernel(&self, name: &str) -> Option<Arc<Kernel>> {
        self.kernels.get(&self.image.ptx.function_index(name)?).cloned()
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

    fn allocate(&mut self, memory: &Memory) -> Result<(), LoadError> {
        let allocate = |size, alignment: u32| {
            let address =
                memory.allocate_aligned(size, ALIGNMENT.max(alignment.into()), Kind::Variable);
            address.ok_or(LoadError::OutOfMemory)
        };
        if self.ptx.constant_size > 0 {
            self.constant_bank = allocate(self.ptx.constant_size, 1)?;
        }
        for variable in &self.ptx.variables {
            self.addresses.push(match variable.space {
                VariableSpace::Global => allocate(variable.size, variable.alignment)?,
                VariableSpace::Constant(offset) if self.constant_bank != 0 => {
                    self.constant_bank + offset
                }
                _ => 0,
            });
        }
        Ok(())
    }

    fn initialise(&self) -> Result<(), LoadError> {
        let variables = self.ptx.variables.iter().zip(&self.addresses);
        for (variable, &address) in variables.filter(|(_, address)| **address != 0) {
            // SAFETY: `allocate` just made room for the variable, and no kernel can see it yet.
            let bytes = unsafe {
                std::slice::from_raw_parts_mut(address as *mut u8, variable.size as usize)
            };
            let (given, rest) = bytes.split_at_mut(variable.bytes.len());
            given.copy_from_slice(&variable.bytes);
            rest.fill(0);
            for datum in &variable.addresses {
                let target = self.address_of(datum);
                let target = target.ok_or_else(|| LoadError::Undefined(datum.target.clone()))?;
                let value = u128::from(target.wrapping_add_signed(datum.offset) >> datum.shift);
                given[datum.position..][..datum.width]
                    .copy_from_slice(&value.to_le_bytes()[..datum.width]);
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

    fn free(&self, memory: &Memory) {
        let variables = self.ptx.variables.iter().zip(&self.addresses);
        let globals = variables.filter(|(variable, _)| variable.space == VariableSpace::Global);
        for &address in globals.map(|(_, address)| address).chain([&self.constant_bank]) {
            memory.free(address, &[Kind::Variable]);
        }
    }
}

impl Kernel {
    /// The mangled name.
    pub fn name(&self) -> &str {
        &self.image.ptx.functions[self.index].name
    }

    pub(crate) fn specialisation(
        &self,
        jit: &Arc<Jit>,
        program: &Arc<Program>,
        block: [u32; 3],
    ) -> Arc<Specialisation> {
        let create = || {
            Arc::new(Specialisation::new(
                jit.clone(),
                self.image.clone(),
                self.index,
                program.clone(),
                block,
            ))
        };
        let mut known = lock(&self.specialisations);
        known.entry(block).and_modify(|known| known.note_relaunch()).or_insert_with(create).clone()
    }

    pub fn signature(&self) -> &Signature {
        &self.image.ptx.functions[self.index].signature
    }

    pub fn program(&self) -> Result<&Arc<Program>, &cleave_ptx::Error> {
        self.program.get_or_init(|| self.image.ptx.lower_kernel(self.index).map(Arc::new)).as_ref()
    }
}
