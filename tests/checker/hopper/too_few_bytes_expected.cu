// A barrier expects one copy of two, so that its phase ends too soon.
// FLAGS: -gencode arch=compute_90a,code=sm_90a
#include "../../run/Inputs/hopper.h"
#include "../Inputs/buffers.h"

__global__ void load(int *data) {
    __shared__ alignas(16) int first[4], second[4];
    __shared__ uint64_t filled;
    second[0] = 0;
    INIT_BARRIER(filled, 1);
    EXPECT_BYTES(filled, sizeof first);
    LOAD_IN_BULK(first, data, sizeof first, filled);
    LOAD_IN_BULK(second, data + 4, sizeof second, filled); // FAULT: a block exits
    AWAIT_PHASE(filled, 0);
    data[8] = first[0] + second[0]; // FAULT: a bulk copy may still be writing
}

int main() {
    load<<<1, 1>>>(zeroed(12));
    cudaDeviceSynchronize();
}
