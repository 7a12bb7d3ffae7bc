//! Any bytes are a fatbin or an object that is either listed or refused.
#![no_main]

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let _ = cleavecc::describe(file);
});
