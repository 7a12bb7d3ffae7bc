// cuda_fp16.h and cuda_bf16.h compute on the device what their host code computes in software.
#include "Inputs/expect.h"
#include <cuda_bf16.h>
#include <cuda_fp16.h>

constexpr int count = 64, operations = 9;

template <class Half> __host__ __device__ void compute(float *out, int i) {
    const Half a = 0.37f * i - 9, b = 3.0 / (i + 1);
    out[0] = a + b;
    out[1] = a - b;
    out[2] = a * b;
    out[3] = __hmax(a, b);
    out[4] = __habs(-a);
    out[5] = a < b;
    out[6] = int(a);
    out[7] = Half(1000 * i + 1);
    out[8] = a / Half(4);
}

template <class Half, class Half2> __global__ void arithmetic(float *out, Half2 *sum) {
    const int i = threadIdx.x;
    compute<Half>(out + i * operations, i);

    const Half2 pair(Half(i), Half(2)), fused = __hfma2(pair, Half2(Half(2), Half(3)), pair);
    EXPECT(__low2float(fused), 3 * i);
    EXPECT(__high2float(fused), 8);
    EXPECT(__low2float(__shfl_xor_sync(0xffffffff, pair, 1)), i ^ 1);
    EXPECT_NEAR(float(hexp(Half(i / 16.f))), expf(i / 16.f), 1e-2);
    EXPECT_NEAR(float(hsqrt(Half(i))), sqrtf(i), 1e-2);
    atomicAdd(sum, Half2(Half(1), Half(2)));
    atomicAdd(&sum[1].y, Half(0.5f));
}

template <class Half, class Half2> void compare_with_host() {
    float *got = managed<float>(count * operations), want[operations];
    Half2 *sum = managed<Half2>(2);
    sum[0] = sum[1] = Half2(Half(0), Half(0));
    arithmetic<Half><<<1, count>>>(got, sum);
    wait_for_kernels();
    for (int i = 0; i < count; i++) {
        compute<Half>(want, i);
        for (int j = 0; j < operations; j++) EXPECT(got[i * operations + j], want[j]);
    }
    EXPECT(float(sum[0].x) + float(sum[0].y), 3 * count);
    EXPECT(float(sum[1].x) - float(sum[1].y), -count / 2);
}

int main() {
    compare_with_host<__half, __half2>();
    compare_with_host<__nv_bfloat16, __nv_bfloat162>();
    return finish();
}
