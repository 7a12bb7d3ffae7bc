//! The line markers in preprocessed text, such as `# 1 "/usr/include/stdio.h" 1 3`.

use std::ffi::OsString;
use std::ops::Range;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use cleave_codegen::line_marker;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passage {
    /// Into an included file.
    Enter,
    /// Back to the file that included it.
    Return,
    /// To another line of the same file.
    Stay,
}

#[derive(Clone)]
pub struct Marker {
    /// Where the marker's line is in the text, with its newline.
    pub span: Range<usize>,
    pub step: Passage,
    pub is_system: bool,
    name: Vec<u8>,
}

impl Marker {
    pub fn file(&self) -> PathBuf {
        OsString::from_vec(self.name.clone()).into()
    }

    /// The marker's line in `text`, as one that neither enters nor leaves a file.
    pub fn without_flags(&self, text: &[u8]) -> Vec<u8> {
        let line = &text[self.span.clone()];
        let name_end = line.iter().rposition(|&byte| byte == b'"').expect("a marker names a file");
        [&line[..=name_end], if self.is_system { b" 3\n" } else { b"\n" }].concat()
    }

    /// `<built-in>` and `<command line>`.
    pub fn is_built_in(&self) -> bool {
        self.name.starts_with(b"<")
    }
}

/// Where `file` first stands in the text, with all that it includes, from the marker that enters it.
pub fn inclusion_of(file: &Path, text: &[u8]) -> Option<Range<usize>> {
    let mut markers = all(text);
    let start = markers.find(|marker| marker.step == Passage::Enter && marker.file() == file)?;
    Some(start.span.start..leave(&mut markers)?.span.start)
}

/// Goes to the marker that returns from the file just entered.
pub fn leave(markers: &mut impl Iterator<Item = Marker>) -> Option<Marker> {
    let mut depth = 1;
    markers.find(|marker| {
        depth +=
            i32::from(marker.step == Passage::Enter) - i32::from(marker.step == Passage::Return);
        depth == 0
    })
}

pub fn all(text: &[u8]) -> impl Iterator<Item = Marker> {
    let starts = memchr::memmem::find_iter(text, b"\n# ").map(|newline| newline + 1);
    std::iter::once(0).chain(starts).filter_map(|start| {
        let end = start + memchr::memchr(b'\n', &text[start..])?;
        let (_, name) = line_marker(&text[start..end])?;
        let flags = text[start..end].rsplit(|&byte| byte == b'"').next()?;
        let step = match flags {
            [b' ', b'1', ..] => Passage::Enter,
            [b' ', b'2', ..] => Passage::Return,
            _ => Passage::Stay,
        };
        Some(Marker { span: start..end + 1, step, is_system: flags.contains(&b'3'), name })
    })
}
