#include "factor.h"

#include <cstdio>

int main() {
    int *value = nullptr;
    if (cudaMallocManaged(&value, sizeof *value) != cudaSuccess) return 1;
    *value = 1;
    apply_scale(value);
    cudaDeviceSynchronize();
    std::printf("factor %d\n", *value);
    return *value != factor;
}
