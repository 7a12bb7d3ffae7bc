// A comparison finds the two zeros equal, where PTX's min and max order them.
#include "Inputs/expect.h"

constexpr int CHOICES = 32, INPUTS = 5;

// Every way to choose between a value and a zero by comparing the two.
#define BY(test) *out++ = test ? x : zero, *out++ = test ? zero : x
#define WITH(constant)                                                                             \
    {                                                                                              \
        constexpr T zero = constant;                                                               \
        BY(x < zero), BY(x > zero), BY(x <= zero), BY(x >= zero);                                  \
        BY(zero < x), BY(zero > x), BY(!(zero <= x)), BY(!(zero >= x));                            \
    }

template <class T> __host__ __device__ void choose(T x, T *out) { WITH(T(0)) WITH(-T(0)) }

template <class T> __global__ void choose_each(const T *inputs, T *results) {
    choose(inputs[threadIdx.x], results + threadIdx.x * CHOICES);
}

__device__ float larger(float a, float b) { return a < b ? b : a; }
__global__ void at_least_negative_zero(float *x) { *x = larger(-0.0f, *x); }

template <class T> void compare() {
    const T values[INPUTS] = {T(0), -T(0), 1, -1, T(NAN)};
    T *inputs = managed<T>(INPUTS), *results = managed<T>(INPUTS * CHOICES), wanted[CHOICES];
    for (int input = 0; input < INPUTS; input++) inputs[input] = values[input];
    choose_each<<<1, INPUTS>>>(inputs, results);
    wait_for_kernels();
    for (int input = 0; input < INPUTS; input++) {
        choose(opaque(values[input]), wanted);
        for (int choice = 0; choice < CHOICES; choice++) {
            T got = results[input * CHOICES + choice], want = wanted[choice];
            EXPECT(std::isnan(got), std::isnan(want));
            if (!std::isnan(want)) EXPECT(1 / got, 1 / want);
        }
    }
}

int main() {
    compare<float>();
    compare<double>();
    float *x = managed<float>(1);
    *x = 0;
    at_least_negative_zero<<<1, 1>>>(x);
    wait_for_kernels();
    EXPECT(std::signbit(*x), true);
    return finish();
}
