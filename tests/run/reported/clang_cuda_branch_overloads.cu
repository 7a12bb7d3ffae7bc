// Portable code that takes __clang__ with __CUDACC__ for clang's CUDA mode still builds; nvcc takes the #else.
#include <cstdio>
#if defined(__clang__) && defined(__CUDACC__)
__host__ inline int side() { return 1; }
__device__ inline int side() { return 2; }
#else
__host__ __device__ inline int side() {
#ifdef __CUDA_ARCH__
    return 2;
#else
    return 1;
#endif
}
#endif
__global__ void k(int *o) { *o = side(); }
int main() {
    int *o;
    cudaMallocManaged(&o, 4);
    k<<<1, 1>>>(o);
    if (cudaDeviceSynchronize() || *o != 2 || side() != 1) return 1;
    puts("ok");
}
