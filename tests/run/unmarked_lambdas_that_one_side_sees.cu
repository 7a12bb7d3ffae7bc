// A lambda without marks may be a kernel's argument too, and is known by its place.
#include "Inputs/expect.h"

template <class F> __global__ void call(F f) { f(); }

int main() {
    int *out = managed<int>(2);
#ifndef __CUDA_ARCH__
    [=] { out[0] = out[1] = 0; }();
#endif
    call<<<1, 1>>>([=] { out[0] = 1; });
    call<<<1, 1>>>([=] { out[1] = 2; });
    wait_for_kernels();
    EXPECT(10 * out[0] + out[1], 12);
    return finish();
}
