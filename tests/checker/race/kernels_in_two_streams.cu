// The first kernel has long finished, but only by luck.
#include "../Inputs/buffers.h"

#include <unistd.h>

__global__ void produce(int *data) {
    data[threadIdx.x] = 1; // FAULT: between streams
}

__global__ void consume(const int *data, int *out) {
    out[threadIdx.x] = data[threadIdx.x]; // FAULT
}

int main() {
    int *data = zeroed(32), *out = zeroed(32);
    cudaStream_t first, second;
    cudaStreamCreate(&first);
    cudaStreamCreate(&second);
    produce<<<1, 32, 0, first>>>(data);
    usleep(50000);
    consume<<<1, 32, 0, second>>>(data, out);
    cudaDeviceSynchronize();
}
