//! CUDA's qualifiers, as tokens.

use super::tokens::Tokens;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Host,
    Device,
    Global,
    Shared,
    Constant,
    Managed,
    GridConstant,
    NoInline,
    /// `__launch_bounds__`, `__maxnreg__` or `__cluster_dims__`, which take arguments.
    Limit,
}

impl Mark {
    pub fn is_memory_space(self) -> bool {
        matches!(self, Mark::Shared | Mark::Constant | Mark::Managed)
    }
}

impl Tokens<'_> {
    pub fn mark(&self, index: usize) -> Option<Mark> {
        Some(match self.at(index) {
            b"__host__" => Mark::Host,
            b"__device__" => Mark::Device,
            b"__global__" => Mark::Global,
            b"__shared__" => Mark::Shared,
            b"__constant__" => Mark::Constant,
            b"__managed__" => Mark::Managed,
            b"__grid_constant__" => Mark::GridConstant,
            // libstdc++ spells GCC's attribute so too.
            b"__noinline__" if !matches!(self.before(index), b"(" | b"," | b"::" | b"[") => {
                Mark::NoInline
            }
            b"__launch_bounds__" | b"__maxnreg__" | b"__cluster_dims__" => Mark::Limit,
            _ => return None,
        })
    }

    /// The index after the mark that starts here, and its arguments.
    pub fn skip_mark(&self, index: usize) -> Option<usize> {
        let has_arguments = self.mark(index)? == Mark::Limit && self.at(index + 1) == b"(";
        Some(self.skip(index + usize::from(has_arguments)))
    }
}
