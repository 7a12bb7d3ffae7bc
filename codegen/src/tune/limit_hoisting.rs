//! Keeps LLVM from hoisting out of a large loop that holds another one.
//!
//! All that is hoisted holds a register throughout the inner loop, where registers are scarcest, and
//! saves little, because the time goes to the inner loop. ptxas still hoists what it has room for.

use std::collections::HashSet;

use crate::analysis::loops;
use crate::llvm::Value;
use crate::unit::{Outcome, Unit};

const FEWEST_INSTRUCTIONS: usize = 200;
const HINT: &str = "llvm.licm.disable";

pub fn run<'ctx>(_: &Unit<'ctx>, function: Value<'ctx>) -> Outcome {
    let all = loops::loops(function);
    let lasting = all.iter().filter(|each| !each.will_be_unrolled());
    let heads: HashSet<_> = lasting.map(|each| each.head).collect();
    for candidate in all.iter().filter(|each| !each.will_be_unrolled()) {
        let Some(blocks) = candidate.blocks(usize::MAX) else { continue };
        let is_large = || {
            blocks.iter().flat_map(|it| it.get_instructions()).nth(FEWEST_INSTRUCTIONS).is_some()
        };
        if blocks.intersection(&heads).count() > 1 && is_large() {
            candidate.latch.add_loop_hint(HINT, None);
        }
    }
    Ok(())
}
