// A tile that cp.async fills is read with no wait, with too short a one, and with no barrier after it.
#include "../Inputs/buffers.h"
#include <cuda_pipeline.h>

enum Mistake { none, no_wait, one_group_left, wait_after_barrier };

template <Mistake mistake> __global__ void reverse(const int *in, int *out) {
    __shared__ int tile[64];
    int t = threadIdx.x;
    __pipeline_memcpy_async(&tile[t], &in[t], sizeof(int));
    __pipeline_commit();
    if (mistake == none) __pipeline_wait_prior(0);
    if (mistake == one_group_left) __pipeline_wait_prior(1);
    __syncthreads();
    if (mistake == wait_after_barrier) __pipeline_wait_prior(0);
    if (mistake == none) out[t] = tile[63 - t];
    if (mistake == no_wait) out[t] = tile[63 - t];            // FAULT: cp.async may still be
    if (mistake == one_group_left) out[t] = tile[t];          // FAULT: __pipeline_wait_prior
    if (mistake == wait_after_barrier) out[t] = tile[63 - t]; // FAULT
}

int main() {
    for (auto kernel :
         {reverse<none>, reverse<no_wait>, reverse<one_group_left>, reverse<wait_after_barrier>}) {
        kernel<<<1, 64>>>(zeroed(64), zeroed(64));
    }
    cudaDeviceSynchronize();
}
