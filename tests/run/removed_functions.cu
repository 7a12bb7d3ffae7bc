// Runtime functions that CUDA 13 removed still do their work.
// FLAGS: -Wno-deprecated-declarations
#include "Inputs/expect.h"

__global__ void answer(int *out) { *out = 42; }

int main() {
    const size_t heap_bytes = 16 << 20;
    size_t limit = 0;
    CHECK(cudaThreadExit());
    CHECK(cudaThreadSetLimit(cudaLimitMallocHeapSize, heap_bytes));
    CHECK(cudaThreadGetLimit(&limit, cudaLimitMallocHeapSize));
    EXPECT(limit, heap_bytes);

    cudaFuncCache preference = cudaFuncCachePreferNone;
    CHECK(cudaThreadSetCacheConfig(cudaFuncCachePreferL1));
    CHECK(cudaThreadGetCacheConfig(&preference));
    EXPECT(preference, cudaFuncCachePreferL1);

    int *out = managed<int>(1);
    CHECK(cudaMemAdvise(out, sizeof *out, cudaMemAdviseSetPreferredLocation, 0));
    CHECK(cudaMemPrefetchAsync(out, sizeof *out, 0));
    answer<<<1, 1>>>(out);
    CHECK(cudaMemPrefetchAsync(out, sizeof *out, cudaCpuDeviceId, 0));
    CHECK(cudaThreadSynchronize());
    EXPECT(*out, 42);
    return finish();
}
