//! The profile as a person reads it: each kernel's bound, and the lines that are worth changing.

use std::path::Path;

use cleave_vm::readable;

use crate::Card;
use crate::counts::Count::*;
use crate::counts::{Counts, KernelProfile};

const MOST_KERNELS: usize = 12;
const MOST_LINES: usize = 3;
const LONGEST_NAME: usize = 100;
/// A line is named if this share of its own work is waste, and that is this share of the kernel's work.
const OF_LINE: f64 = 0.3;
const OF_KERNEL: f64 = 0.05;

pub fn write(kernels: &[KernelProfile], card: &Card) -> String {
    let mut text =
        format!("the profile, slowest launch first, with times from a model of the {}", card.name);
    for kernel in kernels.iter().take(MOST_KERNELS) {
        let (model, name) = (card.model(kernel), readable(&kernel.symbol));
        text += &format!(
            "\n  {name:.LONGEST_NAME$}: {:.3} µs, bound by {}; {:.2} operations a byte; occupancy {}%",
            model.seconds * 1e6,
            model.bound,
            model.operations / model.bytes.max(1.0),
            model.occupancy.percent
        );
        if model.occupancy.percent < 100 {
            text += &format!(", limited by {}", model.occupancy.limit);
        }
        let total = kernel.total();
        let mut found = Vec::from_iter(
            kernel
                .lines
                .iter()
                .flat_map(|(line, counts)| advise(counts, &total).map(move |it| (it, line))),
        );
        found.sort_by(|a, b| b.0.0.total_cmp(&a.0.0));
        for ((_, advice), (file, line)) in found.into_iter().take(MOST_LINES) {
            let file = Path::new(&**file).file_name().unwrap_or_default().display();
            text += &match line {
                0 => format!("\n    {advice} (to see the line, compile with -lineinfo)"),
                _ => format!("\n    {file}:{line}: {advice}"),
            };
        }
    }
    match kernels.len().checked_sub(MOST_KERNELS) {
        Some(more @ 1..) => text + &format!("\n  and {more} more in the file"),
        _ => text,
    }
}

/// Each with the share of the kernel's work of that kind that it would save.
fn advise(line: &Counts, kernel: &Counts) -> impl Iterator<Item = (f64, String)> {
    let per_request = |count, requests| line.get(count) / line.get(requests);
    let uncoalesced = |noun: &str| {
        let wasted = per_request(WastedReadSectors, GlobalRequests)
            + per_request(WastedWrittenSectors, GlobalRequests);
        let sectors = per_request(GlobalSectors, GlobalRequests);
        format!(
            "uncoalesced {noun}, {sectors:.1} sectors a request where {:.1} would do; give neighbouring threads neighbouring addresses",
            sectors - wasted
        )
    };
    let wavefronts = per_request(SharedWavefronts, SharedRequests);
    let conflicts = format!(
        "bank conflicts, {wavefronts:.1} wavefronts a request where {:.1} would do; pad the rows, or change the stride, so that a warp's words lie in different banks",
        wavefronts - per_request(BankConflicts, SharedRequests)
    );
    let divergence = format!(
        "{:.0}% of the branches diverge; make the condition the same for each 32 neighbouring threads",
        100.0 * per_request(DivergentBranches, Branches)
    );
    let kinds = [
        (WastedReadSectors, GlobalSectors, uncoalesced("load")),
        (WastedWrittenSectors, GlobalSectors, uncoalesced("store")),
        (BankConflicts, SharedWavefronts, conflicts),
        (DivergentBranches, Branches, divergence),
    ];
    kinds.into_iter().filter_map(move |(waste, work, advice)| {
        let [of_line, of_kernel] = [line, kernel].map(|it| line.get(waste) / it.get(work));
        (of_line >= OF_LINE && of_kernel >= OF_KERNEL).then_some((of_kernel, advice))
    })
}
