// Shuffles honour their width at segment edges, move 64-bit values and work in a warp of twelve lanes.
#include "Inputs/integer_checks.h"

const int threads = 44, columns = 7;

__global__ void shuffle(long long *out) {
    int t = threadIdx.x;
    unsigned mask = t < 32 ? 0xffffffffu : 0xfffu;
    long long *row = out + columns * t;
    row[0] = __shfl_sync(mask, t, 6, 4);
    row[1] = __shfl_up_sync(mask, t, 1, 4);
    row[2] = __shfl_down_sync(mask, t, 3, 4);
    row[3] = __shfl_xor_sync(mask, ((long long)t << 40) - t, 1);
    row[4] = (long long)(2 * __shfl_sync(mask, t + 0.5, 11));
    row[5] = row[6] = -1;
    if (t < 32) {
        // A lane may read from an earlier segment but keeps its own value when aimed at a later one.
        row[5] = __shfl_xor_sync(mask, t, 8, 8);
        float sum = t;
        for (int step = 8; step > 0; step /= 2) sum += __shfl_xor_sync(mask, sum, step, 16);
        row[6] = (long long)sum;
    }
}

int main() {
    long long *out, got[threads * columns];
    CHECK(cudaMalloc(&out, sizeof got));
    CHECK(cudaMemset(out, 0x5a, sizeof got));
    shuffle<<<1, threads>>>(out);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(got, out, sizeof got, cudaMemcpyDeviceToHost));
    for (int t = 0; t < threads; t++) {
        const long long other = t ^ 1;
        const long long want[columns] = {t / 4 * 4 + 2,
                                         t % 4 == 0 ? t : t - 1,
                                         t % 4 == 0 ? t + 3 : t,
                                         (other << 40) - other,
                                         t < 32 ? 23 : 87,
                                         t < 32 ? t & ~8 : -1,
                                         t < 16 ? 120 : t < 32 ? 376 : -1};
        for (int k = 0; k < columns; k++) EXPECT(columns * t + k, got[columns * t + k], want[k]);
    }
    puts("ok");
}
