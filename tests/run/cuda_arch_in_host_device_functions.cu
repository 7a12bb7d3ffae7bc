// __CUDA_ARCH__ selects different bodies, macros and declarations for the host and device side of a function.
#include <string>

#include "Inputs/integer_checks.h"

#ifdef __CUDA_ARCH__
#define SIDE 2
static __device__ int bits_set(unsigned x) { return __popc(x) + 100 * threadIdx.x; }
#else
#define SIDE 1
static int bits_set(unsigned x) { return (int)std::to_string(x).size(); }
#endif

static int host_calls = 0;

__host__ __device__ inline int side() {
#if !defined(__CUDA_ARCH__)
    host_calls++;
#endif
    return SIDE;
}
template <class T> struct Probe {
    __host__ __device__ T run(unsigned x) const { return side() * 1000 + bits_set(x); }
};
__host__ __device__ int scaled() {
    constexpr int factor = SIDE * 7;
    using Row = int[factor];
    return sizeof(Row) / sizeof(int);
}

__global__ void observe(int *out) {
#if __CUDA_ARCH__ >= 500
    out[2 * threadIdx.x] = Probe<int>().run(255);
    out[2 * threadIdx.x + 1] = scaled();
#endif
}

int main() {
    int *out, got[4];
    CHECK(cudaMalloc(&out, sizeof got));
    CHECK(cudaMemset(out, 0x5a, sizeof got));
    observe<<<1, 2>>>(out);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(got, out, sizeof got, cudaMemcpyDeviceToHost));
    const int want[4] = {2008, 14, 2108, 14};
    for (int i = 0; i < 4; i++) EXPECT(i, got[i], want[i]);
    EXPECT(0, Probe<int>().run(255), 1003);
    EXPECT(0, scaled(), 7);
    EXPECT(0, host_calls, 1);
    puts("ok");
}
