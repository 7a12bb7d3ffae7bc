//! The core as a second API would use it: with PTX text, and no C.

use std::num::NonZero;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use cleave_core::*;
use cleave_vm::memory::{Allocation, Kind, MemoryObserver};
use cleave_vm::observe::{GridObserver, Refused, Stamp, Tool, Transfer};
use cleave_vm::{Console, Grid};

/// `bump` adds the variable `step` to a word for each thread.
const PTX: &str = "
    .global .u32 step = 5;
    .global .b8 ballast[1000000];
    .entry bump(.param .u64 words) {
        .reg .b32 r<3>; .reg .b64 d;
        ld.param.u64 d, [words]; mov.u32 r0, %tid.x; mad.wide.u32 d, r0, 4, d;
        ld.global.u32 r1, [d]; ld.global.u32 r2, [step]; add.u32 r1, r1, r2; st.global.u32 [d], r1;
    }
    .entry odd() { frobnicate; }";
const WORDS: Extent = [16, 1, 1];

struct Silent;

impl Console for Silent {
    fn print(&self, _: &[u8]) {}
    fn report_assertion(&self, _: &str) {}
}

#[derive(Default)]
struct Counter(AtomicU32);

impl HostFunction for Counter {
    fn call(&self) {
        self.0.fetch_add(1, SeqCst);
    }
}

fn runtime(tool: Option<Arc<dyn Tool>>) -> Arc<Runtime> {
    let (processors, console) = (NonZero::new(2).unwrap(), Box::new(Silent));
    let report = Box::new(|_: &_| ());
    Runtime::new(Options {
        debugger: None,
        processors,
        statistics: false,
        verifies: true,
        seed: None,
        jit: None,
        tool,
        console,
        report,
    })
    .unwrap()
}

fn load(call: &mut Call) -> (ModuleId, KernelId) {
    let module = call.load_image(PTX.as_bytes()).unwrap();
    (module, call.find_kernel(module, "bump").unwrap())
}

fn zeros(call: &mut Call) -> Address {
    let address = call.allocate(WORDS[0], Kind::Device).unwrap();
    let fill = call.prepare_fill(Region::dense(address, WORDS), WORDS, 0, 4).unwrap();
    call.issue_fill(fill, StreamId::LEGACY, Timing::Synchronous).unwrap();
    address
}

fn bump(call: &Call, kernel: KernelId, words: Address) -> Operation {
    let mut launch = call.prepare_launch(kernel, [1; 3], [4, 1, 1], 0).unwrap();
    let pass = |_, bytes: &mut [u8]| {
        bytes.copy_from_slice(&words.to_le_bytes());
        Ok(())
    };
    launch.each_argument(pass).unwrap();
    Operation::Kernel(launch)
}

fn run(call: &mut Call, kernel: KernelId, words: Address) {
    call.enqueue(StreamId::LEGACY, bump(call, kernel, words)).unwrap();
}

fn read(call: &mut Call, address: Address) -> Result<[u32; 4]> {
    let mut words = [0u32; 4];
    let [to, from] =
        [words.as_mut_ptr() as Address, address].map(|at| Side::pitched(at, WORDS[0], WORDS));
    // SAFETY: a synchronous copy to the host has finished when the call returns.
    let copy = unsafe { call.prepare_copy(to, from, WORDS, Direction::DeviceToHost) }?;
    call.issue_copy(copy, StreamId::LEGACY, Timing::Synchronous).map(|()| words)
}

#[test]
fn each_load_of_a_module_has_its_own_variables_and_gives_them_back() {
    let runtime = runtime(None);
    let call = &mut runtime.call();
    let words = zeros(call);
    let available = call.memory().available();
    let [(first, one), (second, other)] = [load(call), load(call)];
    assert!(
        call.memory()
            .store(call.find_variable(second, "step").unwrap().address, &100u32.to_le_bytes())
    );
    [one, other].into_iter().for_each(|kernel| run(call, kernel, words));

    [first, second].into_iter().for_each(|module| call.unload(module).unwrap());
    assert_eq!(read(call, words), Ok([105; 4]));
    call.synchronize().unwrap();
    assert_eq!(call.memory().available(), available);
    assert_eq!(
        call.prepare_launch(one, [1; 3], [1; 3], 0).err(),
        Some(Error::InvalidDeviceFunction)
    );
    assert_eq!(call.unload(first), Err(Error::InvalidResourceHandle));
}

#[test]
fn what_cannot_be_loaded_says_why() {
    let runtime = runtime(None);
    let call = &mut runtime.call();
    let (module, kernel) = load(call);
    assert!(call.find_kernel(module, "odd").unwrap_err().to_string().contains("`frobnicate`"));
    assert_eq!(Error::from(call.load_fatbin(b"no fatbin").unwrap_err()), Error::InvalidKernelImage);
    assert_eq!(
        call.prepare_launch(kernel, [1; 3], [1025, 1, 1], 0).err(),
        Some(Error::InvalidConfiguration)
    );
}

#[test]
fn a_fault_stays_with_its_runtime_until_that_is_reset() {
    let (faulty, sound) = (runtime(None), runtime(None));
    let call = &mut faulty.call();
    let (module, kernel) = load(call);
    // The other runtime's memory is as foreign as any.
    run(call, kernel, zeros(&mut sound.call()));
    assert_eq!(call.synchronize(), Err(Error::IllegalAddress));
    assert_eq!(
        (faulty.sticky_error(), sound.call().synchronize()),
        (Err(Error::IllegalAddress), Ok(()))
    );
    call.reset();
    assert_eq!(
        (faulty.sticky_error(), call.memory().available()),
        (Ok(()), call.memory().capacity())
    );
    assert!(call.unload(module).is_err());
}

#[test]
fn a_capture_across_two_streams_becomes_a_graph_that_runs_many_times() {
    let runtime = runtime(None);
    let call = &mut runtime.call();
    let ((_, kernel), words, counter) = (load(call), zeros(call), Arc::new(Counter::default()));
    let ([main, side], event) = (
        [(); 2].map(|()| call.create_stream(false, 0)),
        call.create_event(cleave_core::EventKind::Untimed),
    );
    call.begin_capture(main, None, CaptureMode::ThreadLocal).unwrap();
    call.enqueue(main, bump(call, kernel, words)).unwrap();
    for (from, to, operation) in
        [(main, side, Operation::Host(counter.clone())), (side, main, bump(call, kernel, words))]
    {
        call.record_event(event, from, false).unwrap();
        call.wait_for_event(to, event, false).unwrap();
        call.enqueue(to, operation).unwrap();
    }
    let graph = call.end_capture(main).unwrap();
    assert_eq!(
        (call.graphs.nodes(graph).unwrap().len(), call.graphs.roots(graph).unwrap().len()),
        (3, 1)
    );

    let executable = call.instantiate(graph, Default::default()).unwrap();
    (0..3).for_each(|_| call.launch_graph(executable, main).unwrap());
    call.synchronize_stream(main).unwrap();
    assert_eq!((read(call, words), counter.0.load(SeqCst)), (Ok([30; 4]), 3));
    let empty = call.graphs.create();
    let failure = call.update_executable(executable, empty).unwrap().unwrap();
    assert_eq!((failure.mismatch, failure.node), (Mismatch::Topology, None));
}

#[test]
fn a_graphs_memory_and_objects_last_as_long_as_anything_holds_them() {
    let runtime = runtime(None);
    let call = &mut runtime.call();
    let (graph, lease, destructor) = (
        call.graphs.create(),
        call.lease_for_graph(16, Default::default(), &[]).unwrap(),
        Arc::new(Counter::default()),
    );
    let (address, object) = (lease.address(), call.create_user_object(destructor.clone(), 1));
    call.graphs.add_node(graph, Default::default(), Operation::Allocate(lease, 16).into()).unwrap();
    call.retain(Some(graph), object, 1, true).unwrap();
    let executable = call.instantiate(graph, Default::default()).unwrap();
    call.destroy_graph(graph).unwrap();
    call.launch_graph(executable, StreamId::LEGACY).unwrap();
    call.synchronize().unwrap();
    assert_eq!(destructor.0.load(SeqCst), 0);

    call.destroy_executable(executable).unwrap();
    assert_eq!((destructor.0.load(SeqCst), call.graph_memory.lent_bytes()), (1, 16));
    call.free(address).unwrap();
    assert_eq!(call.allocation(address), None);
}

#[derive(Default)]
struct Log(Mutex<Vec<String>>);

impl Log {
    fn note(&self, line: String) {
        self.0.lock().unwrap().push(line);
    }
}

impl MemoryObserver for Log {
    fn freed(&self, allocation: Allocation) {
        self.note(format!("freed {}", allocation.size));
    }
}

impl Tool for Log {
    fn launch(self: Arc<Self>, grid: &Grid, _: Stamp) -> (Stamp, Option<Arc<dyn GridObserver>>) {
        self.note(format!("launch {}", grid.kernel().name()));
        (None, None)
    }

    fn transfer(
        self: Arc<Self>,
        transfer: Transfer,
        _: Stamp,
    ) -> (Stamp, Box<dyn FnOnce() + Send>) {
        self.note(format!(
            "{} {}",
            if transfer.from.is_some() { "copy" } else { "fill" },
            transfer.width
        ));
        (None, Box::new(|| ()))
    }

    fn refused(&self, _: Refused) {
        self.note("refused".into());
    }
}

#[test]
fn a_tool_hears_what_the_host_asks_for() {
    let log = Arc::new(Log::default());
    let runtime = runtime(Some(log.clone()));
    let call = &mut runtime.call();
    let ((_, kernel), words) = (load(call), zeros(call));
    run(call, kernel, words);
    assert_eq!((read(call, words), read(call, words + 4)), (Ok([5; 4]), Err(Error::InvalidValue)));
    call.free(words).unwrap();
    assert_eq!(
        *log.0.lock().unwrap(),
        ["fill 16", "launch bump", "copy 16", "refused", "freed 16"]
    );
}
