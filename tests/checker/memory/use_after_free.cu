// A freed address is not handed out again, so the stale pointer is caught.
#include "../Inputs/buffers.h"

__global__ void bump(int *data) {
    data[threadIdx.x] = 1; // FAULT: use after free
}

// CHECK: it was freed
// CHECK-NEXT: use_after_free.cu:
// CHECK-NEXT: cudaFree(stale);

int main() {
    int *stale = zeroed(32);
    cudaFree(stale);
    zeroed(32);
    bump<<<1, 32>>>(stale);
    cudaDeviceSynchronize();
}
