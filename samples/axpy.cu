// y = a * x + y, one thread for each element: the smallest useful kernel.
#include "check.h"

__global__ void axpy(float a, float *x, float *y) {
    y[threadIdx.x] = a * x[threadIdx.x] + y[threadIdx.x];
}

int main() {
    const int count = 4;
    const float a = 2.0f;
    const float x[count] = {1.0f, 2.0f, 3.0f, 4.0f};
    const float y[count] = {10.0f, 20.0f, 30.0f, 40.0f};

    float *device_x = nullptr;
    float *device_y = nullptr;
    CHECK_CUDA(cudaMalloc(&device_x, sizeof x));
    CHECK_CUDA(cudaMalloc(&device_y, sizeof y));
    CHECK_CUDA(cudaMemcpy(device_x, x, sizeof x, cudaMemcpyHostToDevice));
    CHECK_CUDA(cudaMemcpy(device_y, y, sizeof y, cudaMemcpyHostToDevice));

    axpy<<<1, count>>>(a, device_x, device_y);
    CHECK_CUDA(cudaGetLastError());

    // The copy waits for the kernel, because both are in the default stream.
    float result[count];
    CHECK_CUDA(cudaMemcpy(result, device_y, sizeof result, cudaMemcpyDeviceToHost));
    CHECK_CUDA(cudaFree(device_x));
    CHECK_CUDA(cudaFree(device_y));

    int mismatches = 0;
    for (int i = 0; i < count; i++) {
        std::printf("y[%d] = %g\n", i, result[i]);
        if (result[i] != a * x[i] + y[i]) mismatches++;
    }
    return verdict(mismatches);
}
