//! From `-arch`, `-code` and `-gencode` to the PTX modules and cubins that they ask for.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};
use cleave_base::cuda13::{ARCHITECTURES, RETIRED_ARCHITECTURES};
use cleave_codegen::Architecture;

use crate::cli::TargetOptions;
use crate::toolchain::gpu;

const OLDEST: Architecture = plain(ARCHITECTURES[0]);
const CPU_DEVICE: Architecture = plain(90);

/// What to make from the PTX of one virtual architecture.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Codes {
    pub cubins: BTreeSet<Architecture>,
    pub ptx: bool,
}

#[derive(Clone, Default)]
pub struct Targets {
    pub codes: BTreeMap<Architecture, Codes>,
    /// The names that were replaced by the oldest supported architecture.
    retired: BTreeSet<String>,
    /// `-arch=native` found no GPU.
    guessed_native: bool,
}

impl Targets {
    /// With `portable`, `-arch=sm_90a` also asks for plain `compute_90`, as nvcc's fatbins have it.
    pub fn resolve(options: &TargetOptions, portable: bool) -> Result<Self> {
        let mut targets = Self::default();
        match (&options.architecture, &options.codes[..]) {
            (Some(name), []) => targets.add_shorthand(name, portable)?,
            (Some(name), codes) => targets.add_pair(name, codes.iter().map(String::as_str))?,
            (None, []) if options.pairs.is_empty() => targets.add_real(OLDEST, true),
            (None, []) => {}
            (None, _) => bail!("`-code` needs `-arch=compute_NN` beside it"),
        }
        for pair in &options.pairs {
            let (architecture, codes) = split_pair(pair).with_context(|| {
                format!("`-gencode {pair}` should look like `-gencode arch=compute_80,code=sm_80`")
            })?;
            targets.add_pair(architecture, codes)?;
        }
        Ok(targets)
    }

    /// A cubin and the PTX for each of `architectures`.
    pub fn of(architectures: impl IntoIterator<Item = Architecture>) -> Self {
        let mut targets = Self::default();
        architectures.into_iter().for_each(|architecture| targets.add_real(architecture, true));
        targets
    }

    pub fn warnings(&self, allow_retired: bool) -> Vec<String> {
        let mut warnings = Vec::new();
        if !self.retired.is_empty() && !allow_retired {
            let names: Vec<_> = self.retired.iter().map(String::as_str).collect();
            warnings.push(format!(
                "CUDA 13 cannot build for {}; building for {OLDEST} instead\n\
                 The program will run on Turing (GeForce 16 and 20 series, T4) and newer GPUs.",
                names.join(", ")
            ));
        }
        if self.guessed_native {
            warnings.push(format!(
                "`-arch=native` found no GPU; building for {CPU_DEVICE}, which the CPU device reports"
            ));
        }
        warnings
    }

    /// The value of `__CUDA_ARCH_LIST__`.
    pub fn version_list(&self) -> String {
        let numbers: BTreeSet<_> = self.codes.keys().map(|each| each.number).collect();
        numbers.iter().map(|number| (number * 10).to_string()).collect::<Vec<_>>().join(",")
    }

    fn add_shorthand(&mut self, name: &str, portable: bool) -> Result<()> {
        let is_major = |number: &u32| number.is_multiple_of(10) || *number == OLDEST.number;
        match name {
            "all" | "all-major" => {
                let newest_major = ARCHITECTURES.into_iter().rfind(is_major);
                for number in ARCHITECTURES.into_iter().filter(|n| name == "all" || is_major(n)) {
                    self.add_real(plain(number), Some(number) == newest_major);
                }
            }
            "native" => {
                let installed = gpu::installed();
                if installed.is_empty() {
                    self.guessed_native = true;
                    self.add_real(CPU_DEVICE, true);
                }
                for gpu in installed {
                    let (_, architecture) = self.parse(&gpu.architecture)?;
                    self.add_real(architecture, false);
                }
            }
            _ => match self.parse(name)? {
                (Kind::Virtual, architecture) => {
                    self.codes.entry(architecture).or_default().ptx = true
                }
                (Kind::Real, architecture) => {
                    self.add_real(architecture, true);
                    if portable {
                        self.codes.entry(plain(architecture.number)).or_default().ptx = true;
                    }
                }
            },
        }
        Ok(())
    }

    fn add_real(&mut self, architecture: Architecture, ptx: bool) {
        let codes = self.codes.entry(architecture).or_default();
        codes.cubins.insert(architecture);
        codes.ptx |= ptx;
    }

    fn add_pair<'a>(&mut self, name: &str, codes: impl Iterator<Item = &'a str>) -> Result<()> {
        let (_, from) = self.parse(name)?;
        for code_name in codes {
            let (kind, code) = self.parse(code_name)?;
            let reachable = match (kind, from.suffix) {
                (Kind::Virtual, _) | (Kind::Real, Some('a')) => code == from,
                (Kind::Real, Some(_)) => {
                    code.number >= from.number && code.number / 10 == from.number / 10
                }
                (Kind::Real, None) => code.number >= from.number,
            };
            ensure!(reachable, "{code_name} cannot be made from {name}");
            let codes = self.codes.entry(from).or_default();
            match kind {
                Kind::Virtual => codes.ptx = true,
                // What is made for a family serves the family.
                Kind::Real => {
                    _ = codes
                        .cubins
                        .insert(Architecture { suffix: code.suffix.or(from.suffix), ..code })
                }
            }
        }
        Ok(())
    }

    fn parse(&mut self, name: &str) -> Result<(Kind, Architecture)> {
        match parse_name(name) {
            Some((kind, Architecture { number, suffix: None }))
                if RETIRED_ARCHITECTURES.contains(&number) =>
            {
                self.retired.insert(plain(number).to_string());
                Ok((kind, OLDEST))
            }
            Some((kind, architecture)) if is_supported(architecture) => Ok((kind, architecture)),
            _ => bail!(
                "unknown GPU architecture `{name}`\nThe known ones are {}.",
                ARCHITECTURES.map(|number| plain(number).to_string()).join(", ")
            ),
        }
    }
}

#[derive(Clone, Copy)]
enum Kind {
    Real,
    Virtual,
}

const fn plain(number: u32) -> Architecture {
    Architecture { number, suffix: None }
}

fn is_supported(Architecture { number, suffix }: Architecture) -> bool {
    let first_with_suffix = match suffix {
        None => 0,
        Some('a') => 90,
        Some(_) => 100,
    };
    ARCHITECTURES.contains(&number) && number >= first_with_suffix
}

fn parse_name(name: &str) -> Option<(Kind, Architecture)> {
    let (kind, version) = match name.split_once('_')? {
        // Link-time optimisation always happens, so `lto_80` needs nothing that `sm_80` lacks.
        ("sm" | "lto", version) => (Kind::Real, version),
        ("compute", version) => (Kind::Virtual, version),
        _ => return None,
    };
    let suffix = version.chars().last().filter(|last| matches!(last, 'a' | 'f'));
    let number = version.strip_suffix(['a', 'f']).unwrap_or(version).parse().ok()?;
    Some((kind, Architecture { number, suffix }))
}

/// Reads `arch=A,code=B`, where `B` may be a list in brackets or quotes and may come first.
fn split_pair(pair: &str) -> Option<(&str, impl Iterator<Item = &str>)> {
    let (architecture, codes) = match pair.strip_prefix("arch=") {
        Some(rest) => rest.split_once(",code=")?,
        None => {
            pair.strip_prefix("code=")?.split_once(",arch=").map(|(code, arch)| (arch, code))?
        }
    };
    let punctuation = ['[', ']', '"', '\'', '\\', ' '];
    let codes = codes.split(',').map(move |code| code.trim_matches(punctuation));
    Some((architecture.trim_matches(punctuation), codes))
}
