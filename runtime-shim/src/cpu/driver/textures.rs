//! Arrays, textures and surfaces, as translations into the runtime's descriptions and back.

use cleave_core::{ArrayId, MipmapId, ViewId};

use crate::abi::driver::{self, *};
use crate::abi::{self, *};
use crate::cpu::api::{array, texture};
use crate::cpu::call::ApiCall;

/// Each with its kind of channel, and that one's bits.
const FORMATS: [(u32, u32, i32); 8] = [
    (CU_AD_FORMAT_UNSIGNED_INT8, cudaChannelFormatKindUnsigned, 8),
    (CU_AD_FORMAT_UNSIGNED_INT16, cudaChannelFormatKindUnsigned, 16),
    (CU_AD_FORMAT_UNSIGNED_INT32, cudaChannelFormatKindUnsigned, 32),
    (CU_AD_FORMAT_SIGNED_INT8, cudaChannelFormatKindSigned, 8),
    (CU_AD_FORMAT_SIGNED_INT16, cudaChannelFormatKindSigned, 16),
    (CU_AD_FORMAT_SIGNED_INT32, cudaChannelFormatKindSigned, 32),
    (CU_AD_FORMAT_HALF, cudaChannelFormatKindFloat, 16),
    (CU_AD_FORMAT_FLOAT, cudaChannelFormatKindFloat, 32),
];

fn channels(format: u32, count: u32) -> Result<cudaChannelFormatDesc> {
    let lack = Error::Lacks("a planar, normalized or block-compressed channel format");
    ensure(format != 0 && count <= 4)?;
    let &(_, f, bits) = FORMATS.iter().find(|known| known.0 == format).ok_or(lack)?;
    let [x, y, z, w] = [0, 1, 2, 3].map(|channel| if channel < count { bits } else { 0 });
    Ok(cudaChannelFormatDesc { x, y, z, w, f })
}

/// The format, and the number of channels.
fn format(cudaChannelFormatDesc { x, y, z, w, f }: cudaChannelFormatDesc) -> (u32, u32) {
    let known = FORMATS.iter().find(|known| (known.1, known.2) == (f, x));
    (known.map_or(0, |known| known.0), [x, y, z, w].iter().filter(|&&bits| bits > 0).count() as u32)
}

/// Passes one of our own values where the runtime's function takes the program's.
fn with<T: Copy>(value: T, call: impl FnOnce(In<T>) -> Result) -> Result {
    // SAFETY: the value outlives the call, and no handler keeps an argument.
    call(unsafe { In::new(&raw const value) })
}

pub fn create_array(
    call: &mut ApiCall,
    array: Out<ArrayId>,
    it: In<CUDA_ARRAY_DESCRIPTOR>,
) -> Result {
    let CUDA_ARRAY_DESCRIPTOR { Width, Height, Format, NumChannels } = it.get()?;
    with(channels(Format, NumChannels)?, |it| array::malloc(call, array, it, Width, Height, 0))
}

pub fn create_array_3d(
    call: &mut ApiCall,
    array: Out<ArrayId>,
    description: In<CUDA_ARRAY3D_DESCRIPTOR>,
) -> Result {
    let it = description.get()?;
    with(channels(it.Format, it.NumChannels)?, |channels| {
        array::malloc_3d(call, array, channels, [it.Width, it.Height, it.Depth].into(), it.Flags)
    })
}

pub fn create_mipmap(
    call: &mut ApiCall,
    mipmap: Out<MipmapId>,
    description: In<CUDA_ARRAY3D_DESCRIPTOR>,
    levels: u32,
) -> Result {
    let it = description.get()?;
    let extent = [it.Width, it.Height, it.Depth].into();
    with(channels(it.Format, it.NumChannels)?, |channels| {
        array::malloc_mipmapped(call, mipmap, channels, extent, levels, it.Flags)
    })
}

fn describe(call: &ApiCall, array: ArrayId) -> Result<CUDA_ARRAY3D_DESCRIPTOR> {
    let array = call.array(array)?;
    let ([Width, Height, Depth], Flags) = (array.extent, array::flags_of(array.kind));
    let (Format, NumChannels) = format(array::describe(array.image.format));
    Ok(CUDA_ARRAY3D_DESCRIPTOR { Width, Height, Depth, Format, NumChannels, Flags })
}

pub fn array_3d(
    call: &mut ApiCall,
    result: Out<CUDA_ARRAY3D_DESCRIPTOR>,
    array: ArrayId,
) -> Result {
    result.set(describe(call, array)?)
}

pub fn array_2d(call: &mut ApiCall, result: Out<CUDA_ARRAY_DESCRIPTOR>, array: ArrayId) -> Result {
    let CUDA_ARRAY3D_DESCRIPTOR { Width, Height, Depth, Format, NumChannels, .. } =
        describe(call, array)?;
    ensure(Depth == 0)?;
    result.set(CUDA_ARRAY_DESCRIPTOR { Width, Height, Format, NumChannels })
}

fn translate(given: CUDA_RESOURCE_DESC) -> Result<cudaResourceDesc> {
    // SAFETY: every member of the union is plain numbers, so any of them may be read.
    let (array, linear, pitched) =
        unsafe { (given.res.array, given.res.linear, given.res.pitch2D) };
    let mut resource = cudaResourceDesc { resType: given.resType, ..Default::default() };
    match given.resType {
        cudaResourceTypeLinear => {
            let driver::LinearResource { devPtr, format, numChannels, sizeInBytes } = linear;
            let desc = channels(format, numChannels)?;
            resource.res.linear = abi::LinearResource { devPtr, desc, sizeInBytes };
        }
        cudaResourceTypePitch2D => {
            let driver::PitchedResource { devPtr, width, height, pitchInBytes, .. } = pitched;
            let desc = channels(pitched.format, pitched.numChannels)?;
            resource.res.pitch2D =
                abi::PitchedResource { devPtr, desc, width, height, pitchInBytes };
        }
        _ => resource.res.array = array,
    }
    Ok(resource)
}

pub fn resource(_: &mut ApiCall, result: Out<CUDA_RESOURCE_DESC>, view: ViewId) -> Result {
    let given = texture::description(view)?.resource;
    let (array, linear, pitched) = texture::members(&given);
    let mut resource = CUDA_RESOURCE_DESC { resType: given.resType, ..Default::default() };
    let (devPtr, (format, numChannels)) = (linear.devPtr, format(linear.desc));
    match given.resType {
        cudaResourceTypeLinear => {
            let sizeInBytes = linear.sizeInBytes;
            resource.res.linear =
                driver::LinearResource { devPtr, format, numChannels, sizeInBytes };
        }
        cudaResourceTypePitch2D => {
            let abi::PitchedResource { width, height, pitchInBytes, .. } = pitched;
            resource.res.pitch2D = driver::PitchedResource {
                devPtr,
                format,
                numChannels,
                width,
                height,
                pitchInBytes,
            };
        }
        _ => resource.res.array = array,
    }
    result.set(resource)
}

/// A description of sampling, with the fields that both APIs have alike.
macro_rules! alike {
    ($from:ident => $to:ident { $($own:ident: $value:expr,)* }) => {
        $to {
            addressMode: $from.addressMode,
            filterMode: $from.filterMode,
            maxAnisotropy: $from.maxAnisotropy,
            mipmapFilterMode: $from.mipmapFilterMode,
            mipmapLevelBias: $from.mipmapLevelBias,
            minMipmapLevelClamp: $from.minMipmapLevelClamp,
            maxMipmapLevelClamp: $from.maxMipmapLevelClamp,
            borderColor: $from.borderColor,
            $($own: $value,)*
        }
    };
}

pub fn create_texture(
    call: &mut ApiCall,
    texture: Out<ViewId>,
    resource: In<CUDA_RESOURCE_DESC>,
    sampling: In<CUDA_TEXTURE_DESC>,
    view: In<cudaResourceViewDesc>,
) -> Result {
    let (resource, given) = (translate(resource.get()?)?, sampling.get()?);
    let has = |flag| i32::from(given.flags & flag != 0);
    // The driver never scales a 32-bit integer, where the runtime would refuse.
    let is_wide = texture::images(call, &resource)?[0].format.channel_bytes == 4;
    let sampling = alike!(given => cudaTextureDesc {
        readMode: u32::from(has(CU_TRSF_READ_AS_INTEGER) == 0 && !is_wide),
        sRGB: has(CU_TRSF_SRGB),
        normalizedCoords: has(CU_TRSF_NORMALIZED_COORDINATES),
        disableTrilinearOptimization: has(CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION),
        seamlessCubemap: has(CU_TRSF_SEAMLESS_CUBEMAP),
    });
    with(resource, |resource| {
        with(sampling, |sampling| texture::create_texture(call, texture, resource, sampling, view))
    })
}

pub fn sampling(_: &mut ApiCall, result: Out<CUDA_TEXTURE_DESC>, texture: ViewId) -> Result {
    let given = texture::description(texture)?.sampling.ok_or(Error::InvalidValue)?;
    let flags = [
        (given.readMode != cudaReadModeNormalizedFloat, CU_TRSF_READ_AS_INTEGER),
        (given.sRGB != 0, CU_TRSF_SRGB),
        (given.normalizedCoords != 0, CU_TRSF_NORMALIZED_COORDINATES),
        (given.disableTrilinearOptimization != 0, CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION),
        (given.seamlessCubemap != 0, CU_TRSF_SEAMLESS_CUBEMAP),
    ];
    result.set(alike!(given => CUDA_TEXTURE_DESC {
        flags: flags.iter().map(|&(is_set, flag)| u32::from(is_set) * flag).sum(),
        reserved: [0; 12],
    }))
}

pub fn create_surface(
    call: &mut ApiCall,
    surface: Out<ViewId>,
    it: In<CUDA_RESOURCE_DESC>,
) -> Result {
    with(translate(it.get()?)?, |resource| texture::create_surface(call, surface, resource))
}
