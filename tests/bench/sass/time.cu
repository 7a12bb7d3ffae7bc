// Runs each of kernels.cu, as measure.h describes. The usual side makes each array 256 MiB, which is
// more than any GPU's cache.
#include "kernels.cu"
#include "measure.h"

#include <chrono>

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
    printf("empty_launch %.6f\n", time.count() / launches);
}

#define MEASURE(kernel, grid, block, ...)                                                          \
    measure(#kernel, out, n, [&] { kernel<<<grid, block, 1024>>>(__VA_ARGS__); })

int main(int argc, char **argv) {
    const int side = read_arguments(argc, argv, 8192), n = side * side, small = side / 4;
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
    if (mode == "time") measure_launches();
    return differing_kernels > 0;
}
