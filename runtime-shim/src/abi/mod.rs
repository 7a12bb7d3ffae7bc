//! The types and constants of CUDA's runtime and driver APIs, under the names that its headers give them.
//!
//! Each declaration also states its size, offsets or value as a fact, and a test has the C++
//! compiler check those facts against the toolkit's headers.

#![allow(non_camel_case_types, non_snake_case)]

/// Declares constants, then structs and unions. `as "…"` spells a type that has no name in C++.
macro_rules! declare {
    (
        constants { $($constant:ident: $constant_type:ty = $value:expr;)* }
        $($keyword:ident $name:ident $(as $spelling:literal)? { $($field:ident: $type:ty,)* })*
    ) => {
        $(pub const $constant: $constant_type = $value;)*
        $(
            #[derive(Clone, Copy)]
            #[repr(C)]
            pub $keyword $name { $(pub $field: $type,)* }

            impl Default for $name {
                fn default() -> Self {
                    // SAFETY: numbers, pointers and optional functions may all be zero.
                    unsafe { std::mem::zeroed() }
                }
            }
        )*

        #[cfg(test)]
        pub(super) fn facts() -> Vec<(String, i128)> {
            let mut facts = vec![$((stringify!($constant).to_string(), $constant as i128),)*];
            $(
                let name = [$($spelling,)? stringify!($name)][0];
                facts.push((format!("sizeof({name})"), size_of::<$name>() as i128));
                $(
                    let field = stringify!($field).trim_start_matches("r#");
                    let (offset, size) = (std::mem::offset_of!($name, $field), size_of::<$type>());
                    facts.push((format!("offsetof({name}, {field})"), offset as i128));
                    facts.push((format!("sizeof((({name} *)0)->{field})"), size as i128));
                )*
            )*
            facts
        }
    };
}

pub mod driver;
mod error;
mod execution;
mod graph;
mod memory;
mod pointer;
mod properties;
mod texture;

pub use cleave_base::leader::Code;
pub use cleave_core::{Address, Error, Result, ensure, require};
pub use error::{ErrorCode, Status};
pub use execution::*;
pub use graph::*;
pub use memory::*;
pub use pointer::{In, Out, Text};
pub use properties::*;
pub use texture::*;

/// A stream or a binary as the program names it, or one of the core's ids inside a struct.
pub type Handle = u64;

#[cfg(test)]
mod tests {
    use std::fs;
    use std::process::Command;

    use super::{attribute_facts, driver, error, execution, graph, memory, properties, texture};

    #[test]
    fn layouts_and_constants_match_the_toolkits_headers() {
        let facts = [
            driver::facts,
            driver::status_facts,
            error::facts,
            execution::facts,
            graph::facts,
            memory::facts,
            properties::facts,
            texture::facts,
        ];
        let mut source = String::from(
            "#include <cuda.h>\n#include <cuda_runtime_api.h>\n#include <stdio.h>\nint main() {\n",
        );
        for (expression, value) in facts.iter().flat_map(|facts| facts()).chain(attribute_facts()) {
            source +=
                &format!("if ((long long)({expression}) != {value}) puts(\"{expression}\");\n");
        }
        let folder = tempfile::tempdir().unwrap();
        let program = folder.path().join("facts");
        fs::write(program.with_extension("cpp"), source + "}").unwrap();
        let mut compiler = Command::new("c++");
        compiler.arg("-w").arg("-I").arg(cleave_base::folders::toolkit_for_tests().join("include"));
        compiler.arg(program.with_extension("cpp")).arg("-o").arg(&program);
        assert!(compiler.status().unwrap().success());
        let wrong = Command::new(program).output().unwrap().stdout;
        assert_eq!(String::from_utf8_lossy(&wrong), "");
    }
}
