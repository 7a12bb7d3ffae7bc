// "#pragma weak a = b" makes the declared variable a an alias of b in a CUDA file's host code.
#include <cstdio>
__global__ void k(int *o) { *o = 9; }
int run() {
    int *o;
    cudaMallocManaged(&o, 4);
    k<<<1, 1>>>(o);
    cudaDeviceSynchronize();
    return *o;
}
struct Backend {
    int (*go)();
};
extern Backend chosen;
Backend onDevice = {run};
#pragma weak chosen = onDevice
int main() {
    if (chosen.go() != 9) return 1;
    puts("ok");
}
