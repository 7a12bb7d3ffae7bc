// Votes, shuffles, matches and reductions across a warp.
#pragma once

namespace __cleave {

unsigned active_lanes() CLEAVE_NVVM("activemask");
void warp_barrier(unsigned mask) CLEAVE_NVVM("bar.warp.sync");
bool vote_all(unsigned mask, bool) CLEAVE_NVVM("vote.all.sync");
bool vote_any(unsigned mask, bool) CLEAVE_NVVM("vote.any.sync");
bool vote_uniform(unsigned mask, bool) CLEAVE_NVVM("vote.uni.sync");
unsigned vote_ballot(unsigned mask, bool) CLEAVE_NVVM("vote.ballot.sync");

unsigned shuffle_idx(unsigned, unsigned, unsigned, unsigned) CLEAVE_NVVM("shfl.sync.idx.i32");
unsigned shuffle_up(unsigned, unsigned, unsigned, unsigned) CLEAVE_NVVM("shfl.sync.up.i32");
unsigned shuffle_down(unsigned, unsigned, unsigned, unsigned) CLEAVE_NVVM("shfl.sync.down.i32");
unsigned shuffle_bfly(unsigned, unsigned, unsigned, unsigned) CLEAVE_NVVM("shfl.sync.bfly.i32");

// PTX takes the mask of a segment's lanes in the second byte, and its far end in the first.
#define CLEAVE_SHUFFLE_BITS(mode, far_end)                                                         \
    CLEAVE_DEVICE unsigned mode(unsigned mask, unsigned bits, unsigned lane, int width) {          \
        return shuffle_##mode(mask, bits, lane, (32u - width) << 8 | far_end);                     \
    }                                                                                              \
    CLEAVE_DEVICE unsigned long long mode(unsigned mask, unsigned long long bits, unsigned lane,   \
                                          int width) {                                             \
        unsigned long long low = mode(mask, unsigned(bits), lane, width);                          \
        unsigned long long high = mode(mask, unsigned(bits >> 32), lane, width);                   \
        return high << 32 | low;                                                                   \
    }
CLEAVE_SHUFFLE_BITS(idx, 31);
CLEAVE_SHUFFLE_BITS(up, 0);
CLEAVE_SHUFFLE_BITS(down, 31);
CLEAVE_SHUFFLE_BITS(bfly, 31);

unsigned match_any(unsigned mask, unsigned) CLEAVE_NVVM("match.any.sync.i32");
unsigned match_any(unsigned mask, unsigned long long) CLEAVE_NVVM("match.any.sync.i64");

#define CLEAVE_MATCH_ALL(Type, instruction, reg)                                                   \
    CLEAVE_DEVICE unsigned match_all(unsigned mask, Type bits) {                                   \
        unsigned lanes;                                                                            \
        asm volatile(instruction " %0, %1, %2;" : "=r"(lanes) : reg(bits), "r"(mask));             \
        return lanes;                                                                              \
    }
CLEAVE_MATCH_ALL(unsigned, "match.all.sync.b32", "r");
CLEAVE_MATCH_ALL(unsigned long long, "match.all.sync.b64", "l");

} // namespace __cleave

CLEAVE_DEVICE unsigned __activemask() { return __cleave::active_lanes(); }
CLEAVE_DEVICE void __syncwarp(unsigned mask = 0xffffffff) { __cleave::warp_barrier(mask); }
CLEAVE_DEVICE int __all_sync(unsigned mask, int pred) { return __cleave::vote_all(mask, pred); }
CLEAVE_DEVICE int __any_sync(unsigned mask, int pred) { return __cleave::vote_any(mask, pred); }
CLEAVE_DEVICE int __uni_sync(unsigned mask, int pred) { return __cleave::vote_uniform(mask, pred); }
CLEAVE_DEVICE unsigned __ballot_sync(unsigned mask, int pred) {
    return __cleave::vote_ballot(mask, pred);
}

#define CLEAVE_SHUFFLE(name, mode, Type, Lane)                                                     \
    CLEAVE_DEVICE Type name(unsigned mask, Type var, Lane lane, int width = 32) {                  \
        return __builtin_bit_cast(Type,                                                            \
                                  __cleave::mode(mask, __cleave::to_bits(var), lane, width));      \
    }

// Overloads and not templates, so that narrower types are promoted.
#define CLEAVE_WARP_FUNCTIONS(Type)                                                                \
    CLEAVE_SHUFFLE(__shfl_sync, idx, Type, int)                                                    \
    CLEAVE_SHUFFLE(__shfl_up_sync, up, Type, unsigned)                                             \
    CLEAVE_SHUFFLE(__shfl_down_sync, down, Type, unsigned)                                         \
    CLEAVE_SHUFFLE(__shfl_xor_sync, bfly, Type, int)                                               \
    CLEAVE_DEVICE unsigned __match_any_sync(unsigned mask, Type value) {                           \
        return __cleave::match_any(mask, __cleave::to_bits(value));                                \
    }                                                                                              \
    CLEAVE_DEVICE unsigned __match_all_sync(unsigned mask, Type value, int *pred) {                \
        unsigned lanes = __cleave::match_all(mask, __cleave::to_bits(value));                      \
        *pred = lanes != 0;                                                                        \
        return lanes;                                                                              \
    }

CLEAVE_WARP_FUNCTIONS(int);
CLEAVE_WARP_FUNCTIONS(unsigned);
CLEAVE_WARP_FUNCTIONS(long);
CLEAVE_WARP_FUNCTIONS(unsigned long);
CLEAVE_WARP_FUNCTIONS(long long);
CLEAVE_WARP_FUNCTIONS(unsigned long long);
CLEAVE_WARP_FUNCTIONS(float);
CLEAVE_WARP_FUNCTIONS(double);

#define CLEAVE_WARP_REDUCTION(name, Type, operation)                                               \
    CLEAVE_DEVICE Type name(unsigned mask, Type value) {                                           \
        Type result;                                                                               \
        asm volatile("redux.sync." operation " %0, %1, %2;"                                        \
                     : "=r"(result)                                                                \
                     : "r"(value), "r"(mask));                                                     \
        return result;                                                                             \
    }

CLEAVE_WARP_REDUCTION(__reduce_add_sync, int, "add.s32");
CLEAVE_WARP_REDUCTION(__reduce_min_sync, int, "min.s32");
CLEAVE_WARP_REDUCTION(__reduce_max_sync, int, "max.s32");
CLEAVE_WARP_REDUCTION(__reduce_add_sync, unsigned, "add.u32");
CLEAVE_WARP_REDUCTION(__reduce_min_sync, unsigned, "min.u32");
CLEAVE_WARP_REDUCTION(__reduce_max_sync, unsigned, "max.u32");
CLEAVE_WARP_REDUCTION(__reduce_and_sync, unsigned, "and.b32");
CLEAVE_WARP_REDUCTION(__reduce_or_sync, unsigned, "or.b32");
CLEAVE_WARP_REDUCTION(__reduce_xor_sync, unsigned, "xor.b32");
