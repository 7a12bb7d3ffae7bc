//! Precompiled headers, found in the cache or made on the way.
//!
//! A layer is keyed by its preprocessed text, so no edit to a header or change of search path can
//! leave one stale. Whatever goes wrong here, the caller parses the whole text instead.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use cleave_codegen::syntax::Audience;

use super::Session;
use super::frontend::lower_and_parse;
use crate::cache::{Cache, Entry, digest};
use crate::files;
use crate::tools::{Invocation, clang};

/// The files of an entry. clang reads the text again for its line numbers.
const TEXT: &str = "headers.ii";
const PRECOMPILED: &str = "headers.pch";
const CHECKSUM: &str = "checksum";

pub struct Precompiled {
    /// The parse command, with the flags that load every layer.
    pub parse: Invocation,
    _in_use: Vec<Entry>,
}

pub fn obtain(
    layers: &[Vec<u8>],
    audience: Audience,
    parse: &Invocation,
    cache: &Cache,
    session: &Session,
) -> Result<Precompiled> {
    let makers = [identity(&std::env::current_exe()?)?, identity(&session.toolchain.llvm.clang())?];
    let mut below = String::new();
    let mut command = parse.clone();
    let mut entries = Vec::new();
    for (index, layer) in layers.iter().enumerate() {
        // The prelude has no kernels and no lambdas, so one form of it serves every audience.
        let audience = if index == 0 { Audience::Both } else { audience };
        let entry = cache
            .entry(&format!("headers-{}", digest((&makers, &command, &below, audience, layer))))?;
        let folder = &entry.path;
        // A layer that is made again may come out otherwise, and those above it must follow.
        below = entry
            .find_or_make(|| verify(folder), || make(layer, audience, &command, folder, session))?;
        command = clang::with_precompiled(parse.clone(), &entry.path.join(PRECOMPILED));
        entries.push(entry);
    }
    Ok(Precompiled { parse: command, _in_use: entries })
}

/// Returns the new layer's checksum.
fn make(
    layer: &[u8],
    audience: Audience,
    parse: &Invocation,
    folder: &Path,
    session: &Session,
) -> Result<String> {
    let text = folder.join(TEXT);
    // Made in the scratch folder, where an interrupted clang leaves nothing behind.
    let made = tempfile::NamedTempFile::new_in(session.scratch)?;
    let command = clang::precompile(parse.clone(), &text, made.path());
    let (_, output) = lower_and_parse(layer, audience, session, |lowered| {
        files::install(&text, lowered)?;
        session.capture_clang("clang: precompile", &command)
    })?;
    // A warning would be lost to everyone who used the layer later.
    ensure!(output.status.success() && output.stderr.is_empty(), "the headers do not stand alone");
    files::install(&folder.join(PRECOMPILED), &files::map(made.path())?)?;
    let checksum = checksum(folder)?;
    files::install(&folder.join(CHECKSUM), checksum.as_bytes())?;
    Ok(checksum)
}

/// The checksum of a layer that is sound.
fn verify(folder: &Path) -> Option<String> {
    let recorded = fs::read_to_string(folder.join(CHECKSUM)).ok()?;
    checksum(folder).ok().filter(|actual| *actual == recorded)
}

fn checksum(folder: &Path) -> Result<String> {
    let (text, precompiled) =
        (files::map(&folder.join(TEXT))?, files::map(&folder.join(PRECOMPILED))?);
    Ok(digest((&text[..], &precompiled[..])))
}

/// Changes whenever the program is replaced.
fn identity(program: &Path) -> Result<(PathBuf, u64, i64, i64)> {
    let metadata = program.metadata()?;
    Ok((program.canonicalize()?, metadata.len(), metadata.mtime(), metadata.mtime_nsec()))
}
