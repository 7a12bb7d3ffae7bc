//! How warps run: divergence, calls, barriers, memory and faults.

mod support;

use cleave_vm::ir::Space;
use cleave_vm::memory::Memory;
use cleave_vm::{FaultKind, Module};
use support::{Rig, fault, module_text, results};

fn expected(threads: u32, value: impl Fn(u32) -> u32) -> Vec<u32> {
    (0..threads).map(value).collect()
}

#[test]
fn lanes_reconverge_after_a_loop_whatever_the_order_of_the_text() {
    let body = "
        mov.u32 %r1, 0;
        bra LOOP;
    DONE: activemask.b32 %r0; add.u32 %r0, %r0, %r1; bra END;
    LOOP: setp.eq.u32 %p1, %r1, %thread; @%p1 bra DONE;
        add.u32 %r1, %r1, 1; and.b32 %r2, %thread, 1; setp.eq.u32 %p2, %r2, 0; @%p2 bra LOOP;
        bra LOOP;
    END:";
    assert_eq!(results(32, "", body), expected(32, |thread| u32::MAX.wrapping_add(thread)));
}

#[test]
fn a_lock_passes_between_lanes_warps_and_blocks() {
    let body = "
    SPIN: atom.global.cas.b32 %r1, [%buffer], 0, 1; setp.ne.u32 %p1, %r1, 0; @%p1 bra SPIN;
        ld.volatile.global.u32 %r2, [%buffer+4]; add.u32 %r2, %r2, 1;
        st.volatile.global.u32 [%buffer+4], %r2;
        membar.gl; atom.global.exch.b32 _, [%buffer], 0;";
    assert_eq!(Rig::new("", body).launch(3, [70, 1], &[0, 0]).unwrap(), [0, 210]);
}

#[test]
fn a_shuffle_joins_lanes_on_both_sides_of_a_branch() {
    let body = "
        setp.lt.u32 %p1, %thread, 16; @%p1 bra LOW;
        add.u32 %r1, %thread, 100; shfl.sync.bfly.b32 %r0, %r1, 16, 31, -1; bra END;
    LOW: shfl.sync.bfly.b32 %r0, %thread, 16, 31, -1;
    END:";
    assert_eq!(results(32, "", body), expected(32, |t| if t < 16 { t + 116 } else { t - 16 }));
}

const FIBONACCI: &str = "
    .func (.param .b32 out) fib(.param .b32 in) {
        .reg .b32 n, a, b; .reg .pred small;
        ld.param.u32 n, [in]; setp.lt.u32 small, n, 2; @small bra DONE;
        sub.u32 a, n, 1; sub.u32 b, n, 2;
        { .param .b32 x; .param .b32 y; st.param.b32 [x], a; call (y), fib, (x); ld.param.b32 a, [y]; }
        { .param .b32 x; .param .b32 y; st.param.b32 [x], b; call (y), fib, (x); ld.param.b32 b, [y]; }
        add.u32 n, a, b;
    DONE: st.param.b32 [out], n; ret;
    }
    .func (.param .b32 out) twice(.param .b32 in) {
        .reg .b32 n; ld.param.u32 n, [in]; add.u32 n, n, n; st.param.b32 [out], n; ret;
    }
    .global .align 8 .u64 table[3] = {fib, twice};";

fn call_through_table(entry: &str, argument: &str) -> String {
    format!(
        "mov.u64 %d1, table; mad.wide.u32 %d1, {entry}, 8, %d1; ld.global.u64 %d2, [%d1];
        {{ .param .b32 x; .param .b32 y; st.param.b32 [x], {argument};
          prototype: .callprototype (.param .b32 _) _ (.param .b32 _);
          call (y), %d2, (x), prototype; ld.param.b32 %r0, [y]; }}"
    )
}

#[test]
fn lanes_call_different_functions_and_recurse_to_different_depths() {
    let body = format!("and.b32 %r1, %thread, 1; {}", call_through_table("%r1", "%thread"));
    assert_eq!(results(12, FIBONACCI, &body), [0, 2, 1, 6, 3, 10, 8, 14, 21, 18, 55, 22]);
}

#[test]
fn deep_recursion_and_a_null_function_are_faults() {
    let kind = |entry, argument| fault(1, FIBONACCI, &call_through_table(entry, argument)).kind;
    assert_eq!(kind("0", "1000000"), FaultKind::StackOverflow);
    assert_eq!(kind("2", "1"), FaultKind::InvalidTarget);
}

#[test]
fn a_barrier_counts_votes_and_does_not_wait_for_exited_threads() {
    let body = "
        setp.ge.u32 %p1, %thread, 50; @%p1 exit;
        setp.ge.u32 %p2, %thread, 10; bar.red.popc.u32 %r0, 0, %p2;";
    assert_eq!(results(96, "", body), expected(96, |thread| if thread < 50 { 40 } else { 0 }));
}

#[test]
fn a_named_barrier_hands_data_from_producer_to_consumer() {
    let body = "
        .shared .u32 cell;
        setp.lt.u32 %p1, %thread, 32; @%p1 bra CONSUME;
        st.shared.u32 [cell], 7; bar.arrive 3, 64; exit;
    CONSUME: bar.sync 3, 64; ld.shared.u32 %r0, [cell];";
    assert_eq!(results(64, "", body), expected(64, |thread| if thread < 32 { 7 } else { 0 }));
}

#[test]
fn a_deadlock_names_the_waiting_threads() {
    let body = "setp.lt.u32 %p1, %thread, 32; .loc 1 9 2\n @%p1 bar.sync 1; @!%p1 bar.sync 2, 64;";
    assert_eq!(
        fault(64, ".file 1 \"a.cu\"", body).to_string(),
        "a barrier can never complete in kernel test, block (0,0,0):
  threads (0,0,0) to (31,0,0) wait at barrier 1 for all threads, at a.cu:9
  threads (32,0,0) to (63,0,0) wait at barrier 2 for 64 threads, at a.cu:9"
    );
}

#[test]
fn one_generic_load_reaches_a_different_space_in_each_lane() {
    let declarations = ".const .align 8 .u32 fixed[2] = {0, 3}; .global .u64 far = 0x400000000;";
    let body = "
        .shared .u64 near; .local .u64 own;
        st.shared.u64 [near], 0x100000000; st.local.u64 [own], 0x200000000;
        cvta.shared.u64 %d1, near;
        setp.eq.u32 %p1, %thread, 1; @%p1 cvta.local.u64 %d1, own;
        setp.eq.u32 %p1, %thread, 2; @%p1 cvta.const.u64 %d1, fixed;
        setp.eq.u32 %p1, %thread, 3; @%p1 cvta.global.u64 %d1, far;
        ld.v2.u32 {_, %r0}, [%d1];";
    assert_eq!(results(4, declarations, body), [1, 2, 3, 4]);
}

#[test]
fn bad_addresses_fault_in_active_lanes_only() {
    let wild = fault(8, "", "setp.eq.u32 %p1, %thread, 5; @%p1 st.u32 [16], 1;");
    assert_eq!(wild.kind, FaultKind::IllegalAddress { space: Space::Global, address: 16, size: 4 });
    assert_eq!(wild.thread, [5, 0, 0]);
    assert!(matches!(
        fault(1, "", "ld.global.v4.u32 {%r0, %r1, %r2, %r3}, [%buffer+8];").kind,
        FaultKind::MisalignedAddress { size: 16, .. }
    ));
    assert!(matches!(
        fault(1, ".shared .u32 cell;", "ld.shared.u32 %r0, [cell+4096];").kind,
        FaultKind::IllegalAddress { space: Space::Shared, .. }
    ));
}

#[test]
fn printf_formats_each_lane_in_turn() {
    let bytes =
        |text: &str| format!("{:?}", text.as_bytes()).replace('[', "{").replace(']', ", 0}");
    let declarations = format!(
        ".extern .func (.param .b32 count) vprintf(.param .b64 format, .param .b64 arguments);
        .global .u8 format[] = {}; .global .u8 word[] = {};",
        bytes("%02d %5.1f %.2s %% %y\n"),
        bytes("abc"),
    );
    let body = "
        .local .align 8 .b8 packed[24];
        st.local.u32 [packed], %thread; st.local.f64 [packed+8], 2.25e1;
        mov.u64 %d1, word; st.local.u64 [packed+16], %d1; cvta.local.u64 %d2, packed;
        { .param .b64 a; .param .b64 b; .param .b32 c; st.param.b64 [a], format; st.param.b64 [b], %d2;
          call.uni (c), vprintf, (a, b); ld.param.b32 %r0, [c]; st.global.u32 [%mine], %r0; }";
    let rig = Rig::new(&declarations, body);
    assert_eq!(rig.launch(1, [2, 1], &[0; 2]).unwrap(), [3, 3]);
    assert_eq!(rig.output(), "00  22.5 ab % %y\n01  22.5 ab % %y\n");
}

#[test]
fn an_unknown_instruction_fails_only_the_kernel_that_needs_it() {
    let text = module_text(".entry other() { frobnicate.b32 _; }", "");
    let module =
        Module::load(text, &Memory::new(None).unwrap().into(), Default::default()).unwrap();
    assert!(module.kernel("test").unwrap().program().is_ok());
    let error = module.kernel("other").unwrap().program().unwrap_err().to_string();
    assert_eq!(error, "the CPU device does not implement `frobnicate.b32` (PTX line 4)");
}

#[test]
fn no_warp_laps_the_others_in_a_loop_over_shared_tiles() {
    // A barrier is missing after the read. On a GPU the warps are close enough for that to work.
    let body = "
        .shared .align 4 .b8 tile[256]; mov.u32 %r0, 0; mov.u32 %r1, 1;
        mad.lo.u32 %r2, %thread, 4, tile; xor.b32 %r3, %thread, 32; mad.lo.u32 %r3, %r3, 4, tile;
    LOOP: st.shared.u32 [%r2], %r1; bar.sync 0; ld.shared.u32 %r4, [%r3]; mad.lo.u32 %r0, %r0, 10, %r4;
        add.u32 %r1, %r1, 1; setp.le.u32 %p1, %r1, 4; @%p1 bra LOOP;";
    assert_eq!(results(64, "", body), [1234; 64]);
}
