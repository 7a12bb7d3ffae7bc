//! nvcc's ways of writing an argument, reduced to one.
//!
//! A flag has a name after one dash and a name after two. Its value follows `=`, or a space, or for
//! `-I` and its like nothing at all. Values may be lists, and arguments may come from files.

use std::fs::File;
use std::io::Read;

use anyhow::{Context, Result, bail, ensure};

use super::table::{Flag, Takes, flags};
use crate::files;

/// How deep option files may name one another, which also ends a cycle.
const MAX_OPTION_FILE_DEPTH: usize = 16;
/// How much text all option files may hold together, counted each time one is read.
const MAX_OPTION_FILE_BYTES: u64 = 16 << 20;

/// The flags whose value may touch their name. No name here may start one that is unknown to us
/// and common for gcc, or `-march=native` would be read as `-m arch=native`.
const ATTACHED: [&str; 11] = ["isystem", "MF", "MT", "I", "D", "U", "L", "l", "O", "o", "x"];

pub enum Argument {
    /// A flag with one of its values.
    Flag(&'static Flag, Option<String>),
    Unknown(String),
    File(String),
}

pub fn read(words: Vec<String>) -> Result<Vec<Argument>> {
    let mut reader = Reader { arguments: Vec::new(), budget: MAX_OPTION_FILE_BYTES };
    reader.read(words, 0)?;
    Ok(reader.arguments)
}

struct Reader {
    arguments: Vec<Argument>,
    /// The bytes of option files that may still be read.
    budget: u64,
}

impl Reader {
    fn read(&mut self, words: Vec<String>, depth: usize) -> Result<()> {
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let Some((flag, attached)) = recognise(&word) else {
                if word.starts_with('-') && word != "-" {
                    self.arguments.push(Argument::Unknown(word));
                } else if !word.is_empty() {
                    self.arguments.push(Argument::File(word));
                }
                continue;
            };
            let value = match (flag.takes, attached) {
                (Takes::Nothing, None) => {
                    self.arguments.push(Argument::Flag(flag, None));
                    continue;
                }
                (Takes::Nothing, Some(_)) => bail!("`{word}`: this flag takes no value"),
                (_, Some(value)) => value.to_owned(),
                (_, None) => words.next().with_context(|| format!("`{word}` needs a value"))?,
            };
            for value in split_value(flag.takes, value)? {
                if flag.long == "options-file" {
                    self.read_file(&value, depth + 1)?;
                }
                self.arguments.push(Argument::Flag(flag, Some(value)));
            }
        }
        Ok(())
    }

    fn read_file(&mut self, path: &str, depth: usize) -> Result<()> {
        ensure!(
            depth <= MAX_OPTION_FILE_DEPTH,
            "option files are nested more than {MAX_OPTION_FILE_DEPTH} deep; does {path} name itself?"
        );
        let mut text = Vec::new();
        File::open(path)
            .and_then(|file| file.take(self.budget + 1).read_to_end(&mut text))
            .with_context(|| format!("cannot read the option file {path}"))?;
        // Opening a file costs something too, so that many empty ones also reach the limit.
        self.budget = self.budget.checked_sub(text.len().max(256) as u64).with_context(|| {
            format!("option files hold more than {} MiB of text", MAX_OPTION_FILE_BYTES >> 20)
        })?;
        files::check_encoding(path.as_ref(), &text)?;
        let text = str::from_utf8(&text).ok().with_context(|| {
            format!("the option file {path} is not UTF-8 text\nSave it as UTF-8.")
        })?;
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let words = shlex::split(&text)
            .with_context(|| format!("the option file {path} has an unclosed quote"))?;
        self.read(words, depth)
    }
}

/// The flag that `word` names, with the value that it carries.
fn recognise(word: &str) -> Option<(&'static Flag, Option<&str>)> {
    let body = word.strip_prefix('-')?;
    let (name, value) = body.split_once('=').map_or((body, None), |(n, v)| (n, Some(v)));
    let named = |name: &str| match name.strip_prefix('-') {
        Some(long) => flags().find(|flag| flag.long == long),
        None => flags().find(|flag| flag.short == name && !name.is_empty()),
    };
    if let Some(flag) = named(name) {
        return Some((flag, value));
    }
    if let Some(count) = body.strip_prefix('t').filter(|count| count.parse::<u32>().is_ok()) {
        return Some((named("t")?, Some(count)));
    }
    ATTACHED.iter().find_map(|name| Some((named(name)?, Some(body.strip_prefix(name)?))))
}

fn split_value(takes: Takes, value: String) -> Result<Vec<String>> {
    let shell_words =
        |text: &str| shlex::split(text).with_context(|| format!("`{value}` has an unclosed quote"));
    Ok(match takes {
        Takes::List(_) => split_commas(&value),
        // The commas of `-Wl,-rpath,lib` belong to gcc.
        Takes::Words if value.starts_with("-Wl,") => shell_words(&value)?,
        Takes::Words => {
            let pieces: Result<Vec<_>> =
                split_commas(&value).iter().map(|p| shell_words(p)).collect();
            pieces?.concat()
        }
        _ => vec![value],
    })
}

/// Splits at the commas that are not escaped, quoted or in parentheses, and drops empty pieces.
fn split_commas(list: &str) -> Vec<String> {
    let mut pieces = Vec::new();
    let mut piece = String::new();
    let (mut quoted, mut depth) = (false, 0_usize);
    let mut characters = list.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\\' if quoted => piece.extend([character].into_iter().chain(characters.next())),
            '\\' => piece.push(characters.next_if(|c| matches!(c, ',' | '"')).unwrap_or(character)),
            ',' if !quoted && depth == 0 => pieces.push(std::mem::take(&mut piece)),
            _ => {
                match character {
                    '"' => quoted = !quoted,
                    '(' if !quoted => depth += 1,
                    ')' if !quoted => depth = depth.saturating_sub(1),
                    _ => {}
                }
                piece.push(character);
            }
        }
    }
    pieces.push(piece);
    pieces.retain(|piece| !piece.is_empty());
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    fn canonical(line: &str) -> Vec<String> {
        let spell = |argument| match argument {
            Argument::Flag(flag, Some(value)) => format!("--{}={value}", flag.long),
            Argument::Flag(flag, None) => format!("--{}", flag.long),
            Argument::Unknown(word) => format!("unknown {word}"),
            Argument::File(word) => word,
        };
        read(shlex::split(line).unwrap()).unwrap().into_iter().map(spell).collect()
    }

    #[test]
    fn every_spelling_of_a_flag_means_the_same() {
        for line in ["-I a", "-Ia", "-I=a", "--include-path a", "--include-path=a"] {
            assert_eq!(canonical(line), ["--include-path=a"], "{line}");
        }
    }

    #[test]
    fn a_whole_name_wins_over_an_attached_value() {
        assert_eq!(
            canonical("-lineinfo -lineq -odir d -t4 -march=native -DA=1"),
            [
                "--generate-line-info",
                "--library=ineq",
                "--output-directory=d",
                "--threads=4",
                "unknown -march=native",
                "--define-macro=A=1"
            ]
        );
    }

    #[test]
    fn commas_separate_values_unless_protected() {
        assert_eq!(
            split_commas(r#"A=1,,B="x,\"y",C=1\,2,F(a,b)=a"#),
            ["A=1", r#"B="x,\"y""#, "C=1,2", "F(a,b)=a"]
        );
    }

    #[test]
    fn arguments_for_other_tools_are_split_at_commas_and_spaces() {
        let words = |value: &str| split_value(Takes::Words, value.into()).unwrap();
        assert_eq!(words(r#"-Wall,-O2 -g,"-DA=x y""#), ["-Wall", "-O2", "-g", "-DA=x y"]);
        assert_eq!(words("-Wl,-rpath,lib"), ["-Wl,-rpath,lib"]);
    }
}
