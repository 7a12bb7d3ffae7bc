// Runs the workload that the argument names, and prints the seconds that one unit of it takes.
#include <chrono>
#include <cstdio>
#include <cstring>

// Every `stride`-th block of the first `heavy * stride` works; the others end at once.
__global__ void iterate(float *out, int rounds, int heavy, int stride) {
    if (blockIdx.x % stride != 0 || blockIdx.x / stride >= heavy) rounds = 1;
    float x = threadIdx.x * 0.001f;
    for (int i = 0; i < rounds; i++) x = x * x * 0.25f + 0.5f;
    out[blockIdx.x * blockDim.x + threadIdx.x] = x;
}

__global__ void empty() {}

const int blocks = 4096, threads = 128, total_rounds = 24 << 20, launches = 100000;
static float *out;

static void spread_over(int heavy, int stride) {
    iterate<<<blocks, threads>>>(out, total_rounds / heavy, heavy, stride);
}

static void launch_many(bool wait_for_each) {
    for (int i = 0; i < launches; i++) {
        empty<<<1, 32>>>();
        if (wait_for_each) cudaDeviceSynchronize();
    }
}

const struct {
    const char *name;
    int units;
    void (*run)();
} workloads[] = {
    {"even", 1, [] { spread_over(blocks, 1); }},
    {"first", 1, [] { spread_over(4, 1); }},
    {"scattered", 1, [] { spread_over(6, 600); }},
    {"launch", launches, [] { launch_many(false); }},
    {"launch-and-wait", launches, [] { launch_many(true); }},
};

int main(int, char **arguments) {
    cudaMalloc(&out, blocks * threads * sizeof(float));
    for (const auto &workload : workloads) {
        if (strcmp(workload.name, arguments[1])) continue;
        // The first run loads and compiles the kernel.
        workload.run();
        cudaDeviceSynchronize();
        auto start = std::chrono::steady_clock::now();
        workload.run();
        if (cudaDeviceSynchronize() != cudaSuccess || cudaGetLastError() != cudaSuccess) return 1;
        std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
        printf("%g\n", time.count() / workload.units);
    }
}
