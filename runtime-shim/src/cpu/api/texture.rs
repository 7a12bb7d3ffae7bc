//! Texture and surface objects.

use cleave_core::{Array, ArrayId, MipmapId, View, ViewId, limits};
use cleave_vm::texture::{AddressMode, Filter, Format, Image, Sampler, Scalar};

use super::{array, device};
use crate::abi::*;
use crate::cpu::books::{ViewDescription, books};
use crate::cpu::call::ApiCall;

pub fn create_texture(
    call: &mut ApiCall,
    texture: Out<ViewId>,
    resource: In<cudaResourceDesc>,
    sampling: In<cudaTextureDesc>,
    view: In<cudaResourceViewDesc>,
) -> Result {
    let (texture, resource, sampling, view) =
        (texture.require()?, resource.get()?, sampling.get()?, view.optional());
    let mut levels = images(call, &resource)?;
    let array = first_array(call, &resource)?;
    if let Some(view) = view {
        let Array { extent, kind, .. } = array.ok_or(Error::InvalidValue)?;
        let seen = view_of(view)?;
        ensure(
            [view.width, view.height, view.depth] == *extent
                && (kind.is_layered || view.lastLayer == 0),
        )?;
        levels = seen.of(&levels)?;
    }
    ensure(resource.resType != cudaResourceTypeMipmappedArray || sampling.normalizedCoords != 0)?;
    let sampler = sampler(sampling, levels[0].format, resource.resType)?;
    if sampling.seamlessCubemap != 0 {
        ensure(array.is_some_and(|array| array.kind.is_cubemap))?;
        require(
            sampling.filterMode == cudaFilterModePoint,
            Error::Lacks("filtering across the faces of a cubemap"),
        )?;
    }
    let made = call.create_texture(levels, sampler)?;
    books().views.insert(made, ViewDescription { resource, sampling: Some(sampling), view });
    texture.set(made)
}

pub fn create_surface(
    call: &mut ApiCall,
    surface: Out<ViewId>,
    resource: In<cudaResourceDesc>,
) -> Result {
    let (surface, resource) = (surface.require()?, resource.get()?);
    ensure(resource.resType == cudaResourceTypeArray)?;
    let made = call.create_surface(ArrayId(members(&resource).0))?;
    books().views.insert(made, ViewDescription { resource, sampling: None, view: None });
    surface.set(made)
}

pub fn members(resource: &cudaResourceDesc) -> (Handle, LinearResource, PitchedResource) {
    // SAFETY: every member of the union is plain numbers, so any of them may be read.
    unsafe { (resource.res.array, resource.res.linear, resource.res.pitch2D) }
}

fn first_array<'a>(call: &'a ApiCall, resource: &cudaResourceDesc) -> Result<Option<&'a Array>> {
    let (handle, ..) = members(resource);
    match resource.resType {
        cudaResourceTypeArray => call.array(ArrayId(handle)).map(Some),
        cudaResourceTypeMipmappedArray => {
            call.array(call.mipmap_levels(MipmapId(handle))?[0]).map(Some)
        }
        _ => Ok(None),
    }
}

/// The resource's levels.
pub fn images(call: &ApiCall, resource: &cudaResourceDesc) -> Result<Vec<Image>> {
    let (handle, linear, pitched) = members(resource);
    let of_array = |&array: &ArrayId| call.array(array).map(|array| array.image);
    let image = match resource.resType {
        cudaResourceTypeMipmappedArray => {
            return call.mipmap_levels(MipmapId(handle))?.iter().map(of_array).collect();
        }
        cudaResourceTypeArray => of_array(&ArrayId(handle)),
        cudaResourceTypeLinear => {
            call.linear_image(linear.devPtr, array::format(linear.desc)?, linear.sizeInBytes)
        }
        cudaResourceTypePitch2D => {
            let PitchedResource { devPtr, desc, width, height, pitchInBytes } = pitched;
            call.pitched_image(devPtr, array::format(desc)?, [width, height, pitchInBytes])
        }
        _ => Err(Error::InvalidValue),
    };
    Ok(vec![image?])
}

fn view_of(view: cudaResourceViewDesc) -> Result<View> {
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
        cudaResViewFormatNone => None,
        number @ ..=cudaResViewFormatFloat4 => {
            let (scalar, channel_bytes) = SCALARS[(number as usize - 1) / 3];
            Some(Format { scalar, channel_bytes, channels: 1 << ((number - 1) % 3) })
        }
        _ => return Err(Error::Lacks("a block-compressed resource view")),
    };
    let levels = view.firstMipmapLevel as usize..=view.lastMipmapLevel as usize;
    Ok(View { format, levels, layers: view.firstLayer..=view.lastLayer })
}

fn sampler(description: cudaTextureDesc, format: Format, resource_type: u32) -> Result<Sampler> {
    let is_fetched = resource_type == cudaResourceTypeLinear;
    let filter = |mode| match mode {
        _ if is_fetched => Ok(Filter::Point),
        cudaFilterModePoint => Ok(Filter::Point),
        cudaFilterModeLinear => Ok(Filter::Linear),
        _ => Err(Error::InvalidValue),
    };
    let address_mode = |axis: usize| match description.addressMode[axis] {
        _ if is_fetched => Ok(AddressMode::Clamp),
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
    let filters = description.filterMode == cudaFilterModeLinear && !is_fetched;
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
        border: description.borderColor.map(f32::to_bits),
        level_filter: if reads_floats {
            filter(description.mipmapFilterMode)?
        } else {
            Filter::Point
        },
        level_bias: description.mipmapLevelBias,
        level_range: [description.minMipmapLevelClamp, description.maxMipmapLevelClamp],
    })
}

pub fn destroy(call: &mut ApiCall, view: ViewId) -> Result {
    books().views.remove(&view);
    if view.0 == 0 { Ok(()) } else { call.destroy_view(view) }
}

pub fn description(view: ViewId) -> Result<ViewDescription> {
    books().views.get(&view).copied().ok_or(Error::InvalidValue)
}

pub fn resource(_: &mut ApiCall, resource: Out<cudaResourceDesc>, view: ViewId) -> Result {
    resource.set(description(view)?.resource)
}

pub fn sampling(_: &mut ApiCall, sampling: Out<cudaTextureDesc>, texture: ViewId) -> Result {
    sampling.set(description(texture)?.sampling.ok_or(Error::InvalidValue)?)
}

pub fn view(_: &mut ApiCall, view: Out<cudaResourceViewDesc>, texture: ViewId) -> Result {
    view.set(description(texture)?.view.ok_or(Error::InvalidValue)?)
}

pub fn max_linear_width(
    _: &mut ApiCall,
    width: Out<u64>,
    channels: In<cudaChannelFormatDesc>,
    device: i32,
) -> Result {
    device::check(device)?;
    array::format(channels.get()?)?;
    width.set(limits::LINEAR_TEXTURE_WIDTH.into())
}
