//! From NVRTC's options to cleavecc's.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path;

/// Each is cleavecc's flag, then NVRTC's spellings of it.
const WITH_VALUES: [(&str, &[&str]); 12] = [
    ("-arch", &["--gpu-architecture", "-arch"]),
    ("-std", &["--std", "-std"]),
    ("-ftz", &["--ftz", "-ftz"]),
    ("-fmad", &["--fmad", "-fmad"]),
    ("-prec-div", &["--prec-div", "-prec-div"]),
    ("-prec-sqrt", &["--prec-sqrt", "-prec-sqrt"]),
    ("-maxrregcount", &["--maxrregcount", "-maxrregcount"]),
    ("-Xptxas", &["--ptxas-options", "-Xptxas"]),
    ("-include", &["--pre-include", "-include"]),
    ("-I", &["--include-path", "-I"]),
    ("-D", &["--define-macro", "-D"]),
    ("-U", &["--undefine-macro", "-U"]),
];
const SWITCHES: [&str; 8] = [
    "--use_fast_math",
    "-use_fast_math",
    "--device-debug",
    "-G",
    "--generate-line-info",
    "-lineinfo",
    "--disable-warnings",
    "-w",
];
/// They tune NVIDIA's compiler, or allow what cleavecc always does. Relocatable code is whole here.
const IDLE: &str = "relocatable-device-code rdc device-c dc device-w dw extensible-whole-program ewp \
    dopt Ofast-compile Ofc extra-device-vectorization modify-stack-limit restrict device-int128 \
    device-float128 builtin-move-forward builtin-initializer-list optimization-info opt-info \
    display-error-number err-no no-display-error-number no-err-no diag-error diag-suppress diag-warn \
    brief-diagnostics brief-diag split-compile minimal pch create-pch use-pch pch-dir pch-verbose \
    pch-messages instantiate-templates-in-pch no-cache frandom-seed jump-table-density jtd \
    Wno-deprecated-gpu-targets no-source-include version-ident dQ";

#[derive(Default)]
pub struct Options {
    pub flags: Vec<OsString>,
    /// They go into a header, since a value on cleavecc's command line would be split at commas.
    pub preamble: Vec<u8>,
    pub wants_cubin: bool,
    /// Whether a function without a mark is a device function.
    pub defaults_to_device: bool,
}

/// The error is the option that is not known.
pub fn translate(given: &[Vec<u8>]) -> Result<Options, String> {
    let (mut options, mut words) = (Options::default(), given.iter().map(|word| word.trim_ascii()));
    while let Some(word) = words.next() {
        let text = String::from_utf8_lossy(word);
        let bare = text.trim_start_matches('-').split(['=', ' ']).next().unwrap_or_default();
        if SWITCHES.contains(&&*text) {
            options.flags.push(text.as_ref().into());
        } else if matches!(bare, "default-device" | "device-as-default-execution-space") {
            options.defaults_to_device = true;
        } else if let Some((flag, value)) = with_value(word) {
            let value = if value.is_empty() { words.next().ok_or(text.as_ref())? } else { value };
            options.add(flag, value).ok_or(text.as_ref())?;
        } else if !word.is_empty() && !IDLE.split_whitespace().any(|idle| idle == bare) {
            return Err(text.into());
        }
    }
    Ok(options)
}

fn with_value(word: &[u8]) -> Option<(&'static str, &[u8])> {
    let mut spellings =
        WITH_VALUES.iter().flat_map(|&(flag, all)| all.iter().map(move |it| (flag, it)));
    spellings.find_map(|(flag, spelling)| match word.strip_prefix(spelling.as_bytes())? {
        [b'=' | b' ', value @ ..] => Some((flag, value.trim_ascii())),
        value => (value.is_empty() || spelling.len() == 2).then_some((flag, value)),
    })
}

impl Options {
    fn add(&mut self, flag: &str, value: &[u8]) -> Option<()> {
        let mut halves = value.splitn(2, |&byte| byte == b'=');
        let line: &[&[u8]] = match flag {
            "-D" => &[b"#define ", halves.next()?, b" ", halves.next().unwrap_or(b"1"), b"\n"],
            "-U" => &[b"#undef ", value, b"\n"],
            "-include" => &[b"#include \"", value, b"\"\n"],
            _ => &[],
        };
        self.preamble.extend(line.concat());
        self.wants_cubin |= flag == "-arch" && value.starts_with(b"sm_");
        match flag {
            "-I" => self
                .flags
                .extend([flag.into(), path::absolute(OsStr::from_bytes(value)).ok()?.into()]),
            _ if line.is_empty() => {
                self.flags.extend([flag.into(), OsStr::from_bytes(value).into()])
            }
            _ => {}
        }
        Some(())
    }
}
