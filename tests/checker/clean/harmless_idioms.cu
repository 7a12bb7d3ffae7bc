// Accesses that look like faults, and that every GPU program has.
#include "../Inputs/buffers.h"

__global__ void same_value(int *found, char *bytes) {
    *found = 1;
    bytes[threadIdx.x * gridDim.x + blockIdx.x] = threadIdx.x;
}

__global__ void multiply(unsigned *product) {
    unsigned old = *product, assumed;
    do {
        assumed = old;
        old = atomicCAS(product, assumed, assumed * 3 + 1);
    } while (old != assumed);
}

__global__ void early_return(int *out, int n) {
    __shared__ int tile[64];
    int t = threadIdx.x;
    if (t >= n) {
        out[t] = 0;
        return;
    }
    tile[t] = t;
    __syncthreads();
    out[t] = tile[n - 1 - t];
}

__global__ void shrinking(int *out) {
    int t = threadIdx.x;
    for (int half = blockDim.x; half > 0; half /= 2) {
        if (t >= half) return;
        __syncthreads();
        out[t] += half;
    }
}

__global__ void three_of_four(const float *in, float *out) {
    const float *aligned = static_cast<const float *>(__builtin_assume_aligned(in, 16));
    *out = __ldg(aligned) + __ldg(aligned + 1) + __ldg(aligned + 2);
}

int main() {
    same_value<<<8, 64>>>(zeroed(1), unwritten<char>(512));
    multiply<<<8, 64>>>(zeroed<unsigned>(1));
    early_return<<<1, 64>>>(unwritten(64), 40);
    shrinking<<<1, 64>>>(zeroed(64));
    three_of_four<<<1, 1>>>(zeroed<float>(3), zeroed<float>(1));
    cudaDeviceSynchronize();
}
