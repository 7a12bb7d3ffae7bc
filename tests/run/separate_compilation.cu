// With -rdc, device functions, variables and virtual tables may be defined in another file.
// FLAGS: -rdc=true %S/Inputs/separate_other.cu
#include "Inputs/expect.h"
#include "Inputs/separate.h"

static __device__ int own = 1;
static __global__ void read_own(int *slot) { *slot = own; }

__device__ __noinline__ int area_of(const Shape &shape) { return shape.area(); }

__global__ void use_other_file() {
    EXPECT(area_of(Shape(3)), 9);
    EXPECT(scaled(2), 2 * weights[1]);
    total += counter;
}

int main() {
    int *slots = managed<int>(3);
    slots[2] = 0;
    const int five = 5;
    CHECK(cudaMemcpyToSymbol(counter, &five, sizeof five));
    total += 1;
    use_other_file<<<1, 1>>>();
    read_own<<<1, 1>>>(slots);
    launch_in_other_file(slots + 1);
    increment<<<1, 1>>>(slots + 2);
    wait_for_kernels();
    EXPECT(total, 106);
    EXPECT(slots[0] * 100 + slots[1] * 10 + slots[2], 122);
    return finish();
}
