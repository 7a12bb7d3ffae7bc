//! Where a function's pointers come from, and where they go.

use std::collections::HashSet;

use inkwell::values::InstructionOpcode::{
    AddrSpaceCast, AtomicCmpXchg, AtomicRMW, ICmp, Load, Phi, Return, Select, Store,
};

use super::effects::{Effect, effect};
use crate::llvm::Value;

/// Wraps the first value of a kernel's local `__restrict__` pointer. LLVM knows that it returns its
/// argument, and leaves it in place.
pub const RESTRICT_MARKER: &str = "llvm.strip.invariant.group.p0";

/// The attribute of a kernel's `__restrict__` parameter that is no longer `noalias`.
pub const RESTRICT_ATTRIBUTE: &str = "cleave.restrict";

pub fn is_restrict_marker(value: Value) -> bool {
    value.callee().is_some_and(|callee| callee.is_intrinsic() && callee.name() == RESTRICT_MARKER)
}

/// Every object that the address may point into. A marker counts as one.
pub fn objects(address: Value) -> Vec<Value> {
    trace(address, |_| false)
}

/// The same, beyond any marker.
pub fn roots(address: Value) -> Vec<Value> {
    trace(address, is_restrict_marker)
}

fn trace<'ctx>(address: Value<'ctx>, passes: fn(Value) -> bool) -> Vec<Value<'ctx>> {
    let (mut pending, mut seen, mut found) = (vec![address], HashSet::new(), Vec::new());
    while let Some(value) = pending.pop() {
        match value.derived_from() {
            _ if !seen.insert(value) => {}
            Some(origin) => pending.push(origin),
            None if value.is(Phi) => pending.extend(value.operands()),
            None if value.is(Select) => pending.extend(value.operands().skip(1)),
            None if passes(value) => pending.extend(value.operand(0)),
            None if value.is_undefined() || value.is_null() => {}
            None => found.push(value),
        }
    }
    found
}

/// All that is computed from some pointers, through integers too.
#[derive(Default)]
pub struct Flow<'ctx> {
    pub values: HashSet<Value<'ctx>>,
    /// One of them is stored or passed on, so whatever is loaded may be one too.
    pub escapes: bool,
    /// There is an access through one of them that is no plain read.
    pub is_written: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Follow {
    Everything,
    /// A cast to one state space ends the flow.
    GenericAddresses,
}

impl<'ctx> Flow<'ctx> {
    /// The sources are arguments and instructions.
    pub fn of(sources: &[Value<'ctx>], follow: Follow) -> Self {
        let mut flow = Flow { values: sources.iter().copied().collect(), ..Flow::default() };
        flow.spread(sources.iter().flat_map(|&source| uses(source)).collect(), follow);
        flow
    }

    /// Goes on from these users, each with the operand that holds a pointer.
    pub fn spread(&mut self, mut pending: Vec<(Value<'ctx>, Value<'ctx>)>, follow: Follow) {
        while let Some((user, value)) = pending.pop() {
            if self.reaches_result(user, value, follow) && self.values.insert(user) {
                pending.extend(uses(user));
            }
        }
    }

    fn reaches_result(&mut self, user: Value<'ctx>, value: Value<'ctx>, follow: Follow) -> bool {
        let is_generic_only = follow == Follow::GenericAddresses;
        if let Some(asm) = user.inline_asm() {
            let mut arguments = user.arguments().into_iter().enumerate();
            let is_address = arguments.all(|(at, it)| it != value || asm.uses_as_address(at));
            let ends = is_address || (is_generic_only && asm.template.contains("cvta.to."));
            self.is_written |= asm.may_write();
            self.escapes |= !ends && asm.may_write();
            return !ends;
        }
        if [Load, Store, AtomicRMW, AtomicCmpXchg].into_iter().any(|opcode| user.is(opcode)) {
            let address = usize::from(user.is(Store));
            self.escapes |=
                user.operands().enumerate().any(|(at, it)| it == value && at != address);
            self.is_written |= effect(user) != Effect::None;
            return false;
        }
        match effect(user) {
            Effect::Writes(target) => self.is_written |= target == value,
            Effect::Calls(callee) if is_generic_only && callee.is_declaration() => return false,
            Effect::Calls(_) | Effect::Unknown => (self.escapes, self.is_written) = (true, true),
            Effect::None | Effect::Barrier => self.escapes |= user.is(Return),
        }
        let is_specific = user.is(AddrSpaceCast) && user.address_space() != 0;
        !(user.is(ICmp) || (is_generic_only && is_specific))
    }
}

fn uses(value: Value) -> impl Iterator<Item = (Value, Value)> {
    value.users().into_iter().map(move |user| (user, value))
}

/// A `__restrict__` pointer whose promise holds for a whole kernel.
pub struct Restricted<'ctx> {
    pub pointer: Value<'ctx>,
    /// All that has a root in common with it. To use such a pointer beside it breaks the promise,
    /// but programs do.
    pub family: Flow<'ctx>,
}

pub fn restricted(kernel: Value) -> Vec<Restricted> {
    let is_restricted = |&(index, _): &(u32, _)| {
        let place = inkwell::attributes::AttributeLoc::Param(index);
        kernel.has_flag(place, "noalias")
            || kernel.function().get_string_attribute(place, RESTRICT_ATTRIBUTE).is_some()
    };
    let parameters = kernel.parameters().filter(is_restricted).map(|(_, parameter)| parameter);
    let locals = kernel.instructions().into_iter().filter(|&it| is_restrict_marker(it));
    let describe = |pointer| {
        let roots = roots(pointer);
        let is_traceable = roots.iter().all(|root| root.is_argument() || root.is(Load));
        is_traceable.then(|| Restricted { pointer, family: Flow::of(&roots, Follow::Everything) })
    };
    parameters.chain(locals).filter_map(describe).collect()
}
