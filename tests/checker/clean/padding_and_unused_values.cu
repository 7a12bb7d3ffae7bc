// Unwritten bytes are read, and decide nothing.
#include "../Inputs/buffers.h"

struct Padded {
    char tag;
    double value;
    int count;
};

struct alignas(16) Point {
    float x, y, z;
};

__global__ void fill(Padded *padded, Point *points) {
    int t = threadIdx.x;
    padded[t].tag = t, padded[t].value = t, padded[t].count = t;
    points[t].x = points[t].y = points[t].z = t;
}

template <class T> __global__ void reverse(const T *in, T *out) {
    __shared__ T tile[32];
    tile[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = tile[31 - threadIdx.x];
}

__global__ void change(Padded *padded, const Point *points) {
    Padded own = padded[threadIdx.x];
    Point point = points[threadIdx.x];
    own.tag++, own.count++, own.value += point.x + point.y + point.z;
    padded[threadIdx.x + 32] = own;
}

__global__ void partial_tile(float *out, int n) {
    __shared__ float tile[64];
    int t = threadIdx.x;
    if (t < n) tile[t] = t;
    __syncthreads();
    float scaled = static_cast<volatile float *>(tile)[t ^ 1] * 2;
    __syncthreads();
    tile[t] = scaled;
    __syncthreads();
    if (t < n) out[t] = tile[n - 1 - t];
}

int main() {
    Padded *padded = unwritten<Padded>(64);
    Point *points = unwritten<Point>(64);
    fill<<<1, 32>>>(padded, points);
    reverse<<<1, 32>>>(padded, padded + 32);
    reverse<<<1, 32>>>(points, points + 32);
    change<<<1, 32>>>(padded, points + 32);
    partial_tile<<<1, 64>>>(zeroed<float>(40), 40);
    cudaDeviceSynchronize();
}
