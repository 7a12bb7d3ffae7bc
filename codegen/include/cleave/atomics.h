// atomicAdd and its family, each at device, block and system scope.
//
// At device scope they are LLVM's own atomics, so that the optimiser finds their address space.
// LLVM 22 writes those without a scope, which PTX reads as the device's, so the other two scopes
// are inline PTX.
#pragma once

#define CLEAVE_DEVICE_SCOPE CLEAVE_DEVICE __attribute__((annotate("cleave.scope.device")))

#define CLEAVE_PTX_ATOMIC(name, Type, instruction, reg)                                            \
    CLEAVE_DEVICE Type name(Type *address, Type val) {                                             \
        Type old;                                                                                  \
        asm volatile(instruction " %0, [%1], %2;"                                                  \
                     : "=" reg(old)                                                                \
                     : "l"(address), reg(val)                                                      \
                     : "memory");                                                                  \
        return old;                                                                                \
    }

#define CLEAVE_ATOMIC(name, builtin, Type, operation, reg)                                         \
    CLEAVE_DEVICE_SCOPE Type name(Type *address, Type val) {                                       \
        return __atomic_##builtin(address, val, __ATOMIC_RELAXED);                                 \
    }                                                                                              \
    CLEAVE_PTX_ATOMIC(name##_block, Type, "atom.cta." operation, reg)                              \
    CLEAVE_PTX_ATOMIC(name##_system, Type, "atom.sys." operation, reg)

#define CLEAVE_ORDERING_ATOMIC(name, operation)                                                    \
    CLEAVE_ATOMIC(name, fetch_##operation, int, #operation ".s32", "r")                            \
    CLEAVE_ATOMIC(name, fetch_##operation, unsigned, #operation ".u32", "r")                       \
    CLEAVE_ATOMIC(name, fetch_##operation, long long, #operation ".s64", "l")                      \
    CLEAVE_ATOMIC(name, fetch_##operation, unsigned long long, #operation ".u64", "l")

#define CLEAVE_BITWISE_ATOMIC(name, builtin, operation)                                            \
    CLEAVE_ATOMIC(name, builtin, int, operation ".b32", "r")                                       \
    CLEAVE_ATOMIC(name, builtin, unsigned, operation ".b32", "r")                                  \
    CLEAVE_ATOMIC(name, builtin, long long, operation ".b64", "l")                                 \
    CLEAVE_ATOMIC(name, builtin, unsigned long long, operation ".b64", "l")

CLEAVE_ATOMIC(atomicAdd, fetch_add, int, "add.s32", "r");
CLEAVE_ATOMIC(atomicAdd, fetch_add, unsigned, "add.u32", "r");
CLEAVE_ATOMIC(atomicAdd, fetch_add, unsigned long long, "add.u64", "l");
CLEAVE_ATOMIC(atomicAdd, fetch_add, float, "add.f32", "f");
CLEAVE_ATOMIC(atomicAdd, fetch_add, double, "add.f64", "d");
CLEAVE_ATOMIC(atomicExch, exchange_n, int, "exch.b32", "r");
CLEAVE_ATOMIC(atomicExch, exchange_n, unsigned, "exch.b32", "r");
CLEAVE_ATOMIC(atomicExch, exchange_n, unsigned long long, "exch.b64", "l");
CLEAVE_ATOMIC(atomicInc, fetch_uinc, unsigned, "inc.u32", "r");
CLEAVE_ATOMIC(atomicDec, fetch_udec, unsigned, "dec.u32", "r");
CLEAVE_ORDERING_ATOMIC(atomicMin, min);
CLEAVE_ORDERING_ATOMIC(atomicMax, max);
CLEAVE_BITWISE_ATOMIC(atomicAnd, fetch_and, "and");
CLEAVE_BITWISE_ATOMIC(atomicOr, fetch_or, "or");
CLEAVE_BITWISE_ATOMIC(atomicXor, fetch_xor, "xor");

#define CLEAVE_PTX_CAS(name, Type, instruction, reg)                                               \
    CLEAVE_DEVICE Type name(Type *address, Type compare, Type val) {                               \
        Type old;                                                                                  \
        asm volatile(instruction " %0, [%1], %2, %3;"                                              \
                     : "=" reg(old)                                                                \
                     : "l"(address), reg(compare), reg(val)                                        \
                     : "memory");                                                                  \
        return old;                                                                                \
    }

#define CLEAVE_CAS(Type, operation, reg)                                                           \
    CLEAVE_DEVICE_SCOPE Type atomicCAS(Type *address, Type compare, Type val) {                    \
        __atomic_compare_exchange_n(address, &compare, val, false, __ATOMIC_RELAXED,               \
                                    __ATOMIC_RELAXED);                                             \
        return compare;                                                                            \
    }                                                                                              \
    CLEAVE_PTX_CAS(atomicCAS_block, Type, "atom.cta." operation, reg)                              \
    CLEAVE_PTX_CAS(atomicCAS_system, Type, "atom.sys." operation, reg)

CLEAVE_CAS(int, "cas.b32", "r");
CLEAVE_CAS(unsigned, "cas.b32", "r");
CLEAVE_CAS(unsigned long long, "cas.b64", "l");

// LLVM would make this a loop over the enclosing word.
CLEAVE_PTX_CAS(atomicCAS, unsigned short, "atom.cas.b16", "h");
CLEAVE_PTX_CAS(atomicCAS_block, unsigned short, "atom.cta.cas.b16", "h");
CLEAVE_PTX_CAS(atomicCAS_system, unsigned short, "atom.sys.cas.b16", "h");

namespace __cleave {

template <class Type>
using IfWide = If<sizeof(Type) == 16 && alignof(Type) >= 16 && __is_trivially_copyable(Type), Type>;

struct Halves {
    unsigned long long low, high;
};

} // namespace __cleave

// The forms that PTX lacks, and the 64- and 128-bit ones of sm_90.
#define CLEAVE_DERIVED_ATOMICS(suffix, scope)                                                      \
    CLEAVE_DEVICE int atomicSub##suffix(int *address, int val) {                                   \
        return atomicAdd##suffix(address, -static_cast<unsigned>(val));                            \
    }                                                                                              \
    CLEAVE_DEVICE unsigned atomicSub##suffix(unsigned *address, unsigned val) {                    \
        return atomicAdd##suffix(address, -val);                                                   \
    }                                                                                              \
    CLEAVE_DEVICE float atomicExch##suffix(float *address, float val) {                            \
        return __builtin_bit_cast(float, atomicExch##suffix(reinterpret_cast<unsigned *>(address), \
                                                            __cleave::to_bits(val)));              \
    }                                                                                              \
    CLEAVE_DEVICE float2 atomicAdd##suffix(float2 *address, float2 val) {                          \
        asm volatile("atom" scope ".add.v2.f32 {%0, %1}, [%2], {%0, %1};"                          \
                     : "+f"(val.x), "+f"(val.y)                                                    \
                     : "l"(address)                                                                \
                     : "memory");                                                                  \
        return val;                                                                                \
    }                                                                                              \
    CLEAVE_DEVICE float4 atomicAdd##suffix(float4 *address, float4 val) {                          \
        asm volatile("atom" scope ".add.v4.f32 {%0, %1, %2, %3}, [%4], {%0, %1, %2, %3};"          \
                     : "+f"(val.x), "+f"(val.y), "+f"(val.z), "+f"(val.w)                          \
                     : "l"(address)                                                                \
                     : "memory");                                                                  \
        return val;                                                                                \
    }                                                                                              \
    template <class Type>                                                                          \
    CLEAVE_DEVICE __cleave::IfWide<Type> atomicExch##suffix(Type *address, Type val) {             \
        auto bits = __builtin_bit_cast(__cleave::Halves, val);                                     \
        asm volatile("{ .reg .b128 value; mov.b128 value, {%0, %1};"                               \
                     " atom" scope ".exch.b128 value, [%2], value; mov.b128 {%0, %1}, value; }"    \
                     : "+l"(bits.low), "+l"(bits.high)                                             \
                     : "l"(address)                                                                \
                     : "memory");                                                                  \
        return __builtin_bit_cast(Type, bits);                                                     \
    }                                                                                              \
    template <class Type>                                                                          \
    CLEAVE_DEVICE __cleave::IfWide<Type> atomicCAS##suffix(Type *address, Type compare,            \
                                                           Type val) {                             \
        auto bits = __builtin_bit_cast(__cleave::Halves, val);                                     \
        auto expected = __builtin_bit_cast(__cleave::Halves, compare);                             \
        asm volatile("{ .reg .b128 value, expected; mov.b128 value, {%0, %1};"                     \
                     " mov.b128 expected, {%3, %4};"                                               \
                     " atom" scope                                                                 \
                     ".cas.b128 value, [%2], expected, value; mov.b128 {%0, %1}, value; }"         \
                     : "+l"(bits.low), "+l"(bits.high)                                             \
                     : "l"(address), "l"(expected.low), "l"(expected.high)                         \
                     : "memory");                                                                  \
        return __builtin_bit_cast(Type, bits);                                                     \
    }

CLEAVE_DERIVED_ATOMICS(, "");
CLEAVE_DERIVED_ATOMICS(_block, ".cta");
CLEAVE_DERIVED_ATOMICS(_system, ".sys");
