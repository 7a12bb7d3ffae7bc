//! The lowering of CUDA's syntax takes any bytes, and its output grows in step with them.
#![no_main]

use cleave_codegen::syntax::{Audience, lower};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    for audience in [Audience::Both, Audience::Host] {
        assert!(lower(text, audience).len() < 1000 + 200 * text.len());
    }
});
