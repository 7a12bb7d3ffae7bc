// The block- and system-scope atomics, the wide ones of sm_90 and the ordered built-ins.
// FLAGS: -arch=sm_90
#include "Inputs/expect.h"

struct alignas(16) Pair {
    long long first, second;
};

struct Cells {
    int sum, low;
    unsigned high, up, down, bits;
    long long wide_low;
    unsigned long long wide_sum, winner;
    float single, swapped;
    double twice;
    float2 two;
    float4 four;
    Pair pair;
};

#define UPDATE(scope)                                                                              \
    __global__ void update##scope(Cells *cells) {                                                  \
        const int t = threadIdx.x;                                                                 \
        atomicAdd##scope(&cells->sum, t), atomicSub##scope(&cells->sum, 1);                        \
        atomicMin##scope(&cells->low, t - 9), atomicMax##scope(&cells->high, t - 9);               \
        atomicInc##scope(&cells->up, 6), atomicDec##scope(&cells->down, 6);                        \
        atomicMin##scope(&cells->wide_low, -(1LL << t)),                                           \
            atomicAdd##scope(&cells->wide_sum, 1ULL << t);                                         \
        atomicAdd##scope(&cells->single, 0.25f), atomicAdd##scope(&cells->twice, 0.5);             \
        atomicAdd##scope(&cells->two, {1, 2}), atomicAdd##scope(&cells->four, {1, 2, 3, 4});       \
        EXPECT(__syncthreads_count(atomicCAS##scope(&cells->winner, 0, 1ULL << 40) == 0), 1);      \
        EXPECT(__syncthreads_count(atomicCAS##scope(&cells->pair, {0, 0}, {0, 5}).second == 0),    \
               1);                                                                                 \
        if (t > 0) return;                                                                         \
        EXPECT(atomicOr##scope(&cells->bits, 0xf0), 0u);                                           \
        EXPECT(atomicXor##scope(&cells->bits, 0x3c), 0xf0u);                                       \
        EXPECT(atomicAnd##scope(&cells->bits, 0x0f), 0xccu);                                       \
        EXPECT(atomicExch##scope(&cells->bits, 1), 0x0cu);                                         \
        EXPECT(atomicExch##scope(&cells->swapped, 1.5f), 0);                                       \
        EXPECT(atomicExch##scope(&cells->pair, {6, 7}).second, 5);                                 \
    }

UPDATE();
UPDATE(_block);
UPDATE(_system);

__global__ void ordered() {
    __shared__ long number;
    __shared__ float real;
    __shared__ short narrow;
    const int block = __NV_THREAD_SCOPE_BLOCK;
    __nv_atomic_store_n(&number, 5, __NV_ATOMIC_RELEASE, block);
    EXPECT(__nv_atomic_fetch_sub(&number, 8, __NV_ATOMIC_ACQ_REL), 5);
    EXPECT(__nv_atomic_fetch_max(&number, 2, __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_DEVICE), -3);
    __nv_atomic_xor(&number, 7, __NV_ATOMIC_SEQ_CST, block);
    long expected = 4;
    EXPECT(__nv_atomic_compare_exchange_n(&number, &expected, 9, false, __NV_ATOMIC_ACQUIRE,
                                          __NV_ATOMIC_RELAXED),
           false);
    EXPECT(expected, 5);
    EXPECT(__nv_atomic_compare_exchange_n(&number, &expected, 9, false, __NV_ATOMIC_ACQUIRE,
                                          __NV_ATOMIC_RELAXED),
           true);
    EXPECT(__nv_atomic_exchange_n(&number, 1, __NV_ATOMIC_RELAXED), 9);

    __nv_atomic_store_n(&real, 1.5f, __NV_ATOMIC_RELAXED);
    __nv_atomic_sub(&real, 0.25f, __NV_ATOMIC_RELAXED);
    EXPECT(__nv_atomic_load_n(&real, __NV_ATOMIC_ACQUIRE), 1.25f);
    __nv_atomic_store_n(&narrow, -2, __NV_ATOMIC_RELAXED);
    EXPECT(__nv_atomic_load_n(&narrow, __NV_ATOMIC_ACQUIRE), -2);
}

int main() {
    Cells *cells = managed<Cells>(1);
    void (*const updates[])(Cells *) = {update, update_block, update_system};
    for (auto update : updates) {
        *cells = {};
        update<<<1, 40>>>(cells);
        wait_for_kernels();
        EXPECT(cells->sum, 740);
        EXPECT(cells->low, -9);
        EXPECT(cells->high, ~0u);
        EXPECT(cells->up * 10 + cells->down, 52u);
        EXPECT(cells->wide_low, -(1LL << 39));
        EXPECT(cells->wide_sum + 1, cells->winner);
        EXPECT(cells->single + cells->twice + cells->swapped, 31.5);
        EXPECT(cells->two.y + cells->four.x + cells->four.w, 280);
        EXPECT(cells->pair.first * 10 + cells->pair.second, 67);
    }
    ordered<<<1, 1>>>();
    return finish();
}
