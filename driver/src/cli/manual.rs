//! The table of flags, set for people: as `--help` and as the tables of `docs/flags.md`.

use super::table::{Flag, GROUPS, Support, Takes};

const HELP_WIDTH: usize = 100;
const HELP_INDENT: usize = 6;

pub fn help() -> String {
    let mut text = format!(
        "cleavecc: {}\n\n\
         Usage: cleavecc [FLAGS] FILE...\n\n  \
         cleavecc axpy.cu -o axpy         make an executable\n  \
         cleavecc --run axpy.cu           make it and run it, on a GPU or else on the CPU\n  \
         cleavecc -arch=sm_90 -c axpy.cu  make an object for one kind of GPU\n\n\
         A FILE is CUDA (.cu), C or C++, an object or a library. Flags are spelled as for nvcc.\n",
        env!("CARGO_PKG_DESCRIPTION")
    );
    for group in GROUPS {
        text += &format!("\n{}:\n", group.title);
        if group.flags.iter().all(|flag| matches!(flag.support, Support::Honoured(_))) {
            for flag in group.flags {
                text += &format!("  {}\n{}", synopsis(flag), wrap(flag.help, HELP_INDENT));
            }
        } else {
            let names: Vec<_> = group.flags.iter().map(|flag| format!("--{}", flag.long)).collect();
            text += &wrap(&names.join(" "), 2);
        }
    }
    text
}

/// A flag's spellings and its value: `-I, --include-path DIR,...`.
fn synopsis(flag: &Flag) -> String {
    let short = if flag.short.is_empty() { String::new() } else { format!("-{}, ", flag.short) };
    let value = match flag.takes {
        Takes::Nothing => String::new(),
        Takes::One(name) => format!(" {name}"),
        Takes::Number => " N".into(),
        Takes::Choice(values) => format!(" {}", values.join("|")),
        Takes::List(name) => format!(" {name},..."),
        Takes::Words => " ARGUMENT,...".into(),
    };
    format!("{short}--{}{value}", flag.long)
}

fn wrap(text: &str, indent: usize) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < HELP_WIDTH => *line += &format!(" {word}"),
            _ => lines.push(format!("{:indent$}{word}", "")),
        }
    }
    lines.join("\n") + "\n"
}

#[cfg(test)]
mod tests {
    use std::{env, fs};

    use super::*;

    const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/flags.md");
    const MARK: &str = "<!-- The rest of this page is written from driver/src/cli/table.rs. -->\n";

    fn markdown() -> String {
        let mut text = String::new();
        for group in GROUPS {
            text += &format!("\n### {}\n\n| Flag | |\n|---|---|\n", group.title);
            for flag in group.flags {
                text += &format!("| `{}` | {} |\n", synopsis(flag).replace('|', "\\|"), flag.help);
            }
        }
        text
    }

    #[test]
    fn the_page_of_flags_matches_the_table() {
        let page = fs::read_to_string(PAGE).unwrap();
        let (introduction, tables) = page.split_once(MARK).unwrap();
        if env::var_os("UPDATE_DOCS").is_some() {
            fs::write(PAGE, [introduction, MARK, &markdown()].concat()).unwrap();
        } else {
            assert!(tables == markdown(), "run `UPDATE_DOCS=1 cargo test -p cleavecc`");
        }
    }
}
