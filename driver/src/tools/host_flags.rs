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

/// Prefixes of flags for gcc's counters. clang's would need another library and another gcov, so
/// `count-arcs` adds them.
const GCOV: &[&str] = &["--coverage", "-coverage", "-fprofile-", "-ftest-coverage"];

/// Prefixes of flags that add calls or checks to the code, some of them in LLVM's back end.
const INSTRUMENTING: &[&str] = &["-fsanitize", "-finstrument-functions", "-pg"];

/// Prefixes of the only flags that reach device code. Any other may change what it computes.
#[rustfmt::skip]
const FOR_BOTH_SIDES: &[&str] = &[
    // They choose the text, or are for other steps than the parse.
    "-D", "-U", "-I", "-i", "-M", "-Wp,", "-nostdinc", "--sysroot", "-stdlib", "-pthread", "-pipe",
    "-L", "-l", "-Wl,", "-Wa,", "-shared", "-static", "-rdynamic", "-pie", "-no-pie", "-fuse-ld",
    // They choose the language, or the layout of types.
    "-std", "-ansi", "-faccess-control", "-faligned-", "-fbracket-depth", "-fchar8_t",
    "-fclang-abi-compat", "-fconstexpr-", "-fcoroutines", "-fdollars-", "-felide-constructors",
    "-fexceptions", "-fexec-charset", "-fgnu-keywords", "-finput-charset", "-flax-vector-", "-fms-",
    "-foperator-names", "-fopenmp", "-fpack-struct", "-fpermissive", "-frtti", "-fshort-",
    "-fsigned-char", "-fsized-deallocation", "-ftemplate-", "-funsigned-char", "-m",
    // `retarget` or `allow-type-punning` removes every trace of them.
    "-fPIC", "-fPIE", "-fpic", "-fpie", "-fasynchronous-unwind-tables", "-fcf-protection",
    "-fcommon", "-fdata-sections", "-fdebug-", "-ffile-prefix-map", "-ffunction-sections",
    "-fmacro-prefix-map", "-fmessage-length", "-fomit-frame-pointer", "-fplt",
    "-fsemantic-interposition", "-fstack-", "-fstrict-aliasing", "-fthreadsafe-statics",
    "-funwind-tables", "-fuse-cxa-atexit", "-fvisibility", "-g",
];

/// Of the flags for the processor, these steer its arithmetic.
const ARITHMETIC: &[&str] = &["-mdaz-ftz", "-mfpmath", "-mrecip"];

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
    /// For clang, on the host's side and wherever it preprocesses.
    pub host: Vec<String>,
    /// Those of them that a parse for the device gets too.
    pub device: Vec<String>,
    /// The host's parse cannot serve for the device, or might refuse its code.
    pub parts_the_sides: bool,
}

impl HostFlags {
    pub fn sort(flags: &[String]) -> Self {
        let mut sorted = Self::default();
        let mut flags = flags.iter().peekable();
        while let Some(flag) = flags.next() {
            let value =
                flags.next_if(|next| flag.starts_with("-X") || !next.starts_with(['-', '@']));
            let words = [Some(flag), value].into_iter().flatten().cloned();
            if let Some(level) = flag.strip_prefix("-O") {
                sorted.optimization = match level {
                    "" | "g" => 1,
                    "s" | "z" => 2,
                    _ => level.parse().unwrap_or(3).min(3),
                };
                sorted.host.extend((level == "fast").then(|| "-ffast-math".into()));
                sorted.parts_the_sides |= level == "fast";
            } else if let Some(wanted) = debug_request(flag) {
                sorted.debug = wanted;
            } else if is_among(flag, GCC_ONLY) || is_for_gcov(flag) || flag == "--param" {
            } else if is_for_both_sides(flag) {
                sorted.host.extend(words.clone());
                sorted.device.extend(words);
            } else {
                let only_warns = is_among(flag, &["-W", "-pedantic"]) && !flag.contains("error");
                sorted.parts_the_sides |= !only_warns;
                sorted.host.extend(words);
            }
        }
        // GCC's library, which the link brings, lacks this one of clang's checks.
        let sanitizes = sorted.host.iter().any(|flag| flag.starts_with("-fsanitize="));
        sorted.host.extend(sanitizes.then(|| "-fno-sanitize=function".into()));
        sorted
    }

    pub fn instrument(&self) -> bool {
        self.host.iter().any(|flag| is_among(flag, INSTRUMENTING))
    }
}

fn is_for_both_sides(flag: &str) -> bool {
    let silences = flag == "-w" || flag.starts_with("-Wno-");
    // Only its opposite leaves a trace.
    let is_default = flag == "-funroll-loops";
    silences || is_default || (is_among(flag, FOR_BOTH_SIDES) && !is_among(flag, ARITHMETIC))
}

/// Whether the host compiler would only print an answer.
pub fn is_question(flag: &str) -> bool {
    const QUESTIONS: &[&str] =
        &["--version", "-dumpversion", "-dumpfullversion", "-dumpmachine", "-print-", "--print-"];
    is_among(flag, QUESTIONS)
}

pub fn asks_for_coverage(flags: &[String]) -> bool {
    flags.iter().any(|flag| matches!(&**flag, "--coverage" | "-coverage" | "-fprofile-arcs"))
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

    fn sorted(line: &str) -> HostFlags {
        HostFlags::sort(&shlex::split(line).unwrap())
    }

    #[test]
    fn flags_go_to_the_side_that_they_concern() {
        let flags =
            sorted("-O1 -g -Wall -fno-tree-vectorize --param a=1 -Ofast -fopenmp -include a.h");
        assert_eq!((flags.optimization, flags.debug), (3, true));
        assert_eq!(flags.host, ["-Wall", "-ffast-math", "-fopenmp", "-include", "a.h"]);
        assert_eq!(flags.device, ["-fopenmp", "-include", "a.h"]);
    }

    #[test]
    fn a_flag_that_is_not_listed_stays_with_the_host() {
        for line in ["-fno-math-errno", "-fwrapv", "-mrecip", "-Xclang -mreassociate", "-Werror"] {
            assert!(sorted(line).parts_the_sides && sorted(line).device.is_empty(), "{line}");
        }
        assert!(!sorted("-fPIC -Wall -Wno-error -march=native -O2 -g").parts_the_sides);
    }
}
