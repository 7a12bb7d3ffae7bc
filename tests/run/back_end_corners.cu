// What LLVM's back end gets wrong unless it is respelled.
// FLAGS: -arch=sm_90 -ftz=true
#include "Inputs/expect.h"
#include <cstdint>

__device__ _Float16 lone_half = 1.5;
__device__ __bf16 lone_bfloat = __bf16(-2.5f);

template <class T> __device__ __noinline__ T guarded_left(T value, uint64_t count) {
    return count < 8 * sizeof(T) ? value << count : 0;
}
template <class T> __device__ __noinline__ T guarded_right(T value, uint64_t count) {
    return count >= 8 * sizeof(T) ? 0 : value >> count;
}

template <class T> __device__ void shifts() {
    T value = opaque(T(255));
    EXPECT(guarded_left(value, opaque(1ull << 32)), T(0));
    EXPECT(guarded_right(value, opaque(1ull << 32 | 1)), T(0));
    EXPECT(guarded_left(value, opaque(2)), T(1020));
    EXPECT(guarded_right(value, opaque(2)), T(63));
}

__device__ __noinline__ void into_top_bit(int x, short y, int64_t *wide, int *narrow) {
    if (x >= -1 && x <= 0) *wide = int(unsigned(x) * 0x80000000u);
    if (y >= -1 && y <= 0) *narrow = short(y * 32768);
}

__device__ __noinline__ __bf16 minus_both(int a, int b) { return __bf16(-((a == 1) & (b == 2))); }
__device__ __noinline__ bool is_less(__bf16 a, __bf16 b) { return a < b; }

__global__ void corners() {
    shifts<uint32_t>(), shifts<uint64_t>();

    int64_t wide = 0;
    int narrow = 0;
    into_top_bit(opaque(-1), opaque(short(-1)), &wide, &narrow);
    EXPECT(wide, -2147483648ll);
    EXPECT(narrow, -32768);

    EXPECT(float(minus_both(opaque(1), opaque(2))), -1.0f);
    EXPECT(is_less(__bf16(opaque(1.0f)), __bf16(opaque(2.0f))), true);
    EXPECT(int(static_cast<unsigned _BitInt(1)>(opaque(1.0))), 1);
    EXPECT(int(static_cast<unsigned _BitInt(1)>(opaque(0.5f))), 0);
    EXPECT(float(lone_half), 1.5f);
    EXPECT(float(lone_bfloat), -2.5f);
}

int main() {
    corners<<<1, 1>>>();
    return finish();
}
