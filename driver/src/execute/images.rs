//! From PTX to cubins and a fatbin.

use anyhow::Result;

use super::{Session, parallel};
use crate::files;
use crate::plan::{Images, PtxModule};

/// `generate` returns a module's PTX and something for the caller, who also gets the fatbin.
pub fn make<T: Send>(
    images: &Images,
    session: &Session,
    threads: usize,
    generate: impl Fn(&PtxModule) -> Result<(Vec<u8>, T)> + Sync,
) -> Result<(Vec<u8>, Vec<T>)> {
    let extras = parallel::map(&images.modules, threads, |module| {
        session.announce(&module.step());
        let (ptx, extra) = generate(module)?;
        let needs_runtime = !module.assemble_with_runtime.is_empty() && calls_device_runtime(&ptx);
        files::write(&module.ptx, ptx)?;
        let threads_each = threads.div_ceil(images.modules.len());
        let run = |tool: &_| session.run_aloud("ptxas", tool);
        match needs_runtime {
            true => parallel::map(&module.assemble_with_runtime, threads_each, |tools| {
                tools.iter().try_for_each(run)
            }),
            false => parallel::map(&module.assemble, threads_each, run),
        }?;
        Ok(extra)
    })?;
    let Some((fatbinary, file)) = &images.fatbin else { return Ok((Vec::new(), extras)) };
    session.run_aloud("fatbinary", fatbinary)?;
    Ok((files::read(file)?, extras))
}

pub fn calls_device_runtime(ptx: &[u8]) -> bool {
    memchr::memmem::find(ptx, cleave_base::device_runtime::PREFIX.as_bytes()).is_some()
}
