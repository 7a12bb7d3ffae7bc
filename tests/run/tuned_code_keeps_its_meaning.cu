// Large copies of every alignment and size, and indices whose arithmetic wraps.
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

int main() {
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
    return finish();
}
