// An output is added to, and was never cleared.
#include "../Inputs/buffers.h"

__global__ void add(float *out) {
    out[threadIdx.x] += 1; // FAULT: global memory that nothing wrote
}

int main() {
    add<<<1, 32>>>(unwritten<float>(32));
    cudaDeviceSynchronize();
}
