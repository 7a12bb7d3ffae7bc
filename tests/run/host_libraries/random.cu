// cuRAND's generators give what NVIDIA's own give on the host, which needs no GPU.
// FLAGS: -lcurand -O2
// ENV: CLEAVE_THREADS=2
// ENV: CLEAVE_CHECK=all
#include <algorithm>
#include <vector>

#include <curand_kernel.h>
#include <dlfcn.h>

#include "Inputs/require.h"

// The link has put the toolkit on the program's path.
void *const nvidia = dlopen("libcurand.so.10", RTLD_NOW | RTLD_LOCAL);
#define THEIRS(function) reinterpret_cast<decltype(&function)>(dlsym(nvidia, #function))
#define BOTH(function, ...)                                                                        \
    REQUIRE(function(ours, __VA_ARGS__) == THEIRS(function)(theirs, __VA_ARGS__))
#define AGREE(T, function, tolerance, ...)                                                         \
    agree<T>(function, THEIRS(function), tolerance, __VA_ARGS__)

curandGenerator_t ours, theirs;

template <class T, class Function, class... More>
void agree(Function own, Function other, double tolerance, size_t count, More... more) {
    std::vector<T> found(count), expected(count);
    T *device;
    cudaMalloc(&device, count * sizeof(T));
    curandStatus_t status = own(ours, device, count, more...);
    REQUIRE(status == other(theirs, expected.data(), count, more...));
    if (status == CURAND_STATUS_SUCCESS) {
        cudaMemcpy(found.data(), device, count * sizeof(T), cudaMemcpyDeviceToHost);
        auto is_near = [=](T a, T b) {
            return tolerance ? fabs(double(a) - b) <= tolerance * (1 + fabs(double(b))) : a == b;
        };
        REQUIRE(std::equal(found.begin(), found.end(), expected.begin(), is_near));
    }
    cudaFree(device);
}

// `count` is enough for every subsequence to have several turns.
void compare(curandRngType_t kind, curandOrdering_t ordering, size_t count) {
    REQUIRE(curandCreateGenerator(&ours, kind) == 0 &&
            THEIRS(curandCreateGeneratorHost)(&theirs, kind) == 0);
    BOTH(curandSetPseudoRandomGeneratorSeed, 0x123456789abcull);
    BOTH(curandSetQuasiRandomGeneratorDimensions, 3);
    BOTH(curandSetGeneratorOrdering, ordering);
    BOTH(curandSetGeneratorOffset, 1000003);
    AGREE(unsigned, curandGenerate, 0, count + 3);
    AGREE(unsigned long long, curandGenerateLongLong, 0, count);
    AGREE(float, curandGenerateNormal, 1e-5, count, 1.f, 2.f);
    AGREE(float, curandGenerateNormal, 1e-5, 5, 0.f, 1.f);
    AGREE(double, curandGenerateUniformDouble, 0, count + 9);
    AGREE(float, curandGenerateUniform, 0, count);
    AGREE(double, curandGenerateLogNormalDouble, 1e-11, count, 0.5, 0.25);
    AGREE(float, curandGenerateLogNormal, 1e-5, count, 0.5f, 0.25f);
    if (kind != CURAND_RNG_PSEUDO_MRG32K3A) {
        BOTH(curandSetPseudoRandomGeneratorSeed, 7);
        // No document says where Philox goes on after a new seed.
        if (kind != CURAND_RNG_PSEUDO_PHILOX4_32_10) AGREE(float, curandGenerateUniform, 0, 12);
        BOTH(curandSetGeneratorOffset, 0);
        AGREE(float, curandGenerateUniform, 0, 12);
        BOTH(curandSetGeneratorOffset, 0);
        AGREE(float, curandGenerateUniform, 0, 12);
    }
    REQUIRE(curandDestroyGenerator(ours) == THEIRS(curandDestroyGenerator)(theirs));
}

void directions() {
    curandDirectionVectors32_t *short_ones[2];
    curandDirectionVectors64_t *long_ones[2];
    REQUIRE(curandGetDirectionVectors32(short_ones, CURAND_DIRECTION_VECTORS_32_JOEKUO6) == 0);
    REQUIRE(curandGetDirectionVectors64(long_ones, CURAND_DIRECTION_VECTORS_64_JOEKUO6) == 0);
    THEIRS(curandGetDirectionVectors32)(short_ones + 1, CURAND_DIRECTION_VECTORS_32_JOEKUO6);
    THEIRS(curandGetDirectionVectors64)(long_ones + 1, CURAND_DIRECTION_VECTORS_64_JOEKUO6);
    REQUIRE(memcmp(short_ones[0], short_ones[1], 20000 * sizeof **short_ones) == 0);
    REQUIRE(memcmp(long_ones[0], long_ones[1], 20000 * sizeof **long_ones) == 0);
}

__global__ void draw(unsigned *out, curandDiscreteDistribution_t distribution) {
    curandStatePhilox4_32_10_t state;
    curand_init(1, threadIdx.x, 0, &state);
    for (int i = 0; i < 400; i++)
        out[i * 100 + threadIdx.x] = curand_discrete(&state, distribution);
}

// No document defines its sequence, so the mean and the variance are tested: both are lambda.
void poisson(double lambda, bool in_kernel) {
    const int count = 40000;
    unsigned *values;
    curandDiscreteDistribution_t distribution;
    cudaMallocManaged(&values, count * sizeof *values);
    REQUIRE(curandCreateGenerator(&ours, CURAND_RNG_PSEUDO_DEFAULT) == 0);
    REQUIRE(curandCreatePoissonDistribution(lambda, &distribution) == 0);
    if (in_kernel)
        draw<<<1, 100>>>(values, distribution);
    else
        REQUIRE(curandGeneratePoisson(ours, values, count, lambda) == 0);
    cudaDeviceSynchronize();
    double mean = 0, variance = 0;
    for (int i = 0; i < count; i++)
        mean += double(values[i]) / count, variance += pow(values[i] - lambda, 2) / count;
    REQUIRE(fabs(mean - lambda) < 4 * sqrt(lambda / count) && fabs(variance / lambda - 1) < 0.05);
    REQUIRE(curandGeneratePoisson(ours, values, count, -1) == CURAND_STATUS_OUT_OF_RANGE);
    curandDestroyDistribution(distribution), curandDestroyGenerator(ours), cudaFree(values);
}

int main() {
    REQUIRE(nvidia != nullptr);
    compare(CURAND_RNG_PSEUDO_XORWOW, CURAND_ORDERING_PSEUDO_DEFAULT, 30000);
    compare(CURAND_RNG_PSEUDO_XORWOW, CURAND_ORDERING_PSEUDO_SEEDED, 600);
    compare(CURAND_RNG_PSEUDO_MRG32K3A, CURAND_ORDERING_PSEUDO_LEGACY, 30000);
    compare(CURAND_RNG_PSEUDO_MRG32K3A, CURAND_ORDERING_PSEUDO_DEFAULT, 180000);
    compare(CURAND_RNG_PSEUDO_PHILOX4_32_10, CURAND_ORDERING_PSEUDO_DEFAULT, 300000);
    compare(CURAND_RNG_PSEUDO_MTGP32, CURAND_ORDERING_PSEUDO_DEFAULT, 600);
    for (int kind = CURAND_RNG_QUASI_SOBOL32; kind <= CURAND_RNG_QUASI_SCRAMBLED_SOBOL64; kind++)
        compare(curandRngType_t(kind), CURAND_ORDERING_QUASI_DEFAULT, 6000);
    directions();
    for (double lambda : {0.5, 30., 100000.}) poisson(lambda, false), poisson(lambda, true);
    puts("ok");
}
