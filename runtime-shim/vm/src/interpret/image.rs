//! Lookups in textures and surfaces.

use std::array;

use cleave_ptx::ir::{
    Access, Boundary, Geometry, Intrinsic, Lookup, Operand, Reg, Space, WARP_SIZE,
};

use super::{Executor, LaneFault};
use crate::FaultKind;
use crate::lanes::{Lanes, Mask, Value, each, first, mask_where, members};
use crate::observe::Effect;
use crate::texture::{Detail, Image, Object, Texture};

impl Executor<'_> {
    /// Serves the lanes of one object after those of another.
    pub(super) fn look_up(
        &mut self,
        intrinsic: Intrinsic,
        dsts: &[Reg],
        args: &[Operand],
    ) -> Result<(), LaneFault> {
        let (handles, grid, mut remaining) =
            (self.registers.read::<u64>(args[0]), self.around.grid, self.active);
        while remaining != 0 {
            let (lane, handle) = (first(remaining), handles[first(remaining)]);
            let are_alike =
                handles.iter().fold(0, |differences, other| differences | other ^ handle) == 0;
            let lanes = if are_alike {
                remaining
            } else {
                remaining & mask_where(|other| handles[other] == handle)
            };
            let written = if lanes == self.active { self.written } else { lanes };
            remaining &= !lanes;
            let object = grid.resources.textures.find(handle, &grid.objects);
            if let (Some(Object::Texture(texture)), Some(_)) =
                (object.as_deref(), &self.around.commons.observer)
            {
                self.show_texels(intrinsic, args, texture, lanes);
            }
            let results = match (intrinsic, object.as_deref()) {
                (Intrinsic::Sample(geometry, lookup), Some(Object::Texture(texture)))
                    if texture.is_plain
                        && geometry != Geometry::Cube
                        && !matches!(lookup, Lookup::Gather(_)) =>
                {
                    let (layer, at) =
                        (self.registers.read(args[1]), self.read_all::<f32, 3>(&args[2..]));
                    let layer = if geometry.axes() == 3 { [0; WARP_SIZE] } else { layer };
                    texture.nearest(&at[..geometry.axes()], &layer, |channel, values| {
                        dsts.get(channel)
                            .inspect(|&&dst| self.registers.write(dst, written, values));
                    });
                    continue;
                }
                (Intrinsic::Sample(geometry, lookup), Some(Object::Texture(texture))) => {
                    let (layer, at) = (self.registers.read(args[1]), self.read_all(&args[2..]));
                    let detail = match lookup {
                        Lookup::Level => Detail::Level(self.registers.read(args[5])),
                        Lookup::Gradients => Detail::Gradients(Box::new(self.read_all(&args[5..]))),
                        _ => Detail::Base,
                    };
                    match (lookup, geometry) {
                        (Lookup::Gather(channel), _) => {
                            texture.gather(&at[..2], &layer, channel.into())
                        }
                        (_, Geometry::Cube) => texture.sample_cube(&at, &layer, &detail),
                        _ => texture.sample(&at[..geometry.axes()], &layer, &detail),
                    }
                }
                (Intrinsic::FetchTexel, Some(Object::Texture(texture))) => {
                    texture.fetch(&self.read_all(&args[1..]))
                }
                (Intrinsic::MeasureImage, Some(object)) => {
                    let (level, levels) = (self.registers.read::<u32>(args[1]), object.levels());
                    let extent = |lane: usize, axis| {
                        levels.get(level[lane] as usize)?.extent.get(axis).copied()
                    };
                    array::from_fn(|axis| each(|lane| extent(lane, axis).unwrap_or(0)))
                }
                (Intrinsic::LocateInSurface { boundary, length }, Some(Object::Surface(image))) => {
                    let addresses =
                        locate(image, boundary, length.into(), &self.read_all(&args[1..]), lanes)?;
                    self.registers.write(dsts[0], written, addresses);
                    continue;
                }
                _ => return Err(LaneFault { lane, kind: FaultKind::InvalidHandle(handle) }),
            };
            dsts.iter()
                .zip(&results)
                .for_each(|(&dst, values)| self.registers.write(dst, written, *values));
        }
        Ok(())
    }

    /// Shows a lookup to the observer, as a read of the texel that weighs most in it.
    fn show_texels(
        &mut self,
        intrinsic: Intrinsic,
        args: &[Operand],
        texture: &Texture,
        lanes: Mask,
    ) {
        let found = texture.locate(|texture| match intrinsic {
            Intrinsic::FetchTexel => _ = texture.fetch(&self.read_all(&args[1..])),
            Intrinsic::Sample(geometry, _) => {
                let (layer, at) = (self.registers.read(args[1]), self.read_all(&args[2..]));
                match geometry {
                    Geometry::Cube => texture.sample_cube(&at, &layer, &Detail::Base),
                    _ => texture.sample(&at[..geometry.axes()], &layer, &Detail::Base),
                };
            }
            _ => {}
        });
        if let Some((addresses, inside)) = found.filter(|found| found.1 & lanes != 0) {
            let (access, size) = (
                Access::weak(Space::Global, Operand::ZERO, 0, 4),
                texture.levels()[0].format.texel_bytes(),
            );
            let home = (Space::Global, self.around.rank);
            self.admit(lanes & inside, &access, home, &addresses, size as usize, Effect::Read);
        }
    }

    fn read_all<T: Value, const N: usize>(&self, args: &[Operand]) -> [Lanes<T>; N] {
        let mut all = [[T::default(); WARP_SIZE]; N];
        all.iter_mut().zip(args).for_each(|(lanes, &arg)| *lanes = self.registers.read(arg));
        all
    }
}

fn locate(
    image: &Image,
    boundary: Boundary,
    length: u64,
    position: &[Lanes<i32>; 3],
    lanes: Mask,
) -> Result<Lanes<u64>, LaneFault> {
    let mut addresses = [0; WARP_SIZE];
    for lane in members(lanes) {
        let at = position.each_ref().map(|axis| axis[lane]);
        addresses[lane] = match boundary {
            Boundary::Trap => image
                .locate(at, length)
                .ok_or(LaneFault { lane, kind: FaultKind::OutsideSurface })?,
            Boundary::Clamp => image.locate_clamped(at, length).unwrap_or(0),
            Boundary::Zero => image.locate(at, length).unwrap_or(0),
        };
    }
    Ok(addresses)
}
