// The lowered code is C++11, and nvcc's spaced chevrons, old lambdas and pragmas are accepted.
// FLAGS: -std=c++11 -Xcompiler -Wall -Werror all-warnings
#include "Inputs/expect.h"

#pragma nv_exec_check_disable
template <class Function, class... Arguments>
__global__ void call(Function function, Arguments... arguments) {
    function(arguments...);
}

__global__ void größe(int *out) {
#pragma unroll
    *out = 0;
#pragma unroll 2
    for (int i = 0; i < opaque(5); i++) *out += i;
}

int main() {
    int *cells = managed<int>(3);
    // clang-format off
    call << < 1, 1 >> > ([=] __device__ { cells[0] = 1; });
    call<<<1,
           1>>>([=] __host__ __device__ (int x) mutable -> void { cells[1] = x; }, 2);
    // clang-format on
    größe<<<1, 1>>>(cells + 2);
    wait_for_kernels();
    EXPECT(cells[0] * 1000 + cells[1] * 100 + cells[2], 1210);
    return finish();
}
