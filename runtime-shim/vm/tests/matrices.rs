//! `mma` and the instructions that move its tiles, against the layouts in the PTX document.

mod support;

use half::{bf16, f16};
use support::Rig;

/// Words of memory for each lane: A's registers from 0, B's from 16, C's from 32 and D's from 48.
const LANE_WORDS: usize = 64;

/// From `groupID`, `threadID_in_group` and an element's index, its row and column.
type Layout = fn(usize, usize, usize) -> (usize, usize);

const SUMS: Layout = |g, t, i| (g + i / 2 * 8, t * 2 + (i & 1));

/// The bits of a small integer as an element of this type, and how many there are.
fn encode(ty: &str, value: i32) -> (u64, usize) {
    match ty {
        "f16" => (f16::from_f32(value as f32).to_bits().into(), 16),
        "bf16" => (bf16::from_f32(value as f32).to_bits().into(), 16),
        "e5m2" => (encode("f16", value).0 >> 8, 8),
        "e4m3" => (
            u64::from(f16::from_f32(value.abs() as f32 / 256.0).to_bits() >> 7)
                | u64::from(value < 0) << 7,
            8,
        ),
        "f32" | "tf32" => ((value as f32).to_bits().into(), 32),
        "f64" => (f64::from(value).to_bits(), 64),
        integer => {
            let bits: usize = integer[1..].parse().unwrap();
            (value as u64 & ((1 << bits) - 1), bits)
        }
    }
}

/// A matrix of values that the type holds exactly, and in which no pattern repeats.
fn matrix(ty: &str, seed: usize) -> impl Fn((usize, usize)) -> i32 {
    let (least, count) = match ty {
        "b1" => (0, 2),
        "u4" => (0, 16),
        "u8" => (0, 256),
        "s8" => (-128, 256),
        _ => (-7, 15),
    };
    move |(row, column)| least + ((row * 257 + column + seed).pow(3) % 1009 % count) as i32
}

/// The words that hold a lane's part of a matrix with this many elements.
fn fragment(ty: &str, size: usize, element: impl Fn(usize) -> i32) -> Vec<u32> {
    let bits = encode(ty, 0).1;
    let mut words = vec![0; size / 32 * bits / 32];
    for index in 0..size / 32 {
        let placed = encode(ty, element(index)).0 << (index * bits % 32);
        for (word, part) in words[index * bits / 32..].iter_mut().zip([placed, placed >> 32]) {
            *word |= part as u32;
        }
    }
    words
}

/// Checks `mma` in a form such as `m16n8k8 f32.f16.f16.f32`, with any further modifiers after it.
fn check_product(form: &str, a_layout: Layout, b_layout: Layout) {
    let (shape, modifiers) = form.split_once(' ').unwrap();
    let sizes: Vec<usize> =
        shape[1..].split(['n', 'k']).map(|size| size.parse().unwrap()).collect();
    let ([m, n, k], types) = (sizes.try_into().unwrap(), modifiers.split('.').collect::<Vec<_>>());
    let [a, b, c] = [1, 2, 3].map(|index| matrix(types[index], 100 * index));
    let term = |x, y| if modifiers.contains("xor") { x ^ y } else { x * y };
    let d = |(i, j)| c((i, j)) + (0..k).map(|at| term(a((i, at)), b((at, j)))).sum::<i32>();
    let fragments = |lane: usize| {
        let (g, t) = (lane / 4, lane % 4);
        [
            fragment(types[1], m * k, |i| a(a_layout(g, t, i))),
            fragment(types[2], k * n, |i| b(b_layout(g, t, i))),
            fragment(types[3], m * n, |i| c(SUMS(g, t, i))),
            fragment(types[0], m * n, |i| d(SUMS(g, t, i))),
        ]
    };
    let mut expected = vec![0; 32 * LANE_WORDS];
    for (slot, words) in expected.chunks_mut(16).zip((0..32).flat_map(fragments)) {
        slot[..words.len()].copy_from_slice(&words);
    }
    let mut given = expected.clone();
    given.chunks_mut(LANE_WORDS).for_each(|lane| lane[48..].fill(0));

    let width = if types[0] == "f64" { 2 } else { 1 };
    let registers: Vec<Vec<usize>> = (0..)
        .step_by(16)
        .zip(fragments(0))
        .map(|(start, words)| (start..start + words.len()).step_by(width).collect())
        .collect();
    let each = |operands: &[Vec<usize>], text: &dyn Fn(&usize) -> String| {
        operands.iter().flatten().map(text).collect::<String>()
    };
    let list = |index: usize| {
        registers[index].iter().map(|at| format!("x{at}")).collect::<Vec<_>>().join(", ")
    };
    let bits = 32 * width;
    let body = format!(
        ".reg .b{bits} x<64>; mad.wide.u32 %d0, %thread, {}, %buffer; {}
        mma.sync.aligned.{shape}.row.col.{modifiers} {{{}}}, {{{}}}, {{{}}}, {{{}}}; {}",
        4 * LANE_WORDS,
        each(&registers[..3], &|at| format!("ld.b{bits} x{at}, [%d0+{}];", 4 * at)),
        list(3),
        list(0),
        list(1),
        list(2),
        each(&registers[3..], &|at| format!("st.b{bits} [%d0+{}], x{at};", 4 * at)),
    );
    assert!(Rig::new("", &body).launch(1, [32, 1], &given).unwrap() == expected, "{form}");
}

#[test]
fn every_shape_and_type_multiplies() {
    let cases: [(&[&str], Layout, Layout); 9] = [
        (
            &["m16n8k8 f32.f16.f16.f32", "m16n8k8 f16.f16.f16.f16", "m16n8k8 f32.bf16.bf16.f32"],
            |g, t, i| (g + i / 2 * 8, t * 2 + (i & 1)),
            |g, t, i| (t * 2 + i, g),
        ),
        (
            &["m16n8k16 f32.f16.f16.f32", "m16n8k16 f16.f16.f16.f16", "m16n8k16 f32.bf16.bf16.f32"],
            |g, t, i| (g + (i & 2) * 4, t * 2 + (i & 1) + i / 4 * 8),
            |g, t, i| (t * 2 + (i & 1) + i / 2 * 8, g),
        ),
        (
            &["m8n8k4 f64.f64.f64.f64", "m16n8k4 f32.tf32.tf32.f32", "m16n8k4 f64.f64.f64.f64"],
            |g, t, i| (g + i * 8, t),
            |g, t, _| (t, g),
        ),
        (
            &[
                "m16n8k8 f32.tf32.tf32.f32",
                "m16n8k8 f64.f64.f64.f64.rz",
                "m16n8k16 f64.f64.f64.f64",
            ],
            |g, t, i| (g + i % 2 * 8, t + i / 2 * 4),
            |g, t, i| (t + i * 4, g),
        ),
        (
            &[
                "m8n8k16 s32.s8.u8.s32",
                "m16n8k16 s32.u8.s8.s32",
                "m16n8k16 s32.s8.s8.s32.satfinite",
            ],
            |g, t, i| (g + i / 4 * 8, t * 4 + (i & 3)),
            |g, t, i| (t * 4 + i, g),
        ),
        (
            &["m16n8k32 s32.u8.u8.s32", "m16n8k32 f32.e4m3.e5m2.f32"],
            |g, t, i| (g + (i & 4) * 2, t * 4 + (i & 3) + i / 8 * 16),
            |g, t, i| (t * 4 + (i & 3) + i / 4 * 16, g),
        ),
        (
            &["m8n8k32 s32.s4.u4.s32", "m16n8k32 s32.u4.u4.s32", "m16n8k64 s32.s4.s4.s32"],
            |g, t, i| (g + (i & 8), t * 8 + (i & 7) + i / 16 * 32),
            |g, t, i| (t * 8 + (i & 7) + i / 8 * 32, g),
        ),
        (
            &["m8n8k128 s32.b1.b1.s32.xor.popc", "m16n8k128 s32.b1.b1.s32.and.popc"],
            |g, t, i| (g + i / 32 * 8, t * 32 + (i & 31)),
            |g, t, i| (t * 32 + i, g),
        ),
        (
            &["m16n8k256 s32.b1.b1.s32.xor.popc"],
            |g, t, i| (g + (i & 32) / 4, t * 32 + (i & 31) + i / 64 * 128),
            |g, t, i| (t * 32 + (i & 31) + i / 32 * 128, g),
        ),
    ];
    for (forms, a, b) in cases {
        forms.iter().for_each(|form| check_product(form, a, b));
    }
}

#[test]
fn an_integer_sum_wraps_or_saturates() {
    for (modifier, expected) in [("", 0x8000_000f), (".satfinite", 0x7fff_ffff)] {
        let body = format!(
            "mov.u32 %r1, 0x01010101; mov.u32 %r2, 0x7fffffff;
            mma.sync.aligned.m8n8k16.row.col{modifier}.s32.s8.s8.s32 {{%r0, %r3}}, {{%r1}}, {{%r1}}, {{%r2, %r2}};"
        );
        assert_eq!(support::results(32, "", &body), [expected; 32]);
    }
}

/// Numbers the 16-bit elements of 32 rows of shared memory, and leaves in `%r9` the address of the
/// row that is the lane's own number from the end.
const ROWS: &str = "
    .shared .align 16 .b16 rows[256];
    mov.u32 %r8, rows; mad.lo.u32 %r7, %thread, 16, %r8; mad.lo.u32 %r1, %thread, 0x80008, 0x10000;
    add.u32 %r2, %r1, 0x20002; add.u32 %r3, %r1, 0x40004; add.u32 %r4, %r1, 0x60006;
    st.shared.v4.u32 [%r7], {%r1, %r2, %r3, %r4}; bar.sync 0;
    sub.u32 %r9, 31, %thread; mad.lo.u32 %r9, %r9, 16, %r8;";

#[test]
fn a_tile_is_loaded_from_the_rows_that_eight_lanes_name() {
    let pairs = |tile: u32, transposed: bool| -> Vec<u32> {
        let element = |lane: u32, half| {
            let (row, column) = (lane / 4, lane % 4 * 2 + half);
            let (row, column) = if transposed { (column, row) } else { (row, column) };
            (31 - 8 * tile - row) * 8 + column
        };
        (0..32).map(|lane| element(lane, 0) | element(lane, 1) << 16).collect()
    };
    let load = "ldmatrix.sync.aligned.m8n8";
    for (body, tile, transposed) in [
        (format!("{load}.x1.shared.b16 {{%r0}}, [%r9];"), 0, false),
        (format!("{load}.x2.trans.shared.b16 {{%r1, %r0}}, [%r9];"), 1, true),
        (
            format!(
                "cvt.u64.u32 %d1, %r9; cvta.shared.u64 %d1, %d1; {load}.x4.b16 {{%r1, %r2, %r3, %r0}}, [%d1];"
            ),
            3,
            false,
        ),
        (
            format!(
                "{load}.x1.shared.b16 {{%r1}}, [%r9]; movmatrix.sync.aligned.m8n8.trans.b16 %r0, %r1;"
            ),
            0,
            true,
        ),
        (
            format!(
                "{load}.x2.shared.b16 {{%r1, %r2}}, [%r9]; bar.sync 0;
                stmatrix.sync.aligned.m8n8.x2.trans.shared.b16 [%r7], {{%r1, %r2}}; bar.sync 0;
                mad.lo.u32 %r1, %thread, 4, %r8; ld.shared.u32 %r0, [%r1+128];"
            ),
            1,
            true,
        ),
    ] {
        assert_eq!(
            support::results(32, "", &format!("{ROWS}{body}")),
            pairs(tile, transposed),
            "{body}"
        );
    }
}

#[test]
fn a_misaligned_row_is_a_fault() {
    let body = format!("{ROWS} ldmatrix.sync.aligned.m8n8.x1.shared.b16 {{%r0}}, [%r7+4];");
    let kind = support::fault(32, "", &body).kind;
    assert!(matches!(kind, cleave_vm::FaultKind::MisalignedAddress { size: 16, .. }), "{kind}");
}
