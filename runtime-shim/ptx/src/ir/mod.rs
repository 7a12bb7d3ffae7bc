//! The micro-op IR: what the interpreter runs and the JIT compiles.
//!
//! A [`Program`] is one control-flow graph over registers that hold a value for each lane. It is
//! not in SSA form, and no op is predicated. `verify.rs` lists its invariants.

mod bulk;
mod id;
mod mark;
mod matrix;
mod op;
mod operator;
mod print;

use std::ops::{Index, Range};

use serde::{Deserialize, Serialize};

pub use bulk::*;
pub use id::*;
pub use mark::*;
pub use matrix::*;
pub use op::*;
pub use operator::*;

pub const WARP_SIZE: usize = 32;
/// A GPU's limit on a thread's local memory.
pub const MAX_LOCAL_SIZE: u32 = 512 << 10;

/// Where the other state spaces appear among generic addresses. Each window is 4 GiB long and lies
/// above all host addresses.
pub mod window {
    pub const SHARED: u64 = 0x0100_0001 << 32;
    pub const LOCAL: u64 = 0x0100_0002 << 32;
    pub const PARAM: u64 = 0x0100_0003 << 32;
    const FUNCTIONS: u64 = 0x0100_0004 << 32;

    /// The value of a pointer to a function. C++ needs it to be even.
    pub const fn function(id: super::FunctionId) -> u64 {
        FUNCTIONS + 16 * id.0 as u64
    }
}

/// Addresses in a cluster's shared memory. A block's own are plain offsets, and those of the others
/// have the owner's rank, plus one, in their top byte.
pub mod cluster {
    pub const MOST_BLOCKS: u32 = 16;
    /// The distance between two blocks' addresses.
    pub const STRIDE: u32 = 1 << 24;

    /// The rank of the block that holds an address, as seen from block `own`, and the offset there.
    #[inline]
    pub fn split(address: u32, own: usize) -> (usize, u32) {
        ((address / STRIDE).checked_sub(1).map_or(own, |rank| rank as usize), address % STRIDE)
    }
}

/// The fields of an `mbarrier` object, each by its lowest bit.
pub mod mbarrier {
    /// The arrivals that the current phase still waits for.
    pub const PENDING: u64 = 1;
    /// The arrivals that each later phase will wait for.
    pub const EXPECTED: u64 = 1 << 20;
    /// The phase's parity.
    pub const PHASE: u64 = 1 << 40;
    /// The bytes still to be copied. It may go below zero, so no field lies above it.
    pub const TRANSACTIONS: u64 = 1 << 41;

    /// Starts the next phase if nothing is awaited.
    #[inline(always)]
    pub fn settle(state: u64) -> u64 {
        if !state.is_multiple_of(EXPECTED) || state >= TRANSACTIONS {
            return state;
        }
        (state ^ PHASE) + state % PHASE / EXPECTED
    }
}

/// It is serialised for the JIT, without what only messages need.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Program {
    /// The entry is the first.
    pub blocks: Vec<Block>,
    pub registers: Vec<Register>,
    /// The size of a warp's register file, in slots.
    pub slots: u32,
    /// Bytes of static shared memory.
    pub shared_size: u32,
    /// Where dynamic shared memory starts.
    pub dynamic_shared_offset: u32,
    pub uses_dynamic_shared: bool,
    /// Bytes of the kernel's parameters.
    pub parameter_size: u32,
    pub shared_variables: Vec<SharedVariable>,
    #[serde(skip)]
    pub local_variables: Vec<LocalVariable>,
    /// Bytes of local memory that a thread needs, if it neither recurses nor calls `alloca`.
    pub local_size: u32,
    /// Whether a thread's stack can outgrow `local_size`.
    pub stack_grows: bool,
    pub calls_runtime: bool,
    pub prints: bool,
    pub uses_heap: bool,
    /// Whether it has a debugger's marks.
    pub is_debugged: bool,
    #[serde(skip)]
    pub locations: Vec<Location>,
}

/// How a register is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Class {
    /// One bit for each lane.
    Pred,
    /// Also holds narrower values, with unspecified upper bits.
    B32,
    B64,
}

#[derive(Clone, Copy, Debug, Hash, Serialize, Deserialize)]
pub struct Register {
    pub class: Class,
    /// Its place in the register file. A slot is 32 bits for each lane, so a [`Class::B64`]
    /// register takes two. Registers that are never live together share slots.
    pub slot: u32,
}

#[derive(Debug, Hash, Serialize, Deserialize)]
pub struct Block {
    pub instructions: Vec<Instruction>,
    pub terminator: Terminator,
    /// The terminator's location.
    pub location: Option<LocationId>,
    /// The registers whose values on entry are used, in order.
    pub live_in: Vec<Reg>,
    /// Set on a loop's first block.
    pub header: Option<Loop>,
}

#[derive(Clone, Copy, Debug, Hash, Serialize, Deserialize)]
pub struct Loop {
    pub latch: BlockId,
    /// Whether the loop may be waiting for another thread, or for time to pass.
    pub polls: bool,
    /// Whether a warp lets the others end an iteration before it begins the next.
    pub yields: bool,
}

#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
pub struct Instruction {
    pub op: Op,
    pub location: Option<LocationId>,
    /// The op is part of a computation that comes out the same if subnormals are taken for zeros.
    pub tolerates_flushing: bool,
}

impl Instruction {
    pub fn new(op: Op, location: Option<LocationId>) -> Self {
        Self { op, location, tolerates_flushing: false }
    }

    /// Whether a processor that flushes subnormals could give another result.
    pub fn needs_subnormals(&self) -> bool {
        match self.op {
            _ if self.tolerates_flushing => false,
            Op::Compute { operator, ty, .. } => operator.needs_subnormals(ty),
            Op::Atomic { ty, access, .. } => {
                ty == Type::F64 || (ty == Type::F32 && access.space != Space::Global)
            }
            // PTX leaves open what a product does with subnormals of less than 64 bits.
            Op::Intrinsic { intrinsic: Intrinsic::MultiplyMatrices(product), .. } => {
                matches!(product.term, Term::Double(_))
            }
            _ => false,
        }
    }
}

/// A place in the CUDA source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub file: std::sync::Arc<str>,
    pub line: u32,
    pub column: u32,
    pub inlined_at: Option<LocationId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SharedVariable {
    #[serde(skip)]
    pub name: String,
    pub bytes: Range<u32>,
}

#[derive(Clone, Copy, Debug)]
pub struct LocalVariable {
    /// The register that is given its local or generic address.
    pub address: Reg,
    /// With the padding before the next variable.
    pub size: u32,
}

/// A point in a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Place {
    pub block: BlockId,
    /// The next op; one past the last for the terminator.
    pub index: usize,
}

impl From<BlockId> for Place {
    fn from(block: BlockId) -> Self {
        Self { block, index: 0 }
    }
}

impl Program {
    /// `None` for a terminator.
    pub fn op_at(&self, place: Place) -> Option<&Op> {
        self[place.block].instructions.get(place.index).map(|instruction| &instruction.op)
    }

    pub fn location_at(&self, place: Place) -> Option<LocationId> {
        let block = &self[place.block];
        block
            .instructions
            .get(place.index)
            .map_or(block.location, |instruction| instruction.location)
    }

    /// The source line of a place, and then those that it was inlined into.
    pub fn trace(&self, place: Place) -> impl Iterator<Item = &Location> {
        let location = |id: Option<LocationId>| id.map(|id| &self.locations[id]);
        std::iter::successors(location(self.location_at(place)), move |frame| {
            location(frame.inlined_at)
        })
    }

    /// The registers live before the instruction at `index` of `block`, in order.
    pub fn live_before(&self, block: BlockId, index: usize) -> Vec<Reg> {
        let block = &self[block];
        let successors = block.terminator.successors();
        let mut live: std::collections::BTreeSet<Reg> =
            successors.flat_map(|next| self[next].live_in.iter().copied()).collect();
        live.extend(block.terminator.uses());
        for instruction in block.instructions[index..].iter().rev() {
            instruction.op.defs().for_each(|reg| _ = live.remove(&reg));
            live.extend(instruction.op.uses());
        }
        live.into_iter().collect()
    }
}

impl Index<BlockId> for Program {
    type Output = Block;

    #[inline(always)]
    fn index(&self, id: BlockId) -> &Block {
        &self.blocks[id]
    }
}

impl Index<Reg> for Program {
    type Output = Register;

    #[inline(always)]
    fn index(&self, reg: Reg) -> &Register {
        &self.registers[reg]
    }
}

impl Block {
    pub(crate) fn ending_in(terminator: Terminator) -> Self {
        let (instructions, live_in) = (Vec::new(), Vec::new());
        Self { instructions, terminator, location: None, live_in, header: None }
    }

    /// Whether lanes that get here have nothing left to do.
    pub fn only_exits(&self) -> bool {
        self.instructions.is_empty() && self.terminator == Terminator::Exit
    }
}
