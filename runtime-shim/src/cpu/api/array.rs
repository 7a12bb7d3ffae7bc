//! CUDA arrays. Their layout is opaque to programs; here it is dense rows.

use cleave_vm::memory::Kind;
use cleave_vm::texture::{Format, Image, Scalar};

use crate::abi::*;
use crate::cpu::handles::Object;
use crate::cpu::{Context, ensure, refuse, require};

pub struct Array {
    pub image: Image,
    pub flags: u32,
    /// As the program gave them: unused dimensions are zero.
    extent: cudaExtent,
    channels: cudaChannelFormatDesc,
    /// A mipmap's level is freed with the mipmap.
    is_level: bool,
}

pub struct MipmappedArray {
    pub levels: Vec<Handle>,
}

impl Object for Array {}

impl Object for MipmappedArray {}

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
            return Err(refuse("a planar, normalized or block-compressed channel format"));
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

/// The largest width, height and depth for this kind of array.
fn size_limit(cudaExtent { width, height, depth }: cudaExtent, flags: u32) -> Result<[u32; 3]> {
    ensure(
        flags & cudaArrayCubemap == 0 || (width == height && depth > 0 && depth.is_multiple_of(6)),
    )?;
    if flags & cudaArrayTextureGather != 0 {
        ensure(height > 0 && flags & (cudaArrayCubemap | cudaArrayLayered) == 0)?;
        return Ok([LIMITS.maxTexture2DGather[0], LIMITS.maxTexture2DGather[1], 0]);
    }
    Ok(match (flags & cudaArrayCubemap != 0, flags & cudaArrayLayered != 0, height, depth) {
        (true, false, ..) => [LIMITS.maxTextureCubemap, LIMITS.maxTextureCubemap, 6],
        (true, true, ..) => {
            let [side, layers] = LIMITS.maxTextureCubemapLayered;
            [side, side, layers]
        }
        (false, true, _, 1..) => LIMITS.maxTexture2DLayered,
        (false, false, _, 0) => [LIMITS.maxTexture2D[0], LIMITS.maxTexture2D[1], 0],
        (false, false, 1.., _) => LIMITS.maxTexture3D,
        _ => return Err(Error::InvalidValue),
    })
}

fn allocate(
    context: &mut Context,
    channels: cudaChannelFormatDesc,
    extent: cudaExtent,
    flags: u32,
    is_level: bool,
) -> Result<Handle> {
    context.forbid_during_capture()?;
    let format = format(channels)?;
    let size = [extent.width, extent.height, extent.depth];
    ensure(
        flags
            & !(cudaArrayLayered
                | cudaArraySurfaceLoadStore
                | cudaArrayCubemap
                | cudaArrayTextureGather)
            == 0,
    )?;
    ensure(
        extent.width > 0
            && size
                .iter()
                .zip(size_limit(extent, flags)?)
                .all(|(&size, limit)| size <= limit.into()),
    )?;
    let size = size.map(|size| size.max(1));
    let pitch = size[0] * format.texel_bytes();
    let address = context.allocate(pitch * size[1] * size[2], Kind::Array)?;
    let image = Image { address, format, extent: size.map(|size| size as u32), pitch };
    Ok(context.arrays.add(Array { image, flags, extent, channels, is_level }))
}

pub fn malloc(
    context: &mut Context,
    array: Out<Handle>,
    channels: In<cudaChannelFormatDesc>,
    width: u64,
    height: u64,
    flags: u32,
) -> Result {
    malloc_3d(context, array, channels, cudaExtent { width, height, depth: 0 }, flags)
}

pub fn malloc_3d(
    context: &mut Context,
    array: Out<Handle>,
    channels: In<cudaChannelFormatDesc>,
    extent: cudaExtent,
    flags: u32,
) -> Result {
    array.require()?.set(allocate(context, channels.get()?, extent, flags, false)?)
}

pub fn malloc_mipmapped(
    context: &mut Context,
    mipmap: Out<Handle>,
    channels: In<cudaChannelFormatDesc>,
    extent: cudaExtent,
    levels: u32,
    flags: u32,
) -> Result {
    mipmap.require()?;
    // Layers and faces do not shrink from level to level.
    let depth_shrinks = flags & (cudaArrayLayered | cudaArrayCubemap) == 0;
    let longest = extent.width.max(extent.height).max(if depth_shrinks { extent.depth } else { 1 });
    let mut made = MipmappedArray { levels: Vec::new() };
    for level in 0..levels.clamp(1, 1 + longest.max(1).ilog2()) {
        let shrink = |size: u64| (size >> level).max(size.min(1));
        let depth = if depth_shrinks { shrink(extent.depth) } else { extent.depth };
        let extent =
            cudaExtent { width: shrink(extent.width), height: shrink(extent.height), depth };
        match allocate(context, channels.get()?, extent, flags, true) {
            Ok(array) => made.levels.push(array),
            Err(error) => return release(context, &made.levels).and(Err(error)),
        }
    }
    mipmap.set(context.mipmapped_arrays.add(made))
}

fn release(context: &mut Context, arrays: &[Handle]) -> Result {
    arrays.iter().try_for_each(|&array| {
        let address = context.arrays.take(array)?.image.address;
        context.free_when_idle(address, &[Kind::Array])
    })
}

pub fn free(context: &mut Context, array: Handle) -> Result {
    if array == 0 {
        return Ok(());
    }
    ensure(!context.arrays.find(array)?.is_level)?;
    release(context, &[array])
}

pub fn free_mipmapped(context: &mut Context, mipmap: Handle) -> Result {
    if mipmap == 0 {
        return Ok(());
    }
    let levels = context.mipmapped_arrays.take(mipmap)?.levels;
    release(context, &levels)
}

pub fn level(context: &mut Context, array: Out<Handle>, mipmap: Handle, level: u32) -> Result {
    array.set(
        *context
            .mipmapped_arrays
            .find(mipmap)?
            .levels
            .get(level as usize)
            .ok_or(Error::InvalidValue)?,
    )
}

pub fn info(
    context: &mut Context,
    channels: Out<cudaChannelFormatDesc>,
    extent: Out<cudaExtent>,
    flags: Out<u32>,
    array: Handle,
) -> Result {
    let array = context.arrays.find(array)?;
    channels.set_optional(array.channels);
    extent.set_optional(array.extent);
    flags.set_optional(array.flags);
    Ok(())
}

pub fn channels(
    context: &mut Context,
    channels: Out<cudaChannelFormatDesc>,
    array: Handle,
) -> Result {
    channels.set(context.arrays.find(array)?.channels)
}
