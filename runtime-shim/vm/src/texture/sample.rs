//! Addressing and filtering, by the "Texture Fetching" appendix of the CUDA programming guide.

use std::sync::Arc;
use std::{array, ptr};

use super::Image;
use crate::memory::Memory;

/// Four channels as register bits: `f32` for float formats and normalized reads, else integers.
pub type Texel = [u32; 4];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AddressMode {
    Wrap,
    #[default]
    Clamp,
    Mirror,
    Border,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Filter {
    #[default]
    Point,
    Linear,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Sampler {
    pub address_modes: [AddressMode; 3],
    pub filter: Filter,
    pub normalized_coordinates: bool,
    /// Integer texels are read as floats in [0, 1] or [-1, 1].
    pub normalized_read: bool,
    pub srgb: bool,
    pub border: Texel,
    pub level_filter: Filter,
    pub level_bias: f32,
    pub level_range: [f32; 2],
}

/// How a lookup chooses its mipmap level.
#[derive(Clone, Copy, Debug)]
pub enum Detail {
    Base,
    Level(f32),
    /// The coordinates' derivatives along x and along y.
    Gradients([f32; 3], [f32; 3]),
}

pub struct Texture {
    /// Keeps the arena open.
    _memory: Arc<Memory>,
    /// With host addresses.
    /// The mipmap levels, largest first; at least one.
    levels: Vec<Image>,
    pub sampler: Sampler,
}

/// The two texels that a coordinate falls between, and the weight of the second.
type Span = ([Option<u32>; 2], f32);

impl Texture {
    /// `None` unless there is a base level, and all the texels lie in the arena.
    pub fn new(memory: &Arc<Memory>, levels: Vec<Image>, sampler: Sampler) -> Option<Self> {
        let window = memory.window();
        let place = |image: Image| {
            Some(Image { address: window.host_address(image.address, image.span()?)?, ..image })
        };
        let levels: Vec<Image> = levels.into_iter().map(place).collect::<Option<_>>()?;
        (!levels.is_empty()).then(|| Self { levels, sampler, _memory: memory.clone() })
    }

    /// The mipmap levels, for `txq`.
    pub fn levels(&self) -> &[Image] {
        &self.levels
    }

    /// `tex` with integer coordinates (x, y, plane), as in `tex1Dfetch`: zero outside the image.
    pub fn fetch(&self, position: [i32; 3]) -> Texel {
        let image = &self.levels[0];
        let inside =
            |axis: usize| u32::try_from(position[axis]).ok().filter(|&at| at < image.extent[axis]);
        match array::from_fn(inside) {
            [Some(x), Some(y), Some(plane)] => self.read(image, [x, y, plane]),
            _ => [0; 4],
        }
    }

    /// `tex` with one, two or three float coordinates. `layer` is 0 unless the image is layered.
    pub fn sample(&self, coordinates: &[f32], layer: u32, detail: Detail) -> Texel {
        self.at_detail(detail, |image| self.filter(image, &self.sampler, coordinates, layer))
    }

    /// `tex.cube` and `tex.acube`: the direction picks a face and a place on it.
    pub fn sample_cube(&self, [x, y, z]: [f32; 3], layer: u32, detail: Detail) -> Texel {
        let (face, major, s, t) = if x.abs() > y.abs() && x.abs() > z.abs() {
            if x >= 0.0 { (0, x, -z, -y) } else { (1, -x, z, -y) }
        } else if y.abs() > z.abs() {
            if y >= 0.0 { (2, y, x, z) } else { (3, -y, x, -z) }
        } else if z >= 0.0 {
            (4, z, x, -y)
        } else {
            (5, -z, -x, -y)
        };
        let on_face = [s, t].map(|along| (along / major + 1.0) / 2.0);
        let sampler = Sampler {
            normalized_coordinates: true,
            address_modes: [AddressMode::Clamp; 3],
            ..self.sampler
        };
        let layer = layer.min((self.levels[0].extent[2] / 6).saturating_sub(1));
        self.at_detail(detail, |image| self.filter(image, &sampler, &on_face, 6 * layer + face))
    }

    /// `tld4`: one channel of the four texels that linear filtering would blend, anticlockwise
    /// from the lower left.
    pub fn gather(&self, [x, y]: [f32; 2], layer: u32, channel: usize) -> Texel {
        let image = &self.levels[0];
        let sampler = Sampler { filter: Filter::Linear, ..self.sampler };
        let (columns, _) = sampler.span(0, x, image.extent[0]);
        let (rows, _) = sampler.span(1, y, image.extent[1]);
        let plane = Some(layer.min(image.extent[2] - 1));
        [(0, 1), (1, 1), (1, 0), (0, 0)].map(|(column, row)| {
            self.read_or_border(image, [columns[column], rows[row], plane])[channel]
        })
    }

    fn at_detail(&self, detail: Detail, sample: impl Fn(&Image) -> Texel) -> Texel {
        let level = match detail {
            _ if self.levels.len() == 1 => return sample(&self.levels[0]),
            Detail::Base => 0.0,
            Detail::Level(level) => level,
            Detail::Gradients(along_x, along_y) => {
                let squared = |gradient: [f32; 3]| -> f32 {
                    let texels = gradient
                        .iter()
                        .zip(self.levels[0].extent)
                        .map(|(step, size)| step * size as f32);
                    texels.map(|step| step * step).sum()
                };
                squared(along_x).max(squared(along_y)).log2() / 2.0
            }
        };
        let [lowest, highest] = self.sampler.level_range;
        let last = (self.levels.len() - 1) as f32;
        let level = (level + self.sampler.level_bias).max(lowest).min(highest).max(0.0).min(last);
        let at = |level: f32| sample(&self.levels[level as usize]);
        match self.sampler.level_filter {
            Filter::Point => at(level.round()),
            Filter::Linear => blend(at(level.floor()), at(level.ceil()), quantize(level.fract())),
        }
    }

    fn filter(&self, image: &Image, sampler: &Sampler, coordinates: &[f32], layer: u32) -> Texel {
        let spans: [Span; 3] = array::from_fn(|axis| match coordinates.get(axis) {
            Some(&coordinate) => sampler.span(axis, coordinate, image.extent[axis]),
            None if axis == 2 => ([Some(layer.min(image.extent[2] - 1)); 2], 0.0),
            None => ([Some(0); 2], 0.0),
        });
        let [x, y, z] = spans;
        along(z, |z| along(y, |y| along(x, |x| self.read_or_border(image, [x, y, z]))))
    }

    fn read_or_border(&self, image: &Image, position: [Option<u32>; 3]) -> Texel {
        match position {
            [Some(x), Some(y), Some(plane)] => self.read(image, [x, y, plane]),
            _ => self.sampler.border,
        }
    }

    fn read(&self, image: &Image, [x, y, plane]: [u32; 3]) -> Texel {
        let format = image.format;
        let texel = image.row_address(y, plane) + u64::from(x) * format.texel_bytes();
        array::from_fn(|channel| {
            if channel >= usize::from(format.channels) {
                return 0;
            }
            let address = texel as usize + channel * usize::from(format.channel_bytes);
            // SAFETY: the position is inside the image, which `new` found in the open part of the arena.
            let stored = unsafe {
                match format.channel_bytes {
                    1 => ptr::read(address as *const u8).into(),
                    2 => ptr::read_unaligned(address as *const u16).into(),
                    _ => ptr::read_unaligned(address as *const u32),
                }
            };
            let value = format.widen(stored, self.sampler.normalized_read);
            if self.sampler.srgb && channel < 3 {
                srgb_to_linear(f32::from_bits(value)).to_bits()
            } else {
                value
            }
        })
    }
}

impl Sampler {
    fn span(&self, axis: usize, coordinate: f32, size: u32) -> Span {
        let scale = if self.normalized_coordinates { f64::from(size) } else { 1.0 };
        let position = f64::from(coordinate) * scale;
        let resolve = |index: f64| self.resolve(axis, index as i64, size.into());
        match self.filter {
            Filter::Point => ([resolve(position.floor()); 2], 0.0),
            Filter::Linear => {
                let first = (position - 0.5).floor();
                ([resolve(first), resolve(first + 1.0)], quantize((position - 0.5 - first) as f32))
            }
        }
    }

    /// The texel that an index stands for; `None` is the border.
    fn resolve(&self, axis: usize, index: i64, size: i64) -> Option<u32> {
        let resolved = match self.address_modes[axis] {
            AddressMode::Border => Some(index).filter(|index| (0..size).contains(index))?,
            AddressMode::Wrap if self.normalized_coordinates => index.rem_euclid(size),
            AddressMode::Mirror if self.normalized_coordinates => {
                let phase = index.rem_euclid(2 * size);
                phase.min(2 * size - 1 - phase)
            }
            _ => index.clamp(0, size - 1),
        };
        Some(resolved as u32)
    }
}

fn along(([first, second], weight): Span, read: impl Fn(Option<u32>) -> Texel) -> Texel {
    if weight == 1.0 {
        read(second)
    } else if weight > 0.0 {
        blend(read(first), read(second), weight)
    } else {
        read(first)
    }
}

fn blend(first: Texel, second: Texel, weight: f32) -> Texel {
    array::from_fn(|channel| {
        let [first, second] =
            [first, second].map(|texel| f64::from(f32::from_bits(texel[channel])));
        ((first * f64::from(1.0 - weight) + second * f64::from(weight)) as f32).to_bits()
    })
}

/// The hardware keeps a filter weight with eight fractional bits.
fn quantize(weight: f32) -> f32 {
    (weight * 256.0).round() / 256.0
}

fn srgb_to_linear(value: f32) -> f32 {
    if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
}
