//! The smaller readers take any bytes. The first byte chooses one, and a zero byte parts two inputs.
#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use cleave_base::coverage::Lines;
use cleave_base::{cubin, note};
use cleave_codegen::diagnostic::{SourceMap, errors_outside_instances};
use cleave_codegen::syntax::{Audience, lower};
use cleave_codegen::{listing, plain_ir};
use tempfile::NamedTempFile;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((reader, bytes)) = input.split_first() else { return };
    let text = &*String::from_utf8_lossy(bytes);
    let (first, second) = text.split_once('\0').unwrap_or((text, ""));
    match reader {
        b'c' => conditions(bytes),
        b'e' => elf(bytes),
        b'h' => headers(bytes),
        b'i' => plain_ir::lines(text).iter().for_each(|line| _ = listing::explain_host_line(line)),
        b'm' => message(first, second),
        b'p' => ptx(text),
        b's' => _ = cleave_codegen::symbol_as_gcc(first, second.as_bytes()),
        _ => {}
    }
});

fn conditions(source: &[u8]) {
    assert!(cleavecc::hide_clang(source).is_none_or(|changed| changed.len() == source.len()));
}

fn elf(file: &[u8]) {
    let _ = (cubin::ptx(file), note::find(file, note::Kind::Toolkit, b""));
    let carrier =
        cubin::with_ptx(file.to_vec(), b"text").filter(|_| file.len() >= cubin::HEADER_LENGTH);
    assert!(carrier.is_none_or(|carrier| cubin::ptx(&carrier) == Some(b"text")));
}

fn headers(preprocessed: &[u8]) {
    for cut in cleavecc::header_cuts(preprocessed) {
        let _ = (cut.first().rest(), cut.layer(), cut.rest());
    }
}

/// `place` is a line and a column of the source.
fn message(place: &str, source: &str) {
    static FILE: LazyLock<NamedTempFile> = LazyLock::new(|| NamedTempFile::new().unwrap());
    let path = FILE.path().display();
    std::fs::write(FILE.path(), source).unwrap();
    let lowered = lower(format!("# 1 \"{path}\"\n{source}").as_bytes(), Audience::Both);
    let stderr = format!("{path}:{}", place.replace('\n', ""));
    errors_outside_instances(&stderr);
    SourceMap::new(&lowered, false).render_clang_output(&stderr);
}

fn ptx(text: &str) {
    listing::of_ptx(text);
    for (_, lines) in Lines::in_ptx(text) {
        let report = Path::new("report");
        let (_, again) = Lines::in_ptx(&lines.to_ptx(report)).next().unwrap();
        assert!(again.iter().count() <= lines.iter().count());
    }
}
