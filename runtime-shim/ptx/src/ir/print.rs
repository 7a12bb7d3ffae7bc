//! The IR as text, for dumps and tests.

use std::fmt::{Display, Formatter, Result};

use super::{BlockId, Op, Operand, Program, Terminator};

impl Display for Program {
    fn fmt(&self, f: &mut Formatter) -> Result {
        for (id, block) in (0..).map(BlockId).zip(&self.blocks) {
            writeln!(f, "{id}({}):", list(block.live_in.iter()))?;
            for instruction in &block.instructions {
                writeln!(f, "    {}", instruction.op)?;
            }
            writeln!(f, "    {}", block.terminator)?;
        }
        Ok(())
    }
}

impl Display for Op {
    fn fmt(&self, f: &mut Formatter) -> Result {
        if self.defs().next().is_some() {
            write!(f, "{} = ", list(self.defs()))?;
        }
        let suffix = |transposed| if transposed { ".Transposed" } else { "" };
        let mut shown = usize::MAX;
        match self {
            Self::Compute { operator, ty, .. } => {
                shown = operator.arity();
                write!(f, "{operator:?}.{ty:?}")?;
            }
            Self::Special { special, .. } => write!(f, "{special:?}")?,
            Self::Load { .. } => write!(f, "Load")?,
            Self::Store { .. } => write!(f, "Store")?,
            Self::LoadTiles { transposed, .. } => write!(f, "LoadTiles{}", suffix(*transposed))?,
            Self::StoreTiles { transposed, .. } => write!(f, "StoreTiles{}", suffix(*transposed))?,
            Self::CopyGroup(group) => write!(f, "{group:?}")?,
            Self::Atomic { operator, ty, .. } => write!(f, "Atomic{operator:?}.{ty:?}")?,
            Self::Fence(scope) => write!(f, "Fence.{scope:?}")?,
            Self::Collective { kind, .. } => write!(f, "{kind:?}")?,
            Self::Intrinsic { intrinsic, .. } => write!(f, "{intrinsic:?}")?,
        }
        if let Some(access) = self.access() {
            let manner = if access.is_async { ".Async" } else { "" };
            write!(f, "{manner}.{:?}.{}[{:+}]", access.space, access.width * 8, access.offset)?;
        }
        write!(f, " {}", list(self.operands().take(shown)))
    }
}

impl Display for Terminator {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Self::Jump(next) => write!(f, "Jump {next}"),
            Self::Branch { condition, then, otherwise } => {
                write!(f, "Branch {condition}, {then}, {otherwise}")
            }
            Self::Barrier { barrier, next } => write!(f, "Barrier {}, {next}", barrier.name),
            Self::Exit | Self::Trap(_) => write!(f, "{self:?}"),
        }
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Self::Reg(reg) => reg.fmt(f),
            Self::Imm(bits) => write!(f, "{bits:#x}"),
        }
    }
}

fn list(items: impl Iterator<Item = impl Display>) -> String {
    items.map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
