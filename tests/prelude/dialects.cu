// The prelude is silent in every dialect, brings the standard headers that nvcc's brings, and
// leaves room for what programs define themselves.
//
// RUN: for std in 11 14 17 20; do \
// RUN:   cleavecc -std=c++$std -Xcompiler -Wall,-Wextra,-Wpedantic,-Werror -c %s || exit; \
// RUN: done
#include <cuda.h>
#include <device_launch_parameters.h>
#include <sm_20_atomic_functions.h>

#if !defined(__CUDA_RUNTIME_H__) || !defined(__DRIVER_TYPES_H__) || !defined(__device__)
#error "NVIDIA's helper headers look for these"
#endif

template <class T> __device__ T __ldg(const T *pointer) { return *pointer; }
template <class T> __device__ T __shfl(T value, int lane) { return __shfl_sync(~0u, value, lane); }
__device__ int __any(int vote) { return __any_sync(~0u, vote); }
template <class T> __host__ __device__ T max(T a, T b, T c) { return max(max(a, b), c); }
inline __forceinline__ __device__ float norm(float2 v) { return hypot(v.x, v.y); }

struct Triple {
    int x, y, z;
};

__global__ void kernel(float *out, const Triple *in) {
    *out = __ldg(in).x + __ldg(out) + __shfl(1, 0) + __any(1) + max(1, 2, 3) + norm({1, 2});
}

int main() {
    using namespace std;
    int *count = new (malloc(sizeof(int))) int(std::abs(-1));
    return min(*count, INT_MAX) + isdigit('1') + strlen("") + time(nullptr) + std::move(M_PI);
}
