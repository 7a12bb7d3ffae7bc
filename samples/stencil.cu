// Heat spreading over a plate: a five-point stencil, with its weights in constant memory and one
// __host__ __device__ function that serves both the kernel and the check.
#include "check.h"

#include <cmath>
#include <utility>
#include <vector>

constexpr int width = 200;
constexpr int height = 120;

struct Weights {
    float centre;
    float neighbour;
};

__constant__ Weights device_weights;

// The next temperature of one cell. The plate's edges are held as they are.
__host__ __device__ float diffuse(const float *plate, int x, int y, Weights weights) {
    const int cell = y * width + x;
    if (x == 0 || y == 0 || x == width - 1 || y == height - 1) return plate[cell];
    const float around =
        plate[cell - 1] + plate[cell + 1] + plate[cell - width] + plate[cell + width];
    return weights.centre * plate[cell] + weights.neighbour * around;
}

__global__ void step(const float *__restrict__ now, float *__restrict__ next) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height) next[y * width + x] = diffuse(now, x, y, device_weights);
}

static std::vector<float> simulate_on_device(std::vector<float> plate, Weights weights, int steps) {
    const size_t bytes = plate.size() * sizeof(float);
    float *now = nullptr;
    float *next = nullptr;
    CHECK_CUDA(cudaMalloc(&now, bytes));
    CHECK_CUDA(cudaMalloc(&next, bytes));
    CHECK_CUDA(cudaMemcpy(now, plate.data(), bytes, cudaMemcpyHostToDevice));
    CHECK_CUDA(cudaMemcpyToSymbol(device_weights, &weights, sizeof weights));

    const dim3 block(32, 8);
    const dim3 grid((width + block.x - 1) / block.x, (height + block.y - 1) / block.y);
    for (int i = 0; i < steps; i++) {
        step<<<grid, block>>>(now, next);
        std::swap(now, next);
    }
    CHECK_CUDA(cudaGetLastError());

    CHECK_CUDA(cudaMemcpy(plate.data(), now, bytes, cudaMemcpyDeviceToHost));
    CHECK_CUDA(cudaFree(now));
    CHECK_CUDA(cudaFree(next));
    return plate;
}

static std::vector<float> simulate_on_host(std::vector<float> plate, Weights weights, int steps) {
    std::vector<float> next(plate.size());
    for (int i = 0; i < steps; i++) {
        for (int y = 0; y < height; y++)
            for (int x = 0; x < width; x++)
                next[y * width + x] = diffuse(plate.data(), x, y, weights);
        plate.swap(next);
    }
    return plate;
}

int main() {
    const int steps = 40;
    const Weights weights = {0.2f, 0.2f};
    std::vector<float> plate(width * height, 20.0f);
    for (int x = 0; x < width; x++) plate[x] = 100.0f;

    const std::vector<float> result = simulate_on_device(plate, weights, steps);
    const std::vector<float> expected = simulate_on_host(plate, weights, steps);

    // The device fuses multiplications and additions, so the last bits may differ.
    int mismatches = 0;
    for (size_t i = 0; i < result.size(); i++)
        if (!(std::fabs(result[i] - expected[i]) < 1e-3f)) mismatches++;
    std::printf("after %d steps, three rows from the hot edge: %.2f degrees\n", steps,
                result[3 * width + width / 2]);
    return verdict(mismatches);
}
