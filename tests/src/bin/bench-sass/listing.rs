//! Reads what `cuobjdump -sass -res-usage` prints.

use std::collections::BTreeMap;

/// By architecture, then by a name that both compilers agree on.
pub type Kernels = BTreeMap<(String, String), Kernel>;

#[derive(Default)]
pub struct Kernel {
    pub registers: u32,
    /// Spills and local arrays.
    pub stack_bytes: u32,
    pub code: Vec<Instruction>,
}

pub struct Instruction {
    pub opcode: String,
    /// The index that a branch goes to.
    pub target: Option<usize>,
    /// Whether the next instruction may follow.
    pub goes_on: bool,
}

const INSTRUCTION_BYTES: usize = 16;

pub fn parse(text: &str) -> Kernels {
    let mut kernels = Kernels::new();
    for part in text.split("Resource usage:").skip(1) {
        let Some((_, rest)) = part.split_once("code for ") else { continue };
        let architecture = rest.split_whitespace().next().unwrap_or_default();
        let (mut unnamed, mut functions) = (Kernel::default(), BTreeMap::<_, Kernel>::new());
        let mut kernel = &mut unnamed;
        for line in part.lines().map(str::trim) {
            if let Some(rest) = line.strip_prefix("Function") {
                kernel = functions.entry(rest.trim_matches([' ', ':'])).or_default();
            } else if line.starts_with("REG:") {
                let field = |key| line.split(' ').find_map(|it| it.strip_prefix(key)?.parse().ok());
                kernel.registers = field("REG:").unwrap_or(0);
                kernel.stack_bytes = field("STACK:").unwrap_or(0);
            } else {
                kernel.code.extend(instruction(line));
            }
        }
        let key = |symbol| (architecture.to_owned(), common_name(symbol));
        kernels.extend(functions.into_iter().map(|(symbol, kernel)| (key(symbol), kernel)));
    }
    kernels
}

/// The compilers spell internal linkage differently: nvcc has a namespace for it.
fn common_name(symbol: &str) -> String {
    let demangle = || cpp_demangle::Symbol::new(symbol).ok()?.demangle().ok();
    let name = demangle().unwrap_or_else(|| symbol.to_owned());
    let mut pieces = name.trim_start_matches("void ").split("_INTERNAL_");
    let first = pieces.next();
    first.into_iter().chain(pieces.filter_map(|it| Some(it.split_once("::")?.1))).collect()
}

/// Reads `/*0040*/ @P0 BRA 0x120 ; /* encoding */`.
fn instruction(line: &str) -> Option<Instruction> {
    let text = line.strip_prefix("/*")?.split_once("*/")?.1.split_once(';')?.0;
    let mut words = text.split_whitespace().filter(|word| !word.starts_with('@'));
    let opcode = words.next()?.to_owned();
    let address = words.next_back().filter(|_| opcode.starts_with("BRA"));
    let address = address.and_then(|word| usize::from_str_radix(word.strip_prefix("0x")?, 16).ok());
    let is_conditional = text.contains(['@', ',']) || opcode.starts_with("BRA.DIV");
    let goes_on = is_conditional || !(opcode.starts_with("BRA") || opcode == "EXIT");
    Some(Instruction { opcode, target: address.map(|it| it / INSTRUCTION_BYTES), goes_on })
}
