//! What follows a product: a bias, an activation or its gradient, and the gradient of the bias.

use super::descriptors::Operation;
use crate::algebra::{Batch, DataType, Matrix, Number, Operand, Scalar, View};
use crate::blas::{INVALID_VALUE, NOT_SUPPORTED, check_leading};
use crate::call::{Failure, Result, require};
use crate::device::{Step, Turn, Use};

// The bits of `cublasLtEpilogue_t`.
const RELU: u32 = 2;
const BIAS: u32 = 4;
const RELU_GRADIENT: u32 = 8;
const BIAS_GRADIENT: u32 = 16;
const GELU: u32 = 32;
const GELU_GRADIENT: u32 = 64;
const AUXILIARY: u32 = 128;
const GRADIENT_FROM_A: u32 = 256;
const GRADIENT_FROM_B: u32 = 512;
const KNOWN: [u32; 16] = [1, 2, 130, 4, 6, 134, 136, 152, 32, 160, 36, 164, 192, 208, 256, 512];

/// Whose rows are summed into the gradient of the bias.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Summed {
    A,
    TransposedB,
    Result,
}

#[derive(Clone, Copy)]
pub struct Epilogue {
    bits: u32,
    bias: Option<Operand>,
    /// For ReLU a mask, as bytes, and for GELU the activation's input.
    auxiliary: Option<Operand>,
}

impl Epilogue {
    /// `bias_type` is the one that stands unless the operation names another.
    pub fn new(it: &Operation, result: &Matrix, bias_type: DataType) -> Result<Self> {
        let bits = it.epilogue;
        require(KNOWN.contains(&bits), INVALID_VALUE)?;
        require(bits == 1 || !result.kind.is_complex, NOT_SUPPORTED)?;
        let named_or =
            |number: i32, default| u32::try_from(number).map_or(Ok(default), DataType::numbered);
        let bias = || {
            let length = if bits == GRADIENT_FROM_B { result.columns } else { result.rows };
            let matrix =
                Matrix::vector(c"the bias", it.bias, named_or(it.bias_type, bias_type)?, length, 1);
            Ok(Operand { matrix, batch: Batch::Stride(it.bias_stride) })
        };
        let auxiliary = || {
            let (name, is_mask) = (c"the auxiliary matrix", bits & (RELU | RELU_GRADIENT) != 0);
            let (leading, stride) = (it.auxiliary_leading, it.auxiliary_stride);
            check_leading(name, leading, result.rows)?;
            let (unit, per_element) = if is_mask { (128, 8) } else { (8, 1) };
            if leading % unit != 0 || stride % unit != 0 {
                return Err(Failure::Invalid(format!(
                    "the auxiliary matrix's leading dimension and stride must be multiples of {unit}"
                )));
            }
            let kind =
                if is_mask { Scalar::U8.real() } else { named_or(it.auxiliary_type, result.kind)? };
            let shape = [result.rows.div_ceil(per_element as usize), result.columns];
            let matrix = Matrix::new(name, it.auxiliary, kind, shape, [1, leading / per_element]);
            Ok(Operand { matrix, batch: Batch::Stride(stride / per_element) })
        };
        let has_bias = bits & (BIAS | BIAS_GRADIENT | GRADIENT_FROM_A | GRADIENT_FROM_B) != 0;
        Ok(Self {
            bits,
            bias: has_bias.then(bias).transpose()?,
            auxiliary: (bits & AUXILIARY != 0).then(auxiliary).transpose()?,
        })
    }

    pub fn is_plain(&self) -> bool {
        self.bits == 1
    }

    /// A search for an algorithm needs no addresses, but a product does.
    pub fn check_addresses(&self) -> Result {
        let missing =
            [self.bias, self.auxiliary].into_iter().flatten().find(|it| it.matrix.address == 0);
        missing.map_or(Ok(()), |it| {
            Err(Failure::Invalid(format!(
                "the epilogue needs {}",
                it.matrix.name.to_string_lossy()
            )))
        })
    }

    pub fn summed(&self) -> Option<Summed> {
        match self.bits {
            GRADIENT_FROM_A => Some(Summed::A),
            GRADIENT_FROM_B => Some(Summed::TransposedB),
            bits => (bits & BIAS_GRADIENT != 0).then_some(Summed::Result),
        }
    }

    pub fn locate(&self, turn: &Turn, index: usize) -> Step<Located> {
        let at = |it: Option<Operand>, is_read| {
            it.map(|it| it.locate(turn, index, if is_read { Use::Read } else { Use::Write }))
                .transpose()
        };
        let (bits, is_backward) = (self.bits, self.bits & (RELU_GRADIENT | GELU_GRADIENT) != 0);
        Ok(Located {
            bits,
            bias: at(self.bias, bits & BIAS != 0)?,
            auxiliary: at(self.auxiliary, is_backward)?,
        })
    }
}

pub struct Located {
    bits: u32,
    bias: Option<View>,
    auxiliary: Option<View>,
}

impl Located {
    /// For a part of a column, whose first row is a multiple of eight.
    pub fn apply<T: Number>(&self, row: usize, column: usize, values: &mut [T]) {
        let (has, rows) = (|bit| self.bits & bit != 0, row..row + values.len());
        if let Some(bias) = self.bias.filter(|_| has(BIAS)) {
            values
                .iter_mut()
                .zip(bias.part::<T>(rows.clone(), 0))
                .for_each(|(value, bias)| *value += bias);
        }
        match self.auxiliary {
            Some(mask) if has(RELU) => {
                let byte = |eight: &[T]| {
                    eight.iter().rfold(0, |byte, it| byte << 1 | u8::from(it.wide().re > 0.0))
                };
                mask.write(
                    row / 8,
                    column,
                    &Vec::from_iter(values.chunks(8).map(|it| f32::from(byte(it)))),
                );
            }
            Some(mask) if has(RELU_GRADIENT) => {
                let bytes = mask.part::<f32>(row / 8..rows.end.div_ceil(8), column);
                let cleared = values
                    .iter_mut()
                    .zip(0..)
                    .filter(|(_, at)| bytes[at / 8] as u8 >> (at % 8) & 1 == 0);
                cleared.for_each(|(value, _)| *value = T::zero());
            }
            Some(inputs) if has(GELU_GRADIENT) => {
                let pairs = values.iter_mut().zip(inputs.part::<f64>(rows, column));
                pairs.for_each(|(value, input)| *value *= T::of_real(gelu(input).1));
            }
            Some(inputs) => inputs.write(row, column, values),
            None => {}
        }
        if has(RELU) {
            values.iter_mut().filter(|it| it.wide().re < 0.0).for_each(|value| *value = T::zero());
        }
        if has(GELU) {
            values.iter_mut().for_each(|value| *value = T::of_real(gelu(value.wide().re).0));
        }
    }

    pub fn write_row_sums(&self, of: &View) {
        let mut sums = vec![0.0; of.rows];
        for index in 0..of.columns {
            sums.iter_mut().zip(of.column::<f64>(index)).for_each(|(sum, value)| *sum += value);
        }
        self.bias.iter().for_each(|bias| bias.write(0, 0, &sums));
    }
}

/// Its value and its slope, in the approximation by `tanh` that NVIDIA's documents give.
fn gelu(x: f64) -> (f64, f64) {
    const CUBIC: f64 = 0.044715;
    let scale = std::f64::consts::FRAC_2_PI.sqrt();
    // This is (1 + tanh(u)) / 2.
    let gate = 1.0 / (1.0 + (-2.0 * scale * (x + CUBIC * x * x * x)).exp());
    (x * gate, gate + 2.0 * x * gate * (1.0 - gate) * scale * (1.0 + 3.0 * CUBIC * x * x))
}
