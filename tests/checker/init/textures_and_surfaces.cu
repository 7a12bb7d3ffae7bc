// Lookups in an array of which only the first rows were filled, and in memory that was freed.
#include "../Inputs/buffers.h"

__global__ void look_up(cudaTextureObject_t texture, cudaSurfaceObject_t surface, float *out) {
    int x = threadIdx.x;
    out[x] = tex2D<float>(texture, x + 0.5f, 1.5f) + surf2Dread<float>(surface, 4 * x, 1);
    out[8 + x] = tex2D<float>(texture, x + 0.5f, 2.5f); // FAULT: nothing wrote
    out[16 + x] = surf2Dread<float>(surface, 4 * x, 3); // FAULT: nothing wrote
}

__global__ void fetch(cudaTextureObject_t texture, float *out) {
    out[0] = tex1Dfetch<float>(texture, 100);
    out[1] = tex1Dfetch<float>(texture, 2); // FAULT: use after free
}

int main() {
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    cudaResourceDesc resource{cudaResourceTypeArray};
    cudaMallocArray(&resource.res.array.array, &format, 8, 4, cudaArraySurfaceLoadStore);
    float rows[2][8] = {}, *out = zeroed<float>(24), *linear = zeroed<float>(8);
    cudaMemcpy2DToArray(resource.res.array.array, 0, 0, rows, 32, 32, 2, cudaMemcpyHostToDevice);
    cudaTextureDesc sampling{};
    sampling.filterMode = cudaFilterModeLinear;
    cudaTextureObject_t texture;
    cudaSurfaceObject_t surface;
    cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
    cudaCreateSurfaceObject(&surface, &resource);
    look_up<<<1, 8>>>(texture, surface, out);

    resource.resType = cudaResourceTypeLinear;
    resource.res.linear = {linear, format, 32};
    sampling = {};
    cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
    cudaFree(linear);
    fetch<<<1, 1>>>(texture, out);
    cudaDeviceSynchronize();
}
