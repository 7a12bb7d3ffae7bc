// Times each kernel on one backend: CUDA, or OpenCL if built with -DOPENCL and given kernels.h.
// For each it prints a line, `name cold_ms warm_ms sum sum_of_magnitudes`, over the first result.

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
};

constexpr int WORDS = 1 << 24;
constexpr size_t BYTES = WORDS * sizeof(float);

#ifdef OPENCL
#include "opencl_backend.h"
#else
#include "cuda_backend.h"
#endif

#define CASE(name, ...)                                                                            \
    Case { #name, name, __VA_ARGS__ }
static const Case CASES[] = {
    CASE(triad, WORDS, {WORDS}, {GROUP}),
    CASE(stencil, 4096, {4096, 4096}, {32, 8}),
    CASE(transpose, 2048, {2048, 2048}, {TILE, TILE}),
    CASE(plain_product, 640, {640, 640}, {32, 8}),
    CASE(tiled_product, 640, {640, 640}, {TILE, TILE}),
    CASE(tree_reduction, WORDS / 2, {WORDS / 2}, {GROUP}),
    CASE(shuffle_reduction, WORDS / 2, {WORDS / 2}, {GROUP}),
    CASE(scan, WORDS / 4, {WORDS / 4}, {GROUP}),
    CASE(n_body, 8192, {8192}, {GROUP}),
    CASE(mandelbrot, 1024, {1024, 1024}, {TILE, TILE}),
    CASE(transcendental, WORDS / 4, {WORDS / 4}, {GROUP}),
    CASE(histogram, WORDS / 2, {1024 * GROUP}, {GROUP}),
    CASE(sparse_gather, 1 << 19, {1 << 19}, {GROUP}),
};

template <class Work> static double milliseconds(Work work) {
    auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
        .count();
}

// The quickest of the runs that fit in about half a second, and of at least five.
template <class Work> static double best_milliseconds(Work work) {
    double best = INFINITY, total = 0;
    for (int run = 0; run < 5 || total < 500; run++) {
        double time = milliseconds(work);
        best = std::min(best, time);
        total += time;
    }
    return best;
}

static void copy_on_all_cores(float *to, const float *from) {
    std::vector<std::thread> threads(std::thread::hardware_concurrency());
    size_t share = WORDS / threads.size(), start = 0;
    for (std::thread &thread : threads) {
        thread = std::thread(std::memcpy, to + start, from + start, share * sizeof(float));
        start += share;
    }
    for (std::thread &thread : threads) thread.join();
}

int main(int argc, char **argv) {
    std::vector<float> a(WORDS), b(WORDS), out(WORDS);
    std::mt19937 random(1);
    for (float &value : a) value = static_cast<float>(random() >> 8) * 0x1p-24f;
    for (float &value : b) value = static_cast<float>(random() >> 8) * 0x1p-24f;
    Backend backend(argv[1], a.data(), b.data());

    for (const Case &each : CASES) {
        if (argc > 2 && !std::strstr(each.name, argv[2])) continue;
        backend.clear();
        double cold = milliseconds([&] { backend.run(each); });
        backend.read(out.data());
        double sum = 0, magnitude = 0;
        for (int i = 0; i < WORDS; i++) {
            // Weighing by position catches a right value in the wrong place.
            double weighed = static_cast<double>(out[i]) * (i % 251 - 125);
            sum += weighed;
            magnitude += std::abs(weighed);
        }
        double warm = best_milliseconds([&] { backend.run(each); });
        std::printf("%s %g %g %.9g %.9g\n", each.name, cold, warm, sum, magnitude);
    }
    double copy = best_milliseconds([&] { copy_on_all_cores(out.data(), a.data()); });
    std::printf("memcpy %g %g 0 0\n", copy, copy);
}
