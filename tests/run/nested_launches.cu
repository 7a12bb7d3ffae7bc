// Kernels that launch kernels: their arguments, their streams and events, and their errors.
// FLAGS: -rdc=true
#include "Inputs/expect.h"

struct Mixed {
    char tag;
    double weight;
    short counts[5];
};

template <class T> __global__ void receive(char first, T value, int *seen) {
    extern __shared__ int scratch[];
    scratch[threadIdx.y * blockDim.x + threadIdx.x] = first + value.counts[4];
    EXPECT(value.weight, 2.5);
    __syncthreads();
    atomicAdd(seen, scratch[5]);
}

__global__ void send(int *seen) {
    receive<<<2, dim3(3, 2), 6 * sizeof(int)>>>(threadIdx.x, Mixed{1, 2.5, {0, 0, 0, 0, 10}}, seen);
    EXPECT(cudaGetLastError(), cudaSuccess);
}

__global__ void count_leaves(int depth, int *leaves) {
    if (depth == 0)
        atomicAdd(leaves, 1);
    else
        count_leaves<<<1, 2, 0, cudaStreamFireAndForget>>>(depth - 1, leaves);
}

// The order of the calls shows in the digits.
__global__ void append(int *number, int digit) { *number = *number * 10 + digit; }

__global__ void append_later(int *number, int digit) { append<<<1, 1>>>(number, digit); }

__global__ void in_order(int *number, int *copy) {
    append<<<1, 1, 0, cudaStreamTailLaunch>>>(number, 5);
    append_later<<<1, 1, 0, cudaStreamTailLaunch>>>(number, 6);
    append<<<1, 1, 0, cudaStreamTailLaunch>>>(number, 7);
    cudaStream_t first, second;
    cudaEvent_t event;
    EXPECT(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking), cudaSuccess);
    EXPECT(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking), cudaSuccess);
    EXPECT(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), cudaSuccess);
    *number = 1;
    append_later<<<1, 1, 0, first>>>(number, 2);
    append<<<1, 1, 0, first>>>(number, 3);
    EXPECT(cudaEventRecord(event, first), cudaSuccess);
    EXPECT(cudaStreamWaitEvent(second, event, 0), cudaSuccess);
    append<<<1, 1, 0, second>>>(number, 4);
    EXPECT(cudaMemsetAsync(copy, 1, 2 * sizeof(int), second), cudaSuccess);
    EXPECT(cudaMemcpyAsync(copy, number, sizeof(int), cudaMemcpyDeviceToDevice, second),
           cudaSuccess);
    EXPECT(cudaEventDestroy(event), cudaSuccess);
    EXPECT(cudaStreamDestroy(first), cudaSuccess);
    EXPECT(cudaStreamDestroy(second), cudaSuccess);
}

// Each thread has its own last error.
__global__ void refused(int *leaves) {
    if (threadIdx.x == 1) count_leaves<<<1, 2048>>>(0, leaves);
    __syncthreads();
    EXPECT(cudaPeekAtLastError() != cudaSuccess, threadIdx.x == 1);
    EXPECT(cudaGetLastError() != cudaSuccess, threadIdx.x == 1);
    EXPECT(cudaGetLastError(), cudaSuccess);
    int device = -1, lanes = 0;
    cudaGetDevice(&device);
    cudaDeviceGetAttribute(&lanes, cudaDevAttrWarpSize, device);
    EXPECT(lanes, 32);
}

int main() {
    int *results = managed<int>(5);
    for (int i = 0; i < 5; i++) results[i] = 0;
    send<<<1, 3>>>(results);
    count_leaves<<<1, 1>>>(6, results + 1);
    refused<<<1, 4>>>(results + 1);
    in_order<<<1, 1>>>(results + 2, results + 3);
    append<<<1, 1>>>(results + 2, 8);
    wait_for_kernels();
    EXPECT(results[0], 12 * (10 + 11 + 12));
    EXPECT(results[1], 64);
    EXPECT(results[2], 12345678);
    EXPECT(results[3], 1234);
    EXPECT(results[4], 0x01010101);
    return finish();
}
