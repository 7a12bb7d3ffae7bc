// The memory is freed in stream order, before the kernel.

__global__ void bump(int *data) {
    *data = 1; // FAULT: stream-ordered allocation
}

int main() {
    int *data;
    cudaMallocAsync(&data, 4, 0);
    cudaFreeAsync(data, 0);
    bump<<<1, 1>>>(data);
    cudaDeviceSynchronize();
}
