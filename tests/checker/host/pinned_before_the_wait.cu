// The host uses pinned buffers while copies may be under way, and waits for the wrong stream.
#include "../Inputs/buffers.h"

int main() {
    int *in, *out, *device = zeroed(512);
    cudaMallocHost(&in, 1024);
    cudaMallocHost(&out, 1024);
    cudaStream_t up, down;
    cudaStreamCreate(&up);
    cudaStreamCreate(&down);
    cudaMemcpyAsync(device, in, 1024, cudaMemcpyHostToDevice, up);
    cudaMemcpyAsync(out, device + 256, 1024, cudaMemcpyDeviceToHost, down);
    in[0] = 1; // FAULT: by a copy
    cudaStreamSynchronize(up);
    in[0] = 2;
    volatile int seen = out[255]; // FAULT: the copy is in stream 2
    cudaStreamSynchronize(down);
    seen = out[255];
}
