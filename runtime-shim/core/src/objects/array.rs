//! CUDA arrays. Their layout is opaque to programs; here it is dense rows.

use std::ops::RangeInclusive;

use cleave_vm::texture::{Format, Image};

use crate::error::{Error, Result, ensure};
use crate::limits;

pub struct Array {
    pub image: Image,
    pub kind: ArrayKind,
    /// As the program gave it: unused dimensions are zero.
    pub extent: [u64; 3],
    /// A mipmap's level is freed with the mipmap.
    pub(crate) is_level: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct ArrayKind {
    pub is_layered: bool,
    pub is_cubemap: bool,
    pub is_for_surfaces: bool,
    pub is_for_gathers: bool,
}

impl ArrayKind {
    pub(crate) fn check(self, extent @ [width, height, depth]: [u64; 3], is_level: bool) -> Result {
        ensure(!self.is_cubemap || (width == height && depth > 0 && depth.is_multiple_of(6)))?;
        let flat = |[width, height]: [u32; 2]| [width, height, 0];
        let largest = match (self.is_cubemap, self.is_layered, height, depth) {
            (false, false, 1.., _) if self.is_for_gathers => flat(limits::GATHER_TEXTURE),
            _ if self.is_for_gathers => return Err(Error::InvalidValue),
            (true, false, ..) => [limits::CUBEMAP, limits::CUBEMAP, 6],
            (true, true, ..) => [0, 0, 1].map(|index| limits::LAYERED_CUBEMAP[index]),
            (false, true, _, 1..) => limits::LAYERED_TEXTURE,
            (false, false, _, 0) if is_level => flat([limits::MIPMAP; 2]),
            (false, false, 0, 0) if self.is_for_surfaces => flat([limits::SURFACE_1D, 0]),
            (false, false, _, 0) => flat(limits::TEXTURE_2D),
            (false, false, 1.., _)
                if depth > limits::TEXTURE_3D[2].into() && !self.is_for_surfaces =>
            {
                limits::DEEP_TEXTURE_3D
            }
            (false, false, 1.., _) => limits::TEXTURE_3D,
            _ => return Err(Error::InvalidValue),
        };
        ensure(width > 0 && extent.iter().zip(largest).all(|(&size, limit)| size <= limit.into()))
    }

    /// The extents of a mipmap's levels: at least one, and no more than can differ.
    pub(crate) fn levels(
        self,
        [width, height, depth]: [u64; 3],
        count: u32,
    ) -> impl Iterator<Item = [u64; 3]> {
        // Layers and faces do not shrink from level to level.
        let depth_shrinks = !self.is_layered && !self.is_cubemap;
        let longest = width.max(height).max(if depth_shrinks { depth } else { 1 });
        (0..count.clamp(1, 1 + longest.max(1).ilog2())).map(move |level| {
            let shrink = |size: u64| (size >> level).max(size.min(1));
            [shrink(width), shrink(height), if depth_shrinks { shrink(depth) } else { depth }]
        })
    }
}

/// Some levels and layers of an array, perhaps in another format of the same size.
pub struct View {
    pub format: Option<Format>,
    pub levels: RangeInclusive<usize>,
    /// `0..=0` stands for all.
    pub layers: RangeInclusive<u32>,
}

impl View {
    pub fn of(self, levels: &[Image]) -> Result<Vec<Image>> {
        let base = levels.first().ok_or(Error::InvalidValue)?;
        let (format, (first, last)) =
            (self.format.unwrap_or(base.format), self.layers.into_inner());
        ensure(
            format.texel_bytes() == base.format.texel_bytes()
                && first <= last
                && last < base.extent[2],
        )?;
        let levels = levels.get(self.levels).filter(|levels| !levels.is_empty());
        let narrowed = levels.ok_or(Error::InvalidValue)?.iter().map(|&level| {
            let [width, height, planes] = level.extent;
            ensure(last < planes)?;
            let planes = if last == 0 { planes } else { last - first + 1 };
            let address = level.address + u64::from(first) * u64::from(height) * level.pitch;
            Ok(Image { address, format, extent: [width, height, planes], ..level })
        });
        narrowed.collect()
    }
}
