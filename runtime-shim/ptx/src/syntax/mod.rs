//! PTX's grammar. It knows the shape of an instruction (opcode, modifiers, operands) and no
//! instruction in particular.

mod body;
mod declaration;
mod lexer;
mod operand;
mod parser;

pub use body::{Instruction, SourcePosition, Statement};
pub use declaration::{Declaration, Initializer};
pub use lexer::{Span, Token};
pub use operand::Operand;
pub use parser::Parser;
