// Arithmetic on the bytes or halfwords of a word, and the dynamic-programming (DPX) functions. Each
// is given as an expression of x, y and z, which are one lane of each operand.
#pragma once

namespace __cleave {

// The first argument gives only the type whose range applies.
template <class Lane> CLEAVE_DEVICE int saturate(Lane, int value) {
    const int bits = 8 * sizeof(Lane);
    const int lowest = Lane(-1) < 0 ? -(1 << (bits - 1)) : 0;
    return min(max(value, lowest), lowest + (1 << bits) - 1);
}

} // namespace __cleave

#define CLEAVE_EACH_LANE(Lane, expression, ...)                                                    \
    unsigned result = 0;                                                                           \
    for (unsigned shift = 0; shift < 32; shift += 8 * sizeof(Lane)) {                              \
        Lane __VA_ARGS__;                                                                          \
        result |= unsigned(__cleave::Bits<Lane>(expression)) << shift;                             \
    }                                                                                              \
    return result

#define CLEAVE_UNARY(name, Lane, expression)                                                       \
    CLEAVE_DEVICE unsigned name(unsigned a) { CLEAVE_EACH_LANE(Lane, expression, x = a >> shift); }

#define CLEAVE_BINARY(name, Lane, expression)                                                      \
    CLEAVE_DEVICE unsigned name(unsigned a, unsigned b) {                                          \
        CLEAVE_EACH_LANE(Lane, expression, x = a >> shift, y = b >> shift);                        \
    }

#define CLEAVE_SIGNED(form, name, expression)                                                      \
    form(name##2, short, expression) form(name##4, signed char, expression)
#define CLEAVE_UNSIGNED(form, name, expression)                                                    \
    form(name##2, unsigned short, expression) form(name##4, unsigned char, expression)
#define CLEAVE_EITHER(form, name, expression)                                                      \
    CLEAVE_SIGNED(form, name##s, expression)                                                       \
    CLEAVE_UNSIGNED(form, name##u, expression)

// __vset gives 1 in a lane where the comparison holds, and __vcmp all ones.
#define CLEAVE_COMPARISON(signs, name, expression)                                                 \
    signs(CLEAVE_BINARY, __vset##name, expression) signs(CLEAVE_BINARY, __vcmp##name, -(expression))

#define CLEAVE_SUM_OF_DIFFERENCES(sign)                                                            \
    CLEAVE_DEVICE unsigned __vsad##sign##2(unsigned a, unsigned b) {                               \
        return __dp2a_lo(__vabsdiff##sign##2(a, b), 0x0101u, 0u);                                  \
    }                                                                                              \
    CLEAVE_DEVICE unsigned __vsad##sign##4(unsigned a, unsigned b) {                               \
        return __dp4a(__vabsdiff##sign##4(a, b), 0x01010101u, 0u);                                 \
    }

extern "C" {
CLEAVE_SIGNED(CLEAVE_UNARY, __vabs, x < 0 ? -x : x);
CLEAVE_SIGNED(CLEAVE_UNARY, __vabsss, __cleave::saturate(x, x < 0 ? -x : x));
CLEAVE_SIGNED(CLEAVE_UNARY, __vneg, -x);
CLEAVE_SIGNED(CLEAVE_UNARY, __vnegss, __cleave::saturate(x, -x));
CLEAVE_UNSIGNED(CLEAVE_BINARY, __vadd, x + y);
CLEAVE_SIGNED(CLEAVE_BINARY, __vaddss, __cleave::saturate(x, x + y));
CLEAVE_UNSIGNED(CLEAVE_BINARY, __vaddus, __cleave::saturate(x, x + y));
CLEAVE_UNSIGNED(CLEAVE_BINARY, __vsub, x - y);
CLEAVE_SIGNED(CLEAVE_BINARY, __vsubss, __cleave::saturate(x, x - y));
CLEAVE_UNSIGNED(CLEAVE_BINARY, __vsubus, __cleave::saturate(x, x - y));
CLEAVE_UNSIGNED(CLEAVE_BINARY, __vhaddu, (x + y) >> 1);
CLEAVE_EITHER(CLEAVE_BINARY, __vavg, (x + y + (x + y >= 0)) >> 1);
CLEAVE_EITHER(CLEAVE_BINARY, __vabsdiff, x < y ? y - x : x - y);
CLEAVE_EITHER(CLEAVE_BINARY, __vmin, x < y ? x : y);
CLEAVE_EITHER(CLEAVE_BINARY, __vmax, x > y ? x : y);
CLEAVE_COMPARISON(CLEAVE_UNSIGNED, eq, x == y);
CLEAVE_COMPARISON(CLEAVE_UNSIGNED, ne, x != y);
CLEAVE_COMPARISON(CLEAVE_EITHER, lt, x < y);
CLEAVE_COMPARISON(CLEAVE_EITHER, le, x <= y);
CLEAVE_COMPARISON(CLEAVE_EITHER, gt, x > y);
CLEAVE_COMPARISON(CLEAVE_EITHER, ge, x >= y);
CLEAVE_SUM_OF_DIFFERENCES(s);
CLEAVE_SUM_OF_DIFFERENCES(u);
}

#define CLEAVE_TERNARY(name, Word, Lane, expression)                                               \
    CLEAVE_HOST_DEVICE Word name(Word a, Word b, Word c) {                                         \
        CLEAVE_EACH_LANE(Lane, expression, x = a >> shift, y = b >> shift, z = c >> shift);        \
    }

// `pick` is min or max. The sum wraps around in its lane.
#define CLEAVE_DPX(pick, type, Word, Lane)                                                         \
    CLEAVE_TERNARY(__vi##pick##3_##type, Word, Lane, pick(pick(x, y), z))                          \
    CLEAVE_TERNARY(__viadd##pick##_##type, Word, Lane, pick((Lane)(unsigned(x) + y), z))

#define CLEAVE_DPX_RELU(pick, type, Word)                                                          \
    CLEAVE_HOST_DEVICE Word __vi##pick##3_##type##_relu(Word a, Word b, Word c) {                  \
        return __vimax3_##type(__vi##pick##3_##type(a, b, c), 0, 0);                               \
    }                                                                                              \
    CLEAVE_HOST_DEVICE Word __viadd##pick##_##type##_relu(Word a, Word b, Word c) {                \
        return __vimax3_##type(__viadd##pick##_##type(a, b, c), 0, 0);                             \
    }                                                                                              \
    CLEAVE_HOST_DEVICE Word __vi##pick##_##type##_relu(Word a, Word b) {                           \
        return __vi##pick##3_##type##_relu(a, b, b);                                               \
    }

// These also tell whether the first operand was picked, as it is in a tie.
#define CLEAVE_DPX_TELLING(pick, sign, Word)                                                       \
    CLEAVE_HOST_DEVICE Word __vib##pick##_##sign##32(Word a, Word b, bool *first) {                \
        *first = pick(a, b) == a;                                                                  \
        return pick(a, b);                                                                         \
    }                                                                                              \
    CLEAVE_HOST_DEVICE unsigned __vib##pick##_##sign##16x2(unsigned a, unsigned b,                 \
                                                           bool *first_high, bool *first_low) {    \
        unsigned picked = __vi##pick##3_##sign##16x2(a, b, b);                                     \
        *first_high = (picked ^ a) >> 16 == 0;                                                     \
        *first_low = (picked ^ a) << 16 == 0;                                                      \
        return picked;                                                                             \
    }

#define CLEAVE_DPX_FAMILY(pick)                                                                    \
    CLEAVE_DPX(pick, s32, int, int)                                                                \
    CLEAVE_DPX(pick, u32, unsigned, unsigned)                                                      \
    CLEAVE_DPX(pick, s16x2, unsigned, short)                                                       \
    CLEAVE_DPX(pick, u16x2, unsigned, unsigned short)                                              \
    CLEAVE_DPX_RELU(pick, s32, int)                                                                \
    CLEAVE_DPX_RELU(pick, s16x2, unsigned)                                                         \
    CLEAVE_DPX_TELLING(pick, s, int)                                                               \
    CLEAVE_DPX_TELLING(pick, u, unsigned)

CLEAVE_DPX_FAMILY(max);
CLEAVE_DPX_FAMILY(min);
