// The kernels that the GPU bundle times compute what they should.
#include "../bench/sass/tuned.cu"
#include "Inputs/expect.h"

constexpr int n = 128, blocks = 40;

// Multiples of an eighth, so that every product and sum is exact.
template <class T> T *matrix(int seed) {
    T *numbers = managed<T>(n * n);
    for (int i = 0; i < n * n; i++) numbers[i] = T((i * i / 3 + i * seed) % 17 / 8.0f - 1);
    return numbers;
}

template <class T> void expect_product(const T *a, const T *b, int down, int across, float *out) {
    CHECK(cudaDeviceSynchronize());
    for (int i = 0; i < n * n; i++) {
        float sum = 0;
        for (int k = 0; k < n; k++)
            sum += float(a[i / n * n + k]) * float(b[k * down + i % n * across]);
        EXPECT(out[i], sum);
    }
}

void expect_attention(const __half *q, const __half *k, const __half *v, const float *out) {
    CHECK(cudaDeviceSynchronize());
    for (int query = 0; query < 2 * n; query++) {
        double total = 0, sums[head_size] = {};
        for (int key = query / n * n; key < query / n * n + n; key++) {
            double score = 0;
            for (int d = 0; d < head_size; d++)
                score += float(q[query * head_size + d]) * float(k[key * head_size + d]);
            total += exp(score / 8);
            for (int d = 0; d < head_size; d++)
                sums[d] += exp(score / 8) * float(v[key * head_size + d]);
        }
        for (int d = 0; d < head_size; d++)
            EXPECT_NEAR(2 + out[query * head_size + d], 2 + sums[d] / total, 1e-3);
    }
}

void expect_quantised_product(float *out) {
    Nibbles *weights = managed<Nibbles>(4 * blocks);
    Bytes *inputs = managed<Bytes>(blocks);
    float sums[4] = {};
    for (int at = 0; at < 4 * blocks; at++) {
        Bytes &input = inputs[at % blocks];
        weights[at].scale = at % 3, input.scale = 0.5f;
        for (int i = 0; i < 32; i++) {
            const int nibble = (at + i * i) % 16;
            input.numbers[i] = at % blocks * 5 - 7 * i;
            weights[at].numbers[i % 16] =
                i < 16 ? nibble : weights[at].numbers[i % 16] | nibble << 4;
            sums[at / blocks] += at % 3 * 0.5f * (nibble - 8) * input.numbers[i];
        }
    }
    quantised_product<<<1, dim3(32, 4)>>>(weights, inputs, out, blocks);
    CHECK(cudaDeviceSynchronize());
    for (int row = 0; row < 4; row++) EXPECT(out[row], sums[row]);
}

int main() {
    float *a = matrix<float>(1), *b = matrix<float>(2), *out = matrix<float>(0);
    __half *q = matrix<__half>(3), *k = matrix<__half>(4), *v = matrix<__half>(5);
    sgemm<<<1, 256>>>(a, b, out, n);
    expect_product(a, b, n, 1, out);
    tensor_core_gemm<<<1, 256>>>(q, k, out, n);
    expect_product(q, k, 1, n, out);
    attention<<<dim3(2, 2), 128>>>(q, k, v, out, n);
    expect_attention(q, k, v, out);
    expect_quantised_product(out);
    return finish();
}
