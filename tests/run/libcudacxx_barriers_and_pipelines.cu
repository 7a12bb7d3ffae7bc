// libcu++'s barriers and pipelines, which sm_90 runs on mbarrier and bulk copies.
// FLAGS: -arch=sm_90
#include "Inputs/expect.h"
#include <cooperative_groups.h>
#include <cuda/barrier>
#include <cuda/pipeline>

namespace cg = cooperative_groups;
using Barrier = cuda::barrier<cuda::thread_scope_block>;

constexpr int threads = 96, batches = 5;

// A third of the threads, scattered over the warps, leaves after each round.
__global__ void dwindle() {
    __shared__ Barrier barrier;
    __shared__ int arrived[3];
    if (threadIdx.x < 3) arrived[threadIdx.x] = 0;
    if (threadIdx.x == 0) init(&barrier, threads);
    __syncthreads();
    for (int round = 0;; round++) {
        atomicAdd(&arrived[round], 1);
        if (threadIdx.x % 3 == round) return barrier.arrive_and_drop();
        barrier.wait(barrier.arrive());
        EXPECT(arrived[round], threads - round * threads / 3);
    }
}

template <class Size> __global__ void copy_under_barrier(const int *in, Size size) {
    __shared__ Barrier barrier;
    alignas(16) __shared__ int staged[threads];
    if (threadIdx.x == 0) init(&barrier, threads);
    __syncthreads();
    for (int batch = 0; batch < batches; batch++) {
        cuda::memcpy_async(cg::this_thread_block(), staged, in + batch * threads, size, barrier);
        barrier.arrive_and_wait();
        EXPECT(staged[threads - 1 - threadIdx.x], in[(batch + 1) * threads - 1 - threadIdx.x]);
        barrier.arrive_and_wait();
    }
}

// The odd threads produce for the even ones.
__global__ void produce_and_consume(const int *in) {
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
    __shared__ int staged[2][threads / 2];
    const bool produces = threadIdx.x % 2;
    auto pipeline = cuda::make_pipeline(cg::this_thread_block(), &state,
                                        produces ? cuda::pipeline_role::producer
                                                 : cuda::pipeline_role::consumer);
    for (int batch = 0, mine = threadIdx.x / 2; batch < batches; batch++) {
        const int *source = in + batch * threads;
        if (produces) {
            pipeline.producer_acquire();
            cuda::memcpy_async(&staged[batch % 2][mine], source + mine, sizeof(int), pipeline);
            pipeline.producer_commit();
        } else {
            pipeline.consumer_wait();
            EXPECT(staged[batch % 2][threads / 2 - 1 - mine], source[threads / 2 - 1 - mine]);
            pipeline.consumer_release();
        }
    }
}

int main() {
    int *in = managed<int>(batches * threads);
    for (int i = 0; i < batches * threads; i++) in[i] = i * i;
    dwindle<<<2, threads>>>();
    copy_under_barrier<<<2, threads>>>(in, threads * sizeof(int));
    copy_under_barrier<<<2, threads>>>(in, cuda::aligned_size_t<16>(threads * sizeof(int)));
    produce_and_consume<<<2, threads>>>(in);
    return finish();
}
