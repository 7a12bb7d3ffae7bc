//! Any bytes are a fatbin or an object that is either listed or refused, and whose PTX is either
//! found or refused.
#![no_main]

use cleave_base::fatbin;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let _ = cleavecc::describe(file);
    if let Ok(text) = fatbin::select_ptx(file, 90) {
        assert!(Some(text.len()) < fatbin::length(&file[..fatbin::HEADER_LENGTH]));
    }
});
