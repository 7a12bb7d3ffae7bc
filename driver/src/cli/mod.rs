//! The command line: nvcc's flags and our own, turned into [`Options`].

pub mod manual;
mod options;
mod spelling;
mod table;

use std::env;
use std::ffi::OsString;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser};
use clap::{Arg, ArgAction, Command, ValueHint};

pub use options::*;
use spelling::Argument;
use table::{Flag, Support, Takes};

/// The process's arguments, between those that nvcc's environment variables add.
pub fn arguments() -> Result<Vec<String>> {
    let from_variable = |name: &str| {
        shlex::split(&env::var(name).unwrap_or_default())
            .with_context(|| format!("{name} has an unclosed quote"))
    };
    let text = |word: OsString| {
        word.into_string().map_err(|word| anyhow!("the argument {word:?} is not UTF-8; rename it"))
    };
    let given = env::args_os().skip(1).map(text).collect::<Result<_>>()?;
    Ok([from_variable("NVCC_PREPEND_FLAGS")?, given, from_variable("NVCC_APPEND_FLAGS")?].concat())
}

pub fn parse(words: Vec<String>) -> Result<Options> {
    let arguments = spelling::read(words)?;
    check_values(&arguments)?;

    let mut options = Options::default();
    let mut unknown = Vec::new();
    for argument in arguments {
        match argument {
            Argument::File(path) => options.inputs.push(LinkInput::File(path.into())),
            Argument::Unknown(word) => unknown.push(word),
            Argument::Flag(flag, value) => match flag.support {
                Support::Honoured(apply) => apply(&mut options, &value.unwrap_or_default()),
                Support::NoEffect => {}
                Support::Refused => bail!("`--{}` is not supported\n{}", flag.long, flag.help),
            },
        }
    }

    if options.host.takes_unknown_flags {
        options.host.flags.extend(unknown);
    } else if options.link.takes_unknown_flags {
        options.link.flags.extend(unknown);
    } else if let Some(word) = unknown.first() {
        bail!("unknown flag `{word}`\n{}", advice_for_unknown(word));
    }
    let kinds = WarningOptions::ERROR_KINDS.map(|(kind, _)| kind);
    for kind in &options.warnings.errors {
        ensure!(kinds.contains(&&**kind), "`-Werror` takes {}, not `{kind}`", kinds.join(", "));
    }
    Ok(options)
}

fn command() -> Command {
    Command::new("cleavecc")
        .version(env!("CARGO_PKG_VERSION"))
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .disable_help_flag(true)
        .disable_version_flag(true)
        .args_override_self(true)
        .no_binary_name(true)
}

/// A flag as clap sees it, after [`spelling`] has reduced it to `--name=value`.
fn argument(flag: &Flag) -> Arg {
    let argument = Arg::new(flag.long).long(flag.long).help(flag.help);
    match flag.takes {
        Takes::Nothing => argument.action(ArgAction::SetTrue),
        Takes::Number => argument.value_name("N").value_parser(clap::value_parser!(u32)),
        Takes::Choice(values) => argument.value_parser(PossibleValuesParser::new(values)),
        Takes::Words => argument.value_name("ARGUMENTS"),
        Takes::One(name) | Takes::List(name) => {
            let hint = match name {
                "DIR" => ValueHint::DirPath,
                "FILE" | "PATH" => ValueHint::AnyPath,
                _ => ValueHint::Other,
            };
            argument
                .value_name(name)
                .value_hint(hint)
                .value_parser(NonEmptyStringValueParser::new())
        }
    }
}

fn check_values(arguments: &[Argument]) -> Result<()> {
    let canonical = arguments.iter().filter_map(|argument| match argument {
        Argument::Flag(flag, Some(value)) => Some(format!("--{}={value}", flag.long)),
        _ => None,
    });
    command().args(table::flags().map(argument)).try_get_matches_from(canonical).map(drop).map_err(
        |error| anyhow!("{}", error.render().to_string().trim_start_matches("error: ").trim_end()),
    )
}

fn advice_for_unknown(word: &str) -> String {
    let name = word.trim_start_matches('-').split('=').next().unwrap_or_default();
    let spellings = table::flags().flat_map(|flag| [("--", flag.long), ("-", flag.short)]);
    let nearest = spellings.min_by_key(|(_, known)| strsim::osa_distance(name, known));
    match nearest {
        Some((dashes, known)) if strsim::osa_distance(name, known) * 4 <= name.len() => {
            format!("Did you mean `{dashes}{known}`?")
        }
        _ => format!("If it is for the host compiler, write `-Xcompiler {word}`. See `--help`."),
    }
}
