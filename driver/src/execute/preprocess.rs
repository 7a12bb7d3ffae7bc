//! Preprocessing a CUDA source, from a [`Recording`] of the prelude where the cache can hold one.
//!
//! A run that has anything to say is repeated without the recording, so no message depends on it.

use std::collections::HashSet;
use std::path::Path;
use std::time::SystemTime;
use std::{fs, thread};

use anyhow::{Result, ensure};
use cleave_codegen::prelude;
use memchr::memmem;

use super::{Session, parallel};
use crate::plan::{CudaCompilation, Frontend, Product};
use crate::recording::{self, Recording};
use crate::tools::{Invocation, host_flags};
use crate::{assets, files, markers, steering};
use cleave_base::cache::{Entry, digest};

const LABEL: &str = "clang: preprocess";
const RETRIES: usize = 2;
/// The file of an entry.
const RECORDING: &str = "recording";

pub fn run(compilation: &CudaCompilation, side: &Frontend, session: &Session) -> Result<Vec<u8>> {
    let mut command = side.preprocess.clone().arg(&compilation.source);
    let mut text = match after_recording(compilation, side, session)? {
        Some(text) => text,
        None => run_plainly(&command, session)?,
    };
    // The branches that are then taken may include further files.
    let mut seen = HashSet::new();
    loop {
        let named = markers::all(&text).filter(|marker| !marker.is_system).map(|it| it.file());
        let new = named.chain([compilation.source.clone()]).filter(|it| seen.insert(it.clone()));
        let steered =
            new.filter_map(|file| Some((steering::hide_clang(&fs::read(&file).ok()?)?, file)));
        let steered = Vec::from_iter(steered);
        if steered.is_empty() {
            return Ok(text);
        }
        for (changed, file) in steered {
            let copy = session.scratch.join(format!("steered-{}", digest(&changed)));
            files::install(&copy, &changed)?;
            let pair = format!("{};{}", file.display(), copy.display());
            command = command.args(["-Xclang", "-remap-file", "-Xclang", &pair]);
        }
        text = run_plainly(&command, session)?;
    }
}

/// The prelude is in the cache, which may be deleted at any moment.
fn run_plainly(command: &Invocation, session: &Session) -> Result<Vec<u8>> {
    let mut output = session.capture(LABEL, command)?;
    for _ in 0..RETRIES {
        if !output.status.success() && memmem::find(&output.stderr, b"' file not found").is_some() {
            assets::prelude(session.scratch)?;
            output = session.capture(LABEL, command)?;
        }
    }
    session.conclude(command, output)
}

fn after_recording(
    compilation: &CudaCompilation,
    side: &Frontend,
    session: &Session,
) -> Result<Option<Vec<u8>>> {
    // `-E` would show the headers that a source includes again, and that their guards leave empty.
    let is_shown = matches!(compilation.product, Product::Text(_));
    let is_steered =
        session.options.host.flags.iter().any(|flag| host_flags::steers_preprocessor(flag));
    let name = format!("preprocessed-{}", digest(&side.preprocess));
    let cache = session.header_cache().filter(|_| !is_shown && !is_steered);
    let Some(entry) = cache.and_then(|cache| cache.entry(&name).ok()) else { return Ok(None) };
    let prelude = compilation.prelude.join(prelude::ENTRY);
    let Ok(recording) = obtain(&entry, &side.preprocess, &prelude, session) else {
        return Ok(None);
    };
    let Some(macros) = &recording.macros else { return Ok(None) };

    let macros_file = side.files.with("macros.h");
    files::write(&macros_file, macros)?;
    let command = side.preprocess.clone().replacing(&prelude, &macros_file);
    let output = session.capture(LABEL, &command.arg("-v").arg(&compilation.source))?;
    if !output.status.success() || !recording::is_quiet(&output.stderr) {
        return Ok(None);
    }
    if !recording.has_settings(&output.stderr) {
        // If it stays, the next compilation will refuse it too.
        let _ = fs::remove_file(entry.path.join(RECORDING));
        return Ok(None);
    }
    Ok(recording.complete(&output.stdout, &macros_file))
}

fn obtain(
    entry: &Entry,
    preprocess: &Invocation,
    prelude: &Path,
    session: &Session,
) -> Result<Recording> {
    let file = entry.path.join(RECORDING);
    entry.find_or_make(
        || Recording::from_bytes(&files::map(&file).ok()?).filter(Recording::files_are_unchanged),
        || {
            let recording = record(preprocess, prelude, session)?;
            files::install(&file, &recording.to_bytes()?)?;
            Ok(recording)
        },
    )
}

fn record(preprocess: &Invocation, prelude: &Path, session: &Session) -> Result<Recording> {
    let started = SystemTime::now();
    let run = |flags: &[&str]| {
        let command = preprocess.clone().args(flags).arg("/dev/null");
        let output = session.capture("clang: record", &command)?;
        ensure!(output.status.success(), "the prelude does not stand alone");
        Ok(output)
    };
    let (plain, trace) = thread::scope(|scope| {
        let plain = parallel::spawn(scope, || run(&[]))?;
        let trace = run(&["-dD", "-dI", "-v"])?;
        anyhow::Ok((parallel::join(plain)?, trace))
    })?;
    Recording::new(prelude, &plain.stdout, &trace.stdout, &trace.stderr, started)
}
