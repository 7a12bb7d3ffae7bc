//! Turns a plan into one LLVM function, which runs a block's warps one after another.
//!
//! A varying register is a vector of 32 lanes, which LLVM splits to the machine's width. The four
//! or so independent pieces of each op are what hides the latency of the next.

mod address;
mod atomic;
mod collective;
mod flow;
mod hint;
mod llvm;
mod operator;
mod ops;
mod tiles;
mod transfer;
mod value;
mod warp_loop;
mod window;

use std::collections::HashMap;

use cleave_ptx::ir::Program;
use cleave_vm::jit::frame::{FUNCTION_NAME, Scalars};
use cleave_vm::jit::plan::{Exit, Layout, Plan};
use inkwell::AddressSpace;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::context::Context;
use inkwell::module::Module;

use flow::Target;
use llvm::Llvm;
use warp_loop::WarpLoop;

/// What all of the function's parts share.
struct Emitter<'c, 'p> {
    llvm: Llvm<'c, 'p>,
    program: &'p Program,
    layout: &'p Layout,
    scalars: Scalars,
    warps: WarpLoop<'c>,
    targets: Vec<Target<'c, 'p>>,
    exit_numbers: HashMap<*const Exit, usize>,
    /// Whether the processor converts between vectors of floats and of 64-bit integers.
    converts_long_vectors: bool,
}

pub fn emit<'c>(context: &'c Context, module: &Module<'c>, program: &Program, plan: &Plan) {
    let signature =
        context.i32_type().fn_type(&[context.ptr_type(AddressSpace::default()).into()], false);
    let function = module.add_function(FUNCTION_NAME, signature, None);
    let attributes = [
        context.create_enum_attribute(Attribute::get_named_enum_kind_id("nounwind"), 0),
        context.create_string_attribute("prefer-vector-width", "512"),
        context.create_string_attribute("probe-stack", "inline-asm"),
    ];
    attributes
        .into_iter()
        .for_each(|attribute| function.add_attribute(AttributeLoc::Function, attribute));

    let llvm = Llvm::new(context, module, function);
    let scalars = Scalars::new(program, plan);
    let warps = WarpLoop::new(&llvm, function.get_params()[0], program, &scalars);
    let exit_numbers = plan.exits().into_iter().map(std::ptr::from_ref).zip(0..).collect();
    let mut emitter = Emitter {
        llvm,
        program,
        layout: &plan.layout,
        scalars,
        warps,
        targets: Vec::new(),
        exit_numbers,
        converts_long_vectors: cleave_base::x86_64::converts_long_vectors(),
    };
    emitter.targets =
        plan.numbered_versions().map(|(index, version)| emitter.declare(index, version)).collect();
    emitter.dispatch(&plan.start);
    emitter.targets.iter().for_each(|target| emitter.version(target));
}
