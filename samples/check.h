// Error handling that the samples share.
#pragma once

#include <cstdio>
#include <cstdlib>

// Ends the program with the call's text and position unless it returns cudaSuccess.
#define CHECK_CUDA(call) check_cuda((call), #call, __FILE__, __LINE__)

inline void check_cuda(cudaError_t status, const char *call, const char *file, int line) {
    if (status == cudaSuccess) return;
    std::fprintf(stderr, "%s:%d: %s: %s\n", file, line, call, cudaGetErrorString(status));
    std::exit(EXIT_FAILURE);
}

// Prints the last line of a sample, and returns its exit status.
inline int verdict(int mismatches) {
    if (mismatches != 0) {
        std::printf("%d results differ from the host's\n", mismatches);
        return EXIT_FAILURE;
    }
    std::puts("ok");
    return EXIT_SUCCESS;
}
