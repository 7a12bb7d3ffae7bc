//! The code that tells the runtime, before `main`, about the fatbin, the kernels and the variables.
//!
//! A file with its own fatbin registers it itself. After separate compilation there is one fatbin,
//! in the device link's object, whose constructor calls each file's `__cuda_register_globals_ID`.

use inkwell::GlobalVisibility;
use inkwell::builder::BuilderError;
use inkwell::module::Linkage;

use super::build_stubs::STUB_OF;
use super::{embed, managed};
use crate::analysis::marks::Space;
use crate::diagnostic::Failure;
use crate::llvm::{self, Emitter, Value};
use crate::split::symbol::device_name;
use crate::unit::{Outcome, Unit};

/// Early, because any file's constructors may launch, but after the one that NVIDIA's static
/// runtime has at 150.
const CONSTRUCTOR_PRIORITY: u64 = 151;

pub fn own_module(unit: &mut Unit) -> Outcome {
    let emitter = unit.emitter();
    let handle = handle_variable(&emitter);
    let register_globals = define_register_globals(unit, &emitter, handle)?;
    match &unit.options.module_id {
        None => define_constructor(&emitter, handle, None, |handle| {
            emitter.call(&register_globals.name(), None, &[handle]).map(drop)
        }),
        Some(id) => {
            register_globals.set_name(&format!("__cuda_register_globals_{id}"));
            register_globals.relink(Linkage::External);
            // Makes the linker fetch the device link's object, or say that there is none.
            let link = unit.module.add_global(emitter.context.i8_type(), None, &link_symbol(id));
            let reference =
                emitter.variable("__cuda_device_link", Value::of(link), Linkage::Private);
            llvm::prepend_to_array(&unit.module, "llvm.compiler.used", reference);
            Ok(())
        }
    }
}

pub fn linked_modules(unit: &mut Unit) -> Outcome {
    let emitter = unit.emitter();
    let handle = handle_variable(&emitter);
    let signature = emitter.context.void_type().fn_type(&[emitter.pointer_type().into()], false);
    let runtime =
        unit.device_runtime.map(|id| link_device_runtime(&emitter, handle, id)).transpose()?;
    define_constructor(&emitter, handle, runtime, |handle| {
        for id in unit.linked_modules {
            emitter.variable(
                &link_symbol(id),
                Value::of(emitter.context.i8_type().const_zero()),
                Linkage::WeakAny,
            );
            // Weak, because the host link may leave out a library's member.
            let name = format!("__cuda_register_globals_{id}");
            let register = emitter.declare(&name, signature);
            register.relink(Linkage::ExternalWeak);
            let is_linked = emitter.builder.build_is_not_null(register.pointer(), "")?;
            emitter.when(is_linked, || emitter.call(&name, None, &[handle]))?;
        }
        Ok(())
    })
}

/// The constructor in `libcudadevrt.a` hands over a function that registers its symbols, and that
/// ends the registration. Returns the library's wrapper, whose use makes the linker fetch it.
fn link_device_runtime<'ctx>(
    emitter: &Emitter<'_, 'ctx>,
    handle_variable: Value<'ctx>,
    id: &str,
) -> Result<Value<'ctx>, Failure> {
    let (pointer, void) = (emitter.pointer_type(), emitter.context.void_type());
    let hook = emitter.define(
        &format!("__cudaRegisterLinkedBinary_{id}"),
        void.fn_type(&[pointer.into(); 4], false),
    );
    hook.relink(Linkage::External);
    hook.global().set_visibility(GlobalVisibility::Hidden);
    let (register, handle) = (
        hook.function().get_params()[0].into_pointer_value(),
        emitter.load(pointer, handle_variable, "handle")?,
    );
    emitter.builder.build_indirect_call(
        void.fn_type(&[pointer.into()], false),
        register,
        &[handle.basic().into()],
        "",
    )?;
    emitter.call("__cudaRegisterFatBinaryEnd", None, &[handle])?;
    emitter.builder.build_return(None)?;
    Ok(Value::of(emitter.module.add_global(
        emitter.context.i8_type(),
        None,
        &format!("__fatbinwrap_{id}"),
    )))
}

fn link_symbol(module_id: &str) -> String {
    format!("__cuda_device_link_{module_id}")
}

fn handle_variable<'ctx>(emitter: &Emitter<'_, 'ctx>) -> Value<'ctx> {
    emitter.variable("__cuda_gpubin_handle", emitter.null(), Linkage::Internal)
}

fn define_register_globals<'ctx>(
    unit: &Unit<'ctx>,
    emitter: &Emitter<'_, 'ctx>,
    handle_variable: Value<'ctx>,
) -> Result<Value<'ctx>, Failure> {
    let signature = emitter.context.void_type().fn_type(&[emitter.pointer_type().into()], false);
    let function = emitter.define("__cuda_register_globals", signature);
    let handle = Value::of(function.function().get_params()[0]);
    if unit.is_relocatable() {
        emitter.store(handle_variable, handle)?;
    }
    let (null, zero) = (emitter.null(), emitter.i32(0));
    for stub in unit.functions() {
        if let Some(name) = stub.property(STUB_OF).map(|name| emitter.string(&name)) {
            let arguments =
                [handle, stub, name, name, emitter.i32(u32::MAX), null, null, null, null, null];
            emitter.call(
                "__cudaRegisterFunction",
                Some(emitter.context.i32_type().into()),
                &arguments,
            )?;
        }
    }
    // Chosen first, since redirecting one erases the host's constants that hold its address.
    let is_shared =
        |variable: &Value| variable.space().is_some() || variable.is_registered_variable();
    for variable in Vec::from_iter(unit.variables().into_iter().filter(is_shared)) {
        let (space, is_registered) = (variable.space(), variable.is_registered_variable());
        if space == Some(Space::Managed) && variable.is_declaration() {
            managed::redirect(unit, variable, handle_variable)?;
        }
        if !is_registered {
            continue;
        }
        let name = emitter.string(&device_name(variable, unit.options));
        let size = emitter.i64(unit.size_of(variable));
        if !unit.is_relocatable() {
            // Each file is a program of its own on the device, so two may use one name.
            variable.relink(Linkage::Internal);
        } else if !unit.options.exports_kernels
            && !variable.is_local()
            && !variable.has_stated_visibility()
        {
            variable.global().set_visibility(GlobalVisibility::Hidden);
        }
        let (register, key) = match space {
            Some(Space::Managed) => {
                ("__cudaRegisterManagedVar", managed::redirect(unit, variable, handle_variable)?)
            }
            _ => ("__cudaRegisterVar", variable),
        };
        let is_constant = emitter.i32((space == Some(Space::Constant)).into());
        emitter.call(register, None, &[handle, key, name, name, zero, size, is_constant, zero])?;
    }
    emitter.builder.build_return(None)?;
    Ok(function)
}

fn define_constructor<'ctx>(
    emitter: &Emitter<'_, 'ctx>,
    handle_variable: Value<'ctx>,
    device_runtime: Option<Value<'ctx>>,
    register_globals: impl FnOnce(Value<'ctx>) -> Result<(), BuilderError>,
) -> Outcome {
    let fatbin = embed::placeholder(emitter);
    // Version 2 lists the fatbins that a driver links if no cubin fits its GPU.
    let parts = device_runtime.map(|_| {
        emitter.variable(
            "__cuda_linked_fatbins",
            emitter.structure(&[fatbin, emitter.null(), emitter.null()]),
            Linkage::Internal,
        )
    });
    let version = emitter.i32(if parts.is_some() { 2 } else { 1 });
    let fields = [
        emitter.i32(cleave_base::fatbin::WRAPPER_MAGIC),
        version,
        fatbin,
        parts.unwrap_or(emitter.null()),
    ];
    let wrapper =
        emitter.variable("__cuda_fatbin_wrapper", emitter.structure(&fields), Linkage::Internal);
    wrapper.global().set_constant(true);
    wrapper.global().set_section(Some(".nvFatBinSegment"));
    wrapper.global().set_alignment(8);

    let signature = emitter.context.void_type().fn_type(&[], false);
    let destructor = emitter.define("__cuda_module_dtor", signature);
    let handle = emitter.load(emitter.pointer_type(), handle_variable, "handle")?;
    emitter.call("__cudaUnregisterFatBinary", None, &[handle])?;
    emitter.builder.build_return(None)?;

    let constructor = emitter.define("__cuda_module_ctor", signature);
    if let Some((parts, runtime)) = parts.zip(device_runtime) {
        // A wrapper's fatbin follows its two words.
        let second = |address| emitter.offset(address, emitter.i64(8));
        emitter
            .store(second(parts)?, emitter.load(emitter.pointer_type(), second(runtime)?, "")?)?;
    }
    let handle =
        emitter.call("__cudaRegisterFatBinary", Some(emitter.pointer_type().into()), &[wrapper])?;
    emitter.store(handle_variable, handle)?;
    register_globals(handle)?;
    if device_runtime.is_none() {
        emitter.call("__cudaRegisterFatBinaryEnd", None, &[handle])?;
    }
    emitter.call("atexit", Some(emitter.context.i32_type().into()), &[destructor])?;
    emitter.builder.build_return(None)?;

    let own = emitter
        .module
        .get_global("llvm.global_ctors")
        .and_then(|list| Value::of(list).initializer());
    let priorities = own
        .into_iter()
        .flat_map(Value::elements)
        .filter_map(|entry| entry.operand(0)?.as_integer());
    let priority = priorities.fold(CONSTRUCTOR_PRIORITY, u64::min) as u32;
    let entry = emitter.structure(&[emitter.i32(priority), constructor, emitter.null()]);
    llvm::prepend_to_array(emitter.module, "llvm.global_ctors", entry);
    Ok(())
}
