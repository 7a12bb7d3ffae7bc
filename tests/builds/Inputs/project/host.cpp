#include <cuda_runtime.h>

extern "C" int increment(int *value);

int main() {
    int *value = nullptr;
    if (cudaMallocManaged(&value, sizeof *value) != cudaSuccess) return 1;
    *value = 41;
    return increment(value) != cudaSuccess || *value != 42;
}
