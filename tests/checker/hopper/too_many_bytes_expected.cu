// A barrier expects more bytes than come, so that a GPU would hang.
// FLAGS: -gencode arch=compute_90a,code=sm_90a
#include "../../run/Inputs/hopper.h"
#include "../Inputs/buffers.h"

// CHECK: 16 bytes
__global__ void load(int *data) {
    __shared__ alignas(16) int tile[8];
    __shared__ uint64_t filled;
    INIT_BARRIER(filled, 1);
    EXPECT_BYTES(filled, sizeof tile);
    LOAD_IN_BULK(tile, data, sizeof tile / 2, filled);
    AWAIT_PHASE(filled, 0); // FAULT
    data[0] = tile[1];
}

int main() {
    load<<<1, 1>>>(zeroed(8));
    cudaDeviceSynchronize();
}
