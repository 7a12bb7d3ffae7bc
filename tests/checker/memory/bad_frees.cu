// Each way of freeing what cannot be freed.
#include "../Inputs/buffers.h"

int main() {
    int *data = zeroed(8), *pinned, local;
    cudaMallocHost(&pinned, 32);
    cudaFree(data + 1); // FAULT: not the start of its allocation
    cudaFree(data);
    cudaFree(data);   // FAULT: double free of a 32-byte allocation
    cudaFree(pinned); // FAULT: pinned allocation by the wrong function
    cudaFree(&local); // FAULT: in no allocation
    cudaFree(nullptr);
    cudaDeviceSynchronize();
}
