//! A device with all that has been made on it, and one call's hold on that.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZero;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::{Duration, Instant};
use std::{io, thread};

use cleave_base::lock;
use cleave_vm::debug::Debugger;
use cleave_vm::device::{self, Device};
use cleave_vm::jit::Jit;
use cleave_vm::memory::{Memory, SharedHandle};
use cleave_vm::observe::{Refused, Tool};
use cleave_vm::schedule::{Report, Task, Work};
use cleave_vm::{Console, DeviceResources, Lowering, Tally};

use crate::Address;
use crate::error::Result;
use crate::id::*;
use crate::objects::advice::Hints;
use crate::objects::array::Array;
use crate::objects::capture::Capture;
use crate::objects::event::Event;
use crate::objects::family::Families;
use crate::objects::graph::Graphs;
use crate::objects::mapping::Mappings;
use crate::objects::module::Modules;
use crate::objects::plan::Executable;
use crate::objects::pool::{GraphMemory, Pools};
use crate::objects::stream::Streams;
use crate::objects::user_object::References;

const DEFAULT_STACK_SIZE: u32 = 1024;
/// A device that gets no further in this time may be waiting for the host.
const WAIT_TO_GUARD: Duration = Duration::from_millis(200);
const MOST_WAITS_TO_GUARD: u32 = 100;

pub struct Options {
    pub processors: NonZero<usize>,
    pub statistics: bool,
    /// Whether to check each kernel's micro-ops as they are made.
    pub verifies: bool,
    /// Chooses the order of blocks and warps.
    pub seed: Option<u64>,
    /// Without one, kernels are interpreted.
    pub jit: Option<Arc<Jit>>,
    pub tool: Option<Arc<dyn Tool>>,
    pub debugger: Option<Arc<dyn Debugger>>,
    pub console: Box<dyn Console>,
    /// Told of a fault that the tool does not claim.
    pub report: Report,
}

pub struct Runtime {
    pub(crate) device: Device,
    pub(crate) resources: Arc<DeviceResources>,
    pub(crate) lowering: Lowering,
    this: Weak<Self>,
    state: Mutex<State>,
    /// Whether a host thread has met the device's fault. Only calls that wait or poll do, so the
    /// call that first returns it does not depend on timing.
    has_met_fault: AtomicBool,
    /// The tool's measure of progress when the device was last found to be stuck.
    stuck_at: AtomicU64,
}

/// Everything that a reset destroys. The device's threads lock it only to submit more work.
#[derive(Default)]
pub struct State {
    pub graphs: Graphs,
    pub families: Families,
    pub pools: Pools,
    pub graph_memory: GraphMemory,
    pub(crate) mappings: Mappings,
    pub(crate) modules: Modules,
    pub(crate) streams: Streams,
    pub(crate) events: Table<EventId, Event>,
    pub(crate) captures: Table<CaptureId, Capture>,
    pub(crate) executables: Table<ExecutableId, Executable>,
    /// The program's own references.
    pub(crate) user_objects: References,
    pub(crate) arrays: Table<ArrayId, Array>,
    pub(crate) mipmaps: Table<MipmapId, Vec<ArrayId>>,
    pub(crate) views: BTreeSet<ViewId>,
    /// By managed allocation.
    pub(crate) hints: BTreeMap<Address, Hints>,
    /// Where each is mapped, and how often it has been opened.
    pub(crate) imports: BTreeMap<SharedHandle, (Address, u64)>,
    pub(crate) stack_size: Option<u32>,
    /// Whether the host waits for every plain copy and fill.
    pub waits_for_transfers: bool,
    /// Whether a kernel that uses each has been launched, which fixes its size.
    pub is_print_buffer_fixed: bool,
    pub(crate) is_heap_fixed: bool,
}

impl State {
    /// What a thread's stack may grow by, where a kernel recurses or calls `alloca`.
    pub fn stack_size(&self) -> u32 {
        self.stack_size.unwrap_or(DEFAULT_STACK_SIZE)
    }
}

impl Runtime {
    pub fn new(options: Options) -> io::Result<Arc<Self>> {
        let Options {
            processors,
            statistics,
            verifies,
            seed,
            jit,
            tool,
            debugger,
            console,
            report,
        } = options;
        let memory = Arc::new(Memory::new(tool.clone().map(|tool| tool as _))?);
        if debugger.is_some() {
            memory.show_to_debugger()?;
        }
        let marks_instructions = tool.as_ref().is_some_and(|tool| tool.counts_instructions());
        let lowering =
            Lowering { verifies, marks_instructions, marks_lines: debugger.is_some(), gap: 0 };
        let device = Device::new(device::Options {
            processors,
            statistics,
            report,
            jit,
            tool,
            debugger,
            seed,
        })?;
        Ok(Arc::new_cyclic(|this| Self {
            device,
            resources: Arc::new(DeviceResources {
                memory,
                textures: Arc::default(),
                console,
                tally: Tally::default(),
            }),
            lowering,
            stuck_at: AtomicU64::new(u64::MAX),
            this: this.clone(),
            state: Mutex::default(),
            has_met_fault: AtomicBool::new(false),
        }))
    }

    pub fn call(&self) -> Call<'_> {
        Call { runtime: self, state: Some(self.lock()), reason: Cell::default() }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        let state = lock(&self.state);
        self.device.tool().inspect(|tool| tool.unguard(&self.resources.memory));
        state
    }

    pub fn memory(&self) -> &Memory {
        &self.resources.memory
    }

    /// For the end of a call. Lets the device finish its work if it can, so that the tool knows what
    /// memory that used, and can guard it against the host.
    pub fn let_tool_guard(&self) {
        let Some(tool) = self.device.tool() else { return };
        for _ in 0..MOST_WAITS_TO_GUARD {
            let Some(progress) = tool.progress() else { return };
            let is_stuck = self.stuck_at.load(Relaxed) == progress;
            if self.drain(if is_stuck { Duration::ZERO } else { WAIT_TO_GUARD }) {
                let state = self.lock();
                let is_idle = state.streams.all_tails().iter().all(Task::is_finished);
                return if is_idle {
                    tool.guard(self.memory())
                };
            }
            if tool.progress() == Some(progress) {
                return self.stuck_at.store(progress, Relaxed);
            }
        }
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The error of a fault that a call has met. It stays until the device is reset.
    #[inline]
    pub fn sticky_error(&self) -> Result {
        let fault = self.has_met_fault.load(Relaxed).then(|| self.device.fault()).flatten();
        fault.map_or(Ok(()), |fault| Err((&*fault).into()))
    }

    pub fn tally(&self) -> &Tally {
        &self.resources.tally
    }

    pub fn flush_output(&self) {
        self.resources.console.flush();
    }

    /// Waits for the work that is in flight, without counting as the program's wait. Returns whether
    /// it ended in time.
    pub fn drain(&self, patience: Duration) -> bool {
        let (tails, start) = (self.call().streams.all_tails(), Instant::now());
        while !tails.iter().all(Task::is_finished) {
            if start.elapsed() > patience {
                return false;
            }
            thread::sleep((start.elapsed() / 8).min(Duration::from_millis(1)));
        }
        true
    }

    /// What a call that has waited for the device does next: shows its output and its fault.
    pub(crate) fn observe(&self) -> Result {
        self.flush_output();
        if self.device.fault().is_some() {
            self.has_met_fault.store(true, Relaxed);
        }
        self.sticky_error()
    }

    pub(crate) fn clear_fault(&self) {
        self.device.clear_fault();
        self.has_met_fault.store(false, Relaxed);
    }
}

/// One call of an API. It holds the lock on the [`State`], except while it waits.
pub struct Call<'r> {
    pub(crate) runtime: &'r Runtime,
    state: Option<MutexGuard<'r, State>>,
    reason: Cell<Reason>,
}

/// What is known of why a call fails, beyond its error.
#[derive(Default)]
pub enum Reason {
    #[default]
    Unknown,
    Given(String),
    /// The tool has been told.
    Told,
}

impl<'r> Call<'r> {
    pub fn memory(&self) -> &'r Arc<Memory> {
        &self.runtime.resources.memory
    }

    /// Programs size their grids by this, and take for granted that a whole cluster fits.
    pub fn multiprocessors(&self) -> u32 {
        crate::limits::BLOCKS_PER_CLUSTER.next_multiple_of(self.runtime.device.processors() as u32)
    }

    /// Has the device make a call of its own, once the tasks have finished.
    pub(crate) fn call_after(
        &self,
        after: &[Task],
        priority: i32,
        then: impl FnOnce(&mut Call) + Send + 'static,
    ) {
        let runtime = self.runtime.this.clone();
        let work = Work::Call(Box::new(move |_| {
            _ = runtime.upgrade().map(|runtime| then(&mut runtime.call()))
        }));
        self.runtime.device.submit(work, after, priority);
    }

    /// Lets other host threads in while `slow` runs.
    pub(crate) fn unlocked<T>(&mut self, slow: impl FnOnce() -> T) -> T {
        self.state = None;
        let result = slow();
        self.state = Some(self.runtime.lock());
        result
    }

    pub(crate) fn wait(&mut self, tasks: &[Task]) -> Result {
        if !tasks.iter().all(Task::is_finished) {
            self.unlocked(|| tasks.iter().for_each(Task::wait));
        }
        self.runtime.device.reveal(tasks);
        self.runtime.observe()
    }

    /// Waits for everything that has been submitted, to any stream.
    pub(crate) fn wait_for_all(&mut self) -> Result {
        let (tails, device) = (self.streams.all_tails(), &self.runtime.device);
        let outcome = self.wait(&tails);
        self.streams.forget_finished(device);
        outcome
    }

    /// Also waits for what other threads submit meanwhile, so that nothing runs until the call ends.
    pub(crate) fn wait_until_idle(&mut self) -> Result {
        loop {
            let outcome = self.wait_for_all();
            if self.streams.all_tails().iter().all(Task::is_finished) {
                return outcome;
            }
        }
    }

    /// Tells the tool of a request that is about to fail with the result.
    pub fn refuse(&self, request: Refused) -> crate::Error {
        self.runtime.device.tool().inspect(|tool| tool.refused(request));
        self.reason.set(Reason::Told);
        crate::Error::InvalidValue
    }

    pub(crate) fn explain(&self, error: crate::Error, reason: String) -> crate::Error {
        self.reason.set(Reason::Given(reason));
        error
    }

    pub fn take_reason(&self) -> Reason {
        self.reason.take()
    }
}

impl Deref for Call<'_> {
    type Target = State;

    fn deref(&self) -> &State {
        self.state.as_ref().expect("the state is locked outside `unlocked`")
    }
}

impl DerefMut for Call<'_> {
    fn deref_mut(&mut self) -> &mut State {
        self.state.as_mut().expect("the state is locked outside `unlocked`")
    }
}
