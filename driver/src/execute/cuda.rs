//! One CUDA source, from text to product.

use std::collections::HashSet;
use std::path::Path;
use std::thread;

use anyhow::Result;
use cleave_base::cache::digest;
use cleave_base::coverage::Lines;
use cleave_codegen::phase::Observer;
use cleave_codegen::{Architecture, DeviceCode, DeviceImage, DeviceTarget, Failure, Options};

use super::frontend::Views;
use super::{Session, codegen, images, parallel};
use crate::embedded::DeviceModule;
use crate::plan::{CudaCompilation, Images, Product};
use crate::report;
use crate::{files, markers};

/// [`cleave_codegen::compile_device`] or [`cleave_codegen::extract_device`].
type Generator = fn(&[u8], DeviceTarget, &Options, &dyn Observer) -> Result<DeviceCode, Failure>;

struct Compiler<'a> {
    compilation: &'a CudaCompilation,
    session: &'a Session<'a>,
    views: Views<'a>,
    libdevice: Vec<u8>,
    threads: usize,
}

pub fn compile(compilation: &CudaCompilation, session: &Session, threads: usize) -> Result<()> {
    if !matches!(compilation.product, Product::Text(_)) {
        session.start_clang_early();
    }
    let views = Views::new(compilation, session, threads)?;
    let libdevice = files::read(&session.toolchain.toolkit.libdevice())?;
    let compiler = Compiler { compilation, session, views, libdevice, threads };
    match &compilation.product {
        Product::Text(file) => files::write(file, compiler.preprocessed())?,
        Product::Images(images) => _ = compiler.fatbin(images)?,
        Product::Object { images, back_end: None, file } => {
            compiler.object(images.as_ref(), file)?
        }
        Product::Object { images, back_end: Some((bitcode, command)), .. } => {
            compiler.object(images.as_ref(), bitcode)?;
            session.run_aloud("clang: instrument", command)?;
        }
    }
    compiler.write_rule()
}

impl Compiler<'_> {
    /// Compiler caches take this text for all that an object depends on. So it ends with a digest
    /// of what only the other sides see, and names their files.
    fn preprocessed(&self) -> Vec<u8> {
        let shown = &self.views.of(self.compilation.newest_device()).text[..];
        let others = Vec::from_iter(self.views.texts().filter(|text| *text != shown));
        let mut text = shown.to_vec();
        let mut named = HashSet::<_>::from_iter(markers::all(shown).map(|marker| marker.file()));
        for other in &others {
            let new = markers::all(other).filter(|marker| named.insert(marker.file()));
            text.extend(new.flat_map(|marker| marker.without_flags(other)));
        }
        if !others.is_empty() {
            text.extend(format!("#pragma cleave other sides \"{}\"\n", digest(others)).bytes());
        }
        text
    }

    /// The host's code is compiled while the device's is, and waits for it only to embed it.
    fn object(&self, images: Option<&Images>, file: &Path) -> Result<()> {
        let host = self.compilation.host.as_ref().expect("an object has a host side");
        let (coverage, mut lines) = (&self.compilation.coverage, Lines::default());
        let code = thread::scope(|scope| {
            let device = parallel::spawn(scope, || {
                let image =
                    images.map_or_else(|| self.relocatable_code(), |images| self.fatbin(images));
                image.inspect_err(report::error).ok()
            })?;
            let view = self.views.of(host);
            let parsed = view.parsed(self.session)?;
            self.session.announce(&format!("[host code] -> {}", file.display()));
            codegen::run(self.session, &host.files, &parsed.lowered, |observer| {
                let options = &self.compilation.codegen;
                cleave_codegen::compile_host(&parsed.bitcode, &view.text, options, observer, || {
                    let image = parallel::join(device)?;
                    let marked = image.interfaces.iter().flat_map(|side| side.lines.iter());
                    marked.for_each(|(file, line, _)| lines.add(file, line, 0));
                    Some(image)
                })
            })
        })?;
        for (file, contents) in
            [(&coverage.notes, code.notes), (&coverage.lines, Some(lines.to_string().into()))]
        {
            file.as_ref().zip(contents).map_or(Ok(()), |(file, it)| files::write(file, it))?;
        }
        // Any counts are of the code that this replaces.
        self.compilation.codegen.gcov.iter().for_each(|it| _ = std::fs::remove_file(&it.counts));
        files::write(file, code.object)
    }

    fn fatbin(&self, images: &Images) -> Result<DeviceImage> {
        let (bytes, sides) = images::make(images, self.session, self.threads, |module| {
            let code = self.device_code(module.architecture, cleave_codegen::compile_device)?;
            Ok((code.bytes, (code.interface, code.twins)))
        })?;
        let (interfaces, twins): (_, Vec<_>) = sides.into_iter().unzip();
        Ok(DeviceImage { bytes, interfaces, twins: twins.into_iter().flatten().collect() })
    }

    fn relocatable_code(&self) -> Result<DeviceImage> {
        let architectures: Vec<_> = self.compilation.devices.keys().copied().collect();
        let codes = parallel::map(&architectures, self.threads, |&architecture| {
            let code = self.device_code(architecture, cleave_codegen::extract_device)?;
            Ok(((architecture, code.bytes), code.interface))
        })?;
        let (variants, interfaces) = codes.into_iter().unzip();
        let id = self.compilation.codegen.module_id.clone().expect("relocatable code has an id");
        Ok(DeviceImage {
            bytes: DeviceModule { id, variants }.pack(),
            interfaces,
            twins: Vec::new(),
        })
    }

    fn device_code(&self, architecture: Architecture, generate: Generator) -> Result<DeviceCode> {
        let frontend = &self.compilation.devices[&architecture];
        let view = self.views.of(frontend);
        let parsed = view.parsed(self.session)?;
        let target = DeviceTarget { architecture, libdevice: &self.libdevice };
        codegen::run(self.session, &frontend.files, &parsed.lowered, |observer| {
            generate(&parsed.bitcode, target, &self.compilation.codegen, observer)
        })
    }

    fn write_rule(&self) -> Result<()> {
        let CudaCompilation { rule: Some(rule), source, prelude, .. } = self.compilation else {
            return Ok(());
        };
        let texts = self.views.texts();
        files::write(
            &rule.file,
            rule.text(&self.session.options.dependencies, source, texts, prelude),
        )
    }
}
