// Some lanes read a value and then overwrite it. As vector code that is a masked load, a masked
// store and a choice, and the load must stay first.
// FLAGS: -O2
// ENV: CLEAVE_JIT=eager CLEAVE_JIT_WITHOUT=patterns
// ENV: CLEAVE_JIT=relaunch CLEAVE_JIT_WITHOUT=patterns
// ENV: CLEAVE_JIT=eager
#include "Inputs/expect.h"

constexpr int COUNT = 64;

__host__ __device__ void exchange_if_odd(int *stored, int *held, int index) {
    int value = held[index];
    if (value & 1) {
        int old = stored[index];
        stored[index] = value;
        value = old;
    }
    held[index] = value;
}

// The idle lane points before the first allocation, so the load cannot be a plain one.
__global__ void pass_round(int *stored, int *held, int first, int rounds) {
    int index = threadIdx.x, value = held[index];
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        if (index >= first) {
            int old = stored[index - 1];
            stored[index - 1] = value;
            value = old;
        }
        value++;
        __syncthreads();
    }
    held[index] = value;
}

__global__ void on_device(int *stored, int *held) { exchange_if_odd(stored, held, threadIdx.x); }

__attribute__((target("avx2"))) void on_host(int *__restrict__ stored, int *__restrict__ held) {
    for (int index = 0; index < COUNT; index++) exchange_if_odd(stored, held, index);
}

int main() {
    int *stored = managed<int>(COUNT), *held = managed<int>(COUNT);
    for (int launch = 0; launch < 6; launch++) {
        for (int index = 0; index < COUNT; index++) stored[index] = held[index] = 0;
        pass_round<<<1, 32>>>(stored, held, 1, 1000);
        wait_for_kernels();
        EXPECT(held[0], 1000);
        EXPECT(held[1], 500);
    }
    for (bool is_host : {false, __builtin_cpu_supports("avx2") != 0}) {
        for (int index = 0; index < COUNT; index++) stored[index] = 1000 + (held[index] = index);
        if (is_host)
            on_host(stored, held);
        else
            on_device<<<1, COUNT>>>(stored, held);
        wait_for_kernels();
        for (int index = 0; index < COUNT; index++) EXPECT(held[index], index + index % 2 * 1000);
    }
    return finish();
}
