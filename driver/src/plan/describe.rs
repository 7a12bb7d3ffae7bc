//! The plan as `--dryrun` prints it: a line for each step, after nvcc's `#$`.
//!
//! A step that runs inside this process is shown as `[what] inputs -> output`.

use std::path::Path;

use super::{Compilation, CudaCompilation, Frontend, Images, Plan, Product};
use crate::toolchain::Toolchain;
use crate::tools::{Invocation, quote};

impl Plan {
    /// What CMake reads from the output of `nvcc -v` to learn the toolkit and the default target.
    pub fn settings(&self, toolchain: &Toolchain) -> Vec<String> {
        let toolkit = &toolchain.toolkit;
        let flag = |flag: &str, path: &Path| quote(format!("{flag}{}", path.display()).as_ref());
        let includes = toolkit.include_directories().map(|directory| flag("-I", &directory));
        vec![
            format!("TOP={}", toolkit.root.display()),
            format!("INCLUDES={}", includes.join(" ")),
            format!("LIBRARIES= {}", flag("-L", &toolkit.library_directory())),
        ]
    }

    pub fn steps(&self) -> Vec<String> {
        let mut steps = Vec::new();
        for compilation in &self.compilations {
            match compilation {
                Compilation::Cuda(cuda) => describe_cuda(cuda, &mut steps),
                Compilation::Host(command) => steps.push(command.to_string()),
            }
        }
        if let Some(link) = &self.device_link {
            let old = link.modules.iter().map(|(file, _)| file.clone());
            let new = link.new_objects.iter().map(|object| object.display().to_string());
            steps.push(format!(
                "[gather device code] {}",
                old.chain(new).collect::<Vec<_>>().join(" ")
            ));
            describe_images(&link.images, &mut steps);
            steps.push(format!("[device link] -> {}", link.object.display()));
        }
        steps.extend(self.link.iter().map(Invocation::to_string));
        for delivery in &self.deliveries {
            steps.push(format!("[move] {} -> {}", delivery.from.display(), delivery.to.display()));
        }
        steps.extend(self.run.iter().map(Invocation::to_string));
        steps
    }
}

fn describe_cuda(cuda: &CudaCompilation, steps: &mut Vec<String>) {
    let is_parsed = !matches!(cuda.product, Product::Text(_));
    for (index, frontend) in cuda.frontends().enumerate() {
        let condition = if index == 0 { "" } else { "[if __CUDA_ARCH__ matters] " };
        steps.push(format!("{condition}{}", frontend.preprocess.clone().arg(&cuda.source)));
        if is_parsed {
            describe_parse(frontend, index == 0, steps);
        }
    }
    match &cuda.product {
        Product::Text(_) => {}
        Product::Images(images) => describe_images(images, steps),
        Product::Object { images, back_end, file } => {
            images.iter().for_each(|images| describe_images(images, steps));
            let written = back_end.as_ref().map_or(file, |(bitcode, _)| bitcode);
            steps.push(format!("[host code] -> {}", written.display()));
            steps.extend(back_end.iter().map(|(_, command)| command.to_string()));
        }
    }
}

fn describe_parse(frontend: &Frontend, is_first: bool, steps: &mut Vec<String>) {
    let condition = if is_first { "" } else { "[unless shared] " };
    steps.push(format!("{condition}[lower] -> {}", frontend.files.with("ii").display()));
    steps.push(format!("{condition}{}", frontend.with_files(&frontend.parse)));
}

fn describe_images(images: &Images, steps: &mut Vec<String>) {
    for module in &images.modules {
        steps.push(module.step());
        steps.extend(module.assemble.iter().map(Invocation::to_string));
    }
    steps.extend(images.fatbin.iter().map(|(command, _)| command.to_string()));
}
