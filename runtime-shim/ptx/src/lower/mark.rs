//! Chooses the marks that the module's options ask for.

use super::Instr;
use crate::Options;
use crate::ir::{Mark, Pipeline, WARP_SIZE, Work};
use crate::scalar::Scalar;
use crate::syntax::Operand as Syntax;

/// Under `-G` the compiler moves a mark's argument into a register of this name, which nothing reads.
const OF_DEBUGGER: [(&str, Mark); 4] = [
    ("cleave_enter", Mark::Enter),
    ("cleave_variable", Mark::Variable),
    ("cleave_site", Mark::Site),
    ("cleave_leave", Mark::Leave),
];

/// A mark, and its argument with its type. Without one, the argument is 1.
type Marked<'a> = (Mark, Option<(&'a Syntax<'a>, Scalar)>);

pub fn before<'a>(
    options: Options,
    instr: &Instr<'a>,
    guard: Option<&'a Syntax<'a>>,
) -> Option<Marked<'a>> {
    Some(match (instr.opcode(), instr.all_operands()) {
        ("mov", [Syntax::Name("cleave_line"), value]) => (Mark::Line, Some((value, Scalar::U64))),
        ("mov", [Syntax::Name(name), value]) if name.starts_with("cleave_") => {
            let &(_, mark) = OF_DEBUGGER.iter().find(|it| options.marks_lines && it.0 == *name)?;
            (mark, Some((value, Scalar::U64)))
        }
        // A GPU reads parameters where they are used, and has no instruction for it.
        _ if !options.marks_instructions || instr.has("param") => return None,
        ("brx", [index, ..]) => (Mark::Instruction(Work::Branch), Some((index, Scalar::U32))),
        ("bra", _) if guard.is_none() => return None,
        _ => (Mark::Instruction(work_of(instr)), guard.map(|guard| (guard, Scalar::PRED))),
    })
}

fn work_of(instr: &Instr) -> Work {
    let operations = match instr.opcode() {
        "bra" => return Work::Branch,
        "add" | "sub" | "mul" => 1,
        "fma" | "mad" => 2,
        "mma" => return product(instr, 1),
        "wmma" if instr.has("mma") => return product(instr, 1),
        "wgmma" => return product(instr, 4),
        _ => return Work::Other,
    };
    let types = [
        ("f32", Pipeline::Single, 1),
        ("f64", Pipeline::Double, 1),
        ("f16", Pipeline::Half, 1),
        ("bf16", Pipeline::Half, 1),
        ("f16x2", Pipeline::Half, 2),
        ("bf16x2", Pipeline::Half, 2),
    ];
    let found = types.into_iter().find(|it| instr.has(it.0));
    found.map_or(Work::Other, |(_, pipeline, parts)| Work::Arithmetic(pipeline, operations * parts))
}

fn product(instr: &Instr, warps: u32) -> Work {
    let volume = instr.clone().take_with(|shape| {
        let mut sides = shape.strip_prefix('m')?.split(['n', 'k']);
        sides.try_fold(1u32, |volume, side| volume.checked_mul(side.parse().ok()?))
    });
    volume.map_or(Work::Other, |it| {
        Work::Arithmetic(Pipeline::Tensor, it / warps / WARP_SIZE as u32 * 2)
    })
}
