// Memory written as one type and read as another.
#include "Inputs/expect.h"

__device__ __noinline__ float overwrite(float *floats, int4 *vectors) {
    floats[1] = 1;
    vectors[0] = make_int4(0, 0x40000000, 0, 0);
    return floats[1];
}

__global__ void pun(float *data) {
    EXPECT(overwrite(data, opaque(reinterpret_cast<int4 *>(data))), 2);
}

int main() {
    pun<<<1, 1>>>(managed<float>(4));
    return finish();
}
