// Host reference code whose products overflow gives what it gives under nvcc and GCC.
// FLAGS: -O3
#include "Inputs/expect.h"

__global__ void square(int *out) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = i * i;
}

int main() {
    const int n = 65536;
    int *squares = managed<int>(n), mismatches = 0;
    square<<<n / 256, 256>>>(squares);
    wait_for_kernels();
    for (int i = 0; i < n; i++) {
        if (squares[i] != i * i) {
            mismatches++;
            break;
        }
    }
    EXPECT(mismatches, 0);
    return finish();
}
