// Device queries, limits, function attributes, occupancy and cooperative launches.
// PROBES: what the runtime refuses
#include "../Inputs/host_checks.h"
#include <cooperative_groups.h>
#include <cstring>

__global__ void __launch_bounds__(256) bounded(char, double *out) {
    __shared__ volatile double tile[128];
    tile[threadIdx.x % 128] = 1;
    *out = tile[0];
}

__global__ void reverse(int *out, int count) {
    extern __shared__ int staged[];
    staged[count - 1] = 42;
    *out = staged[count - 1];
}

__global__ void allocate(int *got, size_t size) {
    void *volatile memory = malloc(size);
    *got = memory != nullptr;
    free(memory);
}

// Each round, every block takes its neighbour's value.
__global__ void rotate(int *values, int rounds) {
    auto grid = cooperative_groups::this_grid();
    for (int round = 0; round < rounds; round++) {
        int next = values[(blockIdx.x + 1) % gridDim.x];
        grid.sync();
        if (threadIdx.x == 0) values[blockIdx.x] = next;
        grid.sync();
    }
}

static int attribute(cudaDeviceAttr which) {
    int value;
    OK(cudaDeviceGetAttribute(&value, which, 0));
    return value;
}

int main() {
    int count, *result = on_device<int>();
    cudaDeviceProp device;
    OK(cudaGetDeviceCount(&count));
    OK(cudaGetDeviceProperties(&device, 0));
    RETURNS(cudaSetDevice(count), cudaErrorInvalidDevice);
    RETURNS(cudaDeviceGetAttribute(&count, cudaDeviceAttr(9999), 0), cudaErrorInvalidValue);
    REQUIRE(device.warpSize == 32 && device.maxGridSize[1] == 65535);
    REQUIRE(attribute(cudaDevAttrMaxBlockDimZ) == device.maxThreadsDim[2]);
    REQUIRE(attribute(cudaDevAttrMultiProcessorCount) == device.multiProcessorCount);
    REQUIRE(attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) ==
            int(device.sharedMemPerBlockOptin));
    REQUIRE(!strcmp(cudaGetErrorName(cudaErrorNotReady), "cudaErrorNotReady"));
    REQUIRE(!strcmp(cudaGetErrorString(cudaErrorMemoryAllocation), "out of memory"));

    OK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 32 << 20));
    allocate<<<1, 1>>>(result, 16 << 20);
    REQUIRE(read_back(result) == 1);
    allocate<<<1, 1>>>(result, 64 << 20);
    REQUIRE(read_back(result) == 0);

    cudaFuncAttributes function;
    size_t offset, size;
    OK(cudaFuncGetAttributes(&function, bounded));
    REQUIRE(function.maxThreadsPerBlock == 256 && function.sharedSizeBytes == 1024);
    OK(cudaFuncGetParamInfo((void *)bounded, 1, &offset, &size));
    REQUIRE(offset == 8 && size == 8);
    bounded<<<1, 257>>>(0, nullptr);
    REQUIRE(cudaGetLastError() != cudaSuccess);

    // More than 48 KiB of shared memory has to be asked for.
    const int large = 60 << 10;
    reverse<<<1, 1, large>>>(result, large / 4);
    RETURNS(cudaGetLastError(), cudaErrorInvalidValue);
    OK(cudaFuncSetAttribute(reverse, cudaFuncAttributeMaxDynamicSharedMemorySize, large));
    reverse<<<1, 1, large>>>(result, large / 4);
    REQUIRE(read_back(result) == 42);
    RETURNS(cudaFuncSetAttribute(reverse, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 20),
            cudaErrorInvalidValue);

    int blocks, grid, threads;
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, reverse, 32, large));
    REQUIRE(blocks ==
            int(device.sharedMemPerMultiprocessor / (large + device.reservedSharedMemPerBlock)));
    OK(cudaOccupancyMaxPotentialBlockSize(&grid, &threads, bounded));
    REQUIRE(threads == 256 &&
            grid * threads == device.multiProcessorCount * device.maxThreadsPerMultiProcessor);

    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, rotate, 128, 0));
    blocks *= device.multiProcessorCount;
    int *values = mapped<int>(blocks), rounds = 5;
    for (int i = 0; i < blocks; i++) values[i] = i;
    void *arguments[] = {&values, &rounds};
    RETURNS(cudaLaunchCooperativeKernel(rotate, blocks + 1, 128, arguments),
            cudaErrorCooperativeLaunchTooLarge);
    OK(cudaLaunchCooperativeKernel(rotate, blocks, 128, arguments));
    cudaLaunchAttribute cooperative = {cudaLaunchAttributeCooperative};
    cooperative.val.cooperative = 1;
    cudaLaunchConfig_t launch = {dim3(blocks), dim3(128), 0, 0, &cooperative, 1};
    OK(cudaLaunchKernelEx(&launch, rotate, values, 2));
    wait_for_device();
    for (int i = 0; i < blocks; i++) REQUIRE(values[i] == (i + 7) % blocks);
    puts("ok");
}
