// A fault ends its launch, also while other threads wait, and stays until a reset.
// CPU-ONLY: a GPU may let a kernel reach pageable host memory
// UNCHECKED: it makes the faults that the checker reports.
#include "../Inputs/host_checks.h"
#include <initializer_list>

__device__ int initialised = 7;
__device__ volatile int never;

// One thread faults; the rest of its block waits at a barrier, and the other blocks spin.
__global__ void store_while_others_wait(int *address) {
    if (blockIdx.x != 5)
        while (!never) {
        }
    if (threadIdx.x == 100) *address = 1;
    __syncthreads();
}

__device__ __noinline__ int descend(int depth) {
    volatile int frame[64];
    frame[depth % 64] = depth;
    return depth == 0 ? 0 : descend(depth - 1) + frame[depth % 64] - depth + 1;
}

__global__ void recurse(int *result, int depth) { *result = descend(depth); }

static void expect_fault(cudaError_t fault) {
    // The launch itself succeeded: a fault shows only once the host has waited.
    OK(cudaGetLastError());
    RETURNS(cudaDeviceSynchronize(), fault);
    void *memory;
    RETURNS(cudaMalloc(&memory, 4), fault);
    RETURNS(cudaGetLastError(), fault);
    int count;
    OK(cudaGetDeviceCount(&count));
    OK(cudaDeviceReset());
    wait_for_device();
}

int main() {
    int on_host = 0;
    for (int *wild : {(int *)nullptr, &on_host, (int *)-4096}) {
        store_while_others_wait<<<1000000, 256>>>(wild);
        expect_fault(cudaErrorIllegalAddress);
    }
    REQUIRE(on_host == 0);

    store_while_others_wait<<<8, 256>>>(on_device<int>() + (1 << 28));
    expect_fault(cudaErrorIllegalAddress);
    store_while_others_wait<<<8, 256>>>((int *)(on_device<char>(8) + 2));
    expect_fault(cudaErrorMisalignedAddress);

    recurse<<<1, 1>>>(on_device<int>(), 400);
    expect_fault(cudaErrorHardwareStackError);
    OK(cudaDeviceSetLimit(cudaLimitStackSize, 200 << 10));
    int *depth = on_device<int>();
    recurse<<<1, 1>>>(depth, 400);
    REQUIRE(read_back(depth) == 400);

    // After a fault a host function is skipped, but a stream callback is told.
    int value = 8;
    OK(cudaMemcpyToSymbol(initialised, &value, sizeof value));
    cudaError_t told = cudaSuccess;
    store_while_others_wait<<<8, 256>>>(nullptr);
    OK(cudaLaunchHostFunc(0, [](void *flag) { *(int *)flag = 1; }, &on_host));
    OK(cudaStreamAddCallback(
        0, [](cudaStream_t, cudaError_t status, void *told) { *(cudaError_t *)told = status; },
        &told, 0));
    expect_fault(cudaErrorIllegalAddress);
    REQUIRE(on_host == 0 && told == cudaErrorIllegalAddress);

    // The reset freed all memory, and restored variables and limits.
    RETURNS(cudaFree(depth), cudaErrorInvalidValue);
    OK(cudaMemcpyFromSymbol(&value, initialised, sizeof value));
    size_t stack;
    OK(cudaDeviceGetLimit(&stack, cudaLimitStackSize));
    REQUIRE(value == 7 && stack == 1024);
    puts("ok");
}
