//! CUDA arrays, and the formats of their texels.

use cleave_core::{ArrayId, ArrayKind, MipmapId};
use cleave_vm::texture::{Format, Scalar};

use crate::abi::*;
use crate::cpu::call::ApiCall;
use crate::cpu::contexts::{Object, adopt, disown};

pub extern "C" fn describe_channels(
    x: i32,
    y: i32,
    z: i32,
    w: i32,
    f: u32,
) -> cudaChannelFormatDesc {
    cudaChannelFormatDesc { x, y, z, w, f }
}

pub fn format(channels: cudaChannelFormatDesc) -> Result<Format> {
    let scalar = match channels.f {
        cudaChannelFormatKindSigned => Scalar::Signed,
        cudaChannelFormatKindUnsigned => Scalar::Unsigned,
        cudaChannelFormatKindFloat => Scalar::Float,
        cudaChannelFormatKindNV12..=cudaChannelFormatKindUnsignedNormalized1010102 => {
            return Err(Error::Lacks("a planar, normalized or block-compressed channel format"));
        }
        _ => return Err(Error::InvalidChannelDescriptor),
    };
    let bits = channels.x;
    let count = match [channels.y, channels.z, channels.w] {
        [0, 0, 0] => 1,
        [y, 0, 0] if y == bits => 2,
        rest if rest == [bits; 3] => 4,
        _ => return Err(Error::InvalidChannelDescriptor),
    };
    require(
        matches!(bits, 16 | 32) || (bits == 8 && scalar != Scalar::Float),
        Error::InvalidChannelDescriptor,
    )?;
    Ok(Format { scalar, channel_bytes: bits as u8 / 8, channels: count })
}

pub fn describe(Format { scalar, channel_bytes, channels }: Format) -> cudaChannelFormatDesc {
    let [x, y, z, w] = [0, 1, 2, 3]
        .map(|channel| if channel < channels { 8 * i32::from(channel_bytes) } else { 0 });
    let f = match scalar {
        Scalar::Signed => cudaChannelFormatKindSigned,
        Scalar::Unsigned => cudaChannelFormatKindUnsigned,
        Scalar::Float => cudaChannelFormatKindFloat,
    };
    cudaChannelFormatDesc { x, y, z, w, f }
}

const FLAGS: [u32; 4] =
    [cudaArrayLayered, cudaArrayCubemap, cudaArraySurfaceLoadStore, cudaArrayTextureGather];

fn kind(flags: u32) -> Result<ArrayKind> {
    let is_backed = flags & (cudaArraySparse | cudaArrayDeferredMapping) == 0;
    require(is_backed, Error::Lacks("an array without memory of its own"))?;
    ensure(flags & !FLAGS.iter().sum::<u32>() == 0)?;
    let [is_layered, is_cubemap, is_for_surfaces, is_for_gathers] =
        FLAGS.map(|flag| flags & flag != 0);
    Ok(ArrayKind { is_layered, is_cubemap, is_for_surfaces, is_for_gathers })
}

pub fn flags_of(kind: ArrayKind) -> u32 {
    let present = [kind.is_layered, kind.is_cubemap, kind.is_for_surfaces, kind.is_for_gathers];
    FLAGS.iter().zip(present).map(|(flag, is_present)| flag * u32::from(is_present)).sum()
}

pub fn malloc(
    call: &mut ApiCall,
    array: Out<ArrayId>,
    channels: In<cudaChannelFormatDesc>,
    width: u64,
    height: u64,
    flags: u32,
) -> Result {
    malloc_3d(call, array, channels, [width, height, 0].into(), flags)
}

pub fn malloc_3d(
    call: &mut ApiCall,
    array: Out<ArrayId>,
    channels: In<cudaChannelFormatDesc>,
    extent: cudaExtent,
    flags: u32,
) -> Result {
    array.require()?;
    let made = call.create_array(format(channels.get()?)?, extent.into(), kind(flags)?)?;
    adopt(Object::Array(made));
    array.set(made)
}

pub fn malloc_mipmapped(
    call: &mut ApiCall,
    mipmap: Out<MipmapId>,
    channels: In<cudaChannelFormatDesc>,
    extent: cudaExtent,
    levels: u32,
    flags: u32,
) -> Result {
    mipmap.require()?.set(call.create_mipmap(
        format(channels.get()?)?,
        extent.into(),
        kind(flags)?,
        levels,
    )?)
}

pub fn free(call: &mut ApiCall, array: ArrayId) -> Result {
    disown(Object::Array(array));
    if array.0 == 0 { Ok(()) } else { call.destroy_array(array) }
}

pub fn free_mipmapped(call: &mut ApiCall, mipmap: MipmapId) -> Result {
    if mipmap.0 == 0 { Ok(()) } else { call.destroy_mipmap(mipmap) }
}

pub fn level(call: &mut ApiCall, array: Out<ArrayId>, mipmap: MipmapId, level: u32) -> Result {
    array.set(*call.mipmap_levels(mipmap)?.get(level as usize).ok_or(Error::InvalidValue)?)
}

pub fn info(
    call: &mut ApiCall,
    channels: Out<cudaChannelFormatDesc>,
    extent: Out<cudaExtent>,
    flags: Out<u32>,
    array: ArrayId,
) -> Result {
    let array = call.array(array)?;
    channels.set_optional(describe(array.image.format));
    extent.set_optional(array.extent.into());
    flags.set_optional(flags_of(array.kind));
    Ok(())
}

pub fn channels(
    call: &mut ApiCall,
    channels: Out<cudaChannelFormatDesc>,
    array: ArrayId,
) -> Result {
    channels.set(describe(call.array(array)?.image.format))
}
