//! Declaring names, and looking them up.

use super::symbols::{Scope, Symbol};
use super::{Builder, Failure, Lowered, invalid};
use crate::ir::{Special, VariableId};
use crate::module::Named;
use crate::scalar::{Kind, Scalar};
use crate::syntax::{Declaration, Statement};
use crate::{Error, Result, VariableSpace};

impl<'a> Builder<'a> {
    /// Opens a scope and declares its labels, which may be used before they appear.
    pub fn enter_scope(&mut self, statements: &'a [Statement<'a>]) -> Result<()> {
        let mut scope = Scope::default();
        for statement in statements {
            let (name, symbol) = match statement {
                Statement::Label(name) => (name, Symbol::Label(self.new_block())),
                Statement::BranchTargets(name, labels) => (name, Symbol::BranchTargets(labels)),
                _ => continue,
            };
            if scope.symbols.insert(name.to_string(), symbol).is_some() {
                let message = format!("the label `{name}` is defined twice");
                return Err(Error::invalid(self.function.line, message));
            }
        }
        self.scopes.0.push(scope);
        Ok(())
    }

    pub fn declare(&mut self, declared: &'a Declaration<'a>) -> Lowered {
        let symbol = match declared.space {
            "reg" if declared.numbered.is_some() => {
                self.scopes.innermost().numbered.insert(declared.name, declared);
                return Ok(());
            }
            "reg" => self.register_symbol(declared),
            "shared" => Symbol::Shared(self.unit.place_shared(
                declared.name,
                declared.size(),
                declared.alignment,
                self.module.options.gap,
            )?),
            _ => {
                let offset = self.body.place_local(declared)?;
                Symbol::InFrame { offset, size: declared.size() as u32 }
            }
        };
        match self.scopes.innermost().symbols.insert(declared.name.into(), symbol) {
            Some(Symbol::Label(_)) => invalid("a label has the same name"),
            _ => Ok(()),
        }
    }

    fn register_symbol(&mut self, declared: &Declaration) -> Symbol<'a> {
        let class = declared.scalar.class();
        let parts =
            if declared.scalar == Scalar::new(Kind::Bits, 128) { 2 } else { declared.vector };
        match parts {
            1 => Symbol::Register(self.new_register(class)),
            _ => Symbol::Vector((0..parts).map(|_| self.new_register(class)).collect()),
        }
    }

    /// What `name` stands for here, or `None` if nothing declares it.
    pub fn lookup(&mut self, name: &str) -> Lowered<Option<Symbol<'a>>> {
        let prefix = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
        let number = name[prefix.len()..].parse::<u32>().ok();
        for depth in (0..self.scopes.0.len()).rev() {
            let scope = &self.scopes.0[depth];
            if let Some(symbol) = scope.symbols.get(name) {
                return Ok(Some(symbol.clone()));
            }
            if let Some(&declared) = scope.numbered.get(prefix)
                && number.is_some_and(|number| Some(number) < declared.numbered)
            {
                let symbol = self.register_symbol(declared);
                self.scopes.0[depth].symbols.insert(name.into(), symbol.clone());
                return Ok(Some(symbol));
            }
        }
        Ok(match self.module.named(name) {
            Some(Named::Function(index)) => Some(Symbol::Function(index)),
            Some(Named::Variable(index)) => Some(self.module_variable(index)?),
            None => None,
        })
    }

    pub fn symbol(&mut self, name: &str) -> Lowered<Symbol<'a>> {
        self.lookup(name)?.ok_or_else(|| Failure::Invalid(format!("`{name}` is not defined")))
    }

    fn module_variable(&mut self, index: VariableId) -> Lowered<Symbol<'a>> {
        let (variable, unit) = (&self.module.variables[index], &mut *self.unit);
        Ok(match variable.space {
            VariableSpace::Global => Symbol::Late(Special::Variable(index)),
            VariableSpace::Constant(offset) => Symbol::Constant(offset),
            VariableSpace::DynamicShared => {
                unit.dynamic_shared_alignment =
                    unit.dynamic_shared_alignment.max(variable.alignment);
                Symbol::Late(Special::DynamicSharedOffset)
            }
            VariableSpace::Shared => {
                if !unit.shared_offsets.contains_key(&index) {
                    let offset = unit.place_shared(
                        &variable.name,
                        variable.size,
                        variable.alignment,
                        self.module.options.gap,
                    )?;
                    unit.shared_offsets.insert(index, offset);
                }
                Symbol::Shared(unit.shared_offsets[&index])
            }
        })
    }
}
