//! The files that `--coverage` leaves beside a CUDA source's object.

use std::path::Path;

use anyhow::Result;
use cleave_codegen::Gcov;

use super::{CudaCompilation, Planner};
use crate::cli::Mode;
use crate::tools::host_flags;

impl Planner<'_> {
    /// The files are named after `object`, as GCC's are.
    pub(super) fn measure_coverage(
        &mut self,
        compilation: &mut CudaCompilation,
        stem: &str,
        object: &Path,
    ) -> Result<()> {
        let (flags, source) = (&self.options.host.flags, compilation.source.display());
        if !host_flags::asks_for_coverage(flags) || self.options.mode < Mode::Object {
            let other = flags.iter().find(|flag| flag.starts_with("-fprofile-generate"));
            let warning = |flag| format!("{flag} does not measure the host code of {source}");
            self.plan.warnings.extend(other.map(warning));
            return Ok(());
        }
        let object = std::path::absolute(object)?;
        let version = self.toolchain.host_compiler.gcov_version(self.scratch);
        let mut side_file = |extension| {
            let (from, to) = (format!("{stem}.{extension}"), object.with_extension(extension));
            self.deliver(&self.scratch.join(&from), to.clone());
            (Some(self.scratch.join(from)), Some(to))
        };
        (compilation.coverage.lines, compilation.codegen.line_report) = side_file("device.info");
        match version {
            Ok(version) => {
                compilation.coverage.notes = side_file("gcno").0;
                let counts = object.with_extension("gcda");
                compilation.codegen.gcov = Some(Gcov { version, counts });
            }
            Err(why) => {
                self.plan.warnings.push(format!("the host code of {source} is not measured: {why}"))
            }
        }
        Ok(())
    }
}
