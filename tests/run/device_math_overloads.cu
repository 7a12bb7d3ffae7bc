// Standard and CUDA math calls in a kernel resolve to the right overload and to code that exists on the device.
#include <cmath>

#include "Inputs/integer_checks.h"

__global__ void evaluate(double *out, float x, double y, int three, float nan, float near_one) {
    float s, c;
    int exponent;
    sincosf(x, &s, &c);
    out[0] = s, out[1] = c;
    out[2] = std::exp(y) + std::log(y);
    out[3] = std::pow(x, three);
    out[4] = std::sin(y) * std::cos(y);
    out[5] = std::fmod(-7 * y, 2.0);
    out[6] = abs(-x);
    out[7] = max(x, y) + min(x, 0.5f);
    out[8] = min(-three, 5u);
    out[9] = fminf(nan, x) + (std::isnan(nan) ? 1 : 0);
    out[10] = std::frexp(20 * y, &exponent);
    out[11] = exponent;
    out[12] = rsqrtf(x + 2.75f) + sizeof(sqrt(x));
    out[13] = lrintf(2 * x) * 10 + lroundf(2 * x);
    // The rounded product loses the bit that the fused operation keeps.
    out[14] = __fadd_rn(__fmul_rn(near_one, near_one), -(2 * near_one - 1)) * 67108864.0;
    out[15] = fmaf(near_one, near_one, -(2 * near_one - 1)) * 67108864.0;
}

int main() {
    const double want[16] = {std::sin(1.25),
                             std::cos(1.25),
                             std::exp(2.5) + std::log(2.5),
                             1.953125,
                             std::sin(5.0) / 2,
                             -1.5,
                             1.25,
                             3,
                             5,
                             2.25,
                             0.78125,
                             6,
                             4.5,
                             23,
                             0,
                             1};
    double *out, got[16];
    CHECK(cudaMalloc(&out, sizeof got));
    CHECK(cudaMemset(out, 0x5a, sizeof got));
    evaluate<<<1, 1>>>(out, 1.25f, 2.5, 3, NAN, 1 + 1.0f / 8192);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(got, out, sizeof got, cudaMemcpyDeviceToHost));
    for (int i = 0; i < 16; i++) {
        if (!(std::fabs(got[i] - want[i]) <= 2e-6)) {
            printf("result %d is %.9g, expected %.9g\n", i, got[i], want[i]);
            return 1;
        }
    }
    puts("ok");
}
