//! Runs cleavecc on a program, and reads what it made.

use std::ffi::CString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

use cleave_base::note::Kind;
use cleave_base::{cubin, loaded};

use super::options::{self, Options};
use super::sources::{EXPRESSION, HEADERS, PREAMBLE, Sources};

const INVALID_OPTION: u32 = 5;
const COMPILATION: u32 = 6;
const BUILTIN_OPERATION_FAILURE: u32 = 7;

#[derive(Default)]
pub struct Output {
    pub status: u32,
    pub log: Vec<u8>,
    pub ptx: Vec<u8>,
    pub cubin: Vec<u8>,
    /// For each name expression.
    pub names: Vec<CString>,
}

pub fn run(sources: &Sources, options: &[Vec<u8>]) -> Output {
    let fail = |status, reason: String| Output {
        status,
        log: format!("nvrtc: error: {reason}\n").into(),
        ..Output::default()
    };
    match options::translate(options).map(|options| build(sources, &options)) {
        Ok(Ok(output)) => output,
        Ok(Err(error)) => {
            fail(BUILTIN_OPERATION_FAILURE, format!("cannot run {}: {error}", compiler().display()))
        }
        Err(option) => fail(
            INVALID_OPTION,
            format!("the option '{option}' is unknown, incomplete or not supported"),
        ),
    }
}

/// The one that linked the program, if it is still there.
fn compiler() -> PathBuf {
    loaded::noted_path(Kind::Compiler).filter(|path| path.exists()).unwrap_or("cleavecc".into())
}

fn build(sources: &Sources, options: &Options) -> io::Result<Output> {
    let scratch = tempfile::tempdir()?;
    let (source, made) = (scratch.path().join("source"), scratch.path().join("made"));
    [&source, &made].into_iter().try_for_each(fs::create_dir)?;
    let (file, result, log) =
        (sources.write(&source, options)?, made.join("result"), made.join("log"));
    let mut command = Command::new(compiler());
    command.current_dir(&source).env_remove("NVCC_PREPEND_FLAGS").env_remove("NVCC_APPEND_FLAGS");
    command.args(["-x", "cu", "--expt-relaxed-constexpr", "-I", HEADERS, "-include", PREAMBLE]);
    command.args(&options.flags).arg("-I").arg(sources.home()?).arg(&file).arg("-o").arg(&result);
    match options.wants_cubin {
        true => command.args(["-cubin", "--keep", "--keep-dir", "../made"]),
        false => command.arg("-ptx"),
    };
    // The result tells of success, since a process that ignores SIGCHLD gets no status.
    let _ = command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(fs::File::create(&log)?)
        .spawn()?
        .wait();

    let log = String::from_utf8_lossy(&fs::read(log)?).replace(&format!("{HEADERS}/"), "");
    let log = log.replace(&*file.to_string_lossy(), &file.to_string_lossy()[2..]).into_bytes();
    let Ok(result) = fs::read(result) else {
        let status = if log.starts_with(b"cleavecc: error: ") && !log.contains(&b'^') {
            INVALID_OPTION
        } else {
            COMPILATION
        };
        return Ok(Output { status, log, ..Output::default() });
    };
    let (ptx, cubin) =
        if options.wants_cubin { with_kept_ptx(result, &made)? } else { (result, Vec::new()) };
    let names =
        (0..sources.expressions.len()).map_while(|index| lowered_name(&ptx, index)).collect();
    Ok(Output { status: 0, log, ptx, cubin, names })
}

fn with_kept_ptx(cubin: Vec<u8>, folder: &Path) -> io::Result<(Vec<u8>, Vec<u8>)> {
    let mut files = fs::read_dir(folder)?.flatten().map(|entry| entry.path());
    let ptx = fs::read(
        files
            .find(|file| file.extension().is_some_and(|it| it == "ptx"))
            .ok_or(io::ErrorKind::NotFound)?,
    )?;
    let cubin = cubin::with_ptx(cubin, &ptx).ok_or(io::ErrorKind::InvalidData)?;
    Ok((ptx, cubin))
}

/// Reads `… __cleave_expression_0 = generic(NAME);`, or the same without `generic`.
fn lowered_name(ptx: &[u8], index: usize) -> Option<CString> {
    let ptx = String::from_utf8_lossy(ptx);
    let (value, _) = ptx.split_once(&format!("{EXPRESSION}{index} = "))?.1.split_once(';')?;
    CString::new(value.trim_start_matches("generic(").trim_end_matches(')')).ok()
}
