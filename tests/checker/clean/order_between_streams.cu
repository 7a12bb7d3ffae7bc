// Each way in which the host can order two streams.
#include "../Inputs/buffers.h"

__global__ void bump(int *data) { data[threadIdx.x]++; }

int main() {
    int *data = zeroed(32), *host;
    cudaMallocHost(&host, 128);
    cudaStream_t first, second, brief;
    cudaEvent_t event;
    cudaStreamCreate(&first);
    cudaStreamCreate(&second);
    cudaStreamCreate(&brief);
    cudaEventCreate(&event);

    bump<<<1, 32, 0, first>>>(data);
    cudaEventRecord(event, first);
    cudaStreamWaitEvent(second, event);
    cudaMemcpyAsync(host, data, 128, cudaMemcpyDeviceToHost, second);
    cudaStreamSynchronize(second);
    bump<<<1, 32, 0, first>>>(data);
    while (cudaStreamQuery(first) != cudaSuccess) {
    }
    bump<<<1, 32, 0, second>>>(data);
    bump<<<1, 32>>>(data);
    bump<<<1, 32, 0, brief>>>(data);
    cudaStreamDestroy(brief);
    cudaDeviceSynchronize();
    cudaMemsetAsync(data, 0, 64, first);
    cudaMemsetAsync(data + 16, 0, 64, second);
    cudaDeviceSynchronize();
}
