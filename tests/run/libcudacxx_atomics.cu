// <cuda/atomic> counts, passes a message between blocks, and shares its object with the host.
#include "Inputs/expect.h"
#include <cuda/atomic>

struct Shared {
    cuda::atomic<int, cuda::thread_scope_system> count{0};
    cuda::atomic<bool, cuda::thread_scope_device> ready{false};
    float sum = 0;
    int message = 0;
};

__global__ void cooperate(Shared *shared) {
    shared->count.fetch_add(2, cuda::memory_order_relaxed);
    cuda::atomic_ref<float, cuda::thread_scope_device>(shared->sum).fetch_add(0.5f);
    if (threadIdx.x != 0) return;
    if (blockIdx.x == 0) {
        shared->message = 42;
        shared->ready.store(true, cuda::memory_order_release);
    } else {
        while (!shared->ready.load(cuda::memory_order_acquire)) __nanosleep(100);
        EXPECT(shared->message, 42);
    }
}

int main() {
    Shared *shared = new (managed<Shared>(1)) Shared;
    shared->count++;
    cooperate<<<2, 50>>>(shared);
    wait_for_kernels();
    EXPECT(shared->count.load(), 201);
    EXPECT(shared->sum, 50);
    return finish();
}
