// Each SIMD intrinsic gives in every lane what its definition gives, for all pairs of edge values.
#include "Inputs/expect.h"

// Calls `definition` on each lane of a and b, with the lane's lowest and highest value.
template <class Lane, class Definition>
__device__ unsigned lanewise(unsigned a, unsigned b, bool add_up, Definition definition) {
    const int bits = 8 * sizeof(Lane), mask = (1 << bits) - 1;
    const int low = Lane(-1) < 0 ? -(1 << (bits - 1)) : 0;
    unsigned word = 0;
    for (int shift = 0; shift < 32; shift += bits) {
        const unsigned lane =
            definition(Lane(a >> shift), Lane(b >> shift), low, low + mask) & mask;
        word += add_up ? lane : lane << shift;
    }
    return word;
}

#define LANES(call, Lane, add_up, expression)                                                      \
    EXPECT(call, lanewise<Lane>(a, b, add_up,                                                      \
                                [](int x, int y, int low, int high) { return int(expression); }))
#define WIDTHS(sign, name, arguments, ...)                                                         \
    LANES(name##2 arguments, sign short, __VA_ARGS__);                                             \
    LANES(name##4 arguments, sign char, __VA_ARGS__)
#define UNARY(name, expression) WIDTHS(signed, name, (a), false, expression)
#define BINARY(sign, name, expression) WIDTHS(sign, name, (a, b), false, expression)
#define EITHER(name, expression)                                                                   \
    BINARY(signed, name##s, expression);                                                           \
    BINARY(unsigned, name##u, expression)
#define ORDER(name, expression)                                                                    \
    EITHER(__vset##name, expression);                                                              \
    EITHER(__vcmp##name, -(expression))
#define CLAMP(value) min(max(value, low), high)

__constant__ unsigned char edges[] = {0, 1, 2, 0x55, 0x7e, 0x7f, 0x80, 0x81, 0xfe, 0xff};

// A word whose bytes are the edge values that the decimal digits of `number` select.
__device__ unsigned word_of(unsigned number) {
    unsigned word = 0;
    for (int i = 0; i < 4; i++, number /= 10) word = word << 8 | edges[number % 10];
    return word;
}

__global__ void compare() {
    // The upper halfwords take every pair of values. The lower vary too, to make carries.
    const unsigned high_a = blockIdx.x, high_b = threadIdx.x;
    const unsigned a = word_of(high_a + 100 * (high_b * 7 % 100));
    const unsigned b = word_of(high_b + 100 * (high_a * 13 % 100));
    UNARY(__vabs, abs(x));
    UNARY(__vabsss, CLAMP(abs(x)));
    UNARY(__vneg, -x);
    UNARY(__vnegss, CLAMP(-x));
    BINARY(signed, __vadd, x + y);
    BINARY(signed, __vsub, x - y);
    BINARY(signed, __vaddss, CLAMP(x + y));
    BINARY(signed, __vsubss, CLAMP(x - y));
    BINARY(unsigned, __vaddus, CLAMP(x + y));
    BINARY(unsigned, __vsubus, CLAMP(x - y));
    BINARY(unsigned, __vhaddu, (x + y) / 2);
    EITHER(__vavg, roundf((x + y) / 2.f));
    EITHER(__vmin, min(x, y));
    EITHER(__vmax, max(x, y));
    EITHER(__vabsdiff, abs(x - y));
    WIDTHS(signed, __vsads, (a, b), true, abs(x - y));
    WIDTHS(unsigned, __vsadu, (a, b), true, abs(x - y));
    BINARY(signed, __vseteq, x == y);
    BINARY(signed, __vsetne, x != y);
    BINARY(signed, __vcmpeq, -(x == y));
    BINARY(signed, __vcmpne, -(x != y));
    ORDER(lt, x < y);
    ORDER(le, x <= y);
    ORDER(gt, x > y);
    ORDER(ge, x >= y);
}

int main() {
    compare<<<100, 100>>>();
    return finish();
}
