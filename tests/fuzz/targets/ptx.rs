//! Any text is PTX whose kernels are either refused, or lowered to micro-ops that verify.
#![no_main]

use cleave_ptx::{Error, Module, Options};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(module) =
        Module::parse(text.to_owned(), Options { verifies: true, ..Options::default() })
    {
        for kernel in module.kernels() {
            let error = module.lower_kernel(kernel).err();
            assert!(!matches!(error, Some(Error::Broken { .. })), "{error:?}");
        }
    }
});
