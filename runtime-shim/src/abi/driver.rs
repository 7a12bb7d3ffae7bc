//! What the driver API does not share with the runtime's. The two number their flags, limits and
//! most errors alike, and lay out the structs of pools, events and most graph nodes alike.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};
use std::sync::LazyLock;

use super::{Address, Arguments, Handle, In, Status, cudaLaunchAttribute, cudaMemLocation};

declare! {
    constants {
        CU_CTX_FLAGS_MASK: u32 = 255;
        CU_CTX_SCHED_MASK: u32 = 7;
        CU_MODULE_LAZY_LOADING: u32 = 2;
        CU_FUNCTION_LOADING_STATE_LOADED: u32 = 1;
        CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM: u64 = 2;
        CU_GET_PROC_ADDRESS_SUCCESS: u32 = 0;
        CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND: u32 = 1;
        CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT: u32 = 2;

        CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED: u32 = 102;
        CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED: u32 = 103;
        CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED: u32 = 127;
        CU_DEVICE_ATTRIBUTE_MAX: u32 = 148;

        CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: u32 = 0;
        CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE: u32 = 15;
        CU_LAUNCH_PARAM_END_AS_INT: Address = 0;
        CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT: Address = 1;
        CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT: Address = 2;

        CU_TENSOR_MAP_INTERLEAVE_NONE: u32 = 0;
        CU_TENSOR_MAP_INTERLEAVE_32B: u32 = 2;
        CU_TENSOR_MAP_SWIZZLE_NONE: u32 = 0;
        CU_TENSOR_MAP_SWIZZLE_128B: u32 = 3;
        CU_TENSOR_MAP_L2_PROMOTION_L2_256B: u32 = 3;
        CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA: u32 = 1;

        CU_JIT_WALL_TIME: u32 = 2;
        CU_JIT_INFO_LOG_BUFFER: u32 = 3;
        CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES: u32 = 4;
        CU_JIT_ERROR_LOG_BUFFER: u32 = 5;
        CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES: u32 = 6;
        CU_JIT_GLOBAL_SYMBOL_NAMES: u32 = 17;
        CU_JIT_INPUT_FATBINARY: u32 = 2;

        CU_MEMORYTYPE_HOST: u32 = 1;
        CU_MEMORYTYPE_DEVICE: u32 = 2;
        CU_MEMORYTYPE_ARRAY: u32 = 3;
        CU_MEMORYTYPE_UNIFIED: u32 = 4;
        CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR: u32 = 1;
        CU_MEM_ALLOC_GRANULARITY_RECOMMENDED: u32 = 1;
        CU_MEM_ACCESS_FLAGS_PROT_NONE: u32 = 0;
        CU_MEM_ACCESS_FLAGS_PROT_READ: u32 = 1;
        CU_MEM_ACCESS_FLAGS_PROT_READWRITE: u32 = 3;

        CU_POINTER_ATTRIBUTE_CONTEXT: u32 = 1;
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE: u32 = 2;
        CU_POINTER_ATTRIBUTE_DEVICE_POINTER: u32 = 3;
        CU_POINTER_ATTRIBUTE_HOST_POINTER: u32 = 4;
        CU_POINTER_ATTRIBUTE_IS_MANAGED: u32 = 8;
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: u32 = 9;
        CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE: u32 = 10;
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: u32 = 11;
        CU_POINTER_ATTRIBUTE_RANGE_SIZE: u32 = 12;
        CU_POINTER_ATTRIBUTE_MAPPED: u32 = 13;
        CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE: u32 = 21;

        CU_AD_FORMAT_UNSIGNED_INT8: u32 = 1;
        CU_AD_FORMAT_UNSIGNED_INT16: u32 = 2;
        CU_AD_FORMAT_UNSIGNED_INT32: u32 = 3;
        CU_AD_FORMAT_SIGNED_INT8: u32 = 8;
        CU_AD_FORMAT_SIGNED_INT16: u32 = 9;
        CU_AD_FORMAT_SIGNED_INT32: u32 = 10;
        CU_AD_FORMAT_HALF: u32 = 16;
        CU_AD_FORMAT_FLOAT: u32 = 32;
        CU_TRSF_READ_AS_INTEGER: u32 = 1;
        CU_TRSF_NORMALIZED_COORDINATES: u32 = 2;
        CU_TRSF_SRGB: u32 = 16;
        CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION: u32 = 32;
        CU_TRSF_SEAMLESS_CUBEMAP: u32 = 64;
    }

    struct CUctxCreateParams {
        execAffinityParams: Address,
        numExecAffinityParams: i32,
        cigParams: Address,
    }

    struct CUlaunchConfig {
        gridDimX: u32,
        gridDimY: u32,
        gridDimZ: u32,
        blockDimX: u32,
        blockDimY: u32,
        blockDimZ: u32,
        sharedMemBytes: u32,
        hStream: Handle,
        attrs: In<cudaLaunchAttribute>,
        numAttrs: u32,
    }

    struct CUDA_KERNEL_NODE_PARAMS {
        func: Address,
        gridDimX: u32,
        gridDimY: u32,
        gridDimZ: u32,
        blockDimX: u32,
        blockDimY: u32,
        blockDimZ: u32,
        sharedMemBytes: u32,
        kernelParams: Arguments,
        extra: In<Address>,
        kern: Address,
        ctx: Handle,
    }

    struct CUDA_MEMCPY2D {
        srcXInBytes: u64,
        srcY: u64,
        srcMemoryType: u32,
        srcHost: Address,
        srcDevice: Address,
        srcArray: Handle,
        srcPitch: u64,
        dstXInBytes: u64,
        dstY: u64,
        dstMemoryType: u32,
        dstHost: Address,
        dstDevice: Address,
        dstArray: Handle,
        dstPitch: u64,
        WidthInBytes: u64,
        Height: u64,
    }

    struct CUDA_MEMCPY3D {
        srcXInBytes: u64,
        srcY: u64,
        srcZ: u64,
        srcLOD: u64,
        srcMemoryType: u32,
        srcHost: Address,
        srcDevice: Address,
        srcArray: Handle,
        reserved0: Address,
        srcPitch: u64,
        srcHeight: u64,
        dstXInBytes: u64,
        dstY: u64,
        dstZ: u64,
        dstLOD: u64,
        dstMemoryType: u32,
        dstHost: Address,
        dstDevice: Address,
        dstArray: Handle,
        reserved1: Address,
        dstPitch: u64,
        dstHeight: u64,
        WidthInBytes: u64,
        Height: u64,
        Depth: u64,
    }

    struct CUDA_MEMCPY_NODE_PARAMS {
        flags: i32,
        reserved: i32,
        copyCtx: Handle,
        copyParams: CUDA_MEMCPY3D,
    }

    struct CUmemAllocationProp {
        r#type: u32,
        requestedHandleTypes: u32,
        location: cudaMemLocation,
        win32HandleMetaData: Address,
        allocFlags: [u8; 8],
    }

    struct CUDA_ARRAY_DESCRIPTOR {
        Width: u64,
        Height: u64,
        Format: u32,
        NumChannels: u32,
    }

    struct CUDA_ARRAY3D_DESCRIPTOR {
        Width: u64,
        Height: u64,
        Depth: u64,
        Format: u32,
        NumChannels: u32,
        Flags: u32,
    }

    struct CUDA_RESOURCE_DESC {
        resType: u32,
        res: Resource,
        flags: u32,
    }

    union Resource as "decltype(CUDA_RESOURCE_DESC::res)" {
        array: Handle,
        linear: LinearResource,
        pitch2D: PitchedResource,
        reserved: [i32; 32],
    }

    struct LinearResource as "decltype(CUDA_RESOURCE_DESC::res.linear)" {
        devPtr: Address,
        format: u32,
        numChannels: u32,
        sizeInBytes: u64,
    }

    struct PitchedResource as "decltype(CUDA_RESOURCE_DESC::res.pitch2D)" {
        devPtr: Address,
        format: u32,
        numChannels: u32,
        width: u64,
        height: u64,
        pitchInBytes: u64,
    }

    struct CUDA_TEXTURE_DESC {
        addressMode: [u32; 3],
        filterMode: u32,
        flags: u32,
        maxAnisotropy: u32,
        mipmapFilterMode: u32,
        mipmapLevelBias: f32,
        minMipmapLevelClamp: f32,
        maxMipmapLevelClamp: f32,
        borderColor: [f32; 4],
        reserved: [i32; 12],
    }
}

/// The errors whose names are not the runtime's in capitals.
const RENAMED: [(u32, &str); 18] = [
    (2, "OUT_OF_MEMORY"),
    (3, "NOT_INITIALIZED"),
    (4, "DEINITIALIZED"),
    (46, "DEVICE_UNAVAILABLE"),
    (200, "INVALID_IMAGE"),
    (201, "INVALID_CONTEXT"),
    (202, "CONTEXT_ALREADY_CURRENT"),
    (205, "MAP_FAILED"),
    (206, "UNMAP_FAILED"),
    (209, "NO_BINARY_FOR_GPU"),
    (214, "ECC_UNCORRECTABLE"),
    (216, "CONTEXT_ALREADY_IN_USE"),
    (225, "UNSUPPORTED_DEVSIDE_SYNC"),
    (400, "INVALID_HANDLE"),
    (500, "NOT_FOUND"),
    (708, "PRIMARY_CONTEXT_ACTIVE"),
    (719, "LAUNCH_FAILED"),
    (916, "KEY_ROTATION"),
];

static NAMES: LazyLock<BTreeMap<u32, CString>> = LazyLock::new(|| {
    let in_capitals = |number| {
        let name = Status(number).error().map(|_| Status(number).name().to_string_lossy())?;
        let letters = name.strip_prefix("cudaError")?.chars();
        let words = letters.flat_map(|it| [it.is_uppercase().then_some('_'), Some(it)]).flatten();
        Some((number, format!("CUDA_ERROR{}", String::from_iter(words).to_uppercase())))
    };
    let alike = (1..=8).chain([34, 36]).chain(100..=102).chain(200..=999).filter_map(in_capitals);
    let renamed = RENAMED.iter().map(|&(number, name)| (number, format!("CUDA_ERROR_{name}")));
    let all = alike.chain(renamed).chain([(0, "CUDA_SUCCESS".into())]);
    all.filter_map(|(number, name)| Some((number, CString::new(name).ok()?))).collect()
});

impl Status {
    /// The `CUresult` for the same failure.
    pub fn for_driver(self) -> Self {
        match self.0 {
            9 | 12 | 20 | 21 | 26 | 27 => Self(1),
            13 => Self(500),
            98 => Self(400),
            _ => self,
        }
    }

    /// Its name as a `CUresult`.
    pub fn driver_name(self) -> Option<&'static CStr> {
        NAMES.get(&self.0).map(CString::as_c_str)
    }
}

#[cfg(test)]
pub(super) fn status_facts() -> Vec<(String, i128)> {
    NAMES.iter().map(|(&number, name)| (name.to_string_lossy().into(), number.into())).collect()
}
