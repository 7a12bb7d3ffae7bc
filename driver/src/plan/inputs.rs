//! What each input file is.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::files;

/// Far above any source that people write or generate, and far below what exhausts clang.
pub const MAX_SOURCE_BYTES: u64 = 256 << 20;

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

    let kind = kind_of(path, language)?;
    if kind == InputKind::Linkable {
        return Ok(kind);
    }
    check_size(path, metadata.len())?;
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(2).read_to_end(&mut start));
    read.with_context(|| format!("cannot read {name}"))?;
    files::check_encoding(path, &start)?;
    Ok(kind)
}

/// By its name alone.
pub fn kind_of(path: &Path, language: Option<&str>) -> Result<InputKind> {
    let name = path.display();
    // Only `.C` means something else than its lower case does.
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    let extension = if extension == "C" { "cpp".into() } else { extension.to_lowercase() };
    let is_versioned_library =
        path.file_name().is_some_and(|n| n.to_string_lossy().contains(".so."));
    Ok(match (language, &*extension) {
        (_, "o" | "obj" | "lo" | "cu_o" | "a" | "lib" | "so") => InputKind::Linkable,
        (Some("cu"), _) | (None, "cu") => InputKind::Cuda,
        (Some("c"), _) | (None, "c") => InputKind::Host("c"),
        (Some(_), _) | (None, "cpp" | "cc" | "cxx" | "c++") => InputKind::Host("c++"),
        _ if is_versioned_library => InputKind::Linkable,
        (None, "ptx") => {
            bail!("{name} is PTX, which cleavecc writes but does not read\nUse ptxas.")
        }
        _ => bail!(
            "cannot tell what {name} is from its extension\n\
             Name its language with `-x cu`, `-x c++` or `-x c`."
        ),
    })
}

/// A source may be read once for each side, which standard input, pipes and devices do not allow.
pub fn copy_if_streamed(path: &Path, folder: &Path) -> Result<Option<PathBuf>> {
    let is_stream = path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir());
    let cannot_read = || format!("cannot read {}", path.display());
    let (stream, name): (Box<dyn Read>, _) = match path.file_name() {
        _ if path == Path::new("-") => (Box::new(io::stdin()), "stdin".as_ref()),
        Some(name) if is_stream => (Box::new(File::open(path).with_context(cannot_read)?), name),
        _ => return Ok(None),
    };
    let copy = folder.join(name);
    let size = fs::create_dir(folder)
        .and_then(|()| io::copy(&mut stream.take(MAX_SOURCE_BYTES + 1), &mut File::create(&copy)?))
        .with_context(|| format!("cannot copy {} to {}", path.display(), folder.display()))?;
    check_size(path, size)?;
    Ok(Some(copy))
}

fn check_size(path: &Path, bytes: u64) -> Result<()> {
    ensure!(
        bytes <= MAX_SOURCE_BYTES,
        "{} is larger than the limit for a source, {} MiB",
        path.display(),
        MAX_SOURCE_BYTES >> 20
    );
    Ok(())
}
