// Checks of integer results, made on the host. They add nothing to the device's side of a program.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>

#define CHECK(call)                                                                                \
    do {                                                                                           \
        cudaError_t e_ = (call);                                                                   \
        if (e_ != cudaSuccess) {                                                                   \
            printf("line %d: CUDA error %d\n", __LINE__, (int)e_);                                 \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

#define EXPECT(at, got, want)                                                                      \
    do {                                                                                           \
        long long g_ = (got), w_ = (want);                                                         \
        if (g_ != w_) {                                                                            \
            printf("line %d, index %d: %s is %lld, expected %lld\n", __LINE__, (int)(at), #got,    \
                   g_, w_);                                                                        \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)
