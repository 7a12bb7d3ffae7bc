//! Gives lambdas what nvcc's extended lambdas have: a kind that traits can ask for, and a name that
//! does not depend on their neighbours.
//!
//! clang numbers a function's lambdas in order, so one that only the host sees would give a kernel
//! another lambda's name. Where the sides are parsed apart, each lambda is therefore made inside a
//! wrapper of its own, whose name holds the line. [`without_wrapper_numbers`] does the rest.

use std::collections::{HashMap, HashSet};

use super::declaration::Form;
use super::edits::Edits;
use super::mark::Mark;
use super::outline::{Entry, Scope, Sides};
use super::{Audience, Source};

const TAG: &str = "cleave_line";

pub fn lower(source: &Source, edits: &mut Edits) {
    let (tokens, outline) = (source.tokens, source.outline);
    let around = |lambda: &Entry| outline.outwards(lambda.placement.function);
    // What device code defines cannot be a launch's argument.
    let is_candidate = |entry: &&Entry| {
        matches!(entry.form, Form::Lambda(_))
            && around(entry).next().is_none_or(|function| function.sides != Sides::Device)
    };
    let mut lambdas: Vec<_> = outline.entries.iter().filter(is_candidate).collect();
    lambdas.sort_unstable_by_key(|lambda| lambda.extent.start);
    let is_extended = |lambda: &Entry| lambda.has_mark(tokens, Mark::Device);
    let extended = lambdas.iter().filter(|lambda| is_extended(lambda));
    let hold_extended: HashSet<_> =
        extended.flat_map(|lambda| around(lambda)).map(|outer| outer.extent.start).collect();

    let mut earlier = HashMap::new();
    for lambda in lambdas {
        let (first, last) = (lambda.extent.start, lambda.extent.end - 1);
        let captures = match lambda.placement.scope {
            Scope::Block => Some("&"),
            Scope::Namespace => Some(""),
            Scope::Class | Scope::Signature => None,
        };
        let wrapper = captures.filter(|_| {
            source.audience != Audience::Both
                && (is_extended(lambda)
                    || hold_extended.contains(&first)
                    || may_be_launched(source, lambda))
        });
        if let Some(captures) = wrapper {
            let (line, kind) =
                (source.places.line(first), if is_extended(lambda) { 'd' } else { 'h' });
            let count = earlier.entry((lambda.placement.function, line, kind)).or_insert(0);
            let tag = format!("abi_tag(\"{TAG}{line}{kind}{count}\")");
            *count += 1;
            edits.insert_before(first, format!("[{captures}]() __attribute__(({tag})) {{ return "));
        }
        if is_extended(lambda) && lambda.placement.scope == Scope::Block {
            let states_result = lambda.function().is_some_and(|it| it.has_trailing_type);
            let kind = match lambda.sides {
                Sides::Both => "host_device",
                _ if states_result => "device_with_result",
                _ => "device",
            };
            edits.insert_before(first, format!(" ::__cleave::extend<::__cleave::Lambda::{kind}>("));
            edits.insert_after(last, ")");
        }
        if wrapper.is_some() {
            edits.insert_after(last, "; }()");
        }
    }

    for at in (0..tokens.len()).filter(|&at| tokens.at(at) == b"__cleave_is_in_system_header") {
        edits.replace(at, source.places.is_in_system_header(at).to_string());
    }
}

/// A lambda without marks runs wherever it is called. A static variable in one must keep the name
/// that other compilers give it.
fn may_be_launched(source: &Source, lambda: &Entry) -> bool {
    let tokens = source.tokens;
    let is_static = |at| matches!(tokens.at(at), b"static" | b"thread_local");
    let is_host_code = |function: &Entry| {
        function.sides != Sides::Both && !function.head.has_keyword(tokens, b"constexpr")
    };
    !source.places.is_in_system_header(lambda.extent.start)
        && source.outline.outwards(lambda.placement.function).all(is_host_code)
        && !lambda.extent.clone().any(is_static)
}

/// A symbol with every wrapper as the first lambda of its function. Their tags keep them apart.
pub fn without_wrapper_numbers(symbol: &str) -> String {
    let is_digit = |character: char| character.is_ascii_digit();
    let (mut result, mut rest) = (String::new(), symbol);
    while let Some((before, after)) = rest.split_once(TAG) {
        // The wrapper is `3$_7` or `UlvE6_`, and is followed by its call operator and the tag's length.
        let operator = before.trim_end_matches(is_digit).strip_suffix("clB");
        let stem = operator.and_then(|wrapper| {
            let local = wrapper.trim_end_matches(is_digit).strip_suffix("$_");
            let shared =
                || wrapper.strip_suffix('_')?.trim_end_matches(is_digit).strip_suffix("UlvE");
            Some((local.map(|it| it.trim_end_matches(is_digit)).or_else(shared)?, wrapper.len()))
        });
        match stem {
            Some((stem, end)) => result.extend([stem, "UlvE_", &before[end..], TAG]),
            None => result.extend([before, TAG]),
        }
        rest = after;
    }
    result + rest
}

#[cfg(test)]
mod tests {
    use super::without_wrapper_numbers;

    #[test]
    fn a_wrapper_has_one_name_whatever_its_number() {
        let symbol = |wrapper| format!("_Z1kIZZ4mainENK{wrapper}clB14cleave_line7d0EvEUlvE_EvT_");
        for wrapper in ["3$_0", "4$_12", "UlvE_", "UlvE6_"] {
            assert_eq!(without_wrapper_numbers(&symbol(wrapper)), symbol("UlvE_"));
        }
        assert_eq!(without_wrapper_numbers("_Z11cleave_linev"), "_Z11cleave_linev");
    }
}
