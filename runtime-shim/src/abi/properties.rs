//! What the CPU device says about itself, as properties and as attributes.

use cleave_core::limits;

/// A property is followed by the attribute, or one for each element, that reports it too. Then come
/// the attributes that have no property. Each is `cudaDevAttr…` and its number.
macro_rules! properties {
    (
        |$multiprocessors:ident, $memory:ident|
        $($field:ident: $type:ty = $value:expr $(, $attribute:ident $number:literal)*;)*
        -- $($lone:ident $lone_number:literal = $lone_value:expr;)*
    ) => {
        declare! {
            constants { CUDART_VERSION: i32 = cleave_base::cuda13::RUNTIME_VERSION; }
            struct cudaDeviceProp { $($field: $type,)* }
        }

        impl cudaDeviceProp {
            pub const fn new($multiprocessors: u32, $memory: u64) -> Self {
                Self { $($field: $value,)* }
            }

            pub fn attribute(&self, attribute: u32) -> Option<u32> {
                $(
                    let numbers: &[u32] = &[$($number),*];
                    if let Some(index) = numbers.iter().position(|&number| number == attribute) {
                        return Some(self.$field.element(index));
                    }
                )*
                match attribute {
                    $($lone_number => Some($lone_value),)*
                    _ => None,
                }
            }
        }

        #[cfg(test)]
        pub fn attribute_facts() -> impl Iterator<Item = (String, i128)> {
            [$($((stringify!($attribute), $number),)*)* $((stringify!($lone), $lone_number),)*]
                .into_iter()
                .map(|(name, number)| (format!("cudaDevAttr{name}"), number))
        }
    };
}

trait Property {
    fn element(&self, index: usize) -> u32;
}

impl Property for u32 {
    fn element(&self, _: usize) -> u32 {
        *self
    }
}

impl Property for u64 {
    fn element(&self, _: usize) -> u32 {
        *self as u32
    }
}

impl<T: Copy + Into<u32>, const LENGTH: usize> Property for [T; LENGTH] {
    fn element(&self, index: usize) -> u32 {
        self[index].into()
    }
}

const fn name() -> [u8; 256] {
    const NAME: &[u8] = b"cleavecc CPU device";
    let mut padded = [0; 256];
    padded.split_at_mut(NAME.len()).0.copy_from_slice(NAME);
    padded
}

properties! {
    |multiprocessors, memory|
    name: [u8; 256] = name();
    uuid: [u8; 16] = *b"cleave-cpu-dev-0";
    luid: [u8; 8] = [0; 8];
    luidDeviceNodeMask: u32 = 0;
    totalGlobalMem: u64 = memory;
    sharedMemPerBlock: u64 = limits::SHARED_PER_BLOCK, MaxSharedMemoryPerBlock 8;
    regsPerBlock: u32 = limits::REGISTERS_PER_MULTIPROCESSOR, MaxRegistersPerBlock 12;
    warpSize: u32 = 32, WarpSize 10;
    memPitch: u64 = limits::PITCH, MaxPitch 11;
    maxThreadsPerBlock: u32 = limits::THREADS_PER_BLOCK, MaxThreadsPerBlock 1;
    maxThreadsDim: [u32; 3] = limits::BLOCK, MaxBlockDimX 2, MaxBlockDimY 3, MaxBlockDimZ 4;
    maxGridSize: [u32; 3] = limits::GRID,
        MaxGridDimX 5, MaxGridDimY 6, MaxGridDimZ 7;
    totalConstMem: u64 = 64 << 10, TotalConstantMemory 9;
    major: u32 = limits::ARCHITECTURE / 10, ComputeCapabilityMajor 75;
    minor: u32 = limits::ARCHITECTURE % 10, ComputeCapabilityMinor 76;
    textureAlignment: u64 = limits::TEXTURE_ALIGNMENT, TextureAlignment 14;
    texturePitchAlignment: u64 = limits::TEXTURE_PITCH_ALIGNMENT, TexturePitchAlignment 51;
    multiProcessorCount: u32 = multiprocessors, MultiProcessorCount 16;
    integrated: u32 = 0, Integrated 18;
    canMapHostMemory: u32 = 1, CanMapHostMemory 19;
    maxTexture1D: u32 = 131072, MaxTexture1DWidth 21;
    maxTexture1DMipmap: u32 = limits::MIPMAP, MaxTexture1DMipmappedWidth 77;
    maxTexture2D: [u32; 2] = limits::TEXTURE_2D, MaxTexture2DWidth 22, MaxTexture2DHeight 23;
    maxTexture2DMipmap: [u32; 2] = [limits::MIPMAP; 2],
        MaxTexture2DMipmappedWidth 73, MaxTexture2DMipmappedHeight 74;
    maxTexture2DLinear: [u32; 3] = limits::PITCHED_TEXTURE,
        MaxTexture2DLinearWidth 70, MaxTexture2DLinearHeight 71, MaxTexture2DLinearPitch 72;
    maxTexture2DGather: [u32; 2] = limits::GATHER_TEXTURE,
        MaxTexture2DGatherWidth 45, MaxTexture2DGatherHeight 46;
    maxTexture3D: [u32; 3] = limits::TEXTURE_3D,
        MaxTexture3DWidth 24, MaxTexture3DHeight 25, MaxTexture3DDepth 26;
    maxTexture3DAlt: [u32; 3] = limits::DEEP_TEXTURE_3D,
        MaxTexture3DWidthAlt 47, MaxTexture3DHeightAlt 48, MaxTexture3DDepthAlt 49;
    maxTextureCubemap: u32 = limits::CUBEMAP, MaxTextureCubemapWidth 52;
    maxTexture1DLayered: [u32; 2] = [32768, 2048],
        MaxTexture1DLayeredWidth 42, MaxTexture1DLayeredLayers 43;
    maxTexture2DLayered: [u32; 3] = limits::LAYERED_TEXTURE,
        MaxTexture2DLayeredWidth 27, MaxTexture2DLayeredHeight 28, MaxTexture2DLayeredLayers 29;
    maxTextureCubemapLayered: [u32; 2] = limits::LAYERED_CUBEMAP,
        MaxTextureCubemapLayeredWidth 53, MaxTextureCubemapLayeredLayers 54;
    maxSurface1D: u32 = limits::SURFACE_1D, MaxSurface1DWidth 55;
    maxSurface2D: [u32; 2] = [131072, 65536], MaxSurface2DWidth 56, MaxSurface2DHeight 57;
    maxSurface3D: [u32; 3] = [16384; 3],
        MaxSurface3DWidth 58, MaxSurface3DHeight 59, MaxSurface3DDepth 60;
    maxSurface1DLayered: [u32; 2] = [32768, 2048],
        MaxSurface1DLayeredWidth 61, MaxSurface1DLayeredLayers 62;
    maxSurface2DLayered: [u32; 3] = [32768, 32768, 2048],
        MaxSurface2DLayeredWidth 63, MaxSurface2DLayeredHeight 64, MaxSurface2DLayeredLayers 65;
    maxSurfaceCubemap: u32 = 32768, MaxSurfaceCubemapWidth 66;
    maxSurfaceCubemapLayered: [u32; 2] = [32768, 2046],
        MaxSurfaceCubemapLayeredWidth 67, MaxSurfaceCubemapLayeredLayers 68;
    surfaceAlignment: u64 = 512, SurfaceAlignment 30;
    concurrentKernels: u32 = 1, ConcurrentKernels 31;
    ECCEnabled: u32 = 0, EccEnabled 32;
    pciBusID: u32 = 0, PciBusId 33;
    pciDeviceID: u32 = 0, PciDeviceId 34;
    pciDomainID: u32 = 0, PciDomainId 50;
    tccDriver: u32 = 0, TccDriver 35;
    asyncEngineCount: u32 = 2, AsyncEngineCount 40;
    unifiedAddressing: u32 = 1, UnifiedAddressing 41;
    memoryBusWidth: u32 = 128, GlobalMemoryBusWidth 37;
    l2CacheSize: u32 = 1 << 20, L2CacheSize 38;
    persistingL2CacheMaxSize: u32 = 0, MaxPersistingL2CacheSize 108;
    maxThreadsPerMultiProcessor: u32 = limits::THREADS_PER_MULTIPROCESSOR, MaxThreadsPerMultiProcessor 39;
    streamPrioritiesSupported: u32 = 1, StreamPrioritiesSupported 78;
    globalL1CacheSupported: u32 = 1, GlobalL1CacheSupported 79;
    localL1CacheSupported: u32 = 1, LocalL1CacheSupported 80;
    sharedMemPerMultiprocessor: u64 = limits::SHARED_PER_MULTIPROCESSOR, MaxSharedMemoryPerMultiprocessor 81;
    regsPerMultiprocessor: u32 = limits::REGISTERS_PER_MULTIPROCESSOR, MaxRegistersPerMultiprocessor 82;
    managedMemory: u32 = 1, ManagedMemory 83;
    isMultiGpuBoard: u32 = 0, IsMultiGpuBoard 84;
    multiGpuBoardGroupID: u32 = 0, MultiGpuBoardGroupID 85;
    hostNativeAtomicSupported: u32 = 1, HostNativeAtomicSupported 86;
    pageableMemoryAccess: u32 = 0, PageableMemoryAccess 88;
    concurrentManagedAccess: u32 = 1, ConcurrentManagedAccess 89;
    computePreemptionSupported: u32 = 1, ComputePreemptionSupported 90;
    canUseHostPointerForRegisteredMem: u32 = 1, CanUseHostPointerForRegisteredMem 91;
    cooperativeLaunch: u32 = 1, CooperativeLaunch 95;
    sharedMemPerBlockOptin: u64 = limits::SHARED_PER_BLOCK_OPT_IN, MaxSharedMemoryPerBlockOptin 97;
    pageableMemoryAccessUsesHostPageTables: u32 = 0, PageableMemoryAccessUsesHostPageTables 100;
    directManagedMemAccessFromHost: u32 = 0, DirectManagedMemAccessFromHost 101;
    maxBlocksPerMultiProcessor: u32 = limits::BLOCKS_PER_MULTIPROCESSOR, MaxBlocksPerMultiprocessor 106;
    accessPolicyMaxWindowSize: u32 = 0, MaxAccessPolicyWindowSize 109;
    reservedSharedMemPerBlock: u64 = limits::SHARED_RESERVED_PER_BLOCK, ReservedSharedMemoryPerBlock 111;
    hostRegisterSupported: u32 = 1, HostRegisterSupported 99;
    sparseCudaArraySupported: u32 = 0, SparseCudaArraySupported 112;
    hostRegisterReadOnlySupported: u32 = 0, HostRegisterReadOnlySupported 113;
    timelineSemaphoreInteropSupported: u32 = 0, TimelineSemaphoreInteropSupported 114;
    memoryPoolsSupported: u32 = 1, MemoryPoolsSupported 115;
    gpuDirectRDMASupported: u32 = 0, GPUDirectRDMASupported 116;
    gpuDirectRDMAFlushWritesOptions: u32 = 0, GPUDirectRDMAFlushWritesOptions 117;
    gpuDirectRDMAWritesOrdering: u32 = 0, GPUDirectRDMAWritesOrdering 118;
    memoryPoolSupportedHandleTypes: u32 = 0, MemoryPoolSupportedHandleTypes 119;
    deferredMappingCudaArraySupported: u32 = 0, DeferredMappingCudaArraySupported 121;
    ipcEventSupported: u32 = 1, IpcEventSupport 125;
    clusterLaunch: u32 = 1, ClusterLaunch 120;
    unifiedFunctionPointers: u32 = 0;
    deviceNumaConfig: u32 = 0, NumaConfig 130;
    deviceNumaId: u32 = 0, NumaId 131;
    mpsEnabled: u32 = 0, MpsEnabled 133;
    hostNumaId: u32 = 0, HostNumaId 134;
    gpuPciDeviceID: u32 = 0, GpuPciDeviceId 139;
    gpuPciSubsystemID: u32 = 0, GpuPciSubsystemId 140;
    hostNumaMultinodeIpcSupported: u32 = 0, HostNumaMultinodeIpcSupported 143;
    reserved: [u32; 56] = [0; 56];
    --
    ClockRate 13 = 1_000_000;
    GpuOverlap 15 = 1;
    KernelExecTimeout 17 = 0;
    ComputeMode 20 = 0;
    MemoryClockRate 36 = 1_600_000;
    MaxTexture1DLinearWidth 69 = limits::LINEAR_TEXTURE_WIDTH;
    SingleToDoublePrecisionPerfRatio 87 = 2;
    CanFlushRemoteWrites 98 = 0;
    MemSyncDomainCount 126 = 1;
    D3D12CigSupported 135 = 0;
    VulkanCigSupported 138 = 0;
    HostNumaMemoryPoolsSupported 142 = 1;
    HostMemoryPoolsSupported 144 = 1;
    OnlyPartialHostNativeAtomicSupported 147 = 0;
}
