// A tile is read before the wait for its copy. The second kernel is the correct twin.
// FLAGS: -gencode arch=compute_90a,code=sm_90a
#include "../../run/Inputs/hopper.h"
#include "../Inputs/buffers.h"

template <bool waits_first> __global__ void first_value(int *data) {
    __shared__ alignas(16) int tile[4];
    __shared__ uint64_t filled;
    tile[0] = 0;
    INIT_BARRIER(filled, 1);
    EXPECT_BYTES(filled, sizeof tile);
    if (waits_first) {
        LOAD_IN_BULK(tile, data, sizeof tile, filled);
        AWAIT_PHASE(filled, 0);
        data[4] = tile[0];
    } else {
        LOAD_IN_BULK(tile, data, sizeof tile, filled);
        data[4] = tile[0]; // FAULT: a bulk copy may still be writing
        AWAIT_PHASE(filled, 0);
    }
}

int main() {
    first_value<false><<<1, 1>>>(zeroed(8));
    first_value<true><<<1, 1>>>(zeroed(8));
    cudaDeviceSynchronize();
}
