//! Variables and types in debug information, which only a parse under `-g` or `-G` has.

use std::marker::PhantomData;
use std::ptr::null_mut;

use inkwell::basic_block::BasicBlock;
use inkwell::context::AsContextRef;
use inkwell::llvm_sys::LLVMDbgRecordKind;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::*;
use inkwell::llvm_sys::prelude::{
    LLVMContextRef, LLVMDIBuilderRef, LLVMDbgRecordRef, LLVMMetadataRef, LLVMValueRef,
};
use inkwell::module::Module;
use inkwell::values::AsValueRef;

use super::value::{Value, text};

pub const DEREFERENCE: u64 = 0x06;
pub const ADD: u64 = 0x23;

/// A node that its context owns.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Node<'ctx>(LLVMMetadataRef, LLVMContextRef, PhantomData<&'ctx ()>);

pub struct Variable<'ctx> {
    pub node: Node<'ctx>,
    pub location: Node<'ctx>,
    /// DWARF's operations that lead from its storage to it.
    pub expression: Vec<u64>,
}

/// The operands of a compile unit.
#[derive(Clone, Copy)]
pub enum List {
    Enumerations = 4,
    RetainedTypes = 5,
    Globals = 6,
    Imports = 7,
}

impl<'ctx> Node<'ctx> {
    fn new(raw: LLVMMetadataRef, context: LLVMContextRef) -> Option<Self> {
        (!raw.is_null()).then_some(Self(raw, context, PhantomData))
    }

    fn operands(self) -> Vec<Option<Self>> {
        // SAFETY: callers have a node with operands, and the buffer has room for them.
        unsafe {
            let value = LLVMMetadataAsValue(self.1, self.0);
            let mut operands = vec![null_mut(); LLVMGetMDNodeNumOperands(value) as usize];
            LLVMGetMDNodeOperands(value, operands.as_mut_ptr());
            let node = |operand: LLVMValueRef| {
                (!operand.is_null())
                    .then(|| Self(LLVMValueAsMetadata(operand), self.1, PhantomData))
            };
            operands.into_iter().map(node).collect()
        }
    }

    fn set_operand(self, index: u32, operand: LLVMMetadataRef) {
        assert!((index as usize) < self.operands().len());
        // SAFETY: the node has that operand.
        unsafe {
            LLVMReplaceMDNodeOperandWith(LLVMMetadataAsValue(self.1, self.0), index, operand)
        };
    }

    /// Of a compile unit.
    pub fn list(self, list: List) -> Vec<Self> {
        self.operands()[list as usize].into_iter().flat_map(Self::operands).flatten().collect()
    }

    pub fn set_list(self, list: List, members: &[Self]) {
        let mut members = Vec::from_iter(members.iter().map(|member| member.0));
        // SAFETY: they are nodes of this context.
        self.set_operand(list as u32, unsafe {
            LLVMMDNodeInContext2(self.1, members.as_mut_ptr(), members.len())
        });
    }

    /// Of what [`Value::description`] gives for a variable.
    pub fn name_and_type(self) -> Option<(String, Self)> {
        let variable = self.operands()[0]?.operands();
        let mut length = 0;
        // SAFETY: a variable's operand 1 is a string, of the length returned.
        let name = unsafe {
            text(
                LLVMGetMDString(LLVMMetadataAsValue(self.1, variable[1]?.0), &mut length),
                length as usize,
            )
        };
        Some((name, variable[3]?))
    }

    /// Takes a subprogram's type and declaration away, so that it returns nothing, until the result is called.
    pub fn hide_result(self, describer: &Describer<'_, 'ctx>) -> impl FnOnce() + use<'ctx> {
        let old = self.operands();
        // SAFETY: LLVM copies the list, in which null is `void`.
        let void = unsafe {
            LLVMDIBuilderCreateSubroutineType(describer.0, null_mut(), &mut null_mut(), 1, 0)
        };
        [(4, void), (6, null_mut())]
            .into_iter()
            .for_each(|(index, new)| self.set_operand(index, new));
        move || {
            [4, 6].into_iter().for_each(|index| {
                self.set_operand(index, old[index as usize].map_or(null_mut(), |it| it.0))
            })
        }
    }

    /// Gives a subprogram a name, which is its symbol too.
    pub fn rename(self, name: &str) {
        // SAFETY: LLVM copies the text.
        let name = unsafe { LLVMMDStringInContext2(self.1, name.as_ptr().cast(), name.len()) };
        [2, 3].into_iter().for_each(|index| self.set_operand(index, name));
    }

    /// What tells one line of a location from another, for a debugger.
    pub fn scope_and_line(self) -> (Option<Self>, u32) {
        // SAFETY: callers have a location.
        unsafe {
            (Self::new(LLVMDILocationGetScope(self.0), self.1), LLVMDILocationGetLine(self.0))
        }
    }
}

pub fn compile_units<'ctx>(module: &Module<'ctx>) -> Vec<Node<'ctx>> {
    let units = module.get_global_metadata("llvm.dbg.cu").into_iter();
    units
        .filter_map(|unit| {
            // SAFETY: each is a node, as a value.
            let node = unsafe { LLVMValueAsMetadata(unit.as_value_ref()) };
            Node::new(node, module.get_context().as_ctx_ref())
        })
        .collect()
}

impl<'ctx> Value<'ctx> {
    /// An instruction's location, a function's subprogram, or a variable's own record.
    pub fn description(self) -> Option<Node<'ctx>> {
        // SAFETY: each getter is given its kind of value, and the entries are freed after their last use.
        let raw = unsafe {
            match self {
                _ if self.is_instruction() => LLVMInstructionGetDebugLoc(self.raw()),
                _ if self.is_function() => LLVMGetSubprogram(self.raw()),
                _ if self.is_variable() => {
                    let mut count = 0;
                    let entries = LLVMGlobalCopyAllMetadata(self.raw(), &mut count);
                    let found = (0..count as u32)
                        .find(|&it| LLVMValueMetadataEntriesGetKind(entries, it) == 0);
                    let raw = found
                        .map_or(null_mut(), |it| LLVMValueMetadataEntriesGetMetadata(entries, it));
                    LLVMDisposeValueMetadataEntries(entries);
                    raw
                }
                _ => null_mut(),
            }
        };
        Node::new(raw, self.context().raw())
    }

    /// Takes what [`Self::description`] gave for a value of the same kind.
    pub fn describe(self, Node(raw, ..): Node<'ctx>) {
        assert!(self.is_instruction() || self.is_function() || self.is_variable());
        // SAFETY: the value has been checked. Kind 0 is `dbg`.
        unsafe {
            if self.is_instruction() {
                LLVMInstructionSetDebugLoc(self.raw(), raw)
            } else {
                LLVMGlobalSetMetadata(self.raw(), 0, raw)
            }
        }
    }

    /// The source's variables that are declared just before an instruction, each with its storage.
    pub fn declared_variables(self) -> Vec<(Self, Variable<'ctx>)> {
        assert!(self.is_instruction());
        let (context, present) = (self.context().raw(), |record: LLVMDbgRecordRef| {
            (!record.is_null()).then_some(record)
        });
        // SAFETY: it is an instruction, and each getter is given its kind of record.
        unsafe {
            let records =
                std::iter::successors(present(LLVMGetFirstDbgRecord(self.raw())), |&it| {
                    present(LLVMGetNextDbgRecord(it))
                });
            let records = records.filter(|&it| {
                matches!(LLVMDbgRecordGetKind(it), LLVMDbgRecordKind::LLVMDbgRecordDeclare)
            });
            let declared = |record| {
                let printed = LLVMPrintDbgRecordToString(record);
                let expression =
                    read_expression(&std::ffi::CStr::from_ptr(printed).to_string_lossy());
                LLVMDisposeMessage(printed);
                let node = Node::new(LLVMDbgVariableRecordGetVariable(record), context)?;
                let variable = Variable {
                    node,
                    location: Node::new(LLVMDbgRecordGetDebugLoc(record), context)?,
                    expression: expression?,
                };
                Some((Self::from_raw(LLVMDbgVariableRecordGetValue(record, 0))?, variable))
            };
            records.filter_map(declared).collect()
        }
    }
}

/// The C API shows an expression only as text.
fn read_expression(record: &str) -> Option<Vec<u64>> {
    let operations =
        record.split_once("!DIExpression(")?.1.split_once(')')?.0.split_terminator(", ");
    let read = |word: &str| match word {
        "DW_OP_deref" => Some(DEREFERENCE),
        "DW_OP_plus_uconst" => Some(ADD),
        number => number.parse().ok(),
    };
    operations.map(read).collect()
}

/// Adds to a module's debug information.
pub struct Describer<'module, 'ctx>(LLVMDIBuilderRef, &'module Module<'ctx>);

#[derive(Clone, Copy)]
pub enum Encoding {
    Float = 4,
    Signed = 5,
    Unsigned = 7,
}

impl<'module, 'ctx> Describer<'module, 'ctx> {
    pub fn new(module: &'module Module<'ctx>) -> Self {
        // SAFETY: the module outlives it.
        Self(unsafe { LLVMCreateDIBuilderDisallowUnresolved(module.as_mut_ptr()) }, module)
    }

    fn node(&self, raw: LLVMMetadataRef) -> Node<'ctx> {
        Node(raw, self.1.get_context().as_ctx_ref(), PhantomData)
    }

    pub fn add_unit(&self, unit: Node<'ctx>) {
        // SAFETY: it is a node of the module's context.
        unsafe {
            LLVMAddNamedMetadataOperand(
                self.1.as_mut_ptr(),
                c"llvm.dbg.cu".as_ptr(),
                LLVMMetadataAsValue(unit.1, unit.0),
            )
        };
    }

    pub fn number(&self, name: &str, bits: u64, encoding: Encoding) -> Node<'ctx> {
        // SAFETY: LLVM copies the name.
        self.node(unsafe {
            LLVMDIBuilderCreateBasicType(
                self.0,
                name.as_ptr().cast(),
                name.len(),
                bits,
                encoding as u32,
                0,
            )
        })
    }

    /// It shows its first element, and can be indexed past that.
    pub fn open_array(&self, element: Node<'ctx>, bits: u64) -> Node<'ctx> {
        // SAFETY: `element` is a type, and LLVM copies the list.
        self.node(unsafe {
            let mut range = LLVMDIBuilderGetOrCreateSubrange(self.0, 0, 1);
            LLVMDIBuilderCreateArrayType(self.0, bits, 0, element.0, &mut range, 1)
        })
    }

    /// A struct of `x`, `y` and `z`.
    pub fn triple(&self) -> Node<'ctx> {
        let (word, none) = (self.number("unsigned int", 32, Encoding::Unsigned).0, null_mut());
        // SAFETY: LLVM copies the names and the list, and takes null for what is absent.
        self.node(unsafe {
            let mut members = [(c"x", 0), (c"y", 32), (c"z", 64)].map(|(name, offset)| {
                LLVMDIBuilderCreateMemberType(
                    self.0,
                    none,
                    name.as_ptr(),
                    1,
                    none,
                    0,
                    32,
                    0,
                    offset,
                    0,
                    word,
                )
            });
            LLVMDIBuilderCreateStructType(
                self.0,
                none,
                c"uint3".as_ptr(),
                5,
                none,
                0,
                96,
                0,
                0,
                none,
                members.as_mut_ptr(),
                3,
                0,
                none,
                c"".as_ptr(),
                0,
            )
        })
    }

    /// One that all of a function can see.
    pub fn variable(&self, subprogram: Node<'ctx>, name: &str, kind: Node<'ctx>) -> Variable<'ctx> {
        let Node(scope, context, _) = subprogram;
        // SAFETY: they are a subprogram and a type, and LLVM copies the name.
        unsafe {
            let (file, line) = (LLVMDIScopeGetFile(scope), LLVMDISubprogramGetLine(scope));
            let node = LLVMDIBuilderCreateAutoVariable(
                self.0,
                scope,
                name.as_ptr().cast(),
                name.len(),
                file,
                line,
                kind.0,
                0,
                0,
                0,
            );
            let location = LLVMDIBuilderCreateDebugLocation(context, line, 0, scope, null_mut());
            Variable {
                node: self.node(node),
                location: self.node(location),
                expression: Vec::new(),
            }
        }
    }

    /// The operations of `way` come before the variable's own.
    pub fn declare(
        &self,
        variable: &Variable<'ctx>,
        storage: Value<'ctx>,
        way: &[u64],
        block: BasicBlock<'ctx>,
    ) {
        let mut operations = [way, &variable.expression].concat();
        // SAFETY: the nodes are a variable and a location in its subprogram, and LLVM copies the list.
        unsafe {
            let expression =
                LLVMDIBuilderCreateExpression(self.0, operations.as_mut_ptr(), operations.len());
            LLVMDIBuilderInsertDeclareRecordAtEnd(
                self.0,
                storage.raw(),
                variable.node.0,
                expression,
                variable.location.0,
                block.as_mut_ptr(),
            );
        }
    }
}

impl Drop for Describer<'_, '_> {
    fn drop(&mut self) {
        // SAFETY: nothing uses it any more.
        unsafe { LLVMDisposeDIBuilder(self.0) };
    }
}
