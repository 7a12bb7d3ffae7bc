//! LLVM's own passes on device code.

use crate::phase::{Outcome, Unit};

pub fn run(unit: &mut Unit) -> Outcome {
    unit.run_passes("default<O3>")
}

/// An `n` operand of inline PTX and many an intrinsic's operand must be constants, and the paths
/// of libdevice for other architectures must go.
pub fn simplify(unit: &mut Unit) -> Outcome {
    unit.run_passes("always-inline,function(sroa,sccp,simplifycfg<no-speculate-blocks>,lower-constant-intrinsics,dce),globaldce")
}
