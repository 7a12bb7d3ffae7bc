//! Whatever the text, it becomes a well-typed program or an error, in bounded time and memory.

use std::sync::LazyLock;

use cleave_ptx::{Error, Module, Options};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

const SAMPLE: &str = include_str!("sample.ptx");
const EXTREMES: &str = "0 -1 255 4294967295 0x7fffffffffffffff 0xffffffffffffffff 1e999 {} [] () \
    .pred .b8 .s8 .v8 .m0n0k0 .m32n32k255 .m32n32k128 .b77 .h9 / /* \" \\ é \0";

static WORDS: LazyLock<Vec<&str>> =
    LazyLock::new(|| tokens(SAMPLE).into_iter().chain(EXTREMES.split(' ')).collect());

/// Cuts text into words and punctuation. A word keeps the dot or space before it.
fn tokens(text: &str) -> Vec<&str> {
    let is_word = |letter: char| letter.is_alphanumeric() || "_:%".contains(letter);
    let mut starts: Vec<usize> =
        text.match_indices(|letter| !is_word(letter)).map(|at| at.0).collect();
    starts.insert(0, 0);
    starts.push(text.len());
    starts.windows(2).map(|ends| &text[ends[0]..ends[1]]).filter(|token| *token != " ").collect()
}

/// The sample's text before its instructions, the instructions, and the text after them.
fn parts() -> (&'static str, Vec<&'static str>, &'static str) {
    let (head, rest) = SAMPLE.split_once("// Instructions\n").unwrap();
    let (instructions, tail) = rest.split_once("// End\n").unwrap();
    (head, instructions.lines().collect(), tail)
}

#[derive(Clone, Debug)]
enum Edit {
    Remove,
    Insert(Index),
    /// By a token that starts the same way, which often leaves the text valid.
    Replace(Index),
}

fn edits() -> impl Strategy<Value = Vec<(Index, Edit)>> {
    let edit = prop_oneof![
        1 => Just(Edit::Remove),
        1 => any::<Index>().prop_map(Edit::Insert),
        4 => any::<Index>().prop_map(Edit::Replace),
    ];
    prop::collection::vec((any::<Index>(), edit), 1..4)
}

fn edited(text: &str, edits: &[(Index, Edit)]) -> String {
    let mut tokens = tokens(text);
    for (place, edit) in edits {
        let at = place.index(tokens.len());
        match edit {
            Edit::Remove => tokens[at] = "",
            Edit::Insert(word) => tokens.insert(at, word.get::<&str>(&WORDS)),
            Edit::Replace(word) => {
                let is_dotted = tokens[at].starts_with('.');
                let alike: Vec<_> =
                    WORDS.iter().filter(|word| word.starts_with('.') == is_dotted).collect();
                tokens[at] = word.get::<&&str>(&alike);
            }
        }
    }
    tokens.concat()
}

fn lower(text: &str) -> Result<(), Error> {
    let module = Module::parse(text.into(), Options { verifies: true, ..Options::default() })?;
    let outcome = module.kernels().try_for_each(|kernel| module.lower_kernel(kernel).map(drop));
    assert!(!matches!(outcome, Err(Error::Broken { .. })), "{outcome:?}");
    outcome
}

#[test]
fn the_sample_is_valid() {
    assert_eq!(lower(SAMPLE), Ok(()));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(2000)
    })]

    #[test]
    fn any_change_to_an_instruction_is_survived(line: Index, edits in edits()) {
        let (head, instructions, tail) = parts();
        _ = lower(&[head, &edited(line.get::<&str>(&instructions), &edits), tail].concat());
    }

    #[test]
    fn any_change_to_the_declarations_is_survived(edits in edits()) {
        let (head, instructions, tail) = parts();
        _ = lower(&edited(&[head, &instructions[..3].concat(), tail].concat(), &edits));
    }

    #[test]
    fn any_text_after_any_beginning_is_survived(end: Index, text in ".{0,20}") {
        _ = lower(&[&SAMPLE[..end.index(SAMPLE.len())], &text, "}"].concat());
    }
}

#[test]
fn a_label_is_defined_once_in_its_scope() {
    let kernel = |body| lower(&format!(".entry k() {{ {body} }}"));
    for body in ["a: a: ret;", "a: a: .branchtargets a;"] {
        assert!(kernel(body).unwrap_err().to_string().contains("`a` is defined twice"));
    }
    assert_eq!(kernel("a: { a: ret; }"), Ok(()));
}

#[test]
fn each_limit_is_named() {
    let kernel =
        |body: &str| format!(".func big(.param .b8 x[400000]) {{}} .entry k() {{ {body} }}");
    let nested = |open: &str, close: &str| [open.repeat(100_000), close.repeat(100_000)].concat();
    for (text, message) in [
        (" ".repeat((256 << 20) + 1), "more than 256 MiB"),
        (kernel(&nested("{", "}")), "more than 100 deep"),
        (kernel(&format!("mov.u32 a, {};", nested("(", ")"))), "more than 100 deep"),
        (kernel(&format!("mov.u32 a, {};", nested("-a", ""))), "more than 100 deep"),
        (format!(".global .u32 x[1] = {};", nested("{", "}")), "more than 100 deep"),
        (
            kernel(&[".param .b8 x[400000];", &"call big, (x);".repeat(1000)].concat()),
            "more than 4000000 micro-ops",
        ),
        (kernel(".local .b64 x[0xffffffffffffffff];"), "too much local memory"),
        (kernel(".shared .b64 x[0xffffffff][0xffffffff];"), "too much shared memory"),
        (".const .b64 x[0xffffffffffff];".into(), "too much constant memory"),
    ] {
        let error = lower(&text).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    assert_eq!(lower(&kernel(".reg .b32 r<4000000000>; mov.b32 r3999999999, 0;")), Ok(()));
}

#[test]
fn what_is_not_implemented_is_named() {
    let (head, _, tail) = parts();
    for instruction in [
        "tcgen05.fence::before_thread_sync",
        "add.f32x2 d1, d2, d3",
        "fma.rn.oob.f16 h1, h2, h3, h3",
        "cvt.rn.satfinite.e2m3x2.f32 h1, r1, r2",
        "mma.sync.aligned.m8n8k4.row.col.f16.f16.f16.f16 {r1, r2, r3, r4}, {r1, r2}, {r1, r2}, {r1, r2, r3, r4}",
        "tex.1d.v4.f32.f32 {r1, r2, r3, r4}, [d1, {r1}], {r2}",
        "sust.p.1d.b32.trap [d1, {r1}], {r2}",
        "txq.array_size.b32 r1, [d1]",
    ] {
        let what = format!("`{}`", instruction.split(' ').next().unwrap());
        let line = head.lines().count() as u32 + 1;
        assert_eq!(
            lower(&format!("{head}{instruction};{tail}")),
            Err(Error::Unsupported { line, what })
        );
    }
}

#[test]
fn instructions_that_a_tool_or_the_jit_must_recognise_stay_whole() {
    let (head, _, tail) = parts();
    for (instruction, op) in [
        ("dp4a.s32.u32 r1, r2, r3, r4; st.global.u32 [d1], r1", "= Dot(Dot { terms: 4"),
        ("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {r1, r2}, [r3]", "LoadTiles.Transposed"),
        ("stmatrix.sync.aligned.m8n8.x1.shared.b16 [r3], {r1}", "StoreTiles.Shared"),
        ("cp.async.ca.shared.global [r1], [d1], 16", "Store.Async.Shared"),
        ("cp.async.commit_group", "Commit { queue: Copies }"),
        (
            "cp.async.bulk.wait_group.read 2",
            "Wait { queue: BulkCopies, pending: 2, only_reads: true }",
        ),
        (
            "mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {r1, r2}, {r1, r2}, {r3}, {r1, r2}",
            "elements: [Narrow(Half), Narrow(Half), Narrow(Half), Narrow(Half)]",
        ),
    ] {
        let module =
            Module::parse(format!("{head}{instruction};{tail}"), Options::default()).unwrap();
        let program = module.lower_kernel(module.kernels().next().unwrap()).unwrap().to_string();
        assert!(program.contains(op), "{instruction} became\n{program}");
    }
}
