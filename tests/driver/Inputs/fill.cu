#include <cstdio>

__global__ void fill(int *out, int value) { out[threadIdx.x] = value; }

int main(int argc, char **argv) {
    int *out = nullptr;
    if (cudaMallocManaged(&out, 2 * sizeof(int)) != cudaSuccess) return 1;
    fill<<<1, 2>>>(out, 42);
    if (cudaDeviceSynchronize() != cudaSuccess) return 1;
    std::printf("filled %d", out[1]);
    for (int i = 1; i < argc; i++) std::printf(" [%s]", argv[i]);
    std::puts("");
    return argc - 1;
}
