// The host's ABI aligns a struct on its stack to eight bytes, where a launch puts it at a multiple of
// its own alignment. These lie at odd places, and are read, copied, passed on and written.
#include "Inputs/expect.h"

struct Ints {
    int values[7];
};
struct Bytes {
    char values[21];
};

__device__ unsigned divide(unsigned n, const uint3 by) { return (__umulhi(n, by.x) + n) >> by.y; }
__device__ __noinline__ int sum(Ints all) {
    for (int i = 1; i < 7; i++) all.values[0] += all.values[i];
    return all.values[0];
}

__global__ void past_the_registers(unsigned *out, long, long, long, long, long, int, const uint3 a,
                                   int, uint3 b) {
    out[0] = divide(opaque(40u), a);
    out[1] = divide(opaque(40u), b);
}

__global__ void too_large_for_registers(int *out, char, Bytes bytes, Ints ints, int, Ints changed) {
    Bytes copy = bytes;
    copy.values[out[0]] = 50;
    changed.values[out[0]] = 100;
    out[0] = sum(ints), out[1] = sum(changed), out[2] = ints.values[0] + ints.values[1];
    out[3] = copy.values[0] + copy.values[1] + copy.values[20];
}

int main() {
    unsigned *quotients = managed<unsigned>(2);
    int *sums = managed<int>(4);
    sums[0] = 1;
    Ints ints = {{1, 2, 3, 4, 5, 6, 7}};
    Bytes bytes = {{1, 2}};
    bytes.values[20] = 9;
    past_the_registers<<<1, 1>>>(quotients, 0, 0, 0, 0, 0, 0, {1, 2, 4}, 0, {1, 3, 8});
    too_large_for_registers<<<1, 1>>>(sums, 0, bytes, ints, 0, ints);
    wait_for_kernels();
    EXPECT(quotients[0], 10u);
    EXPECT(quotients[1], 5u);
    EXPECT(sums[0], 28);
    EXPECT(sums[1], 126);
    EXPECT(sums[2], 3);
    EXPECT(sums[3], 60);
    return finish();
}
