//! Turns a part of a plan into one LLVM function, which runs a block's warps one after another.
//!
//! A varying register is a vector of 32 lanes, which LLVM splits to the machine's width. The four
//! or so independent pieces of each op are what hides the latency of the next.

mod address;
mod arrange;
mod atomic;
mod bounds;
mod collective;
mod flow;
mod hint;
mod known;
mod llvm;
mod load;
mod mode;
mod operator;
mod ops;
mod places;
mod prefetch;
mod product;
mod store;
mod tiles;
mod value;
mod warp_loop;
mod window;

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};

use cleave_base::x86_64::Extensions;
use cleave_ptx::ir::Program;
use cleave_vm::jit::frame::FUNCTION_NAME;
use cleave_vm::jit::plan::{Exit, KnownRegisters, Part, Setting, VersionId};
use cleave_vm::jit::protocol::{Received, Request};
use inkwell::AddressSpace;
use inkwell::context::Context;
use inkwell::module::Module;

use flow::Target;
use llvm::{Label, Llvm};
use warp_loop::WarpLoop;

/// What all of the function's parts share.
struct Emitter<'c, 'p> {
    llvm: Llvm<'c, 'p>,
    program: &'p Program,
    part: &'p Part,
    known: &'p KnownRegisters,
    setting: Setting,
    warps: WarpLoop<'c>,
    targets: BTreeMap<VersionId, Target<'c, 'p>>,
    /// For each entry, where a warp goes that has it.
    entries: BTreeMap<u32, Label<'c>>,
    /// The one by which warps mostly come to the version that is being emitted.
    usual_entry: Cell<Option<u32>>,
    /// How many accesses so far are prefetched for.
    prefetches: Cell<usize>,
    exit_numbers: HashMap<*const Exit, usize>,
}

pub fn emit<'c>(
    context: &'c Context,
    module: &Module<'c>,
    &Request { ref program, ref part, ref known, setting, .. }: &Received,
    extensions: Extensions,
) {
    let signature =
        context.i32_type().fn_type(&[context.ptr_type(AddressSpace::default()).into()], false);
    let function = module.add_function(FUNCTION_NAME, signature, None);
    let llvm = Llvm::new(context, module, function, (extensions, setting.flushes));
    let warps = WarpLoop::new(&llvm, function.get_params()[0], program);
    let exit_numbers = part.exits().into_iter().map(std::ptr::from_ref).zip(0..).collect();
    let mut emitter = Emitter {
        llvm,
        program,
        part,
        known,
        setting,
        warps,
        targets: BTreeMap::new(),
        entries: BTreeMap::new(),
        usual_entry: Cell::new(None),
        exit_numbers,
        prefetches: Cell::new(0),
    };
    emitter.targets =
        part.versions.iter().map(|(&id, version)| (id, emitter.declare(id, version))).collect();
    emitter.prepare_entries();
    emitter.dispatch();
    emitter.targets.values().for_each(|target| emitter.version(target));
}
