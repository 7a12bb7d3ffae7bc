//! What is counted in a kernel's machine code.

use std::collections::BTreeMap;

use crate::listing::{Instruction, Kernel};

/// What the source asks for, and no compiler can leave out. An access counts by its width.
#[rustfmt::skip]
const WORK: [&[&str]; 8] = [
    &["HMMA", "IMMA", "DMMA", "BMMA", "HGMMA", "IGMMA", "QGMMA", "IDP"],
    &["FFMA", "FMUL", "FADD", "FMNMX", "DFMA", "DMUL", "DADD"],
    &["LDG", "LD", "LDGSTS"],
    &["STG", "ST", "RED", "REDG", "ATOMG", "ATOM"],
    &["LDS", "LDSM"],
    &["STS", "STSM", "ATOMS"],
    &["MUFU"],
    &["SHFL", "BAR"],
];

/// Two loops are taken for the same one if their shares of those differ by no more in all.
const MOST_DIFFERENCE: f64 = 0.3;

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

    /// Rare paths are placed at the end and branch back too, but only a loop's head is on every path
    /// to the branch.
    fn dominates(&self, head: usize, branch: usize) -> bool {
        let (mut pending, mut seen) = (vec![0], vec![false; self.code.len()]);
        seen[head] = true;
        while let Some(at) = pending.pop() {
            if seen.get(at) == Some(&false) {
                seen[at] = true;
                pending.extend(self.code[at].target);
                pending.extend(self.code[at].goes_on.then_some(at + 1));
            }
        }
        head == branch || !seen[branch]
    }

    /// The loops that do such work and hold no other loop that does, with the most work first.
    fn inner_loops(&self, work: impl Fn(&Instruction) -> f64) -> Vec<Loop<'_>> {
        let body = self.body();
        let mut loops = Vec::new();
        let mut latest_start = None;
        for (end, branch) in body.iter().enumerate() {
            let Some(start) = branch.target.filter(|&start| start <= end) else { continue };
            let code = &body[start..=end];
            let work = code.iter().map(&work).sum();
            if work > 0.0 && latest_start < Some(start) && self.dominates(start, end) {
                loops.push(Loop { code, work });
                latest_start = Some(start);
            }
        }
        loops.sort_by(|one, other| other.work.total_cmp(&one.work));
        loops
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

struct Loop<'a> {
    code: &'a [Instruction],
    work: f64,
}

impl Loop<'_> {
    fn cost(&self) -> f64 {
        size(self.code) / self.work
    }

    fn resembles(&self, other: &Loop) -> bool {
        let share = |of: &Loop, kind| of.code.iter().map(|it| it.work(kind)).sum::<f64>() / of.work;
        let differences = WORK.iter().map(|kind| (share(self, kind) - share(other, kind)).abs());
        differences.sum::<f64>() <= MOST_DIFFERENCE
    }
}

/// Compilers unroll differently, so this is each kernel's instructions for a unit of work: for each
/// of the given opcodes in its hot loop, or else for [`WORK`] over the loops that both kernels have.
pub fn loop_costs(both: [&Kernel; 2], opcode: Option<&str>) -> Option<[f64; 2]> {
    if let Some(opcode) = opcode {
        let loops = both.map(|it| it.inner_loops(|it| f64::from(it.opcode.starts_with(opcode))));
        return Some([loops[0].first()?.cost(), loops[1].first()?.cost()]);
    }
    let [mut ours, theirs] =
        both.map(|it| it.inner_loops(|it| WORK.iter().map(|kind| it.work(kind)).sum()));
    let (mut sums, mut total) = ([0.0; 2], 0.0);
    for their in theirs {
        if let Some(index) = ours.iter().position(|our| our.resembles(&their)) {
            let our = ours.remove(index);
            let weight = our.work.min(their.work);
            sums = [sums[0] + weight * our.cost(), sums[1] + weight * their.cost()];
            total += weight;
        }
    }
    (total > 0.0).then(|| sums.map(|sum| sum / total))
}
