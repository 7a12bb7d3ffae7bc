//! LLVM's own passes on device code.

use crate::phase::{Outcome, Unit};

/// Device code is mostly thin wrappers. Inlining them first, cheaply, spares O3 from optimising each
/// alone, and from hoisting their loads into callers, where they would lose their source lines.
const INLINE_WRAPPERS: &str =
    "always-inline,cgscc(inline,function(sroa,early-cse,simplifycfg)),globaldce";

pub fn run(unit: &mut Unit) -> Outcome {
    unit.run_passes(&format!("{INLINE_WRAPPERS},default<O3>"))
}

/// An `n` operand of inline PTX and many an intrinsic's operand must be constants, and the paths
/// of libdevice for other architectures must go.
pub fn simplify(unit: &mut Unit) -> Outcome {
    unit.run_passes("always-inline,function(sroa,sccp,simplifycfg<no-speculate-blocks>,lower-constant-intrinsics,dce),globaldce")
}
