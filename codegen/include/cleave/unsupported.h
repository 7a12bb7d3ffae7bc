// What nvcc offers and cleavecc does not. Declaring it lets the error say so.
#pragma once

#define CLEAVE_UNSUPPORTED(name, feature)                                                          \
    void name(...) __attribute__((unavailable("cleavecc does not support " feature)))

CLEAVE_UNSUPPORTED(cudaGetCurrentGraphExec, "controlling graphs from device code");
CLEAVE_UNSUPPORTED(cudaGraphKernelNodeSetEnabled, "controlling graphs from device code");
CLEAVE_UNSUPPORTED(cudaGraphKernelNodeSetGridDim, "controlling graphs from device code");
CLEAVE_UNSUPPORTED(cudaGraphKernelNodeSetParam, "controlling graphs from device code");
CLEAVE_UNSUPPORTED(cudaGraphKernelNodeUpdatesApply, "controlling graphs from device code");

CLEAVE_UNSUPPORTED(__nv_aligned_device_malloc, "aligned allocation in device code");
