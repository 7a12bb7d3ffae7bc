//! The plan for compiling a kernel: its block versions, and how each op is done in each of them.
//!
//! A plan follows from a program, a block shape, an observer's interest and a profile. The device
//! keeps it to know what each entry and exit means, and sends the JIT one [`Part`] at a time.

mod assumptions;
pub mod infer;
mod known;
mod ops;
mod planner;
mod quiet;
mod reuse;
mod shape;

use std::collections::BTreeMap;
use std::sync::Arc;

use cleave_ptx::ir::{Barrier, BlockId, MAX_LOCAL_SIZE, Operand, Place, Program, Space};
use serde::{Deserialize, Serialize};

use super::pattern::Pattern;
use super::switches::Switches;
pub use assumptions::{Assumptions, Representation, canonical};
pub use known::{Known, KnownRegisters, known_registers};
pub use shape::{Layout, MOST_BASES, Shape};

/// For each block: two with a full mask and two without. The second of each pair is generic, in
/// that it widens to admit whatever the first does not.
pub const MAX_VERSIONS: usize = 4;
/// The most blocks at which a warp's lanes may be waiting. Edges grow with the square of them.
pub const MOST_WAITING: usize = 24;

cleave_ptx::index_type!(
    /// It follows from the block, so that a change in one part of a plan leaves the others alone.
    VersionId,
    "version"
);

impl VersionId {
    #[inline]
    pub fn block(self) -> BlockId {
        BlockId(self.0 / MAX_VERSIONS as u32)
    }
}

#[derive(Debug)]
pub struct Plan {
    pub setting: Setting,
    pub known: Arc<KnownRegisters>,
    /// One for each region.
    pub parts: Vec<Part>,
}

/// What holds throughout a plan.
#[derive(Clone, Copy, Debug, Hash, Serialize, Deserialize)]
pub struct Setting {
    pub layout: Layout,
    pub switches: Switches,
    /// The code runs with the processor flushing subnormals, which makes `.ftz` free.
    pub flushes: bool,
}

/// The versions of a region's blocks, which become one function.
#[derive(Debug, Default, Hash, Serialize, Deserialize)]
pub struct Part {
    /// Where a new warp goes, in the first part.
    pub start: Option<Flow>,
    pub versions: BTreeMap<VersionId, Version>,
    /// The versions of other parts that it leads to.
    pub neighbours: BTreeMap<VersionId, Assumptions>,
}

#[derive(Debug, Hash, Serialize, Deserialize)]
pub struct Version {
    pub block: BlockId,
    pub assumptions: Assumptions,
    /// Whether a warp can start here: at a loop's header, after a barrier, or from another part.
    pub is_entry: bool,
    /// One for each of the block's ops.
    pub ops: Vec<OpPlan>,
    pub flow: Flow,
}

/// A way back to the interpreter.
#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
pub struct Exit {
    pub reason: Reason,
    pub place: Place,
    pub assumptions: Assumptions,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Reason {
    /// An edge that had not been seen.
    Stub,
    /// A value was not as assumed, or an address not valid.
    Guard,
    /// An op that the interpreter was called for could not finish.
    Interrupt,
    /// A trap, a barrier that a tool watches, or one that only some lanes reached.
    Terminator,
    OutOfFuel,
    /// A loop polled many times over, and may be waiting.
    Polling,
    /// Lanes could be waiting at more than [`MOST_WAITING`] blocks.
    Divergence,
}

impl Reason {
    pub const NAMED: [(Self, &'static str); 7] = [
        (Self::Stub, "stubs hit"),
        (Self::Guard, "exits for guard"),
        (Self::Interrupt, "exits for interrupted op"),
        (Self::Terminator, "exits for barrier or trap"),
        (Self::OutOfFuel, "exits for preemption"),
        (Self::Polling, "exits for polling"),
        (Self::Divergence, "exits for divergence"),
    ];
}

#[derive(Debug, Hash, Serialize, Deserialize)]
pub struct OpPlan {
    pub method: Method,
    /// From this op on, a guard that fails leaves by this exit. The interpreter then repeats the
    /// ops since, which is harmless, so that many guards can share the code of one exit. In
    /// `x = a[i]; y = b[i]; c[i] = x + y`, a bad `c` goes back to before the load of `a`.
    pub checkpoint: Option<Exit>,
    /// One for each register that the op writes.
    pub results: Vec<Written>,
}

#[derive(Clone, Copy, Debug, Hash, Serialize, Deserialize)]
pub struct Written {
    /// The op's own result.
    pub computed: Representation,
    /// The register afterwards, if waiting lanes make it keep its old value in theirs.
    pub blended: Option<Representation>,
    /// The block has no more use for the value, and puts it in its home at once.
    pub goes_home: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Method {
    /// The result is [`Known`], so there is nothing to do.
    Known,
    /// The operator is applied to the bases alone, which is right if the guard holds.
    OnBases(Option<Guard>),
    OnLanes,
    /// `fma` rounding down onto a large constant, which must leave the sum close to it.
    FloorOntoConstant,
    /// The reciprocal root of positive normal numbers, which a guard makes sure of.
    RootOfNormals,
    /// The processor must round or flush in another way than the rest of the code has it.
    InOwnMode,
    Memory(Addressing),
    /// A function multiplies matrices, from the homes of its arguments to those of its results.
    Product,
    /// With every register stored, the interpreter runs the op.
    Interpreter,
}

/// A fact about a compute op's linear arguments, checked as it runs. With `i` = 64, 65 … 95 across
/// the warp, `i >> 5` is 2 in every lane; that holds for any base whose lanes carry nothing out of
/// their low five bits, which takes one scalar test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Guard {
    /// After adding `bias`, the lanes of the first argument differ only within the low `bits`.
    NoCarry { bits: u32, bias: u64 },
    /// No base of an argument has a bit of the field. A constant has no base.
    Clear { field: u64 },
    /// All lanes have one quotient, and nothing is negative.
    SameQuotient,
}

/// How to make an access. Any other address leaves by the checkpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Addressing {
    /// Never generic.
    pub space: Space,
    /// The pattern to try for a varying address.
    pub pattern: Option<Pattern>,
    /// The access must also serve addresses that lack the pattern, and idle lanes whose addresses
    /// are not valid.
    pub is_irregular: bool,
    /// The addresses are known and aligned, and valid if the space has this many bytes.
    pub extent: Option<u32>,
    /// A global address may lie outside the arena, so the access keeps a window of its own.
    pub may_be_outside: bool,
    /// Its place among the grants, if it must lie in one.
    pub grant: Option<u32>,
    /// Whether one check may cover other accesses through the same register.
    pub shares_check: bool,
    pub prefetches: bool,
    /// A store of whole lines may bypass the caches.
    pub may_stream: bool,
}

/// The bytes that a space has in any launch.
pub fn assured_size(program: &Program, space: Space) -> u32 {
    match space {
        Space::Shared => program.dynamic_shared_offset,
        Space::Local => program.local_size.min(MAX_LOCAL_SIZE),
        Space::Param => program.parameter_size,
        Space::Constant | Space::Global | Space::Generic => 0,
    }
}

/// What happens after a block's ops: a tree of tests on the masks, ending in versions and exits.
#[derive(Debug, Hash, Serialize, Deserialize)]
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
    /// Lets the other warps have a turn, and then enters this version.
    Yield(VersionId),
    /// Waits at the block's plain barrier, and then enters this version.
    Barrier(VersionId),
    Leave(Exit),
    /// Tells the block of an arrival at a barrier that is named or observed, and ends this block of
    /// the program.
    Arrive(BlockId, Barrier, VersionId),
    /// The warp has no lanes left.
    Finish,
}

#[derive(Clone, Copy, Debug, Hash, Serialize, Deserialize)]
pub enum Event {
    /// These lanes take the block's branch.
    Branch(BlockId, Lanes),
    Exit(Lanes),
}

#[derive(Clone, Copy, Debug, Hash, Serialize, Deserialize)]
pub enum Lanes {
    None,
    Active,
    Taken,
    NotTaken,
}

#[derive(Clone, Copy, Debug, Hash, Serialize, Deserialize)]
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
            _ => (None, None, None),
        };
        let boxed = first.into_iter().chain(second).map(Box::as_ref);
        pair.into_iter().flatten().chain(boxed).for_each(|next| next.walk(visit));
    }

    /// The versions that it can lead to.
    fn targets(&self) -> Vec<VersionId> {
        let mut targets = Vec::new();
        self.walk(&mut |node| {
            if let Self::Goto(version)
            | Self::Yield(version)
            | Self::Barrier(version)
            | Self::Arrive(.., version) = node
            {
                targets.push(*version);
            }
        });
        targets
    }
}

impl Part {
    fn flows(&self) -> impl Iterator<Item = &Flow> {
        self.versions.values().map(|version| &version.flow).chain(&self.start)
    }

    pub fn assumptions(&self, id: VersionId) -> &Assumptions {
        self.versions.get(&id).map_or_else(|| &self.neighbours[&id], |own| &own.assumptions)
    }

    /// For each version, the entry by which warps mostly come to it: after the last barrier that
    /// leads there, or else the start, which is 0.
    pub fn usual_entries(&self) -> BTreeMap<VersionId, u32> {
        let mut pending =
            Vec::from_iter(self.start.iter().flat_map(Flow::targets).map(|id| (0, id)));
        for flow in self.flows() {
            flow.walk(&mut |node| {
                if let Flow::Barrier(id) | Flow::Yield(id) = *node {
                    pending.push((id.0 + 1, id));
                }
            });
        }
        pending.sort_unstable();
        let mut usual = BTreeMap::new();
        while let Some((entry, id)) = pending.pop() {
            if let Some(version) = self.versions.get(&id).filter(|_| !usual.contains_key(&id)) {
                usual.insert(id, entry);
                version.flow.walk(&mut |node| {
                    if let Flow::Goto(next) = *node {
                        pending.push((entry, next));
                    }
                });
            }
        }
        usual
    }

    /// Every exit. Compiled code returns an index into this list.
    pub fn exits(&self) -> Vec<&Exit> {
        let mut exits = Vec::new();
        for flow in self.flows() {
            flow.walk(&mut |node| {
                if let Flow::Leave(exit) = node {
                    exits.push(exit);
                }
            });
        }
        let steps = self.versions.values().flat_map(|version| &version.ops);
        exits.extend(steps.filter_map(|step| step.checkpoint.as_ref()));
        exits
    }
}

/// Each version, with what it assumes.
impl std::fmt::Display for Part {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        for (id, Version { block, assumptions, .. }) in &self.versions {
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
