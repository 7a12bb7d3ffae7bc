//! Any text is PTX whose kernels are either lowered or refused.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(module) = cleave_ptx::Module::parse(text.to_owned()) {
        for (index, _) in module.functions.iter().enumerate().filter(|(_, each)| each.is_kernel) {
            let _ = module.lower_kernel(index);
        }
    }
});
