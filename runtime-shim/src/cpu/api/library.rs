//! Device code that the program loads for itself. A library and a module are the same here, but
//! that a module goes with its context.

use std::ffi::{CString, OsStr};
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::slice;

use cleave_base::{cubin, fatbin};
use cleave_vm::Variable;

use super::register::Wrapper;
use crate::abi::driver::*;
use crate::abi::*;
use crate::cpu::call::ApiCall;
use crate::cpu::contexts::{Object, disown};
use crate::cpu::registry::registry;

/// The JIT's options: their numbers, their values, and how many there are.
#[derive(Clone, Copy)]
pub struct Options(pub In<u32>, pub Out<Address>, pub u32);

impl Options {
    /// Many times as many as there are, so a larger count is a mistake.
    const MOST: u32 = 1024;

    pub fn none() -> Self {
        Self(Out::NULL.into(), Out::NULL, 0)
    }

    /// Where the option's value is.
    fn find(self, option: u32) -> Result<Option<Out<Address>>> {
        let Self(options, values, count) = self;
        ensure(count <= Self::MOST)?;
        // SAFETY: `count` is the length of both.
        unsafe {
            let index = options.slice(count as usize)?.iter().position(|&given| given == option);
            Ok(index.map(|index| values.part(index * size_of::<Address>())))
        }
    }

    /// The other options only tune a GPU's code.
    fn check(self) -> Result {
        let binds_symbols = self.find(CU_JIT_GLOBAL_SYMBOL_NAMES)?.is_some();
        require(!binds_symbols, Error::Lacks("CU_JIT_GLOBAL_SYMBOL_NAMES"))
    }

    /// Fills the logs.
    pub fn report(self, error: &str) -> Result {
        self.check()?;
        self.find(CU_JIT_WALL_TIME)?.map_or(Ok(()), |time| time.set(0))?;
        for (buffer, size, text) in [
            (CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, ""),
            (CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, error),
        ] {
            let Some((buffer, size)) = self.find(buffer)?.zip(self.find(size)?) else { continue };
            let room = size.get()? as u32 as usize;
            // SAFETY: the one option's value has the room that the other's states.
            if unsafe { Out::new(buffer.get()? as *mut u8).set_text(text.as_bytes(), room) }.is_ok()
            {
                size.set(text.len().min(room - 1) as Address)?;
            }
        }
        Ok(())
    }
}

/// An image comes without its length, which its first bytes tell.
pub fn image_at(image: &Text) -> Result<&[u8]> {
    let text = image.get()?.to_bytes();
    let start = text.as_ptr();
    // SAFETY: no magic number holds a zero byte, and each promises a header that gives the length.
    unsafe {
        let length = match text {
            _ if text.starts_with(&fatbin::WRAPPER_MAGIC.to_le_bytes()) => {
                return Ok(In::<Wrapper>::new(start.cast()).get()?.contents());
            }
            _ if text.starts_with(&fatbin::MAGIC) => {
                fatbin::length(slice::from_raw_parts(start, fatbin::HEADER_LENGTH))
            }
            _ if text.starts_with(cubin::MAGIC) => {
                cubin::length(slice::from_raw_parts(start, cubin::HEADER_LENGTH))
            }
            _ => Some(text.len()),
        };
        Ok(slice::from_raw_parts(start, length.ok_or(Error::InvalidKernelImage)?))
    }
}

pub fn image_in(path: Text) -> Result<Vec<u8>> {
    /// More than any PTX may be. A stream has no size, and may never end.
    const MOST_STREAMED: u64 = ((cleave_vm::MOST_PTX_MIB as u64) << 20) + 1;
    let (path, mut image) = (OsStr::from_bytes(path.get()?.to_bytes()), Vec::new());
    let read = File::open(path).and_then(|file| {
        let most = file.metadata()?.len().max(MOST_STREAMED);
        file.take(most).read_to_end(&mut image)
    });
    read.map(|_| image).or(Err(Error::FileNotFound))
}

pub fn load(call: &mut ApiCall, image: &[u8], options: Options) -> Result<Handle> {
    options.check()?;
    let loaded = registry().add_image(call, image);
    let loaded = loaded.inspect(|_| _ = options.report(""));
    loaded.or_else(|reason| {
        crate::say(format_args!("the CPU device cannot load a module: {reason}"));
        options.report(&reason.to_string()).and(Err(reason.into()))
    })
}

pub fn load_data(
    call: &mut ApiCall,
    library: Out<Handle>,
    image: Text,
    options: In<u32>,
    values: Out<Address>,
    count: u32,
) -> Result {
    library.require()?.set(load(call, image_at(&image)?, Options(options, values, count))?)
}

pub fn load_file(
    call: &mut ApiCall,
    library: Out<Handle>,
    path: Text,
    options: In<u32>,
    values: Out<Address>,
    count: u32,
) -> Result {
    library.require()?.set(load(call, &image_in(path)?, Options(options, values, count))?)
}

pub fn unload(call: &mut ApiCall, library: Handle) -> Result {
    registry().remove_image(call, library).map(|()| disown(Object::Module(library)))
}

pub fn kernel(call: &mut ApiCall, kernel: Out<Address>, library: Handle, name: Text) -> Result {
    let mut registry = registry();
    let found = registry.function_named(call, library, name.get()?)?;
    registry.kernel(call, found)?;
    kernel.set(found)
}

fn kernel_names(call: &mut ApiCall, library: Handle) -> Result<Vec<CString>> {
    let module = registry().module(call, library)?;
    Ok(call.kernel_names(module)?.flat_map(CString::new).collect())
}

pub fn kernel_count(call: &mut ApiCall, count: Out<u32>, library: Handle) -> Result {
    count.set(kernel_names(call, library)?.len() as u32)
}

pub fn kernels(call: &mut ApiCall, kernels: Out<Address>, room: u32, library: Handle) -> Result {
    let names = kernel_names(call, library)?;
    let names = names.iter().take(room as usize);
    let found = names.map(|name| registry().function_named(call, library, name));
    let found: Vec<_> = found.collect::<Result<_>>()?;
    // SAFETY: it has room for that many.
    unsafe { kernels.set_all(found) }
}

pub fn variable(
    call: &mut ApiCall,
    address: Out<Address>,
    size: Out<u64>,
    library: Handle,
    name: Text,
) -> Result {
    give_variable(find_variable(call, library, name)?, address, size)
}

pub fn managed_variable(
    call: &mut ApiCall,
    address: Out<Address>,
    size: Out<u64>,
    library: Handle,
    name: Text,
) -> Result {
    let found = find_variable(call, library, name)?;
    give_variable(
        call.managed_variable(found.address).or(Err(Error::SymbolNotFound))?,
        address,
        size,
    )
}

fn find_variable(call: &mut ApiCall, library: Handle, name: Text) -> Result<Variable> {
    let module = registry().module(call, library)?;
    call.find_variable(module, &name.get()?.to_string_lossy()).or(Err(Error::SymbolNotFound))
}

fn give_variable(found: Variable, address: Out<Address>, size: Out<u64>) -> Result {
    ensure(!address.is_null() || !size.is_null())?;
    address.set_optional(found.address);
    size.set_optional(found.size);
    Ok(())
}
