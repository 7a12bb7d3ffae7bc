//! LLVM's own passes on device code: O3 in pieces, so that our phases can run between them.

use crate::phase::{Outcome, Unit};

/// An `n` operand of inline PTX and many an intrinsic's operand must be constants, and the paths
/// of libdevice for other architectures must go.
pub fn fold_what_must_be(unit: &mut Unit) -> Outcome {
    unit.run_passes(
        "always-inline,\
         function(sroa,sccp,simplifycfg<no-speculate-blocks>,lower-constant-intrinsics,dce),\
         globaldce",
    )
}

/// Device code is mostly thin wrappers. Inlining them first, cheaply, spares O3 from optimising each
/// alone, and from hoisting their loads into callers, where they would lose their source lines.
pub fn inline_wrappers(unit: &mut Unit) -> Outcome {
    unit.run_passes("cgscc(inline,function(sroa,early-cse,simplifycfg)),globaldce")
}

/// The first half of O3, which inlines, simplifies, and unrolls loops with a small constant count.
pub fn simplify(unit: &mut Unit) -> Outcome {
    unit.run_passes(
        "thinlto-pre-link<O3>,\
         function(float2int,lower-constant-intrinsics,loop(loop-rotate,loop-deletion))",
    )
}

/// The second half of O3, without the vectorisers: a thread's lanes are its warp.
pub fn finish(unit: &mut Unit) -> Outcome {
    unit.run_passes(
        "function(loop-unroll<O3>,sroa,infer-alignment,instcombine<no-verify-fixpoint>,\
         loop-mssa(licm),alignment-from-assumptions,instsimplify,div-rem-pairs,simplifycfg),\
         globaldce,constmerge",
    )
}
