//! The CPU device's compiler. It reads one request on standard input and writes an object file on
//! standard output. Given a path, it also writes what it did to files with that stem.
//!
//! The device decides when to compile, and its planner decides what. This program must not know the
//! scheduler or the C ABI.

mod compile;
mod emit;

use std::error::Error;
use std::io::{Read, Write};
use std::path::PathBuf;

use cleave_vm::jit::Request;
use cleave_vm::jit::plan::Plan;
use cleave_vm::jit::profile::Profile;

fn main() {
    // SAFETY: this only asks the kernel to end the process when whoever waits for it is gone.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
    let failed = serve().inspect_err(|error| eprintln!("{error}")).is_err();
    // SAFETY: the output has been flushed. The device is waiting, so LLVM's destructors are skipped.
    unsafe { libc::_exit(failed.into()) }
}

fn serve() -> Result<(), Box<dyn Error>> {
    let mut input = Vec::new();
    std::io::stdin().read_to_end(&mut input)?;
    let request = Request::parse(&input).ok_or("the request is malformed")?;
    let options = cleave_ptx::Options { gap: request.gap, verifies: false };
    let program =
        cleave_ptx::Module::parse(request.ptx.into(), options)?.lower_kernel(request.kernel)?;
    let profile = Profile::from_bytes(&program, request.profile);
    let plan = Plan::new(&program, request.block, request.interest, &profile)?;
    let dump = compile::Dump(std::env::args_os().nth(1).map(PathBuf::from));
    let mut output = std::io::stdout().lock();
    output.write_all(&compile::compile(&program, &plan, &dump)?)?;
    Ok(output.flush()?)
}
