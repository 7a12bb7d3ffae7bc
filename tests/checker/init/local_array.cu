// Each thread counts in an array that it never cleared.
#include "../Inputs/buffers.h"

template <bool clears> __global__ void histogram(const int *in, int *out, int n) {
    int bins[16];
    for (int bin = 0; clears && bin < 16; bin++) bins[bin] = 0;
    for (int i = threadIdx.x; i < n; i += blockDim.x) {
        if (clears) bins[in[i] % 16]++;
        if (!clears) bins[in[i] % 16]++; // FAULT: local memory that nothing wrote
    }
    out[threadIdx.x] = bins[in[0] % 16];
}

int main() {
    histogram<false><<<1, 32>>>(zeroed(256), zeroed(32), 256);
    histogram<true><<<1, 32>>>(zeroed(256), zeroed(32), 256);
    cudaDeviceSynchronize();
}
