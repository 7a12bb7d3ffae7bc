//! Reads what `cuobjdump -sass -res-usage` prints.

use std::collections::{BTreeMap, BTreeSet};

pub type Kernels = BTreeMap<String, Kernel>;

#[derive(Default)]
pub struct Kernel {
    pub registers: u32,
    /// Spills and local arrays.
    pub stack_bytes: u32,
    code: Vec<Instruction>,
}

struct Instruction {
    opcode: String,
    /// The index that a branch goes to.
    target: Option<usize>,
}

const INSTRUCTION_BYTES: usize = 16;

pub fn parse(text: &str) -> Kernels {
    let (mut kernels, mut name) = (Kernels::new(), "");
    for line in text.lines().map(str::trim) {
        if let Some(rest) = line.strip_prefix("Function") {
            name = rest.trim_matches([' ', ':']);
        } else if line.starts_with("REG:") {
            let field = |key| {
                line.split(' ').find_map(|field| field.strip_prefix(key)?.parse().ok()).unwrap_or(0)
            };
            let kernel = kernels.entry(name.to_owned()).or_default();
            (kernel.registers, kernel.stack_bytes) = (field("REG:"), field("STACK:"));
        } else if let Some(instruction) = instruction(line) {
            kernels.entry(name.to_owned()).or_default().code.push(instruction);
        }
    }
    kernels
}

/// Reads `/*0040*/ @P0 BRA 0x120 ; /* encoding */`.
fn instruction(line: &str) -> Option<Instruction> {
    let text = line.strip_prefix("/*")?.split_once("*/")?.1.split_once(';')?.0;
    let mut words = text.split_whitespace().filter(|word| !word.starts_with('@'));
    let opcode = words.next()?.to_owned();
    let address = words.next_back().filter(|_| opcode.starts_with("BRA"));
    let address = address.and_then(|word| usize::from_str_radix(word.strip_prefix("0x")?, 16).ok());
    Some(Instruction { opcode, target: address.map(|address| address / INSTRUCTION_BYTES) })
}

impl Kernel {
    /// With an opcode, the instructions for each of those in the innermost loop that has the most of
    /// them. Without, the instructions up to the last exit, which leaves out rare slow paths.
    pub fn cost(&self, loop_opcode: Option<&str>) -> Option<f64> {
        let body = &self.code
            [..=self.code.iter().rposition(|instruction| instruction.opcode == "EXIT")?];
        let size = |code: &[Instruction]| {
            code.iter().filter(|instruction| instruction.opcode != "NOP").count() as f64
        };
        let Some(opcode) = loop_opcode else { return Some(size(body)) };
        let count = |code: &[Instruction]| {
            code.iter().filter(|instruction| instruction.opcode.starts_with(opcode)).count()
        };
        let loops: Vec<_> = (0..body.len())
            .filter_map(|end| Some(body[end].target.filter(|&start| start <= end)?..end + 1))
            .filter(|range| count(&body[range.clone()]) > 0)
            .collect();
        let innermost = loops.iter().filter(|outer| {
            !loops.iter().any(|inner| {
                inner != *outer && outer.start <= inner.start && inner.end <= outer.end
            })
        });
        let hot = innermost.map(|range| &body[range.clone()]).max_by_key(|code| count(code))?;
        Some(size(hot) / count(hot) as f64)
    }

    /// The state spaces and widths of the loads and stores. `.CONSTANT` is a read-only load.
    pub fn access_kinds(&self) -> String {
        let kinds = self.code.iter().filter_map(|instruction| {
            let mut parts = instruction.opcode.split('.');
            let base = parts.next().filter(|base| {
                ["LD", "ST", "LDG", "STG", "LDS", "STS", "LDL", "STL"].contains(base)
            })?;
            let notable = parts
                .filter(|part| ["U8", "S8", "U16", "S16", "64", "128", "CONSTANT"].contains(part));
            Some([base].into_iter().chain(notable).collect::<Vec<_>>().join("."))
        });
        Vec::from_iter(kinds.collect::<BTreeSet<_>>()).join(" ")
    }
}
