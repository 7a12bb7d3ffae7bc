// nvcc takes asm operands with no comma between them.
#include <cstdio>
__global__ void k(int *o, int a, int b) {
    int r;
    asm("mad.lo.s32 %0, %1, %2, %3;" : "=r"(r) : "r"(a) "r"(b), "r"(4));
    *o = r;
}
int main() {
    int *o;
    cudaMallocManaged(&o, 4);
    k<<<1, 1>>>(o, 6, 7);
    if (cudaDeviceSynchronize() || *o != 46) return 1;
    puts("ok");
}
