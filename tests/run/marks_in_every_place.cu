// A mark belongs to what its declaration declares, wherever in that it stands.
// FLAGS: -std=c++20 -w
#include "Inputs/expect.h"
#include <type_traits>

// clang-format off
struct Totals { int calls; } __device__ totals;
struct { int value; } __constant__ unnamed = {7};
union Bits { int word; float number; } __managed__ bits;
enum Colour { red, green } __device__ colour = green;
__device__ struct alignas(16) Wide { int first; } wide = {5}, other = {6};
int __device__ before_name = 1, second = 2;
int after_bounds[2] __device__ = {3, 4};
int *__device__ after_star;
struct Point { constexpr Point(int x) : x(x) {} int x; };
__device__ Point called(8);
__device__ int twice(int x) { return 2 * x; }
__device__ int (*pointer)(int) = twice;
// clang-format on

template <int N> __device__ std::enable_if_t < N<4, int> small() { return 1; }
template <int N> __device__ typename std::enable_if < N >= 4 && N<9, int>::type small() {
    return 2;
}
template <int N, std::enable_if_t<N<4, int> = 0> __global__ void narrow(int *out) { *out = N; }
template <int N> std::enable_if_t < N<4> __global__ late(int *out) { *out = 10 * N; }
template <class T>
    requires std::is_integral_v<T> && requires(T x) { x + 1; }
                                  __global__ void constrained(T *out)
                 requires(sizeof(T) > 1)
{
    *out = 30;
}
__global__ void(parenthesised)(int *out) { *out = 40; }
__device__ int (*returns_pointer(int))(int) { return twice; }

struct Members {
    int a, b;
    __device__ Members(int x) : a{x}, b(x + 1) {}
    [[nodiscard]] __device__ explicit operator int() const { return a + b; }
    __device__ inline [[nodiscard]] bool operator<(int x) const { return a < x; }
    __device__ int operator()(int x) const noexcept { return x + b; }
};

// These have no effect, as under nvcc.
typedef __device__ int (*Operation)(int);
__device__ struct OnlyAType {
    int x;
};
__device__ int first_of(__shared__ int *values) { return *values; }

__global__ void variables() {
    [[maybe_unused]] __shared__ int attributed[2];
    static __shared__ alignas(64) char aligned[64];
    __shared__ float alignas(32) late_aligned[8];
    if (threadIdx.x < 2) {
        struct Cell {
            int value;
        } __shared__ cell;
        int trailing[2] __shared__;
        if (threadIdx.x == 0) attributed[0] = cell.value = trailing[1] = 9;
        __syncthreads();
        EXPECT(first_of(attributed) + cell.value + trailing[1], 27);
    }
    EXPECT(size_t(aligned) % 64 + size_t(late_aligned) % 32, 0);
    EXPECT(unnamed.value + colour + wide.first + other.first + called.x, 27);
    EXPECT(before_name + second + after_bounds[1] + (after_star == nullptr), 8);
    EXPECT(pointer(small<1>() + small<5>()) + returns_pointer(0)(1), 8);
    EXPECT(int(Members(1)) + (Members(1) < 2) + Members(1)(3), 9);
    atomicAdd(&totals.calls, 1);
    bits.word = 11;
}

constexpr int width = 16;
template <class T, bool Yes, int N = 0> __global__ void tell(T *out) { *out = Yes + N; }

int main() {
    variables<<<1, 2>>>();
    Totals seen;
    CHECK(cudaMemcpyFromSymbol(&seen, totals, sizeof seen));
    EXPECT(seen.calls + bits.word, 13);

    int *out = managed<int>(12), count = 1;
    narrow<3><<<1, 1>>>(out);
    late<2><<<1, 1>>>(out + 1);
    constrained<<<1, 1>>>(out + 2);
    parenthesised<<<1, 1>>>(out + 3);
    // clang-format off
    tell<int, width < 32><<<1, 1>>>(out + 4);
    tell<int, width<8, 1 << 3><<<1, 1>>>(out + 5);
    tell<int, width < 32 && width <= 16, width << 1><<<1, 1>>>(out + 6);
    tell<int, (width > 8), width < 8 ? 1 : (width >> 2)><<<1, 1>>>(out + 7);
    tell<int, sizeof(int) < 8, std::is_same<int, int>::value < 2><<<1, 1>>>(out + 8);
    count < 2 ? tell<int, true, 5><<<1, 1>>>(out + 9) : tell<int, false><<<1, 1>>>(out + 9);
    count < 1 ? void() : tell<int, true, 6><<<1, 1>>>(out + 10);
    for (int i = 0; i < count; i++) tell<int, width<32, width<32><<<1, 1>>>(out + 11);
    // clang-format on
    wait_for_kernels();
    const int expected[] = {3, 20, 30, 40, 1, 8, 33, 5, 2, 6, 7, 2};
    for (int i = 0; i < 12; i++) EXPECT(out[i], expected[i]);
    return finish();
}
