// Device code converts between 128-bit integers and floating point, and divides them.
#include <cstdio>
struct R {
    double d;
    float f;
    __int128 i, q;
};
__global__ void k(R *r, unsigned __int128 u, double x) {
    r->d = (double)u;
    r->f = (float)-(__int128)u;
    r->i = (__int128)x;
    r->q = (__int128)u / (__int128)(x / 0x1p60);
}
int main() {
    R *r;
    cudaMallocManaged(&r, sizeof *r);
    k<<<1, 1>>>(r, (unsigned __int128)3 << 100, -0x1p90);
    if (cudaDeviceSynchronize()) return 1;
    if (r->d != 0x3p100 || r->f != -0x3p100f || r->i != -((__int128)1 << 90) ||
        r->q != -((__int128)3 << 70))
        return 2;
    puts("ok");
}
