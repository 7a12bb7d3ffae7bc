// Static, anonymous-namespace, overloaded and extern "C" kernels with like names each run their own body.
#include "Inputs/integer_checks.h"

namespace north {
static __device__ int bias = 10;
static __global__ void mark(int *slot) { *slot = bias + 1; }
} // namespace north
namespace south {
namespace {
__device__ int bias = 20;
__global__ void mark(int *slot) { *slot = bias + 2; }
} // namespace
} // namespace south
namespace {
struct Hidden {
    static constexpr int id = 33;
};
} // namespace
static __global__ void mark(int *slot, int) { *slot = 44; }
static __global__ void mark(int *slot, float) { *slot = 55; }
template <class T> static __global__ void mark_type(int *slot) { *slot = T::id; }
extern "C" __global__ void entry(int *slot) { *slot = 66; }
__global__ void __launch_bounds__(32) defined_later(int *slot);

static __device__ int next_serial() {
    static int serial = 70;
    return ++serial;
}
static __global__ void count(int *slot) { *slot = next_serial(); }

int main() {
    int *out, got[9];
    CHECK(cudaMalloc(&out, sizeof got));
    CHECK(cudaMemset(out, 0x5a, sizeof got));
    north::mark<<<1, 1>>>(out);
    south::mark<<<1, 1>>>(out + 1);
    mark_type<Hidden><<<1, 1>>>(out + 2);
    mark<<<1, 1>>>(out + 3, 0);
    mark<<<1, 1>>>(out + 4, 0.0f);
    entry<<<1, 1>>>(out + 5);
    count<<<1, 1>>>(out + 6);
    count<<<1, 1>>>(out + 7);
    defined_later<<<1, 1>>>(out + 8);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(got, out, sizeof got, cudaMemcpyDeviceToHost));
    const int want[9] = {11, 22, 33, 44, 55, 66, 71, 72, 88};
    for (int i = 0; i < 9; i++) EXPECT(i, got[i], want[i]);
    puts("ok");
}

__global__ void __launch_bounds__(32) defined_later(int *slot) { *slot = 88; }
