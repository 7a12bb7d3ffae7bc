// A block is refused if its threads need more registers than a multiprocessor has.
// FLAGS: -arch=sm_90
// PROBES: the launch with 1,024 threads
#include "Inputs/expect.h"

__device__ void keep_many_values(volatile float *data) {
    float values[100];
#pragma unroll
    for (float &value : values) value = *data;
#pragma unroll
    for (int i = 99; i >= 0; i--) *data = values[i];
}

__global__ void hungry(float *data) { keep_many_values(data + threadIdx.x); }
__global__ void __launch_bounds__(1024) frugal(float *data) {
    keep_many_values(data + threadIdx.x);
}

int main() {
    float *data = managed<float>(1024);
    cudaFuncAttributes attributes;
    CHECK(cudaFuncGetAttributes(&attributes, hungry));
    EXPECT(attributes.numRegs > 100 && attributes.numRegs <= 128, true);
    EXPECT(attributes.maxThreadsPerBlock, 512);
    int blocks = 0;
    CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, hungry, 128, 0));
    EXPECT(blocks, 4);
    hungry<<<1, 1024>>>(data);
    EXPECT(cudaGetLastError(), cudaErrorLaunchOutOfResources);
    hungry<<<1, 512>>>(data);
    frugal<<<1, 1024>>>(data);
    return finish();
}
