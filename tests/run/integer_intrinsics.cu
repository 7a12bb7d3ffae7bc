// Integer and dynamic-programming intrinsics give the documented values at their edges.
#include "Inputs/expect.h"

__global__ void scalars(int zero) {
    const int minus_one = zero - 1;
    const unsigned word = 0x12345678 + zero;
    EXPECT(__clz(zero) + __clz(word) * 100 + __clzll(word) * 10000, 350332);
    EXPECT(__ffs(zero) + __ffs(word) * 100 + __ffsll(1LL * word << 32) * 10000, 360400);
    EXPECT(__popc(word) + __popcll(minus_one) * 100, 6413);
    EXPECT(__brev(word), 0x1e6a2c48u);
    EXPECT(__brevll(word), 0x1e6a2c4800000000u);
    EXPECT(__byte_perm(word, 0xaabbccdd, 0x0473), 0x78ddaa12u);
    EXPECT(__nv_bswap32(word), 0x78563412u);
    EXPECT(__mul24(0x7fffffff + zero, 5), -5);
    EXPECT(__umul24(word, 2), 0x68acf0u);
    EXPECT(__mulhi(minus_one, 2), -1);
    EXPECT(__umulhi(minus_one, 16), 15u);
    EXPECT(__mul64hi(minus_one, 2), -1);
    EXPECT(__umul64hi(minus_one, 16), 15u);
    EXPECT(__sad(minus_one, 4, 10), 15u);
    EXPECT(__usad(minus_one, 4, 1), 0xfffffffcu);
    EXPECT(__hadd(0x7fffffff + zero, 0x7ffffffe), 0x7ffffffe);
    EXPECT(__rhadd(minus_one, -2), -1);
    EXPECT(__uhadd(minus_one, 2), 0x80000000u);
    EXPECT(__urhadd(minus_one, 2), 0x80000001u);
    EXPECT(__fns(word, 0, 2), 4u);
    EXPECT(__funnelshift_l(word, 0xabcdef01, 40), 0xcdef0112u);
    EXPECT(__funnelshift_r(word, 0xabcdef01, 40), 0x01123456u);
    EXPECT(__funnelshift_lc(word, 0xabcdef01, opaque(40)), word);
    EXPECT(__funnelshift_rc(word, 0xabcdef01, opaque(40)), 0xabcdef01u);
    EXPECT(__dp4a(minus_one, 0x01020304, 100), 90);
    EXPECT(__dp4a(make_uchar4(minus_one, 2, 0, 0), make_uchar4(2, 3, 4, 5), 1u), 517u);
    EXPECT(__dp2a_lo(make_short2(minus_one, 1000), make_char4(2, 3, 4, 5), 0), 2998);
    EXPECT(__dp2a_hi(0x00020001u + zero, 0x05040302u, 0u), 14u);
}

// As signed halfwords a is (-32768, 3) and b is (2, -4).
__host__ __device__ void dynamic_programming(unsigned a, unsigned b) {
    const int low = opaque(-5);
    EXPECT(__vimax3_s32(low, 3, -9), 3);
    EXPECT(__vimin3_u32(low, 3, -9), 3u);
    EXPECT(__vimin_s32_relu(low, 3), 0);
    EXPECT(__viaddmax_s32(low, 3, -9), -2);
    EXPECT(__viaddmin_s32_relu(low, 9, 7), 4);
    EXPECT(__vimin3_s16x2(a, b, 0), 0x8000fffcu);
    EXPECT(__vimax3_u16x2(a, b, 0), 0x8000fffcu);
    EXPECT(__vimax_s16x2_relu(a, a), 0x00000003u);
    EXPECT(__viaddmax_s16x2(a, a, b), 0x00020006u);
    EXPECT(__viaddmin_u16x2(b, b, a), 0x00040003u);
    bool high, first;
    EXPECT(__vibmax_s32(low, low, &first) == low && first, true);
    EXPECT(__vibmin_u32(low, 1, &first) == 1 && !first, true);
    EXPECT(__vibmax_s16x2(a, b, &high, &first) == 0x00020003 && !high && first, true);
}

__global__ void dynamic_programming_on_device(unsigned a, unsigned b) { dynamic_programming(a, b); }

int main() {
    dynamic_programming(0x80000003, 0x0002fffc);
    dynamic_programming_on_device<<<1, 1>>>(0x80000003, 0x0002fffc);
    scalars<<<1, 1>>>(0);
    return finish();
}
