// Every atomic operation has the right signedness, wrap rule and return value in global and shared memory.
#include "Inputs/integer_checks.h"

struct Cells {
    int add, sub, low, high, swapped, swap_returns, winners;
    unsigned unsigned_high, up, down, all, any, parity;
    unsigned long long wide;
    long long wide_low;
    float single;
    double twice;
    unsigned short pair[2];
};

__device__ __noinline__ void update(Cells *c, int t) {
    atomicAdd(&c->add, t), atomicSub(&c->sub, 2);
    atomicMin(&c->low, t - 50), atomicMax(&c->high, t - 50),
        atomicMax(&c->unsigned_high, (unsigned)(t - 50));
    atomicAdd(&c->swap_returns, atomicExch(&c->swapped, t + 1));
    atomicInc(&c->up, 6), atomicDec(&c->down, 6);
    atomicAnd(&c->all, ~(1u << t % 20)), atomicOr(&c->any, 1u << t % 20),
        atomicXor(&c->parity, 1u << t % 32);
    atomicAdd(&c->wide, 0xffffffffull), atomicMin(&c->wide_low, -((long long)t << 33));
    atomicAdd(&c->single, 0.25f), atomicAdd(&c->twice, 0.5 * t);
    if (atomicCAS(&c->pair[1], (unsigned short)9, (unsigned short)65535) == 9)
        atomicAdd(&c->winners, 1);
}

__global__ void in_global(Cells *c) { update(c, blockIdx.x * blockDim.x + threadIdx.x); }
__global__ void in_shared(Cells *c) {
    __shared__ Cells local;
    if (threadIdx.x == 0) local = *c;
    __syncthreads();
    update(&local, threadIdx.x);
    __syncthreads();
    if (threadIdx.x == 0) *c = local;
}

int main() {
    Cells *out, got[2] = {};
    for (Cells &c : got) c.all = ~0u, c.up = c.down = 1000, c.pair[0] = 4, c.pair[1] = 9;
    CHECK(cudaMalloc(&out, sizeof got));
    CHECK(cudaMemcpy(out, got, sizeof got, cudaMemcpyHostToDevice));
    in_global<<<4, 25>>>(out);
    in_shared<<<1, 100>>>(out + 1);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(got, out, sizeof got, cudaMemcpyDeviceToHost));
    for (int i = 0; i < 2; i++) {
        const Cells &c = got[i];
        EXPECT(i, c.add, 4950);
        EXPECT(i, c.sub, -200);
        EXPECT(i, c.low, -50);
        EXPECT(i, c.high, 49);
        EXPECT(i, c.unsigned_high, 0xffffffffu);
        EXPECT(i, c.swap_returns + c.swapped, 5050);
        // From above the limit, the first increment gives 0 and the first decrement gives the limit.
        EXPECT(i, c.up, 99 % 7);
        EXPECT(i, c.down, 6 - 99 % 7);
        EXPECT(i, c.all, 0xfff00000u);
        EXPECT(i, c.any, 0xfffffu);
        EXPECT(i, c.parity, 0xfffffff0u);
        EXPECT(i, c.wide, 100 * 0xffffffffLL);
        EXPECT(i, c.wide_low, -(99LL << 33));
        EXPECT(i, c.single * 4, 100);
        EXPECT(i, c.twice * 2, 4950);
        EXPECT(i, c.winners, 1);
        EXPECT(i, c.pair[0], 4);
        EXPECT(i, c.pair[1], 65535);
    }
    puts("ok");
}
