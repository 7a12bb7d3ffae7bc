//! What codegen needs of the two clang runs that come before it: preprocessing and parsing.

use crate::options::{Architecture, DeviceDebug, Options};

/// Flags for parsing lowered text to bitcode. They go before the user's, which must not hold `-O`
/// or `-g`: those reach the phases through [`Options`].
pub fn parse_flags(options: &Options) -> Vec<&'static str> {
    let mut flags = vec!["-x", "c++-cpp-output", "-c", "-emit-llvm"];
    // Ready for optimisation, but not optimised: the split must see the code as it was written.
    flags.extend(["-O2", "-Xclang", "-disable-llvm-passes"]);
    // The phases need lines for their diagnostics, and drop them if nobody else does.
    let describes = options.host_debug || options.device_debug == DeviceDebug::Unoptimized;
    flags.push(if describes { "-g" } else { "-gline-directives-only" });
    // A debugger is to stop at the start of each line, as in code that was never meant to be optimised.
    flags.extend(
        (options.device_debug == DeviceDebug::Unoptimized).then_some("-gno-key-instructions"),
    );
    flags.extend(["-fno-caret-diagnostics", "-fno-color-diagnostics"]);
    // Programs that work under nvcc shuffle uninitialised values and forget to return.
    flags.extend(["-Xclang", "-no-enable-noundef-analysis", "-fno-strict-return"]);
    // Later versions put more of a template's declaration into its symbol than g++ does.
    flags.push("-fclang-abi-compat=17");
    flags
}

/// Warnings to turn off. They go after the user's flags, so that `-Wall` does not restore them.
pub const SILENCED_WARNINGS: &[&str] = &[
    // Caused by the lowering.
    "-Wno-ignored-attributes",
    "-Wno-section",
    "-Wno-missing-noreturn",
    "-Wno-gcc-compat",
    "-Wno-pragma-clang-attribute",
    "-Wno-gnu-line-marker",
    // g++ lacks these, and the host's parse does not see what device code uses.
    "-Wno-unused-const-variable",
    "-Wno-unused-private-field",
    "-Wno-unneeded-internal-declaration",
    // g++ says nothing of these, so a build with `-Werror` does not expect them.
    "-Wno-missing-braces",
    "-Wno-c++98-compat-extra-semi",
    "-Wno-implicit-const-int-float-conversion",
    // clang would hold these back within a macro, but preprocessed text shows no macros.
    "-Wno-parentheses-equality",
    "-Wno-self-assign",
    "-Wno-tautological-compare",
    "-Wno-constant-logical-operand",
    "-Wno-unused-value",
    // nvcc with GCC accepts these.
    "-Wno-c++11-narrowing",
    "-Wno-register",
    "-Wno-address-of-temporary",
    "-Wno-return-mismatch",
    "-Wno-reserved-user-defined-literal",
    "-Wno-missing-template-arg-list-after-template-kw",
    "-Wno-invalid-constexpr",
    "-Wno-vla-cxx-extension",
    "-Wno-deprecated-literal-operator",
];

/// The macros that tell a device parse from the host's, without `-D`.
pub fn device_macros(architecture: Architecture) -> Vec<String> {
    let version = architecture.number * 10;
    let mut macros = vec![format!("__CUDA_ARCH__={version}")];
    if architecture.suffix.is_some() {
        macros.push(format!("__CUDA_ARCH_FAMILY_SPECIFIC__={version}"));
    }
    if architecture.suffix == Some('a') {
        macros.push(format!("__CUDA_ARCH_SPECIFIC__={version}"));
        macros.push(format!("__CUDA_ARCH_FEAT_SM{}_ALL", architecture.number));
    }
    macros
}

/// Whether the text, a file or a `-D` flag, names one of the [`device_macros`], or has a word from
/// which one could be pasted. However a name is cut up, one of its pieces holds the H of `ARCH`.
pub fn mentions_device_macros(text: &[u8]) -> bool {
    let is_word = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
    memchr::memchr_iter(b'H', text).any(|at| {
        let (before, after) = (&text[..at], &text[at + 1..]);
        let head = &before[at - before.iter().rev().take(32).take_while(is_word).count()..];
        let tail = &after[..after.iter().take(32).take_while(is_word).count()];
        b"__CUDA_ARC".ends_with(head) && matches!(tail, [] | [b'_', ..]) && tail != b"_LIST__"
    })
}
