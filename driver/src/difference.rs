//! The difference between two versions of a module, one function or variable at a time.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag};

/// After this, one function's difference is still right but no longer the shortest.
const TIME_FOR_EACH: Duration = Duration::from_secs(1);
const CONTEXT_LINES: usize = 2;

/// The lines of a unified diff. Each hunk is headed by `@@` and the symbol that it is in.
pub fn between(before: &[String], after: &[String]) -> Vec<String> {
    let mut unmatched = HashMap::<_, _>::from_iter(entities(before));
    let mut lines = Vec::new();
    for (name, new) in entities(after) {
        compare(name, unmatched.remove(name).unwrap_or_default(), new, &mut lines);
    }
    for (name, old) in entities(before).filter(|(name, _)| unmatched.contains_key(name)) {
        compare(name, old, &[], &mut lines);
    }
    lines
}

/// Each function's lines, and each other line, by what it defines.
fn entities(mut module: &[String]) -> impl Iterator<Item = (&str, &[String])> {
    let all = std::iter::from_fn(move || {
        let first = module.first()?;
        let end = first.starts_with("define ").then(|| module.iter().position(|line| line == "}"));
        let lines = module.split_off(..=end.flatten().unwrap_or(0))?;
        let is_function = first.starts_with("define ") || first.starts_with("declare ");
        let name = match first.find('@').filter(|_| is_function) {
            Some(at) => first[at..].split('(').next(),
            None => first.split(" = ").next(),
        };
        Some((name?, lines))
    });
    all.filter(|(name, _)| !name.is_empty())
}

fn compare(name: &str, old: &[String], new: &[String], lines: &mut Vec<String>) {
    if old == new {
        return;
    }
    let deadline = Some(Instant::now() + TIME_FOR_EACH);
    let operations = similar::capture_diff_slices_deadline(Algorithm::Patience, old, new, deadline);
    for hunk in similar::group_diff_ops(operations, CONTEXT_LINES) {
        lines.extend((old.len().max(new.len()) > 1).then(|| format!("@@ {name}")));
        for (tag, from, to) in hunk.iter().map(DiffOp::as_tag_tuple) {
            let (removed, sign) = if tag == DiffTag::Equal { (0..0, ' ') } else { (from, '+') };
            lines.extend(old[removed].iter().map(|line| format!("-{line}")));
            lines.extend(new[to].iter().map(|line| format!("{sign}{line}")));
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_operand_that_changes_shows_and_a_function_that_moves_does_not() {
        let module = |text: &str| Vec::from_iter(text.split('|').map(String::from));
        let before = module("define @f() {|  ret %v1|}||declare @g()|declare @h()");
        let after = module("declare @g()||define @f() {|  ret %v2|}");
        let lines = ["@@ @f", " define @f() {", "-  ret %v1", "+  ret %v2", " }", "-declare @h()"];
        assert_eq!(super::between(&before, &after), lines);
    }
}
