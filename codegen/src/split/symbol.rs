//! The names by which the two sides find each other.

use crate::llvm::Value;
use crate::options::Options;
use crate::syntax::without_wrapper_numbers;

/// The name of a kernel or variable in PTX. Call it before the linkage is changed.
pub fn device_name(symbol: Value, options: &Options) -> String {
    let name = ptx_identifier(&without_wrapper_numbers(&symbol.name()));
    match &options.module_id {
        // Files that are linked together may each have a static symbol of this name.
        Some(id) if symbol.is_local() => format!("{name}${id}"),
        _ => name,
    }
}

/// PTX has only ASCII letters, digits, `_` and `$`, where C++ has all of Unicode.
pub fn ptx_identifier(name: &str) -> String {
    let spell = |character: char| match character {
        'a'..='z' | 'A'..='Z' | '0'..='9' | '_' | '$' => character.to_string(),
        other => format!("_${:x}_", u32::from(other)),
    };
    name.chars().map(spell).collect()
}

/// The kernel's symbol with `__device_stub__` before its own, unqualified name, as clang has it.
pub fn stub_name(kernel: &str) -> String {
    const STUB: &str = "__device_stub__";
    let Some(mut rest) = kernel.strip_prefix("_Z") else { return format!("{STUB}{kernel}") };
    let is_nested = rest.starts_with('N');
    let mut last = None;
    // Namespaces and the name itself are each a length and that many bytes.
    loop {
        rest = rest.trim_start_matches(['N', 'L']);
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        let Ok(length) = rest[..digits].parse::<usize>() else { break };
        last = Some((&kernel[..kernel.len() - rest.len()], length, &rest[digits..]));
        match rest.get(digits + length..) {
            Some(after) if is_nested => rest = after,
            _ => break,
        }
    }
    match last {
        Some((before, length, from_name)) => {
            format!("{before}{}{STUB}{from_name}", length + STUB.len())
        }
        None => format!("{STUB}{kernel}"),
    }
}

#[cfg(test)]
mod tests {
    use super::{ptx_identifier, stub_name};

    #[test]
    fn a_stub_is_named_after_its_kernel() {
        for (kernel, stub) in [
            ("_Z4axpyfPfS_", "_Z19__device_stub__axpyfPfS_"),
            ("_Z1k5Table", "_Z16__device_stub__k5Table"),
            ("_ZN1kL1kEPi", "_ZN1kL16__device_stub__kEPi"),
            ("_ZN12_GLOBAL__N_14fillIiEEvPT_", "_ZN12_GLOBAL__N_119__device_stub__fillIiEEvPT_"),
            ("entry", "__device_stub__entry"),
        ] {
            assert_eq!(stub_name(kernel), stub);
        }
    }

    #[test]
    fn other_scripts_become_ptx_identifiers() {
        assert_eq!(ptx_identifier("_Z3aπv.1"), "_Z3a_$3c0_v_$2e_1");
    }
}
