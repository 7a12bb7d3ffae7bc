//! LLVM's process-wide set-up, its messages, and reading modules.

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_void};
use std::sync::{Once, OnceLock};

use inkwell::context::{Context, ContextRef};
use inkwell::llvm_sys::LLVMDiagnosticSeverity;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::LLVMDiagnosticInfoRef;
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::Module;
use inkwell::targets::{InitializationConfig, Target};

use crate::diagnostic::Failure;

/// Settings that LLVM offers only as command-line options.
const OPTIONS: &[&CStr] = &[
    c"cleavecc",
    // The upgrade verifies the whole module, and clang has only just written it.
    c"-disable-auto-upgrade-debug-info",
    // NVPTX's strength reduction takes time quadratic in a kernel's size, gains nothing, and
    // forgets that an index may wrap. The other pass draws wrong conclusions from constants near 2^63.
    c"-opt-disable=slsr,constraint-elimination",
    // nvcc obeys `#pragma unroll` at any size, and kernels keep arrays in registers by it.
    c"-pragma-unroll-threshold=200000",
    // No array that a longer loop fills fits in registers, and unrolling takes quadratic time.
    c"-unroll-full-max-count=1024",
    c"-unroll-max-count=128",
    // It would make masked loads in the midst of the host's pipeline, where `x86_shield` misses them.
    c"-enable-if-conversion=false",
    // Likewise a `memmove` of a loop, which `shield-host-optimiser` would miss.
    c"-disable-loop-idiom-memcpy",
];

static FATAL_HANDLER: OnceLock<fn(Failure) -> !> = OnceLock::new();

/// Sets what to call when LLVM gives up. It cannot return to its caller then.
pub fn on_fatal_error(handler: fn(Failure) -> !) {
    extern "C" fn forward(reason: *const c_char) {
        // SAFETY: LLVM passes a C string.
        let reason = unsafe { CStr::from_ptr(reason) }.to_string_lossy();
        FATAL_HANDLER.get().expect("set before LLVM could call this")(Failure::internal(reason))
    }
    if FATAL_HANDLER.set(handler).is_ok() {
        // SAFETY: the handler is installed once, and never returns.
        unsafe { inkwell::support::error_handling::install_fatal_error_handler(forward) }
    }
}

/// Sets what to call when LLVM cannot allocate. Its exception would otherwise abort the process.
pub fn on_out_of_memory(handler: fn() -> !) {
    type Handler = extern "C" fn(*mut c_void, *const c_char, bool);
    // The C API has neither.
    unsafe extern "C" {
        #[link_name = "_ZN4llvm31install_bad_alloc_error_handlerEPFvPvPKcbES0_"]
        fn install_bad_alloc_error_handler(handler: Handler, data: *mut c_void);
        #[link_name = "_ZN4llvm33install_out_of_memory_new_handlerEv"]
        fn install_out_of_memory_new_handler();
    }
    static HANDLER: OnceLock<fn() -> !> = OnceLock::new();
    extern "C" fn forward(_: *mut c_void, _: *const c_char, _: bool) {
        HANDLER.get().expect("set before LLVM could call this")()
    }
    if HANDLER.set(handler).is_ok() {
        // SAFETY: these are their signatures. The handler is installed once, and never returns.
        unsafe {
            install_bad_alloc_error_handler(forward, std::ptr::null_mut());
            install_out_of_memory_new_handler();
        }
    }
}

/// Collects the errors that LLVM reports on a context. Without it, LLVM would exit.
pub struct Messages<'ctx> {
    context: &'ctx Context,
    errors: Box<RefCell<Vec<String>>>,
}

impl<'ctx> Messages<'ctx> {
    pub fn new(context: &'ctx Context) -> Self {
        initialize();
        let errors = Box::<RefCell<Vec<String>>>::default();
        let address = std::ptr::from_ref(&*errors).cast_mut().cast();
        // SAFETY: the box stays where it is until `drop` has removed the handler.
        unsafe { LLVMContextSetDiagnosticHandler(context.raw(), Some(collect), address) }
        Messages { context, errors }
    }

    pub fn take_errors(&self) -> Vec<String> {
        self.errors.take()
    }
}

impl Drop for Messages<'_> {
    fn drop(&mut self) {
        // SAFETY: the context is borrowed, so it is live.
        unsafe { LLVMContextSetDiagnosticHandler(self.context.raw(), None, std::ptr::null_mut()) }
    }
}

extern "C" fn collect(diagnostic: LLVMDiagnosticInfoRef, errors: *mut c_void) {
    // SAFETY: `errors` is the address that `Messages::new` gave, and the description is ours to free.
    unsafe {
        if LLVMGetDiagInfoSeverity(diagnostic) == LLVMDiagnosticSeverity::LLVMDSError {
            let description = LLVMGetDiagInfoDescription(diagnostic);
            let text = CStr::from_ptr(description).to_string_lossy().trim_end().to_owned();
            (*errors.cast::<RefCell<Vec<String>>>()).borrow_mut().push(text);
            LLVMDisposeMessage(description);
        }
    }
}

fn initialize() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        Target::initialize_x86(&InitializationConfig::default());
        Target::initialize_nvptx(&InitializationConfig::default());
        let options: Vec<_> = OPTIONS.iter().map(|option| option.as_ptr()).collect();
        // SAFETY: the strings are static, and no other thread is in LLVM before this returns.
        unsafe {
            let count = options.len() as i32;
            inkwell::llvm_sys::support::LLVMParseCommandLineOptions(
                count,
                options.as_ptr(),
                c"".as_ptr(),
            );
        }
    });
}

pub fn load_bitcode<'ctx>(context: &'ctx Context, bitcode: &[u8]) -> Result<Module<'ctx>, Failure> {
    let buffer = MemoryBuffer::create_from_memory_range(bitcode, "");
    Module::parse_bitcode_from_buffer(&buffer, context).map_err(Failure::internal)
}

/// Reads only the names. A function's body is read when the linker takes it.
pub fn load_bitcode_lazily<'ctx>(
    context: ContextRef<'ctx>,
    bitcode: &'ctx [u8],
) -> Result<Module<'ctx>, Failure> {
    let mut module = std::ptr::null_mut();
    // SAFETY: the module takes the buffer, whose bytes outlive the context.
    unsafe {
        let (start, name) = (bitcode.as_ptr().cast(), c"".as_ptr());
        let buffer = LLVMCreateMemoryBufferWithMemoryRange(start, bitcode.len(), name, 0);
        use inkwell::llvm_sys::bit_reader::LLVMGetBitcodeModuleInContext2 as read;
        match read(context.raw(), buffer, &mut module) {
            0 => Ok(Module::new(module)),
            _ => Err(Failure::internal("libdevice is not bitcode that this LLVM reads")),
        }
    }
}

pub fn parse_ir<'ctx>(context: ContextRef<'ctx>, text: &[u8]) -> Result<Module<'ctx>, Failure> {
    let buffer = MemoryBuffer::create_from_memory_range_copy(text, "");
    context.create_module_from_ir(buffer).map_err(Failure::internal)
}
