// A counter behind a __restrict__ pointer, guarded by a lock with fences: nvcc reloads it each turn.
#include <cstdio>
__global__ void count(int *lock, int *__restrict__ total, int turns) {
    for (int i = 0; i < turns; i++) {
        while (atomicCAS(lock, 0, 1)) {
        }
        __threadfence();
        *total += 1;
        __threadfence();
        atomicExch(lock, 0);
    }
}

int main() {
    int *p;
    cudaMallocManaged(&p, 256 * sizeof(int));
    p[0] = p[128] = 0;
    count<<<4, 64>>>(p, p + 128, 50);
    cudaDeviceSynchronize();
    if (p[128] != 4 * 64 * 50) return printf("counted %d\n", p[128]), 1;
    puts("ok");
}
