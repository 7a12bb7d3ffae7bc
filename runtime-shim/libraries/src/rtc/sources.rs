//! A program's texts, and the files that they become.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use super::options::Options;

pub const HEADERS: &str = "headers";
pub const PREAMBLE: &str = "nvrtc-options.h";
/// Starts the name of the variable that holds the address of a name expression.
pub const EXPRESSION: &str = "__cleave_expression_";

const DEVICE_BY_DEFAULT: &str = "#pragma clang attribute push(\
    __attribute__((annotate(\"cleave.device_by_default\"))), apply_to = function)\n";

/// NVRTC has no C library, so programs define these themselves, often in another way than it does.
const STANDARD_TYPES: [&str; 14] = [
    "int8_t",
    "int16_t",
    "int32_t",
    "int64_t",
    "uint8_t",
    "uint16_t",
    "uint32_t",
    "uint64_t",
    "intptr_t",
    "uintptr_t",
    "intmax_t",
    "uintmax_t",
    "ssize_t",
    "ulong",
];

#[derive(Clone)]
pub struct Sources {
    pub name: Vec<u8>,
    pub text: Vec<u8>,
    /// Each one's name and text.
    pub headers: Vec<(Vec<u8>, Vec<u8>)>,
    pub expressions: Vec<Vec<u8>>,
}

fn path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

fn replace(text: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let (mut result, mut rest) = (Vec::new(), text);
    while let Some(at) = rest.windows(old.len()).position(|part| part == old) {
        result.extend([&rest[..at], new].concat());
        rest = &rest[at + old.len()..];
    }
    [&result, rest].concat()
}

impl Sources {
    /// The folder that the program's name has, where its quoted headers may be.
    pub fn home(&self) -> io::Result<PathBuf> {
        std::path::absolute(Path::new(".").join(path(&self.name).parent().unwrap_or(Path::new(""))))
    }

    /// Returns the path of the program's file, from `folder`.
    pub fn write(&self, folder: &Path, options: &Options) -> io::Result<PathBuf> {
        // A name that leads out of the folder stands for a file of ours instead.
        let stays_inside = |name: &[u8]| {
            path(name)
                .components()
                .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        };
        let strays = Vec::from_iter(
            self.headers.iter().map(|(name, _)| name).filter(|name| !stays_inside(name)),
        );
        let stand_in = |index: usize| format!("nvrtc-header-{index}.h").into_bytes();
        let adapt = |text: &[u8]| {
            // The toolkit's headers must not see this macro: under it they count on NVRTC's builtins.
            let mut text = replace(text, b"__CUDACC_RTC__", b"__CLEAVE_RTC__");
            for (index, stray) in strays.iter().enumerate() {
                for [open, close] in [[b"\"", b"\""], [b"<", b">"]] {
                    text = replace(
                        &text,
                        &[open, &stray[..], close].concat(),
                        &[open, &stand_in(index)[..], close].concat(),
                    );
                }
            }
            text
        };
        let put = |file: PathBuf, text: &[u8]| {
            fs::create_dir_all(file.parent().unwrap_or(folder))
                .and_then(|()| fs::write(file, adapt(text)))
        };

        fs::create_dir(folder.join(HEADERS))?;
        for (name, text) in self.headers.iter().rev() {
            let name =
                strays.iter().position(|stray| *stray == name).map_or(name.clone(), stand_in);
            put(folder.join(HEADERS).join(path(&name)), text)?;
        }
        let renames =
            self.own_types().into_iter().map(|name| format!("#define {name} __cleave_{name}\n"));
        let preamble = format!(
            "#include <stdint.h>\n#define __CUDACC_RTC__ 1\n{}",
            String::from_iter(renames)
        );
        let opening = if options.defaults_to_device { DEVICE_BY_DEFAULT } else { "" };
        put(
            folder.join(PREAMBLE),
            &[preamble.as_bytes(), opening.as_bytes(), &options.preamble].concat(),
        )?;
        let file =
            Path::new(".").join(path(&self.name).file_name().unwrap_or("default_program".as_ref()));
        put(folder.join(&file), &self.whole_text(options.defaults_to_device)).map(|()| file)
    }

    /// The standard types that the texts define.
    fn own_types(&self) -> BTreeSet<&'static str> {
        let texts = self.headers.iter().map(|(_, text)| text).chain([&self.text]);
        let mut found = BTreeSet::new();
        for text in texts.map(|text| String::from_utf8_lossy(text)) {
            for statement in text.split(';') {
                let words = Vec::from_iter(
                    statement
                        .split(|it: char| it.is_whitespace() || it == '=')
                        .filter(|it| !it.is_empty()),
                );
                let after = |keyword| {
                    words.iter().rposition(|&word| word == keyword).map(|at| &words[at + 1..])
                };
                let named = after("typedef")
                    .and_then(<[_]>::last)
                    .or(after("using").and_then(<[_]>::first));
                found.extend(STANDARD_TYPES.iter().find(|&known| Some(known) == named));
            }
        }
        found
    }

    fn whole_text(&self, defaults_to_device: bool) -> Vec<u8> {
        let text = self.text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.text);
        let closing = if defaults_to_device { "\n\n#pragma clang attribute pop\n" } else { "\n\n" };
        let mut whole = [text, closing.as_bytes()].concat();
        for (index, expression) in self.expressions.iter().enumerate() {
            let variable = format!(
                "extern \"C\" {{ __device__ const void *{EXPRESSION}{index} = (const void *)("
            );
            whole.extend([variable.as_bytes(), expression, b"); }\n"].concat());
        }
        whole
    }
}
