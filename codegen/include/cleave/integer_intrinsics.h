// Bit counts, wide products, funnel shifts and dot products of small integers.
#pragma once

extern "C" {
CLEAVE_INTRINSIC(int, clz, int);
CLEAVE_INTRINSIC(int, clzll, long long);
CLEAVE_INTRINSIC(int, ffs, int);
CLEAVE_INTRINSIC(int, ffsll, long long);
CLEAVE_INTRINSIC(int, popc, unsigned);
CLEAVE_INTRINSIC(int, popcll, unsigned long long);
CLEAVE_INTRINSIC(unsigned, brev, unsigned);
CLEAVE_INTRINSIC(unsigned long long, brevll, unsigned long long);
CLEAVE_INTRINSIC(unsigned, byte_perm, unsigned, unsigned, unsigned selector);
CLEAVE_INTRINSIC(int, mul24, int, int);
CLEAVE_INTRINSIC(unsigned, umul24, unsigned, unsigned);
CLEAVE_INTRINSIC(int, mulhi, int, int);
CLEAVE_INTRINSIC(unsigned, umulhi, unsigned, unsigned);
CLEAVE_INTRINSIC(long long, mul64hi, long long, long long);
CLEAVE_INTRINSIC(unsigned long long, umul64hi, unsigned long long, unsigned long long);
CLEAVE_INTRINSIC(unsigned, sad, int, int, unsigned);
CLEAVE_INTRINSIC(unsigned, usad, unsigned, unsigned, unsigned);
CLEAVE_INTRINSIC(int, hadd, int, int);
CLEAVE_INTRINSIC(int, rhadd, int, int);
CLEAVE_INTRINSIC(unsigned, uhadd, unsigned, unsigned);
CLEAVE_INTRINSIC(unsigned, urhadd, unsigned, unsigned);
}

CLEAVE_HOST_DEVICE unsigned short __nv_bswap16(unsigned short x) { return __builtin_bswap16(x); }
CLEAVE_HOST_DEVICE unsigned __nv_bswap32(unsigned x) { return __builtin_bswap32(x); }
CLEAVE_HOST_DEVICE unsigned long long __nv_bswap64(unsigned long long x) {
    return __builtin_bswap64(x);
}

namespace __cleave {

unsigned nth_set_bit(unsigned mask, unsigned base, int offset) CLEAVE_NVVM("fns");
unsigned clamped_funnel_l(unsigned high, unsigned low, unsigned) CLEAVE_NVVM("fshl.clamp.i32");
unsigned clamped_funnel_r(unsigned high, unsigned low, unsigned) CLEAVE_NVVM("fshr.clamp.i32");

} // namespace __cleave

CLEAVE_DEVICE unsigned __fns(unsigned mask, unsigned base, int offset) {
    return __cleave::nth_set_bit(mask, base, offset);
}

#define CLEAVE_FUNNEL_SHIFT(direction)                                                             \
    CLEAVE_DEVICE unsigned __funnelshift_##direction(unsigned lo, unsigned hi, unsigned shift) {   \
        return __builtin_elementwise_fsh##direction(hi, lo, shift);                                \
    }                                                                                              \
    CLEAVE_DEVICE unsigned __funnelshift_##direction##c(unsigned lo, unsigned hi,                  \
                                                        unsigned shift) {                          \
        return __cleave::clamped_funnel_##direction(hi, lo, shift);                                \
    }

CLEAVE_FUNNEL_SHIFT(l);
CLEAVE_FUNNEL_SHIFT(r);

// Each takes its factors either packed in integers or as vectors.
#define CLEAVE_DOT_PRODUCT(name, instruction, Sum, Left, Right)                                    \
    CLEAVE_DEVICE Sum name(Sum a, Sum b, Sum c) {                                                  \
        Sum sum;                                                                                   \
        asm(instruction " %0, %1, %2, %3;" : "=r"(sum) : "r"(a), "r"(b), "r"(c));                  \
        return sum;                                                                                \
    }                                                                                              \
    CLEAVE_DEVICE Sum name(Left a, Right b, Sum c) {                                               \
        return name(__builtin_bit_cast(Sum, a), __builtin_bit_cast(Sum, b), c);                    \
    }

CLEAVE_DOT_PRODUCT(__dp4a, "dp4a.s32.s32", int, char4, char4);
CLEAVE_DOT_PRODUCT(__dp4a, "dp4a.u32.u32", unsigned, uchar4, uchar4);
CLEAVE_DOT_PRODUCT(__dp2a_lo, "dp2a.lo.s32.s32", int, short2, char4);
CLEAVE_DOT_PRODUCT(__dp2a_lo, "dp2a.lo.u32.u32", unsigned, ushort2, uchar4);
CLEAVE_DOT_PRODUCT(__dp2a_hi, "dp2a.hi.s32.s32", int, short2, char4);
CLEAVE_DOT_PRODUCT(__dp2a_hi, "dp2a.hi.u32.u32", unsigned, ushort2, uchar4);
