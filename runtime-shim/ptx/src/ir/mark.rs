//! Ops that do nothing but tell a profiler, a debugger or a count of lines where the lanes are.

use serde::{Deserialize, Serialize};

/// Each has one argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Mark {
    /// A PTX instruction starts. The argument is its guard, or the index of `brx`.
    Instruction(Work),
    /// The argument is the key of the function's twin.
    Enter,
    /// The argument is the generic address of the twin's next variable.
    Variable,
    /// The argument is the number of a place in the twin.
    Site,
    Leave,
    /// For coverage. The argument is the key of the source line that starts here.
    Line,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Work {
    /// One that may split the lanes.
    Branch,
    /// This many floating-point operations in each lane.
    Arithmetic(Pipeline, u32),
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Pipeline {
    Half,
    Single,
    Double,
    /// Products of matrices, of any type.
    Tensor,
}
