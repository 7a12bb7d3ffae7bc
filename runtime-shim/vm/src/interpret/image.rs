//! Lookups in textures and surfaces.

use std::array;

use cleave_ptx::ir::{Boundary, Geometry, Lookup, Reg, WARP_SIZE};

use super::{Executor, LaneFault};
use crate::FaultKind;
use crate::lanes::{Lanes, Value, first, mask_where, members};
use crate::texture::{Detail, Image, Texture, Textures};

impl Executor<'_> {
    pub(super) fn sample(
        &mut self,
        geometry: Geometry,
        lookup: Lookup,
        dsts: &[Reg],
        args: &[Lanes<u64>],
    ) -> Result<(), LaneFault> {
        self.with_objects(dsts, &args[0], Textures::texture, |texture, lane| {
            let float = |index: usize| f32::from_raw(args[index][lane]);
            let triple = |start| array::from_fn(|axis| float(start + axis));
            let (layer, at @ [x, y, _]) = (args[1][lane] as u32, triple(2));
            let detail = match lookup {
                Lookup::Gather(channel) => {
                    return Some(texture.gather([x, y], layer, channel.into()));
                }
                Lookup::Base => Detail::Base,
                Lookup::Level => Detail::Level(float(5)),
                Lookup::Gradients => Detail::Gradients(triple(5), triple(8)),
            };
            Some(match geometry {
                Geometry::Cube => texture.sample_cube(at, layer, detail),
                _ => texture.sample(&at[..geometry.axes()], layer, detail),
            })
        })
    }

    pub(super) fn fetch_texel(
        &mut self,
        dsts: &[Reg],
        args: &[Lanes<u64>],
    ) -> Result<(), LaneFault> {
        self.with_objects(dsts, &args[0], Textures::texture, |texture, lane| {
            Some(texture.fetch(position(args, lane)))
        })
    }

    pub(super) fn measure_image(
        &mut self,
        dsts: &[Reg],
        args: &[Lanes<u64>],
    ) -> Result<(), LaneFault> {
        let levels = |textures: &Textures, handle| match textures.texture(handle) {
            Some(texture) => Some(Texture::levels(&texture).to_vec()),
            None => textures.surface(handle).map(|image| vec![image]),
        };
        self.with_objects(dsts, &args[0], levels, |levels, lane| {
            Some(levels.get(args[1][lane] as usize).map_or([0; 3], |image| image.extent))
        })
    }

    pub(super) fn locate_in_surface(
        &mut self,
        boundary: Boundary,
        length: u64,
        dsts: &[Reg],
        args: &[Lanes<u64>],
    ) -> Result<(), LaneFault> {
        self.with_objects(dsts, &args[0], Textures::surface, |image: &Image, lane| {
            let at = position(args, lane);
            Some([match boundary {
                Boundary::Trap => image.locate(at, length)?,
                Boundary::Clamp => image.locate_clamped(at, length).unwrap_or(0),
                Boundary::Zero => image.locate(at, length).unwrap_or(0),
            }])
        })
    }

    /// Finds each lane's object, and writes what `serve` makes of it. `None` is out of range.
    fn with_objects<T, R: Value, const N: usize>(
        &mut self,
        dsts: &[Reg],
        handles: &Lanes<u64>,
        find: impl Fn(&Textures, u64) -> Option<T>,
        serve: impl Fn(&T, usize) -> Option<[R; N]>,
    ) -> Result<(), LaneFault> {
        let mut results = [[R::default(); WARP_SIZE]; N];
        let mut remaining = self.active;
        while remaining != 0 {
            let (lane, handle) = (first(remaining), handles[first(remaining)]);
            let object = find(&self.around.grid.resources.textures, handle)
                .ok_or(LaneFault { lane, kind: FaultKind::InvalidHandle(handle) })?;
            let group = remaining & mask_where(|other| handles[other] == handle);
            remaining &= !group;
            for lane in members(group) {
                let values = serve(&object, lane)
                    .ok_or(LaneFault { lane, kind: FaultKind::OutsideSurface })?;
                results.iter_mut().zip(values).for_each(|(result, value)| result[lane] = value);
            }
        }
        for (&dst, values) in dsts.iter().zip(results) {
            self.registers.write(dst, self.written, values);
        }
        Ok(())
    }
}

fn position(args: &[Lanes<u64>], lane: usize) -> [i32; 3] {
    array::from_fn(|axis| args[1 + axis][lane] as i32)
}
