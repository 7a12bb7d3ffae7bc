//! What each input file is.

use std::io::Read;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::files;

/// Far above any source that people write or generate, and far below what exhausts clang.
const MAX_SOURCE_BYTES: u64 = 256 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InputKind {
    Cuda,
    /// A source for the host compiler, with gcc's name for its language.
    Host(&'static str),
    /// An object or a library.
    Linkable,
}

/// `language` is the value of `-x`, which never applies to objects and libraries.
pub fn classify(path: &Path, language: Option<&str>) -> Result<InputKind> {
    let name = path.display();
    let metadata = path.metadata().with_context(|| format!("cannot read {name}"))?;
    ensure!(!metadata.is_dir(), "{name} is a folder, not a file to compile");

    // Only `.C` means something else than its lower case does.
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    let extension = if extension == "C" { "cpp".into() } else { extension.to_lowercase() };
    let is_versioned_library =
        path.file_name().is_some_and(|n| n.to_string_lossy().contains(".so."));
    let kind = match (language, &*extension) {
        (_, "o" | "obj" | "lo" | "cu_o" | "a" | "lib" | "so") => return Ok(InputKind::Linkable),
        (Some("cu"), _) | (None, "cu") => InputKind::Cuda,
        (Some("c"), _) | (None, "c") => InputKind::Host("c"),
        (Some(_), _) | (None, "cpp" | "cc" | "cxx" | "c++") => InputKind::Host("c++"),
        _ if is_versioned_library => return Ok(InputKind::Linkable),
        (None, "ptx") => {
            bail!("{name} is PTX, which cleavecc writes but does not read\nUse ptxas.")
        }
        _ => bail!(
            "cannot tell what {name} is from its extension\n\
             Name its language with `-x cu`, `-x c++` or `-x c`."
        ),
    };
    ensure!(
        metadata.len() <= MAX_SOURCE_BYTES,
        "{name} is larger than the limit for a source, {} MiB",
        MAX_SOURCE_BYTES >> 20
    );
    if metadata.is_file() {
        let mut start = Vec::new();
        let read = std::fs::File::open(path).and_then(|file| file.take(2).read_to_end(&mut start));
        read.with_context(|| format!("cannot read {name}"))?;
        ensure!(
            !matches!(start[..], [0xff, 0xfe] | [0xfe, 0xff] | [_, 0] | [0, _]),
            "{name} is encoded as UTF-16 or UTF-32, which compilers do not read\nSave it as UTF-8."
        );
    }
    Ok(kind)
}

/// A source may be read once for each side, which standard input and pipes do not allow.
pub fn copy_if_streamed(path: &Path, scratch: &Path) -> Result<Option<PathBuf>> {
    let is_pipe = path.metadata().is_ok_and(|metadata| metadata.file_type().is_fifo());
    let (stream, name): (Box<dyn Read>, _) = match path.file_name() {
        _ if path == Path::new("-") => (Box::new(std::io::stdin()), "stdin".as_ref()),
        Some(name) if is_pipe => (Box::new(std::fs::File::open(path)?), name),
        _ => return Ok(None),
    };
    let copy = scratch.join("streams").join(name);
    let mut text = Vec::new();
    stream.take(MAX_SOURCE_BYTES + 1).read_to_end(&mut text)?;
    files::install(&copy, &text)?;
    Ok(Some(copy))
}
