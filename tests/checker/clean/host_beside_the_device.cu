// The host may use what the device does not, and what the device has told it of.
#include "../Inputs/buffers.h"
#include <cstdio>

__global__ void publish(int *data, volatile int *flag, volatile int *go) {
    while (!*go) {
    }
    *data = 5;
    __threadfence_system();
    *flag = 1;
}

int main() {
    int *pinned, *device = zeroed(1500);
    cudaMallocHost(&pinned, 3000 * sizeof(int));
    // The halves share a page, and a system call fills the second.
    cudaMemcpyAsync(device, pinned, 1500 * sizeof(int), cudaMemcpyHostToDevice);
    FILE *zeros = fopen("/dev/zero", "r");
    setbuf(zeros, nullptr);
    if (fread(pinned + 1500, sizeof(int), 1500, zeros) != 1500) return 2;
    cudaDeviceSynchronize();

    volatile int *flags = pinned + 1500;
    publish<<<1, 1>>>(pinned, flags, flags + 1);
    flags[1] = 1;
    while (!flags[0]) {
    }
    cudaGetDevice(pinned + 1);
    return *pinned == 5 ? 0 : 2;
}
