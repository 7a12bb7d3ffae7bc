//! Portable code takes `__clang__` beside `__CUDACC__` for clang's own CUDA mode, and then writes what
//! only that accepts. In such a condition `__clang__` is hidden, so that it chooses as under nvcc.

use memchr::memmem;

const CLANG: &[u8] = b"__clang__";
/// As long, so that columns stay, and never defined.
const HIDDEN: &[u8] = b"__CLANG_x";
const CUDA: [&[u8]; 2] = [b"__CUDACC__", b"__CUDA_ARCH__"];

/// The file's text with those changed, if it has any. Conditions on neighbouring lines count as one.
pub fn hide_clang(text: &[u8]) -> Option<Vec<u8>> {
    let has = |text: &[u8], word| memmem::find(text, word).is_some();
    if !has(text, CLANG) {
        return None;
    }
    let (mut changed, mut start) = (text.to_vec(), 0);
    let lines = Vec::from_iter(text.split_inclusive(|&byte| byte == b'\n'));
    let is_joined = |one: &&[u8], next: &&[u8]| {
        one.trim_ascii_end().ends_with(b"\\") || (is_condition(one) && is_condition(next))
    };
    for run in lines.chunk_by(is_joined) {
        let condition = run.concat();
        // Code that asks for `__CUDA__` knows how to tell that mode.
        if is_condition(&condition)
            && CUDA.iter().any(|name| has(&condition, name))
            && !has(&condition, b"__CUDA__")
        {
            for at in memmem::find_iter(&condition, CLANG) {
                changed[start + at..][..HIDDEN.len()].copy_from_slice(HIDDEN);
            }
        }
        start += condition.len();
    }
    (changed != text).then_some(changed)
}

fn is_condition(line: &[u8]) -> bool {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    let directive =
        line.trim_ascii_start().strip_prefix(b"#").unwrap_or_default().trim_ascii_start();
    directive.starts_with(b"if") || directive.starts_with(b"elif")
}
