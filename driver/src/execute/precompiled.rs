//! Precompiled headers, found in the cache or made on the way.
//!
//! A layer is keyed by its preprocessed text, so no edit to a header or change of search path can
//! leave one stale. Whatever goes wrong here, the caller parses the whole text instead.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use cleave_codegen::syntax::Audience;

use super::Session;
use super::lower::lower_and_parse;
use crate::files;
use crate::headers::Cut;
use crate::tools::{Invocation, clang};
use cleave_base::cache::{Cache, Entry, digest};

/// The files of an entry. clang reads the text again for its line numbers.
const TEXT: &str = "headers.ii";
const PRECOMPILED: &str = "headers.pch";
const CHECKSUM: &str = "checksum";
/// Headers that draw a message, or do not stand alone, are not tried again.
const REFUSED: &str = "refused";

/// Larger system headers, such as PyTorch's, wait for a second use, as a project's own do.
const MOST_AT_FIRST_SIGHT: usize = 8 << 20;
const MOST_SIGHTINGS: usize = 4096;

pub struct Precompiled {
    /// The parse command, with the flags that load every layer.
    pub parse: Invocation,
    /// What is left to parse.
    pub rest: Vec<u8>,
    /// The lowered text of the project's own headers, in which later messages may lie.
    pub own_headers: Vec<u8>,
    _in_use: Vec<Entry>,
}

/// The prelude is one layer, and the headers that follow it may be a second.
pub fn obtain(
    cuts: &[Cut],
    audience: Audience,
    parse: &Invocation,
    cache: &Cache,
    session: &Session,
) -> Result<Precompiled> {
    let makers = [identity(&std::env::current_exe()?)?, identity(&session.toolchain.llvm.clang())?];
    let layer = |name: &str, cut: &Cut, audience, below: &Invocation| {
        let entry = cache.entry(name)?;
        let folder = &entry.path;
        let sum = entry
            .find_or_make(|| verify(folder), || make(cut, audience, below, folder, session))?;
        let command = clang::with_precompiled(parse.clone(), &folder.join(PRECOMPILED));
        anyhow::Ok((entry, sum, command))
    };
    let mut cut = &cuts.first().context("there are no headers")?.first();
    // The prelude has no kernels and no lambdas, so one form of it serves every audience.
    let name = format!("headers-{}", digest((&makers, parse, cut.layer())));
    let (entry, below, mut command) = layer(&name, cut, Audience::Both, parse)?;
    let (mut entries, mut own_headers) = (vec![entry], Vec::new());

    // A layer that is made again may come out otherwise, and the one above it must follow.
    let name = |cut: &Cut| {
        format!("headers-{}", digest((&command, &below, audience, Vec::from_iter(cut.pieces()))))
    };
    let named =
        Vec::from_iter(cuts.iter().filter(|cut| cut.size() > 0).map(|cut| (name(cut), cut)));
    if let Some((name, chosen)) = choose(&named, cache)
        && let Ok((entry, _, above)) = layer(name, chosen, audience, &command)
    {
        if chosen.has_own_headers() {
            own_headers = files::read(&entry.path.join(TEXT))?;
        }
        (cut, command) = (chosen, above);
        entries.push(entry);
    }
    Ok(Precompiled { parse: command, rest: cut.rest(), own_headers, _in_use: entries })
}

type Named<'a> = (String, &'a Cut<'a>);

/// The largest that is there, unless a much larger one is worth making.
fn choose<'a>(cuts: &'a [Named<'a>], cache: &Cache) -> Option<&'a Named<'a>> {
    let is_plain = |cut: &Cut| !cut.has_own_headers() && cut.size() <= MOST_AT_FIRST_SIGHT;
    let waiting = cuts.iter().filter(|(_, cut)| !is_plain(cut)).map(|(name, _)| name.as_str());
    let seen = record_sightings(&Vec::from_iter(waiting), cache).unwrap_or_default();
    let made = cuts.iter().rfind(|(name, _)| cache.has(name, CHECKSUM));
    let wanted = cuts.iter().rfind(|(name, cut)| {
        (is_plain(cut) || seen.contains(name))
            && !cache.has(name, REFUSED)
            && made.is_none_or(|(_, made)| cut.size() > made.size() / 4 * 5)
    });
    wanted.or(made)
}

/// Returns the names that had been recorded before. To lose one in a race costs only time.
fn record_sightings(names: &[&str], cache: &Cache) -> Option<String> {
    names.first()?;
    let entry = cache.entry("sightings").ok()?;
    let file = entry.path.join("names");
    let earlier = fs::read_to_string(&file).unwrap_or_default();
    let mut all = Vec::from_iter(names.iter().copied());
    all.extend(earlier.lines().filter(|name| !names.contains(name)).take(MOST_SIGHTINGS));
    files::install(&file, all.join("\n").as_bytes()).ok()?;
    Some(earlier)
}

/// Returns the new layer's checksum.
fn make(
    cut: &Cut,
    audience: Audience,
    parse: &Invocation,
    folder: &Path,
    session: &Session,
) -> Result<String> {
    let text = folder.join(TEXT);
    // Made in the scratch folder, where an interrupted clang leaves nothing behind.
    let made = tempfile::NamedTempFile::new_in(session.scratch)?;
    // A project's templates may rely on what the source declares after them.
    let instantiates = !cut.has_own_headers();
    let command = clang::precompile(parse.clone(), &text, made.path(), instantiates);
    let (_, output) = lower_and_parse(&cut.layer(), audience, session, |lowered, _| {
        files::install(&text, lowered)?;
        session.capture_clang("clang: precompile", &command)
    })?;
    // A warning would be lost to everyone who used the layer later.
    if !output.status.success() || !output.stderr.is_empty() {
        fs::rename(&text, folder.join(REFUSED))?;
        bail!("the headers do not stand alone");
    }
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
