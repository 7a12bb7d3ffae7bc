//! Modules, and the linker that makes an image for one.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use cleave_core::{Id, ModuleId};

use crate::abi::driver::*;
use crate::abi::*;
use crate::cpu::api::library::{self, Options, image_at, image_in};
use crate::cpu::call::ApiCall;
use crate::cpu::contexts::{Object, adopt};
use crate::cpu::registry::registry;

fn load(call: &mut ApiCall, module: Out<Handle>, image: &[u8], options: Options) -> Result {
    module.require()?;
    let made = library::load(call, image, options)?;
    adopt(Object::Module(made));
    module.set(made)
}

pub fn load_file(call: &mut ApiCall, module: Out<Handle>, path: Text) -> Result {
    load(call, module, &image_in(path)?, Options::none())
}

pub fn load_data(call: &mut ApiCall, module: Out<Handle>, image: Text) -> Result {
    load(call, module, image_at(&image)?, Options::none())
}

pub fn load_with_options(
    call: &mut ApiCall,
    module: Out<Handle>,
    image: Text,
    count: u32,
    options: In<u32>,
    values: Out<Address>,
) -> Result {
    load(call, module, image_at(&image)?, Options(options, values, count))
}

pub fn loading_mode(_: &mut ApiCall, mode: Out<u32>) -> Result {
    mode.set(CU_MODULE_LAZY_LOADING)
}

pub fn of_library(call: &mut ApiCall, module: Out<Handle>, library: Handle) -> Result {
    registry().module(call, library).and_then(|_| module.set(library))
}

pub fn of_function(_: &mut ApiCall, module: Out<Handle>, function: Address) -> Result {
    module.set(registry().binary_of(function)?)
}

/// The one input of each link, which is also its result.
fn links() -> MutexGuard<'static, BTreeMap<Handle, Vec<u8>>> {
    static LINKS: Mutex<BTreeMap<Handle, Vec<u8>>> = Mutex::new(BTreeMap::new());
    cleave_base::lock(&LINKS)
}

pub fn create_link(
    _: &mut ApiCall,
    count: u32,
    options: In<u32>,
    values: Out<Address>,
    link: Out<Handle>,
) -> Result {
    let made = ModuleId::fresh().0;
    Options(options, values, count).report("")?;
    link.set(made).map(|()| _ = links().insert(made, Vec::new()))
}

fn add_input(link: Handle, kind: u32, mut image: Vec<u8>) -> Result {
    let mut links = links();
    let input = links.get_mut(&link).ok_or(Error::InvalidResourceHandle)?;
    let is_only_image = input.is_empty() && kind <= CU_JIT_INPUT_FATBINARY;
    require(
        is_only_image,
        Error::Lacks("linking several modules, objects or libraries at run time"),
    )?;
    image.push(0);
    *input = image;
    Ok(())
}

pub fn link_data(_: &mut ApiCall, link: Handle, kind: u32, data: In<u8>, size: usize) -> Result {
    require(links().contains_key(&link), Error::InvalidResourceHandle)?;
    // SAFETY: `size` is its length.
    add_input(link, kind, unsafe { data.slice(size) }?.into())
}

pub fn link_file(_: &mut ApiCall, link: Handle, kind: u32, path: Text) -> Result {
    add_input(link, kind, image_in(path)?)
}

pub fn complete_link(
    _: &mut ApiCall,
    link: Handle,
    image: Out<*const u8>,
    size: Out<usize>,
) -> Result {
    let links = links();
    let input = links.get(&link).ok_or(Error::InvalidResourceHandle)?;
    ensure(!input.is_empty())?;
    size.set_optional(input.len());
    image.set(input.as_ptr())
}

pub fn destroy_link(_: &mut ApiCall, link: Handle) -> Result {
    links().remove(&link).map(drop).ok_or(Error::InvalidResourceHandle)
}
