// Times each kernel on one backend: CUDA, or OpenCL if built with -DOPENCL and given kernels.h.
// For each it prints a line, `name cold_ms warm_ms roofline_ms sum sum_of_magnitudes`. The sums are
// over the first result.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "kernels.h"

struct Case {
    const char *name;
    void (*kernel)(const float *, const float *, float *, int);
    int n;
    dim3 threads, block;
    // The words that it must read or write, and its operations on floats or bytes.
    double words, operations;
    bool gives_bfloats = false;
};

#ifndef VECTOR_BYTES
#define VECTOR_BYTES 16
#endif

constexpr int WORDS = 1 << 24;
constexpr size_t BYTES = WORDS * sizeof(float);

#ifdef OPENCL
#include "opencl_backend.h"
#else
#include "cuda_backend.h"
#endif

#define CASE(name, ...)                                                                            \
    Case { #name, name, __VA_ARGS__ }
constexpr double CUBE = 640.0 * 640 * 640, MILLION = 1 << 20;
static const Case CASES[] = {
    CASE(triad, WORDS, {WORDS}, {GROUP}, 3.0 * WORDS, 2.0 * WORDS),
    CASE(stencil, 4096, {4096, 4096}, {32, 8}, 2.0 * WORDS, 5.0 * WORDS),
    CASE(transpose, 2048, {2048, 2048}, {TILE, TILE}, 8 * MILLION, 0),
    CASE(plain_product, 640, {640, 640}, {32, 8}, 3 * 640 * 640, 2 * CUBE),
    CASE(tiled_product, 640, {640, 640}, {TILE, TILE}, 3 * 640 * 640, 2 * CUBE),
    CASE(tree_reduction, WORDS / 2, {WORDS / 2}, {GROUP}, 8 * MILLION, 8 * MILLION),
    CASE(shuffle_reduction, WORDS / 2, {WORDS / 2}, {GROUP}, WORDS, WORDS),
    CASE(scan, WORDS / 4, {WORDS / 4}, {GROUP}, 8 * MILLION, 32 * MILLION),
    CASE(n_body, 8192, {8192}, {GROUP}, 7 * 8192, 20 * 64 * MILLION),
    CASE(mandelbrot, 1024, {1024, 1024}, {TILE, TILE}, MILLION, 8 * 48 * MILLION),
    CASE(transcendental, WORDS / 4, {WORDS / 4}, {GROUP}, 12 * MILLION, 80 * 4 * MILLION),
    CASE(histogram, WORDS / 2, {1024 * GROUP}, {GROUP}, 8 * MILLION, 8 * MILLION),
    CASE(sparse_gather, 1 << 19, {1 << 19}, {GROUP}, 16.5 * MILLION, WORDS),
    CASE(register_product, 1024, {8 * GROUP, 8}, {GROUP}, 3 * MILLION, 2048 * MILLION),
    CASE(softmax, ROW, {2048 * GROUP}, {GROUP}, 8 * MILLION, 30 * 4 * MILLION),
    CASE(normalisation, ROW, {4096 * GROUP}, {GROUP}, 8 * MILLION, 8 * 8 * MILLION, true),
    CASE(attention, 1024, {1024, 4}, {GROUP}, MILLION / 2, 5 * HEAD * 4 * MILLION),
    CASE(quantised_product, 8192, {8192 * GROUP}, {GROUP}, 10 * MILLION, 128 * MILLION),
};

template <class Work> static double milliseconds(Work work) {
    auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
        .count();
}

// The median of the runs that fit in about a fifth of a second, and of at least three.
template <class Work> static double median_milliseconds(Work work) {
    std::vector<double> times;
    for (double total = 0; times.size() < 3 || total < 200; total += times.back())
        times.push_back(milliseconds(work));
    std::sort(times.begin(), times.end());
    return times[times.size() / 2];
}

// Calls `work` with the start and the length of each core's share of the words.
template <class Work> static void on_all_cores(Work work) {
    std::vector<std::thread> threads(std::thread::hardware_concurrency());
    size_t share = WORDS / threads.size(), start = 0;
    for (std::thread &thread : threads) {
        thread = std::thread(work, start, share);
        start += share;
    }
    for (std::thread &thread : threads) thread.join();
}

// Makes 96 operations for each word, in twelve chains of the widest vectors.
static void multiply_and_add(size_t, size_t words) {
    using Vector = float __attribute__((vector_size(VECTOR_BYTES)));
    Vector chains[12] = {}, factor = Vector{} + 0.5f;
    for (size_t step = 0; step < words * 16 / VECTOR_BYTES; step++)
        for (Vector &chain : chains) {
            chain = chain * factor + factor;
            asm volatile("" : "+v"(chain));
        }
}

static float bfloat_at(const std::vector<float> &words, int index) {
    unsigned bits = 0;
    std::memcpy(&bits, reinterpret_cast<const char *>(words.data()) + 2 * size_t(index), 2);
    return __builtin_bit_cast(float, bits << 16);
}

int main(int argc, char **argv) {
    std::vector<float> a(WORDS), b(WORDS), out(WORDS);
    std::mt19937 random(1);
    for (float &value : a) value = static_cast<float>(random() >> 8) * 0x1p-24f;
    for (float &value : b) value = static_cast<float>(random() >> 8) * 0x1p-24f;
    // In the second half of `b`, the lower half of each word is a bfloat16 too.
    for (int i = WORDS / 2; i < WORDS; i++)
        std::memcpy(&b[i], reinterpret_cast<const char *>(&a[i]) + 2, 2);
    Backend backend(argv[1], a.data(), b.data());
    auto copy = [&](size_t start, size_t words) {
        std::memcpy(&out[start], &a[start], words * sizeof(float));
    };
    double per_word = median_milliseconds([&] { on_all_cores(copy); }) / (2.0 * WORDS);
    double per_operation =
        median_milliseconds([] { on_all_cores(multiply_and_add); }) / (96.0 * WORDS);

    for (const Case &each : CASES) {
        if (argc > 2 && !std::strstr(each.name, argv[2])) continue;
        backend.clear();
        double cold = milliseconds([&] { backend.run(each); });
        backend.read(out.data());
        double sum = 0, magnitude = 0;
        for (int i = 0; i < WORDS; i++) {
            // Weighing by position catches a right value in the wrong place.
            double value = each.gives_bfloats ? bfloat_at(out, i) : out[i];
            sum += value * (i % 251 - 125);
            magnitude += std::abs(value * (i % 251 - 125));
        }
        double warm = median_milliseconds([&] { backend.run(each); });
        double roofline = std::max(each.words * per_word, each.operations * per_operation);
        std::printf("%s %g %g %g %.9g %.9g\n", each.name, cold, warm, roofline, sum, magnitude);
    }
}
