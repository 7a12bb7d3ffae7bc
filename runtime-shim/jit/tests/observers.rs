//! Compiled code tells an observer what the interpreter tells it, and reaches all kinds of memory.

#[path = "../../vm/tests/support/mod.rs"]
mod support;

use std::sync::{Arc, Mutex};

use cleave_ptx::ir::{BlockId, CopyGroup, Scope};
use cleave_vm::Grid;
use cleave_vm::jit::Mode;
use cleave_vm::lanes::{Mask, members};
use cleave_vm::memory::Protection;
use cleave_vm::observe::{BlockObserver, GridObserver, Interest, MemoryEvent, Site};
use support::{Rig, jit, options};

const SHARED: &str = ".shared .align 16 .b32 tile[128];";
/// Lanes leave a loop one by one, some return early, and the rest meet at a barrier.
const BODY: &str = "
    and.b32 %r1, %thread, 3; mov.u32 %r2, 0; mov.u32 %r3, tile; and.b32 %r4, %thread, 63; mad.lo.u32 %r5, %r4, 4, %r3;
    again: add.u32 %r2, %r2, 1; setp.le.u32 %p0, %r2, %r1; @%p0 bra again;
    cp.async.ca.shared.global [%r5], [%mine], 4; cp.async.commit_group; cp.async.wait_group 0;
    and.b32 %r6, %thread, 7; mad.lo.u32 %r6, %r6, 16, %r3;
    ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r7}, [%r6];
    setp.ge.u32 %p1, %r4, 50; @%p1 ret;
    membar.cta; bar.sync 0;
    atom.global.add.u32 %r0, [%mine], %r2;";

#[derive(Clone)]
struct Recorder {
    interest: Interest,
    block: u64,
    events: Arc<Mutex<Vec<String>>>,
}

impl Recorder {
    fn note(&self, is_wanted: bool, warp: usize, event: String) {
        if is_wanted {
            self.events.lock().unwrap().push(format!("{event}, block {}, warp {warp}", self.block));
        }
    }

    fn note_order(&self, site: Site, event: String) {
        let event = format!("{event} at {:?} by {:x}", site.place, site.lanes);
        self.note(self.interest.synchronisation, site.warp, event);
    }
}

impl GridObserver for Recorder {
    fn interest(&self) -> Interest {
        self.interest
    }

    fn block_observer(&self, _: &Grid) -> Box<dyn BlockObserver> {
        Box::new(self.clone())
    }
}

impl BlockObserver for Recorder {
    fn start(&mut self, _: &Grid, index: u64) {
        self.block = index;
    }

    fn access(&mut self, _: &Grid, site: Site, event: &MemoryEvent) -> Mask {
        let offsets = Vec::from_iter(members(site.lanes).map(|lane| event.addresses[lane] % 512));
        let (effect, is_async) = (event.effect, event.access.is_async);
        let text = format!("access {effect:?} {:?} async={is_async} {offsets:?}", event.space);
        self.note(self.interest.accesses, site.warp, text);
        site.lanes
    }

    fn fence(&mut self, _: &Grid, site: Site, scope: Scope) {
        self.note_order(site, format!("fence {scope:?}"));
    }

    fn copy_group(&mut self, _: &Grid, site: Site, group: CopyGroup) {
        self.note_order(site, format!("copies {group:?}"));
    }

    fn warp_sync(&mut self, _: &Grid, site: Site, named: Mask, present: Mask) {
        self.note_order(site, format!("collective {named:x} {present:x}"));
    }

    fn reach_barrier(&mut self, _: &Grid, site: Site, name: u32) {
        self.note_order(site, format!("barrier {name}"));
    }

    fn release_barrier(&mut self, _: &Grid, name: u32) {
        self.note(self.interest.synchronisation, 0, format!("release {name}"));
    }

    fn branch(&mut self, _: &Grid, warp: usize, block: BlockId, lanes: Mask, taken: Mask) {
        self.note(self.interest.branches, warp, format!("branch {block} {lanes:x} {taken:x}"));
    }

    fn exit(&mut self, _: &Grid, warp: usize, lanes: Mask) {
        self.note(self.interest.synchronisation, warp, format!("exit {lanes:x}"));
    }
}

/// The events in sorted order, and the share of the ops that ran compiled.
fn observe(interest: Interest, is_compiled: bool) -> (Vec<String>, f64) {
    let recorder = Recorder { interest, block: 0, events: Arc::default() };
    let mut rig = Rig { observer: Some(Arc::new(recorder.clone())), ..Rig::new(SHARED, BODY) };
    rig.jit.take_if(|_| !is_compiled);
    let counts = rig.launch(2, [64, 1], &[0; 128]).unwrap();
    assert!(
        (0..).zip(counts).all(|(at, count)| count == if at % 64 < 50 { at % 4 + 1 } else { 0 })
    );
    let mut events = std::mem::take(&mut *recorder.events.lock().unwrap());
    events.sort();
    (events, compiled_share(&rig))
}

fn compiled_share(rig: &Rig) -> f64 {
    rig.jit.as_ref().map_or(0.0, |jit| {
        let (compiled, interpreted) =
            (jit.statistics.compiled.get(), jit.statistics.interpreted.get());
        compiled as f64 / (compiled + interpreted) as f64
    })
}

#[test]
fn both_tiers_report_the_same_events_for_each_interest() {
    let none = Interest::default();
    for (interest, kinds) in [
        (
            Interest { accesses: true, ..none },
            &["access Update", "access Write Shared async=true"][..],
        ),
        (Interest { branches: true, ..none }, &["branch"]),
        (
            Interest { synchronisation: true, ..none },
            &["barrier", "release", "copies Wait", "collective", "fence", "exit"],
        ),
    ] {
        let ((expected, _), (events, share)) = (observe(interest, false), observe(interest, true));
        assert_eq!(events, expected);
        assert!(
            kinds.iter().all(|kind| events.iter().any(|event| event.starts_with(kind))),
            "{events:#?}"
        );
        assert!(share > 0.8, "{interest:?}: {share}");
    }
}

#[test]
fn an_observer_of_values_is_served_by_the_interpreter() {
    let (events, _) =
        observe(Interest { values: true, branches: true, ..Interest::default() }, true);
    assert_eq!(events, observe(Interest { branches: true, ..Interest::default() }, false).0);
}

#[test]
fn one_compiled_access_serves_registered_memory_and_the_arena() {
    let body = "ld.global.u32 %r0, [%mine]; add.u32 %r0, %r0, %thread; st.global.u32 [%mine], %r0;";
    let rig = Rig { jit: jit(options(Mode::Relaunch)), ..Rig::new("", body) };
    let mut host = vec![0u32; 64 * 64];
    let address = host.as_mut_ptr() as u64;
    // SAFETY: `host` outlives every launch.
    unsafe { rig.resources.memory.register(address, 4 * 64 * 64, Protection::ReadWrite) }.unwrap();
    rig.launch_on(address, 64, [64, 1]).unwrap();
    let interpreted = || rig.jit.as_ref().unwrap().statistics.interpreted.get();
    let before = interpreted();
    rig.launch_on(address, 64, [64, 1]).unwrap();
    assert!(rig.launch(64, [64, 1], &vec![0; 64 * 64]).unwrap().into_iter().eq(0..64 * 64));
    assert_eq!(interpreted(), before);
    assert!((0..).zip(&host).all(|(thread, &sum)| sum == 2 * thread));
    assert!(rig.launch_on(address, 65, [64, 1]).is_err());
}
