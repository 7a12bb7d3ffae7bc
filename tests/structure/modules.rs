//! What the modules of a crate name in each other, read from their source.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};
use syn::{Item, UseTree};

/// From the crate's root, such as `cpu`, `api`, `copy`.
pub type Name = Vec<String>;

#[derive(Default)]
pub struct Module {
    /// Every path in its code, as written.
    paths: Vec<Name>,
    /// What each `use` binds, as written. A glob is bound to `*`.
    imports: Vec<(String, Name)>,
    definitions: BTreeSet<String>,
}

pub struct Crate(BTreeMap<Name, Module>);

impl Crate {
    pub fn read(source: &Path) -> Self {
        let files =
            walkdir::WalkDir::new(source).into_iter().map(|entry| entry.unwrap().into_path());
        Self::parse(files.filter(|file| file.extension() == Some("rs".as_ref())).map(|file| {
            let name = file.strip_prefix(source).unwrap().with_extension("");
            (name.display().to_string(), fs::read_to_string(file).unwrap())
        }))
    }

    /// Each file is its path without `.rs`, and its text.
    pub fn parse(files: impl IntoIterator<Item = (String, String)>) -> Self {
        let modules = files.into_iter().map(|(path, text)| {
            let name = path.split('/').filter(|part| !["mod", "lib", "main"].contains(part));
            let mut module = Module::default();
            module.visit_file(&syn::parse_file(&text).unwrap());
            (name.map(String::from).collect(), module)
        });
        Self(modules.collect())
    }

    /// Each module with one whose items it names, seen through re-exports.
    pub fn uses(&self) -> BTreeSet<(&Name, Name)> {
        let named = self
            .0
            .iter()
            .flat_map(|(name, module)| module.paths.iter().map(move |path| (name, path)));
        named.filter_map(|(name, path)| Some((name, self.home(name, path, 0)?))).collect()
    }

    /// The module that defines what `path` means in `scope`, unless that is in another crate.
    fn home(&self, scope: &[String], path: &[String], depth: u32) -> Option<Name> {
        let Some((first, rest)) = path.split_first() else { return Some(scope.to_vec()) };
        let (module, child) =
            (self.0.get(scope).filter(|_| depth < 12)?, [scope, &path[..1]].concat());
        match first.as_str() {
            "crate" => self.home(&[], rest, depth),
            "self" => self.home(scope, rest, depth),
            "super" => self.home(scope.split_last()?.1, rest, depth),
            _ if self.0.contains_key(&child) => self.home(&child, rest, depth),
            _ if module.definitions.contains(first) => Some(scope.to_vec()),
            _ => module.imports.iter().find_map(|(bound, target)| match bound.as_str() {
                "*" => self.home(&self.home(scope, target, depth + 6)?, path, depth + 3),
                _ if bound == first => self.home(scope, &[target, rest].concat(), depth + 1),
                _ => None,
            }),
        }
    }
}

impl Module {
    fn import(&mut self, tree: &UseTree, mut path: Name) {
        let (bound, last) = match tree {
            UseTree::Path(step) => {
                return self.import(&step.tree, [path, vec![step.ident.to_string()]].concat());
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.import(tree, path.clone()));
            }
            UseTree::Name(name) if name.ident == "self" => (path.last().unwrap().clone(), None),
            UseTree::Name(name) => (name.ident.to_string(), Some(&name.ident)),
            UseTree::Rename(name) => (name.rename.to_string(), Some(&name.ident)),
            UseTree::Glob(_) => ("*".into(), None),
        };
        path.extend(last.map(ToString::to_string));
        self.paths.push(path.clone());
        self.imports.push((bound, path));
    }
}

impl Visit<'_> for Module {
    fn visit_item(&mut self, item: &Item) {
        let defined = match item {
            // Tests may reach anywhere.
            Item::Mod(inner) if inner.ident == "tests" => return,
            Item::Use(import) => return self.import(&import.tree, Vec::new()),
            Item::Const(item) => Some(&item.ident),
            Item::Enum(item) => Some(&item.ident),
            Item::Fn(item) => Some(&item.sig.ident),
            Item::Static(item) => Some(&item.ident),
            Item::Struct(item) => Some(&item.ident),
            Item::Trait(item) => Some(&item.ident),
            Item::Type(item) => Some(&item.ident),
            _ => None,
        };
        self.definitions.extend(defined.map(ToString::to_string));
        visit::visit_item(self, item);
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.paths
                .push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }
}
