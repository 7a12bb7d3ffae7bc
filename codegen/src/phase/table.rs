//! All phases, in the order in which they run.

use super::Stage::{self, Device, DeviceLink, Host, HostLink};
use super::{Condition, Outcome, Phase, Unit, Work};
use crate::analysis::{DEVICE_REACH, KERNELS, LIBRARY};
use crate::llvm::Value;
use crate::options::DeviceDebug;
use crate::{device, host, split, tune};

const BOTH: &[Stage] = &[Host, Device];
const OBJECTS: &[Stage] = &[Host, HostLink];
const EVERYTHING: &[&str] = &[KERNELS, DEVICE_REACH, LIBRARY];

#[rustfmt::skip]
pub static PHASES: &[Phase] = &[
    analysis(KERNELS, BOTH, "finds each kernel's parameters as the source declares them"),
    analysis(DEVICE_REACH, &[Device], "finds what kernels and device variables lead to"),
    analysis(LIBRARY, &[Device], "lists the functions that libdevice and the device library supply"),

    module("record-marks", BOTH, split::record_marks::run, "turns CUDA's qualifiers from annotations into attributes"),
    module("check-kernels", BOTH, split::check_kernels::run, "rejects a kernel that cannot be launched").preserving(EVERYTHING),
    module("check-launches", BOTH, split::check_launches::run, "pairs each call of a kernel with a launch").preserving(EVERYTHING),

    module("skip-shared-constructors", &[Device], split::skip_shared_constructors::run, "leaves __shared__ objects unconstructed").preserving(&[KERNELS]),
    module("trap-unchecked-calls", &[Device], split::trap_unchecked_calls::run, "makes a failure of each call of host code that a pragma allows").preserving(EVERYTHING),
    module("narrow-long-double", &[Device], split::narrow_long_double::run, "computes with long double constants in double").preserving(EVERYTHING),
    module("check-device-code", &[Device], split::check_device_code::run, "rejects what a device cannot run, with the call chain").preserving(EVERYTHING),
    module("mark-lines", &[Device], device::mark_lines::run, "marks where threads enter each source line").preserving(EVERYTHING)
        .when("with --coverage", |unit| unit.options.line_report.is_some()),
    module("extract-device", &[Device], split::extract_device::run, "erases what the device does not reach"),
    module("lower-nested-launches", &[Device], device::lower_nested_launches::run, "hands launches and runtime calls to the device runtime")
        .when("with -rdc", |unit| unit.is_relocatable()),
    module("retarget", &[Device], device::retarget::run, "changes the target to NVPTX and removes what belongs to x86"),
    module("list-lines", &[Device], device::mark_lines::list, "lists the marked lines for the CPU device")
        .when("with --coverage", |unit| unit.options.line_report.is_some()),
    module("lower-kernels", &[Device], device::lower_kernels::run, "gives each kernel one parameter for each in the source"),
    module("export-symbols", &[Device], device::export_symbols::run, "names what the host registers"),
    module("read-builtin-variables", &[Device], device::read_builtins::run, "reads threadIdx and its like from special registers"),
    function("restore-inline-ptx", &[Device], device::restore_inline_ptx::run, "puts back the PTX that was hidden from clang"),
    function("lower-printf", &[Device], device::lower_printf::run, "packs printf's arguments for vprintf"),
    function("lower-wide-conversions", &[Device], device::lower_wide_conversions::run, "converts 128-bit integers by library calls"),
    function("lower-pointer-masks", &[Device], device::lower_pointer_masks::run, "aligns pointers by an offset"),
    function("scope-atomics", &[Device], device::scope_atomics::run, "gives atomics their scope and their fences"),
    function("set-float-semantics", &[Device], device::set_float_semantics::run, "applies -fmad, -ftz and -prec-div"),
    function("allow-type-punning", &[Device], device::allow_type_punning::run, "removes type-based alias information"),
    function("mark-convergent", &[Device], device::mark_convergent::run, "keeps passes from moving barriers and warp operations"),
    module("link-library", &[Device], device::link_library::run, "supplies math, assert, new and delete"),
    module("keep-line-tables", &[Device], device::debug_info::keep_lines, "reduces debug information to what PTX holds in optimised code")
        .when("with -g and -lineinfo", |unit| unit.options.host_debug && unit.options.device_debug == DeviceDebug::Lines),
    module("keep-variables", &[Device], device::debug_info::keep_variables, "reduces debug information to the device's")
        .when("with -G", |unit| unit.is_debugged()),
    module("strip-device-lines", &[Device], split::strip::debug_info, "removes source positions")
        .when("without -lineinfo or -G", |unit| unit.options.device_debug == DeviceDebug::None),

    module("internalize", &[DeviceLink], device::internalize::run, "hides all but kernels and registered variables"),
    module("make-twins", &[DeviceLink], device::make_twins::run, "makes the host code by which a debugger follows the CPU device")
        .when("with -G", |unit| unit.is_debugged()),
    module("assign-address-spaces", &[DeviceLink], device::assign_address_spaces::run, "moves variables to global, constant or shared memory"),
    function("keep-table-branches", &[DeviceLink], tune::keep_table_branches::run, "keeps the branches that bound the registers of sin and cos").tuning(),
    module("fold-device", &[DeviceLink], tune::pipeline::fold_what_must_be, "inlines and folds what the backend needs folded"),
    module("inline-wrappers", &[DeviceLink], tune::pipeline::inline_wrappers, "inlines before anything else is optimised").tuning(),
    function("shield-optimiser", &[DeviceLink], split::shield_optimiser::run, "withholds what LLVM's optimiser draws wrong conclusions from")
        .when("without -G", |unit| !unit.is_debugged()),
    function("limit-inlined-restrict", &[DeviceLink], device::limit_inlined_restrict::run, "keeps a helper's __restrict__ to what one call of it does"),
    module("confine-restrict", &[DeviceLink], device::confine_restrict::run, "keeps __restrict__ from reaching across synchronisation"),
    function("copy-written-parameters", &[DeviceLink], tune::copy_written_parameters::certainly, "copies the struct parameters that a kernel changes").tuning(),
    function("protect-wide-accesses", &[DeviceLink], tune::keep_wide_accesses::protect, "keeps an aligned access from being merged with its scalar twin").tuning(),
    function("limit-hoisting", &[DeviceLink], tune::limit_hoisting::run, "keeps values from being hoisted out of large outer loops").tuning(),
    function("join-variable-halves", &[DeviceLink], tune::join_halves::run, "keeps a half2 variable in one register").tuning(),
    module("unroll-constant-loops", &[DeviceLink], tune::pipeline::unroll, "unrolls the loops with a small constant count").tuning(),
    function("join-element-halves", &[DeviceLink], tune::join_halves::run, "does the same for the elements of arrays").tuning(),
    module("optimize-device", &[DeviceLink], tune::pipeline::simplify, "runs LLVM's scalar optimisations").tuning(),
    module("unroll-over-local-arrays", &[DeviceLink], tune::unroll_over_local_arrays::run, "unrolls the loops that keep an array out of registers").tuning(),
    module("unswitch-loops", &[DeviceLink], tune::pipeline::unswitch, "moves the tests that a loop does not change out of it").tuning(),
    module("split-pairs", &[DeviceLink], tune::split_pairs::run, "takes vectors and packed pairs of words apart").tuning(),
    function("mark-read-only", &[DeviceLink], tune::mark_read_only::parameters, "finds the pointer parameters that no store can reach").tuning(),
    function("request-unrolling", &[DeviceLink], tune::request_unrolling::run, "marks counted inner loops for unrolling").tuning(),
    module("finish-optimizing", &[DeviceLink], tune::pipeline::finish, "unrolls the marked loops, and tidies up").tuning(),
    function("copy-escaping-parameters", &[DeviceLink], tune::copy_written_parameters::possibly, "copies the struct parameters that a kernel may change").tuning(),
    function("release-wide-accesses", &[DeviceLink], tune::keep_wide_accesses::release, "removes that protection").tuning(),
    module("widen-block-copies", &[DeviceLink], tune::widen_block_copies::run, "copies structs in 128-bit pieces").tuning(),
    function("mark-read-only-loads", &[DeviceLink], tune::mark_read_only::loads, "finds the other loads that no store can reach").tuning(),
    module("find-state-spaces", &[DeviceLink], tune::find_state_spaces::run, "makes generic accesses global or shared").tuning(),
    function("share-addresses", &[DeviceLink], tune::share_addresses::run, "computes an address from its neighbour's").tuning(),
    function("spell-for-ptxas", &[DeviceLink], tune::spell_for_ptxas::run, "chooses the forms of instructions that ptxas knows").tuning(),
    function("branch-to-loop-heads", &[DeviceLink], tune::branch_to_loop_heads::run, "gives loops the form that ptxas unrolls").tuning(),
    function("keep-signed-zeros", &[DeviceLink], device::keep_signed_zeros::run, "keeps a choice of zeros from becoming min or max"),
    function("shield-indices", &[DeviceLink], device::shield_indices::run, "keeps LLVM's back end from forgetting that an index wraps"),
    module("shield-back-end", &[DeviceLink], device::shield_back_end::run, "respells what LLVM's back end compiles wrongly"),
    module("check-device-program", &[DeviceLink], device::check_program::run, "rejects undefined symbols and too much shared memory"),
    module("emit-ptx", &[DeviceLink], device::emit_ptx::run, "generates PTX"),

    module("check-host-code", &[Host], split::check_host_code::run, "rejects host code that uses what only a device has").preserving(EVERYTHING),
    module("build-stubs", &[Host], host::build_stubs::run, "replaces each kernel's body with its launch"),
    module("register-module", &[Host], host::register::own_module, "adds the constructor that registers kernels and variables"),
    module("remove-device-code", &[Host], host::remove_device_code::run, "replaces what only a device can run with an abort"),
    module("call-gnu-openmp", &[Host], host::call_gnu_openmp::run, "has OpenMP's directives call the runtime that g++ links"),
    module("mangle-as-gcc", &[Host], host::mangle_as_gcc::run, "gives shared symbols the names that g++ gives them"),
    module("place-large-variables", &[Host], host::place_large_variables::run, "keeps large variables out of the 2 GiB that code reaches"),
    module("count-arcs", &[Host], host::count_arcs::run, "adds gcov's counters")
        .when("with --coverage", |unit| unit.options.gcov.is_some()),
    module("register-linked-modules", &[HostLink], host::register::linked_modules, "adds the constructor for separately compiled files"),
    function("wrap-host-products", &[Host], host::wrap_products::run, "lets signed products overflow, as under GCC")
        .when("with -O", |unit| unit.options.host_optimization > 0).optional(),
    function("keep-restrict-in-function", &[Host], host::keep_restrict_in_function::run, "keeps __restrict__ from being inlined")
        .when("with -O", |unit| unit.options.host_optimization > 0),
    module("strip-marks", &[Host], split::strip::marks, "removes CUDA's qualifiers").optional(),
    module("strip-host-lines", &[Host], split::strip::debug_info, "removes source positions")
        .when("without -g", |unit| !unit.options.host_debug && !unit.options.host_bitcode),
    module("embed-device-code-early", &[Host], host::embed::run, "waits for the device side, so that the kept IR is complete")
        .when("with --keep", |unit| unit.is_inspected).optional(),
    module("shield-host-optimiser", &[Host], split::shield_optimiser::host, "withholds what LLVM's optimiser draws wrong conclusions from")
        .when("with -O", |unit| unit.options.host_optimization > 0),
    module("optimize-host", &[Host], host::emit_object::optimize, "runs LLVM's pipeline for the -O level")
        .when("unless clang instruments the host", |unit| !unit.options.host_bitcode),
    module("embed-device-code", OBJECTS, host::embed::run, "waits for the device side and embeds it")
        .when("unless done early", |unit| unit.device_image.is_some()),
    module("emit-object", OBJECTS, host::emit_object::run, "generates the object file"),
];

const fn phase(
    name: &'static str,
    stages: &'static [Stage],
    work: Work,
    summary: &'static str,
) -> Phase {
    Phase { name, summary, stages, is_required: true, condition: None, work, preserves: &[LIBRARY] }
}

const fn analysis(name: &'static str, stages: &'static [Stage], summary: &'static str) -> Phase {
    phase(name, stages, Work::Analysis, summary)
}

const fn module(
    name: &'static str,
    stages: &'static [Stage],
    work: for<'ctx> fn(&mut Unit<'ctx>) -> Outcome,
    summary: &'static str,
) -> Phase {
    phase(name, stages, Work::Module(work), summary)
}

const fn function(
    name: &'static str,
    stages: &'static [Stage],
    work: for<'ctx> fn(&Unit<'ctx>, Value<'ctx>) -> Outcome,
    summary: &'static str,
) -> Phase {
    phase(name, stages, Work::Function(work), summary)
}

impl Phase {
    const fn when(self, description: &'static str, holds: fn(&Unit) -> bool) -> Phase {
        Phase { condition: Some(Condition { description, holds }), ..self }
    }

    const fn optional(self) -> Phase {
        Phase { is_required: false, ..self }
    }

    const fn tuning(self) -> Phase {
        self.optional().when("without -G", |unit| !unit.is_debugged())
    }

    const fn preserving(self, preserves: &'static [&'static str]) -> Phase {
        Phase { preserves, ..self }
    }
}
