//! The `cleavecc` command: it reads flags, plans the jobs, and runs them.
//!
//! This crate knows tools, files and processes. It must not know IR, which it handles as bytes.

mod assets;
mod cli;
mod dependencies;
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
mod scratch;
mod setup;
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

/// Does what the process's arguments ask.
pub fn main() -> ExitCode {
    run().inspect_err(report::error).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run() -> Result<()> {
    let options = cli::parse(cli::arguments()?)?;
    if let Some(query) = &options.query {
        return query::answer(query, &options);
    }
    match compile(options)? {
        // The program takes this process's place, so its signals and exit status are its own.
        Some(program) => Err(program.command().exec()).context(format!("cannot run {program}")),
        None => Ok(()),
    }
}

/// Returns the program to run: the one that `--run` asks for, or the host compiler with a question.
fn compile(mut options: Options) -> Result<Option<Invocation>> {
    query::check_phase_names(&options.phases)?;
    let toolchain = Toolchain::find(&options)?;
    // Build scripts learn the host compiler this way, and name an input that does not exist.
    if !options.dry_run
        && options.host.flags.iter().any(|flag| tools::host_flags::is_question(flag))
    {
        return Ok(Some(
            Invocation::new(&toolchain.host_compiler.program).args(&options.host.flags),
        ));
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
