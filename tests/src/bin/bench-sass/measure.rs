//! What is counted in a kernel's machine code.

use std::collections::BTreeMap;

use crate::listing::{Instruction, Kernel};

/// Compilers unroll differently, so a loop's size is divided by its work: the first of these kinds
/// that both compilers' loops have. An access counts by its width.
const WORK: &[&[&str]] = &[
    &["HMMA", "IMMA", "DMMA", "BMMA", "HGMMA", "IGMMA", "QGMMA"],
    &["IDP"],
    &["LDG", "LDGSTS", "LD", "LDS", "STG", "ST", "STS", "RED", "REDG", "ATOMG", "ATOMS", "ATOM"],
    &["MUFU"],
    &["FFMA", "FMUL", "FADD", "DFMA", "DMUL", "DADD"],
    &["SHFL"],
];

#[rustfmt::skip]
const ACCESSES: &[&str] = &[
    "LD", "ST", "ATOM", "LDG", "STG", "ATOMG", "RED", "REDG", "LDGSTS", "LDS", "STS", "ATOMS",
    "LDSM", "STSM", "LDL", "STL",
];

impl Instruction {
    fn base(&self) -> &str {
        self.opcode.split('.').next().unwrap_or_default()
    }

    fn access_bits(&self) -> usize {
        let width = |part: &str| part.trim_start_matches(['U', 'S']).parse().ok();
        let stated = self.opcode.split('.').skip(1).find_map(width);
        stated.filter(|_| self.base() != "LDSM" && self.base() != "STSM").unwrap_or(32)
    }

    fn work(&self, kinds: &[&str]) -> f64 {
        match self.base() {
            base if !kinds.contains(&base) => 0.0,
            base if ACCESSES.contains(&base) => self.access_bits() as f64 / 32.0,
            _ => 1.0,
        }
    }
}

fn size(code: &[Instruction]) -> f64 {
    code.iter().filter(|instruction| instruction.opcode != "NOP").count() as f64
}

impl Kernel {
    /// The code up to the last exit, which leaves out rare slow paths.
    fn body(&self) -> &[Instruction] {
        let last = self.code.iter().rposition(|instruction| instruction.opcode == "EXIT");
        &self.code[..last.map_or(self.code.len(), |last| last + 1)]
    }

    pub fn size(&self) -> f64 {
        size(self.body())
    }

    /// The loops that do such work, and hold no other loop that does.
    fn inner_loops(&self, work: impl Fn(&Instruction) -> f64) -> Vec<(&[Instruction], f64)> {
        let body = self.body();
        let mut loops = Vec::new();
        let mut latest_start = None;
        for (end, branch) in body.iter().enumerate() {
            let Some(start) = branch.target.filter(|&start| start <= end) else { continue };
            let done: f64 = body[start..=end].iter().map(&work).sum();
            if done > 0.0 && latest_start < Some(start) {
                loops.push((&body[start..=end], done));
                latest_start = Some(start);
            }
        }
        loops
    }

    /// The instructions for each unit of work, in the inner loop that does the most.
    fn loop_cost(&self, work: impl Fn(&Instruction) -> f64) -> Option<f64> {
        let loops = self.inner_loops(work).into_iter();
        let (code, done) = loops.max_by(|one, other| one.1.total_cmp(&other.1))?;
        Some(size(code) / done)
    }

    /// The loads, stores and atomics, by state space and width. `.CONSTANT` is a read-only load.
    pub fn accesses(&self) -> BTreeMap<String, usize> {
        let mut counts = BTreeMap::new();
        for access in self.code.iter().filter(|it| ACCESSES.contains(&it.base())) {
            let read_only = if access.opcode.contains("CONSTANT") { ".CONSTANT" } else { "" };
            let kind = format!("{}.{}{read_only}", access.base(), access.access_bits());
            *counts.entry(kind).or_default() += 1;
        }
        counts
    }
}

/// Each kernel's cost in its hot loop, for each of the given instructions or else of [`WORK`].
pub fn loop_costs([ours, theirs]: [&Kernel; 2], opcode: Option<&str>) -> Option<[f64; 2]> {
    let both =
        |work: &dyn Fn(&Instruction) -> f64| Some([ours.loop_cost(work)?, theirs.loop_cost(work)?]);
    match opcode {
        Some(opcode) => both(&|it| f64::from(it.opcode.starts_with(opcode))),
        None => WORK.iter().find_map(|kinds| both(&|it| it.work(kinds))),
    }
}
