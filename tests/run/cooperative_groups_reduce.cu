// Cooperative groups reduce and scan over tiles, coalesced threads and blocks.
#include "Inputs/expect.h"
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

namespace cg = cooperative_groups;

constexpr int threads = 128, blocks = 3;

struct Totals {
    int sum, odd;
    double halves;
};

__global__ void reduce(const int *in, Totals *totals) {
    __shared__ int staged[threads];
    const cg::thread_block block = cg::this_thread_block();
    cg::memcpy_async(block, staged, in + blockIdx.x * threads, sizeof staged);
    cg::wait(block);
    const int value = staged[threads - 1 - block.thread_rank()];

    const auto two_warps = cg::tiled_partition<64>(block);
    const int sum = cg::reduce(two_warps, value, cg::plus<int>());
    if (two_warps.thread_rank() == 0) atomicAdd(&totals->sum, sum);

    const auto eight = cg::tiled_partition<8>(block);
    const double halves = cg::reduce(eight, value / 2.0, cg::plus<double>());
    if (eight.thread_rank() == 0) atomicAdd(&totals->halves, halves);
    EXPECT(cg::inclusive_scan(eight, 2), 2 * int(eight.thread_rank() + 1));

    const auto same_parity = cg::binary_partition(cg::tiled_partition<32>(block), value % 2 != 0);
    EXPECT(cg::reduce(same_parity, value % 2, cg::greater<int>()), value % 2);

    if (value % 2) {
        const cg::coalesced_group active = cg::coalesced_threads();
        const int odd = cg::reduce(active, value, cg::plus<int>());
        if (active.thread_rank() == 0) atomicAdd(&totals->odd, odd);
    }
}

int main() {
    int *in = managed<int>(blocks * threads);
    Totals *got = managed<Totals>(1), want = {};
    *got = {};
    for (int i = 0; i < blocks * threads; i++) {
        in[i] = i * i % 101;
        want.sum += in[i];
        want.odd += in[i] % 2 ? in[i] : 0;
    }
    reduce<<<blocks, threads>>>(in, got);
    wait_for_kernels();
    EXPECT(got->sum, want.sum);
    EXPECT(got->odd, want.odd);
    EXPECT(got->halves, want.sum / 2.0);
    return finish();
}
