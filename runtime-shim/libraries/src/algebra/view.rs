//! A matrix whose bytes have been found, and reading and writing its columns in any type.

use std::ffi::CStr;
use std::ops::{Deref, Range};

use cleave_base::x86_64::vectorised;
use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

use super::matrix::{Batch, Matrix, Operand};
use super::number::{DataType, Number, Scalar, Wide};
use crate::call::{Failure, Result};
use crate::device::{Step, Turn, Use};

/// Its address is the host's, and every element that it uses may be touched.
#[derive(Clone, Copy)]
pub struct View(Matrix);

impl Deref for View {
    type Target = Matrix;

    fn deref(&self) -> &Matrix {
        &self.0
    }
}

impl Matrix {
    pub fn locate(self, turn: &Turn, usage: Use) -> Step<View> {
        let Some(extent) = self.extent().filter(|_| !self.is_on_host) else {
            return Ok(View(self));
        };
        let host = turn.locate(self.name, usage, extent, || self.runs())?;
        Ok(View(Self { address: self.address.wrapping_add(host.wrapping_sub(extent[0])), ..self }))
    }
}

impl Operand {
    pub fn at(&self, turn: &Turn, index: usize) -> Step<Matrix> {
        let Matrix { name, address, origin, .. } = self.matrix;
        Ok(match self.batch {
            Batch::Stride(stride) => Matrix {
                origin: origin.saturating_add(stride.saturating_mul(index as i64)),
                ..self.matrix
            },
            Batch::Pointers => {
                let start = address.saturating_add(8 * index as u64);
                let extent = [start, start.saturating_add(8)];
                let host = turn.locate(name, Use::Read, extent, || vec![extent])?;
                // SAFETY: the device has found those eight bytes there.
                Matrix { address: unsafe { (host as *const u64).read_unaligned() }, ..self.matrix }
            }
        })
    }

    pub fn locate(&self, turn: &Turn, index: usize, usage: Use) -> Step<View> {
        self.at(turn, index)?.locate(turn, usage)
    }
}

/// A type in memory. Integers round to the nearest, and saturate.
trait Stored: Copy {
    fn load(self) -> f64;
    fn store(value: f64) -> Self;
}

macro_rules! stored {
    ($($type:ty: |$from:ident| $load:expr, |$to:ident| $store:expr;)*) => {$(
        impl Stored for $type {
            #[inline(always)]
            fn load(self) -> f64 {
                let $from = self;
                $load
            }

            #[inline(always)]
            fn store($to: f64) -> Self {
                $store
            }
        }
    )*};
}

stored! {
    f16: |it| it.to_f32().into(), |it| f16::from_f32(it as f32);
    bf16: |it| f32::from_bits(u32::from(it.to_bits()) << 16).into(), |it| bf16::from_f32(it as f32);
    f32: |it| it.into(), |it| it as f32;
    f64: |it| it, |it| it;
    i8: |it| it.into(), |it| it.round_ties_even() as i8;
    u8: |it| it.into(), |it| it.round_ties_even() as u8;
    i32: |it| it.into(), |it| it.round_ties_even() as i32;
}

macro_rules! in_stored_type {
    ($scalar:expr, $function:ident $arguments:tt) => {
        match $scalar {
            Scalar::F16 => $function::<f16, _> $arguments,
            Scalar::Bf16 => $function::<bf16, _> $arguments,
            Scalar::F32 => $function::<f32, _> $arguments,
            Scalar::F64 => $function::<f64, _> $arguments,
            Scalar::I8 => $function::<i8, _> $arguments,
            Scalar::U8 => $function::<u8, _> $arguments,
            Scalar::I32 => $function::<i32, _> $arguments,
        }
    };
}

impl View {
    /// # Safety
    /// Its elements must be the program's own, and stay valid while the view is used.
    pub unsafe fn on_host(matrix: Matrix) -> Self {
        Self(matrix)
    }

    pub fn transposed(self) -> Self {
        Self(self.0.transposed())
    }

    pub fn conjugated_if(self, condition: bool) -> Self {
        Self(self.0.conjugated_if(condition))
    }

    /// Of a view that uses all its elements.
    pub fn triangle(self, is_upper: bool, has_diagonal: bool) -> Self {
        assert!(self.is_whole());
        Self(self.0.triangle(is_upper, has_diagonal))
    }

    pub fn block(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        Self(self.0.block(rows, columns))
    }

    /// The address of `count` elements of a column, which must all be used.
    fn start(&self, row: usize, column: usize, count: usize) -> u64 {
        let used = self.rows_of(column);
        assert!(
            count == 0 || (column < self.columns && used.start <= row && row + count <= used.end)
        );
        self.address_of(row, column)
    }

    /// Reads a part of a column, from `row` on.
    pub fn read<T: Number>(&self, row: usize, column: usize, values: &mut [T]) {
        let (start, step) = (self.start(row, column, values.len()), self.steps[0] as isize);
        // SAFETY: the elements are among those that were located.
        unsafe {
            match self.kind.scalar {
                Scalar::F16 if step == 1 && !self.kind.is_complex && start.is_multiple_of(2) => {
                    gather_halves(start, values)
                }
                scalar => {
                    in_stored_type!(scalar, gather(start, step, self.kind.is_complex, values))
                }
            }
        }
        if self.is_conjugated {
            values.iter_mut().for_each(|value| *value = value.conj());
        }
    }

    pub fn write<T: Number>(&self, row: usize, column: usize, values: &[T]) {
        let (start, step) = (self.start(row, column, values.len()), self.steps[0] as isize);
        // SAFETY: the elements are among those that were located.
        unsafe {
            in_stored_type!(self.kind.scalar, scatter(start, step, self.kind.is_complex, values))
        }
    }

    /// These rows of a column.
    pub fn part<T: Number>(&self, rows: Range<usize>, column: usize) -> Vec<T> {
        let mut values = vec![T::zero(); rows.len()];
        self.read(rows.start, column, &mut values);
        values
    }

    /// All that is used of a column.
    pub fn column<T: Number>(&self, column: usize) -> Vec<T> {
        self.part(self.rows_of(column), column)
    }

    /// Copies elements of a vector bit for bit, or exchanges them.
    pub fn take_from(&self, other: &Self, rows: Range<usize>, exchanges: bool) {
        let size = self.kind.size() as isize;
        assert!(self.kind == other.kind);
        let [to, from] = [self, other].map(|it| it.start(rows.start, 0, rows.len()) as *mut u8);
        let is_dense = self.steps[0] == 1 && other.steps[0] == 1 && !exchanges;
        let (count, length) =
            if is_dense { (1, rows.len() as isize) } else { (rows.len() as isize, 1) };
        for index in 0..count {
            // SAFETY: the elements of both are among those that were located.
            unsafe {
                let to = to.offset(index * self.steps[0] as isize * size);
                let from = from.offset(index * other.steps[0] as isize * size);
                match exchanges {
                    true => (0..size).for_each(|byte| to.offset(byte).swap(from.offset(byte))),
                    false => to.copy_from(from, (length * size) as usize),
                }
            }
        }
    }
}

unsafe fn gather<S: Stored, T: Number>(
    start: u64,
    step: isize,
    is_complex: bool,
    values: &mut [T],
) {
    // SAFETY: the caller's promise.
    let at =
        move |index: isize| unsafe { (start as *const S).offset(index).read_unaligned().load() };
    let places = values.iter_mut().zip(0..);
    match (is_complex, step) {
        (false, 1) if !T::TYPE.is_complex => vectorised(
            #[inline(always)]
            || places.for_each(|(value, index)| *value = T::of_real(at(index))),
        ),
        (false, _) => places.for_each(|(value, index)| *value = T::of_real(at(index * step))),
        (true, _) => places.for_each(|(value, index)| {
            *value = T::of(Wide::new(at(2 * index * step), at(2 * index * step + 1)));
        }),
    }
}

/// The processor converts a whole slice much faster than its elements one by one.
unsafe fn gather_halves<T: Number>(start: u64, values: &mut [T]) {
    let mut floats = [0.0; 256];
    for (index, values) in values.chunks_mut(floats.len()).enumerate() {
        // SAFETY: the caller's promise.
        let halves = unsafe {
            std::slice::from_raw_parts((start as *const f16).add(index * 256), values.len())
        };
        halves.convert_to_f32_slice(&mut floats[..values.len()]);
        values
            .iter_mut()
            .zip(&floats)
            .for_each(|(value, &float)| *value = T::of_real(float.into()));
    }
}

unsafe fn scatter<S: Stored, T: Number>(start: u64, step: isize, is_complex: bool, values: &[T]) {
    // SAFETY: the caller's promise.
    let put = move |index: isize, value| unsafe {
        (start as *mut S).offset(index).write_unaligned(S::store(value))
    };
    let places = values.iter().map(|value| value.wide()).zip(0..);
    match (is_complex, step) {
        (false, 1) if !T::TYPE.is_complex => places.for_each(|(value, index)| put(index, value.re)),
        (false, _) => places.for_each(|(value, index)| put(index * step, value.re)),
        (true, _) => places.for_each(|(value, index)| {
            put(2 * index * step, value.re);
            put(2 * index * step + 1, value.im);
        }),
    }
}

/// A dense matrix of a routine's own, which starts as zeros.
pub struct Scratch<T> {
    elements: Vec<T>,
    view: View,
}

impl<T: Number> Scratch<T> {
    pub fn new(rows: usize, columns: usize) -> Self {
        let mut elements = vec![T::zero(); rows * columns];
        let address = elements.as_mut_ptr() as u64;
        let view = View(Matrix::new(c"", address, T::TYPE, [rows, columns], [1, rows as i64]));
        Self { elements, view }
    }

    /// What a view uses, with zeros for the rest.
    pub fn copy_of(view: &View) -> Self {
        let copy = Self::new(view.rows, view.columns);
        for column in 0..view.columns {
            copy.view.write(view.rows_of(column).start, column, &view.column::<T>(column));
        }
        copy
    }

    /// It must not outlive the scratch.
    pub fn view(&self) -> View {
        self.view
    }

    /// The same for the elements from `first` on, as another dense matrix.
    pub fn reshaped(&self, first: usize, rows: usize, columns: usize) -> View {
        assert!(first + rows * columns <= self.elements.len());
        View(Matrix { origin: first as i64, rows, columns, steps: [1, rows as i64], ..self.view.0 })
    }
}

/// A factor such as `alpha`: read at the call if it is on the host, and otherwise in its turn.
#[derive(Clone, Copy)]
pub enum Coefficient {
    Known(Wide),
    OnDevice(Matrix),
}

impl Coefficient {
    /// # Safety
    /// Unless it is on the device, the address must be null or that of a number of this type.
    pub unsafe fn new(
        name: &'static CStr,
        address: u64,
        kind: DataType,
        is_on_device: bool,
    ) -> Result<Self> {
        let place = Matrix::vector(name, address, kind, 1, 1);
        match (address, is_on_device) {
            (0, _) => Err(Failure::Invalid(format!("{} is null", name.to_string_lossy()))),
            (_, true) => Ok(Self::OnDevice(place)),
            (_, false) => Ok(Self::Known(View(place).column(0)[0])),
        }
    }

    pub fn get<T: Number>(&self, turn: &Turn) -> Step<T> {
        match self {
            Self::Known(value) => Ok(T::of(*value)),
            Self::OnDevice(place) => Ok(place.locate(turn, Use::Read)?.column(0)[0]),
        }
    }
}
