use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Audience, CLOSING, OPENING, SetAside, lower};
use crate::lexer::{lex, string_value};

fn lowered(source: &str) -> String {
    let text = String::from_utf8(lower(source.as_bytes(), Audience::Both)).unwrap();
    text.replace(OPENING, "").replace(CLOSING, "")
}

/// The callee and the configuration that the lowering found in a single launch.
fn launch_parts(source: &str) -> (String, String) {
    let text = lowered(source);
    let (_, rest) = text.split_once("__cudaPushCallConfiguration(").unwrap();
    let (configuration, rest) = rest.split_once(") ? (void)0 : (").unwrap();
    (rest.split_once("(arguments)").unwrap().0.trim().into(), configuration.trim().into())
}

#[test]
fn a_launch_finds_its_callee() {
    let callees = [
        "k",
        "::ns::k",
        "k<int, (3 > 2), 9>",
        "k<A<B<int>>>",
        "k<1 << 4, N << 1>",
        "k<N < 4>",
        "Outer<T>::template k<U>",
        "table[i + 1]",
        "held->kernels.first",
        "(*pick())",
        "Holder{k}.kernel",
    ];
    for callee in callees {
        for lead in ["{", "if (a > b)", "else", "return", "case 1:", "f(),", "[[likely]]"] {
            let source = format!("{lead} {callee}<<<1, 2>>>(arguments);");
            assert_eq!(launch_parts(&source), (callee.into(), "1, 2".into()), "{source}");
        }
    }
}

#[test]
fn a_launch_finds_its_configuration() {
    for configuration in ["n >> 1, {2, 4}", "f<g<h<int>>>(x), 1", "1, size<int>"] {
        assert_eq!(launch_parts(&format!("k<<<{configuration}>>>(arguments);")).1, configuration);
    }
    assert_eq!(launch_parts("k << < 1,\n2 >> > (arguments);").1, "1, 2");
}

#[test]
fn other_chevrons_stay() {
    for source in [
        "friend S &operator<<<T>(S &, A<B<C<T>>>(x));",
        "f(\"k<<<1, 1>>>()\", '<', 1'000, R\"x(\")<<<__shared__)x\");",
        "__attribute__((__noinline__, cold)) void f();",
        "asm volatile(\"rdtsc; nop\" : \"=a\"(low), \"=d\"(high));",
    ] {
        assert_eq!(lowered(source), source);
    }
}

#[test]
fn parameters_are_found_by_name() {
    let text = lowered(
        "__global__ typename enable_if<f(N), void>::type k(const unsigned a, Map<A, B<C>> b = {}, \
         float (*c)[4], typename T::template U<V> d, struct S *__restrict__ e, int f = x < y, \
         decltype(a) g, int S::*h, long long, const Name &, void (*)(int i), Rest... j) {}",
    );
    let names: Vec<_> = text.split("__builtin_addressof").skip(1).collect();
    let expected = "(a), (b), (c), (d), (e), (f), (g), (h), (__unnamed_8), (__unnamed_9), \
                    (__unnamed_10), (j)...);}";
    assert_eq!(names.concat(), expected);
    assert!(text.contains("void (* __unnamed_10 )(int i)"), "{text}");
}

#[test]
fn inline_ptx_is_set_aside_in_llvm_notation() {
    let text =
        lowered(r#"asm("{ mov.u32 %0, %%laneid;\n" "$l: %[in] %tid }" : "=f"(a) : [in] "l"(b));"#);
    let placeholder = text.split('"').nth(1).unwrap();
    let template = b"{ mov.u32 ${0}, %laneid;\n$$l: ${1} %tid }".to_vec();
    assert_eq!(SetAside::decode(placeholder), Some(SetAside { template, letters: b"fl".into() }));
    assert!(text.ends_with(r#": "=r"(a) : [in] "r"(b));"#), "{text}");
}

#[test]
fn unroll_survives_only_once_and_before_a_loop() {
    let text = lowered("#pragma unroll 2\n#pragma unroll 4\nfor (;;)\n#pragma unroll\nx++;");
    assert_eq!(text, "\n#pragma unroll 4\nfor (;;)\n\nx++;");
}

#[test]
fn a_search_ends_at_a_bracket_that_is_never_closed() {
    let (tokens, _) = super::Tokens::new(b"a (b) c ( d e");
    assert_eq!(Vec::from_iter(tokens.siblings(0)), [0, 1, 4]);
}

#[test]
fn string_escapes_are_decoded() {
    assert_eq!(string_value(br#""a\tb\\\"\101\x42""#).unwrap(), b"a\tb\\\"AB");
    assert_eq!(string_value(br#"R"x(a\n)x""#).unwrap(), b"a\\n");
}

const FRAGMENTS: &str = "< <<< > >>> ( ) [ ] { } ; , : :: = ... * . \n k 1 void operator template \
    requires constexpr default asm __global__ __device__ __host__ __shared__ __constant__ \
    __launch_bounds__ __noinline__ \"mov.b32%0;\" \"=f\" \"%[\" \" ' R\"( \n#pragma\tunroll\n";

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_token_soup_keeps_its_lines(
        fragments in prop::collection::vec(
            prop::sample::select(FRAGMENTS.split(' ').collect::<Vec<_>>()), 0..40)
    ) {
        let source = fragments.join(" ");
        let text = lowered(&source);
        // A message takes lines of its own, and a raw string in a configuration moves with it.
        if !text.contains("error") && !text.contains("warning") && !source.contains("R\"(") {
            prop_assert_eq!(text.matches('\n').count(), source.matches('\n').count());
        }
    }

    #[test]
    fn any_bytes_are_lexed_in_order(bytes in prop::collection::vec(any::<u8>(), 0..200)) {
        let mut end = 0;
        for token in lex(&bytes) {
            prop_assert!(end <= token.span.start && token.span.start < token.span.end);
            end = token.span.end;
        }
        prop_assert!(end <= bytes.len() && lower(&bytes, Audience::Host).ends_with(CLOSING.as_bytes()));
    }
}
