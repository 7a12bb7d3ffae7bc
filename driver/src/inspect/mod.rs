//! `--inspect`: one page that shows a source beside everything that was made from it.

mod kernels;
mod occupancy;
mod parts;
mod profile;
mod sources;
mod steps;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use cleave_codegen::{listing, plain_ir};
use serde::Serialize;

use crate::cli::{Mode, Options};
use crate::execute::Session;
use crate::files::{self, Delivery};
use crate::plan::{Compilation, CudaCompilation, Plan, Product, PtxModule};
use parts::{Part, Parts};
use sources::{Fate, Sources};

/// The script's modules, each after those that it imports.
macro_rules! modules {
    ($($name:literal)*) => { [$(include_str!(concat!("page/", $name, ".js"))),*] };
}
const MODULES: &[&str] = &modules!(
    "dom" "data" "place" "colour" "lines" "table" "panes" "search"
    "profile" "code" "kernels" "host" "steps" "main"
);

/// What the page's script reads. `page/data.js` declares the same shapes.
#[derive(Serialize)]
struct Page {
    architecture: String,
    sources: Vec<sources::Source>,
    fates: Vec<Fate>,
    functions: Vec<kernels::Function>,
    profile: Option<profile::Profile>,
    host: Part,
    steps: Vec<steps::Step>,
    parts: Parts,
}

/// The page needs line information and the intermediate files. Without `-o`, it is all that is made.
pub fn prepare(options: &mut Options, scratch: &Path) {
    options.device.line_info = true;
    if !options.keep {
        (options.keep, options.keep_directory) = (true, scratch.join("inspected"));
    }
    if options.output.is_none() && !options.run && options.mode == Mode::Link {
        (options.mode, options.output) = (Mode::Object, Some(scratch.join("inspected.object")));
    }
}

/// What the page is about. Finding it fails before any work is done.
pub struct Subject<'a> {
    compilation: &'a CudaCompilation,
    module: &'a PtxModule,
    delivery: Delivery,
}

impl<'a> Subject<'a> {
    pub fn find(plan: &'a Plan, page: &Path, scratch: &Path) -> Result<Self> {
        let mut cuda = plan.compilations.iter().filter_map(|compilation| match compilation {
            Compilation::Cuda(cuda) => Some(&**cuda),
            Compilation::Host(_) => None,
        });
        let (Some(compilation), None) = (cuda.next(), cuda.next()) else {
            bail!("`--inspect` takes exactly one CUDA source");
        };
        let Product::Object { images: Some(images), .. } = &compilation.product else {
            bail!(
                "`--inspect` shows a whole compilation\nLeave out `-rdc`, `-dc`, `-ptx` and their like."
            );
        };
        let module = images.modules.last().context("there is no device code to inspect")?;
        let delivery = Delivery { from: scratch.join("page.html"), to: page.to_owned() };
        delivery.check(&[&compilation.source])?;
        Ok(Subject { compilation, module, delivery })
    }

    /// Call it after the build.
    pub fn write_page(&self, session: &Session) -> Result<()> {
        let host = self.compilation.host.as_ref().context("there is no host code to inspect")?;
        let host_ir = plain_ir::lines(&read_text(host.files.with("ll"))?);
        let host_lines = host_ir.iter().map(|line| (line, listing::explain_host_line(line)));
        let [host, device] =
            [&host.files, &self.module.files].map(|it| session.phase_records.take(it));
        let mut parts = Parts::default();
        let sides = [("device", &device.records[..]), ("host", &host.records[..])];
        // Before the page's own runs of tools.
        let steps = steps::list(session.timings.all(), sides, &mut parts);
        let mut sources = Sources::new(&self.compilation.source, &session.toolchain.toolkit.root)?;
        let functions = kernels::describe(self.module, session, &mut sources, &mut parts)?;
        let profile = session.options.profile.as_deref();
        let page = Page {
            architecture: self.module.architecture.to_string(),
            functions,
            profile: profile.map(|file| profile::read(file, &mut sources)).transpose()?,
            fates: sources.fates([
                (Fate::Unreached, &device.parsed_lines),
                (Fate::Host, &host.own_lines),
                (Fate::Optimised, &device.own_lines),
            ]),
            sources: sources.into_list(),
            host: parts.add(&Vec::from_iter(host_lines)),
            steps,
            parts,
        };
        // Escaped, a `<` in the user's text cannot end the element that holds the data.
        let data = serde_json::to_string(&page)?.replace('<', "\\u003c");
        let script = MODULES.iter().flat_map(|module| module.split_inclusive('\n'));
        let script = String::from_iter(script.filter(|line| !line.starts_with("import ")));
        let html = include_str!("page/index.html")
            .replace("/* style */", include_str!("page/style.css"))
            .replace("/* script */", &script)
            .replace("/* data */", &data);
        files::write(&self.delivery.from, html)?;
        self.delivery.deliver()
    }
}

fn read_text(file: PathBuf) -> Result<String> {
    Ok(String::from_utf8_lossy(&files::read(&file)?).into_owned())
}
