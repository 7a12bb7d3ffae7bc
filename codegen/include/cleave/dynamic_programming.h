// The dynamic-programming (DPX) functions, on words and on pairs of halfwords.
#pragma once

// `expression` is of x, y and z, which are one lane of each operand.
#define CLEAVE_TERNARY(name, Word, Lane, expression)                                               \
    CLEAVE_HOST_DEVICE Word name(Word a, Word b, Word c) {                                         \
        unsigned result = 0;                                                                       \
        for (unsigned shift = 0; shift < 32; shift += 8 * sizeof(Lane)) {                          \
            Lane x = a >> shift, y = b >> shift, z = c >> shift;                                   \
            result |= unsigned(__cleave::Bits<Lane>(expression)) << shift;                         \
        }                                                                                          \
        return result;                                                                             \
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
