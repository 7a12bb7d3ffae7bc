// A filter's weights are read one too far.
#include "../Inputs/buffers.h"

__constant__ float weights[5] = {1, 2, 3, 2, 1}, others[5] = {1, 1, 1, 1, 1};

__global__ void weigh(float *out) {
    float weight = weights[threadIdx.x]; // FAULT: 20-byte variable `weights`
    out[threadIdx.x] = weight + others[threadIdx.x / 2];
}

int main() {
    weigh<<<1, 6>>>(zeroed<float>(6));
    cudaDeviceSynchronize();
}
