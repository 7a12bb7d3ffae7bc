// An empty asm with a PTX constraint pins a register, in a function that is marked for both sides.
#include <cstdio>
__host__ __device__ inline void pin(float &x) {
#ifdef __CUDA_ARCH__
    asm volatile("" : "+f"(x) : : "memory");
#endif
}
__global__ void twice(float *p) {
    float x = *p;
    pin(x);
    *p = 2 * x;
}

int main() {
    float *p;
    cudaMallocManaged(&p, sizeof(float));
    *p = 4;
    twice<<<1, 1>>>(p);
    cudaDeviceSynchronize();
    if (*p != 8) return 1;
    puts("ok");
}
