//! Arrays, textures and surfaces.

use super::{Address, Handle};

declare! {
    constants {
        cudaChannelFormatKindSigned: u32 = 0;
        cudaChannelFormatKindUnsigned: u32 = 1;
        cudaChannelFormatKindFloat: u32 = 2;
        cudaChannelFormatKindNV12: u32 = 4;
        cudaChannelFormatKindUnsignedNormalized1010102: u32 = 31;

        cudaArrayLayered: u32 = 1;
        cudaArraySurfaceLoadStore: u32 = 2;
        cudaArrayCubemap: u32 = 4;
        cudaArrayTextureGather: u32 = 8;
        cudaArraySparse: u32 = 0x40;
        cudaArrayDeferredMapping: u32 = 0x80;

        cudaResourceTypeArray: u32 = 0;
        cudaResourceTypeMipmappedArray: u32 = 1;
        cudaResourceTypeLinear: u32 = 2;
        cudaResourceTypePitch2D: u32 = 3;

        cudaAddressModeWrap: u32 = 0;
        cudaAddressModeClamp: u32 = 1;
        cudaAddressModeMirror: u32 = 2;
        cudaAddressModeBorder: u32 = 3;

        cudaFilterModePoint: u32 = 0;
        cudaFilterModeLinear: u32 = 1;
        cudaReadModeNormalizedFloat: u32 = 1;

        cudaResViewFormatNone: u32 = 0;
        cudaResViewFormatFloat4: u32 = 24;
    }

    struct cudaChannelFormatDesc {
        x: i32,
        y: i32,
        z: i32,
        w: i32,
        f: u32,
    }

    struct cudaResourceDesc {
        resType: u32,
        res: Resource,
        flags: u32,
    }

    union Resource as "decltype(cudaResourceDesc::res)" {
        array: Handle,
        linear: LinearResource,
        pitch2D: PitchedResource,
        reserved: [i32; 32],
    }

    struct LinearResource as "decltype(cudaResourceDesc::res.linear)" {
        devPtr: Address,
        desc: cudaChannelFormatDesc,
        sizeInBytes: u64,
    }

    struct PitchedResource as "decltype(cudaResourceDesc::res.pitch2D)" {
        devPtr: Address,
        desc: cudaChannelFormatDesc,
        width: u64,
        height: u64,
        pitchInBytes: u64,
    }

    struct cudaResourceViewDesc {
        format: u32,
        width: u64,
        height: u64,
        depth: u64,
        firstMipmapLevel: u32,
        lastMipmapLevel: u32,
        firstLayer: u32,
        lastLayer: u32,
        reserved: [u32; 16],
    }

    struct cudaTextureDesc {
        addressMode: [u32; 3],
        filterMode: u32,
        readMode: u32,
        sRGB: i32,
        borderColor: [f32; 4],
        normalizedCoords: i32,
        maxAnisotropy: u32,
        mipmapFilterMode: u32,
        mipmapLevelBias: f32,
        minMipmapLevelClamp: f32,
        maxMipmapLevelClamp: f32,
        disableTrilinearOptimization: i32,
        seamlessCubemap: i32,
    }
}
