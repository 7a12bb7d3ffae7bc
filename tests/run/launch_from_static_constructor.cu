// Kernels and device variables are registered before the constructors of the same file's globals run.
#include "Inputs/integer_checks.h"

__device__ int seed = 17;

template <int Step> __global__ void fill(int *out) { out[threadIdx.x] = seed + Step * threadIdx.x; }
__global__ void add_one(int *out) { out[threadIdx.x] += 1; }

struct EarlyTable {
    int *device = nullptr;
    int seed_seen = -1;
    EarlyTable() {
        CHECK(cudaMalloc(&device, 8 * sizeof(int)));
        CHECK(cudaMemset(device, 0x5a, 8 * sizeof(int)));
        CHECK(cudaMemcpyFromSymbol(&seed_seen, seed, sizeof(int)));
        fill<3><<<1, 8>>>(device);
        CHECK(cudaGetLastError());
        // This value must survive whatever initialisation happens between here and main.
        const int replacement = 99;
        CHECK(cudaMemcpyToSymbol(seed, &replacement, sizeof(int)));
    }
};
static EarlyTable table;

int main() {
    int *out = table.device, got[8], seed_now = -1;
    add_one<<<1, 8>>>(out);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(got, out, sizeof got, cudaMemcpyDeviceToHost));
    CHECK(cudaMemcpyFromSymbol(&seed_now, seed, sizeof(int)));
    for (int i = 0; i < 8; i++) EXPECT(i, got[i], 18 + 3 * i);
    EXPECT(0, table.seed_seen, 17);
    EXPECT(0, seed_now, 99);
    puts("ok");
}
