// Shared variables at any scope, of class type, and dynamic ones that are not arrays.
#include "Inputs/expect.h"

struct Pair {
    __device__ Pair() {}
    __device__ ~Pair() {}
    int first, second;
};
__shared__ int at_file_scope;
template <class T> __device__ T &scratch() {
    static __shared__ T slot;
    return slot;
}

__global__ void statics() {
    __shared__ Pair pairs[2], single;
    volatile __shared__ alignas(64) int flag;
    int __shared__ *pointer;
    if (threadIdx.x == 0) {
        pairs[1].second = single.first = flag = at_file_scope = blockIdx.x + 1;
        scratch<int>() = 10, scratch<double>() = 0.5;
        pointer = &at_file_scope;
    }
    __syncthreads();
    EXPECT(pairs[1].second + single.first + flag + *pointer, 4 * (int(blockIdx.x) + 1));
    EXPECT(__cvta_generic_to_shared(opaque(const_cast<int *>(&flag))) % 64, 0u);
    EXPECT(scratch<int>() + scratch<double>(), 10.5);
}

// Each store must be seen through the other name, though the compiler sees two variables.
__global__ void dynamic() {
    extern __shared__ Pair whole;
    extern __shared__ alignas(double) int words[];
    whole.second = 1;
    words[1] = 2;
    EXPECT(whole.second, 2);
    EXPECT(reinterpret_cast<size_t>(opaque(+words)) % 16, 0u);
}

int main() {
    statics<<<3, 40>>>();
    dynamic<<<1, 1, sizeof(Pair)>>>();
    return finish();
}
