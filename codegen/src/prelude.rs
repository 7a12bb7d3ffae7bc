//! The headers that supply what nvcc builds in.

use std::path::Path;

use include_dir::{Dir, DirEntry, include_dir};

/// The header to force-include, relative to the folder that holds [`files`].
pub const ENTRY: &str = "cleave/prelude.h";
/// The same for an editor, which reads sources that have not been lowered.
pub const EDITOR_ENTRY: &str = "cleave/editor.h";

static HEADERS: Dir = include_dir!("$CARGO_MANIFEST_DIR/include");

/// Each header's relative path and contents. Their folder goes first on the system include path.
pub fn files() -> Vec<(&'static Path, &'static [u8])> {
    let mut pending: Vec<_> = HEADERS.entries().iter().collect();
    let mut files = Vec::new();
    while let Some(entry) = pending.pop() {
        match entry {
            DirEntry::Dir(folder) => pending.extend(folder.entries()),
            DirEntry::File(file) => files.push((file.path(), file.contents())),
        }
    }
    files.sort();
    files
}
