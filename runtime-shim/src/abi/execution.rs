//! Devices, streams, events, kernels and launches.

use super::{Address, Handle, In, Status};

pub type cudaHostFn_t = extern "C" fn(Address);
pub type cudaStreamCallback_t = extern "C" fn(Handle, Status, Address);
/// One pointer for each of a kernel's parameters.
pub type Arguments = In<In<u8>>;

declare! {
    constants {
        cudaDeviceMask: u32 = 255;
        cudaDeviceScheduleMask: u32 = 7;
        cudaDeviceMapHost: u32 = 8;

        cudaDeviceSyncMemops: u32 = 0x80;
        cudaInitDeviceFlagsAreValid: u32 = 1;

        cudaLimitStackSize: u32 = 0;
        cudaLimitPrintfFifoSize: u32 = 1;
        cudaLimitMallocHeapSize: u32 = 2;
        cudaLimitDevRuntimePendingLaunchCount: u32 = 4;
        cudaLimitMaxL2FetchGranularity: u32 = 5;
        cudaLimitPersistingL2CacheSize: u32 = 6;

        cudaStreamLegacy: Handle = 1;
        cudaStreamPerThread: Handle = 2;

        cudaStreamNonBlocking: u32 = 1;

        cudaEventBlockingSync: u32 = 1;
        cudaEventDisableTiming: u32 = 2;
        cudaEventInterprocess: u32 = 4;
        cudaEventRecordExternal: u32 = 1;
        cudaEventWaitExternal: u32 = 1;

        cudaFuncAttributeMaxDynamicSharedMemorySize: u32 = 8;
        cudaFuncAttributePreferredSharedMemoryCarveout: u32 = 9;
        cudaFuncAttributeRequiredClusterWidth: u32 = 11;
        cudaFuncAttributeRequiredClusterDepth: u32 = 13;
        cudaFuncAttributeNonPortableClusterSizeAllowed: u32 = 14;
        cudaFuncAttributeClusterSchedulingPolicyPreference: u32 = 15;

        cudaClusterSchedulingPolicyLoadBalancing: u32 = 2;
        cudaFuncCachePreferEqual: u32 = 3;
        cudaSharedMemBankSizeFourByte: u32 = 1;
        cudaSharedMemBankSizeEightByte: u32 = 2;
        cudaOccupancyDisableCachingOverride: u32 = 1;

        cudaLaunchAttributeIgnore: u32 = 0;
        cudaLaunchAttributeAccessPolicyWindow: u32 = 1;
        cudaLaunchAttributeCooperative: u32 = 2;
        cudaLaunchAttributeSynchronizationPolicy: u32 = 3;
        cudaLaunchAttributeClusterDimension: u32 = 4;
        cudaLaunchAttributeClusterSchedulingPolicyPreference: u32 = 5;
        cudaLaunchAttributeProgrammaticStreamSerialization: u32 = 6;
        cudaLaunchAttributeProgrammaticEvent: u32 = 7;
        cudaLaunchAttributePriority: u32 = 8;
        cudaLaunchAttributeMemSyncDomainMap: u32 = 9;
        cudaLaunchAttributeMemSyncDomain: u32 = 10;
        cudaLaunchAttributePreferredClusterDimension: u32 = 11;
        cudaLaunchAttributeLaunchCompletionEvent: u32 = 12;
        cudaLaunchAttributeDeviceUpdatableKernelNode: u32 = 13;
        cudaLaunchAttributePreferredSharedMemoryCarveout: u32 = 14;
        cudaLaunchAttributeNvlinkUtilCentricScheduling: u32 = 16;
    }

    struct dim3 {
        x: u32,
        y: u32,
        z: u32,
    }

    struct cudaFuncAttributes {
        sharedSizeBytes: u64,
        constSizeBytes: u64,
        localSizeBytes: u64,
        maxThreadsPerBlock: u32,
        numRegs: u32,
        ptxVersion: u32,
        binaryVersion: u32,
        cacheModeCA: i32,
        maxDynamicSharedSizeBytes: u32,
        preferredShmemCarveout: i32,
        clusterDimMustBeSet: i32,
        requiredClusterWidth: u32,
        requiredClusterHeight: u32,
        requiredClusterDepth: u32,
        clusterSchedulingPolicyPreference: i32,
        nonPortableClusterSizeAllowed: i32,
        reserved: [i32; 16],
    }

    struct cudaLaunchAttribute {
        id: u32,
        val: cudaLaunchAttributeValue,
    }

    struct cudaLaunchConfig_t {
        gridDim: dim3,
        blockDim: dim3,
        dynamicSmemBytes: u64,
        stream: Handle,
        attrs: In<cudaLaunchAttribute>,
        numAttrs: u32,
    }
}

/// A union whose members that matter here are all one to three integers, or start with a handle.
#[derive(Clone, Copy, Default)]
#[repr(C, align(8))]
pub struct cudaLaunchAttributeValue(pub [u32; 16]);

impl From<dim3> for [u32; 3] {
    fn from(size: dim3) -> Self {
        [size.x, size.y, size.z]
    }
}

impl From<[u32; 3]> for dim3 {
    fn from([x, y, z]: [u32; 3]) -> Self {
        Self { x, y, z }
    }
}

impl cudaLaunchAttributeValue {
    pub fn integer(self) -> i32 {
        self.0[0] as i32
    }

    pub fn triple(self) -> [u32; 3] {
        [self.0[0], self.0[1], self.0[2]]
    }

    pub fn handle(self) -> Handle {
        Handle::from(self.0[1]) << 32 | Handle::from(self.0[0])
    }
}

impl From<i32> for cudaLaunchAttributeValue {
    fn from(integer: i32) -> Self {
        let mut value = Self::default();
        value.0[0] = integer as u32;
        value
    }
}
