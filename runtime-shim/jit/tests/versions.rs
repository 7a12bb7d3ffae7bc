//! What gets compiled and when, and what happens when compiling cannot be done.

#[path = "../../vm/tests/support/mod.rs"]
mod support;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;

use cleave_base::cache::Cache;
use cleave_vm::FaultKind;
use cleave_vm::ir::Program;
use cleave_vm::jit::plan::{Layout, MAX_VERSIONS, Plan, Reason};
use cleave_vm::jit::profile::Profile;
use cleave_vm::jit::regions::Regions;
use cleave_vm::jit::switches::Switches;
use cleave_vm::jit::{Jit, Mode, Options, Statistics};
use cleave_vm::observe::Interest;
use support::{Rig, jit, options};

/// Loops `buffer[0]` times, through a square root only if `buffer[1]` is not zero.
const TWO_PATHS: &str = "
    ld.global.v2.u32 {%r1, %r2}, [%buffer]; setp.eq.u32 %p1, %r2, 0; mov.u32 %r0, %thread;
LOOP: @%p1 bra SKIP;
    sqrt.rn.f32 %r0, %r0;
SKIP: mad.lo.u32 %r0, %r0, 3, %r1; sub.u32 %r1, %r1, 1; setp.ne.u32 %p2, %r1, 0; @%p2 bra LOOP;
    st.global.u32 [%mine+8], %r0;";
const HOT: u32 = 300_000;

fn rig(options: Options) -> Rig {
    Rig { jit: jit(options), ..Rig::new("", TWO_PATHS) }
}

fn run(rig: &Rig, iterations: u32, takes_root: bool) -> Vec<u32> {
    let mut buffer = [0; 34];
    (buffer[0], buffer[1]) = (iterations, takes_root.into());
    rig.launch(1, [32, 1], &buffer).unwrap()
}

fn statistics(rig: &Rig) -> &Statistics {
    &rig.jit.as_ref().unwrap().statistics
}

fn cached(folder: &Path, limit: u64) -> Rig {
    rig(Options { cache: Some(Cache::new(folder.into(), limit)), ..options(Mode::Eager) })
}

#[test]
fn a_path_is_compiled_only_once_it_is_hot() {
    let dump = tempfile::tempdir().unwrap();
    let has_root = |compilation| {
        let ir = fs::read_to_string(dump.path().join(format!("test-32x1x1-{compilation}.ll")));
        ir.unwrap().contains("llvm.sqrt")
    };
    let lazy = rig(Options { dump: Some(dump.path().into()), ..options(Mode::Synchronous) });
    let counts = statistics(&lazy);
    run(&lazy, 1000, false);
    assert_eq!(counts.compilations.get(), 0);

    // The code takes over in the middle of the launch.
    assert_eq!(run(&lazy, HOT, false), run(&rig(options(Mode::Eager)), HOT, false));
    assert!(counts.compiled.get() > 0 && !has_root(0));

    run(&lazy, 10, true);
    assert_eq!((counts.compilations.get(), counts.exits(Reason::Stub).get()), (1, 10));
    run(&lazy, HOT, true);
    assert!(counts.compilations.get() == 2 && has_root(1));
    let stubs_hit = counts.exits(Reason::Stub).get();
    run(&lazy, 10, true);
    assert_eq!(counts.exits(Reason::Stub).get(), stubs_hit);
}

#[test]
fn a_second_launch_can_count_as_hot() {
    let relaunched = rig(options(Mode::Relaunch));
    let counts = statistics(&relaunched);
    let first = run(&relaunched, 10, true);
    let interpreted = counts.interpreted.get();
    assert_eq!(counts.compilations.get(), 0);
    assert_eq!([run(&relaunched, 10, true), run(&relaunched, 10, true)], [first.clone(), first]);
    assert_eq!((counts.compilations.get(), counts.interpreted.get()), (1, interpreted));
}

#[test]
fn dividing_an_index_by_one_fails_no_guard() {
    let body = "ld.global.u32 %r1, [%buffer]; div.u32 %r2, %thread, %r1; rem.u32 %r3, %thread, %r1;
        add.u32 %r0, %r2, %r3; st.global.u32 [%mine+8], %r0;";
    let rig = Rig { jit: jit(options(Mode::Relaunch)), ..Rig::new("", body) };
    assert_eq!([run(&rig, 1, false)[33], run(&rig, 1, false)[33]], [31; 2]);
    assert!(statistics(&rig).compiled.get() > 0);
    assert_eq!(statistics(&rig).exits(Reason::Guard).get(), 0);
}

#[test]
fn code_after_any_barrier_is_compiled() {
    for barrier in ["bar.red.popc.u32 %r3, 0, 1;", "bar.sync 1;", "bar.arrive 2, 32;"] {
        let body = format!("{barrier} {TWO_PATHS}");
        let (compiled, interpreted) =
            (Rig::new("", &body), Rig { jit: None, ..Rig::new("", &body) });
        assert_eq!(run(&compiled, 1000, true), run(&interpreted, 1000, true));
        let counts = statistics(&compiled);
        assert!(counts.compiled.get() > 100 * counts.interpreted.get(), "{barrier}\n{counts}");
    }
}

#[test]
fn a_constant_address_past_the_frame_faults() {
    let store = |offset: u32| {
        let body = format!(".local .align 4 .b8 own[64]; st.local.u32 [own+{offset}], %thread;");
        Rig::new("", &body).launch(1, [32, 1], &[0]).err().map(|fault| fault.kind)
    };
    assert_eq!(store(60), None);
    assert!(matches!(store(58), Some(FaultKind::MisalignedAddress { .. })));
    assert!(matches!(store(64), Some(FaultKind::IllegalAddress { .. })), "{:?}", store(64));
}

#[test]
fn a_block_met_with_many_strides_has_at_most_four_versions() {
    // Eight ways, some of them divergent, each reach the load with an address of another stride.
    let way = |stride: u32| {
        let tested = if stride.is_multiple_of(2) { "%r1" } else { "%thread" };
        format!(
            "mad.wide.u32 %d1, %thread, {}, %buffer; setp.eq.u32 %p1, {tested}, {stride}; @%p1 bra JOIN;",
            4 * stride
        )
    };
    let ways: String = [2, 4, 6, 8, 1, 3, 5, 7].map(way).concat();
    let body =
        format!("ld.global.u32 %r1, [%buffer]; {ways} exit; JOIN: red.global.add.u32 [%d1+4], 1;");
    let compiled = Rig::new("", &body);
    let program: Arc<Program> = compiled.module.kernel("test").unwrap().program().unwrap().clone();
    let profile = Profile::new(&program);
    profile.assume_every_edge();
    let subject = (Layout([32, 1, 1]), Interest::default(), Default::default());
    let plan =
        &Plan::new(&program, &Regions::new(&program), subject, Arc::default(), &profile).parts[0];
    let versions_of =
        |block| plan.versions.values().filter(|version| version.block.index() == block).count();
    let most = (0..program.blocks.len()).map(versions_of).max().unwrap();
    assert!((3..=MAX_VERSIONS).contains(&most), "{plan}");

    let interpreted = Rig { jit: None, ..Rig::new("", &body) };
    for selector in [0, 2, 4, 6, 8] {
        let mut buffer = [0; 256];
        buffer[0] = selector;
        assert_eq!(compiled.launch(1, [32, 1], &buffer), interpreted.launch(1, [32, 1], &buffer));
    }
}

#[test]
fn the_cache_is_reused_and_a_damaged_entry_rebuilt() {
    let home = tempfile::tempdir().unwrap();
    let folder = home.path().join("jit");
    let compilations = || {
        let rig = cached(&folder, u64::MAX);
        assert_eq!(run(&rig, 2, false)[3], 16);
        assert_eq!(statistics(&rig).interpreted.get(), 0);
        statistics(&rig).compilations.get()
    };
    assert_eq!([compilations(), compilations()], [1, 0]);
    assert_eq!(fs::metadata(&folder).unwrap().permissions().mode() & 0o777, 0o700);

    let entry = fs::read_dir(&folder).unwrap().next().unwrap().unwrap().path();
    let mut bytes = fs::read(&entry).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    fs::write(&entry, bytes).unwrap();
    assert_eq!([compilations(), compilations()], [1, 0]);

    // Code that others could have written is not run.
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)).unwrap();
    assert_eq!(compilations(), 1);
}

#[test]
fn the_cache_stays_within_its_limit() {
    let home = tempfile::tempdir().unwrap();
    let folder = home.path().join("jit");
    let sizes = || -> Vec<u64> {
        fs::read_dir(&folder)
            .unwrap()
            .map(|entry| entry.unwrap().metadata().unwrap().len())
            .collect()
    };
    run(&cached(&folder, u64::MAX), 1, false);
    let room_for_one = sizes()[0] * 3 / 2;
    let rig = cached(&folder, room_for_one);
    rig.launch(1, [64, 1], &[1; 66]).unwrap();
    assert_eq!((statistics(&rig).compilations.get(), sizes().len()), (1, 1));
}

#[test]
fn the_interpreter_carries_on_if_the_jit_fails() {
    let broken = Arc::new(Jit::new(b"not a program", options(Mode::Eager)));
    let rig = Rig { jit: Some(broken), jit_may_fail: true, ..Rig::new("", TWO_PATHS) };
    assert_eq!(run(&rig, 2, false)[3], 16);
    assert!(statistics(&rig).to_string().contains("jit unavailable: "));
}

#[test]
fn the_interpreter_takes_over_where_lanes_wait_at_too_many_blocks() {
    const PLACES: u32 = 500;
    let each = |text: fn(u32) -> String| (0..PLACES).map(text).collect::<String>();
    let branches = each(|n| format!("setp.eq.u32 %p1, %thread, {n}; @%p1 bra PLACE{n};"));
    let places = each(|n| format!("PLACE{n}: add.u32 %r0, %r0, 1;"));
    let body = format!("mov.u32 %r0, 0; {branches} {places} st.global.u32 [%mine], %r0;");
    let rig = Rig::new("", &body);
    let expected = Vec::from_iter((0..32).map(|lane| PLACES - lane));
    assert_eq!(rig.launch(1, [32, 1], &[0u32; 32]).unwrap(), expected);
    assert!(statistics(&rig).exits(Reason::Divergence).get() > 0);
}

#[test]
fn only_the_hot_region_of_a_large_kernel_is_compiled() {
    let cold = "mad.lo.u32 %r5, %r5, %r5, %thread; st.global.u32 [%mine+8], %r5;".repeat(4000);
    let body = format!("mov.u32 %r5, 3; {cold} {TWO_PATHS}");
    let lazy = Rig { jit: jit(options(Mode::Synchronous)), ..Rig::new("", &body) };
    let program = lazy.module.kernel("test").unwrap().program().unwrap().clone();
    assert!(Regions::new(&program).blocks.len() >= 3);
    let iterations = 20 * HOT;
    assert_eq!(run(&lazy, iterations, false), run(&rig(options(Mode::Eager)), iterations, false));
    let counts = statistics(&lazy);
    assert!(counts.compilations.get() == 1 && counts.compiled.get() > 0, "{counts}");
}

#[test]
fn the_statistics_say_what_was_interpreted_and_why() {
    let body = format!("mov.u64 %d1, %clock64; st.global.u64 [%buffer+8], %d1; {TWO_PATHS}");
    let relaunched = Rig { jit: jit(options(Mode::Relaunch)), ..Rig::new("", &body) };
    for takes_root in [false, true] {
        run(&relaunched, 10, takes_root);
    }
    let text = statistics(&relaunched).to_string();
    let line = text.lines().find(|line| line.starts_with("interpreted in test: ")).unwrap();
    for cause in ["not compiled yet", "on a new path", "1 calls for a special register"] {
        assert!(line.contains(cause), "{line}");
    }
}

#[test]
fn each_speculation_can_be_switched_off_alone() {
    let body = "
        ld.global.u32 %r1, [%buffer]; setp.eq.u32 %p1, %r1, 7; @%p1 bra END;
        xor.b32 %r2, %tid.x, 5; shr.u32 %r2, %r2, 1; ld.global.u32 %r3, [%mine]; div.u32 %r4, %thread, %r1;
        mad.wide.u32 %d1, %r3, 4, %buffer; ld.global.u32 %r5, [%d1]; add.ftz.f32 %r0, %r5, %r2;
        add.u32 %r0, %r0, %r4; st.global.u32 [%mine+512], %r0; exit;
    END: st.global.u32 [%mine], 1;";
    let buffer = Vec::from_iter(64..320);
    let compile_without = |names: &str| {
        let dump = tempfile::tempdir().unwrap();
        let (switches, folder) = (names.parse().unwrap(), Some(dump.path().into()));
        let options = Options { switches, dump: folder, ..options(Mode::Relaunch) };
        let rig = Rig { jit: jit(options), ..Rig::new("", body) };
        let [interpreted, compiled] = [(); 2].map(|()| rig.launch(1, [64, 1], &buffer).unwrap());
        assert_eq!(interpreted, compiled, "without {names}");
        fs::read_to_string(dump.path().join("test-64x1x1-0.ll")).unwrap()
    };
    let with_all = compile_without("");
    assert_eq!(compile_without(""), with_all);
    for name in ["edges", "shapes", "tables", "patterns", "flushing", "prefetching"] {
        assert_ne!(compile_without(name), with_all, "{name}");
    }
    assert!("speed".parse::<Switches>().unwrap_err().starts_with("'speed' is none of edges, "));
}

#[test]
fn one_jit_process_serves_many_kernels() {
    let shared = rig(options(Mode::Eager));
    for width in [8, 16, 32] {
        shared.launch(1, [width, 1], &[1; 34]).unwrap();
    }
    let counts = statistics(&shared);
    assert_eq!((counts.compilations.get(), counts.starts.get()), (3, 1));
}
