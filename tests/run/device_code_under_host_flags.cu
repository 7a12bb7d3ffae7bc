// The host compiler's flags neither refuse device code nor change what it computes.
// FLAGS: -Xcompiler -Wall,-Wextra,-Werror,-fno-math-errno,-fno-signed-zeros,-fwrapv
#include "Inputs/expect.h"

static constexpr float divisor = 3;

static __device__ float remainder_of(float x, int unused) {
    for (int i = 0; i < sizeof x; i++) x += 0;
    return fmodf(x, divisor);
}

__global__ void compute(int unused) {
    EXPECT(remainder_of(opaque(1e10f), 0), 1);
    EXPECT(fmod(opaque(1e22), 7.0), 4);
    EXPECT(signbit(opaque(-0.0f) + 0.0f), false);
}

int main() {
    compute<<<1, 1>>>(0);
    return finish();
}
