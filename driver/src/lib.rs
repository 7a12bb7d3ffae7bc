//! The `cleavecc` command: it reads flags, plans the jobs, and runs them.
//!
//! This crate knows tools, files and processes. It must not know IR, which it handles as bytes.

mod assets;
mod cli;
mod dependencies;
mod difference;
mod embedded;
mod execute;
mod files;
mod headers;
mod inspect;
mod interrupt;
mod markers;
mod phase_records;
mod plan;
#[cfg(test)]
mod properties;
mod query;
mod recording;
mod report;
mod sccache;
mod scratch;
mod setup;
mod steering;
mod toolchain;
mod tools;

use std::os::unix::process::CommandExt;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};

use cli::Options;
use execute::Session;
use toolchain::Toolchain;
use tools::Invocation;

// The readers of untrusted bytes, for the fuzz targets.
pub use {cli::parse as parse_flags, embedded::describe, plan::targets::Targets};
pub use {headers::cuts as header_cuts, steering::hide_clang};

/// Does what the process's arguments ask.
pub fn main() -> ExitCode {
    run().inspect_err(report::error).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run() -> Result<()> {
    interrupt::see_children_end();
    let mut arguments = cli::arguments()?;
    if sccache::is_calling() {
        match sccache::real_arguments(&arguments)? {
            Some(real) => arguments = real,
            None => return replace_process(&Invocation::new("g++").args(arguments)),
        }
    }
    let options = cli::parse(arguments.clone())?;
    if let Some(query) = &options.query {
        return query::answer(query, &options);
    }
    compile(options, &arguments)?.map_or(Ok(()), |program| replace_process(&program))
}

/// The program's signals and exit status are then its own.
fn replace_process(program: &Invocation) -> Result<()> {
    Err(program.command().exec()).context(format!("cannot run {program}"))
}

/// Returns the program to run: the one that `--run` asks for, or the host compiler with a question.
fn compile(mut options: Options, arguments: &[String]) -> Result<Option<Invocation>> {
    query::check_phase_names(&options.phases)?;
    // nvcc runs a program that is already built, and takes its name as a shell would. Meson asks so.
    if let ([cli::LinkInput::File(file)], true) = (&options.inputs[..], options.run)
        && let name = file.to_string_lossy().trim_matches('"')
        && name.ends_with(".exe")
    {
        let program = std::path::Path::new(".").join(name);
        return Ok(Some(Invocation::new(program).args(&options.run_arguments)));
    }
    let toolchain = Toolchain::find(&options)?;
    // Build scripts learn the host compiler this way, and name an input that does not exist.
    if !options.dry_run
        && options.host.flags.iter().any(|flag| tools::host_flags::is_question(flag))
    {
        return Ok(Some(
            Invocation::new(&toolchain.host_compiler.program).args(&options.host.flags),
        ));
    }
    if let Some(step) = sccache::single_step(arguments, &options, &toolchain)? {
        report::step(&format!("PATH={}", std::env::var_os("PATH").unwrap_or_default().display()));
        report::step(&step);
        return Ok(None);
    }
    let scratch = scratch::create()?;
    if options.inspect.is_some() {
        inspect::prepare(&mut options, scratch.path());
    } else if options.profile.is_some() {
        bail!("`--inspect-profile` needs `--inspect`");
    }
    let options = &options;
    let plan = plan::make(options, &toolchain, scratch.path())?;
    let find_subject = |page| inspect::Subject::find(&plan, page, scratch.path());
    let subject = options.inspect.as_deref().map(find_subject).transpose()?;

    for warning in plan.warnings.iter().filter(|_| !options.warnings.silent) {
        if options.warnings.all_are_errors() {
            bail!("{warning}");
        }
        report::warning(warning);
    }
    if options.verbose || options.dry_run {
        plan.settings(&toolchain).iter().for_each(|line| report::step(line));
    }
    if options.dry_run {
        plan.steps().iter().for_each(|line| report::step(line));
        return Ok(None);
    }
    let session = Session::new(options, &toolchain, scratch.path());
    execute::build(&plan, &session)?;
    subject.map_or(Ok(()), |subject| subject.write_page(&session))?;
    Ok(plan.run)
}
