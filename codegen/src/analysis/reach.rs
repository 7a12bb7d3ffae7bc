//! The functions and variables that a set of roots leads to, and by which path.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use crate::diagnostic::{Diagnostic, Location, Severity};
use crate::llvm::Value;

#[derive(Clone, Copy)]
pub struct Reference<'ctx> {
    pub from: Value<'ctx>,
    pub to: Value<'ctx>,
    /// The instruction, or `from` itself if that is a variable.
    pub site: Value<'ctx>,
}

pub struct Reach<'ctx> {
    /// Breadth first, so that each path is a shortest one.
    pub members: Vec<Value<'ctx>>,
    /// The references that were not followed.
    pub frontier: Vec<Reference<'ctx>>,
    reached_by: HashMap<Value<'ctx>, Option<Reference<'ctx>>>,
}

impl<'ctx> Reach<'ctx> {
    pub fn new(roots: Vec<Value<'ctx>>, is_followed: impl Fn(Value<'ctx>) -> bool) -> Self {
        let reached_by = roots.iter().map(|&root| (root, None)).collect();
        let mut reach = Reach { members: roots, frontier: Vec::new(), reached_by };
        let mut next = 0;
        while let Some(&member) = reach.members.get(next) {
            for reference in references(member) {
                match reach.reached_by.entry(reference.to) {
                    Entry::Occupied(_) => {}
                    Entry::Vacant(entry) if is_followed(reference.to) => {
                        entry.insert(Some(reference));
                        reach.members.push(reference.to);
                    }
                    Entry::Vacant(_) => reach.frontier.push(reference),
                }
            }
            next += 1;
        }
        reach
    }

    pub fn contains(&self, value: Value<'ctx>) -> bool {
        self.reached_by.contains_key(&value)
    }

    /// The references that lead from a root to this member, last first.
    pub fn path_to(&self, member: Value<'ctx>) -> impl Iterator<Item = Reference<'ctx>> {
        let step = |value: Value<'ctx>| self.reached_by.get(&value).copied().flatten();
        std::iter::successors(step(member), move |reference| step(reference.from))
    }

    /// An error at `site`, within `member`, with a note for each step from the root.
    pub fn error(&self, member: Value<'ctx>, site: Value<'ctx>, message: String) -> Diagnostic {
        let notes = self.path_to(member).filter_map(|step| {
            let verb = if step.is_call() { "called" } else { "used" };
            let role = if step.from.has_mark("global") { "the kernel " } else { "" };
            let text = format!("{} is {verb} by {role}{}", step.to.quoted(), step.from.quoted());
            Some(Diagnostic::new(Severity::Note, Some(step.site.location()?), text))
        });
        Diagnostic::error(self.nearest_location(member, site), message).with_notes(notes)
    }

    /// The prelude's wrappers and the compiler's own tables have no position; their callers do.
    fn nearest_location(&self, member: Value<'ctx>, site: Value<'ctx>) -> Option<Location> {
        let callers = self.path_to(member).map(|step| step.site);
        [site, member].into_iter().chain(callers).find_map(Value::location)
    }
}

impl Reference<'_> {
    pub fn is_call(&self) -> bool {
        self.site.callee().map(Value::resolve_alias) == Some(self.to)
    }
}

/// What a function's live code or a variable's initializer names, seen through aliases.
pub fn references(from: Value) -> Vec<Reference> {
    let sites = if from.is_function() { from.live_instructions() } else { vec![from] };
    let (mut references, mut pending, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    for site in sites {
        seen.clear();
        pending.extend(site.operands());
        while let Some(operand) = pending.pop() {
            if operand.is_global() {
                references.push(Reference { from, to: operand.resolve_alias(), site });
            } else if operand.is_constant() && operand.operand_count() > 0 && seen.insert(operand) {
                pending.extend(operand.operands());
            }
        }
    }
    references
}
