//! The host compiler, for sources that are plain C or C++.

use std::path::Path;

use super::{Invocation, host_flags};
use crate::cli::{DependencyOptions, Mode, Options};
use crate::toolchain::Toolchain;

/// Takes `source`, in gcc's `language`, as far as the mode asks. The output is left to add.
pub fn compile(
    options: &Options,
    toolchain: &Toolchain,
    source: &Path,
    language: &str,
) -> Invocation {
    let step = if options.mode <= Mode::Preprocess { "-E" } else { "-c" };
    let standard = options.source.standard.as_ref().filter(|_| language == "c++");
    let command = Invocation::new(&toolchain.host_compiler.program)
        .args([step, "-x", language])
        .args(standard.map(|standard| format!("-std={standard}")))
        .args(&options.host.flags)
        .args(options.warnings.compiler_flags());
    super::preprocessor_flags(command, options, toolchain).arg(source)
}

/// The flags that make the compiler write a rule for `target`, as make spells it, to `file`.
pub fn with_dependencies(
    command: Invocation,
    options: &DependencyOptions,
    target: &str,
    file: &Path,
) -> Invocation {
    command
        .arg(if options.system_headers { "-MD" } else { "-MMD" })
        .args(options.phony_headers.then_some("-MP"))
        .args(["-MT", target, "-MF"])
        .arg(file)
}

/// gcc names gcov's files after its output, which here is not yet in its final place.
pub fn with_side_files(command: Invocation, options: &Options, object: &Path) -> Invocation {
    if options.host.flags.iter().any(|flag| host_flags::is_for_gcov(flag)) {
        command.args(["-dumpdir", "", "-dumpbase"]).arg(object.with_extension(""))
    } else {
        command
    }
}
