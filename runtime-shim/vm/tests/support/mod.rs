//! Runs a kernel written in PTX on the calling thread, without the scheduler.

#![allow(dead_code, reason = "each test binary uses a part")]

pub mod form;

use std::sync::{Arc, Mutex, OnceLock};

use cleave_vm::jit::{Jit, Mode, Options};
use cleave_vm::memory::{Kind, Memory};
use cleave_vm::observe::GridObserver;
use cleave_vm::{
    Cluster, Console, DeviceResources, Fault, Grid, Launch, Module, Outcome, QUANTUM, RunnableGrid,
};

/// Declares registers, and leaves the buffer in `%buffer`, the thread's number within the grid in
/// `%thread`, and the address of the word with that number in `%mine`.
const PROLOGUE: &str = "
    .visible .entry test(.param .u64 buffer) {
    .reg .pred %p<16>; .reg .b16 %h<16>; .reg .b32 %r<64>, %thread; .reg .b64 %d<32>, %buffer, %mine;
    ld.param.u64 %buffer, [buffer];
    { .reg .b32 x, y, width, height, block;
      mov.u32 x, %tid.x; mov.u32 y, %tid.y; mov.u32 width, %ntid.x; mov.u32 height, %ntid.y;
      mov.u32 block, %ctaid.x;
      mad.lo.u32 y, block, height, y;
      mad.lo.u32 %thread, y, width, x; }
    mad.wide.u32 %mine, %thread, 4, %buffer;";

/// A module whose kernel `test` runs `body`, after the module-level `declarations`.
pub fn module_text(declarations: &str, body: &str) -> String {
    format!(
        ".version 8.8\n.target sm_90\n.address_size 64\n{declarations}\n{PROLOGUE}\n{body}\nret;\n}}"
    )
}

pub fn options(mode: Mode) -> Options {
    let dump = std::env::var_os("CLEAVE_JIT_DUMP").map(Into::into);
    let switches = std::env::var("CLEAVE_JIT_WITHOUT").unwrap_or_default().parse().unwrap();
    Options { mode, switches, cache: None, dump, statistics: true, library_path: None }
}

/// There is one only in the tests of the JIT's own package, which runs some of these files again.
pub fn jit(options: Options) -> Option<Arc<Jit>> {
    static EXECUTABLE: OnceLock<Vec<u8>> = OnceLock::new();
    let path = option_env!("CARGO_BIN_EXE_cleave-jit")?;
    Some(Arc::new(Jit::new(EXECUTABLE.get_or_init(|| std::fs::read(path).unwrap()), options)))
}

pub struct Rig {
    pub module: Module,
    pub resources: Arc<DeviceResources>,
    pub jit: Option<Arc<Jit>>,
    pub jit_may_fail: bool,
    /// The blocks in a cluster.
    pub cluster: Option<u32>,
    pub observer: Option<Arc<dyn GridObserver>>,
    pub output: Arc<Mutex<Vec<u8>>>,
}

struct Captured(Arc<Mutex<Vec<u8>>>);

impl Console for Captured {
    fn print(&self, text: &[u8]) {
        self.0.lock().unwrap().extend(text);
    }

    fn report_assertion(&self, line: &str) {
        self.print(line.as_bytes());
    }
}

impl Rig {
    pub fn new(declarations: &str, body: &str) -> Self {
        let (memory, output) = (Arc::new(Memory::new(None).unwrap()), Arc::default());
        let lowering = cleave_vm::Lowering { verifies: true, ..Default::default() };
        let module = Module::load(module_text(declarations, body), &memory, lowering).unwrap();
        let console = Box::new(Captured(Arc::clone(&output)));
        let resources = Arc::new(DeviceResources {
            memory,
            textures: Arc::default(),
            console,
            tally: Default::default(),
        });
        Self {
            module,
            resources,
            jit: jit(options(Mode::Eager)),
            jit_may_fail: false,
            cluster: None,
            observer: None,
            output,
        }
    }

    /// Runs `blocks` blocks, all resident at once, on a copy of `buffer`, and returns the copy.
    pub fn launch(
        &self,
        blocks: u32,
        shape: [u32; 2],
        buffer: &[u32],
    ) -> Result<Vec<u32>, Box<Fault>> {
        let (memory, bytes) =
            (&self.resources.memory, buffer.iter().flat_map(|word| word.to_le_bytes()));
        let address = memory.allocate(size_of_val(buffer) as u64, Kind::Device).unwrap();
        assert!(memory.store(address, &Vec::from_iter(bytes)));
        let result = self.launch_on(address, blocks, shape);
        let bytes = memory.load(address, size_of_val(buffer)).unwrap();
        memory.free(address, &[Kind::Device]);
        result.map(|()| bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect())
    }

    /// The same on the buffer at `address` itself.
    pub fn launch_on(&self, address: u64, blocks: u32, shape: [u32; 2]) -> Result<(), Box<Fault>> {
        let launch = Launch {
            grid: [blocks, 1, 1],
            block: [shape[0], shape[1], 1],
            cluster: self.cluster.map(|size| [size, 1, 1]),
            stack_size: 1024,
            parameters: address.to_le_bytes().into(),
            ..Launch::default()
        };
        let grid = Grid::new(self.module.kernel("test").unwrap(), launch, self.resources.clone());
        let grid = grid.unwrap_or_else(|error| panic!("{error}"));
        let result =
            run_blocks(&RunnableGrid::new(grid, self.jit.as_ref(), self.observer.clone(), None));
        let failure = self.jit.as_ref().and_then(|jit| jit.statistics.failure.get());
        assert!(failure.is_none() || self.jit_may_fail, "{failure:?}");
        result
    }

    pub fn output(&self) -> String {
        String::from_utf8(self.output.lock().unwrap().clone()).unwrap()
    }
}

fn run_blocks(grid: &RunnableGrid) -> Result<(), Box<Fault>> {
    let mut resident = std::collections::VecDeque::new();
    for index in 0..grid.cluster_count() {
        resident.push_back(Cluster::default());
        resident[index as usize].start(grid, index);
    }
    while let Some(mut block) = resident.pop_front() {
        match block.run(grid, &mut { QUANTUM }) {
            Outcome::Finished => {}
            Outcome::Faulted(fault) => return Err(fault),
            Outcome::Preempted { .. } | Outcome::Sleeping(_) => resident.push_back(block),
        }
    }
    Ok(())
}

/// Runs one block and returns what each thread left in `%r0`.
pub fn results(threads: u32, declarations: &str, body: &str) -> Vec<u32> {
    let rig = Rig::new(declarations, &format!("{body}\nst.global.u32 [%mine], %r0;"));
    rig.launch(1, [threads, 1], &vec![0; threads as usize])
        .unwrap_or_else(|fault| panic!("{fault}"))
}

/// Runs one block that must fault.
pub fn fault(threads: u32, declarations: &str, body: &str) -> Box<Fault> {
    Rig::new(declarations, body).launch(1, [threads, 1], &[0; 1024]).unwrap_err()
}
