// Doubles rounded down and up, against doubles rounded to nearest.
#include <algorithm>
#include <cstdio>

#include "best_time.h"

template <bool Outward> __global__ void enclose(double2 *range) {
    int id = blockIdx.x * blockDim.x + threadIdx.x;
    double low = 1 + id * 1e-5, high = low;
    for (int i = 0; i < 64; i++) {
        low = Outward ? __dadd_rd(__dmul_rd(low, 0.99), 0.1) : __dadd_rn(__dmul_rn(low, 0.99), 0.1);
        high = Outward ? __dadd_ru(__dmul_ru(high, 0.99), 0.1)
                       : __dadd_rn(__dmul_rn(high, 0.991), 0.1);
    }
    range[id] = {low, high};
}

int main() {
    double2 *range;
    cudaMallocManaged(&range, 128 * 128 * sizeof *range);
    double nearest = best_ms([&] { enclose<false><<<128, 128>>>(range); });
    double outward = best_ms([&] { enclose<true><<<128, 128>>>(range); });
    for (int i = 0; i < 128 * 128; i++)
        if (!(range[i].x < range[i].y && range[i].y - range[i].x < 1e-12)) return 1;
    printf("nearest %.2f ms, directed %.2f ms: %.1f times\n", nearest, outward, outward / nearest);
}
