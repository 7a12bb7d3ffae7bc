//! Arrays of numbers in the device's memory, and the linear algebra that the libraries share.

mod matrix;
mod number;
mod product;
mod sum;
mod triangle;
mod view;

pub use matrix::{Batch, Matrix, Operand};
pub use number::{DataType, Number, Scalar, Wide};
pub(crate) use number::{in_own_type, in_wide_type};
pub use product::{multiply, update};
pub use sum::add;
pub use triangle::Triangle;
pub use view::{Coefficient, Scratch, View};
