// Checks that work in kernels and on the host. A program ends with `return finish();`.
#pragma once

#include <cmath>
#include <cstdio>
#include <cstdlib>

static __managed__ int failures;

// Hides a value from the optimiser, so that what is computed from it is computed at run time.
template <class T> __host__ __device__ T opaque(T value) {
    volatile T hidden = value;
    return hidden;
}

static __host__ __device__ void report(int line, const char *what, double got, double want) {
    printf("line %d: %s is %.17g, expected %.17g\n", line, what, got, want);
    failures = 1;
}

#define EXPECT(expression, expected)                                                               \
    do {                                                                                           \
        auto got_ = (expression);                                                                  \
        auto want_ = (expected);                                                                   \
        if (!(got_ == want_)) report(__LINE__, #expression, got_, want_);                          \
    } while (0)

// The tolerance is relative.
#define EXPECT_NEAR(expression, expected, tolerance)                                               \
    do {                                                                                           \
        double got_ = (expression), want_ = (expected);                                            \
        if (!(fabs(got_ - want_) <= (tolerance) * fabs(want_)))                                    \
            report(__LINE__, #expression, got_, want_);                                            \
    } while (0)

#define CHECK(call)                                                                                \
    do {                                                                                           \
        cudaError_t error_ = (call);                                                               \
        if (error_ != cudaSuccess) {                                                               \
            printf("line %d: %s\n", __LINE__, cudaGetErrorName(error_));                           \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

template <class T> T *managed(size_t count) {
    T *memory;
    CHECK(cudaMallocManaged(&memory, count * sizeof(T)));
    return memory;
}

static void wait_for_kernels() {
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
}

static int finish() {
    wait_for_kernels();
    if (!failures) puts("ok");
    return failures;
}
