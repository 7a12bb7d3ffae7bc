// Kernel parameters that the host ABI passes by pointer, drops, widens or never names.
// FLAGS: -std=c++20
#include "Inputs/expect.h"

static int copies_alive;
struct Counted {
    int values[3];
    Counted(int first) : values{first, first + 1, first + 2} { copies_alive++; }
    Counted(const Counted &other) : Counted(other.values[0]) {}
    __host__ __device__ ~Counted() {
#ifndef __CUDA_ARCH__
        copies_alive--;
#endif
    }
};
enum class Colour : short { red = -2, green };
struct Table {
    int values[300];
    __device__ int sum(int count) const { return count ? values[count - 1] + sum(count - 1) : 0; }
};

__global__ void mixed(bool yes, Counted counted, Colour colour, int, __int128 wide, int &reference,
                      const int array[2], int Table::*, decltype(nullptr)) {
    EXPECT(yes, true);
    EXPECT(counted.values[2], 12);
    EXPECT((int)colour, -2);
    EXPECT((long long)(wide >> 70), 5);
    reference = array[1];
}

template <class... Rest> __global__ void pack(int expected, Rest... rest) {
    EXPECT((0 + ... + rest), expected);
}

__global__ void abbreviated(auto value, const __grid_constant__ Table Table) {
    EXPECT(sizeof value, 2u);
    EXPECT(Table.sum(opaque(4)), 10);
}

template <class Function>
    requires requires(Function function) { function(0); }
__global__ void apply(Function function) {
    function(threadIdx.x);
}

int main() {
    int *cells = managed<int>(4);
    cells[2] = 77;
    mixed<<<1, 1>>>(true, Counted(10), Colour::red, 0, __int128(5) << 70, cells[0], cells + 1, {},
                    {});
    pack<<<1, 1>>>(0);
    pack<<<1, 1>>>(6, 'b' - 'a', 2.0, 3ull);
    abbreviated<<<1, 2>>>(short(), Table{{1, 2, 3, 4, 5}});
    int offset = 40;
    apply<<<1, 1>>>([=] __device__(int lane) { cells[3] = lane + offset; });
    wait_for_kernels();
    EXPECT(cells[0], 77);
    EXPECT(cells[3], 40);
    EXPECT(copies_alive, 0);
    return finish();
}
