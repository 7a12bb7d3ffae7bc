// The extended-lambda traits tell a __device__ lambda from a host one, so each runs on its own side.
#include <cstdio>
template <class F> __global__ void each(F f) { f(threadIdx.x); }
template <class F> void run(int n, F f) {
    if constexpr (__nv_is_extended_device_lambda_closure_type(F))
        each<<<1, n>>>(f);
    else
        for (int i = 0; i < n; i++) f(i);
}
int main() {
    int *o;
    cudaMallocManaged(&o, 16);
    run(4, [=](int i) { o[i] = i; });
    run(4, [=] __device__(int i) { o[i] += blockDim.x; });
    if (cudaDeviceSynchronize() || o[3] != 7) return 1;
    puts("ok");
}
