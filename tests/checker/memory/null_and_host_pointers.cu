// Kernels are given pointers that are not device memory. The program still gets its error.
// CHECK: cudaErrorIllegalAddress
#include <cstdio>

__global__ void set(int *nothing, int *on_host) {
    nothing[1] = 1; // FAULT: null pointer
    on_host[1] = 1; // FAULT: host pointer
}

int main() {
    int on_host[2];
    set<<<1, 1>>>(nullptr, on_host);
    fprintf(stderr, "%s\n\n", cudaGetErrorName(cudaDeviceSynchronize()));
}
