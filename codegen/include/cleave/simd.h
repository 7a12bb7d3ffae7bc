// Arithmetic on the four bytes or the two halfwords of a word.
//
// GPUs no longer have most of PTX's video instructions, and ptxas expands each to dozens of others.
// So these work on all lanes at once, and treat each lane's top bit apart to stop the carries.
#pragma once

namespace __cleave {

unsigned permute(unsigned, unsigned, unsigned selector) CLEAVE_NVVM("prmt");

#define CLEAVE_LANEWISE(name) static CLEAVE_DEVICE unsigned name(unsigned a, unsigned b)

template <int count> struct Lanes {
    enum : unsigned {
        ones = count == 4 ? 0x01010101 : 0x00010001,
        top = ones << (32 / count - 1),
        rest = ~top,
    };

    // Fills each lane with its top bit.
    static CLEAVE_DEVICE unsigned sign(unsigned a) {
        return permute(a, 0, count == 4 ? 0xba98 : 0xbb99);
    }
    static CLEAVE_DEVICE unsigned choose(unsigned mask, unsigned a, unsigned b) {
        return (a & mask) | (b & ~mask);
    }

    CLEAVE_LANEWISE(add) { return ((a & rest) + (b & rest)) ^ ((a ^ b) & top); }
    CLEAVE_LANEWISE(sub) { return ((a | top) - (b & rest)) ^ (~(a ^ b) & top); }
    CLEAVE_LANEWISE(mean_down) { return (a & b) + ((a ^ b) >> 1 & rest); }
    CLEAVE_LANEWISE(mean_up) { return (a | b) - ((a ^ b) >> 1 & rest); }
    CLEAVE_LANEWISE(differ) { return sign((((a ^ b) & rest) + rest) | (a ^ b)); }
    CLEAVE_LANEWISE(below) { return sign(mean_down(~a, b)); }

    // Flipping the top bits maps signed lanes to unsigned ones in the same order.
    CLEAVE_LANEWISE(less) { return below(a ^ top, b ^ top); }

    // A half rounds away from zero.
    CLEAVE_LANEWISE(signed_mean) {
        unsigned down = mean_down(a ^ top, b ^ top) ^ top;
        return down + ((a ^ b) & ~sign(down) & ones);
    }

    // A signed result has overflowed if `may_overflow` is set and its sign is not that of a.
    static CLEAVE_DEVICE unsigned saturate(unsigned a, unsigned result, unsigned may_overflow) {
        return choose(sign(may_overflow & (a ^ result)), sign(a) ^ rest, result);
    }

    CLEAVE_LANEWISE(distance) {
        unsigned result;
        if (count == 2) return choose(below(a, b), b, a) - choose(below(a, b), a, b);
        asm("vabsdiff4.u32.u32.u32 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(0));
        return result;
    }

    static CLEAVE_DEVICE unsigned sum(unsigned a) {
        return count == 4 ? __dp4a(a, unsigned(ones), 0u) : (a >> 16) + (a & 0xffff);
    }
};

} // namespace __cleave

#define CLEAVE_SIMD_OF(count, name, parameters, expression)                                        \
    CLEAVE_DEVICE unsigned __v##name##count parameters {                                           \
        typedef __cleave::Lanes<count> Each;                                                       \
        return expression;                                                                         \
    }
#define CLEAVE_SIMD(...) CLEAVE_SIMD_OF(2, __VA_ARGS__) CLEAVE_SIMD_OF(4, __VA_ARGS__)
#define CLEAVE_UNARY(name, expression) CLEAVE_SIMD(name, (unsigned a), expression)
#define CLEAVE_BINARY(name, expression) CLEAVE_SIMD(name, (unsigned a, unsigned b), expression)

// __vcmp gives all ones in a lane where the comparison holds, and __vset gives 1.
#define CLEAVE_COMPARISON(name, mask)                                                              \
    CLEAVE_BINARY(cmp##name, mask) CLEAVE_BINARY(set##name, mask &Each::ones)

// `before` is the order, and `bias` turns the lanes into unsigned ones.
#define CLEAVE_ORDERED_SIMD(sign, before, bias)                                                    \
    CLEAVE_COMPARISON(lt##sign, Each::before(a, b))                                                \
    CLEAVE_COMPARISON(gt##sign, Each::before(b, a))                                                \
    CLEAVE_COMPARISON(le##sign, ~Each::before(b, a))                                               \
    CLEAVE_COMPARISON(ge##sign, ~Each::before(a, b))                                               \
    CLEAVE_BINARY(min##sign, Each::choose(Each::before(a, b), a, b))                               \
    CLEAVE_BINARY(max##sign, Each::choose(Each::before(a, b), b, a))                               \
    CLEAVE_BINARY(absdiff##sign, Each::distance(a ^ bias, b ^ bias))                               \
    CLEAVE_BINARY(sad##sign, Each::sum(Each::distance(a ^ bias, b ^ bias)))

extern "C" {
CLEAVE_BINARY(add, Each::add(a, b));
CLEAVE_BINARY(sub, Each::sub(a, b));
CLEAVE_BINARY(addus, Each::add(a, b) | Each::below(~a, b));
CLEAVE_BINARY(subus, Each::sub(a, b) & ~Each::below(a, b));
CLEAVE_BINARY(addss, Each::saturate(a, Each::add(a, b), ~(a ^ b)));
CLEAVE_BINARY(subss, Each::saturate(a, Each::sub(a, b), a ^ b));
CLEAVE_BINARY(haddu, Each::mean_down(a, b));
CLEAVE_BINARY(avgu, Each::mean_up(a, b));
CLEAVE_BINARY(avgs, Each::signed_mean(a, b));
CLEAVE_UNARY(neg, Each::sub(0, a));
CLEAVE_UNARY(negss, Each::saturate(0, Each::sub(0, a), a));
CLEAVE_UNARY(abs, Each::distance(a ^ Each::top, Each::top));
CLEAVE_UNARY(absss, Each::saturate(0, Each::distance(a ^ Each::top, Each::top), a));
CLEAVE_COMPARISON(ne, Each::differ(a, b));
CLEAVE_COMPARISON(eq, ~Each::differ(a, b));
CLEAVE_ORDERED_SIMD(u, below, 0);
CLEAVE_ORDERED_SIMD(s, less, Each::top);
}
