// FLAGS: -Xcompiler -fno-math-errno
// A flag for the host compiler, common in libraries' builds, must not change a device result.
#include <cmath>
#include <cstdio>
__global__ void wrap(float *v) { v[0] = fmodf(v[0], v[1]); }

int main() {
    float *v;
    cudaMallocManaged(&v, 2 * sizeof(float));
    v[0] = 1e10f, v[1] = 3;
    wrap<<<1, 1>>>(v);
    if (cudaDeviceSynchronize() || v[0] != 1) return printf("%g, expected 1\n", v[0]), 1;
    puts("ok");
}
