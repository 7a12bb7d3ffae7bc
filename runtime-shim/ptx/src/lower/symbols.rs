//! What the names in a function stand for.

use std::collections::HashMap;

use crate::Function;
use crate::ir::{BlockId, FunctionId, Reg, Special};
use crate::syntax::Declaration;

#[derive(Clone, Debug)]
pub enum Symbol<'a> {
    Register(Reg),
    /// A `.v2` or `.v4` register, or the two halves of a `.b128` one.
    Vector(Vec<Reg>),
    /// A local variable, or a parameter of a device function or a call.
    InFrame {
        offset: u32,
        size: u32,
    },
    KernelParameter(u32),
    Shared(u32),
    Constant(u64),
    /// A variable whose address is known only when the kernel is linked or launched.
    Late(Special),
    Function(FunctionId),
    Label(BlockId),
    BranchTargets(&'a [&'a str]),
}

#[derive(Default)]
pub struct Scope<'a> {
    pub symbols: HashMap<String, Symbol<'a>>,
    /// `%r<10>` by its prefix. Each register is made when it is first named.
    pub numbered: HashMap<&'a str, &'a Declaration<'a>>,
}

pub struct Scopes<'a>(pub Vec<Scope<'a>>);

impl<'a> Scopes<'a> {
    pub fn for_parameters(function: &Function) -> Self {
        let symbols = function.signature.parameters.iter().map(|parameter| {
            let symbol = match function.is_kernel {
                true => Symbol::KernelParameter(parameter.offset),
                false => Symbol::InFrame { offset: parameter.offset, size: parameter.size },
            };
            (parameter.name.clone(), symbol)
        });
        Self(vec![Scope { symbols: symbols.collect(), ..Scope::default() }])
    }

    pub fn leave(&mut self) {
        self.0.pop();
    }

    pub fn label(&self, name: &str) -> Option<BlockId> {
        self.0.iter().rev().find_map(|scope| match scope.symbols.get(name)? {
            Symbol::Label(block) => Some(*block),
            _ => None,
        })
    }

    pub fn innermost(&mut self) -> &mut Scope<'a> {
        self.0.last_mut().expect("the parameters' scope is never left")
    }
}
