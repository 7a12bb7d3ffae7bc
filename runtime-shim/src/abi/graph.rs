//! Graphs and stream capture.

use super::{
    Address, Arguments, Handle, In, cudaHostFn_t, cudaMemAccessDesc, cudaMemPoolProps,
    cudaMemcpy3DParms, dim3,
};

/// `cudaGraphEdgeData`: a byte each for the two ports and the type.
pub type EdgeData = [u8; 8];
pub const ORDINARY_EDGE: EdgeData = [0; 8];

declare! {
    constants {
        cudaStreamCaptureModeGlobal: u32 = 0;
        cudaStreamCaptureModeThreadLocal: u32 = 1;
        cudaStreamCaptureModeRelaxed: u32 = 2;

        cudaStreamCaptureStatusNone: u32 = 0;
        cudaStreamCaptureStatusActive: u32 = 1;
        cudaStreamCaptureStatusInvalidated: u32 = 2;

        cudaStreamSetCaptureDependencies: u32 = 1;

        cudaGraphNodeTypeKernel: u32 = 0;
        cudaGraphNodeTypeMemcpy: u32 = 1;
        cudaGraphNodeTypeMemset: u32 = 2;
        cudaGraphNodeTypeHost: u32 = 3;
        cudaGraphNodeTypeGraph: u32 = 4;
        cudaGraphNodeTypeEmpty: u32 = 5;
        cudaGraphNodeTypeWaitEvent: u32 = 6;
        cudaGraphNodeTypeEventRecord: u32 = 7;
        cudaGraphNodeTypeExtSemaphoreSignal: u32 = 8;
        cudaGraphNodeTypeExtSemaphoreWait: u32 = 9;
        cudaGraphNodeTypeMemAlloc: u32 = 10;
        cudaGraphNodeTypeMemFree: u32 = 11;
        cudaGraphNodeTypeConditional: u32 = 13;

        cudaGraphChildGraphOwnershipClone: u32 = 0;
        cudaGraphChildGraphOwnershipMove: u32 = 1;
        cudaGraphCondTypeIf: u32 = 0;
        cudaGraphCondTypeWhile: u32 = 1;
        cudaGraphCondTypeSwitch: u32 = 2;
        cudaGraphCondAssignDefault: u32 = 1;

        cudaGraphDependencyTypeProgrammatic: u8 = 1;
        cudaGraphKernelNodePortProgrammatic: u8 = 1;
        cudaGraphKernelNodePortLaunchCompletion: u8 = 2;

        cudaGraphExecUpdateSuccess: u32 = 0;
        cudaGraphExecUpdateError: u32 = 1;
        cudaGraphExecUpdateErrorTopologyChanged: u32 = 2;
        cudaGraphExecUpdateErrorNodeTypeChanged: u32 = 3;
        cudaGraphExecUpdateErrorParametersChanged: u32 = 5;
        cudaGraphExecUpdateErrorUnsupportedFunctionChange: u32 = 7;
        cudaGraphExecUpdateErrorAttributesChanged: u32 = 8;

        cudaGraphInstantiateFlagAutoFreeOnLaunch: u64 = 1;
        cudaGraphInstantiateFlagUpload: u64 = 2;
        cudaGraphInstantiateFlagDeviceLaunch: u64 = 4;
        cudaGraphInstantiateFlagUseNodePriority: u64 = 8;

        cudaGraphInstantiateSuccess: u32 = 0;
        cudaGraphInstantiateError: u32 = 1;
        cudaGraphInstantiateInvalidStructure: u32 = 2;
        cudaGraphInstantiateConditionalHandleUnused: u32 = 5;

        cudaGraphMemAttrUsedMemCurrent: u32 = 0;
        cudaGraphMemAttrUsedMemHigh: u32 = 1;
        cudaGraphMemAttrReservedMemCurrent: u32 = 2;
        cudaGraphMemAttrReservedMemHigh: u32 = 3;

        cudaUserObjectNoDestructorSync: u32 = 1;
        cudaGraphUserObjectMove: u32 = 1;
    }

    struct cudaKernelNodeParams {
        func: Address,
        gridDim: dim3,
        blockDim: dim3,
        sharedMemBytes: u32,
        kernelParams: Arguments,
        extra: In<Address>,
    }

    struct cudaHostNodeParams {
        r#fn: Option<cudaHostFn_t>,
        userData: Address,
    }

    struct cudaMemcpyNodeParams {
        flags: i32,
        reserved: [i32; 3],
        copyParams: cudaMemcpy3DParms,
    }

    struct cudaMemAllocNodeParams {
        poolProps: cudaMemPoolProps,
        accessDescs: In<cudaMemAccessDesc>,
        accessDescCount: usize,
        bytesize: u64,
        dptr: Address,
    }

    struct cudaChildGraphNodeParams {
        graph: Handle,
        ownership: u32,
    }

    struct cudaConditionalNodeParams {
        handle: Handle,
        r#type: u32,
        size: u32,
        phGraph_out: Address,
    }

    struct cudaGraphNodeParams {
        r#type: u32,
        reserved0: [i32; 3],
        reserved1: [i64; 29],
        reserved2: i64,
    }

    struct cudaGraphInstantiateParams {
        flags: u64,
        uploadStream: Handle,
        errNode_out: Handle,
        result_out: u32,
    }

    struct cudaGraphExecUpdateResultInfo {
        result: u32,
        errorNode: Handle,
        errorFromNode: Handle,
    }
}
