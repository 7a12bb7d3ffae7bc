// One float of four was never set, and it is used.
#include "../Inputs/buffers.h"

__global__ void fill(float4 *v) { v->x = v->y = v->z = 1; }

__global__ void sum(const float4 *in, float *out) {
    float4 v = *in; // FAULT
    *out = v.x + v.y + v.z + v.w;
}

int main() {
    float4 *v = unwritten<float4>(1);
    fill<<<1, 1>>>(v);
    sum<<<1, 1>>>(v, zeroed<float>(1));
    cudaDeviceSynchronize();
}
