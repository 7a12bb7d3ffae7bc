// Arithmetic and conversions round in the direction that their names say.
#include "Inputs/expect.h"

#define EXPECT_MODES(name, arguments, nearest, zero, up, down)                                     \
    EXPECT(name##_rn arguments, nearest);                                                          \
    EXPECT(name##_rz arguments, zero);                                                             \
    EXPECT(name##_ru arguments, up);                                                               \
    EXPECT(name##_rd arguments, down)

// For a negative result that lies between `near`, the nearer, and `far`, which is further from zero.
#define EXPECT_NEGATIVE(name, arguments, near, far)                                                \
    EXPECT_MODES(name, arguments, near, near, near, far)

__global__ void single_precision(float one) {
    const float next = 0x1.000002p0f;
    EXPECT_NEGATIVE(__fadd, (-one, -0x1p-30f), -1, -next);
    EXPECT_NEGATIVE(__fsub, (-one, 0x1p-30f), -1, -next);
    EXPECT_NEGATIVE(__fmul, (-one * next, next), -0x1.000004p0f, -0x1.000006p0f);
    EXPECT_NEGATIVE(__fmaf, (-one, 1, -0x1p-30f), -1, -next);
    EXPECT_NEGATIVE(__fmaf_ieee, (-one, 1, -0x1p-30f), -1, -next);
    EXPECT_MODES(__fdiv, (one, 3), 0x1.555556p-2f, 0x1.555554p-2f, 0x1.555556p-2f, 0x1.555554p-2f);
    EXPECT_MODES(__frcp, (3 * one), 0x1.555556p-2f, 0x1.555554p-2f, 0x1.555556p-2f, 0x1.555554p-2f);
    EXPECT_MODES(__fsqrt, (2 * one), 0x1.6a09e6p0f, 0x1.6a09e6p0f, 0x1.6a09e8p0f, 0x1.6a09e6p0f);
    EXPECT(__frsqrt_rn(2 * one), 0x1.6a09e6p-1f);
    EXPECT(__saturatef(3 * one) + __saturatef(-one) + __saturatef(one / 4) + __saturatef(one * NAN),
           1.25f);
    EXPECT(__fadd2_ru({one, -one}, {0x1p-30f, 0}).x, next);
    EXPECT(__ffma2_rn({0, one}, {0, 3}, {0, 4}).y, 7);
}

__global__ void double_precision(double one) {
    const double next = 0x1.0000000000001p0, third = 0x1.5555555555555p-2;
    EXPECT_NEGATIVE(__dadd, (-one, -0x1p-60), -1, -next);
    EXPECT_NEGATIVE(__dsub, (-one, 0x1p-60), -1, -next);
    EXPECT_NEGATIVE(__dmul, (-one * next, next), -0x1.0000000000002p0, -0x1.0000000000003p0);
    EXPECT_NEGATIVE(__fma, (-one, 1, -0x1p-60), -1, -next);
    EXPECT_NEGATIVE(__ddiv, (-one, 3), -third, -0x1.5555555555556p-2);
    EXPECT_NEGATIVE(__drcp, (-3 * one), -third, -0x1.5555555555556p-2);
    const double above = 0x1.6a09e667f3bcdp0, below = 0x1.6a09e667f3bccp0;
    EXPECT_MODES(__dsqrt, (2 * one), above, below, above, below);
    EXPECT(dadd(one, 0x1p-60, cudaRoundPosInf), next);
    EXPECT(fma(-one, 1.0, -0x1p-60, cudaRoundMinInf), -next);
    EXPECT(double2int(2.75 * one) + 10 * double2int(2.75 * one, cudaRoundNearest), 32);
}

__global__ void conversions(float half, int one) {
    EXPECT_MODES(__float2int, (-3 - half), -4, -3, -3, -4);
    EXPECT_MODES(__float2ll, (-2 - half), -2, -2, -2, -3);
    EXPECT_MODES(__float2uint, (3 + half), 4u, 3u, 4u, 3u);
    EXPECT_MODES(__float2ull, (2 + half), 2u, 2u, 3u, 2u);
    EXPECT_MODES(__double2int, (-3 - half), -4, -3, -3, -4);
    EXPECT_MODES(__double2ll, (-2 - half), -2, -2, -2, -3);
    EXPECT_MODES(__double2uint, (3 + half), 4u, 3u, 4u, 3u);
    EXPECT_MODES(__double2ull, (2 + half), 2u, 2u, 3u, 2u);
    EXPECT(__float2int_rn(1e20f * half), 0x7fffffff);
    EXPECT(__float2uint_rz(-9 * half), 0u);

    EXPECT_NEGATIVE(__int2float, (-(1 << 30) - one), -0x1p30f, -0x1.000002p30f);
    EXPECT_NEGATIVE(__ll2float, (-(1LL << 60) - one), -0x1p60f, -0x1.000002p60f);
    EXPECT_NEGATIVE(__ll2double, (-(1LL << 60) - one), -0x1p60, -0x1.0000000000001p60);
    EXPECT_NEGATIVE(__double2float, (-one - 0x1p-40), -1, -0x1.000002p0f);
    EXPECT_MODES(__uint2float, (-one), 0x1p32f, 0x1.fffffep31f, 0x1p32f, 0x1.fffffep31f);
    EXPECT_MODES(__ull2float, (-one), 0x1p64f, 0x1.fffffep63f, 0x1p64f, 0x1.fffffep63f);
    EXPECT_MODES(__ull2double, (-one), 0x1p64, 0x1.fffffffffffffp63, 0x1p64, 0x1.fffffffffffffp63);
    EXPECT(__int2double_rn(-one) + __uint2double_rn(-one), 4294967294.0);

    EXPECT(__float_as_int(half), 0x3f000000);
    EXPECT(__uint_as_float(0xc0000000u * one), -2);
    EXPECT(__double_as_longlong(half), 0x3fe0000000000000);
    EXPECT(__hiloint2double(0x3ff00000, one), 0x1.0000000000001p0);
    EXPECT(__double2hiint(-half), int(0xbfe00000));
    EXPECT(__double2loint(__longlong_as_double(7LL * one)), 7);
}

int main() {
    single_precision<<<1, 1>>>(1);
    double_precision<<<1, 1>>>(1);
    conversions<<<1, 1>>>(0.5f, 1);
    return finish();
}
