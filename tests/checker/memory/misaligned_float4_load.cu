// A float4 is loaded from an in-bounds address that is only four-byte aligned.
#include <cuda_runtime.h>

__global__ void sum_four(const float *data, int first, float *out) {
    float4 v = *reinterpret_cast<const float4 *>(data + first); // FAULT
    out[0] = v.x + v.y + v.z + v.w;
}

int main() {
    float *data = nullptr, *out = nullptr;
    if (cudaMalloc(&data, 16 * sizeof(float)) != cudaSuccess) return 0;
    if (cudaMalloc(&out, sizeof(float)) != cudaSuccess) return 0;
    cudaMemset(data, 0, 16 * sizeof(float));
    sum_four<<<1, 1>>>(data, 1, out);
    cudaDeviceSynchronize();
    cudaFree(data);
    cudaFree(out);
    return 0;
}
