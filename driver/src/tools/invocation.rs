//! A command as a value, which a plan can hold, print and run.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Invocation {
    program: PathBuf,
    arguments: Vec<OsString>,
    directory: Option<PathBuf>,
}

impl Invocation {
    pub fn new(program: impl Into<PathBuf>) -> Self {
        Self { program: program.into(), arguments: Vec::new(), directory: None }
    }

    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(|each| each.as_ref().to_owned()));
        self
    }

    /// A flag and its path in one word, such as `-Llib`.
    pub fn joined(self, flag: &str, path: &Path) -> Self {
        self.arg(OsString::from_iter([flag.as_ref(), path.as_os_str()]))
    }

    /// Changes the first argument that is `old`.
    pub fn replacing(mut self, old: &Path, new: &Path) -> Self {
        if let Some(argument) = self.arguments.iter_mut().find(|each| *each == old.as_os_str()) {
            *argument = new.into();
        }
        self
    }

    pub fn within(self, directory: &Path) -> Self {
        Self { directory: Some(directory.to_owned()), ..self }
    }

    pub fn output(self, file: &Path) -> Self {
        self.arg("-o").arg(file)
    }

    /// The program's name without its folder.
    pub fn name(&self) -> String {
        self.program.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The arguments as clang reads them from a file, which cannot hold an empty one.
    pub fn response_file(&self) -> Option<Vec<u8>> {
        let mut text = Vec::new();
        for argument in &self.arguments {
            if argument.is_empty() {
                return None;
            }
            text.extend(argument.as_bytes().iter().flat_map(|&byte| [b'\\', byte]));
            text.push(b'\n');
        }
        Some(text)
    }

    pub fn words(&self) -> Vec<String> {
        let words =
            [self.program.as_os_str()].into_iter().chain(self.arguments.iter().map(|it| &**it));
        words.map(|word| word.to_string_lossy().into_owned()).collect()
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments);
        if let Some(directory) = &self.directory {
            command.current_dir(directory);
        }
        command
    }
}

/// A line that a shell would run.
impl fmt::Display for Invocation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(directory) = &self.directory {
            write!(f, "env -C {} ", quote(directory.as_os_str()))?;
        }
        f.write_str(&quote(self.program.as_os_str()))?;
        self.arguments.iter().try_for_each(|argument| write!(f, " {}", quote(argument)))
    }
}

pub fn quote(word: &OsStr) -> String {
    let word = word.to_string_lossy();
    // shlex would also quote `=` and `,`, which most flags have.
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./=,:+@%".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.into_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}
