//! Turns CUDA's qualifiers into attributes that reach the IR.
//!
//! They go where a declaration's specifiers start, the one place where they are sure to belong to
//! what it declares. A mark that no declaration claims is an error.

use std::collections::HashSet;

use super::declaration::{Form, Function};
use super::edits::Edits;
use super::mark::Mark;
use super::outline::{Entry, Scope, Sides};
use super::{Source, kernel};

const NO_EFFECT: &str = "this qualifier has no effect here";

pub fn lower(source: &Source, edits: &mut Edits) {
    let tokens = source.tokens;
    let mut claimed = HashSet::new();
    let mut in_declarations = Vec::new();
    for entry in &source.outline.entries {
        claimed.extend(entry.head.marks.iter().copied());
        let applied = match &entry.form {
            Form::Function(function) => lower_function(source, entry, function, edits),
            Form::Lambda(function) => lower_lambda(source, entry, function, edits),
            Form::Variable { initializer } => lower_variable(source, entry, *initializer, edits),
            Form::Type | Form::Other => Vec::new(),
        };
        for &mark in &entry.head.marks {
            match entry.form {
                _ if applied.contains(&mark) => {}
                Form::Other => drop(claimed.remove(&mark)),
                _ => ignore(source, mark, edits),
            }
            if tokens.mark(mark) != Some(Mark::Limit) {
                edits.replace(mark, "");
            }
        }
        in_declarations.push(match entry.form {
            Form::Other => 0..0,
            Form::Type => entry.extent.start..entry.head.class_body.unwrap_or(entry.extent.end),
            Form::Variable { initializer } => {
                entry.extent.start..initializer.unwrap_or(entry.extent.end)
            }
            Form::Function(_) | Form::Lambda(_) => {
                entry.extent.start..entry.body().unwrap_or(entry.extent.end)
            }
        });
    }
    let strays = (0..tokens.len()).filter(|at| tokens.mark(*at).is_some() && !claimed.contains(at));
    let mut covered = 0;
    in_declarations.sort_unstable_by_key(|range| std::cmp::Reverse(range.start));
    for mark in strays {
        while let Some(range) = in_declarations.pop_if(|range| range.start <= mark) {
            covered = covered.max(range.end);
        }
        match tokens.mark(mark) {
            // The call that opens the kernel's body carries it.
            Some(Mark::GridConstant) if mark < covered => {}
            // On a parameter or within a type, which nvcc lets pass too.
            _ if mark < covered => ignore(source, mark, edits),
            _ => edits.error(mark, "this qualifier belongs to no declaration"),
        }
        edits.remove(mark..tokens.skip_mark(mark).unwrap_or(mark));
    }
}

fn ignore(source: &Source, mark: usize, edits: &mut Edits) {
    edits.remove(mark..source.tokens.skip_mark(mark).unwrap_or(mark));
    if !source.places.is_in_system_header(mark) {
        edits.warning(mark, NO_EFFECT);
    }
}

/// Like the next two, this returns the marks that have taken effect.
fn lower_function(
    source: &Source,
    entry: &Entry,
    function: &Function,
    edits: &mut Edits,
) -> Vec<usize> {
    let tokens = source.tokens;
    let (mut applied, mut attributes) = (Vec::new(), Vec::new());
    for &mark in &entry.head.marks {
        match tokens.mark(mark) {
            Some(Mark::Host) => attributes.push(annotation(source, mark)),
            // Its callers may all be in code that this side does not see.
            Some(Mark::Device) => attributes.extend([annotation(source, mark), "unused".into()]),
            Some(Mark::Global) => {
                attributes.push(annotation(source, mark));
                attributes.extend(function.body.map(|_| "used".into()));
            }
            Some(Mark::NoInline) => attributes.push("noinline".into()),
            Some(Mark::Limit) => lower_limit(source, mark, edits),
            _ => continue,
        }
        applied.push(mark);
    }
    let is_kernel = entry.has_mark(tokens, Mark::Global);
    if is_kernel {
        kernel::lower_definition(tokens, function, edits);
    }
    let is_constexpr = entry.head.has_keyword(tokens, b"constexpr");
    let facts = [
        ("constexpr", is_constexpr),
        ("defaulted", function.is_defaulted),
        ("unchecked", source.pragmas.disables_check(entry)),
        ("visibility", is_kernel && states_visibility(source, entry)),
    ];
    let facts = facts.into_iter().filter(|(_, holds)| *holds);
    attributes.extend(facts.map(|(name, _)| format!("annotate(\"cleave.{name}\")")));
    attributes.extend(is_constexpr.then(|| "unused".into()));
    insert_among_specifiers(source, entry, &attributes, edits);
    applied
}

/// A lambda takes attributes only after its parameter list, which it may have left out.
fn lower_lambda(
    source: &Source,
    entry: &Entry,
    function: &Function,
    edits: &mut Edits,
) -> Vec<usize> {
    let attribute = |&mark: &usize| match source.tokens.mark(mark)? {
        Mark::Host | Mark::Device => Some((mark, annotation(source, mark))),
        Mark::NoInline => Some((mark, "noinline".into())),
        _ => None,
    };
    let (applied, attributes): (Vec<_>, Vec<_>) =
        entry.head.marks.iter().filter_map(attribute).unzip();
    if !attributes.is_empty() {
        let text = format!(" __attribute__(({})) ", attributes.join(", "));
        match function.parameters {
            Some(opening) => edits.insert_after(source.tokens.partner(opening), text),
            None => edits.insert_before(entry.head.specifiers, format!("(){text}")),
        }
    }
    applied
}

fn lower_variable(
    source: &Source,
    entry: &Entry,
    initializer: Option<usize>,
    edits: &mut Edits,
) -> Vec<usize> {
    let tokens = source.tokens;
    let is_space = |&mark: &usize| {
        tokens.mark(mark).is_some_and(|mark| mark == Mark::Device || mark.is_memory_space())
    };
    let spaces: Vec<_> = entry.head.marks.iter().copied().filter(is_space).collect();
    let Some(&first) = spaces.first() else { return spaces };
    let has = |keyword: &[u8]| entry.head.has_keyword(tokens, keyword);
    let is_shared = entry.has_mark(tokens, Mark::Shared);
    let is_static = has(b"static") || has(b"extern");
    match entry.placement.scope {
        Scope::Class if !is_static => return Vec::new(),
        Scope::Block if !is_static && !is_shared => {
            let mut around = source.outline.outwards(entry.placement.function);
            if around.next().is_none_or(|function| function.sides != Sides::Device) {
                return Vec::new();
            }
            edits.error(first, "a local variable with this qualifier must be static");
        }
        _ => {}
    }

    let mut attributes: Vec<_> = spaces.iter().map(|&mark| annotation(source, mark)).collect();
    if !is_shared && states_visibility(source, entry) {
        attributes.push("annotate(\"cleave.visibility\")".into());
    }
    let space = spaces.iter().copied().find(|&mark| tokens.mark(mark) != Some(Mark::Device));
    if has(b"extern") {
        // A declaration loses its annotations but keeps a section. Each gets its own, because
        // clang refuses to put constants and variables in one.
        attributes.extend(space.map(|mark| format!("section(\"{}.{mark}\")", label(source, mark))));
    } else if is_shared {
        attributes.push("no_destroy".into());
    } else if space.is_some() || !(has(b"const") || has(b"constexpr")) {
        // Host and device parse must both define it, whichever of them names it.
        attributes.push("used".into());
    }
    insert_among_specifiers(source, entry, &attributes, edits);
    if is_shared && !is_static {
        edits.insert_before(entry.head.specifiers, "static ");
    }
    if let Some(equals) = initializer.filter(|&at| is_shared && tokens.at(at) == b"=") {
        edits.error(equals, "a __shared__ variable cannot have an initializer");
    }
    spaces
}

fn insert_among_specifiers(
    source: &Source,
    entry: &Entry,
    attributes: &[String],
    edits: &mut Edits,
) {
    let head = &entry.head;
    for late in head.late_attributes.iter().filter(|_| !head.marks.is_empty()) {
        let text = edits.cut(source.tokens, late.clone());
        edits.insert_before(head.specifiers, [&text[..], b" "].concat());
    }
    if !attributes.is_empty() {
        edits
            .insert_before(head.specifiers, format!("__attribute__(({})) ", attributes.join(", ")));
    }
}

/// Whether the symbol has a visibility of the user's choosing.
fn states_visibility(source: &Source, entry: &Entry) -> bool {
    let tokens = source.tokens;
    let names_it = |at| {
        matches!(tokens.at(at), b"visibility" | b"__visibility__") && tokens.at(at + 1) == b"("
    };
    let namespaces = source.outline.namespaces_around(entry.placement);
    let own = entry.extent.start..entry.body().unwrap_or(entry.extent.end);
    source.pragmas.sets_visibility(entry)
        || namespaces.flat_map(|namespace| namespace.head.clone()).chain(own).any(names_it)
}

/// `__device__` is labelled `cleave.device`, and so on.
fn label(source: &Source, mark: usize) -> String {
    format!("cleave.{}", String::from_utf8_lossy(source.tokens.at(mark)).trim_matches('_'))
}

fn annotation(source: &Source, mark: usize) -> String {
    format!("annotate(\"{}\")", label(source, mark))
}

/// It stays in its place, so that an error in an argument has the right line.
fn lower_limit(source: &Source, mark: usize, edits: &mut Edits) {
    let tokens = source.tokens;
    if tokens.at(mark + 1) != b"(" {
        return;
    }
    edits.replace(mark, "__attribute__((annotate");
    let arguments = tokens.list_items(mark + 1);
    let comma = if arguments.is_empty() { "" } else { ", " };
    edits.insert_after(mark + 1, format!("\"{}\"{comma}", label(source, mark)));
    for argument in arguments {
        // `annotate` would take the address of a constant, or of a temporary's member.
        edits.insert_before(argument.start, "+(");
        edits.insert_before(argument.end, ")");
    }
    edits.insert_after(tokens.partner(mark + 1), "))");
}
