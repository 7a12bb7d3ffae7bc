// Kernels keep denormals and round to nearest, whatever mode the host's threads are in.
#include "../Inputs/host_checks.h"
#include <xmmintrin.h>

__global__ void halve(float *value) { *value *= 0.5f; }

static void flush_and_truncate(void *) {
    _mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON | _MM_ROUND_TOWARD_ZERO);
}

int main() {
    flush_and_truncate(nullptr);
    // Seven times the least denormal.
    unsigned *bits = mapped<unsigned>();
    *bits = 7;
    halve<<<1, 1>>>((float *)bits);
    OK(cudaLaunchHostFunc(0, flush_and_truncate, nullptr));
    halve<<<1, 1>>>((float *)bits);
    wait_for_device();
    REQUIRE(*bits == 2);
    puts("ok");
}
