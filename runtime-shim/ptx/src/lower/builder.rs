//! Walks a function's statements and collects the micro-ops that they lower to.

use std::collections::HashMap;
use std::mem;

use super::symbols::{Scopes, Symbol};
use super::{Body, Failure, Instr, Lowered, Transfer, Unit, depot, lowering, mark};
use crate::ir::{
    Block, BlockId, Class, Condition, Instruction, Intrinsic, LocalVariable, Location, LocationId,
    Op, Operand, Operator, Reg, Rounding, Special, Terminator, Type,
};
use crate::module::FRAME_ALIGNMENT;
use crate::scalar::Scalar;
use crate::syntax::{self, SourcePosition, Statement};
use crate::{Error, Function, Module, Result};

pub struct Builder<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    pub unit: &'a mut Unit,
    pub body: Body,
    pub scopes: Scopes<'a>,
    /// The carry flag, as 0 or 1.
    pub carry: Reg,
    current: BlockId,
    location: Option<LocationId>,
    tolerates_flushing: bool,
    /// The latest `.loc` for each position, for those inlined into it to refer to.
    locations: HashMap<SourcePosition, LocationId>,
    /// The results of the instruction being lowered. They are written when it ends, so that it
    /// reads only old values and its guard can be applied in one place.
    results: Vec<(Reg, Operand)>,
    /// The registers made for the instruction being lowered, other than those with a name.
    temporaries: Vec<Reg>,
}

impl<'a> Builder<'a> {
    pub fn new(module: &'a Module, function: &'a Function, unit: &'a mut Unit) -> Self {
        let parameters = if function.is_kernel { 0 } else { function.signature.parameter_size };
        let body = Body {
            classes: vec![Class::B32; 3],
            frame_size: parameters.next_multiple_of(4),
            results_size: function
                .signature
                .parameters
                .get(function.results)
                .map_or(parameters, |first| first.offset),
            frame_alignment: FRAME_ALIGNMENT,
            ..Body::default()
        };
        let mut builder = Self {
            module,
            function,
            unit,
            body,
            scopes: Scopes::for_parameters(function),
            carry: Reg(2),
            current: BlockId(0),
            location: None,
            tolerates_flushing: false,
            locations: HashMap::new(),
            results: Vec::new(),
            temporaries: Vec::new(),
        };
        builder.new_block();
        builder
    }

    pub fn lower(mut self, statements: &'a [Statement<'a>]) -> Result<Body> {
        self.lower_scope(statements)?;
        self.end_function();
        Ok(self.body)
    }

    fn lower_scope(&mut self, statements: &'a [Statement<'a>]) -> Result<()> {
        self.enter_scope(statements)?;
        for statement in statements {
            match statement {
                Statement::Instruction(syntax) => self
                    .instruction(syntax)
                    .and_then(|()| self.unit.check_size())
                    .map_err(|failure| {
                        let name = [&[syntax.opcode], &syntax.modifiers[..]].concat().join(".");
                        failure.at(syntax.line, &name)
                    })?,
                Statement::Declaration(declared) => self
                    .declare(declared)
                    .map_err(|failure| failure.at(declared.line, declared.name))?,
                Statement::Label(name) => {
                    let block = self.scopes.label(name).expect("entering the scope declared it");
                    self.end_and_continue(Terminator::Jump(block), block);
                }
                Statement::Location(position, inlined_at) => self.locate(*position, *inlined_at),
                Statement::Scope(inner) => self.lower_scope(inner)?,
                Statement::BranchTargets(..) => {}
            }
        }
        for (name, size) in depot::variables(statements) {
            if let Ok(Symbol::Register(address)) = self.symbol(name) {
                self.body.local_variables.push(LocalVariable { address, size });
            }
        }
        self.scopes.leave();
        Ok(())
    }

    fn instruction(&mut self, syntax: &syntax::Instruction) -> Lowered {
        let mut instr = Instr::new(syntax);
        let lower = lowering(&instr).ok_or(Failure::Unsupported)?;
        self.temporaries.clear();
        if let Some((mark, argument)) =
            mark::before(self.module.options, &instr, syntax.guard.as_ref())
        {
            let argument =
                argument.map_or(Ok(Operand::Imm(1)), |(it, kind)| self.read(it, kind))?;
            self.intrinsic(crate::ir::Intrinsic::Mark(mark), &[], vec![argument]);
        }
        self.tolerates_flushing = instr.tolerates_flushing();
        let Some(guard) = &syntax.guard else {
            lower(self, &mut instr)?;
            self.write_results();
            return instr.finish();
        };

        let condition = self.read(guard, Scalar::PRED)?;
        let (before, then, otherwise) = (self.current, self.new_block(), self.new_block());
        self.end_and_continue(Terminator::Branch { condition, then, otherwise }, then);
        lower(self, &mut instr)?;
        let guarded = &mut self.body.blocks[then].instructions;
        if self.current == then && guarded.iter().all(|each| each.op.is_pure()) {
            // Computing in all lanes and selecting is cheaper than diverging.
            let guarded = mem::take(guarded);
            self.current = before;
            self.block().instructions.extend(guarded);
            for (reg, value) in mem::take(&mut self.results) {
                let ty = self.class_of(reg).unsigned();
                let selected = self.select(ty, condition, value, Operand::Reg(reg));
                self.results.push((reg, selected));
            }
        }
        self.write_results();
        self.end_and_continue(Terminator::Jump(otherwise), otherwise);
        instr.finish()
    }

    /// Makes `value` a result of the instruction being lowered.
    pub fn assign(&mut self, reg: Reg, value: Operand) {
        self.results.push((reg, value));
    }

    fn write_results(&mut self) {
        let mut results = mem::take(&mut self.results);
        let targets: Vec<Reg> = results.iter().map(|result| result.0).collect();
        for (reg, value) in &mut results {
            if value.reg().is_some_and(|source| targets.contains(&source)) {
                *value = self.op(Operator::Move, self.class_of(*reg).unsigned(), &[*value]);
            }
        }
        // The last op can write its results in place, which saves a move for most instructions.
        let last = self.body.blocks[self.current].instructions.last_mut();
        for def in last.into_iter().flat_map(|last| last.op.fields_mut().0) {
            let temporary = Operand::Reg(*def);
            if self.temporaries.contains(def)
                && let Some(index) = results.iter().position(|result| result.1 == temporary)
                && results.iter().filter(|result| result.1 == temporary).count() == 1
            {
                *def = results.remove(index).0;
            }
        }
        for (reg, value) in results {
            self.emit(Op::compute(Operator::Move, self.class_of(reg).unsigned(), reg, &[value]));
        }
    }

    fn locate(&mut self, position: SourcePosition, inlined_at: Option<SourcePosition>) {
        let inlined_at = inlined_at.and_then(|call| match self.locations.get(&call) {
            Some(&known) => Some(known),
            None => self.add_location(call, None),
        });
        // Line 0 marks code that belongs to no line; the one before it is the best guess.
        self.location = self.add_location(position, inlined_at).or(self.location);
    }

    fn add_location(
        &mut self,
        position @ [file, line, column]: SourcePosition,
        inlined_at: Option<LocationId>,
    ) -> Option<LocationId> {
        let file = self.module.file_name(file).filter(|_| line != 0)?.into();
        let id = LocationId(self.unit.locations.len() as u32);
        self.unit.locations.push(Location { file, line, column, inlined_at });
        self.locations.insert(position, id);
        Some(id)
    }

    pub fn new_block(&mut self) -> BlockId {
        self.unit.size += 1;
        self.body.blocks.push(Block::ending_in(Terminator::Exit));
        BlockId(self.body.blocks.len() as u32 - 1)
    }

    fn block(&mut self) -> &mut Block {
        &mut self.body.blocks[self.current]
    }

    pub fn end_and_continue(&mut self, terminator: Terminator, next: BlockId) {
        self.block().terminator = terminator;
        self.block().location = self.location;
        self.current = next;
    }

    /// Ends the block. What follows is reached only through a label.
    pub fn end(&mut self, terminator: Terminator) {
        let unreachable = self.new_block();
        self.end_and_continue(terminator, unreachable);
    }

    pub fn end_with_transfer(&mut self, transfer: Transfer, terminator: Terminator) {
        self.unit.size += transfer.size();
        self.body.transfers.insert(self.current, transfer);
        self.end(terminator);
    }

    pub fn end_function(&mut self) {
        match self.function.is_kernel {
            true => self.end(Terminator::Exit),
            false => self.end_with_transfer(Transfer::Return, Terminator::Exit),
        }
    }

    pub fn class_of(&self, reg: Reg) -> Class {
        self.body.classes[reg]
    }

    pub fn new_register(&mut self, class: Class) -> Reg {
        self.body.classes.push(class);
        Reg(self.body.classes.len() as u32 - 1)
    }

    pub fn temporary(&mut self, class: Class) -> Reg {
        let reg = self.new_register(class);
        self.temporaries.push(reg);
        reg
    }

    pub fn emit(&mut self, op: Op) {
        let Self { location, tolerates_flushing, .. } = *self;
        self.unit.size += 1;
        self.block().instructions.push(Instruction { op, location, tolerates_flushing });
    }

    /// Emits an operator into a new register.
    pub fn op(&mut self, operator: Operator, ty: Type, args: &[Operand]) -> Operand {
        let dst = self.temporary(operator.result_type(ty).class());
        let fit = |(index, arg): (usize, &Operand)| match *arg {
            Operand::Imm(bits) => {
                Operand::Imm(bits & operator.argument_type(ty, index).class().ones())
            }
            reg => reg,
        };
        let args: Vec<Operand> = args.iter().enumerate().map(fit).collect();
        self.emit(Op::compute(operator, ty, dst, &args));
        Operand::Reg(dst)
    }

    /// An operator with a constant as its second argument.
    pub fn op_imm(&mut self, operator: Operator, ty: Type, value: Operand, bits: u64) -> Operand {
        self.op(operator, ty, &[value, Operand::Imm(bits)])
    }

    pub fn not(&mut self, ty: Type, value: Operand) -> Operand {
        self.op_imm(Operator::Xor, ty, value, u64::MAX)
    }

    pub fn compare(&mut self, condition: Condition, ty: Type, a: Operand, b: Operand) -> Operand {
        self.op(Operator::Compare(condition), ty, &[a, b])
    }

    pub fn select(&mut self, ty: Type, condition: Operand, yes: Operand, no: Operand) -> Operand {
        self.op(Operator::Select, ty, &[yes, no, condition])
    }

    /// Extends or truncates an integer.
    pub fn resize(&mut self, from: Type, to: Type, value: Operand) -> Operand {
        match value {
            _ if from.class() == to.class() => value,
            Operand::Imm(bits) if from == Type::S32 => Operand::Imm(bits as i32 as u64),
            Operand::Imm(bits) => Operand::Imm((bits as u32).into()),
            Operand::Reg(_) => self.op(Operator::Convert(from, Rounding::Zero), to, &[value]),
        }
    }

    /// Emits an intrinsic, whose results have the given classes.
    pub fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        results: &[Class],
        args: Vec<Operand>,
    ) -> Vec<Operand> {
        let dsts: Vec<Reg> = results.iter().map(|&class| self.temporary(class)).collect();
        self.emit(Op::Intrinsic { intrinsic, dsts: dsts.clone(), args });
        dsts.into_iter().map(Operand::Reg).collect()
    }

    pub fn special(&mut self, special: Special) -> Operand {
        let dst = self.temporary(special.ty().class());
        self.emit(Op::Special { dst, special });
        Operand::Reg(dst)
    }
}

impl Failure {
    fn at(self, line: u32, name: &str) -> Error {
        match self {
            Self::Unsupported => Error::unsupported(line, format!("`{name}`")),
            Self::Missing(what) => Error::unsupported(line, what),
            Self::Invalid(message) => Error::invalid(line, format!("`{name}`: {message}")),
        }
    }
}
