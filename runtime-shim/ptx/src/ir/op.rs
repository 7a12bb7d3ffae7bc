//! Micro-ops and terminators.

use serde::{Deserialize, Serialize};

use super::{
    AtomicOp, BlockId, BulkCopy, FunctionId, Operator, Product, Reg, Tiles, Type, VariableId,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Operand {
    Reg(Reg),
    /// The same bits in every lane; a predicate is 0 or 1.
    Imm(u64),
}

impl Operand {
    pub const ZERO: Self = Self::Imm(0);

    pub fn reg(self) -> Option<Reg> {
        let Self::Reg(reg) = self else { return None };
        Some(reg)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Op {
    /// Arguments past the operator's arity are zero.
    Compute {
        operator: Operator,
        ty: Type,
        dst: Reg,
        args: [Operand; 3],
    },
    Special {
        dst: Reg,
        special: Special,
    },
    /// Reads consecutive elements, zero-extending narrow ones. Together they must be aligned.
    Load {
        dsts: Vec<Reg>,
        access: Access,
    },
    Store {
        values: Vec<Operand>,
        access: Access,
    },
    /// `ldmatrix`, from shared memory. The whole warp must have met before it.
    LoadTiles {
        dsts: Vec<Reg>,
        access: Access,
        transposed: bool,
    },
    /// `stmatrix`, likewise.
    StoreTiles {
        values: Vec<Operand>,
        access: Access,
        transposed: bool,
    },
    /// Gives the old value. Only compare-and-swap uses the second argument, the new value.
    Atomic {
        operator: AtomicOp,
        ty: Type,
        dst: Option<Reg>,
        access: Access,
        args: [Operand; 2],
    },
    Fence(Scope),
    CopyGroup(CopyGroup),
    /// Waits for the lanes in `members`, then combines `value` across them. A shuffle's source
    /// lane and clamp are in `args`. `flag` is the predicate of `shfl` and `match.all`.
    Collective {
        kind: Collective,
        dst: Option<Reg>,
        flag: Option<Reg>,
        value: Operand,
        args: [Operand; 2],
        members: Operand,
    },
    /// Anything else. The JIT may leave these to the interpreter.
    Intrinsic {
        intrinsic: Intrinsic,
        dsts: Vec<Reg>,
        args: Vec<Operand>,
    },
}

/// A value that depends on the launch or the thread. An axis is 0, 1 or 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Special {
    Thread(u8),
    BlockSize(u8),
    Block(u8),
    GridSize(u8),
    /// In blocks.
    ClusterSize(u8),
    /// The block's number within its cluster.
    Rank,
    /// 1 if the launch or the kernel named a size for clusters.
    HasClusters,
    Lane,
    Warp,
    ActiveMask,
    Multiprocessor,
    Multiprocessors,
    /// 64 bits.
    GridId,
    /// 64 bits; the clock ticks at 1 GHz.
    Nanoseconds,
    DynamicSharedSize,
    DynamicSharedOffset,
    /// How many threads voted true at the barrier just passed.
    BarrierVotes,
    /// The 64-bit address of one of the module's global variables.
    Variable(VariableId),
    /// The 64-bit generic address of the module's constant bank.
    ConstantBank,
    /// The 64-bit address of a cooperative launch's scratch memory.
    Workspace,
}

impl Special {
    pub fn ty(self) -> Type {
        match self {
            Self::GridId | Self::Nanoseconds => Type::U64,
            Self::Variable(_) | Self::ConstantBank | Self::Workspace => Type::U64,
            _ => Type::U32,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Space {
    Generic,
    Global,
    Shared,
    Local,
    Constant,
    /// A kernel's parameters. A device function's are in its local frame.
    Param,
}

impl Space {
    /// Generic and global addresses are host addresses; the others are offsets from zero.
    #[inline(always)]
    pub fn address_type(self) -> Type {
        if matches!(self, Self::Generic | Self::Global) { Type::U64 } else { Type::U32 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Scope {
    Block,
    Device,
    System,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Order {
    Weak,
    /// `.volatile`, or a cache hint that asks for a fresh value.
    Volatile,
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
}

/// The memory at `base + offset`, computed in the space's address type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Access {
    pub space: Space,
    pub base: Operand,
    pub offset: i64,
    /// Bytes in one element: 1, 2, 4 or 8.
    pub width: u8,
    pub order: Order,
    pub scope: Scope,
    /// Whether it is a side of an asynchronous copy, which a GPU may make as late as the wait.
    pub is_async: bool,
}

impl Access {
    pub fn weak(space: Space, base: Operand, offset: i64, width: u8) -> Self {
        Self {
            space,
            base,
            offset,
            width,
            order: Order::Weak,
            scope: Scope::Device,
            is_async: false,
        }
    }

    /// The type of a register that holds one element.
    pub fn element_type(&self) -> Type {
        if self.width == 8 { Type::U64 } else { Type::U32 }
    }
}

/// The kinds of asynchronous work that a thread groups, each on its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Queue {
    Copies,
    BulkCopies,
    Products,
}

/// What a thread does with its asynchronous work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum CopyGroup {
    /// Makes a group of the work that is in none.
    Commit { queue: Queue },
    /// Waits for all groups but the newest `pending`, perhaps only until their sources are read.
    Wait { queue: Queue, pending: u32, only_reads: bool },
}

impl CopyGroup {
    pub fn queue(self) -> Queue {
        let (Self::Commit { queue } | Self::Wait { queue, .. }) = self;
        queue
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Collective {
    /// `bar.warp.sync`.
    Sync,
    Shuffle(Shuffle),
    /// The mask of members whose predicate is true.
    Ballot,
    /// The mask of members with the same value.
    MatchAny(Type),
    /// The members if all have the same value, else zero.
    MatchAll(Type),
    Reduce(AtomicOp, Type),
}

impl Collective {
    pub fn value_type(self) -> Type {
        match self {
            Self::Sync | Self::Shuffle(_) => Type::U32,
            Self::Ballot => Type::Pred,
            Self::MatchAny(ty) | Self::MatchAll(ty) | Self::Reduce(_, ty) => ty,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

impl Shuffle {
    /// The lane that `lane` reads, if it is in range. `control` holds the clamp in bits 0 to 4, and
    /// in bits 8 to 12 the mask that splits the warp into segments.
    #[inline(always)]
    pub fn source_lane(self, lane: i32, offset: i32, control: i32) -> Option<u8> {
        let (offset, segment) = (offset & 31, (control >> 8) & 31);
        let bound = (lane & segment) | (control & 31 & !segment);
        let source = match self {
            Self::Up => lane - offset,
            Self::Down => lane + offset,
            Self::Butterfly => lane ^ offset,
            Self::Index => (lane & segment) | (offset & !segment),
        };
        let in_range = if self == Self::Up { source >= bound } else { source <= bound };
        in_range.then_some(source as u8)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Intrinsic {
    /// `vprintf(format, arguments) -> count`
    Print,
    /// `malloc(size) -> address`
    Allocate,
    /// `free(address)`
    Free,
    /// `__assertfail(message, file, line, function, _)`
    FailAssertion,
    /// `nanosleep(nanoseconds)`
    Sleep,
    /// `(handle, layer, x, y, z, what the lookup adds) -> four channels`
    Sample(Geometry, Lookup),
    /// `(handle, x, y, plane) -> four channels`, with integer coordinates.
    FetchTexel,
    /// `(handle, level) -> (width, height, planes)`
    MeasureImage,
    /// `(handle, byte, y, plane) -> the address of that many bytes`, or 0 to drop the access.
    LocateInSurface {
        boundary: Boundary,
        length: u8,
    },
    /// The atomics of 128 bits, each value in two halves: `(address, first, second) -> old`.
    ExchangeWide {
        compares: bool,
        space: Space,
        order: Order,
        scope: Scope,
    },
    /// `(the registers of A, of B and of C) -> those of D`. It reads all lanes.
    MultiplyMatrices(Product),
    /// Tells a tool that the next op reads the result of a product that has not been waited for.
    ReadEarly,
    CopyInBulk(BulkCopy),
    /// `(mbarrier, a state of the awaited phase)`: finishes the copies that the phase needs. If it
    /// `stalls`, its loop does nothing but wait, and the lanes may stay until the phase is complete.
    AwaitPhase {
        stalls: bool,
    },
    /// Orders ordinary writes before what bulk copies and warpgroup products read.
    FenceProxy,
    /// The whole warp must have met before it.
    ArriveInCluster {
        releases: bool,
    },
    AwaitCluster,
    /// Tells a tool that the lanes wait for the grid that theirs depends on.
    AwaitGrid,
    /// `(the words of its arguments) -> result`: a function of the device runtime, by its name.
    CallRuntime(FunctionId),
    Mark(super::Mark),
}

impl Intrinsic {
    /// Whether its first argument is a texture or a surface.
    pub fn is_lookup(self) -> bool {
        matches!(
            self,
            Self::Sample(..) | Self::FetchTexel | Self::MeasureImage | Self::LocateInSurface { .. }
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Geometry {
    Line,
    Plane,
    Volume,
    Cube,
}

impl Geometry {
    pub fn axes(self) -> usize {
        match self {
            Self::Line => 1,
            Self::Plane => 2,
            Self::Volume | Self::Cube => 3,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Lookup {
    Base,
    /// Adds the mipmap level.
    Level,
    /// Adds the three coordinates' derivatives along x, then along y.
    Gradients,
    /// This channel of the four texels around the point.
    Gather(u8),
}

/// What becomes of an access outside a surface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Boundary {
    Trap,
    Clamp,
    Zero,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Terminator {
    Jump(BlockId),
    Branch { condition: Operand, then: BlockId, otherwise: BlockId },
    Barrier { barrier: Barrier, next: BlockId },
    Exit,
    Trap(Trap),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Barrier {
    pub name: Operand,
    /// How many threads take part; all that have not exited, by default.
    pub threads: Option<Operand>,
    /// A predicate to count into [`Special::BarrierVotes`].
    pub vote: Option<Operand>,
    /// False for `bar.arrive`.
    pub waits: bool,
    /// Whether all its threads must come to this same instruction, as for `__syncthreads`.
    pub aligned: bool,
}

impl Barrier {
    /// The name of the first warpgroup's own barrier, which no program names.
    pub const WARPGROUPS: u32 = 0x7767_0000;
    pub const WARPS_IN_GROUP: u32 = 4;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Trap {
    /// `trap` or `brkpt`.
    Explicit,
    /// An indirect call or branch has no such target.
    InvalidTarget,
}

/// Lists an op's fields once, for both shared and mutable borrows.
macro_rules! fields {
    ($op:expr, $iter:ident, $as_ref:ident, $($borrow:tt)+) => {{
        let (mut one, mut other, mut many) = (None, None, Default::default());
        let (mut first, mut second, mut rest) = (None, None, Default::default());
        match $op {
            Op::Compute { dst, args, .. } => (one, rest) = (Some(dst), args.$iter()),
            Op::Special { dst, .. } => one = Some(dst),
            Op::Load { dsts, access } | Op::LoadTiles { dsts, access, .. } => (many, first) = (dsts.$iter(), Some($($borrow)+ access.base)),
            Op::Store { values, access } | Op::StoreTiles { values, access, .. } => {
                (first, rest) = (Some($($borrow)+ access.base), values.$iter());
            }
            Op::Atomic { dst, access, args, .. } => {
                (one, first, rest) = (dst.$as_ref(), Some($($borrow)+ access.base), args.$iter());
            }
            Op::Fence(_) | Op::CopyGroup(_) => {}
            Op::Collective { dst, flag, value, args, members, .. } => {
                (one, other) = (dst.$as_ref(), flag.$as_ref());
                (first, second, rest) = (Some(value), Some(members), args.$iter());
            }
            Op::Intrinsic { dsts, args, .. } => (many, rest) = (dsts.$iter(), args.$iter()),
        }
        (one.into_iter().chain(other).chain(many), first.into_iter().chain(second).chain(rest))
    }};
}

impl Op {
    pub fn compute(operator: Operator, ty: Type, dst: Reg, given: &[Operand]) -> Self {
        let mut args = [Operand::ZERO; 3];
        args[..given.len()].copy_from_slice(given);
        Self::Compute { operator, ty, dst, args }
    }

    fn fields(&self) -> (impl Iterator<Item = &Reg>, impl Iterator<Item = &Operand>) {
        fields!(self, iter, as_ref, &)
    }

    /// The registers written and the operands read.
    pub(crate) fn fields_mut(
        &mut self,
    ) -> (impl Iterator<Item = &mut Reg>, impl Iterator<Item = &mut Operand>) {
        fields!(self, iter_mut, as_mut, &mut)
    }

    pub fn defs(&self) -> impl Iterator<Item = Reg> {
        self.fields().0.copied()
    }

    pub fn operands(&self) -> impl Iterator<Item = Operand> {
        self.fields().1.copied()
    }

    pub fn uses(&self) -> impl Iterator<Item = Reg> {
        self.operands().filter_map(Operand::reg)
    }

    pub fn access(&self) -> Option<&Access> {
        match self {
            Self::Load { access, .. } | Self::Store { access, .. } => Some(access),
            Self::LoadTiles { access, .. } | Self::StoreTiles { access, .. } => Some(access),
            Self::Atomic { access, .. } => Some(access),
            _ => None,
        }
    }

    pub fn tiles(&self) -> Option<Tiles> {
        let (count, &transposed) = match self {
            Self::LoadTiles { dsts, transposed, .. } => (dsts.len(), transposed),
            Self::StoreTiles { values, transposed, .. } => (values.len(), transposed),
            _ => return None,
        };
        Some(Tiles { count, transposed })
    }

    /// The lanes that make the op's access if they are active, a bit each.
    pub fn accessing_lanes(&self) -> u32 {
        self.tiles().map_or(u32::MAX, Tiles::givers)
    }

    /// What a store writes.
    pub fn stored(&self) -> &[Operand] {
        match self {
            Self::Store { values, .. } | Self::StoreTiles { values, .. } => values,
            _ => &[],
        }
    }

    /// Where a byte of a lane's access comes from or goes to: which of the op's values, in which
    /// lane, and which byte of it.
    #[inline]
    pub fn carrier(&self, lane: usize, byte: usize) -> (usize, usize, usize) {
        if let Some(holder) = self.tiles().map(|tiles| tiles.holder(lane, byte / 2)) {
            return (holder.register, holder.lane, 2 * holder.half + byte % 2);
        }
        let width = self.access().map_or(1, |access| access.width.into());
        (byte / width, lane, byte % width)
    }

    /// How many bytes each lane reads or writes.
    pub fn access_size(&self) -> usize {
        let count = match self {
            Self::Load { dsts, .. } => dsts.len(),
            Self::Store { values, .. } => values.len(),
            Self::LoadTiles { .. } | Self::StoreTiles { .. } => return Tiles::ROW_BYTES,
            _ => 1,
        };
        self.access().map_or(0, |access| usize::from(access.width) * count)
    }

    /// Whether the op only writes registers, cannot fault, and is the same under any mask.
    pub fn is_pure(&self) -> bool {
        match self {
            Self::Special { special, .. } => *special != Special::ActiveMask,
            other => matches!(other, Self::Compute { .. }),
        }
    }

    /// Whether a loop around this op may be waiting for another thread, or for time to pass.
    pub fn polls(&self) -> bool {
        match self {
            Self::Load { access, .. } => access.order != Order::Weak,
            Self::Atomic { dst, .. } => dst.is_some(),
            Self::Fence(_) => true,
            Self::Intrinsic { intrinsic, .. } => {
                matches!(intrinsic, Intrinsic::Sleep | Intrinsic::ExchangeWide { .. })
            }
            Self::Special { special, .. } => *special == Special::Nanoseconds,
            _ => false,
        }
    }
}

impl Terminator {
    pub fn successors(mut self) -> impl DoubleEndedIterator<Item = BlockId> {
        self.successors_mut().map(|next| next.copied()).into_iter().flatten()
    }

    pub fn uses(mut self) -> impl Iterator<Item = Reg> {
        self.operands_mut().map(|operand| operand.and_then(|o| o.reg())).into_iter().flatten()
    }

    pub(crate) fn successors_mut(&mut self) -> [Option<&mut BlockId>; 2] {
        match self {
            Self::Jump(next) | Self::Barrier { next, .. } => [Some(next), None],
            Self::Branch { then, otherwise, .. } => [Some(then), Some(otherwise)],
            Self::Exit | Self::Trap(_) => [None, None],
        }
    }

    pub(crate) fn operands_mut(&mut self) -> [Option<&mut Operand>; 3] {
        match self {
            Self::Branch { condition, .. } => [Some(condition), None, None],
            Self::Barrier { barrier: Barrier { name, threads, vote, .. }, .. } => {
                [Some(name), threads.as_mut(), vote.as_mut()]
            }
            Self::Jump(_) | Self::Exit | Self::Trap(_) => [None, None, None],
        }
    }
}
