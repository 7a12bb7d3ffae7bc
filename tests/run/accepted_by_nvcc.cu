// Code that is not quite C++, and that nvcc accepts, means what it does there.
// FLAGS: --use_fast_math
#include "Inputs/expect.h"
#include <cuda_bf16.h>
#include <cuda_fp16.h>

template <class T> struct Scale {
    T factor;
    template <int n> __device__ T times(T x) const { return n * x * factor; }
    template <int n> static __device__ T power(T x) { return n == 2 ? x * x : x; }
};

template <class T> __global__ void without_template_keyword(Scale<T> scale) {
    const T square = Scale<T>::power<2>(scale.factor);
    EXPECT(square + scale.times<5>(2) + (&scale)->times<50>(2), 339);
    // Two comparisons, and no template.
    EXPECT(scale.factor < 4 && square > (8), true);
}

template <class Pair> __global__ void cleared_by_braces(float value) {
    Pair pair(value, value);
    pair = {};
    EXPECT(__low2float(pair) + __high2float(pair), 0);
}

__global__ void old_habits(int length) {
    register int kept = length;
    const float2 narrowed = {kept, 0.5 * length};
    EXPECT(narrowed.x + narrowed.y, 6);
}

// Never used, so never read.
template <class T> struct Unused {
    __device__ T first(T x) { return x + undeclared + also_undeclared(1); }
    __device__ auto second() { return ::missing; }
    __device__ T used(T x) { return x; }
};

__host__ __device__ double pinned(double x, long long n, short s) {
#ifdef __CUDA_ARCH__
    asm volatile("// only a comment" : "+d"(x), "+l"(n), "+h"(s));
    asm volatile("/* another */\n\t" ::"f"(float(x)) : "memory");
#endif
    asm volatile("" : "+r"(n));
    return x + n + s;
}

constexpr long double pi = 3.141592653589793238462643383279502884L;

__global__ void habits_of_libraries(float x) {
    EXPECT(Unused<int>().used(1) + pinned(1, 2, 3), 7);
    const long double half = 0.5L;
    EXPECT(double(x * pi), 2 * double(pi));
    EXPECT(int(-x * half + 4) + (x < pi), 4);
}

#pragma hd_warning_disable
template <class F> __host__ __device__ int call_if(bool wanted, F f) { return wanted ? f() : 0; }
struct OnHost {
    int operator()() { return getchar(); }
};
__global__ void path_not_taken(bool wanted) { EXPECT(call_if(wanted, OnHost()), 0); }

#if defined(__USE_FAST_MATH__) || __CUDACC_DEVICE_ATOMIC_BUILTINS__ != 1
#error nvcc has these otherwise
#endif

int main() {
    EXPECT(pinned(1, 2, 3), 6);
    habits_of_libraries<<<1, 1>>>(2);
    path_not_taken<<<1, 1>>>(false);
    without_template_keyword<<<1, 1>>>(Scale<int>{3});
    cleared_by_braces<__half2><<<1, 1>>>(1);
    cleared_by_braces<__nv_bfloat162><<<1, 1>>>(1);
    old_habits<<<1, 1>>>(4);
    return finish();
}
