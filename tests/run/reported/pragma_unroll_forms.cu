// nvcc ignores, with a warning, an unroll count that is not positive and an unroll pragma that no loop follows.
#include <cstdio>
template <int N> __device__ int sum(const int *p) {
    int s = 0;
#pragma unroll(N < 8 ? 1 : N / 2)
    for (int i = 0; i < N; i++) s += p[i];
#pragma unroll N - 5
    for (int i = 0; i < N; i++) s += p[i];
#pragma unroll
    int j = 0;
    while (j < N) s += p[j++];
    return s;
}
__global__ void k(int *p) { p[4] = sum<4>(p); }
int main() {
    int *p;
    cudaMallocManaged(&p, 20);
    for (int i = 0; i < 4; i++) p[i] = i;
    k<<<1, 1>>>(p);
    if (cudaDeviceSynchronize() || p[4] != 18) return 1;
    puts("ok");
}
