//! Addressing and filtering, by the "Texture Fetching" appendix of the CUDA programming guide.
//!
//! Each lookup is made in all 32 lanes, in loops that are vectorised. Any coordinate leads to a texel
//! of the image, so lanes that are not active do no harm.

use std::array;
use std::sync::{Arc, OnceLock};

use cleave_base::x86_64::{gather, vectorised};
use cleave_ptx::ir::WARP_SIZE;

use super::Image;
use crate::lanes::{Lanes, Mask, each, has, mask_where, members};
use crate::memory::Memory;

/// Four channels as register bits: `f32` for float formats and normalized reads, else integers.
pub type Texel = [u32; 4];
/// The same for each lane.
pub type Texels = [Lanes<u32>; 4];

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
pub enum Detail {
    Base,
    Level(Lanes<f32>),
    /// The coordinates' derivatives along x, and then along y.
    Gradients(Box<[Lanes<f32>; 6]>),
}

pub struct Texture {
    /// Keeps the arena open.
    _memory: Arc<Memory>,
    /// The mipmap levels, largest first and with host addresses; at least one.
    levels: Vec<Image>,
    sampler: Sampler,
    /// Whether [`Self::nearest`] gives what [`Self::sample`] does.
    pub is_plain: bool,
    /// The device address of the first level.
    address: u64,
    /// Set for [`Self::locate`]: the host addresses of the first read, and the lanes that made it.
    first_read: Option<Box<OnceLock<Located>>>,
}

type Located = (Lanes<u64>, Mask);

/// An index along one axis.
#[derive(Clone, Copy, Default)]
struct Index {
    inside: Lanes<u32>,
    /// The lanes that read the border in its place.
    outside: Mask,
}

/// The two texels that a coordinate falls between, and the weight of the second if it has any.
type Span = ([Index; 2], Option<Lanes<f32>>);

impl Texture {
    /// `None` unless there is a base level, and all the texels lie in the arena.
    pub fn new(memory: &Arc<Memory>, levels: Vec<Image>, sampler: Sampler) -> Option<Self> {
        let (window, address) = (memory.window(), levels.first()?.address);
        let place = |image: Image| {
            image.extent[1].checked_mul(image.extent[2]).zip(u32::try_from(image.pitch).ok())?;
            Some(Image { address: window.host_address(image.address, image.span()?)?, ..image })
        };
        let levels: Vec<Image> = levels.into_iter().map(place).collect::<Option<_>>()?;
        let is_plain = sampler.only_clamps(levels.first()?) && levels.len() == 1;
        Some(Self { levels, sampler, is_plain, address, first_read: None, _memory: memory.clone() })
    }

    /// The device addresses of the texels that `look_up` reads with no filter, and the lanes that read
    /// one. `None` for a mipmap.
    pub fn locate(&self, look_up: impl FnOnce(&Self)) -> Option<(Lanes<u64>, Mask)> {
        let &[image] = &self.levels[..] else { return None };
        let (sampler, first_read) =
            (Sampler { filter: Filter::Point, ..self.sampler }, Some(Box::default()));
        let probe = Self {
            levels: vec![image],
            sampler,
            first_read,
            _memory: self._memory.clone(),
            ..*self
        };
        look_up(&probe);
        let (hosts, lanes) = probe.first_read?.into_inner()?;
        Some((hosts.map(|host| host - image.address + self.address), lanes))
    }

    /// The mipmap levels, for `txq`.
    pub fn levels(&self) -> &[Image] {
        &self.levels
    }

    /// `tex` with integer coordinates (x, y, plane), as in `tex1Dfetch`: zero outside the image.
    pub fn fetch(&self, position: &[Lanes<u32>; 3]) -> Texels {
        let (image, mut indices) = (&self.levels[0], [Index::default(); 3]);
        for ((index, at), size) in indices.iter_mut().zip(position).zip(image.extent) {
            *index = Index {
                inside: each(|lane| at[lane].min(size - 1)),
                outside: mask_where(|lane| at[lane] >= size),
            };
        }
        let mut texels = Texels::default();
        for (channel, values) in texels.iter_mut().enumerate().take(image.format.channels.into()) {
            *values = self.read(image, indices.each_ref(), channel, 0);
        }
        texels
    }

    /// The commonest lookup, which takes only 32-bit arithmetic. `write` is given each channel.
    pub fn nearest(
        &self,
        coordinates: &[Lanes<f32>],
        layer: &Lanes<u32>,
        mut write: impl FnMut(usize, Lanes<u32>),
    ) {
        let image = &self.levels[0];
        let steps = [
            image.format.texel_bytes() as u32,
            image.pitch as u32,
            (image.pitch as u32).wrapping_mul(image.extent[1]),
        ];
        vectorised(
            #[inline(always)]
            || {
                let mut at = each(|lane| layer[lane].min(image.extent[2] - 1) * steps[2]);
                for ((axis, size), step) in coordinates.iter().zip(image.extent).zip(steps) {
                    let last = (size - 1) as f32;
                    at = each(|lane| {
                        let raised = if axis[lane] > 0.0 { axis[lane] } else { 0.0 };
                        let inside = if raised < last { raised } else { last };
                        // SAFETY: it is a number from zero to 2^23.
                        at[lane] + unsafe { inside.to_int_unchecked::<i32>() } as u32 * step
                    });
                }
                for channel in 0..4 {
                    let start = image.address + 4 * channel as u64;
                    // SAFETY: each position is inside the image, which `new` found in the arena.
                    let read = || unsafe { gather(start as *const u8, &at) };
                    write(
                        channel,
                        if channel < image.format.channels.into() {
                            read()
                        } else {
                            [0; WARP_SIZE]
                        },
                    );
                }
            },
        )
    }

    /// `tex` with one, two or three float coordinates. `layer` is 0 unless the image is layered.
    pub fn sample(
        &self,
        coordinates: &[Lanes<f32>],
        layer: &Lanes<u32>,
        detail: &Detail,
    ) -> Texels {
        self.at_detail(detail, |image| self.filter(image, &self.sampler, coordinates, layer))
    }

    /// `tex.cube` and `tex.acube`: the direction picks a face and a place on it.
    pub fn sample_cube(
        &self,
        direction: &[Lanes<f32>; 3],
        layer: &Lanes<u32>,
        detail: &Detail,
    ) -> Texels {
        let places = each(|lane| on_cube(direction.each_ref().map(|axis| axis[lane])));
        let on_face = [0, 1].map(|axis| each(|lane| places[lane].1[axis]));
        let sampler = Sampler {
            normalized_coordinates: true,
            address_modes: [AddressMode::Clamp; 3],
            ..self.sampler
        };
        let last = (self.levels[0].extent[2] / 6).saturating_sub(1);
        let plane = each(|lane| 6 * layer[lane].min(last) + places[lane].0);
        self.at_detail(detail, |image| self.filter(image, &sampler, &on_face, &plane))
    }

    /// `tld4`: one channel of the four texels that linear filtering would blend, anticlockwise
    /// from the lower left.
    pub fn gather(&self, at: &[Lanes<f32>], layer: &Lanes<u32>, channel: usize) -> Texels {
        let (image, sampler) =
            (&self.levels[0], Sampler { filter: Filter::Linear, ..self.sampler });
        let mut spans = [Span::default(); 3];
        sampler.find_spans(image, at, layer, &mut spans);
        let [(columns, _), (rows, _), ([plane, _], _)] = spans;
        [(0, 1), (1, 1), (1, 0), (0, 0)].map(|(column, row)| {
            self.read(
                image,
                [&columns[column], &rows[row], &plane],
                channel,
                sampler.border[channel],
            )
        })
    }

    fn at_detail(&self, detail: &Detail, sample: impl Fn(&Image) -> Texels) -> Texels {
        let wanted = |lane: usize| match detail {
            Detail::Base => 0.0,
            Detail::Level(level) => level[lane],
            Detail::Gradients(gradients) => {
                let squared = |gradient: &[Lanes<f32>]| -> f32 {
                    let texels = gradient
                        .iter()
                        .zip(self.levels[0].extent)
                        .map(|(step, size)| step[lane] * size as f32);
                    texels.map(|step| step * step).sum()
                };
                squared(&gradients[..3]).max(squared(&gradients[3..])).log2() / 2.0
            }
        };
        if let [only] = &self.levels[..] {
            return sample(only);
        }
        let (Sampler { level_range: [lowest, highest], level_bias, .. }, last) =
            (self.sampler, (self.levels.len() - 1) as f32);
        let levels =
            each(|lane| (wanted(lane) + level_bias).max(lowest).min(highest).max(0.0).min(last));
        let at = |choose: fn(f32) -> f32| {
            let mut texels = Texels::default();
            for (number, image) in self.levels.iter().enumerate() {
                let lanes = mask_where(|lane| choose(levels[lane]) as usize == number);
                for (all, own) in
                    texels.iter_mut().zip((lanes != 0).then(|| sample(image)).into_iter().flatten())
                {
                    members(lanes).for_each(|lane| all[lane] = own[lane]);
                }
            }
            texels
        };
        if self.sampler.level_filter == Filter::Point {
            return at(f32::round);
        }
        let (finer, coarser) = (at(f32::floor), at(f32::ceil));
        array::from_fn(|it| {
            each(|lane| blend(finer[it][lane], coarser[it][lane], quantize(levels[lane].fract())))
        })
    }

    fn filter(
        &self,
        image: &Image,
        sampler: &Sampler,
        coordinates: &[Lanes<f32>],
        layer: &Lanes<u32>,
    ) -> Texels {
        let (mut spans, mut texels) = ([Span::default(); 3], Texels::default());
        sampler.find_spans(image, coordinates, layer, &mut spans);
        for (channel, (values, border)) in texels.iter_mut().zip(sampler.border).enumerate() {
            if channel < image.format.channels.into() || border != 0 {
                let [x, y, z] = &spans;
                *values = along(z, |z| {
                    along(y, |y| along(x, |x| self.read(image, [x, y, z], channel, border)))
                });
            }
        }
        texels
    }

    fn read(
        &self,
        image: &Image,
        [x, y, plane]: [&Index; 3],
        channel: usize,
        border: u32,
    ) -> Lanes<u32> {
        let (format, outside) = (image.format, x.outside | y.outside | plane.outside);
        vectorised(
            #[inline(always)]
            || {
                // Products of 32 bits by 32 are the ones that every processor has.
                let (start, size) = (
                    image.address + channel as u64 * u64::from(format.channel_bytes),
                    format.texel_bytes() as u32,
                );
                let at = each(|lane| {
                    let row = plane.inside[lane] * image.extent[1] + y.inside[lane];
                    start
                        + u64::from(row) * u64::from(image.pitch as u32)
                        + u64::from(x.inside[lane]) * u64::from(size)
                });
                self.first_read.iter().for_each(|read| _ = read.set((at, !outside)));
                // SAFETY: each position is inside the image, which `new` found in the open part of the arena.
                let stored = unsafe {
                    match format.channel_bytes {
                        _ if channel >= format.channels.into() => [0; WARP_SIZE],
                        1 => each(|lane| (at[lane] as *const u8).read().into()),
                        2 => each(|lane| (at[lane] as *const u16).read_unaligned().into()),
                        _ => each(|lane| (at[lane] as *const u32).read_unaligned()),
                    }
                };
                let mut values = format.widen(stored, self.sampler.normalized_read);
                if self.sampler.srgb && channel < 3 {
                    values = values.map(|value| srgb_to_linear(f32::from_bits(value)).to_bits());
                }
                if outside == 0 {
                    values
                } else {
                    each(|lane| if has(outside, lane) { border } else { values[lane] })
                }
            },
        )
    }
}

impl Sampler {
    fn only_clamps(&self, image: &Image) -> bool {
        (self.filter, image.format.channel_bytes, self.border) == (Filter::Point, 4, [0; 4])
            && !(self.normalized_coordinates || self.normalized_read || self.srgb)
            && !self.address_modes.contains(&AddressMode::Border)
            && image.extent.iter().all(|&size| size <= 1 << (f32::MANTISSA_DIGITS - 1))
            && image.span().is_some_and(|bytes| i32::try_from(bytes).is_ok())
    }

    fn find_spans(
        &self,
        image: &Image,
        coordinates: &[Lanes<f32>],
        layer: &Lanes<u32>,
        spans: &mut [Span; 3],
    ) {
        vectorised(
            #[inline(always)]
            || {
                spans[2].0[0].inside = each(|lane| layer[lane].min(image.extent[2] - 1));
                for (axis, coordinate) in coordinates.iter().enumerate() {
                    self.span(axis, coordinate, image.extent[axis].into(), &mut spans[axis]);
                }
            },
        )
    }

    #[inline(always)]
    fn span(
        &self,
        axis: usize,
        coordinate: &Lanes<f32>,
        size: f64,
        ([first, second], weight): &mut Span,
    ) {
        let scale = if self.normalized_coordinates { size } else { 1.0 };
        let shift = if self.filter == Filter::Linear { 0.5 } else { 0.0 };
        let position = each(|lane| f64::from(coordinate[lane]) * scale - shift);
        let index = each(|lane| if position[lane].is_nan() { 0.0 } else { position[lane].floor() });
        *first = self.resolve(axis, index, size);
        if self.filter == Filter::Linear {
            *second = self.resolve(axis, each(|lane| index[lane] + 1.0), size);
            *weight = Some(each(|lane| quantize((position[lane] - index[lane]) as f32)));
        }
    }

    /// The texel that a whole number stands for.
    #[inline(always)]
    fn resolve(&self, axis: usize, mut index: Lanes<f64>, size: f64) -> Index {
        let (wrap, mut outside) =
            (|index: f64, period: f64| index - (index / period).floor() * period, 0);
        match self.address_modes[axis] {
            AddressMode::Border => outside = mask_where(|lane| !(0.0..size).contains(&index[lane])),
            AddressMode::Wrap if self.normalized_coordinates => {
                index = each(|lane| wrap(index[lane], size))
            }
            AddressMode::Mirror if self.normalized_coordinates => {
                index =
                    each(|lane| size - 0.5 - (wrap(index[lane], 2.0 * size) - size + 0.5).abs());
            }
            _ => {}
        }
        let inside = each(|lane| {
            let raised = if index[lane] > 0.0 { index[lane] } else { 0.0 };
            // Adding 2^52 leaves a whole number in the lowest bits.
            ((if raised < size - 1.0 { raised } else { size - 1.0 }) + (1u64 << 52) as f64)
                .to_bits() as u32
        });
        Index { inside, outside }
    }
}

/// The face that a direction meets, and where.
fn on_cube([x, y, z]: [f32; 3]) -> (u32, [f32; 2]) {
    let (face, major, s, t) = if x.abs() > y.abs() && x.abs() > z.abs() {
        if x >= 0.0 { (0, x, -z, -y) } else { (1, -x, z, -y) }
    } else if y.abs() > z.abs() {
        if y >= 0.0 { (2, y, x, z) } else { (3, -y, x, -z) }
    } else if z >= 0.0 {
        (4, z, x, -y)
    } else {
        (5, -z, -x, -y)
    };
    (face, [s, t].map(|along| (along / major + 1.0) / 2.0))
}

#[inline(always)]
fn along(([first, second], weight): &Span, read: impl Fn(&Index) -> Lanes<u32>) -> Lanes<u32> {
    let Some(weight) = weight else { return read(first) };
    let (first, second) = (read(first), read(second));
    vectorised(
        #[inline(always)]
        || {
            each(|lane| match blend(first[lane], second[lane], weight[lane]) {
                _ if weight[lane] == 1.0 => second[lane],
                blended if weight[lane] > 0.0 => blended,
                _ => first[lane],
            })
        },
    )
}

#[inline(always)]
fn blend(first: u32, second: u32, weight: f32) -> u32 {
    let (first, second) = (f64::from(f32::from_bits(first)), f64::from(f32::from_bits(second)));
    ((first * f64::from(1.0 - weight) + second * f64::from(weight)) as f32).to_bits()
}

/// The hardware keeps a filter weight with eight fractional bits.
#[inline(always)]
fn quantize(weight: f32) -> f32 {
    (weight * 256.0).round() / 256.0
}

fn srgb_to_linear(value: f32) -> f32 {
    if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
}
