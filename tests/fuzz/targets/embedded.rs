//! Any bytes are a fatbin or an object that is either listed or refused, by the driver's readers
//! and by the runtime's.
#![no_main]

// Linking the runtime itself would bring in the whole CPU device.
#[path = "../../../runtime-shim/src/fatbin.rs"]
mod fatbin;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let _ = cleavecc::describe(file);
    if let Ok(text) = fatbin::select_ptx(file, 90) {
        assert!(Some(text.len()) < fatbin::length(&file[..fatbin::HEADER_LENGTH]));
    }
});
