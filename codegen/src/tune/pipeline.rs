//! LLVM's own passes on device code: those of O3 that help a GPU, in pieces, so that our phases can
//! run between them.

use crate::device::shield_indices;
use crate::llvm;
use crate::unit::{Outcome, Unit};

/// An `n` operand of inline PTX and many an intrinsic's operand must be constants, and the paths
/// of libdevice for other architectures must go.
pub fn fold_what_must_be(unit: &mut Unit) -> Outcome {
    unit.run_passes(
        "always-inline,\
         function(sroa,sccp,simplifycfg<no-speculate-blocks>,lower-constant-intrinsics,dce),\
         globaldce",
    )
}

/// Device code is mostly thin wrappers. Inlining them first, cheaply, spares the rest from optimising each
/// alone, and from hoisting their loads into callers, where they would lose their source lines.
pub fn inline_wrappers(unit: &mut Unit) -> Outcome {
    unit.run_passes("cgscc(inline,function(sroa,early-cse,simplifycfg)),globaldce")
}

const COMBINE: &str = "instcombine<max-iterations=1;no-verify-fixpoint>";
const TIDY: &str = "simplifycfg<switch-range-to-icmp>";

/// Unrolls the loops with a small constant count, and puts the arrays that they index in registers.
/// Constant offsets leave the indices at once, before they are folded into bit operations.
pub fn unroll(unit: &mut Unit) -> Outcome {
    unit.run_passes(&format!(
        "function(nvvm-intr-range,lower-expect),inferattrs,ipsccp,globalopt,\
         cgscc(inline,function-attrs,argpromotion,function(\
           sroa,early-cse<memssa>,jump-threading,correlated-propagation,{TIDY},{COMBINE},\
           aggressive-instcombine,tailcallelim,{TIDY},reassociate,\
           loop-mssa(loop-instsimplify,loop-simplifycfg,licm<no-allowspeculation>,loop-rotate,licm),\
           {TIDY},{COMBINE},loop(indvars,loop-deletion,loop-unroll-full),sroa)),globaldce"
    ))?;
    separate_offsets(unit)
}

pub fn separate_offsets(unit: &mut Unit) -> Outcome {
    unit.defined_functions().into_iter().for_each(|it| shield_indices::from_separation(unit, it));
    unit.run_passes("function(separate-const-offset-from-gep)")
}

/// Nothing is speculated, and no code is moved between branches: both lengthen the lives of values.
pub fn simplify(unit: &mut Unit) -> Outcome {
    unit.run_passes(&format!(
        "cgscc(inline,function(\
           gvn<no-pre;no-load-pre>,sccp,bdce,{COMBINE},jump-threading,correlated-propagation,adce,\
           memcpyopt,dse,loop-mssa(licm),simplifycfg<switch-range-to-icmp;switch-to-arithmetic>,\
           {COMBINE},sroa,early-cse<memssa>,float2int,lower-constant-intrinsics,\
           loop(loop-rotate,loop-deletion)),\
         function-attrs),deadargelim,globalopt,globaldce"
    ))
}

/// Gives a loop a copy for each outcome of a test that it does not change. Loops with a barrier stay.
pub fn unswitch(unit: &mut Unit) -> Outcome {
    let passes = c"function(loop-mssa(simple-loop-unswitch<nontrivial;trivial>))";
    llvm::run_passes_for_any_target(&unit.module, passes);
    unit.run_passes(&format!("function({TIDY})"))
}

/// There are no vectorisers: a thread's lanes are its warp.
pub fn finish(unit: &mut Unit) -> Outcome {
    unit.run_passes(&format!(
        "function(loop-unroll<O3>,sroa,infer-alignment,{COMBINE},loop-mssa(licm),\
         alignment-from-assumptions,instsimplify,div-rem-pairs,simplifycfg),globaldce,constmerge"
    ))
}
