//! The kinds of argument that BLAS routines have. Each reads the words that the [`Form`] gives it.

use std::ffi::CStr;

use super::form::{Batching, Form, Storage};
use super::handle::{HANDLES, NOT_SUPPORTED};
use crate::algebra::{Batch, Coefficient, DataType, Matrix, Operand, Scalar};
use crate::call::{Arguments, Failure, Parameter, Result, require};
use crate::device::{Queue, Step, Turn};

/// The handle, with what the function's name says.
#[derive(Clone, Copy)]
pub struct Context {
    pub form: Form,
    queue: Queue,
    pub has_scalars_on_device: bool,
}

/// `int`, or `int64_t`.
#[derive(Clone, Copy)]
pub struct Integer(pub i64);

/// The number of problems in a batch. A function without batches has one, and no such argument.
pub struct Count(pub usize);

/// The diagonals beside the main one, where a square matrix is banded.
pub struct Diagonals(Option<usize>);

/// An address, and in an `Ex` form a type.
#[derive(Clone, Copy)]
pub struct Typed {
    pub address: u64,
    pub kind: DataType,
}

/// The type that only an `Ex` form has here.
pub struct ExtraType(pub Option<DataType>);

/// A vector with its increment or a matrix with its leading dimension, and where its batch lies.
#[derive(Clone, Copy)]
pub struct Array {
    pub place: Typed,
    pub step: i64,
    pub batch: Batch,
}

/// A square matrix, which has no leading dimension if it is packed.
pub struct Square(pub Array);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Transposition {
    None,
    Plain,
    Conjugate,
}

#[derive(Clone, Copy)]
pub struct IsUpper(pub bool);
#[derive(Clone, Copy)]
pub struct IsUnit(pub bool);
#[derive(Clone, Copy)]
pub struct IsRight(pub bool);

macro_rules! parameters {
    (|$arguments:ident, $form:ident| $($type:ty = $value:expr;)*) => {$(
        impl Parameter<Form> for $type {
            #[allow(unused_variables, reason = "not every kind looks at the form")]
            fn read($arguments: &mut Arguments, $form: &Form) -> Result<Self> {
                Ok($value)
            }
        }
    )*};
}

parameters! {
    |arguments, form|
    Context = {
        let settings = HANDLES.with(arguments.take(), |settings| Ok(*settings))?;
        let queue = Queue { name: arguments.name, stream: settings.stream, waits: false };
        Self { form: *form, queue, has_scalars_on_device: settings.has_scalars_on_device() }
    };
    Integer = Self(if form.is_wide { arguments.take() } else { arguments.take::<i32>().into() });
    Count = Self(match form.batching {
        Batching::None => 1,
        _ => Integer::read(arguments, form)?.size("batchCount")?,
    });
    Diagonals = Self(match form.storage {
        Storage::Banded => Some(Integer::read(arguments, form)?.size("k")?),
        _ => None,
    });
    ExtraType = Self(form.is_typed.then(|| DataType::numbered(arguments.take())).transpose()?);
    Typed = {
        let address = arguments.take();
        let kind = ExtraType::read(arguments, form)?.0.or(form.input);
        Self { address, kind: kind.expect("a name or an argument gives the type") }
    };
    Array = {
        let (place, Integer(step)) = (Typed::read(arguments, form)?, Integer::read(arguments, form)?);
        let batch = match form.batching {
            Batching::None => Batch::Stride(0),
            Batching::Strided => Batch::Stride(arguments.take()),
            Batching::Pointers => Batch::Pointers,
        };
        Self { place, step, batch }
    };
    Square = Self(match form.storage {
        Storage::Packed => Typed::read(arguments, form)?.without_step(),
        _ => Array::read(arguments, form)?,
    });
    Transposition = Self::numbered(arguments.take())?;
    IsUpper = Self(either(arguments.take(), "uplo")?);
    IsUnit = Self(either(arguments.take(), "diag")?);
    IsRight = Self(either(arguments.take(), "side")?);
}

fn either(value: u32, name: &str) -> Result<bool> {
    if value <= 1 { Ok(value == 1) } else { Err(Failure::Invalid(format!("{name} is {value}"))) }
}

pub fn check_leading(matrix: &CStr, leading: i64, least: usize) -> Result {
    if leading >= least.max(1) as i64 {
        return Ok(());
    }
    let (matrix, least) = (matrix.to_string_lossy(), least.max(1));
    Err(Failure::Shape(format!(
        "the leading dimension of {matrix} is {leading}, and must be at least {least}"
    )))
}

impl Integer {
    pub fn size(self, name: &str) -> Result<usize> {
        self.0.try_into().map_err(|_| Failure::Invalid(format!("{name} is {}", self.0)))
    }

    /// To level 1, a negative length is an empty vector.
    pub fn length(self) -> usize {
        self.0.max(0) as usize
    }
}

impl Transposition {
    pub fn numbered(number: u32) -> Result<Self> {
        match number {
            0 => Ok(Self::None),
            1 => Ok(Self::Plain),
            2 => Ok(Self::Conjugate),
            _ => Err(Failure::Invalid(format!("{number} is not a transposition"))),
        }
    }

    /// The stored shape of a matrix that is to have this one.
    pub fn shape(self, [rows, columns]: [usize; 2]) -> [usize; 2] {
        if self == Self::None { [rows, columns] } else { [columns, rows] }
    }

    pub fn apply(self, matrix: Matrix) -> Matrix {
        match self {
            Self::None => matrix,
            _ => matrix.transposed().conjugated_if(self == Self::Conjugate),
        }
    }
}

impl Typed {
    pub fn without_step(self) -> Array {
        Array { place: self, step: 0, batch: Batch::Stride(0) }
    }
}

impl Array {
    pub fn kind(&self) -> DataType {
        self.place.kind
    }

    pub fn vector(&self, name: &'static CStr, length: usize) -> Matrix {
        Matrix::vector(name, self.place.address, self.kind(), length, self.step)
    }

    /// Level 2 refuses an increment of zero.
    pub fn moving_vector(&self, name: &'static CStr, length: usize) -> Result<Matrix> {
        match self.step {
            0 => Err(Failure::Invalid(format!("inc{} is 0", name.to_string_lossy()))),
            _ => Ok(self.vector(name, length)),
        }
    }

    pub fn matrix(&self, name: &'static CStr, shape: [usize; 2]) -> Result<Matrix> {
        check_leading(name, self.step, shape[0])?;
        Ok(Matrix::new(name, self.place.address, self.kind(), shape, [1, self.step]))
    }

    /// The matrix that has `shape` once it is transposed so.
    pub fn operand(
        &self,
        name: &'static CStr,
        how: Transposition,
        shape: [usize; 2],
    ) -> Result<Operand> {
        Ok(self.batch_of(how.apply(self.matrix(name, how.shape(shape))?)))
    }

    pub fn batch_of(&self, matrix: Matrix) -> Operand {
        Operand { matrix, batch: self.batch }
    }

    /// Each column holds its part of the band, with the main diagonal in one row.
    pub fn banded(&self, shape: [usize; 2], [below, above]: [usize; 2]) -> Result<Matrix> {
        check_leading(
            c"A",
            self.step,
            below.saturating_add(above).saturating_add(1).min(i64::MAX as usize),
        )?;
        let matrix = Matrix::new(c"A", self.place.address, self.kind(), shape, [1, self.step - 1]);
        let band = [below.min(shape[0]), above.min(shape[1])].map(|diagonals| diagonals as i64);
        Ok(Matrix { origin: above as i64, band, ..matrix })
    }

    pub fn packed(&self, size: usize, IsUpper(is_upper): IsUpper) -> Matrix {
        let (across, curve) = if is_upper { (1, 1) } else { (size as i64 - 1, -1) };
        let matrix = Matrix::new(c"AP", self.place.address, self.kind(), [size; 2], [1, across]);
        Matrix { curve, ..matrix }.triangle(is_upper, true)
    }
}

impl Context {
    pub fn run(&self, work: impl Fn(&Turn) -> Step + Send + Sync + 'static) -> Result {
        self.queue.run(work)
    }

    /// For work that reads or writes a [`Context::place`]. The host has its results on return.
    pub fn run_for_results(&self, work: impl Fn(&Turn) -> Step + Send + Sync + 'static) -> Result {
        Queue { waits: !self.has_scalars_on_device, ..self.queue }.run(work)
    }

    /// Numbers that lie where the pointer mode says.
    pub fn place(
        &self,
        name: &'static CStr,
        address: u64,
        kind: DataType,
        count: usize,
    ) -> Result<Matrix> {
        let is_on_host = !self.has_scalars_on_device;
        let place = Matrix { is_on_host, ..Matrix::vector(name, address, kind, count, 1) };
        if address == 0 { Err(Failure::Null) } else { Ok(place) }
    }

    pub fn scalar(&self, name: &'static CStr, address: u64, kind: DataType) -> Result<Coefficient> {
        // SAFETY: the API's contract, given the pointer mode.
        unsafe { Coefficient::new(name, address, kind, self.has_scalars_on_device) }
    }

    /// `alpha` and `beta`.
    pub fn scalars(&self, addresses: [u64; 2], kind: DataType) -> Result<[Coefficient; 2]> {
        Ok([self.scalar(c"alpha", addresses[0], kind)?, self.scalar(c"beta", addresses[1], kind)?])
    }

    /// The half of a square matrix that is stored, in the form's kind of storage.
    pub fn half(
        &self,
        Square(a): Square,
        size: usize,
        half: IsUpper,
        Diagonals(band): Diagonals,
    ) -> Result<Matrix> {
        match (self.form.storage, band) {
            (Storage::Packed, _) => Ok(a.packed(size, half)),
            (_, Some(band)) => a.banded([size; 2], if half.0 { [0, band] } else { [band, 0] }),
            (_, None) => Ok(a.matrix(c"A", [size; 2])?.triangle(half.0, true)),
        }
    }
}

impl Diagonals {
    pub const ALL: Self = Self(None);
}

/// The `Ex` forms of level 1 take vectors of one type of float, and compute in at least 32 bits.
pub fn check_types(vectors: &[DataType], ExtraType(execution): ExtraType) -> Result {
    let first = vectors[0];
    let least = if first.scalar == Scalar::F64 { Scalar::F64 } else { Scalar::F32 };
    let is_known = first.scalar.is_float() && vectors.iter().all(|&other| other == first);
    require(is_known && execution.is_none_or(|kind| kind.scalar == least), NOT_SUPPORTED)
}
