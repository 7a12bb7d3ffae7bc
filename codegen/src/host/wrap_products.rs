//! Lets signed products overflow in host code, as they do in practice under GCC.
//!
//! Reference code for hashes and random numbers often overflows, and LLVM would then compute in 64
//! bits. Products in a subscript keep their promise not to, which loops need to be optimised.

use inkwell::values::InstructionOpcode::{Add, GetElementPtr, Mul, SExt, Shl, Sub};

use crate::llvm::Value;
use crate::unit::{Outcome, Unit};

pub fn run<'ctx>(_: &Unit<'ctx>, function: Value<'ctx>) -> Outcome {
    for product in
        function.instructions().into_iter().filter(|value| value.is(Mul) || value.is(Shl))
    {
        if !is_in_subscript(product) {
            product.allow_signed_wrap();
        }
    }
    Ok(())
}

/// Before optimisation an expression is a tree, so each of its values has one user.
fn is_in_subscript(value: Value) -> bool {
    let is_arithmetic =
        |user: &Value| [Add, Sub, Mul, Shl, SExt].into_iter().any(|opcode| user.is(opcode));
    let mut enclosing = std::iter::successors(Some(value), |inner| inner.users().first().copied());
    enclosing.find(|user| !is_arithmetic(user)).is_some_and(|user| user.is(GetElementPtr))
}
