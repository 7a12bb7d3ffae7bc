// Copies of every alignment and size, loops over local arrays, and indices whose arithmetic wraps.
#include "Inputs/expect.h"

template <class Word, int Count> struct Block {
    Word words[Count];
};

template <class B> __global__ void copy(B parameter, B *blocks, int index) {
    reinterpret_cast<unsigned char *>(&parameter)[index] ^= 0xff;
    blocks[1] = parameter;
    __syncthreads();
    blocks[2] = blocks[index];
    memset(&blocks[0], 0xa5, sizeof(B));
}

template <class B> void check_copies() {
    B source, *blocks = managed<B>(4);
    auto *bytes = reinterpret_cast<unsigned char *>(blocks);
    for (size_t i = 0; i < sizeof(B); i++) reinterpret_cast<unsigned char *>(&source)[i] = i * 7;
    memset(blocks, 0, 4 * sizeof(B));
    copy<<<1, 1>>>(source, blocks, 1);
    wait_for_kernels();
    for (size_t i = 0; i < sizeof(B); i++) {
        EXPECT(bytes[i], 0xa5);
        EXPECT(bytes[2 * sizeof(B) + i], (unsigned char)(i == 1 ? ~7 : i * 7));
        EXPECT(bytes[3 * sizeof(B) + i], 0);
    }
}

// As 64-bit sums these indices would be far apart; as written they are neighbours.
__global__ void wrap(const int *data, unsigned almost, unsigned one, signed char small, int *out) {
    out[0] = data[almost + one] + 10 * data[almost + 2 * one] + 100 * data[almost + one + 2];
    out[1] = data[(unsigned char)small - 250] + 10 * data[small + 3] + 100 * data[-small];
}

// The indices are 3 and 1, but only modulo 2³².
__global__ void masked(const int *data, unsigned half, int *out) {
    unsigned index = half * 2 + 1;
    if (int(index) > 0 && int(index + 2) > 0) *out = data[int(index + 2)] * 10 + data[int(index)];
}

__host__ __device__ float churn(float seed) {
    const int order[] = {0, 4, 2, 6, 1, 5, 3, 7};
    float rows[2][8];
    for (int i = 0; i < 16; i++) rows[i / 8][i % 8] = seed + i;
    for (int y = 0; y < 2; y++)
        for (int x = 7; x > 0; x--) rows[y][order[x]] += erff(rows[1 - y][x] / 9) * logf(seed + x);
    return rows[0][4] + 3 * rows[1][6] - rows[1][1];
}

__global__ void churn_on_device(float seed, float expected) {
    EXPECT_NEAR(churn(seed), expected, 1e-5);
}

int main() {
    churn_on_device<<<1, 1>>>(2, churn(2));
    check_copies<Block<short, 7>>();
    check_copies<Block<int, 3>>();
    check_copies<Block<double2, 1>>();
    check_copies<Block<float4, 17>>();
    check_copies<Block<short, 67>>();
    check_copies<Block<int, 32>>();
    check_copies<Block<double, 49>>();
    check_copies<Block<float4, 16>>();
    int *data = managed<int>(10);
    for (int i = 0; i < 8; i++) data[i] = i + 1;
    wrap<<<1, 1>>>(data, ~0u, 1, -2, data + 8);
    wait_for_kernels();
    EXPECT(data[8], 321);
    EXPECT(data[9], 325);
    masked<<<1, 1>>>(data, 1u << 31, data + 8);
    wait_for_kernels();
    EXPECT(data[8], 42);
    return finish();
}
