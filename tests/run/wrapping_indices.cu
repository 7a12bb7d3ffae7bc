// An index of few bits wraps before it is used, whatever constant was added to it.
#include "Inputs/expect.h"
#include <cstdint>

constexpr int REACH = 1 << 16, LANES = 64;

template <class Index> struct Stepped {
    __host__ __device__ static int of(const int *middle, const int *seed, Index *) {
        Index index = *reinterpret_cast<const Index *>(seed);
        index += 5;
        return middle[index];
    }
};
template <class Index> struct Truncated {
    __host__ __device__ static int of(const int *middle, const int *seed, Index *kept) {
        int sum = (*seed & 0xffff) + 3;
        Index index = Index(sum);
        *kept = index;
        return middle[index] ^ sum;
    }
};
// The two are so far apart that their distance in bytes wraps too.
template <class Index> struct Apart {
    __host__ __device__ static int of(const int *middle, const int *seed, Index *) {
        constexpr int QUARTER = 1 << (8 * sizeof(Index) - 2);
        Index step = *reinterpret_cast<const Index *>(seed) % 50;
        Index first = 100 - step, second = 100 + QUARTER - step;
        return middle[first] * 1000 + middle[second];
    }
};

template <class Case, class Index>
__global__ void look_up(const int *middle, const int *seeds, Index *kept, int *found) {
    found[threadIdx.x] = Case::of(middle, seeds + threadIdx.x, kept + threadIdx.x);
}

template <template <class> class Case, class Index> void compare(const int *middle) {
    int *seeds = managed<int>(LANES), *found = managed<int>(LANES);
    Index *kept = managed<Index>(LANES);
    const int edges[] = {0x80, 0x100, 0x8000, 0x10000};
    for (int lane = 0; lane < LANES; lane++) seeds[lane] = edges[lane % 4] - lane / 4;
    look_up<Case<Index>><<<1, LANES>>>(middle, seeds, kept, found);
    wait_for_kernels();
    for (int lane = 0; lane < LANES; lane++)
        EXPECT(found[lane], Case<Index>::of(middle, seeds + lane, kept));
}

template <class... Indices> void compare_all(const int *middle) {
    (compare<Stepped, Indices>(middle), ...);
    (compare<Truncated, Indices>(middle), ...);
    (compare<Apart, Indices>(middle), ...);
}

int main() {
    int *table = managed<int>(2 * REACH);
    for (int at = 0; at < 2 * REACH; at++) table[at] = at - REACH;
    compare_all<int8_t, uint8_t, int16_t, uint16_t>(table + REACH);
    return finish();
}
