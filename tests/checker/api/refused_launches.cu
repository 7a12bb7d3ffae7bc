// Launches that are refused, with nothing to look at the error. The last of each kind is correct.
#include "../Inputs/buffers.h"

__global__ void increment(int *data) { data[threadIdx.x]++; }
__global__ void __launch_bounds__(64) bounded() {}

int main() {
    int *data = zeroed(2048);
    increment<<<1, 2048>>>(data);          // FAULT: the block has 2048 threads
    increment<<<100 / 256, 256>>>(data);   // FAULT: the grid is (0,1,1)
    increment<<<1, 32, 100 << 10>>>(data); // FAULT: 102400 bytes of dynamic shared memory
    increment<<<1, 1024>>>(data);
    bounded<<<1, 128>>>(); // FAULT: __launch_bounds__ allows 64
    bounded<<<1, 64>>>();
    cudaDeviceSynchronize();
}
