//! General products: with a matrix or a vector, alone, in batches and in groups.

#![allow(clippy::too_many_arguments, reason = "the signatures are NVIDIA's")]

use super::arguments::{Array, Context, Count, Integer, Transposition, Typed};
use super::form::Form;
use super::handle::NOT_SUPPORTED;
use crate::algebra::Scalar::{Bf16, F16, F32, F64, I8, I32};
use crate::algebra::{
    Batch, Coefficient, DataType, Matrix, Number, Operand, Scalar, in_own_type, update,
};
use crate::call::{Arguments, Failure, Parameter, Pointer, Result, require};
use crate::device::{Step, Turn, Use};

/// `cublasComputeType_t`, as the least type of its sums. Here they never have less than 32 bits, and
/// no input is rounded, whatever shortcut it allows.
#[derive(Clone, Copy)]
pub struct Computation(pub Scalar);

impl Computation {
    pub fn numbered(number: u32) -> Result<Self> {
        // Programs in C still pass a `cudaDataType`.
        Ok(Self(match number {
            64 | 65 | 2 => F16,
            68 | 69 | 74 | 75 | 77 | 78 | 0 | 4 => F32,
            70 | 71 | 79 | 1 | 5 => F64,
            72 | 73 | 10 => I32,
            _ => return Err(Failure::Invalid(format!("{number} is no cublasComputeType_t"))),
        }))
    }

    /// Whether cuBLAS has such a product.
    pub fn takes(self, [a, b, c]: [DataType; 3]) -> bool {
        let is_listed = match (self.0, a.scalar, c.scalar) {
            (F32, F32 | I8, F32) | (F64, F64, F64) => true,
            (F16 | F32, F16, F16) | (F32, Bf16, Bf16) | (F32, F16 | Bf16, F32) | (I32, I8, I32) => {
                !c.is_complex
            }
            _ => false,
        };
        is_listed && a == b && a.is_complex == c.is_complex
    }

    /// The type of `alpha`, and of the sums.
    pub fn scale_type(self, result: DataType) -> DataType {
        DataType { scalar: self.0, is_complex: result.is_complex }
    }
}

/// Only the functions without a prefix have it as an argument.
impl Parameter<Form> for Computation {
    fn read(arguments: &mut Arguments, form: &Form) -> Result<Self> {
        form.input.map_or_else(|| Self::numbered(arguments.take()), |input| Ok(Self(input.scalar)))
    }
}

#[derive(Clone, Copy)]
pub struct Product {
    pub scalars: [Coefficient; 2],
    pub operands: [Operand; 3],
    pub count: usize,
    /// That of the sums.
    pub kind: DataType,
}

impl Product {
    pub fn run(&self, turn: &Turn) -> Step {
        in_own_type!(self.kind, run_batch(self, turn))
    }

    fn submit(self, context: Context) -> Result {
        if self.operands[2].matrix.is_empty() {
            Ok(())
        } else {
            context.run(move |turn| self.run(turn))
        }
    }
}

fn run_batch<T: Number>(product: &Product, turn: &Turn) -> Step {
    let ([alpha, beta], [a, b, c]) = (product.scalars, product.operands);
    let (alpha, beta): (T, T) = (alpha.get(turn)?, beta.get(turn)?);
    turn.each(product.count, |index| {
        let c = c.locate(turn, index, if beta.is_zero() { Use::Write } else { Use::Update })?;
        // With an `alpha` of zero, the factors need not exist.
        let (a, b) = match alpha.is_zero() {
            true => (Matrix { columns: 0, ..a.matrix }, Matrix { rows: 0, ..b.matrix }),
            false => (a.at(turn, index)?, b.at(turn, index)?),
        };
        update(turn, alpha, a.locate(turn, Use::Read)?, b.locate(turn, Use::Read)?, beta, c);
        Ok(())
    })
}

fn describe(
    context: Context,
    [how_a, how_b]: [Transposition; 2],
    [m, n, k]: [Integer; 3],
    scalars: [u64; 2],
    [a, b, c]: [Array; 3],
    count: usize,
    computation: Computation,
) -> Result<Product> {
    let (m, n, k) = (m.size("m")?, n.size("n")?, k.size("k")?);
    let operands = [
        a.operand(c"A", how_a, [m, k])?,
        b.operand(c"B", how_b, [k, n])?,
        c.operand(c"C", Transposition::None, [m, n])?,
    ];
    require(computation.takes([a, b, c].map(|it| it.kind())), NOT_SUPPORTED)?;
    let is_in_words = |it: &Array| (it.place.address | it.step as u64).is_multiple_of(4);
    require(computation.0 != I32 || [a, b].iter().all(is_in_words), NOT_SUPPORTED)?;
    let kind = computation.scale_type(c.kind());
    Ok(Product { scalars: context.scalars(scalars, kind)?, operands, count, kind })
}

pub fn general(
    context: Context,
    how_a: Transposition,
    how_b: Transposition,
    m: Integer,
    n: Integer,
    k: Integer,
    alpha: u64,
    a: Array,
    b: Array,
    beta: u64,
    c: Array,
    Count(count): Count,
    computation: Computation,
) -> Result {
    describe(context, [how_a, how_b], [m, n, k], [alpha, beta], [a, b, c], count, computation)?
        .submit(context)
}

pub fn with_vector(
    context: Context,
    how: Transposition,
    m: Integer,
    n: Integer,
    alpha: u64,
    a: Array,
    x: Array,
    beta: u64,
    mut y: Array,
    Count(count): Count,
) -> Result {
    let [rows, columns] = how.shape([m.size("m")?, n.size("n")?]);
    y.place.kind = context.form.output.unwrap_or(y.kind());
    let kind = if a.kind().size() == 2 { F32.real() } else { a.kind() };
    let operands = [
        a.operand(c"A", how, [rows, columns])?,
        x.batch_of(x.moving_vector(c"x", columns)?),
        // Without columns it leaves `y` alone, where a product of matrices would scale it.
        y.batch_of(y.moving_vector(c"y", if columns == 0 { 0 } else { rows })?),
    ];
    Product { scalars: context.scalars([alpha, beta], kind)?, operands, count, kind }
        .submit(context)
}

/// The host's array of an argument, with an element for each group.
#[derive(Clone, Copy)]
pub struct Integers(Pointer<i32>, bool);

impl Parameter<Form> for Integers {
    fn read(arguments: &mut Arguments, form: &Form) -> Result<Self> {
        Ok(Self(arguments.take(), form.is_wide))
    }
}

impl Integers {
    fn of(self, group: usize) -> Result<Integer> {
        let Self(array, is_wide) = self;
        // SAFETY: it has an element for each group, which is two words if it is wide.
        let words = unsafe { array.slice((group + 1) << u8::from(is_wide)) }?;
        Ok(Integer(match *words {
            [.., low, high] if is_wide => i64::from(high) << 32 | i64::from(low as u32),
            _ => words[group].into(),
        }))
    }
}

pub fn grouped(
    context: Context,
    how_a: Pointer<u32>,
    how_b: Pointer<u32>,
    m: Integers,
    n: Integers,
    k: Integers,
    alphas: u64,
    (a, a_steps): (Typed, Integers),
    (b, b_steps): (Typed, Integers),
    betas: u64,
    (c, c_steps): (Typed, Integers),
    groups: Integer,
    sizes: Integers,
    computation: Computation,
) -> Result {
    require(!context.has_scalars_on_device, NOT_SUPPORTED)?;
    let (mut products, mut first) = (Vec::new(), 0);
    for group in 0..groups.size("group_count")? {
        // SAFETY: each has an element for each group.
        let how =
            |all: Pointer<u32>| Transposition::numbered(unsafe { all.slice(group + 1) }?[group]);
        let array = |place: Typed, steps: Integers| {
            let place = Typed { address: place.address.saturating_add(8 * first as u64), ..place };
            steps.of(group).map(|Integer(step)| Array { place, step, batch: Batch::Pointers })
        };
        let scalar = |all: u64| {
            all + (all.min(1) as usize * group * computation.scale_type(c.kind).size()) as u64
        };
        let (shape, count) =
            ([m.of(group)?, n.of(group)?, k.of(group)?], sizes.of(group)?.size("group_size")?);
        let arrays = [array(a, a_steps)?, array(b, b_steps)?, array(c, c_steps)?];
        let (how, scalars) = ([how(how_a)?, how(how_b)?], [alphas, betas].map(scalar));
        products.push(describe(context, how, shape, scalars, arrays, count, computation)?);
        first += count;
    }
    context.run(move |turn| products.iter().try_for_each(|product| product.run(turn)))
}

impl Parameter<Form> for (Typed, Integers) {
    fn read(arguments: &mut Arguments, form: &Form) -> Result<Self> {
        Ok((Typed::read(arguments, form)?, Integers::read(arguments, form)?))
    }
}
