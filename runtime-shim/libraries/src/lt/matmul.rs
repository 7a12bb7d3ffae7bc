//! Products with their epilogues, and transforms.

#![allow(clippy::too_many_arguments, reason = "the signatures are NVIDIA's")]

use std::ffi::CStr;

use super::descriptors::{Layout, Operation, Transform, load};
use super::epilogue::{Epilogue, Summed};
use crate::algebra::Scalar::{F32, I8, I32};
use crate::algebra::{
    self, Batch, Coefficient, DataType, Matrix, Number, Operand, Scratch, in_own_type,
};
use crate::blas::{
    Computation, HANDLES, INVALID_VALUE, NOT_SUPPORTED, Transposition, check_leading,
};
use crate::call::{Failure, Pointer, Result, require};
use crate::device::{Queue, Step, Turn, Use};

// `cublasLtPointerMode_t`.
const ON_HOST: u32 = 0;
const ON_DEVICE: u32 = 1;
const VECTORS: u32 = 2;
const ALPHA_VECTOR_ALONE: u32 = 3;
const ALPHA_VECTOR: u32 = 4;

const WHOLE: u32 = 2;
const LAST_ORDER: u32 = 4;

/// The matrices that a layout describes, and how many there are.
fn operand(
    name: &'static CStr,
    address: u64,
    layout: Pointer<Layout>,
    how: u32,
) -> Result<(Operand, usize)> {
    let Layout {
        kind, order, rows, columns, leading, count, stride, plane_offset, batch_mode, ..
    } = load(layout)?;
    require(
        order <= LAST_ORDER && count > 0 && batch_mode <= 1 && (rows | columns) >> 48 == 0,
        INVALID_VALUE,
    )?;
    if order > 1 || plane_offset != 0 {
        return Err(Failure::Lacks("a tiled or planar layout"));
    }
    let (shape, is_by_rows) = ([rows as usize, columns as usize], order == 1);
    check_leading(name, leading, shape[usize::from(is_by_rows)])?;
    let steps = if is_by_rows { [leading, 1] } else { [1, leading] };
    let matrix = Transposition::numbered(how)?.apply(Matrix::new(
        name,
        address,
        DataType::numbered(kind)?,
        shape,
        steps,
    ));
    let batch = if batch_mode == 0 { Batch::Stride(stride) } else { Batch::Pointers };
    Ok((Operand { matrix, batch }, count as usize))
}

fn shape(operand: &Operand) -> [usize; 2] {
    [operand.matrix.rows, operand.matrix.columns]
}

/// `alpha` or `beta`.
#[derive(Clone, Copy)]
enum Factor {
    Scalar(Coefficient),
    ForEachRow(Operand),
}

impl Factor {
    fn for_rows<T: Number>(&self, turn: &Turn, index: usize, rows: usize) -> Step<Vec<T>> {
        match self {
            Self::Scalar(factor) => Ok(vec![factor.get(turn)?; rows]),
            Self::ForEachRow(vector) => Ok(vector.locate(turn, index, Use::Read)?.column(0)),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Problem {
    operation: Operation,
    operands: [Operand; 4],
    count: usize,
    scale_type: DataType,
    /// That of the sums.
    kind: DataType,
    epilogue: Epilogue,
}

impl Problem {
    pub fn new(
        operation: Pointer<Operation>,
        addresses: [u64; 4],
        layouts: [Pointer<Layout>; 4],
    ) -> Result<Self> {
        let it = load(operation)?;
        let read = |name, index: usize, how| operand(name, addresses[index], layouts[index], how);
        let found = [
            read(c"A", 0, it.how_a)?,
            read(c"B", 1, it.how_b)?,
            read(c"C", 2, it.how_c)?,
            read(c"D", 3, 0)?,
        ];
        let (operands @ [a, b, c, d], count) = (found.map(|it| it.0), found[3].1);
        let ([m, k], [_, n]) = (shape(&a), shape(&b));
        if [shape(&b), shape(&c), shape(&d)] != [[k, n], [m, n], [m, n]]
            || found.iter().any(|it| it.1 != count)
        {
            let [a, b, c, d] =
                found.map(|(it, count)| format!("{count} of {}x{}", shape(&it)[0], shape(&it)[1]));
            return Err(Failure::Invalid(format!("op(A) is {a}, op(B) {b}, C {c} and D {d}")));
        }
        let scales = [
            it.a_scale,
            it.b_scale,
            it.c_scale,
            it.d_scale,
            it.largest,
            it.auxiliary_scale,
            it.auxiliary_largest,
            it.result_scale,
        ];
        if scales != [0; 8] {
            return Err(Failure::Lacks("scaling for narrow floats"));
        }
        require(it.pointer_mode <= ALPHA_VECTOR && it.fill_mode <= WHOLE, INVALID_VALUE)?;
        let (computation, scale_type) =
            (Computation::numbered(it.computation)?, DataType::numbered(it.scale_type)?);
        let [a, b, c, d] = operands.map(|it| it.matrix.kind);
        let is_quantised =
            computation.0 == I32 && [a, b, d] == [I8.real(); 3] && scale_type == F32.real();
        let kind = computation.scale_type(d);
        let is_listed = is_quantised || (computation.takes([a, b, d]) && scale_type == kind);
        require(is_listed && c == d && it.how_c == 0 && it.fill_mode == WHOLE, NOT_SUPPORTED)?;
        let epilogue =
            Epilogue::new(&it, &operands[3].matrix, if is_quantised { scale_type } else { d })?;
        Ok(Self { operation: it, operands, count, scale_type, kind, epilogue })
    }

    fn factors(&self, alpha: u64, beta: u64) -> Result<[Factor; 2]> {
        let (mode, rows) = (self.operation.pointer_mode, self.operands[3].matrix.rows);
        let scalar = |name, address| {
            // SAFETY: the API's contract, given the pointer mode.
            unsafe { Coefficient::new(name, address, self.scale_type, mode == ON_DEVICE) }
                .map(Factor::Scalar)
        };
        let vector = |name, address, stride| {
            let matrix = Matrix::vector(name, address, self.scale_type, rows, 1);
            Factor::ForEachRow(Operand { matrix, batch: Batch::Stride(stride) })
        };
        let alphas = vector(c"alpha", alpha, self.operation.alpha_stride);
        Ok(match mode {
            ON_HOST | ON_DEVICE => [scalar(c"alpha", alpha)?, scalar(c"beta", beta)?],
            VECTORS => [alphas, vector(c"beta", beta, 0)],
            ALPHA_VECTOR_ALONE => [alphas, Factor::Scalar(Coefficient::Known(0.0.into()))],
            _ => [alphas, scalar(c"beta", beta)?],
        })
    }
}

fn run<T: Number>(
    turn: &Turn,
    problem: &Problem,
    [alpha, beta]: [Factor; 2],
    index: usize,
) -> Step {
    let ([a, b, c, d], [rows, columns]) = (problem.operands, shape(&problem.operands[3]));
    let (a, b) = (a.locate(turn, index, Use::Read)?, b.locate(turn, index, Use::Read)?);
    let is_uniform = matches!(alpha, Factor::Scalar(_));
    let (alpha, beta): (Vec<T>, Vec<T>) =
        (alpha.for_rows(turn, index, rows)?, beta.for_rows(turn, index, rows)?);
    let c = beta
        .iter()
        .any(|it| !it.is_zero())
        .then(|| c.locate(turn, index, Use::Read))
        .transpose()?;
    let (d, epilogue) = (d.locate(turn, index, Use::Write)?, problem.epilogue.locate(turn, index)?);
    let is_in_place =
        c.is_none_or(|c| (c.address_of(0, 0), c.steps) == (d.address_of(0, 0), d.steps));
    if problem.epilogue.is_plain() && is_uniform && is_in_place {
        algebra::update(turn, alpha[0], a, b, beta[0], d);
        return Ok(());
    }
    let summed = problem.epilogue.summed();
    let unrounded = (summed == Some(Summed::Result)).then(|| Scratch::<T>::new(rows, columns));
    algebra::multiply(turn, a, b, &d, &|row, column, sums: &mut [T]| {
        sums.iter_mut().zip(&alpha[row..]).for_each(|(sum, &alpha)| *sum *= alpha);
        let old = c.map_or(Vec::new(), |c| c.part::<T>(row..row + sums.len(), column));
        sums.iter_mut()
            .zip(old)
            .zip(&beta[row..])
            .for_each(|((sum, old), &beta)| *sum += beta * old);
        epilogue.apply(row, column, sums);
        unrounded
            .iter()
            .map(Scratch::view)
            .chain([d])
            .for_each(|result| result.write(row, column, sums));
    });
    match (summed, &unrounded) {
        (Some(Summed::A), _) => epilogue.write_row_sums(&a),
        (Some(Summed::TransposedB), _) => epilogue.write_row_sums(&b.transposed()),
        (_, unrounded) => {
            unrounded.iter().for_each(|result| epilogue.write_row_sums(&result.view()))
        }
    }
    Ok(())
}

pub fn multiply(
    handle: u64,
    operation: Pointer<Operation>,
    alpha: u64,
    a: u64,
    a_layout: Pointer<Layout>,
    b: u64,
    b_layout: Pointer<Layout>,
    beta: u64,
    c: u64,
    c_layout: Pointer<Layout>,
    d: u64,
    d_layout: Pointer<Layout>,
    _algorithm: u64,
    _workspace: u64,
    _size: usize,
    stream: u64,
) -> Result {
    HANDLES.with(handle, |_| Ok(()))?;
    let problem = Problem::new(operation, [a, b, c, d], [a_layout, b_layout, c_layout, d_layout])?;
    problem.epilogue.check_addresses()?;
    let factors = problem.factors(alpha, beta)?;
    if problem.operands[3].matrix.is_empty() {
        return Ok(());
    }
    Queue { name: c"cublasLtMatmul", stream, waits: false }.run(move |turn| {
        turn.each(problem.count, |index| {
            in_own_type!(problem.kind, run(turn, &problem, factors, index))
        })
    })
}

pub fn transform(
    handle: u64,
    description: Pointer<Transform>,
    alpha: u64,
    a: u64,
    a_layout: Pointer<Layout>,
    beta: u64,
    b: u64,
    b_layout: Pointer<Layout>,
    c: u64,
    c_layout: Pointer<Layout>,
    stream: u64,
) -> Result {
    HANDLES.with(handle, |_| Ok(()))?;
    let (it, (c, count)) = (load(description)?, operand(c"C", c, c_layout, 0)?);
    require(it.pointer_mode <= ON_DEVICE, NOT_SUPPORTED)?;
    // A term that is left out has no layout.
    let term = |factor_name, factor, name, address, layout: Pointer<Layout>, how| {
        if layout.is_null() || address == 0 {
            return Ok((Coefficient::Known(0.0.into()), c));
        }
        let (term, kind) =
            (operand(name, address, layout, how)?, DataType::numbered(it.scale_type)?);
        require((shape(&term.0), term.1) == (shape(&c), count), INVALID_VALUE)?;
        // SAFETY: the API's contract, given the pointer mode.
        Ok((
            unsafe { Coefficient::new(factor_name, factor, kind, it.pointer_mode == ON_DEVICE) }?,
            term.0,
        ))
    };
    let (alpha, a) = term(c"alpha", alpha, c"A", a, a_layout, it.how_a)?;
    let (beta, b) = term(c"beta", beta, c"B", b, b_layout, it.how_b)?;
    Queue { name: c"cublasLtMatrixTransform", stream, waits: false }.run(move |turn| {
        turn.each(count, |index| {
            algebra::add(
                turn,
                [alpha, beta],
                [a.at(turn, index)?, b.at(turn, index)?],
                c.at(turn, index)?,
            )
        })
    })
}
