// cuRAND's generators give on the device the sequences that the same header gives on the host.
#include "Inputs/expect.h"

// cuRAND's own switch for compiling its functions for both sides.
#define QUALIFIERS static __forceinline__ __host__ __device__
#include <curand_kernel.h>

constexpr int sequences = 40;

struct Draws {
    unsigned bits;
    float uniform, normal;
    double precise;
};

template <class State> __host__ __device__ Draws draw(int sequence) {
    State state;
    curand_init(1234, sequence, 5, &state);
    return {curand(&state), curand_uniform(&state), curand_normal(&state),
            curand_uniform_double(&state)};
}

template <class State> __global__ void draw_all(Draws *out) {
    out[threadIdx.x] = draw<State>(threadIdx.x);
}

template <class State> void compare_with_host() {
    Draws *got = managed<Draws>(sequences);
    draw_all<State><<<1, sequences>>>(got);
    wait_for_kernels();
    EXPECT(got[0].bits != got[1].bits, true);
    for (int i = 0; i < sequences; i++) {
        const Draws want = draw<State>(i);
        EXPECT(got[i].bits, want.bits);
        EXPECT_NEAR(got[i].uniform, want.uniform, 1e-6);
        EXPECT_NEAR(got[i].normal + 10, want.normal + 10, 1e-5);
        EXPECT_NEAR(got[i].precise, want.precise, 1e-14);
    }
}

int main() {
    compare_with_host<curandStateXORWOW_t>();
    compare_with_host<curandStatePhilox4_32_10_t>();
    compare_with_host<curandStateMRG32k3a_t>();
    return finish();
}
