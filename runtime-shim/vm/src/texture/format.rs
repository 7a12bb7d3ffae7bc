//! How texels are stored, and how a channel's bits become a register's value.

use half::f16;

use crate::lanes::{Lanes, each};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Unsigned,
    Signed,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub scalar: Scalar,
    /// 1, 2 or 4.
    pub channel_bytes: u8,
    /// 1, 2 or 4.
    pub channels: u8,
}

impl Format {
    pub fn texel_bytes(self) -> u64 {
        u64::from(self.channel_bytes * self.channels)
    }

    /// Widens one stored channel to 32 bits. With `normalize`, an integer becomes a float in
    /// [0, 1] or [-1, 1].
    #[inline(always)]
    pub(super) fn widen(self, stored: Lanes<u32>, normalize: bool) -> Lanes<u32> {
        let unused = 32 - 8 * u32::from(self.channel_bytes);
        let signed = |lane: usize| (stored[lane] << unused) as i32 >> unused;
        match (self.scalar, normalize) {
            (Scalar::Float, _) if self.channel_bytes == 2 => {
                stored.map(|bits| f16::from_bits(bits as u16).to_f32().to_bits())
            }
            (Scalar::Float, _) | (Scalar::Unsigned, false) => stored,
            (Scalar::Signed, false) => each(|lane| signed(lane) as u32),
            (Scalar::Unsigned, true) => {
                each(|lane| (stored[lane] as f32 / (u32::MAX >> unused) as f32).to_bits())
            }
            (Scalar::Signed, true) => {
                each(|lane| (signed(lane) as f32 / (i32::MAX >> unused) as f32).max(-1.0).to_bits())
            }
        }
    }
}
