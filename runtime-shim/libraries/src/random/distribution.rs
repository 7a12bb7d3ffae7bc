//! What a program may ask for, and how bits become such numbers. The formulas are those that
//! `curand_kernel.h` defines.

use std::f64::consts::{PI, SQRT_2};

pub const NOT_INITIALIZED: u32 = 101;
pub const OUT_OF_RANGE: u32 = 104;

#[derive(Clone, Copy)]
pub enum Distribution {
    Bits,
    LongBits,
    Uniform { is_double: bool },
    Normal { is_double: bool, is_logarithmic: bool, mean: f64, deviation: f64 },
    Poisson { mean: f64 },
}

pub const STEP_32: f64 = 1.0 / (1u64 << 32) as f64;
const STEP_53: f64 = 1.0 / (1u64 << 53) as f64;

impl Distribution {
    /// That of one number, in bytes.
    pub fn size(self) -> usize {
        match self {
            Self::LongBits
            | Self::Uniform { is_double: true }
            | Self::Normal { is_double: true, .. } => 8,
            _ => 4,
        }
    }

    /// The bits of a number, given as a uniform or a standard normal one, or else an integer.
    pub fn encode(self, value: f64) -> u64 {
        match self {
            Self::Uniform { is_double: false } => (value as f32).to_bits().into(),
            Self::Uniform { .. } => value.to_bits(),
            Self::Normal { is_double: false, is_logarithmic, mean, deviation } => {
                let value = (value as f32).mul_add(deviation as f32, mean as f32);
                if is_logarithmic { value.exp() } else { value }.to_bits().into()
            }
            Self::Normal { is_logarithmic, mean, deviation, .. } => {
                let value = value.mul_add(deviation, mean);
                if is_logarithmic { value.exp() } else { value }.to_bits()
            }
            _ => value as u64,
        }
    }
}

/// Above zero, and at most one.
pub fn uniform(bits: u32) -> f32 {
    bits as f32 * STEP_32 as f32 + (STEP_32 / 2.0) as f32
}

pub fn uniform_of_53(bits: u64) -> f64 {
    bits as f64 * STEP_53 + STEP_53 / 2.0
}

/// Two standard normal numbers, from a uniform one and an angle.
pub fn box_muller(uniform: f64, angle: f64) -> [f64; 2] {
    let radius = (-2.0 * uniform.ln()).sqrt();
    <[f64; 2]>::from(angle.sin_cos()).map(|part| part * radius)
}

/// The standard normal number below which this share lies. It is at most a half.
pub fn normal_below(share: f64) -> f64 {
    unsafe extern "C" {
        safe fn erfc(x: f64) -> f64;
    }
    // The logarithm of the share is concave, so Newton's method closes in from one side.
    let mut x = -(-2.0 * share.ln()).sqrt();
    for _ in 0..16 {
        let (below, density) = (erfc(-x / SQRT_2) / 2.0, (-x * x / 2.0).exp() / (2.0 * PI).sqrt());
        let step = (share / below).ln() * below / density;
        x += step;
        if step.abs() < 1e-9 {
            break;
        }
    }
    x
}
