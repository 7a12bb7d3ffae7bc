// Under this pragma a template for both sides may name a host function on a path that the device never takes.
#include <cstdio>
struct OnHost {
    int operator()() const { return 1; }
};
#pragma nv_exec_check_disable
template <class F> __host__ __device__ int pick(bool on_host, F f) { return on_host ? f() : 7; }
__global__ void run(int *v) { *v = pick(false, OnHost{}); }

int main() {
    int *v;
    cudaMallocManaged(&v, sizeof(int));
    run<<<1, 1>>>(v);
    if (cudaDeviceSynchronize() || *v != 7 || pick(true, OnHost{}) != 1) return 1;
    puts("ok");
}
