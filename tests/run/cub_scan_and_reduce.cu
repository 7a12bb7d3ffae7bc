// CUB's block scan, and its device-wide reduction and scan, agree with loops on the host.
#include "Inputs/expect.h"
#include <cub/block/block_scan.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

constexpr int threads = 128, items = 3, count = 30000;

__global__ void scan_block(const int *in, int *out) {
    using Scan = cub::BlockScan<int, threads>;
    __shared__ Scan::TempStorage storage;
    int mine[items];
    for (int i = 0; i < items; i++) mine[i] = in[threadIdx.x * items + i];
    Scan(storage).ExclusiveSum(mine, mine);
    for (int i = 0; i < items; i++) out[threadIdx.x * items + i] = mine[i];
}

// CUB's first call only says how much scratch memory the second needs.
template <class Algorithm> void run(Algorithm algorithm) {
    size_t bytes = 0;
    CHECK(algorithm(nullptr, bytes));
    CHECK(algorithm(managed<char>(bytes), bytes));
}

int main() {
    int *in = managed<int>(count), *block = managed<int>(threads * items);
    int *prefixes = managed<int>(count), *total = managed<int>(1);
    for (int i = 0; i < count; i++) in[i] = i * 37 % 101 - 40;

    scan_block<<<1, threads>>>(in, block);
    run([&](void *scratch, size_t &bytes) {
        return cub::DeviceReduce::Sum(scratch, bytes, in, total, count);
    });
    run([&](void *scratch, size_t &bytes) {
        return cub::DeviceScan::ExclusiveSum(scratch, bytes, in, prefixes, count);
    });
    wait_for_kernels();

    int sum = 0;
    for (int i = 0; i < count && !failures; sum += in[i++]) {
        if (i < threads * items) EXPECT(block[i], sum);
        EXPECT(prefixes[i], sum);
    }
    EXPECT(*total, sum);
    return finish();
}
