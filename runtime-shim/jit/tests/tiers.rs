//! Random kernels must give the same bits interpreted and compiled.
//!
//! Each kernel holds every statement of [`STATEMENTS`] once, in random order, on operands of every
//! shape, and nested at random in divergent branches and loops. A warp touches only its own memory,
//! so the result does not depend on how warps interleave. `TIER_SEEDS=100..200` tries other seeds.

#[path = "../../vm/tests/support/mod.rs"]
mod support;

use cleave_vm::jit::Mode;
use fastrand::Rng;
use support::{Rig, jit, options};

/// `=` is a result and `$` a source, of 32 bits (`r`), 64 (`d`) or one (`p`). `$i` is a small
/// number. `@` is an address that is aligned to the number after it. `(a|b)` is a random choice.
#[rustfmt::skip]
const STATEMENTS: &[&str] = &[
    "add.u32 =r, $r, $r", "sub.u32 =r, $r, $r", "mul.lo.u32 =r, $r, $i", "mad.lo.s32 =r, $r, $r, $r",
    "add.u64 =d, $d, $d", "sub.u64 =d, $d, $d", "mul.lo.u64 =d, $d, $d", "mul.wide.(s|u)32 =d, $r, $i",
    "mul.hi.(s|u)32 =r, $r, $r", "mul.hi.(s|u)64 =d, $d, $d", "mov.b32 =r, $r", "mov.b64 =d, $d",
    "div.(s|u)32 =r, $r, $r", "rem.(s|u)32 =r, $r, $r", "(div|rem).(s|u)64 =d, $d, $d",
    "(div|rem).(s|u)32 =r, %thread, (64|48|%ntid.x|%r12)",
    "min.(s|u)32 =r, $r, $r", "max.(s|u)32 =r, $r, $r", "(min|max).(s|u)64 =d, $d, $d",
    "and.b32 =r, $r, $r", "or.b32 =r, $r, $r", "xor.b32 =r, $r, $r", "(and|or|xor).b64 =d, $d, $d",
    "(and|or|xor).b32 =r, $r, (1|31|63|255|-32|-64|1024|-1)", "shr.(s|u)32 =r, $r, (1|2|5|6)",
    "shl.b32 %r20, $r, 10; or.b32 =r, %r20, %tid.x",
    "shl.b32 =r, $r, ($i|$r)", "shr.(s|u)32 =r, $r, ($i|$r)", "(shl.b|shr.s|shr.u)64 =d, $d, ($i|$r)",
    "popc.b(32 =r, $r|64 =r, $d)", "clz.b(32 =r, $r|64 =r, $d)", "brev.b(32 =r, $r|64 =d, $d)",
    "prmt.b32 =r, $r, $r, $r", "selp.b32 =r, $r, $r, $p", "selp.b64 =d, $d, $d, $p",
    "setp.(eq|ne|lt|le|gt|ge).(s|u)32 =p, $r, $r", "setp.(eq|ne|lt|le|gt|ge).(s|u)64 =p, $d, $d",
    "setp.(eq|ne|lt|geu|neu|num|nan).f32 =p, $r, $r", "setp.(le|gt|equ|ltu).f64 =p, $d, $d",
    "(and|or|xor).pred =p, $p, $p", "not.pred =p, $p",
    "add.f32 =r, $r, $r", "sub.f32 =r, $r, $r", "mul.f32 =r, $r, $r", "div.rn.f32 =r, $r, $r",
    "(add|sub|mul|div).rn.f64 =d, $d, $d", "fma.rn.f32 =r, $r, $r, $r", "fma.rn.f64 =d, $d, $d, $d",
    "min.f32 =r, $r, $r", "max.f32 =r, $r, $r", "(min|max).f64 =d, $d, $d", "sqrt.rn.f(32 =r, $r|64 =d, $d)",
    "neg.f(32 =r, $r|64 =d, $d)", "abs.f(32 =r, $r|64 =d, $d)", "add.ftz.sat.f32 =r, $r, $r",
    "mul.f32 %r20, $r, $r; (neg|abs|mov).f32 %r20, %r20; (add.f32|xor.b32) =r, %r20, $r",
    "(add|mul).r(z|m|p).f(32 =r, $r, $r|64 =d, $d, $d)", "(ex2|lg2|sin).approx.f32 =r, $r",
    "cvt.sat.f32.f32 %r20, $r; fma.rm.f32 =r, %r20, (252.0|-3.0|1e30), 12582913.0",
    "cvt.r(n|z|m|p)i.f(32.f32 =r, $r|64.f64 =d, $d)", "cvt.(s64.s32|u64.u32) =d, $r", "cvt.u32.u64 =r, $d",
    "cvt.rzi.(s|u)32.f(32 =r, $r|64 =r, $d)", "cvt.rzi.(s|u)64.f(32 =d, $r|64 =d, $d)",
    "cvt.rn.f32.(s|u)(32 =r, $r|64 =r, $d)", "cvt.rn.f64.(s|u)(32 =d, $r|64 =d, $d)",
    "cvt.f64.f32 =d, $r", "cvt.r(n|z).f32.f64 =r, $d", "cvt.f32.f16 =r, $r",
    "cvt.rn.f16.f32 %h1, $r; cvt.u32.u16 =r, %h1",
    "(add|sub|mul|min|max|div.rn|div.approx|div.full).ftz.f32 =r, $r, $r", "fma.r(n|z).ftz.f32 =r, $r, $r, $r",
    "mul.ftz.f32 %r20, $r, (0f00800000|0f3f7fffff|$r); add(.ftz|).f32 =r, %r20, $r",
    "(rsqrt|ex2|rcp|sqrt).approx(.ftz|).f32 =r, $r", "setp.(eq|lt|geu).ftz.f32 =p, $r, $r",
    "(div|sub).r(z|m|p).f(32 =r, $r, $r|64 =d, $d, $d)", "sqrt.r(z|m|p).f(32 =r, $r|64 =d, $d)",
    "fma.r(z|m|p).f(32 =r, $r, $r, $r|64 =d, $d, $d, $d)", "cvt.r(m|p).f32.f64 =r, $d",
    "cvt.r(z|m|p).f32.(s|u)(32 =r, $r|64 =r, $d)", "cvt.r(z|m|p).f64.(s|u)64 =d, $d",
    "dp4a.(s|u)32.(s|u)32 =r, $r, $r, $r", "dp2a.(lo|hi).(s|u)32.(s|u)32 =r, $r, $r, $r",
    "fma.rn.(f16x2|bf16x2) =r, %r0, %r1, %r2", "cvt.rn.(f16x2|bf16x2).f32 =r, $r, $r",
    "shr.u32 %r20, %tid.x, (1|2|3); and.b32 %r21, %thread, (3|7|24); (xor.b|add.u|mul.lo.u)32 =r, %r20, %r21",
    "ld.u32 =r, @4", "ld.u32 =r, @4", "ld.u32 =r, @4", "ld.u64 =d, @8", "ld.(u|s)8 =r, @1", "ld.u16 =r, @2",
    "ld.v2.u32 {%r0, %r1}, @8", "ld.v4.u32 {%r2, %r3, %r4, %r5}, @16", "ld.v2.u64 {%d0, %d1}, @16",
    "ld.v4.u8 {%r6, %r7, %r8, %r9}, @4", "ld.volatile.u32 =r, @4",
    "ld.local.(u32 =r|u64 =d|u8 =r), [own+(0|8|1016)]", "st.local.u32 [own+(0|12|1020)], $r",
    "st.u32 @4, $r", "st.u32 @4, $r", "st.u32 @4, $r", "st.u64 @8, $d", "st.u8 @1, $r", "st.u16 @2, $r",
    "st.v2.u32 @8, {$r, $r}", "st.v4.u32 @16, {$r, $r, $r, $r}", "st.v2.u16 @4, {$r, $r}",
    "atom.(add.u|min.s|max.u|and.b|or.b|xor.b|exch.b|inc.u|dec.u)32 =r, @4, $r", "atom.cas.b32 =r, @4, $r, $r",
    "atom.(add.u|max.s|add.f)64 =d, @8, $d", "red.add.(u|f)32 @4, $r", "membar.(cta|gl)",
    "activemask.b32 %r20; shfl.sync.(up|down|bfly|idx).b32 =r, $r, $i, (31|0|0x181f), %r20",
    "activemask.b32 %r20; shfl.sync.(up|down|bfly|idx).b32 =r|=p, $r, $r, $r, %r20",
    "activemask.b32 %r20; shfl.sync.idx.b32 =r, $r, %r12, 31, %r20",
    "setp.eq.u32 %p8, %thread, $i; @%p8 exit",
    "activemask.b32 %r20; vote.sync.ballot.b32 =r, $p, %r20",
    "activemask.b32 %r20; (match.any.sync.b32|redux.sync.add.u32) =r, $r, %r20",
    "activemask.b32 %r20; redux.sync.(min.s|max.u|and.b|xor.b)32 =r, $r, %r20",
];

/// These need every lane of a warp, so they come first, and only where all warps are full.
#[rustfmt::skip]
const WHOLE_WARP_STATEMENTS: &[&str] = &[
    "mma.sync.aligned.m16n8k16.row.col.f32.(f16.f16|bf16.bf16).f32 {%r4, %r5, %r6, %r7}, {=r, =r, =r, =r}, {=r, =r}, {=r, =r, =r, =r}",
    "mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%r8, %r9}, {=r, =r}, {=r}, {=r, =r}",
    "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%r4, %r5, %r6, %r7}, {=r, =r, =r, =r}, {=r, =r}, {=r, =r, =r, =r}",
    "mma.sync.aligned.m16n8k32.row.col(.satfinite|).s32.(s|u)8.(s|u)8.s32 {%r4, %r5, %r6, %r7}, {=r, =r, =r, =r}, {=r, =r}, {=r, =r, =r, =r}",
    "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%d2, %d3}, {=d}, {=d}, {=d, =d}",
    "(xor.b32 %r20, %laneid, $i|mov.b32 %r20, $r); and.b32 %r20, %r20, 63; mad.lo.u32 %r20, %r20, 16, %r14; ldmatrix.sync.aligned.m8n8.x4(.trans|).shared.b16 {%r6, %r7, %r8, %r9}, [%r20]",
    "xor.b32 %r20, %laneid, $i; mad.lo.u32 %r20, %r20, 16, %r14; stmatrix.sync.aligned.m8n8.x2(.trans|).shared.b16 [%r20], {=r, =r}",
];

#[rustfmt::skip]
const EDGE_VALUES: [u32; 16] = [
    0, 1, 31, 32, 0x7fff_fff0, 0x7fff_ffff, 0x8000_0000, 0xffff_fff0, 0xffff_ffff, 0x3f80_0000,
    0xbfc0_0000, 0x4f00_0000, 0x7f80_0000, 0xff80_0000, 0x7fa0_0001, 0x0040_0000,
];
const SHAPES: [[u32; 2]; 6] = [[64, 1], [16, 4], [50, 1], [8, 6], [32, 2], [12, 5]];

/// Bytes of each space that a warp, or for local memory a thread, may touch.
const REGION: usize = 1024;
/// A thread's ten 32-bit and four 64-bit registers, and its checksum.
const THREAD_WORDS: usize = 20;
const BUFFER_WORDS: usize = 2 * REGION / 4 + 64 * THREAD_WORDS;

/// Fills the registers and the memory. `%r12` is uniform and `%r13` is the same in each row; `%d10`
/// and `%r14` are the warp's global and shared regions.
const PROLOGUE: &str = "
    .shared .align 16 .b8 near[2048]; .local .align 16 .b8 own[1024];
    mad.wide.u32 %mine, %thread, 80, %buffer;
    mov.u32 %r20, %warpid; mad.wide.u32 %d10, %r20, 1024, %buffer; mad.lo.u32 %r14, %r20, 1024, near;
    mov.u32 %r20, 0;
FILL: cvt.u64.u32 %d20, %r20; add.u64 %d20, %d20, %d10; ld.global.u32 %r21, [%d20];
    add.u32 %r22, %r20, %r14; st.shared.u32 [%r22], %r21;
    add.u32 %r22, %r20, own; xor.b32 %r21, %r21, %thread; st.local.u32 [%r22], %r21;
    add.u32 %r20, %r20, 4; setp.lt.u32 %p8, %r20, 1024; @%p8 bra FILL;
    ld.global.u32 %r12, [%d10]; mad.lo.u32 %r13, %tid.y, %r12, 7;
    ld.global.v4.u32 {%r0, %r1, %r2, %r3}, [%mine+2048]; ld.global.v2.u64 {%d0, %d1}, [%mine+2064];";
const EPILOGUE: &str = "
    st.global.v4.u32 [%mine+2048], {%r0, %r1, %r2, %r3}; st.global.v4.u32 [%mine+2064], {%r4, %r5, %r6, %r7};
    st.global.v2.u64 [%mine+2080], {%d0, %d1}; st.global.v2.u64 [%mine+2096], {%d2, %d3};
    st.global.v4.u32 [%mine+2112], {%r8, %r9, %r15, %r15};";

struct Generator {
    rng: Rng,
    text: String,
    labels: u32,
}

impl Generator {
    fn kernel(rng: Rng, [width, height]: [u32; 2]) -> String {
        let mut generator = Self { rng, text: PROLOGUE.into(), labels: 0 };
        if (width * height).is_multiple_of(32) {
            WHOLE_WARP_STATEMENTS.iter().for_each(|statement| generator.emit(statement));
        }
        let mut statements = STATEMENTS.to_vec();
        generator.rng.shuffle(&mut statements);
        generator.sequence(&statements, 0);
        generator.text + EPILOGUE
    }

    fn sequence(&mut self, mut statements: &[&str], depth: u32) {
        while !statements.is_empty() {
            let length = self.rng.usize(1..=statements.len().min(12));
            let (part, rest) = statements.split_at(length);
            statements = rest;
            self.labels += 1;
            let (label, counter) = (self.labels, 30 + depth);
            match self.rng.u32(..if depth < 2 { 8 } else { 1 }) {
                1 | 2 => {
                    let (first, second) = part.split_at(self.rng.usize(..length));
                    self.emit(
                        "setp.(lt|ge|ne).(s|u)32 %p8, (%thread|%laneid|%tid.x|$r), ($i|$i|$r)",
                    );
                    self.emit(&format!(
                        "(and|or|xor).pred %p8, %p8, ($p|0|1); @%p8 bra ELSE{label}"
                    ));
                    self.sequence(first, depth + 1);
                    self.text += &format!("bra END{label};\nELSE{label}:\n");
                    self.sequence(second, depth + 1);
                    self.text += &format!("END{label}:\n");
                }
                3 => {
                    self.emit(&format!("and.b32 %r{counter}, $r, 3"));
                    self.text += &format!("LOOP{label}:\n");
                    self.sequence(part, depth + 1);
                    self.text += &format!(
                        "sub.s32 %r{counter}, %r{counter}, 1; setp.ge.s32 %p8, %r{counter}, 0; @%p8 bra LOOP{label};\n"
                    );
                }
                4 if depth == 0 => {
                    self.emit(
                        "(bar.sync 0|bar.sync 3|bar.red.popc.u32 =r, 1, $p|bar.red.or.pred =p, 0, $p|bar.red.and.pred =p, 2, $p)",
                    );
                    self.sequence(part, depth + 1);
                }
                _ => part.iter().for_each(|statement| self.emit(statement)),
            }
        }
    }

    fn emit(&mut self, template: &str) {
        let statement = self.expand(template);
        self.text += &format!("{statement};\n");
        // Most results are soon overwritten, so many go into a checksum at once.
        match statement.rsplit(';').next().and_then(|last| {
            last.split([' ', ',', '|', '{', '}']).find(|word| word.starts_with('%'))
        }) {
            _ if self.rng.u32(..4) == 0 => {}
            Some(reg) if reg.starts_with("%p") => {
                self.text += &format!("@{reg} add.u32 %r15, %r15, 5;\n")
            }
            Some(reg) if reg.starts_with("%d") => {
                self.text += &format!(
                    "mov.b64 {{%r20, %r21}}, {reg}; mad.lo.u32 %r20, %r21, 7, %r20; mad.lo.u32 %r15, %r15, 3, %r20;\n"
                );
            }
            Some(reg) if reg.starts_with("%r") => {
                self.text += &format!("mad.lo.u32 %r15, %r15, 3, {reg};\n")
            }
            _ => {}
        }
    }

    fn expand(&mut self, template: &str) -> String {
        let Some(start) =
            template.find(['(', '=', '$']).into_iter().chain(address_mark(template)).min()
        else {
            return template.into();
        };
        let (before, rest) = template.split_at(start);
        let (text, length) = match &rest[..2] {
            "=r" => (format!("%r{}", self.rng.u32(..10)), 2),
            "=d" => (format!("%d{}", self.rng.u32(..4)), 2),
            "=p" | "$p" => (format!("%p{}", self.rng.u32(..3)), 2),
            "$i" => (self.rng.u32(..40).to_string(), 2),
            "$r" if self.rng.u32(..6) == 0 => {
                (format!("0f{:08x}", self.rng.choice(EDGE_VALUES).unwrap()), 2)
            }
            "$r" => (self.expand("(=r|=r|=r|=r|=r|=r|=r|%thread|%tid.x|%r12|%r13)"), 2),
            "$d" => (self.expand("(=d|=d|=d|=d|=d|=d|0d0000000000000005|0dfff0000000000001)"), 2),
            _ if rest.starts_with('@') => {
                let digits = rest[1..].bytes().take_while(u8::is_ascii_digit).count();
                return self.access(before, rest[1..=digits].parse().unwrap(), &rest[1 + digits..]);
            }
            _ => {
                let end = rest.find(')').unwrap();
                let choice = self.rng.choice(rest[1..end].split('|').collect::<Vec<_>>()).unwrap();
                (self.expand(choice), end + 1)
            }
        };
        self.expand(&format!("{before}{text}{}", &rest[length..]))
    }

    /// Computes an address in the warp's region of some space, and makes the access through it.
    fn access(&mut self, before: &str, size: usize, after: &str) -> String {
        let mask = REGION / 2 / size - 1;
        let index = match self.rng.u32(..9) {
            0 => format!("and.b32 %r20, $r, {mask}"),
            1 => format!("and.b32 %r20, (%r12|%r13), {mask}"),
            2 if size <= 4 => "mul.lo.u32 %r20, %laneid, (2|3)".into(),
            3 => "sub.u32 %r20, 31, %laneid".into(),
            4 => "min.u32 %r20, %laneid, 40".into(),
            5 => "shr.u32 %r20, %laneid, (1|2|3); xor.b32 %r20, %r20, %laneid".into(),
            6 => "shr.u32 %r20, %laneid, 2; and.b32 %r21, %laneid, 3; mad.lo.u32 %r20, %r21, (0|8), %r20".into(),
            7 => "and.b32 %r20, %laneid, (3|7|28); and.b32 %r21, %r12, 3; add.u32 %r20, %r20, %r21".into(),
            _ => "mov.u32 %r20, %laneid".into(),
        };
        let index = self.expand(&index);
        let (base, space) = self
            .rng
            .choice([
                ("mov.u64 %d20, %d10", ".global"),
                ("mov.u64 %d20, %d10", ""),
                ("cvt.u64.u32 %d20, %r14", ".shared"),
                ("cvt.u64.u32 %d20, %r14; cvta.shared.u64 %d20, %d20", ""),
                ("cvta.local.u64 %d20, own", ""),
            ])
            .unwrap();
        let (opcode, operands) = before.split_once(' ').unwrap();
        let (offset, after) = (size * self.rng.usize(..8), self.expand(after));
        let sign = self.expand("(s|u)");
        format!(
            "{index}; {base}; mad.wide.{sign}32 %d20, %r20, {size}, %d20; {opcode}{space} {operands}[%d20+{offset}]{after}"
        )
    }
}

/// Where a template has `@` and a size, which a guard such as `@%p8` is not.
fn address_mark(template: &str) -> Option<usize> {
    template.find('@').filter(|&at| template.as_bytes()[at + 1].is_ascii_digit())
}

#[test]
fn random_kernels_agree_between_the_tiers() {
    let seeds = std::env::var("TIER_SEEDS").unwrap_or("0..6".into());
    let (first, end) = seeds.split_once("..").expect("TIER_SEEDS is a range");
    for seed in first.parse::<u64>().unwrap()..end.parse().unwrap() {
        let mut rng = Rng::with_seed(seed);
        let shape = SHAPES[seed as usize % SHAPES.len()];
        let body = Generator::kernel(rng.fork(), shape);
        let interpreted = Rig { jit: None, ..Rig::new("", &body) };
        // Only a profile gives the patterns and the edges that code may rest on.
        let mode = [Mode::Eager, Mode::Relaunch][(seed + seed / 6) as usize % 2];
        let compiled = Rig { jit: jit(options(mode)), ..Rig::new("", &body) };
        for _ in 0..8 {
            let word = |_| match rng.u32(..4) {
                0 => rng.choice(EDGE_VALUES).unwrap(),
                1 => (rng.f32() * 20.0 - 10.0).to_bits(),
                2 => rng.u32(..100),
                _ => rng.u32(..),
            };
            let buffer: Vec<u32> = (0..BUFFER_WORDS).map(word).collect();
            let [expected, actual] =
                [&interpreted, &compiled].map(|rig| rig.launch(1, shape, &buffer).unwrap());
            let differences: Vec<_> =
                (0..BUFFER_WORDS).filter(|&at| expected[at] != actual[at]).collect();
            assert!(
                differences.is_empty(),
                "{body}\nseed {seed}: these words differ: {differences:?}"
            );
        }
        let statistics = &compiled.jit.unwrap().statistics;
        assert!(
            statistics.compiled.get() > statistics.interpreted.get() / 2,
            "seed {seed}: {statistics}"
        );
    }
}
