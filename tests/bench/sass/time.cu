// Times each of kernels.cu on the device at hand. It prints a line for each: the name, the median
// in milliseconds, and a checksum of the result, so that two compilers' builds can be compared.
//
// An argument sets the side of the square arrays, a power of two. The default, 8192, makes each
// 256 MiB, which is more than any GPU's cache.
#include "kernels.cu"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

static void check(cudaError_t error) {
    if (error == cudaSuccess) return;
    fprintf(stderr, "%s\n", cudaGetErrorString(error));
    exit(1);
}

template <class T, class Element> static T *device_array(int count, Element element) {
    std::vector<T> host(count);
    for (int i = 0; i < count; i++) host[i] = element(i);
    T *device;
    check(cudaMalloc(&device, count * sizeof(T)));
    check(cudaMemcpy(device, host.data(), count * sizeof(T), cudaMemcpyHostToDevice));
    return device;
}

static unsigned scramble(unsigned i) { return (i * 2654435761u ^ i >> 7) * 2246822519u >> 8; }

template <class Launch>
static void measure(const char *name, float *out, int count, Launch launch) {
    std::vector<float> result(count), times(9);
    check(cudaMemset(out, 0, count * sizeof(float)));
    launch();
    check(cudaGetLastError());
    check(cudaMemcpy(result.data(), out, count * sizeof(float), cudaMemcpyDeviceToHost));
    double checksum = 0;
    for (int i = 0; i < count; i++) checksum += fabs(result[i]) * (1 + i % 7);

    cudaEvent_t start, end;
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&end));
    for (float &time : times) {
        check(cudaEventRecord(start));
        launch();
        check(cudaEventRecord(end));
        check(cudaEventSynchronize(end));
        check(cudaEventElapsedTime(&time, start, end));
    }
    std::sort(times.begin(), times.end());
    printf("%s %.6f %.9e\n", name, times[times.size() / 2], checksum);
}

__global__ void nothing() {}

// The host's time for a launch is what the runtime in between can add to.
static void measure_launches() {
    const int launches = 20000;
    nothing<<<1, 1>>>();
    check(cudaDeviceSynchronize());
    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < launches; i++) nothing<<<1, 1>>>();
    check(cudaDeviceSynchronize());
    std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    printf("empty_launch %.6f 1\n", time.count() / launches);
}

#define MEASURE(kernel, grid, block, ...)                                                          \
    measure(#kernel, out, n, [&] { kernel<<<grid, block, 1024>>>(__VA_ARGS__); })

int main(int argc, char **argv) {
    const int side = argc > 1 ? atoi(argv[1]) : 8192, n = side * side, small = side / 4;
    const int cube = int(cbrt(n)) / 16 * 16, bodies = 4 * side, rows = n / 16, records = n / 64;
    float *a = device_array<float>(n, [](int i) { return scramble(i) * 0x1p-24f; });
    float *b = device_array<float>(n, [](int i) { return scramble(~i) * 0x1p-24f; });
    float *out = device_array<float>(n, [](int) { return 0.0f; });
    int *keys = device_array<int>(n, [&](int i) { return scramble(i) % n; });
    int *starts = device_array<int>(rows + 1, [](int i) { return 16 * i; });
    const dim3 square(16, 16), squares(side / 16, side / 16), fewer(small / 16, small / 16);
    const Transform transform = {{{1, 2, 3, 4}, {5, 6, 7, 8}, {9, 1, 2, 3}}};

    MEASURE(saxpy, n / 256, 256, 2, a, out, n);
    MEASURE(grid_stride, side / 4, 256, a, out, n);
    MEASURE(add_vectors, n / 1024, 256, (float4 *)a, (float4 *)b, (float4 *)out, n / 4);
    MEASURE(convolve_3x3, squares, square, a, out, side, side);
    MEASURE(stencil_3d, dim3(cube / 16, cube / 16), square, a, out, cube);
    MEASURE(filter_1d, n / 256, 256, a, out, n);
    MEASURE(matrix_vector, side / 64, 64, a, b, out, side);
    MEASURE(product_plain, fewer, square, a, b, out, small);
    MEASURE(product_in_place, fewer, square, a, b, out, small);
    MEASURE(product_tiled, fewer, square, a, b, out, small);
    MEASURE(product_blocked, dim3(small / 64, small / 64), square, a, b, out, small);
    MEASURE(transpose, dim3(side / 32, side / 32), dim3(32, 8), a, out, side);
    MEASURE(reduce_tree, n / 256, 256, a, out);
    MEASURE(reduce_shuffle, n / 256, 256, a, out);
    MEASURE(scan_block, n / 256, 256, a, out);
    MEASURE(histogram, side / 8, 256, keys, out, n);
    MEASURE(sparse_product, rows / 256, 256, starts, keys, a, b, out);
    MEASURE(n_body, bodies / 256, 256, (float4 *)a, (float4 *)out, bodies);
    MEASURE(option_price, n / 256, 256, a, b, out, n);
    MEASURE(escape_time, squares, square, out, side, 64);
    MEASURE(exponential_sum, side, 32, a, out, side);
    MEASURE(transform_points, n / 1024, 256, transform, a, out, n / 4);
    MEASURE(gather_records, records / 256, 256, (Record *)a, keys, (Record *)out, records);
    MEASURE(median_of_nine, n / 256, 256, a, out, n);
    MEASURE(random_walk, n / 256, 256, out, 64);
    MEASURE(polynomial, n / 256, 256, a, b, out, 32);
    measure_launches();
}
