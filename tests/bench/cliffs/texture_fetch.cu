// A point fetch from a 2-D texture, against a plain load.
#include <algorithm>
#include <cstdio>

#include "best_time.h"

constexpr int N = 1024;
__global__ void by_texture(cudaTextureObject_t in, float *out) {
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
    out[y * N + x] = tex2D<float>(in, x + 1.5f, y + 0.5f);
}

__global__ void by_pointer(const float *in, float *out) {
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
    out[y * N + x] = in[y * N + min(x + 1, N - 1)];
}

int main() {
    float *in, *a, *b;
    for (float **p : {&in, &a, &b}) cudaMallocManaged(p, N * N * sizeof(float));
    for (int i = 0; i < N * N; i++) in[i] = i;
    cudaResourceDesc resource{};
    resource.resType = cudaResourceTypePitch2D;
    resource.res.pitch2D = {in, cudaCreateChannelDesc<float>(), N, N, N * sizeof(float)};
    cudaTextureDesc how{};
    how.addressMode[0] = how.addressMode[1] = cudaAddressModeClamp;
    cudaTextureObject_t texture;
    if (cudaCreateTextureObject(&texture, &resource, &how, nullptr)) return 1;
    dim3 grid(N / 32, N / 8), block(32, 8);
    double plain = best_ms([&] { by_pointer<<<grid, block>>>(in, a); });
    double fetched = best_ms([&] { by_texture<<<grid, block>>>(texture, b); });
    if (cudaGetLastError() || !std::equal(a, a + N * N, b)) return 2;
    printf("pointer %.2f ms, texture %.2f ms: %.1f times\n", plain, fetched, fetched / plain);
}
