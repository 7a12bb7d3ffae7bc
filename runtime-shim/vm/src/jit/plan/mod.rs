//! The plan for compiling a kernel: its block versions, and how each op is done in each of them.
//!
//! A plan follows from a program, a block shape, an observer's interest and a profile, and from nothing else. The device
//! and the JIT each work it out, and so agree on what every entry and exit means.

mod assumptions;
mod infer;
mod ops;
mod planner;
mod shape;

use cleave_ptx::ir::{BlockId, Operand, Place, Space};

pub use assumptions::{Assumptions, Representation, canonical};
pub use planner::{MAX_VERSIONS, TooManyPaths};
pub use shape::{Layout, Shape};

cleave_ptx::index_type!(VersionId, "version");

#[derive(Debug, Hash)]
pub struct Plan {
    pub layout: Layout,
    /// Where a new warp goes.
    pub start: Flow,
    pub versions: Vec<Version>,
    /// The most blocks at which a warp's lanes wait at once.
    pub most_waiting: usize,
}

#[derive(Debug, Hash)]
pub struct Version {
    pub block: BlockId,
    pub assumptions: Assumptions,
    /// Whether a warp can start here: at a loop's header, or after a barrier.
    pub is_entry: bool,
    /// One for each of the block's ops.
    pub ops: Vec<OpPlan>,
    pub flow: Flow,
}

/// A way back to the interpreter.
#[derive(Clone, Debug, Hash)]
pub struct Exit {
    pub reason: Reason,
    pub place: Place,
    pub assumptions: Assumptions,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reason {
    /// An edge that had not been seen.
    Stub,
    /// A value was not as assumed, or an address not valid.
    Guard,
    /// An op that the interpreter was called for could not finish.
    Interrupt,
    /// A barrier other than the plain one, a trap, or a barrier that only some lanes reached.
    Terminator,
    OutOfFuel,
    /// A loop polled many times over, and may be waiting.
    Polling,
}

impl Reason {
    pub const NAMED: [(Self, &'static str); 6] = [
        (Self::Stub, "stubs hit"),
        (Self::Guard, "exits for guard"),
        (Self::Interrupt, "exits for interrupted op"),
        (Self::Terminator, "exits for barrier or trap"),
        (Self::OutOfFuel, "exits for preemption"),
        (Self::Polling, "exits for polling"),
    ];
}

#[derive(Debug, Hash)]
pub struct OpPlan {
    pub method: Method,
    /// From this op on, a guard that fails leaves by this exit. The interpreter then repeats the
    /// ops since, which is harmless, so that many guards can share the code of one exit. In
    /// `x = a[i]; y = b[i]; c[i] = x + y`, a bad `c` goes back to before the load of `a`.
    pub checkpoint: Option<Exit>,
    /// One for each register that the op writes.
    pub results: Vec<Written>,
}

#[derive(Clone, Copy, Debug, Hash)]
pub struct Written {
    /// The op's own result.
    pub computed: Representation,
    /// The register afterwards, if waiting lanes make it keep its old value in theirs.
    pub blended: Option<Representation>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Method {
    /// The operator is applied to the bases alone, which is right if the guard holds.
    OnBases(Option<Guard>),
    OnLanes,
    /// `fma` rounding down onto a large constant, which must leave the sum close to it.
    FloorOntoConstant,
    Memory(Addressing),
    /// With every register stored, the interpreter runs the op.
    Interpreter,
}

/// A fact about a compute op's affine arguments, checked as it runs. With `i` = 64, 65 … 95 across
/// the warp, `i >> 5` is 2 in every lane; that holds for any base whose lanes carry nothing out of
/// their low five bits, which takes one scalar test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Guard {
    /// After adding `bias`, the lanes of the first argument differ only within the low `bits`.
    NoCarry { bits: u32, bias: u64 },
    /// The argument at `affine` varies within the low `bits` of each row, and shares no bit with
    /// the other, so that `or` adds.
    Disjoint { affine: usize, bits: u32 },
    /// All lanes have one quotient, and nothing is negative.
    SameQuotient,
}

/// How to make an access. Any other address leaves by the checkpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Addressing {
    /// Never generic.
    pub space: Space,
    /// For a varying address, which patterns to try: each row at one address, each row contiguous,
    /// or anything.
    pub uniform: bool,
    pub contiguous: bool,
    pub scattered: bool,
    /// The address is a constant within the kernel's own frame, and so needs no check.
    pub is_in_frame: bool,
    /// A global address may lie outside the arena, so the access keeps a window of its own.
    pub may_be_outside: bool,
}

/// What happens after a block's ops: a tree of tests on the masks, ending in versions and exits.
#[derive(Debug, Hash)]
pub enum Flow {
    /// By whether the condition holds in all the active lanes, in none, or, unless it is uniform,
    /// in some. Without `all_or_none`, the last way is taken always.
    Branch {
        condition: Operand,
        all_or_none: Option<Box<[Flow; 2]>>,
        some: Option<Box<Flow>>,
    },
    /// Adds some of the active lanes to those waiting at the block.
    Park {
        block: BlockId,
        lanes: Lanes,
        then: Box<Flow>,
    },
    /// Makes the lanes waiting at the block the active ones. `otherwise` is for when none are.
    Resume {
        block: BlockId,
        then: Box<Flow>,
        otherwise: Option<Box<Flow>>,
    },
    If {
        test: Test,
        then: Box<Flow>,
        otherwise: Box<Flow>,
    },
    /// Tells the observer.
    Report(Event, Box<Flow>),
    Goto(VersionId),
    /// Waits at the block's plain barrier, and then enters this version.
    Barrier(VersionId),
    Leave(Exit),
    /// Leaves another kind of barrier to the interpreter, which can then enter this version.
    Detour(Exit, VersionId),
    /// The warp has no lanes left.
    Finish,
}

#[derive(Clone, Copy, Debug, Hash)]
pub enum Event {
    /// These lanes take the block's branch.
    Branch(BlockId, Lanes),
    Exit(Lanes),
}

#[derive(Clone, Copy, Debug, Hash)]
pub enum Lanes {
    None,
    Active,
    Taken,
    NotTaken,
}

#[derive(Clone, Copy, Debug, Hash)]
pub enum Test {
    /// All 32 lanes are active.
    Full,
    /// No lane is waiting.
    Alone,
    HasFuel,
    /// Counts one more iteration of a polling loop.
    MayPoll,
}

impl Flow {
    /// Visits this node and all below it.
    fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Flow)) {
        visit(self);
        let (pair, first, second) = match self {
            Self::Branch { all_or_none, some, .. } => (all_or_none.as_deref(), some.as_ref(), None),
            Self::Park { then, .. } | Self::Report(_, then) => (None, Some(then), None),
            Self::Resume { then, otherwise, .. } => (None, Some(then), otherwise.as_ref()),
            Self::If { then, otherwise, .. } => (None, Some(then), Some(otherwise)),
            Self::Goto(_) | Self::Barrier(_) | Self::Leave(_) | Self::Detour(..) | Self::Finish => {
                (None, None, None)
            }
        };
        let boxed = first.into_iter().chain(second).map(Box::as_ref);
        pair.into_iter().flatten().chain(boxed).for_each(|next| next.walk(visit));
    }

    /// The versions that it can lead to.
    fn targets(&self) -> Vec<VersionId> {
        let mut targets = Vec::new();
        self.walk(&mut |node| {
            if let Self::Goto(version) | Self::Barrier(version) | Self::Detour(_, version) = node {
                targets.push(*version);
            }
        });
        targets
    }
}

impl Plan {
    pub fn numbered_versions(&self) -> impl Iterator<Item = (VersionId, &Version)> {
        VersionId::all(self.versions.len()).zip(&self.versions)
    }

    /// Every exit. Compiled code returns an index into this list.
    pub fn exits(&self) -> Vec<&Exit> {
        let mut exits = Vec::new();
        for flow in self.versions.iter().map(|version| &version.flow).chain([&self.start]) {
            flow.walk(&mut |node| {
                if let Flow::Leave(exit) | Flow::Detour(exit, _) = node {
                    exits.push(exit);
                }
            });
        }
        let steps = self.versions.iter().flat_map(|version| &version.ops);
        exits.extend(steps.filter_map(|step| step.checkpoint.as_ref()));
        exits
    }
}

/// Each version, with what it assumes.
impl std::fmt::Display for Plan {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        for (id, Version { block, assumptions, .. }) in self.numbered_versions() {
            write!(f, "{id}: {block}, {}", if assumptions.full { "full" } else { "partial" })?;
            assumptions.waiting.iter().try_for_each(|block| write!(f, ", waiting at {block}"))?;
            writeln!(f)?;
            assumptions
                .registers
                .iter()
                .try_for_each(|(reg, form)| writeln!(f, "    {reg}: {:?}", form.shape))?;
        }
        Ok(())
    }
}
