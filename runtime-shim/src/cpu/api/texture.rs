//! Texture and surface objects.

use std::sync::Arc;

use cleave_vm::memory::Kind;
use cleave_vm::texture::{
    AddressMode, Filter, Format, Image, Object as DeviceObject, Sampler, Scalar, Texture,
};

use super::{array, device};
use crate::abi::*;
use crate::cpu::handles::Object;
use crate::cpu::{Context, ensure, refuse, require};

/// How the program described a texture, or, without `sampling`, a surface.
pub struct View {
    resource: cudaResourceDesc,
    sampling: Option<cudaTextureDesc>,
    view: Option<cudaResourceViewDesc>,
}

impl Object for View {
    const INVALID: Error = Error::InvalidValue;
}

pub fn create_texture(
    context: &mut Context,
    texture: Out<Handle>,
    resource: In<cudaResourceDesc>,
    sampling: In<cudaTextureDesc>,
    view: In<cudaResourceViewDesc>,
) -> Result {
    let (texture, resource, sampling, view) =
        (texture.require()?, resource.get()?, sampling.get()?, view.optional());
    let mut levels = images(context, &resource)?;
    if let Some(view) = view {
        ensure(matches!(resource.resType, cudaResourceTypeArray | cudaResourceTypeMipmappedArray))?;
        levels = narrow(&levels, view)?;
    }
    let sampler = sampler(sampling, levels[0].format, resource.resType)?;
    // SAFETY: `images` returns only memory in the arena, which is never unmapped.
    let object = DeviceObject::Texture(Arc::new(unsafe { Texture::new(levels, sampler) }));
    texture.set(publish(context, object, View { resource, sampling: Some(sampling), view }))
}

pub fn create_surface(
    context: &mut Context,
    surface: Out<Handle>,
    resource: In<cudaResourceDesc>,
) -> Result {
    let (surface, resource) = (surface.require()?, resource.get()?);
    ensure(resource.resType == cudaResourceTypeArray)?;
    let image = images(context, &resource)?[0];
    surface.set(publish(
        context,
        DeviceObject::Surface(image),
        View { resource, sampling: None, view: None },
    ))
}

fn publish(context: &mut Context, object: DeviceObject, view: View) -> Handle {
    let handle = context.views.add(view);
    // SAFETY: a surface is over an array, and arrays lie in the arena.
    unsafe { context.runtime.services.textures.insert(handle, object) };
    handle
}

/// The resource's levels, all inside the arena.
fn images(context: &Context, resource: &cudaResourceDesc) -> Result<Vec<Image>> {
    // SAFETY: every member of the union is plain numbers, so any of them may be read.
    let (handle, linear, pitched) =
        unsafe { (resource.res.array, resource.res.linear, resource.res.pitch2D) };
    let of_array = |&array: &Handle| Ok(context.arrays.find(array)?.image);
    match resource.resType {
        cudaResourceTypeArray => Ok(vec![of_array(&handle)?]),
        cudaResourceTypeMipmappedArray => {
            context.mipmapped_arrays.find(handle)?.levels.iter().map(of_array).collect()
        }
        cudaResourceTypeLinear => {
            let format = array::format(linear.desc)?;
            let width = linear.sizeInBytes / format.texel_bytes();
            ensure(width <= MAX_LINEAR_TEXTURE_WIDTH.into())?;
            over_linear_memory(
                context,
                Image {
                    address: linear.devPtr,
                    format,
                    extent: [width as u32, 1, 1],
                    pitch: linear.sizeInBytes,
                },
            )
        }
        cudaResourceTypePitch2D => {
            let PitchedResource { devPtr, desc, width, height, pitchInBytes: pitch } = pitched;
            ensure(
                [width, height, pitch]
                    .iter()
                    .zip(LIMITS.maxTexture2DLinear)
                    .all(|(&size, limit)| size <= limit.into()),
            )?;
            ensure(pitch.is_multiple_of(LIMITS.texturePitchAlignment))?;
            over_linear_memory(
                context,
                Image {
                    address: devPtr,
                    format: array::format(desc)?,
                    extent: [width as u32, height as u32, 1],
                    pitch,
                },
            )
        }
        _ => Err(Error::InvalidValue),
    }
}

fn over_linear_memory(context: &Context, image: Image) -> Result<Vec<Image>> {
    ensure(
        !image.extent.contains(&0)
            && image.row_bytes() <= image.pitch
            && image.address.is_multiple_of(LIMITS.textureAlignment),
    )?;
    let length = u64::from(image.extent[1] - 1) * image.pitch + image.row_bytes();
    match context.memory().find(image.address) {
        Some(found) if found.kind == Kind::Registered => {
            Err(refuse("a texture over registered host memory"))
        }
        Some(_) if context.memory().window().contains(image.address, length) => Ok(vec![image]),
        _ => Err(Error::InvalidValue),
    }
}

/// Applies a resource view: some levels and layers, perhaps in another format of the same size.
fn narrow(levels: &[Image], view: cudaResourceViewDesc) -> Result<Vec<Image>> {
    use Scalar::{Float, Signed, Unsigned};
    // The view formats run through these, each with one, two and four channels.
    const SCALARS: [(Scalar, u8); 8] = [
        (Unsigned, 1),
        (Signed, 1),
        (Unsigned, 2),
        (Signed, 2),
        (Unsigned, 4),
        (Signed, 4),
        (Float, 2),
        (Float, 4),
    ];
    let format = match view.format {
        cudaResViewFormatNone => levels[0].format,
        number @ ..=cudaResViewFormatFloat4 => {
            let (scalar, channel_bytes) = SCALARS[(number as usize - 1) / 3];
            Format { scalar, channel_bytes, channels: 1 << ((number - 1) % 3) }
        }
        _ => return Err(refuse("a block-compressed resource view")),
    };
    let (first, last) = (view.firstLayer, view.lastLayer);
    ensure(
        format.texel_bytes() == levels[0].format.texel_bytes()
            && first <= last
            && last < levels[0].extent[2],
    )?;
    let levels = levels
        .get(view.firstMipmapLevel as usize..=view.lastMipmapLevel as usize)
        .filter(|levels| !levels.is_empty());
    let narrowed = levels.ok_or(Error::InvalidValue)?.iter().map(|&level| {
        let [width, height, planes] = level.extent;
        ensure(last < planes)?;
        let planes = if last == 0 { planes } else { last - first + 1 };
        let address = level.address + u64::from(first) * u64::from(height) * level.pitch;
        Ok(Image { address, format, extent: [width, height, planes], ..level })
    });
    narrowed.collect()
}

fn sampler(description: cudaTextureDesc, format: Format, resource_type: u32) -> Result<Sampler> {
    let filter = |mode| match mode {
        cudaFilterModePoint => Ok(Filter::Point),
        cudaFilterModeLinear => Ok(Filter::Linear),
        _ => Err(Error::InvalidValue),
    };
    let address_mode = |axis: usize| match description.addressMode[axis] {
        cudaAddressModeWrap => Ok(AddressMode::Wrap),
        cudaAddressModeClamp => Ok(AddressMode::Clamp),
        cudaAddressModeMirror => Ok(AddressMode::Mirror),
        cudaAddressModeBorder => Ok(AddressMode::Border),
        _ => Err(Error::InvalidValue),
    };
    let is_integer = format.scalar != Scalar::Float;
    let normalized_read = is_integer && description.readMode == cudaReadModeNormalizedFloat;
    let reads_floats = normalized_read || !is_integer;
    require(!normalized_read || format.channel_bytes < 4, Error::InvalidNormSetting)?;
    let filters =
        description.filterMode == cudaFilterModeLinear && resource_type != cudaResourceTypeLinear;
    require(reads_floats || !filters, Error::InvalidFilterSetting)?;
    Ok(Sampler {
        address_modes: [address_mode(0)?, address_mode(1)?, address_mode(2)?],
        filter: filter(description.filterMode)?,
        normalized_coordinates: description.normalizedCoords != 0,
        normalized_read,
        srgb: description.sRGB != 0
            && normalized_read
            && format.scalar == Scalar::Unsigned
            && format.channel_bytes == 1,
        border: description
            .borderColor
            .map(|value| if reads_floats { value.to_bits() } else { value as i64 as u32 }),
        level_filter: if reads_floats {
            filter(description.mipmapFilterMode)?
        } else {
            Filter::Point
        },
        level_bias: description.mipmapLevelBias,
        level_range: [description.minMipmapLevelClamp, description.maxMipmapLevelClamp],
    })
}

/// Kernels that were launched before the call keep the object until they finish.
pub fn destroy(context: &mut Context, handle: Handle) -> Result {
    if handle != 0 {
        context.views.take(handle)?;
        let textures = &context.runtime.services.textures;
        context.when_idle(move || textures.remove(handle));
    }
    Ok(())
}

pub fn resource(context: &mut Context, resource: Out<cudaResourceDesc>, handle: Handle) -> Result {
    resource.set(context.views.find(handle)?.resource)
}

pub fn sampling(context: &mut Context, sampling: Out<cudaTextureDesc>, texture: Handle) -> Result {
    sampling.set(context.views.find(texture)?.sampling.ok_or(Error::InvalidValue)?)
}

pub fn view(context: &mut Context, view: Out<cudaResourceViewDesc>, texture: Handle) -> Result {
    view.set(context.views.find(texture)?.view.ok_or(Error::InvalidValue)?)
}

pub fn max_linear_width(
    _: &mut Context,
    width: Out<u64>,
    channels: In<cudaChannelFormatDesc>,
    device: i32,
) -> Result {
    device::check(device)?;
    array::format(channels.get()?)?;
    width.set(MAX_LINEAR_TEXTURE_WIDTH.into())
}
