// Checks for tests of the runtime API. They end the program at once, and so still work after a
// fault, a reset or a fork.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <unistd.h>

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            printf("line %d: %s is false\n", __LINE__, #condition);                                \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

#define RETURNS(call, expected)                                                                    \
    do {                                                                                           \
        cudaError_t got_ = (call);                                                                 \
        if (got_ != (expected)) {                                                                  \
            printf("line %d: %s, expected %s\n", __LINE__, cudaGetErrorName(got_), #expected);     \
            exit(1);                                                                               \
        }                                                                                          \
        if (got_ != cudaSuccess) cudaGetLastError();                                               \
    } while (0)

#define OK(call) RETURNS(call, cudaSuccess)
// Where NVIDIA names no error, any will do.
#define FAILS(call) REQUIRE((call) != cudaSuccess && cudaGetLastError() != cudaSuccess)

// Zeroed memory that the host and running kernels can both use.
template <class T> T *mapped(size_t count = 1) {
    T *memory;
    OK(cudaHostAlloc(&memory, count * sizeof(T), cudaHostAllocMapped));
    for (size_t i = 0; i < count; i++) memory[i] = T();
    return memory;
}

template <class T> T *on_device(size_t count = 1) {
    T *memory;
    OK(cudaMalloc(&memory, count * sizeof(T)));
    OK(cudaMemset(memory, 0, count * sizeof(T)));
    return memory;
}

template <class T> T read_back(const T *device) {
    T value;
    OK(cudaMemcpy(&value, device, sizeof value, cudaMemcpyDeviceToHost));
    return value;
}

inline cudaStream_t new_stream(unsigned flags = cudaStreamNonBlocking, int priority = 0) {
    cudaStream_t stream;
    OK(cudaStreamCreateWithPriority(&stream, flags, priority));
    return stream;
}

inline void wait_for_device() {
    OK(cudaGetLastError());
    OK(cudaDeviceSynchronize());
}

// Holds a stream up until it is opened.
class Gate {
    volatile int open_ = 0;

  public:
    explicit Gate(cudaStream_t stream) {
        auto wait = [](void *gate) {
            while (!static_cast<Gate *>(gate)->open_) usleep(200);
        };
        OK(cudaLaunchHostFunc(stream, wait, this));
    }
    void open() { open_ = 1; }
};
