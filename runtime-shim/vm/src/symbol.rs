//! The names of kernels and variables, for people.

/// A C++ name as its author wrote it.
pub fn readable(name: &str) -> String {
    // Separate compilation ends a static name with `$` and the module's id.
    let mangled =
        name.rsplit_once('$').filter(|parts| !parts.1.contains('_')).map_or(name, |parts| parts.0);
    let symbol = cpp_demangle::Symbol::new(mangled).ok().filter(|_| name.starts_with("_Z"));
    symbol.and_then(|symbol| symbol.demangle().ok()).unwrap_or_else(|| name.into())
}
