// The sums of a product are used, and its operand is overwritten, before the wait.
// FLAGS: -gencode arch=compute_90a,code=sm_90a
#include "../../run/Inputs/hopper.h"
#include "../Inputs/buffers.h"

#define MULTIPLY(d, matrix)                                                                        \
    asm volatile("wgmma.mma_async.sync.aligned.m64n8k8.f32.tf32.tf32 {%0, %1, %2, %3}, %4, %4, 1," \
                 " 1, 1;"                                                                          \
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])                                  \
                 : "l"(describe(matrix, 128, 256)))

enum Mistake { none, early_use, early_reuse };

template <Mistake mistake> __global__ void square(float *out) {
    __shared__ alignas(128) float4 matrix[128];
    matrix[threadIdx.x] = {1, 2, 3, 4};
    FENCE_PROXIES();
    __syncthreads();
    float sums[4] = {};
    FENCE_PRODUCTS();
    MULTIPLY(sums, matrix);
    if (mistake == early_use) out[threadIdx.x] = sums[0]; // FAULT: warpgroup product
    if (mistake == early_reuse) __syncthreads();
    if (mistake == early_reuse) matrix[threadIdx.x].x = 0; // FAULT: may still be reading
    AWAIT_PRODUCTS();
    asm volatile("" : "+f"(sums[1]));
    out[128 + threadIdx.x] = sums[1];
}

int main() {
    for (auto kernel : {square<none>, square<early_use>, square<early_reuse>}) {
        kernel<<<1, 128>>>(zeroed<float>(256));
    }
    cudaDeviceSynchronize();
}
