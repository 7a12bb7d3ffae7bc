//! Lets sccache cache a compilation whole.
//!
//! sccache asks nvcc for its steps, and runs and caches each of those itself. Ours are mostly inside
//! this process, so it is told of a single step: this program under another name, which answers as gcc
//! does. The real arguments travel in one flag.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result};
use cleave_base::cache::digest;

use crate::cli::{LinkInput, Options};
use crate::toolchain::Toolchain;
use crate::tools::{Invocation, host_flags};

const OTHER_NAME: &str = "cleavecc-as-gcc";
const ARGUMENTS: &str = "-fcleavecc=";

/// The step, if these arguments are laid out as sccache's question is.
pub fn single_step(
    arguments: &[String],
    options: &Options,
    toolchain: &Toolchain,
) -> Result<Option<Invocation>> {
    let words = Vec::from_iter(arguments.iter().map(String::as_str));
    let (["-x", language, "-o", output, rest @ .., "--dryrun", "--keep"], Some(source)) =
        (&words[..], options.inputs.iter().find_map(LinkInput::file))
    else {
        return Ok(None);
    };
    let rest = if let [rest @ .., "--keep-dir", _] = rest { rest } else { rest };
    let real = serde_json::to_vec(&[&["-x", language], rest].concat())?;

    let executable = env::current_exe()?;
    let home = cleave_base::folders::cache().context("sccache needs HOME or CLEAVE_CACHE_DIR")?;
    let folder = home.join("sccache").join(digest(&executable));
    let name = folder.join(OTHER_NAME);
    (fs::create_dir_all(&folder).and_then(|()| symlink(executable, &name)))
        .or_else(|error| if name.exists() { Ok(()) } else { Err(error) })
        .with_context(|| format!("cannot make {}", name.display()))?;
    // sccache leaves out a step that lacks this macro.
    let step = Invocation::new(name)
        .arg(format!("-D__NVCC__={}", toolchain.toolkit.version))
        .arg(format!("{ARGUMENTS}{}", hex::encode(real)))
        .args(host_flags::asks_for_coverage(&options.host.flags).then_some("--coverage"));
    Ok(Some(step.args(["-x", "c++", "-c"]).arg(source).output(Path::new(output))))
}

pub fn is_calling() -> bool {
    env::args_os().next().is_some_and(|name| Path::new(&name).ends_with(OTHER_NAME))
}

/// What sccache wants done, in our flags. `None` is its question of which compiler this is.
pub fn real_arguments(given: &[String]) -> Result<Option<Vec<String>>> {
    let Some(real) = given.iter().find_map(|word| word.strip_prefix(ARGUMENTS)) else {
        return Ok(None);
    };
    let mut real: Vec<String> = serde_json::from_slice(&hex::decode(real)?)?;
    real.extend(given.iter().find(|word| *word == "-E").cloned());
    real.extend(given.iter().skip_while(|word| *word != "-o").take(2).cloned());
    Ok(Some(real))
}
