//! What flags written for gcc mean for a CUDA source, whose host code clang parses and codegen
//! compiles.

/// Prefixes of gcc's flags that clang does not know, and without which a program means the same.
const GCC_ONLY: &[&str] = &[
    "-faggressive-loop-optimizations",
    "-fanalyzer",
    "-fconcepts",
    "-fconstexpr-loop-limit",
    "-fconstexpr-ops-limit",
    "-fdevirtualize",
    "-fdiagnostics-",
    "-fexpensive-optimizations",
    "-fext-numeric-literals",
    "-ffat-lto-objects",
    "-fgcse",
    "-fgnu-unique",
    "-fgraphite",
    "-finline-limit",
    "-fipa-",
    "-fira-",
    "-flifetime-dse",
    "-floop-",
    "-flto",
    "-fmax-errors",
    "-fopt-info",
    "-fpeel-loops",
    "-fpredictive-commoning",
    "-fprefetch-loop-arrays",
    "-fsched",
    "-fsplit-loops",
    "-fsplit-paths",
    "-ftrack-macro-expansion",
    "-ftree-",
    "-funsafe-loop-optimizations",
    "-fuse-linker-plugin",
    "-fvar-tracking",
    "-fvect-cost-model",
    "-maccumulate-outgoing-args",
    "-mavx256-split-unaligned",
    "-specs=",
    "--param=",
];

/// Prefixes of flags for gcc's counters. clang's would need another library, and another gcov.
const GCOV: &[&str] = &["--coverage", "-coverage", "-fprofile-", "-ftest-coverage"];

/// Prefixes of flags that add calls or checks to the code, some of them in LLVM's back end.
const INSTRUMENTING: &[&str] = &["-fsanitize", "-finstrument-functions", "-pg"];

/// Prefixes of flags that change arithmetic. They are for the host, and device code must not see them.
const ARITHMETIC: &[&str] = &[
    "-ffast-math",
    "-funsafe-math-optimizations",
    "-ffinite-math-only",
    "-fassociative-math",
    "-freciprocal-math",
    "-fsigned-zeros",
    "-fcx-limited-range",
    "-ffp-contract",
    "-frounding-math",
    "-ftrapping-math",
    "-fsignaling-nans",
    "-ftrapv",
];

/// Prefixes of flags that may make the preprocessor read or write more, or print in another form.
const STEERING: &[&str] = &[
    "@",
    "-C",
    "-H",
    "-M",
    "-P",
    "-Wp,",
    "-X",
    "-d",
    "-imacros",
    "-ivfsoverlay",
    "-fdirectives-only",
    "-fkeep-system-includes",
    "-fminimize-whitespace",
    "-fmodule",
    "-frewrite-includes",
    "-fuse-line-directives",
    "--",
];

#[derive(Debug, Default, PartialEq)]
pub struct HostFlags {
    /// From 0 to 3.
    pub optimization: u8,
    pub debug: bool,
    /// For clang, on both sides.
    pub shared: Vec<String>,
    /// For clang, on the host's side alone.
    pub host_only: Vec<String>,
}

impl HostFlags {
    pub fn sort(flags: &[String]) -> Self {
        let mut sorted = Self::default();
        let mut flags = flags.iter();
        while let Some(flag) = flags.next() {
            if let Some(level) = flag.strip_prefix("-O") {
                sorted.optimization = match level {
                    "" | "g" => 1,
                    "s" | "z" => 2,
                    _ => level.parse().unwrap_or(3).min(3),
                };
                sorted.host_only.extend((level == "fast").then(|| "-ffast-math".into()));
            } else if let Some(wanted) = debug_request(flag) {
                sorted.debug = wanted;
            } else if flag == "--param" {
                flags.next();
            } else if is_among(flag, INSTRUMENTING) || is_among(flag, ARITHMETIC) {
                sorted.host_only.push(flag.clone());
            } else if !is_among(flag, GCC_ONLY) && !is_for_gcov(flag) {
                sorted.shared.push(flag.clone());
            }
        }
        sorted
    }

    pub fn instrument(&self) -> bool {
        self.host_only.iter().any(|flag| is_among(flag, INSTRUMENTING))
    }
}

pub fn is_for_gcov(flag: &str) -> bool {
    is_among(flag, GCOV)
}

pub fn steers_preprocessor(flag: &str) -> bool {
    is_among(flag, STEERING) && !is_among(flag, GCC_ONLY) && !is_for_gcov(flag)
}

/// Whether a flag of the `-g` family turns debug information on or off.
fn debug_request(flag: &str) -> Option<bool> {
    let rest = flag.strip_prefix("-g")?;
    let level = rest.strip_prefix("gdb").unwrap_or(rest);
    (matches!(level, "" | "0" | "1" | "2" | "3") || level.starts_with("dwarf"))
        .then_some(level != "0")
}

/// `-fno-x` counts as `-fx`.
fn is_among(flag: &str, prefixes: &[&str]) -> bool {
    let positive = flag.replacen("-fno-", "-f", 1).replacen("-mno-", "-m", 1);
    prefixes.iter().any(|prefix| positive.starts_with(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_go_to_the_side_that_they_concern() {
        let line =
            "-O1 -g -Wall -fno-tree-vectorize --param a=1 -Ofast -fopenmp -fsanitize=address";
        let expected = HostFlags {
            optimization: 3,
            debug: true,
            shared: vec!["-Wall".into(), "-fopenmp".into()],
            host_only: vec!["-ffast-math".into(), "-fsanitize=address".into()],
        };
        assert_eq!(HostFlags::sort(&shlex::split(line).unwrap()), expected);
    }
}
