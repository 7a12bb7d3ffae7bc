//! What the device and compiled code share while a block runs.

use std::ops::Range;

use cleave_ptx::ir::{Program, Reg};

use super::plan::{MOST_BASES, MOST_WAITING};
use crate::lanes::Mask;
use crate::memory::Window;

/// Bytes before and after shared memory that compiled code may read and write back: enough for a
/// whole warp of the widest access.
pub const SLACK: usize = 2048;

/// The compiled function. It runs the warps in [`Frame::ready`] in turn, from [`Frame::warp`],
/// and releases the plain barrier whenever all live warps wait at it. It returns [`IDLE`] when no
/// warp is ready, or else what became of [`Frame::warp`]: one of the other two, or an exit's index.
pub type Function = unsafe extern "C" fn(*mut Frame) -> u32;
pub const FUNCTION_NAME: &str = "run";
pub const IDLE: u32 = u32::MAX;
/// The warp's entry is in another region's function.
pub const ELSEWHERE: u32 = IDLE - 1;
/// It came to a barrier that is named or observed, as [`Frame::arrival`] says.
pub const ARRIVED: u32 = IDLE - 2;

/// The entry of a warp that has not started. Any other entry is a version's index plus one.
pub const START: u32 = 0;

/// What compiled code can call, on behalf of [`Frame::warp`].
#[repr(C)]
pub struct Callbacks {
    /// Runs one op, and tells the observer. It takes the block, the op's index, and the active and
    /// the live lanes, and returns whether the op finished.
    pub interpret: unsafe extern "C" fn(*mut Frame, u32, u32, Mask, Mask) -> bool,
    /// Takes a global address and whether it is to be written. The window is empty if there is none.
    pub find_window: unsafe extern "C" fn(*mut Frame, u64, u32, &mut Window),
    /// Takes an access's block and index, and an address as the access has it. The window is what the
    /// observer grants around that, onto host addresses in global memory and else onto itself.
    pub find_grant: unsafe extern "C" fn(*mut Frame, u32, u32, u64, &mut Window),
    /// Takes the block, the active lanes, and those of them that take its branch.
    pub report_branch: unsafe extern "C" fn(*mut Frame, u32, Mask, Mask),
    pub report_exit: unsafe extern "C" fn(*mut Frame, Mask),
}

#[derive(Default)]
#[repr(C)]
pub struct Frame {
    // Host addresses. Registers, scalars and local memory hold one warp's after another.
    pub registers: u64,
    pub scalars: u64,
    pub local: u64,
    pub shared: u64,
    pub parameters: u64,
    pub constants: u64,
    /// A table of the addresses of the module's variables.
    pub variables: u64,
    /// A table of the windows that were last granted.
    pub grants: u64,

    pub constant_bank: u64,
    pub workspace: u64,
    // The arena's window, whose base is also its host address.
    pub window_mask: u64,
    pub window_base: u64,

    // How many bytes may be addressed in each space.
    pub window_length: u64,
    pub local_limit: u64,
    pub shared_limit: u64,
    pub constant_limit: u64,
    pub parameter_limit: u64,

    pub block: [u32; 3],
    pub grid: [u32; 3],
    pub dynamic_shared: u32,
    pub cluster: [u32; 3],
    pub rank: u32,

    pub warp: u32,
    pub ready: Mask,
    /// The warps that were ready at first. Those that are live and no longer ready wait at the barrier.
    pub given: Mask,
    pub live: Mask,
    /// After [`Reason::Guard`](super::plan::Reason::Guard), the index of the op that failed.
    pub failed_op: u32,
    /// Micro-ops left to run.
    pub fuel: i64,
    pub entries: [u32; Mask::BITS as usize],
    /// Whether stores that can bypass the caches are to, and how many bytes the block has given them.
    pub streams: u32,
    pub stored: u32,
    /// The block that the barrier ends, its name, its count of threads, the true votes, and the lanes.
    pub arrival: [u32; 5],
    /// For each warp, the true votes at the last barrier that it passed.
    pub votes: [u32; Mask::BITS as usize],

    pub callbacks: Option<&'static Callbacks>,
    /// The callbacks' own, as an address.
    pub host: usize,
}

/// A warp's scalars, in 64-bit words: the active mask, the masks of the waiting blocks in order,
/// and then the bases of linear registers. A varying register's home is its slot.
pub struct Scalars;

impl Scalars {
    pub const ACTIVE_MASK: usize = 0;
    /// A branch adds two blocks to those that a version allows.
    const MASKS: usize = 1 + MOST_WAITING + 2;
    /// After the masks, the last addresses of the accesses that are prefetched for.
    pub const HISTORY: Range<usize> = Self::MASKS..Self::MASKS + 16;

    pub fn words(program: &Program) -> usize {
        Self::HISTORY.end + MOST_BASES * program.slots as usize
    }

    pub fn waiting_mask(position: usize) -> usize {
        1 + position
    }

    /// The first bases lie together, since most registers have no others.
    pub fn base(program: &Program, reg: Reg, group: usize) -> usize {
        Self::HISTORY.end + group * program.slots as usize + program[reg].slot as usize
    }
}
