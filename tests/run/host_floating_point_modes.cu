// The host thread's rounding and trapping modes reach neither device code nor the runtime.
#include "Inputs/expect.h"
#include <cfenv>
#include <cstring>

const int threads = 1024, functions = 5;

// Each copy is loaded, and its constants folded, at its first launch.
template <int Copy> __global__ void math(float *out) {
    float x = 0.01f + threadIdx.x * 0.003f;
    float results[] = {expf(x), __sinf(x), __log2f(x), tanhf(x), x / 3 + sqrtf(x)};
    for (int f = 0; f < functions; f++) out[f * threads + threadIdx.x] = results[f];
}

template <int Copy> void expect_same_under(int mode, const float *nearest) {
    float *out = managed<float>(functions * threads);
    for (int now : {mode, FE_TONEAREST}) {
        fesetround(now);
        math<Copy><<<1, threads>>>(out);
        wait_for_kernels();
        EXPECT(fegetround(), now);
        EXPECT(memcmp(out, nearest, functions * threads * sizeof(float)), 0);
    }
}

int main() {
    float *nearest = managed<float>(functions * threads);
    math<0><<<1, threads>>>(nearest);
    expect_same_under<1>(FE_UPWARD, nearest);
    expect_same_under<2>(FE_TOWARDZERO, nearest);

    feenableexcept(FE_INVALID);
    cudaEvent_t event;
    float milliseconds;
    CHECK(cudaEventCreate(&event));
    CHECK(cudaEventRecord(event));
    CHECK(cudaEventSynchronize(event));
    CHECK(cudaEventElapsedTime(&milliseconds, event, event));
    EXPECT(fegetexcept(), FE_INVALID);
    return finish();
}
