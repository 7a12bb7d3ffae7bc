//! Puts the JIT's executable where the shim can embed it. The driver's build names it; a build of
//! this package alone, as for its tests, gets an empty one and so only interprets.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-env-changed=CLEAVE_JIT_EXECUTABLE");
    let copy = Path::new(&env::var_os("OUT_DIR").unwrap_or_default()).join("cleave-jit");
    let Some(executable) = env::var_os("CLEAVE_JIT_EXECUTABLE") else { return fs::write(copy, []) };
    println!("cargo::rerun-if-changed={}", executable.display());
    fs::write(copy, fs::read(executable)?)
}
