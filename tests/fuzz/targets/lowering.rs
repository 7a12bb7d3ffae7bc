//! The lowering of CUDA's syntax takes any bytes, and its output grows in step with them.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let lowered = cleave_codegen::syntax::lower(text);
    assert!(lowered.len() < 1000 + 200 * text.len());
});
