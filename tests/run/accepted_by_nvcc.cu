// Code that is not quite C++, and that nvcc accepts, means what it does there.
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

int main() {
    without_template_keyword<<<1, 1>>>(Scale<int>{3});
    cleared_by_braces<__half2><<<1, 1>>>(1);
    cleared_by_braces<__nv_bfloat162><<<1, 1>>>(1);
    old_habits<<<1, 1>>>(4);
    return finish();
}
