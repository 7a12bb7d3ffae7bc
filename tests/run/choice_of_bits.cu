// Some bits of one word and the rest of another, under a condition. With AVX-512 that is one
// instruction, whose operands LLVM may exchange.
#include "Inputs/expect.h"

constexpr int LANES = 32;

__host__ __device__ unsigned merged(unsigned x, unsigned y, unsigned mask) {
    return (x & mask) | (y & ~mask);
}

__host__ __device__ void choose(const unsigned *in, unsigned *out, unsigned lane) {
    unsigned x = in[lane], y = in[LANES + lane] * 5, below = (1u << lane) - 1;
    bool is_chosen = in[2 * LANES + lane] & 4;
    out[lane] = is_chosen ? merged(x, y, 0xfff) : y;
    out[LANES + lane] = is_chosen ? merged(y, x * 3, below) : y;
    out[2 * LANES + lane] = is_chosen ? merged(in[3 * LANES + lane], y, 1u << 31) : y;
}

__global__ void choose_each(const unsigned *in, unsigned *out) { choose(in, out, threadIdx.x); }

int main() {
    unsigned *in = managed<unsigned>(4 * LANES), *out = managed<unsigned>(3 * LANES);
    unsigned wanted[3 * LANES];
    for (unsigned index = 0; index < 4 * LANES; index++) in[index] = index * 0x9e3779b1;
    for (int launch = 0; launch < 2; launch++) choose_each<<<1, LANES>>>(in, out);
    wait_for_kernels();
    for (unsigned lane = 0; lane < LANES; lane++) choose(in, wanted, opaque(lane));
    for (int index = 0; index < 3 * LANES; index++) EXPECT(out[index], wanted[index]);
    return finish();
}
