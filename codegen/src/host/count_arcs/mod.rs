//! Under `--coverage`, counts host code as GCC does, so that GCC's own library and tools serve.
//!
//! Each arc of a function's flow graph has a counter, and the graph is written down in *notes*. A call
//! ends a node of the graph, because it may not return.

mod notes;
mod register;

use std::collections::HashMap;

use indexmap::IndexSet;
use inkwell::basic_block::BasicBlock;
use inkwell::module::Linkage;
use inkwell::values::InstructionOpcode::{Call, Invoke, LandingPad, Phi, Resume, Return};
use inkwell::{AtomicOrdering, AtomicRMWBinOp};

use super::build_stubs::STUB_OF;
use crate::diagnostic::Failure;
use crate::llvm::Value;
use crate::unit::{Outcome, Unit};
use notes::{Arc, EXIT, Graph, Node};

pub fn run(unit: &mut Unit) -> Outcome {
    let gcov = unit.options.gcov.as_ref().expect("it is the phase's condition");
    let (mut graphs, mut counters) = (Vec::new(), Vec::new());
    for function in unit.defined_functions() {
        let is_emitted = function.global().get_linkage() != Linkage::AvailableExternally;
        let is_measured = is_emitted && function.property(STUB_OF).is_none();
        if let Some(start) = function.counted_line(unit.options).filter(|_| is_measured) {
            let (nodes, places) = survey(unit, function);
            counters.push(instrument(unit, &places)?);
            graphs.push(Graph { name: function.name(), start, nodes });
        }
    }
    let (notes, stamp) = notes::write(gcov, &graphs);
    register::run(unit, gcov, stamp, &counters)?;
    unit.notes = Some(notes);
    Ok(())
}

/// Where an arc is counted.
#[derive(Clone, Copy)]
enum Place<'ctx> {
    Before(Value<'ctx>),
    Edge { from: BasicBlock<'ctx>, to: BasicBlock<'ctx> },
}

fn may_not_return(instruction: Value) -> bool {
    instruction.is(Call) && !instruction.callee().is_some_and(Value::is_intrinsic)
}

/// Returns the nodes, and the place of each of their arcs in order.
fn survey<'ctx>(unit: &Unit, function: Value<'ctx>) -> (Vec<Node>, Vec<Place<'ctx>>) {
    let instructions = function.instructions();
    let is_same_node =
        |one: &Value, next: &Value| !may_not_return(*one) && one.block() == next.block();
    let runs = Vec::from_iter(instructions.chunk_by(is_same_node));
    let mut first_nodes = HashMap::new();
    for (number, run) in (EXIT + 1..).zip(&runs) {
        first_nodes.entry(run[0].block()).or_insert(number);
    }

    let entry = Node { arcs: vec![Arc { to: EXIT + 1, is_plain: true }], ..Node::default() };
    let (mut nodes, mut places) = (vec![entry, Node::default()], vec![Place::Before(runs[0][0])]);
    for (index, run) in runs.iter().enumerate() {
        let (last, number) = (run[run.len() - 1], nodes.len() as u32);
        let lines = run.iter().filter_map(|it| it.counted_line(unit.options));
        let mut node = Node { lines: lines.collect(), ..Node::default() };
        let mut add = |to, is_plain, place| {
            node.arcs.push(Arc { to, is_plain });
            places.push(place);
        };
        if may_not_return(last) {
            add(number + 1, true, Place::Before(runs[index + 1][0]));
        } else if last.is(Return) || last.is(Resume) {
            add(EXIT, false, Place::Before(last));
        } else {
            for (rank, to) in IndexSet::<_>::from_iter(last.successors()).into_iter().enumerate() {
                add(first_nodes[&to], rank == 0, Place::Edge { from: last.block(), to });
            }
        }
        node.may_leave = may_not_return(last) || last.is(Invoke) || node.arcs.is_empty();
        nodes.push(node);
    }
    (nodes, places)
}

/// Returns the array of counters, and its length.
fn instrument<'ctx>(
    unit: &Unit<'ctx>,
    places: &[Place<'ctx>],
) -> Result<(Value<'ctx>, u32), Failure> {
    let (emitter, length) = (unit.emitter(), places.len() as u32);
    let word = emitter.context.i64_type();
    let zeros = Value::of(word.array_type(length).const_zero());
    let counters = emitter.variable("__gcov_arcs", zeros, Linkage::Private);
    let count = |before, offset| {
        let emitter = unit.before(before);
        let (address, one) =
            (emitter.offset(counters, offset)?.pointer(), word.const_int(1, false));
        emitter.builder.build_atomicrmw(
            AtomicRMWBinOp::Add,
            address,
            one,
            AtomicOrdering::Monotonic,
        )
    };

    let mut edges = indexmap::IndexMap::<_, HashMap<_, _>>::new();
    for (index, place) in (0..).zip(places) {
        match *place {
            Place::Before(instruction) => _ = count(instruction, emitter.i64(8 * index))?,
            Place::Edge { from, to } => _ = edges.entry(to).or_default().insert(from, 8 * index),
        }
    }
    // A phi tells which edge was taken, so that none has to be split.
    for (block, offsets) in edges {
        let mut instructions = block.get_instructions().map(Value::of).peekable();
        let top = *instructions.peek().expect("a block has a terminator");
        let body = instructions.find(|it| !it.is(Phi) && !it.is(LandingPad));
        let offset = unit.before(top).builder.build_phi(word, "arc")?;
        for branch in Value::of_block(block).users().into_iter().filter(|it| it.is_instruction()) {
            let from = branch.block();
            offset.add_incoming(&[(&word.const_int(offsets[&from], false), from)]);
        }
        count(body.expect("a block has a terminator"), Value::of(offset))?;
    }
    Ok((counters, length))
}
