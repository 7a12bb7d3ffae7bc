//! The table of flags, set for people: as `--help`, the man page, completions and the tables of `docs/flags.md`.

use clap::{Arg, Command, ValueHint};

use super::table::{Flag, GROUPS, Group, Support, Takes};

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
        if is_honoured(group) {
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

pub fn man_page() -> std::io::Result<String> {
    let mut page = Vec::new();
    let man = clap_mangen::Man::new(documented(GROUPS.iter()));
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    page.extend(b".SH SYNOPSIS\n\\fBcleavecc\\fR [\\fIFLAGS\\fR] \\fIFILE\\fR...\n");
    man.render_options_section(&mut page)?;
    Ok(String::from_utf8_lossy(&page).into_owned())
}

pub fn completions(shell: &str) -> String {
    let shell: clap_complete::Shell = shell.parse().expect("the table lists only known shells");
    let mut script = Vec::new();
    let mut command = documented(GROUPS.iter().filter(|group| is_honoured(group)));
    clap_complete::generate(shell, &mut command, "cleavecc", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

/// clap has no place for a long name after one dash, so those go at the start of the help.
fn documented(groups: impl Iterator<Item = &'static Group>) -> Command {
    let describe = |group: &Group, flag: &Flag| {
        let argument = super::argument(flag).help_heading(group.title);
        match flag.short.chars().collect::<Vec<_>>()[..] {
            [] => argument,
            [letter] => argument.short(letter),
            _ => argument.help(format!("(-{}) {}", flag.short, flag.help)),
        }
    };
    let files = Arg::new("FILE").num_args(0..).value_hint(ValueHint::FilePath);
    super::command()
        .args(groups.flat_map(|group| group.flags.iter().map(move |flag| describe(group, flag))))
        .arg(files.help("A CUDA, C or C++ source, an object or a library."))
}

fn is_honoured(group: &Group) -> bool {
    group.flags.iter().all(|flag| matches!(flag.support, Support::Honoured(_)))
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
