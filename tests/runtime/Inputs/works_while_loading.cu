// A library whose constructor and destructor wait for the device, while they hold the loader's lock.
#include <cstdio>

__global__ void count(unsigned *total) { atomicAdd(total, __sinf(threadIdx.x) < 2); }

static void work(const char *moment) {
    unsigned *total;
    cudaMallocManaged(&total, sizeof *total);
    *total = 0;
    for (int launch = 0; launch < 64; launch++) count<<<256, 256, 0, cudaStreamPerThread>>>(total);
    cudaLaunchHostFunc(
        cudaStreamPerThread, [](void *total) { ++*static_cast<unsigned *>(total); }, total);
    cudaDeviceSynchronize();
    printf("%s: %u\n", moment, *total);
    cudaFree(total);
}

static struct Global {
    Global() { work("loading"); }
    ~Global() { work("unloading"); }
} global;
