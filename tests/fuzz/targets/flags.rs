//! Any text is an option file that is either understood or refused.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    // These would read other files, and start nvidia-smi. Quotes and escapes may split a word.
    let letters: String =
        text.iter().map(|&byte| byte as char).filter(char::is_ascii_alphabetic).collect();
    if ["optf", "optionsfile", "native"].iter().any(|word| letters.contains(word)) {
        return;
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    if let Ok(options) = cleavecc::parse_flags(vec![format!("-optf={}", file.path().display())]) {
        let _ = cleavecc::Targets::resolve(&options.targets, true);
    }
});
