//! Allocations, copies and pools.

use super::{Address, Handle};

declare! {
    constants {
        cudaMemcpyHostToHost: u32 = 0;
        cudaMemcpyHostToDevice: u32 = 1;
        cudaMemcpyDeviceToHost: u32 = 2;
        cudaMemcpyDeviceToDevice: u32 = 3;
        cudaMemcpyDefault: u32 = 4;

        cudaMemcpySrcAccessOrderStream: u32 = 1;
        cudaMemcpySrcAccessOrderDuringApiCall: u32 = 2;
        cudaMemcpySrcAccessOrderAny: u32 = 3;
        cudaMemcpyFlagPreferOverlapWithCompute: u32 = 1;
        cudaMemcpyOperandTypePointer: u32 = 1;
        cudaMemcpyOperandTypeArray: u32 = 2;
        cudaMemoryTypeUnregistered: u32 = 0;
        cudaMemoryTypeHost: u32 = 1;
        cudaMemoryTypeDevice: u32 = 2;
        cudaMemoryTypeManaged: u32 = 3;

        cudaHostAllocPortable: u32 = 1;
        cudaHostAllocMapped: u32 = 2;
        cudaHostAllocWriteCombined: u32 = 4;
        cudaHostRegisterIoMemory: u32 = 4;
        cudaHostRegisterReadOnly: u32 = 8;

        cudaMemAttachGlobal: u32 = 1;
        cudaMemAttachHost: u32 = 2;
        cudaMemAttachSingle: u32 = 4;

        cudaIpcMemLazyEnablePeerAccess: u32 = 1;
        cudaCpuDeviceId: i32 = -1;
        cudaInvalidDeviceId: i32 = -2;

        cudaMemAdviseSetReadMostly: u32 = 1;
        cudaMemAdviseUnsetReadMostly: u32 = 2;
        cudaMemAdviseSetPreferredLocation: u32 = 3;
        cudaMemAdviseUnsetPreferredLocation: u32 = 4;
        cudaMemAdviseSetAccessedBy: u32 = 5;
        cudaMemAdviseUnsetAccessedBy: u32 = 6;

        cudaMemRangeAttributeReadMostly: u32 = 1;
        cudaMemRangeAttributePreferredLocation: u32 = 2;
        cudaMemRangeAttributeAccessedBy: u32 = 3;
        cudaMemRangeAttributeLastPrefetchLocation: u32 = 4;
        cudaMemRangeAttributePreferredLocationType: u32 = 5;
        cudaMemRangeAttributePreferredLocationId: u32 = 6;
        cudaMemRangeAttributeLastPrefetchLocationType: u32 = 7;
        cudaMemRangeAttributeLastPrefetchLocationId: u32 = 8;

        cudaMemLocationTypeInvalid: u32 = 0;
        cudaMemLocationTypeDevice: u32 = 1;
        cudaMemLocationTypeHost: u32 = 2;
        cudaMemLocationTypeHostNuma: u32 = 3;
        cudaMemLocationTypeHostNumaCurrent: u32 = 4;

        cudaMemAllocationTypePinned: u32 = 1;
        cudaMemAllocationTypeManaged: u32 = 2;
        cudaMemAccessFlagsProtNone: u32 = 0;
        cudaMemAccessFlagsProtReadWrite: u32 = 3;

        cudaMemPoolReuseFollowEventDependencies: u32 = 1;
        cudaMemPoolReuseAllowInternalDependencies: u32 = 3;
        cudaMemPoolAttrReleaseThreshold: u32 = 4;
        cudaMemPoolAttrReservedMemCurrent: u32 = 5;
        cudaMemPoolAttrReservedMemHigh: u32 = 6;
        cudaMemPoolAttrUsedMemCurrent: u32 = 7;
        cudaMemPoolAttrUsedMemHigh: u32 = 8;
    }

    struct cudaPitchedPtr {
        ptr: Address,
        pitch: u64,
        xsize: u64,
        ysize: u64,
    }

    struct cudaExtent {
        width: u64,
        height: u64,
        depth: u64,
    }

    struct cudaPos {
        x: u64,
        y: u64,
        z: u64,
    }

    struct cudaMemcpy3DParms {
        srcArray: Handle,
        srcPos: cudaPos,
        srcPtr: cudaPitchedPtr,
        dstArray: Handle,
        dstPos: cudaPos,
        dstPtr: cudaPitchedPtr,
        extent: cudaExtent,
        kind: u32,
    }

    struct cudaMemcpy3DPeerParms {
        srcArray: Handle,
        srcPos: cudaPos,
        srcPtr: cudaPitchedPtr,
        srcDevice: i32,
        dstArray: Handle,
        dstPos: cudaPos,
        dstPtr: cudaPitchedPtr,
        dstDevice: i32,
        extent: cudaExtent,
    }

    struct cudaMemcpyAttributes {
        srcAccessOrder: u32,
        srcLocHint: cudaMemLocation,
        dstLocHint: cudaMemLocation,
        flags: u32,
    }

    struct cudaMemcpy3DOperand {
        r#type: u32,
        op: [u64; 4],
    }

    struct cudaMemcpy3DBatchOp {
        src: cudaMemcpy3DOperand,
        dst: cudaMemcpy3DOperand,
        extent: cudaExtent,
        srcAccessOrder: u32,
        flags: u32,
    }

    struct cudaMemsetParams {
        dst: Address,
        pitch: u64,
        value: u32,
        elementSize: u32,
        width: u64,
        height: u64,
    }

    struct cudaPointerAttributes {
        r#type: u32,
        device: i32,
        devicePointer: Address,
        hostPointer: Address,
        reserved: [i64; 8],
    }

    struct cudaIpcMemHandle_t {
        reserved: [u8; 64],
    }

    struct cudaIpcEventHandle_t {
        reserved: [u8; 64],
    }

    struct cudaMemLocation {
        r#type: u32,
        id: i32,
    }

    struct cudaMemAccessDesc {
        location: cudaMemLocation,
        flags: u32,
    }

    struct cudaMemPoolProps {
        allocType: u32,
        handleTypes: u32,
        location: cudaMemLocation,
        win32SecurityAttributes: Address,
        maxSize: u64,
        usage: u16,
        reserved: [u8; 54],
    }
}

impl From<cudaExtent> for [u64; 3] {
    fn from(extent: cudaExtent) -> Self {
        [extent.width, extent.height, extent.depth]
    }
}

impl From<[u64; 3]> for cudaExtent {
    fn from([width, height, depth]: [u64; 3]) -> Self {
        Self { width, height, depth }
    }
}
