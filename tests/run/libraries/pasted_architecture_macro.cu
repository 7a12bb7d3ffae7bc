// The architecture's macro is named only after token pasting.
#include <cstdio>
#define JOIN(a, b) a##b
__host__ __device__ int side() {
#if JOIN(__CUDA_, ARCH__) >= 800
    return 1;
#else
    return 2;
#endif
}
__global__ void ask(int *p) { *p = side(); }

int main() {
    int *p;
    cudaMallocManaged(&p, sizeof(int));
    ask<<<1, 1>>>(p);
    if (cudaDeviceSynchronize() || *p != 1 || side() != 2)
        return puts("the device took the host's branch"), 1;
    puts("ok");
}
