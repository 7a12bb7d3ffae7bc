// x86 has instructions for the high half of a 16-bit product, which know nothing of a 64-bit one's
// sign. Neither the CPU device's vector code nor the host's may use them for that.
// FLAGS: -O2
#include "Inputs/expect.h"
#include <cstdint>

constexpr int COUNT = 64;

template <class Factor, class Product, class Result, int SHIFT> struct Shifted {
    __host__ __device__ static Result of(Factor a, Factor b) {
        return Result(Product(int64_t(a) * b) >> SHIFT);
    }
};
struct ByConstant {
    __host__ __device__ static short of(short a, short) { return short(a * -12345ll >> 21); }
};
struct HighWord {
    __host__ __device__ static short of(short a, short b) {
#ifdef __CUDA_ARCH__
        return short(__mulhi(a, b));
#else
        return a * b < 0 ? -1 : 0;
#endif
    }
};

template <class Case, class Factor, class Result>
__global__ void on_device(const Factor *a, const Factor *b, Result *results) {
    results[threadIdx.x] = Case::of(a[threadIdx.x], b[threadIdx.x]);
}

template <class Case, class Factor, class Result>
__noinline__ void on_host(const Factor *a, const Factor *b, Result *results) {
#pragma clang loop vectorize_width(8)
    for (int index = 0; index < COUNT; index++) results[index] = Case::of(a[index], b[index]);
}

template <class Case, class Factor = short> void compare() {
    using Result = decltype(Case::of(0, 0));
    Factor *a = managed<Factor>(COUNT), *b = managed<Factor>(COUNT);
    Result *device = managed<Result>(COUNT), host[COUNT];
    for (int index = 0; index < COUNT; index++) {
        a[index] = Factor(0x8000 + index * 1031);
        b[index] = Factor(0x7fff + index * 9973);
    }
    for (int launch = 0; launch < 2; launch++) on_device<Case><<<1, COUNT>>>(a, b, device);
    wait_for_kernels();
    on_host<Case>(a, b, host);
    for (int index = 0; index < COUNT; index++) {
        Result wanted = Case::of(opaque(a[index]), opaque(b[index]));
        EXPECT(device[index], wanted);
        EXPECT(host[index], wanted);
    }
}

template <class Factor, class Product, class Result, int... SHIFTS> void compare_shifts() {
    (compare<Shifted<Factor, Product, Result, SHIFTS>, Factor>(), ...);
}

int main() {
    compare_shifts<short, int64_t, short, 16, 17, 24, 32, 48>();
    compare_shifts<short, int64_t, int, 16, 32>();
    compare_shifts<short, uint64_t, uint64_t, 16>();
    compare_shifts<unsigned short, int64_t, int64_t, 16>();
    compare_shifts<int8_t, int64_t, short, 20>();
    compare<ByConstant>();
    compare<HighWord>();
    return finish();
}
