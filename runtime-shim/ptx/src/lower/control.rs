//! Branches, calls and the ways out of a function.

use super::symbols::Symbol;
use super::{Body, Builder, Failure, Instr, Lowered, Passed, Transfer, invalid};
use crate::ir::{
    Access, BlockId, Class, Condition, FunctionId, Intrinsic, Op, Operand, Order, Space,
    Terminator, Trap, Type, window,
};
use crate::scalar::Scalar;
use crate::syntax::Operand as Syntax;

/// What the names of the device runtime's functions start with.
const DEVICE_RUNTIME: &str = "__cudaCDP2";

/// The functions that the device provides, with the classes of their results and parameters.
const INTRINSICS: [(&str, Intrinsic, &[Class], &[Class]); 4] = [
    ("vprintf", Intrinsic::Print, &[Class::B32], &[Class::B64, Class::B64]),
    ("malloc", Intrinsic::Allocate, &[Class::B64], &[Class::B64]),
    ("free", Intrinsic::Free, &[], &[Class::B64]),
    (
        "__assertfail",
        Intrinsic::FailAssertion,
        &[],
        &[Class::B64, Class::B64, Class::B32, Class::B64],
    ),
];

fn label(b: &Builder, name: &str) -> Lowered<BlockId> {
    b.scopes.label(name).map_or_else(|| invalid(format!("no label `{name}`")), Ok)
}

pub fn branch(b: &mut Builder, instr: &mut Instr) -> Lowered {
    instr.take("uni");
    let [Syntax::Name(name)] = instr.operands()? else { return invalid("expected a label") };
    b.end(Terminator::Jump(label(b, name)?));
    Ok(())
}

pub fn indexed_branch(b: &mut Builder, instr: &mut Instr) -> Lowered {
    instr.require(&[("idx", ())])?;
    instr.take("uni");
    let [index, Syntax::Name(table)] = instr.operands()? else {
        return invalid("expected a table");
    };
    let Symbol::BranchTargets(labels) = b.symbol(table)? else {
        return invalid("expected a table");
    };
    let targets = labels.iter().map(|name| label(b, name)).collect::<Lowered<Vec<_>>>()?;
    let index = b.read(index, Scalar::U32)?;
    search(b, index, 0, &targets);
    Ok(())
}

/// Jumps to `targets[index - first]` by binary search.
fn search(b: &mut Builder, index: Operand, first: usize, targets: &[BlockId]) {
    match targets {
        [] => b.end(Terminator::Trap(Trap::InvalidTarget)),
        [only] => b.end(Terminator::Jump(*only)),
        _ => {
            let (low, high) = targets.split_at(targets.len() / 2);
            let middle = first + low.len();
            let condition = b.compare(Condition::LT, Type::U32, index, Operand::Imm(middle as u64));
            when(b, condition, |b| search(b, index, first, low));
            search(b, index, middle, high);
        }
    }
}

/// Branches to what `emit` makes, which must end its block; other lanes go on from here.
fn when(b: &mut Builder, condition: Operand, emit: impl FnOnce(&mut Builder)) {
    let (then, otherwise) = (b.new_block(), b.new_block());
    b.end_and_continue(Terminator::Branch { condition, then, otherwise }, then);
    emit(b);
    b.end_and_continue(Terminator::Exit, otherwise);
}

pub fn leave(b: &mut Builder, instr: &mut Instr) -> Lowered {
    instr.take("uni");
    match instr.opcode() {
        "ret" => b.end_function(),
        "exit" => b.end(Terminator::Exit),
        _ => b.end(Terminator::Trap(Trap::Explicit)),
    }
    Ok(())
}

pub fn sleep(b: &mut Builder, instr: &mut Instr) -> Lowered {
    instr.require(&[("u32", ())])?;
    let args = vec![b.read(instr.operand(0)?, Scalar::U32)?];
    b.intrinsic(Intrinsic::Sleep, &[], args);
    Ok(())
}

/// A dependent grid starts only when the one before it has finished, so neither has anything to do.
pub fn order_grids(b: &mut Builder, instr: &mut Instr) -> Lowered {
    if instr.require(&[("wait", true), ("launch_dependents", false)])? {
        b.intrinsic(Intrinsic::AwaitGrid, &[], Vec::new());
    }
    Ok(())
}

/// The frame offsets and sizes of a call's results, then of its arguments.
struct Site {
    variables: Vec<(u32, u32)>,
    results: usize,
}

pub fn call(b: &mut Builder, instr: &mut Instr) -> Lowered {
    instr.take("uni");
    let (results, rest) = leading_list(instr.all_operands());
    let [target @ Syntax::Name(name), rest @ ..] = rest else {
        return invalid("expected a callee");
    };
    let mut site = Site { variables: Vec::new(), results: results.len() };
    for operand in results.iter().chain(leading_list(rest).0) {
        let Syntax::Name(name) = operand else { return Err(Failure::Unsupported) };
        let Symbol::InFrame { offset, size } = b.symbol(name)? else {
            return Err(Failure::Unsupported);
        };
        site.variables.push((offset, size));
    }
    if let Some(intrinsic) = INTRINSICS.iter().find(|intrinsic| intrinsic.0 == *name) {
        return call_service(b, intrinsic, &site);
    }
    if let ("cudaGraphSetConditional", &[(handle, 8), (value, 4)]) = (*name, &site.variables[..]) {
        // A handle is the address of its condition.
        let (address, values) =
            (b.load(in_frame(handle, Class::B64), 1)[0], b.load(in_frame(value, Class::B32), 1));
        b.emit(Op::Store {
            values,
            access: Access { order: Order::Relaxed, ..Access::weak(Space::Global, address, 0, 4) },
        });
        return Ok(());
    }
    if let (true, Symbol::Function(callee)) = (name.starts_with(DEVICE_RUNTIME), b.symbol(name)?) {
        return call_runtime(b, callee, &site);
    }

    let next = b.new_block();
    if let Symbol::Function(callee) = b.symbol(name)? {
        let transfer = site.transfer_to(b, callee);
        let transfer =
            transfer.map_or_else(|| invalid("the arguments do not fit the callee"), Ok)?;
        b.end_with_transfer(transfer, Terminator::Jump(next));
    } else {
        let pointer = b.read(target, Scalar::U64)?;
        let fitting = |&callee| Some((window::function(callee), site.transfer_to(b, callee)?));
        let mut callees: Vec<_> = b.module.address_taken().iter().filter_map(fitting).collect();
        callees.sort_by_key(|callee| callee.0);
        call_one_of(b, pointer, callees, next);
    }
    b.end_and_continue(Terminator::Trap(Trap::InvalidTarget), next);
    Ok(())
}

/// Finds the function by binary search. Lanes that point to none go on from here.
fn call_one_of(
    b: &mut Builder,
    pointer: Operand,
    mut callees: Vec<(u64, Transfer)>,
    next: BlockId,
) {
    while callees.len() > 2 {
        let high = callees.split_off(callees.len() / 2);
        let condition = b.compare(Condition::GE, Type::U64, pointer, Operand::Imm(high[0].0));
        when(b, condition, |b| {
            call_one_of(b, pointer, high, next);
            b.end(Terminator::Trap(Trap::InvalidTarget));
        });
    }
    for (address, transfer) in callees {
        let condition = b.compare(Condition::EQ, Type::U64, pointer, Operand::Imm(address));
        when(b, condition, |b| b.end_with_transfer(transfer, Terminator::Jump(next)));
    }
}

fn leading_list<'o, 's>(operands: &'o [Syntax<'s>]) -> (&'o [Syntax<'s>], &'o [Syntax<'s>]) {
    match operands {
        [Syntax::List(items), rest @ ..] => (items, rest),
        _ => (&[], operands),
    }
}

impl Site {
    /// The call to `callee`, if it takes what this site passes.
    fn transfer_to(&self, b: &Builder, callee: FunctionId) -> Option<Transfer> {
        let function = &b.module.functions[callee];
        let parameters = &function.signature.parameters;
        if function.is_kernel
            || (function.results, parameters.len()) != (self.results, self.variables.len())
        {
            return None;
        }
        let passed =
            self.variables.iter().zip(parameters).map(|(&(caller_offset, size), formal)| {
                (size == formal.size).then_some(Passed {
                    caller_offset,
                    callee_offset: formal.offset,
                    size,
                })
            });
        let mut results: Vec<Passed> = passed.collect::<Option<_>>()?;
        let arguments = results.split_off(self.results);
        Some(Transfer::Call { callee, arguments, results })
    }
}

fn in_frame(offset: u32, class: Class) -> Access {
    Access::weak(Space::Local, Operand::Reg(Body::FRAME), offset.into(), class.bits() as u8 / 8)
}

/// Passes a struct as its members, which have eight bytes each where its size allows.
fn call_runtime(b: &mut Builder, callee: FunctionId, site: &Site) -> Lowered {
    const LARGEST: u32 = 32;
    let class = |size: u32| if size.is_multiple_of(8) { Class::B64 } else { Class::B32 };
    let (&[(result, size)], arguments) = site.variables.split_at(site.results) else {
        return invalid("expected one result");
    };
    let mut args = Vec::new();
    for &(offset, size) in arguments {
        for at in (offset..offset + size.min(LARGEST)).step_by(class(size).bits() as usize / 8) {
            args.extend(b.load(in_frame(at, class(size)), 1));
        }
    }
    let values = b.intrinsic(Intrinsic::CallRuntime(callee), &[class(size)], args);
    b.emit(Op::Store { values, access: in_frame(result, class(size)) });
    Ok(())
}

fn call_service(
    b: &mut Builder,
    &(_, intrinsic, results, parameters): &(&str, Intrinsic, &[Class], &[Class]),
    site: &Site,
) -> Lowered {
    let (result_variables, argument_variables) = site.variables.split_at(site.results);
    if argument_variables.len() < parameters.len() {
        return invalid("too few arguments");
    }
    let mut args = Vec::new();
    for (&(offset, _), &class) in argument_variables.iter().zip(parameters) {
        args.extend(b.load(in_frame(offset, class), 1));
    }
    let values = b.intrinsic(intrinsic, results, args);
    for ((&(offset, _), &class), value) in result_variables.iter().zip(results).zip(values) {
        b.emit(Op::Store { values: vec![value], access: in_frame(offset, class) });
    }
    Ok(())
}
