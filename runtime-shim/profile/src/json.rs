//! The profile as its file has it.

use cleave_vm::readable;
use serde_json::{Map, Value, json};

use crate::Card;
use crate::counts::{Counts, KernelProfile, NAMES};

pub fn describe(kernels: &[KernelProfile], card: &Card) -> Value {
    let kernels = Vec::from_iter(kernels.iter().map(|kernel| describe_kernel(kernel, card)));
    json!({"card": {"name": card.name, "bytes_per_second": card.bytes_per_second}, "kernels": kernels})
}

fn describe_kernel(kernel: &KernelProfile, card: &Card) -> Value {
    let model = card.model(kernel);
    let lines = kernel.lines.iter().map(|((file, line), counts)| {
        let mut fields = by_name(counts);
        fields.extend([("file".into(), json!(**file)), ("line".into(), json!(line))]);
        fields
    });
    json!({
        "name": readable(&kernel.symbol),
        "symbol": kernel.symbol,
        "launches": kernel.launches,
        "blocks": kernel.blocks,
        "counted_blocks": kernel.watched_blocks,
        "threads": kernel.threads,
        "registers": kernel.registers,
        "shared_bytes": kernel.shared_bytes,
        "occupancy": {"percent": model.occupancy.percent, "limit": model.occupancy.limit},
        "model": {
            "operations": model.operations,
            "bytes": model.bytes,
            "peak_operations_per_second": model.peak,
            "seconds": model.seconds,
            "bound": model.bound,
        },
        "total": by_name(&kernel.total()),
        "lines": Vec::from_iter(lines),
    })
}

fn by_name(counts: &Counts) -> Map<String, Value> {
    NAMES
        .into_iter()
        .zip(counts.0)
        .map(|(name, count)| (name.into(), json!(count.round() as u64)))
        .collect()
}
