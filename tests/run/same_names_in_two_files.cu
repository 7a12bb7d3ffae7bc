// Without separate compilation, each file has its own device code, whatever the names.
// FLAGS: %S/Inputs/same_names_other.cu
#include "Inputs/expect.h"

__device__ int bias = 10;
__device__ int biased(int x) { return x + bias; }
static __global__ void mark(int *slot) { *slot = biased(1); }
template <class T> __global__ void mark_as(T *slot) { *slot = biased(2); }

void mark_in_other_file(int *slots);
__global__ void defined_in_other_file(int *slot);
template <class T> __global__ void instantiated_in_other_file(T *slot);

int main() {
    int *slots = managed<int>(6);
    mark<<<1, 1>>>(slots);
    mark_as<<<1, 1>>>(slots + 1);
    mark_in_other_file(slots + 2);
    defined_in_other_file<<<1, 1>>>(slots + 4);
    instantiated_in_other_file<<<1, 1>>>(slots + 5);
    wait_for_kernels();
    const int expected[] = {11, 12, -19, -18, -17, -16};
    for (int i = 0; i < 6; i++) EXPECT(slots[i], expected[i]);
    return finish();
}
