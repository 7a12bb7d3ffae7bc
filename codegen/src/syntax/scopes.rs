//! Finds what a qualified name means, from the classes and templates that a text declares.

use std::collections::HashMap;

use super::angles::List;
use super::declaration::Form;
use super::head::qualified_name;
use super::outline::{Entry, Outline, Scope};
use super::tokens::Tokens;
use crate::lexer::Kind;

/// By each path that leads to them. What is declared but cannot be followed has `None`.
pub struct Scopes(HashMap<Vec<String>, Option<Entity>>);

#[derive(Clone)]
pub struct Entity {
    /// With the inline namespaces.
    pub path: Vec<String>,
    /// The position of a template's parameter pack.
    pub pack: Option<usize>,
}

impl Scopes {
    pub fn of(preprocessed: &[u8]) -> Scopes {
        let tokens = &Tokens::new(preprocessed).0;
        let outline = Outline::of(tokens);
        let mut entries =
            Vec::from_iter(outline.entries.iter().filter(|it| it.placement.function.is_none()));
        entries.sort_unstable_by_key(|entry| entry.extent.start);
        let word = |at| String::from_utf8_lossy(tokens.at(at)).into_owned();
        let mut scopes = Scopes(HashMap::new());
        // The classes that are open, with where each ends.
        let mut classes: Vec<(String, usize)> = Vec::new();
        for entry in entries.into_iter().filter(|it| it.placement.scope != Scope::Signature) {
            classes.retain(|class| class.1 > entry.extent.start);
            let Some(name) = declared_name(tokens, entry) else { continue };
            let [path, visible] = [true, false].map(|with_inline| {
                let mut path = namespaces(tokens, &outline, entry, with_inline);
                path.extend(classes.iter().map(|class| class.0.clone()).chain([word(name)]));
                path
            });
            let entity = if tokens.at(entry.head.specifiers) != b"using" {
                Some(Entity { path: path.clone(), pack: pack_position(tokens, entry.extent.start) })
            } else {
                let named = (entry.head.specifiers + 1..=name).filter(|&at| tokens.at(at) != b"::");
                let named = Vec::from_iter(named.map(word));
                let found = scopes.resolve(&path[..path.len() - 1], &named);
                found.filter(|_| tokens.at(name + 1) == b";").map(|found| found.0.clone())
            };
            for key in [path, visible] {
                scopes.0.entry(key).or_insert(entity.clone());
            }
            classes.extend(entry.head.class_body.map(|brace| (word(name), tokens.partner(brace))));
        }
        scopes
    }

    /// The first class or template on the path, as seen from within a scope, and how many of the
    /// path's names lead to it.
    pub fn resolve(
        &self,
        around: &[impl ToString],
        path: &[impl ToString],
    ) -> Option<(&Entity, usize)> {
        let within = |depth: usize| {
            let mut key = Vec::from_iter(around[..depth].iter().map(ToString::to_string));
            path.iter().zip(1..).find_map(|(name, count)| {
                key.push(name.to_string());
                Some((self.0.get(&key)?, count))
            })
        };
        let (entity, count) = (0..=around.len()).rev().find_map(within)?;
        Some((entity.as_ref()?, count))
    }
}

fn declared_name(tokens: &Tokens, entry: &Entry) -> Option<usize> {
    let first = entry.head.specifiers;
    let name = match (&entry.form, tokens.at(first)) {
        (_, b"using") => qualified_name(tokens, first + 1).0,
        (Form::Type, b"struct" | b"class" | b"union") => {
            std::iter::successors(Some(first + 1), |&at| tokens.skip_attribute(at)).last()?
        }
        (Form::Function(_) | Form::Variable { .. }, _)
            if entry.has_template_parameters && entry.placement.scope == Scope::Namespace =>
        {
            Some(entry.head.name).filter(|&name| tokens.before(name) != b"::")?
        }
        _ => return None,
    };
    tokens.is(name, Kind::Identifier).then_some(name)
}

fn namespaces(tokens: &Tokens, outline: &Outline, entry: &Entry, with_inline: bool) -> Vec<String> {
    let mut names = Vec::new();
    for namespace in outline.namespaces_around(entry.placement) {
        let is_name = |&at: &usize| {
            let follows = matches!(tokens.before(at), b"namespace" | b"::");
            follows && tokens.is(at, Kind::Identifier) && tokens.skip_attribute(at).is_none()
        };
        if with_inline || tokens.before(namespace.head.start) != b"inline" {
            let own = namespace.head.clone().rev().filter(is_name);
            names.extend(own.map(|at| String::from_utf8_lossy(tokens.at(at)).into_owned()));
        }
    }
    names.reverse();
    names
}

fn pack_position(tokens: &Tokens, start: usize) -> Option<usize> {
    let end =
        (tokens.at(start) == b"template").then(|| tokens.skip_list(start + 1, List::Parameters))?;
    let own = std::iter::successors(Some(start + 2), |&at| Some(tokens.skip_with_angles(at)));
    let mut position = 0;
    for at in own.take_while(|&at| at < end) {
        match tokens.at(at) {
            b"," => position += 1,
            b"..." => return Some(position),
            _ => {}
        }
    }
    None
}
