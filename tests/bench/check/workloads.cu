// Runs the kernel that its argument names, then prints the processor seconds that took, the bytes
// that it allocated on the device, and how many bytes the process grew by.
#include <cstdio>
#include <ctime>
#include <string>
#include <sys/resource.h>

__global__ void add(const float *a, const float *b, float *sum) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    sum[i] = a[i] + b[i];
}

__global__ void stencil(const float *in, float *out, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x == 0 || y == 0 || x == n - 1 || y == n - 1) return;
    int i = y * n + x;
    out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
}

__global__ void matmul(const float *a, const float *b, float *c, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[y * n + k] * b[k * n + x];
    c[y * n + x] = sum;
}

__global__ void tiled_matmul(const float *a, const float *b, float *c, int n) {
    __shared__ float left[16][16], right[16][16];
    int tx = threadIdx.x, ty = threadIdx.y, x = blockIdx.x * 16 + tx, y = blockIdx.y * 16 + ty;
    float sum = 0;
    for (int start = 0; start < n; start += 16) {
        left[ty][tx] = a[y * n + start + tx];
        right[ty][tx] = b[(start + ty) * n + x];
        __syncthreads();
        for (int k = 0; k < 16; k++) sum += left[ty][k] * right[k][tx];
        __syncthreads();
    }
    c[y * n + x] = sum;
}

__global__ void reduce(const float *in, float *out) {
    __shared__ float tile[256];
    int t = threadIdx.x;
    tile[t] = in[blockIdx.x * 256 + t];
    for (int half = 128; half > 0; half /= 2) {
        __syncthreads();
        if (t < half) tile[t] += tile[t + half];
    }
    if (t == 0) out[blockIdx.x] = tile[0];
}

__global__ void histogram(const unsigned char *bytes, int *bins) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(&bins[bytes[i] ^ i * 2654435761u >> 22], 1);
}

__global__ void gather(const float *in, float *out, unsigned n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[i * 2654435761u % n];
}

size_t allocated = 0;

template <class T = float> T *buffer(size_t count) {
    T *data;
    cudaMalloc(&data, count * sizeof(T));
    cudaMemset(data, 1, count * sizeof(T));
    allocated += count * sizeof(T);
    return data;
}

long peak_bytes() {
    rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss * 1024;
}

template <class Launch> int measure(long baseline, int rounds, Launch launch) {
    cudaDeviceSynchronize();
    std::clock_t start = std::clock();
    for (int round = 0; round < rounds; round++) launch();
    if (cudaDeviceSynchronize() != cudaSuccess) return 1;
    double seconds = double(std::clock() - start) / CLOCKS_PER_SEC;
    printf("%f %zu %ld\n", seconds, allocated, peak_bytes() - baseline);
    return 0;
}

int main(int, char **arguments) {
    const std::string name = arguments[1];
    // Large enough that the checker's records of it fit in no cache.
    const bool is_large = name == "large-gather";
    const int side = is_large ? 4096 : 1024, n = side * side, order = 320;
    const dim3 tile(16, 16), tiles(order / 16, order / 16);
    cudaFree(nullptr);
    const long baseline = peak_bytes();
    if (name == "matmul" || name == "tiled-matmul") {
        float *a = buffer(order * order), *b = buffer(order * order), *c = buffer(order * order);
        auto kernel = name == "matmul" ? matmul : tiled_matmul;
        return measure(baseline, 1, [&] { kernel<<<tiles, tile>>>(a, b, c, order); });
    }
    if (name == "histogram") {
        auto *bytes = buffer<unsigned char>(n);
        int *bins = buffer<int>(1024);
        return measure(baseline, 1, [&] { histogram<<<n / 256, 256>>>(bytes, bins); });
    }
    float *a = buffer(n), *b = buffer(n);
    if (name == "add") {
        float *sum = buffer(n);
        return measure(baseline, 4, [&] { add<<<n / 256, 256>>>(a, b, sum); });
    }
    return measure(baseline, is_large ? 2 : 4, [&] {
        if (name == "stencil") stencil<<<dim3(side / 32, side / 8), dim3(32, 8)>>>(a, b, side);
        if (name == "reduce") reduce<<<n / 256, 256>>>(a, b);
        if (name == "gather" || is_large) gather<<<n / 256, 256>>>(a, b, n);
        std::swap(a, b);
    });
}
