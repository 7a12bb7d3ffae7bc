// A small program whose host code uses the standard library.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <iostream>
#include <numeric>
#include <string>
#include <vector>

template <typename T> __global__ void magnitude(const T *x, T *out, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = std::sqrt(x[i] * x[i] + T(1));
}

int main(int argc, char **argv) {
    const int n = argc > 1 ? std::stoi(argv[1]) : 1000;
    std::vector<float> values(n);
    std::iota(values.begin(), values.end(), 0.0f);

    float *x = nullptr;
    float *out = nullptr;
    cudaMalloc(&x, n * sizeof(float));
    cudaMalloc(&out, n * sizeof(float));
    cudaMemcpy(x, values.data(), n * sizeof(float), cudaMemcpyHostToDevice);
    const auto start = std::chrono::steady_clock::now();
    magnitude<<<(n + 255) / 256, 256>>>(x, out, n);
    cudaMemcpy(values.data(), out, n * sizeof(float), cudaMemcpyDeviceToHost);
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;

    std::cout << *std::max_element(values.begin(), values.end()) << " in " << time.count()
              << " s\n";
}
