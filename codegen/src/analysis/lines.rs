//! The source lines that coverage is measured by.

use std::path::PathBuf;

use cleave_base::folders;
use inkwell::values::InstructionOpcode::{Alloca, Br, LandingPad, Phi, Unreachable};

use crate::llvm::Value;
use crate::options::Options;

pub type Line = (PathBuf, u32);

impl Value<'_> {
    /// Nothing for an instruction that only ends a scope, or that is a library's.
    pub fn counted_line(self, options: &Options) -> Option<Line> {
        let is_plumbing = self.is_instruction()
            && ([Alloca, LandingPad, Phi, Unreachable].into_iter().any(|kind| self.is(kind))
                || self.callee_name().is_some_and(|name| name.starts_with("llvm.lifetime"))
                || (self.is(Br) && self.operand_count() == 1));
        let is_users = |(file, _): &Line| !folders::is_of_library(file, &options.toolkit);
        self.source_line().filter(|line| !is_plumbing && is_users(line))
    }
}
