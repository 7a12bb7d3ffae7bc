// Votes, matches, reductions and shuffles of every width, with and without a mask.
// FLAGS: -Wno-deprecated-declarations
#include "Inputs/expect.h"

constexpr unsigned everyone = 0xffffffff;

template <class T> __device__ void shuffle(T unit) {
    const int lane = threadIdx.x;
    const T mine = unit * lane;
    EXPECT(__shfl_sync(everyone, mine, 35), unit * 3);
    EXPECT(__shfl_up_sync(everyone, mine, 2, 8), unit * (lane % 8 < 2 ? lane : lane - 2));
    EXPECT(__shfl_down_sync(everyone, mine, 2, 8), unit * (lane % 8 > 5 ? lane : lane + 2));
    EXPECT(__shfl_xor_sync(everyone, mine, 5), unit * (lane ^ 5));
    EXPECT(__match_any_sync(everyone, unit * (lane / 8)), 0xffu << (lane & 24));
    int same;
    EXPECT(__match_all_sync(everyone, unit, &same), everyone);
    EXPECT(same, 1);
    EXPECT(__match_all_sync(everyone, mine, &same) + same, 0u);
}

__global__ void exchange() {
    const int lane = threadIdx.x;
    shuffle(-3);
    shuffle(short(7));
    shuffle(0.1f);
    shuffle(0.1);
    shuffle(1L << 32);
    shuffle(0x100000003ULL);

    EXPECT(__ballot_sync(everyone, lane & 2), 0xccccccccu);
    EXPECT(__all_sync(everyone, lane) + 2 * __any_sync(everyone, lane), 2);
    EXPECT(__uni_sync(everyone, lane > 40) + 2 * __uni_sync(everyone, lane > 4), 1);
    EXPECT(__reduce_add_sync(everyone, lane), 496);
    EXPECT(__reduce_min_sync(everyone, lane - 4), -4);
    EXPECT(__reduce_min_sync(everyone, lane - 4u), 0u);
    EXPECT(__reduce_max_sync(everyone, lane - 4u), everyone);
    EXPECT(__reduce_or_sync(everyone, lane) + __reduce_and_sync(everyone, lane | 64), 95u);
    if (lane < 3) EXPECT(__reduce_xor_sync(7, 1u << lane), 7u);
}

__global__ void without_masks() {
    const int lane = threadIdx.x;
    const unsigned active = __activemask(), odd = __ballot(lane % 2);
    const int any = __any(lane == 3), all = __all(lane < 19), first = __shfl(lane + 5, 0);
    const double below = __shfl_up(0.5 * lane, 1);
    const float across = __shfl_xor(float(lane), 1);
    EXPECT(active, 0xfffffu);
    EXPECT(odd, 0xaaaaau);
    EXPECT(any + 2 * all, 1);
    EXPECT(first, 5);
    EXPECT(below, 0.5 * max(lane - 1, 0));
    EXPECT(across, lane ^ 1);
}

// Two pairs of warps, each pair with a barrier of its own.
__global__ void named_barriers() {
    __shared__ unsigned slots[128];
    slots[threadIdx.x] = threadIdx.x;
    __barrier_sync_count(1 + threadIdx.x / 64, 64);
    EXPECT(slots[threadIdx.x ^ 32], threadIdx.x ^ 32);
    __barrier_sync(3);
    EXPECT(slots[threadIdx.x ^ 64], threadIdx.x ^ 64);
}

int main() {
    exchange<<<1, 32>>>();
    without_masks<<<1, 20>>>();
    named_barriers<<<1, 128>>>();
    return finish();
}
