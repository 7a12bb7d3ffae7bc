//! What an atomic or a reduction makes of two values.

use cleave_ptx::ir::{AtomicOp, Narrow, Type, mbarrier};

use super::rounding;
use crate::lanes::{Canonical, Value};

/// The value that replaces `old`. All values are zero-extended.
#[inline(always)]
pub fn combine(operator: AtomicOp, ty: Type, old: u64, [arg, replacement]: [u64; 2]) -> u64 {
    let is_less = |a: u64, b: u64| match ty {
        Type::S32 => (a as i32) < b as i32,
        Type::S64 => (a as i64) < b as i64,
        _ => a < b,
    };
    match (operator, ty) {
        (AtomicOp::Add, Type::F32) => (f32::from_raw(old) + f32::from_raw(arg)).canonical().raw(),
        (AtomicOp::Add, Type::F64) => (f64::from_raw(old) + f64::from_raw(arg)).canonical().raw(),
        (AtomicOp::Add, _) => old.wrapping_add(arg) & ty.class().ones(),
        (AtomicOp::Min, _) if is_less(arg, old) => arg,
        (AtomicOp::Max, _) if is_less(old, arg) => arg,
        (AtomicOp::And, _) => old & arg,
        (AtomicOp::Or, _) => old | arg,
        (AtomicOp::Xor, _) => old ^ arg,
        (AtomicOp::Increment, _) if old >= arg => 0,
        (AtomicOp::Increment, _) => old + 1,
        (AtomicOp::Decrement, _) if old == 0 || old > arg => arg,
        (AtomicOp::Decrement, _) => old - 1,
        (AtomicOp::Exchange, _) => arg,
        (AtomicOp::CompareExchange, _) if old == arg => replacement,
        (AtomicOp::Min | AtomicOp::Max | AtomicOp::CompareExchange, _) => old,
        (AtomicOp::AddHalves(format), _) => combine_halves(format, old, arg, |a, b| a + b),
        (AtomicOp::MinHalves(format), _) => {
            combine_halves(format, old, arg, |a, b| -greater(-a, -b))
        }
        (AtomicOp::MaxHalves(format), _) => combine_halves(format, old, arg, greater),
        (AtomicOp::Arrive, _) => mbarrier::settle(old.wrapping_add(arg)),
    }
}

fn combine_halves(format: Narrow, old: u64, arg: u64, combine: fn(f32, f32) -> f32) -> u64 {
    let half = |shift: u32| {
        let [a, b] = [old, arg].map(|pair| rounding::widen(format, (pair >> shift) as u16));
        u64::from(rounding::narrow(format, combine(a, b))) << shift
    };
    half(0) | half(16)
}

/// Like `f32::max`, but +0 is greater than -0.
fn greater(a: f32, b: f32) -> f32 {
    if a == b { f32::from_bits(a.to_bits() & b.to_bits()) } else { a.max(b) }
}
