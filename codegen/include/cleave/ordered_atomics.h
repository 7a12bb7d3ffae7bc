// The __nv_atomic_ built-ins, which take a memory order and a scope. Both are constants once a call
// is inlined, and choose among instances of one template.
#pragma once

enum {
    __NV_ATOMIC_RELAXED,
    __NV_ATOMIC_CONSUME,
    __NV_ATOMIC_ACQUIRE,
    __NV_ATOMIC_RELEASE,
    __NV_ATOMIC_ACQ_REL,
    __NV_ATOMIC_SEQ_CST
};

enum {
    __NV_THREAD_SCOPE_THREAD,
    __NV_THREAD_SCOPE_BLOCK,
    __NV_THREAD_SCOPE_CLUSTER,
    __NV_THREAD_SCOPE_DEVICE,
    __NV_THREAD_SCOPE_SYSTEM
};

#define CLEAVE_ORDER_AND_SCOPE int order, int scope = __NV_THREAD_SCOPE_SYSTEM

namespace __cleave {
namespace ordered {

// The pieces of an opcode.
constexpr char relaxed[] = ".relaxed", acquire[] = ".acquire", release[] = ".release",
               acq_rel[] = ".acq_rel", sc[] = ".sc", cta[] = ".cta", gpu[] = ".gpu", sys[] = ".sys",
               add_u[] = ".add.u", add_f[] = ".add.f", and_b[] = ".and.b", or_b[] = ".or.b",
               xor_b[] = ".xor.b", min_u[] = ".min.u", min_s[] = ".min.s", max_u[] = ".max.u",
               max_s[] = ".max.s", exch_b[] = ".exch.b";

typedef const char *Text;
typedef unsigned long long Long;

#define CLEAVE_ACCESS template <Text order, Text scope> static CLEAVE_DEVICE

struct Fence {
    CLEAVE_ACCESS void run() { asm volatile("fence%0%1;" ::"C"(order), "C"(scope) : "memory"); }
};

// A register of 64 bits serves a load or a store of any width up to that.
template <int bits> struct Load {
    CLEAVE_ACCESS void run(const void *ptr, Long &value) {
        asm volatile("ld%2%3.u%4 %0, [%1];"
                     : "=l"(value)
                     : "l"(ptr), "C"(order), "C"(scope), "n"(bits)
                     : "memory");
    }
};

template <int bits> struct Store {
    CLEAVE_ACCESS void run(void *ptr, Long value) {
        asm volatile("st%2%3.u%4 [%0], %1;" ::"l"(ptr), "l"(value), "C"(order), "C"(scope),
                     "n"(bits)
                     : "memory");
    }
};

#define CLEAVE_UPDATE(Word, bits, reg)                                                             \
    CLEAVE_ACCESS void run(void *ptr, Word &value) {                                               \
        asm volatile("atom%2%3%4%5 %0, [%1], %0;"                                                  \
                     : "+" reg(value)                                                              \
                     : "l"(ptr), "C"(order), "C"(scope), "C"(operation), "n"(bits)                 \
                     : "memory");                                                                  \
    }

#define CLEAVE_SWAP_IF_EQUAL(Word, bits, reg)                                                      \
    CLEAVE_ACCESS void run(void *ptr, Word &value, Word desired) {                                 \
        asm volatile("atom%3%4.cas.b" #bits " %0, [%1], %0, %2;"                                   \
                     : "+" reg(value)                                                              \
                     : "l"(ptr), reg(desired), "C"(order), "C"(scope)                              \
                     : "memory");                                                                  \
    }

template <Text operation> struct Update {
    CLEAVE_UPDATE(unsigned, 32, "r")
    CLEAVE_UPDATE(Long, 64, "l")
    CLEAVE_ACCESS void run(void *ptr, Halves &value) {
        asm volatile("{ .reg .b128 v; mov.b128 v, {%0, %1};"
                     " atom%3%4.exch.b128 v, [%2], v; mov.b128 {%0, %1}, v; }"
                     : "+l"(value.low), "+l"(value.high)
                     : "l"(ptr), "C"(order), "C"(scope)
                     : "memory");
    }
};

struct SwapIfEqual {
    CLEAVE_SWAP_IF_EQUAL(unsigned short, 16, "h")
    CLEAVE_SWAP_IF_EQUAL(unsigned, 32, "r")
    CLEAVE_SWAP_IF_EQUAL(Long, 64, "l")
    CLEAVE_ACCESS void run(void *ptr, Halves &value, Halves desired) {
        asm volatile("{ .reg .b128 v, d; mov.b128 v, {%0, %1}; mov.b128 d, {%3, %4};"
                     " atom%5%6.cas.b128 v, [%2], v, d; mov.b128 {%0, %1}, v; }"
                     : "+l"(value.low), "+l"(value.high)
                     : "l"(ptr), "l"(desired.low), "l"(desired.high), "C"(order), "C"(scope)
                     : "memory");
    }
};

// A cluster is served by the next wider scope, which every GPU has.
template <class Access, Text order, class... Operands>
CLEAVE_DEVICE void at_scope(int scope, Operands &&...operands) {
    if (scope == __NV_THREAD_SCOPE_SYSTEM)
        Access::template run<order, sys>(operands...);
    else if (scope <= __NV_THREAD_SCOPE_BLOCK)
        Access::template run<order, cta>(operands...);
    else
        Access::template run<order, gpu>(operands...);
}

// The texts are the access's forms for those orders. After a fence for sequential consistency, it
// need not release.
template <class Access, Text acquiring, Text releasing, Text both, class... Operands>
CLEAVE_DEVICE void in_order(int order, int scope, Operands &&...operands) {
    if (order == __NV_ATOMIC_SEQ_CST) at_scope<Fence, sc>(scope);
    if (order == __NV_ATOMIC_RELAXED)
        at_scope<Access, relaxed>(scope, operands...);
    else if (order == __NV_ATOMIC_RELEASE)
        at_scope<Access, releasing>(scope, operands...);
    else if (order == __NV_ATOMIC_ACQ_REL)
        at_scope<Access, both>(scope, operands...);
    else
        at_scope<Access, acquiring>(scope, operands...);
}

template <class Type, bool = sizeof(Type) == 16> struct Word {
    typedef Bits<Type> type;
};
template <class Type> struct Word<Type, true> {
    typedef Halves type;
};

} // namespace ordered
} // namespace __cleave

CLEAVE_DEVICE void __nv_atomic_thread_fence(CLEAVE_ORDER_AND_SCOPE) {
    using namespace __cleave::ordered;
    if (order == __NV_ATOMIC_SEQ_CST)
        at_scope<Fence, sc>(scope);
    else if (order != __NV_ATOMIC_RELAXED)
        at_scope<Fence, acq_rel>(scope);
}

#define CLEAVE_ORDERED_UPDATE(name, operation, kind, operand)                                      \
    template <class Type>                                                                          \
    CLEAVE_DEVICE Type name(Type *ptr, __cleave::Exactly<Type> val, CLEAVE_ORDER_AND_SCOPE) {      \
        static_assert(__is_##kind(Type), #name " takes only " #kind " types");                     \
        using namespace __cleave::ordered;                                                         \
        auto value = __builtin_bit_cast(typename Word<Type>::type, Type(operand));                 \
        in_order<Update<operation>, acquire, release, acq_rel>(order, scope, ptr, value);          \
        return __builtin_bit_cast(Type, value);                                                    \
    }

#define CLEAVE_ORDERED_OPERATION(name, ...)                                                        \
    CLEAVE_ORDERED_UPDATE(__nv_atomic_fetch_##name, __VA_ARGS__)                                   \
    template <class Type>                                                                          \
    CLEAVE_DEVICE void __nv_atomic_##name(Type *ptr, __cleave::Exactly<Type> val,                  \
                                          CLEAVE_ORDER_AND_SCOPE) {                                \
        __nv_atomic_fetch_##name(ptr, val, order, scope);                                          \
    }

CLEAVE_ORDERED_OPERATION(add, __is_floating_point(Type) ? add_f : add_u, arithmetic, val);
CLEAVE_ORDERED_OPERATION(sub, __is_floating_point(Type) ? add_f : add_u, arithmetic, -val);
CLEAVE_ORDERED_OPERATION(and, and_b, integral, val);
CLEAVE_ORDERED_OPERATION(or, or_b, integral, val);
CLEAVE_ORDERED_OPERATION(xor, xor_b, integral, val);
CLEAVE_ORDERED_OPERATION(min, __is_signed(Type) ? min_s : min_u, integral, val);
CLEAVE_ORDERED_OPERATION(max, __is_signed(Type) ? max_s : max_u, integral, val);
CLEAVE_ORDERED_UPDATE(__nv_atomic_exchange_n, exch_b, trivially_copyable, val);

template <class Type>
CLEAVE_DEVICE void __nv_atomic_exchange(Type *ptr, Type *val, Type *ret, CLEAVE_ORDER_AND_SCOPE) {
    *ret = __nv_atomic_exchange_n(ptr, *val, order, scope);
}

template <class Type>
CLEAVE_DEVICE Type __nv_atomic_load_n(const Type *ptr, CLEAVE_ORDER_AND_SCOPE) {
    static_assert(sizeof(Type) <= 8, "atomic loads of 16 bytes are not supported");
    using namespace __cleave::ordered;
    Long value;
    in_order<Load<8 * sizeof(Type)>, acquire, relaxed, acquire>(order, scope, ptr, value);
    return __builtin_bit_cast(Type, __cleave::Bits<Type>(value));
}

template <class Type>
CLEAVE_DEVICE void __nv_atomic_store_n(Type *ptr, __cleave::Exactly<Type> val,
                                       CLEAVE_ORDER_AND_SCOPE) {
    static_assert(sizeof(Type) <= 8, "atomic stores of 16 bytes are not supported");
    using namespace __cleave::ordered;
    Long value = __cleave::to_bits(val);
    in_order<Store<8 * sizeof(Type)>, relaxed, release, release>(order, scope, ptr, value);
}

template <class Type>
CLEAVE_DEVICE void __nv_atomic_load(const Type *ptr, Type *ret, CLEAVE_ORDER_AND_SCOPE) {
    *ret = __nv_atomic_load_n(ptr, order, scope);
}

template <class Type>
CLEAVE_DEVICE void __nv_atomic_store(Type *ptr, const Type *val, CLEAVE_ORDER_AND_SCOPE) {
    __nv_atomic_store_n(ptr, *val, order, scope);
}

template <class Type>
CLEAVE_DEVICE bool __nv_atomic_compare_exchange_n(Type *ptr, Type *expected,
                                                  __cleave::Exactly<Type> desired, bool /* weak */,
                                                  int success, int failure,
                                                  int scope = __NV_THREAD_SCOPE_SYSTEM) {
    using namespace __cleave::ordered;
    typedef typename Word<Type>::type Native;
    bool needs_both = success == __NV_ATOMIC_RELEASE && failure != __NV_ATOMIC_RELAXED;
    int order = needs_both && failure != __NV_ATOMIC_SEQ_CST ? __NV_ATOMIC_ACQ_REL
                : success > failure                          ? success
                                                             : failure;
    Native compare = __builtin_bit_cast(Native, *expected), old = compare;
    in_order<SwapIfEqual, acquire, release, acq_rel>(order, scope, ptr, old,
                                                     __builtin_bit_cast(Native, desired));
    *expected = __builtin_bit_cast(Type, old);
    __cleave::Words found = __cleave::to_words(old), wanted = __cleave::to_words(compare);
    return found.x == wanted.x && found.y == wanted.y && found.z == wanted.z && found.w == wanted.w;
}

template <class Type>
CLEAVE_DEVICE bool __nv_atomic_compare_exchange(Type *ptr, Type *expected, Type *desired, bool weak,
                                                int success, int failure,
                                                int scope = __NV_THREAD_SCOPE_SYSTEM) {
    return __nv_atomic_compare_exchange_n(ptr, expected, *desired, weak, success, failure, scope);
}
