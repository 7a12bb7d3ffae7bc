//! Turns one CUDA translation unit into host code and device code.
//!
//! The caller preprocesses with the [`prelude`], calls [`syntax::lower`], and has clang parse the
//! result with [`frontend::parse_flags`]. The functions here take that bitcode. Each works in an LLVM
//! context of its own, so they can run on parallel threads.
//!
//! This crate must not know about processes or the command line.

mod analysis;
mod device;
pub mod diagnostic;
pub mod frontend;
mod host;
mod lexer;
pub mod listing;
mod llvm;
mod options;
pub mod phase;
pub mod plain_ir;
pub mod prelude;
mod split;
pub mod syntax;
mod tune;
mod unit;

use inkwell::context::Context;

pub use analysis::kernels::Interface;
pub use diagnostic::Failure;
pub use host::embed::RELOCATABLE_SECTION;
pub use host::mangle_as_gcc::symbol_as_gcc;
pub use lexer::line_marker;
pub use llvm::{on_fatal_error, on_out_of_memory};
pub use options::{Architecture, DeviceDebug, DeviceTarget, FloatingPoint, Gcov, Options};
use phase::{Observer, Stage};
pub use unit::DeviceImage;
use unit::Unit;

/// Device code, as PTX or as relocatable bitcode, and the kernels that it offers the host.
pub struct DeviceCode {
    pub bytes: Vec<u8>,
    pub interface: Interface,
    /// For [`DeviceImage::twins`].
    pub twins: Option<Vec<u8>>,
}

pub struct HostCode {
    pub object: Vec<u8>,
    /// The `.gcno` file, with [`Options::gcov`].
    pub notes: Option<Vec<u8>>,
}

/// Compiles a whole program's device side to PTX.
pub fn compile_device(
    bitcode: &[u8],
    target: DeviceTarget,
    options: &Options,
    observer: &dyn Observer,
) -> Result<DeviceCode, Failure> {
    let context = Context::create();
    let mut unit = device_side(&context, bitcode, target, options, observer)?;
    phase::run(&mut unit, Stage::DeviceLink, observer)?;
    Ok(DeviceCode { bytes: unit.output, interface: unit.interface, twins: unit.twins })
}

/// Compiles one file's device side to bitcode for [`link_device`]. Needs [`Options::module_id`].
pub fn extract_device(
    bitcode: &[u8],
    target: DeviceTarget,
    options: &Options,
    observer: &dyn Observer,
) -> Result<DeviceCode, Failure> {
    let context = Context::create();
    let unit = device_side(&context, bitcode, target, options, observer)?;
    Ok(DeviceCode { bytes: unit.bitcode(), interface: unit.interface, twins: None })
}

fn device_side<'ctx>(
    context: &'ctx Context,
    bitcode: &[u8],
    target: DeviceTarget<'ctx>,
    options: &'ctx Options,
    observer: &dyn Observer,
) -> Result<Unit<'ctx>, Failure> {
    let mut unit = Unit::for_device(context, bitcode, target, options)?;
    phase::run(&mut unit, Stage::Device, observer)?;
    Ok(unit)
}

/// Links what [`extract_device`] returned for each file of a program, and compiles it to PTX.
pub fn link_device(
    bitcodes: &[&[u8]],
    target: DeviceTarget,
    options: &Options,
    observer: &dyn Observer,
) -> Result<DeviceCode, Failure> {
    let context = Context::create();
    let mut unit = Unit::empty(&context, Some(target), options)?;
    for bitcode in bitcodes {
        device::link::add(&unit, llvm::load_bitcode(&context, bitcode)?)?;
    }
    phase::run(&mut unit, Stage::DeviceLink, observer)?;
    Ok(DeviceCode { bytes: unit.output, interface: unit.interface, twins: unit.twins })
}

/// Compiles the host side to an object. `device_image` is called as late as possible, and may wait
/// for the device side; it returns `None` if that failed.
pub fn compile_host(
    bitcode: &[u8],
    preprocessed: &[u8],
    options: &Options,
    observer: &dyn Observer,
    device_image: impl FnOnce() -> Option<DeviceImage>,
) -> Result<HostCode, Failure> {
    let context = Context::create();
    let mut unit = Unit::for_host(&context, bitcode, options)?;
    unit.source = preprocessed;
    unit.device_image = Some(Box::new(device_image));
    phase::run(&mut unit, Stage::Host, observer)?;
    Ok(HostCode { object: unit.output, notes: unit.notes })
}

/// Makes the object that holds a linked program's fatbin and registers each of its modules.
pub fn device_link_object(
    image: DeviceImage,
    module_ids: &[String],
    device_runtime: Option<&str>,
    observer: &dyn Observer,
) -> Result<Vec<u8>, Failure> {
    let (context, options) = (Context::create(), Options::default());
    let mut unit = Unit::empty(&context, None, &options)?;
    (unit.linked_modules, unit.device_runtime) = (module_ids, device_runtime);
    unit.device_image = Some(Box::new(|| Some(image)));
    phase::run(&mut unit, Stage::HostLink, observer)?;
    Ok(unit.output)
}
