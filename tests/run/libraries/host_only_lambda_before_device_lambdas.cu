// An ordinary lambda that only the host sees does not change which kernel a device lambda is.
#include <cstdio>
template <class F> __global__ void call(F f) { f(); }

int main() {
    int *v;
    cudaMallocManaged(&v, 2 * sizeof(int));
#ifndef __CUDA_ARCH__
    auto announce = [] { puts("starting"); };
    announce();
#endif
    call<<<1, 1>>>([=] __device__() { v[0] = 1; });
    call<<<1, 1>>>([=] __device__() { v[1] = 2; });
    if (cudaDeviceSynchronize() || v[0] != 1 || v[1] != 2) return 1;
    puts("ok");
}
