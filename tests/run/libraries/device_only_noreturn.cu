// FLAGS: -Werror all-warnings
// A __device__ function whose body is empty only in the host pass (ggml's NO_DEVICE_CODE).
#include <cstdio>
[[noreturn]] __device__ void give_up() {
    __trap();
    __builtin_unreachable();
}
__device__ int halve(int x) {
#ifdef __CUDA_ARCH__
    if (x % 2 == 0) return x / 2;
    give_up();
#endif
}
__global__ void run(int *v) { *v = halve(*v); }
int main() {
    int *v;
    cudaMallocManaged(&v, sizeof(int));
    *v = 42;
    run<<<1, 1>>>(v);
    if (cudaDeviceSynchronize() != cudaSuccess || *v != 21) return 1;
    puts("ok");
}
