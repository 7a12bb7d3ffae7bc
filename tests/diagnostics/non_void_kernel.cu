// A kernel is declared with a return type other than void.
#include <cuda_runtime.h>

__global__ int answer(int *out) { // ERROR
    *out = 1;
    return 1;
}

int main() {
    int *out = nullptr;
    cudaMalloc(&out, sizeof(int));
    answer<<<1, 1>>>(out);
    cudaDeviceSynchronize();
    return 0;
}
