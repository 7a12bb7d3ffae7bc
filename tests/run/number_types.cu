// NVIDIA's complex numbers and 8-bit floats, and libcu++'s vocabulary types, work in kernels.
#include "Inputs/expect.h"
#include <cuComplex.h>
#include <cuda/std/array>
#include <cuda/std/bit>
#include <cuda/std/complex>
#include <cuda/std/tuple>
#include <cuda_fp8.h>
#include <math_constants.h>
#include <thrust/complex.h>

template <class Complex> __host__ __device__ void complex_numbers() {
    const Complex z(opaque(3.f), 4), product = z * Complex(0, 1), root = sqrt(z);
    EXPECT(product.real(), -4);
    EXPECT_NEAR((product / z).imag(), 1, 1e-6);
    EXPECT_NEAR(abs(z), 5, 1e-6);
    EXPECT_NEAR(root.real() + root.imag(), 3, 1e-6);
    EXPECT_NEAR(exp(log(z)).imag(), 4, 1e-5);
}

__host__ __device__ void everything() {
    complex_numbers<cuda::std::complex<float>>();
    complex_numbers<thrust::complex<double>>();
    EXPECT_NEAR(cuCabs(cuCmul(make_cuDoubleComplex(opaque(3.0), 4), {0, 2})), 10, 1e-15);

    EXPECT(float(__nv_fp8_e4m3(opaque(1.3f))), 1.25f);
    EXPECT(float(__nv_fp8_e4m3(opaque(1000.f))), 448);
    EXPECT(float(__nv_fp8_e5m2(opaque(-6.9f))), -7);

    const cuda::std::array<unsigned, 2> words = {opaque(0xf0u), 7};
    const auto [ones, zeros] =
        cuda::std::make_tuple(cuda::std::popcount(words[0]), cuda::std::countl_zero(words[0]));
    EXPECT(100 * ones + zeros, 424);
}

__global__ void on_device() {
    everything();
    EXPECT(isinf(CUDART_INF_F) && isnan(CUDART_NAN), true);
}

int main() {
    everything();
    on_device<<<1, 1>>>();
    return finish();
}
