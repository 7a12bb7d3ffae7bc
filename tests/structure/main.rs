//! Holds the source to what `docs/architecture.md` says of its structure.

mod modules;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use cleave_tests::repository;
use modules::Crate;

/// Each crate, the crates that it may use among those of [`GUARDED`], and words that its code lacks.
const CRATES: &[(&str, &[&str], &[&str])] = &[
    ("codegen", &["cleave-base", "inkwell"], &["std::process", "std::env"]),
    ("driver", &["cleave-base", "cleave-codegen"], &[]),
    (
        "runtime-shim",
        &[
            "cleave-base",
            "cleave-check",
            "cleave-core",
            "cleave-debug",
            "cleave-profile",
            "cleave-vm",
        ],
        &["cleave_vm::ir"],
    ),
    ("runtime-shim/base", &[], &[]),
    ("runtime-shim/check", &["cleave-base", "cleave-ptx", "cleave-vm"], &["extern \"C\""]),
    (
        "runtime-shim/core",
        &["cleave-base", "cleave-vm"],
        &["extern \"C\"", "cudaError", "env::", "stderr", "println"],
    ),
    ("runtime-shim/debug", &["cleave-base", "cleave-vm"], &["env::"]),
    ("runtime-shim/profile", &["cleave-base", "cleave-vm"], &["unsafe", "env::"]),
    ("runtime-shim/jit", &["cleave-base", "cleave-ptx", "cleave-vm", "inkwell"], &[]),
    ("runtime-shim/libraries", &["cleave-base"], &[]),
    ("runtime-shim/ptx", &[], &["unsafe", "env::"]),
    ("runtime-shim/vm", &["cleave-base", "cleave-ptx"], &["Checker", "cudaError", "env::var"]),
];
const GUARDED: [&str; 2] = ["cleave-", "inkwell"];

#[test]
fn no_crate_knows_what_it_must_not() {
    for (folder, allowed, banned) in CRATES {
        let root = repository().join(folder);
        let manifest = fs::read_to_string(root.join("Cargo.toml")).unwrap();
        let listed = manifest.lines().skip_while(|&line| line != "[dependencies]").skip(1);
        let names = listed
            .take_while(|line| !line.starts_with('['))
            .filter_map(|line| line.split([' ', '.']).next());
        for name in names.filter(|name| GUARDED.iter().any(|prefix| name.starts_with(prefix))) {
            assert!(allowed.contains(&name), "{folder} depends on {name}");
        }
        for file in walkdir::WalkDir::new(root.join("src")).into_iter().map(Result::unwrap) {
            let text = fs::read_to_string(file.path()).unwrap_or_default();
            let code = text
                .lines()
                .take_while(|&line| line != "mod tests {")
                .filter(|line| !line.trim_start().starts_with("//"));
            for line in code {
                assert!(
                    !banned.iter().any(|word| line.contains(word)),
                    "{}: {line}",
                    file.path().display()
                );
            }
        }
    }
}

/// The imports between the members of a folder, files or folders, that lead back to the importer.
fn knots(source: &Crate) -> Vec<String> {
    let mut edges = BTreeMap::<String, BTreeMap<String, String>>::new();
    for (user, used) in source.uses() {
        let shared = user.iter().zip(&used).take_while(|(left, right)| left == right).count();
        if let (Some(from), Some(to)) = (user.get(..=shared), used.get(..=shared)) {
            let example = format!("{} uses {}", user.join("/"), used.join("/"));
            edges.entry(from.join("/")).or_default().insert(to.join("/"), example);
        }
    }
    let reaches = |start: &String, goal: &String| {
        let (mut seen, mut pending) = (BTreeSet::new(), vec![start]);
        while let Some(member) = pending.pop() {
            pending.extend(
                edges
                    .get(member)
                    .into_iter()
                    .flat_map(BTreeMap::keys)
                    .filter(|&next| seen.insert(next)),
            );
        }
        seen.contains(goal)
    };
    let all = edges
        .iter()
        .flat_map(|(from, targets)| targets.iter().map(move |(to, example)| (from, to, example)));
    all.filter(|(from, to, _)| reaches(to, from)).map(|(.., example)| example.clone()).collect()
}

#[test]
fn the_members_of_a_folder_import_each_other_in_one_direction() {
    let of_crate = |(folder, ..): &(&'static str, _, _)| {
        (*folder, knots(&Crate::read(&repository().join(folder).join("src"))))
    };
    let found: BTreeMap<_, _> =
        CRATES.iter().map(of_crate).filter(|(_, knots)| !knots.is_empty()).collect();
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn a_cycle_is_seen_through_a_folder_and_a_re_export() {
    let files = [
        ("lib", "pub use a::*;"),
        ("a", "pub struct A; fn f() { crate::b::g() }"),
        ("b/mod", "pub use inner::g;"),
        ("b/inner", "use crate::A; pub fn g() {}"),
        ("c", "use crate::A;"),
    ];
    let source = Crate::parse(files.map(|(path, text)| (path.into(), text.into())));
    assert_eq!(knots(&source), ["a uses b/inner", "b/inner uses a"]);
}
