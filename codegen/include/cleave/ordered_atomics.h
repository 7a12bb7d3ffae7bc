// The __nv_atomic_ built-ins, which take a memory order and a scope. Each is a relaxed access
// between the fences that its order asks for.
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

// A cluster is served by the next wider scope, which every GPU has.
#define CLEAVE_AT_SCOPE(name, ...)                                                                 \
    (scope == __NV_THREAD_SCOPE_SYSTEM  ? name##_system(__VA_ARGS__)                               \
     : scope <= __NV_THREAD_SCOPE_BLOCK ? name##_block(__VA_ARGS__)                                \
                                        : name(__VA_ARGS__))

#define CLEAVE_ORDER_AND_SCOPE int order, int scope = __NV_THREAD_SCOPE_SYSTEM

CLEAVE_DEVICE void __nv_atomic_thread_fence(CLEAVE_ORDER_AND_SCOPE) {
    if (order != __NV_ATOMIC_RELAXED) CLEAVE_AT_SCOPE(__threadfence, );
}

namespace __cleave {

// Orders the accesses made during its lifetime.
struct Fences {
    int order, scope;

    CLEAVE_DEVICE Fences(int order, int scope) : order(order), scope(scope) {
        if (order >= __NV_ATOMIC_RELEASE) __nv_atomic_thread_fence(order, scope);
    }
    CLEAVE_DEVICE ~Fences() {
        if (order != __NV_ATOMIC_RELEASE) __nv_atomic_thread_fence(order, scope);
    }
};

// The type for which atomicAdd, atomicMin and the rest do what an operation on Type should.
template <bool condition, class Then, class Else> struct Choose {
    typedef Else type;
};
template <class Then, class Else> struct Choose<true, Then, Else> {
    typedef Then type;
};
template <class Type>
using Summed = typename Choose<__is_floating_point(Type), Type, Bits<Type>>::type;
template <class Type> using Signed = typename Choose<sizeof(Type) == 8, long long, int>::type;
template <class Type>
using Ordered = typename Choose<__is_signed(Type), Signed<Type>, Bits<Type>>::type;
template <class Type> using Swapped = typename Choose<sizeof(Type) == 16, Type, Bits<Type>>::type;

} // namespace __cleave

#define CLEAVE_ORDERED_UPDATE(name, relaxed, kind, Operand, operand)                               \
    template <class Type>                                                                          \
    CLEAVE_DEVICE Type name(Type *ptr, __cleave::Exactly<Type> val, CLEAVE_ORDER_AND_SCOPE) {      \
        static_assert(__is_##kind(Type), #name " takes only " #kind " types");                     \
        typedef __cleave::Operand<Type> Native;                                                    \
        __cleave::Fences fences(order, scope);                                                     \
        return __builtin_bit_cast(                                                                 \
            Type,                                                                                  \
            CLEAVE_AT_SCOPE(relaxed, (Native *)ptr, __builtin_bit_cast(Native, Type(operand))));   \
    }

#define CLEAVE_ORDERED_OPERATION(name, ...)                                                        \
    CLEAVE_ORDERED_UPDATE(__nv_atomic_fetch_##name, __VA_ARGS__)                                   \
    template <class Type>                                                                          \
    CLEAVE_DEVICE void __nv_atomic_##name(Type *ptr, __cleave::Exactly<Type> val,                  \
                                          CLEAVE_ORDER_AND_SCOPE) {                                \
        __nv_atomic_fetch_##name(ptr, val, order, scope);                                          \
    }

CLEAVE_ORDERED_OPERATION(add, atomicAdd, arithmetic, Summed, val);
CLEAVE_ORDERED_OPERATION(sub, atomicAdd, arithmetic, Summed, -val);
CLEAVE_ORDERED_OPERATION(and, atomicAnd, integral, Bits, val);
CLEAVE_ORDERED_OPERATION(or, atomicOr, integral, Bits, val);
CLEAVE_ORDERED_OPERATION(xor, atomicXor, integral, Bits, val);
CLEAVE_ORDERED_OPERATION(min, atomicMin, integral, Ordered, val);
CLEAVE_ORDERED_OPERATION(max, atomicMax, integral, Ordered, val);
CLEAVE_ORDERED_UPDATE(__nv_atomic_exchange_n, atomicExch, trivially_copyable, Swapped, val);

template <class Type>
CLEAVE_DEVICE void __nv_atomic_exchange(Type *ptr, Type *val, Type *ret, CLEAVE_ORDER_AND_SCOPE) {
    *ret = __nv_atomic_exchange_n(ptr, *val, order, scope);
}

// PTX gives a volatile access of up to eight bytes the meaning of a relaxed one at system scope.
template <class Type>
CLEAVE_DEVICE Type __nv_atomic_load_n(const Type *ptr, CLEAVE_ORDER_AND_SCOPE) {
    static_assert(sizeof(Type) <= 8, "atomic loads of 16 bytes are not supported");
    __cleave::Fences fences(order, scope);
    __cleave::Bits<Type> bits = *(const volatile __cleave::Bits<Type> *)ptr;
    return __builtin_bit_cast(Type, bits);
}

template <class Type>
CLEAVE_DEVICE void __nv_atomic_store_n(Type *ptr, __cleave::Exactly<Type> val,
                                       CLEAVE_ORDER_AND_SCOPE) {
    static_assert(sizeof(Type) <= 8, "atomic stores of 16 bytes are not supported");
    __cleave::Fences fences(order, scope);
    *(volatile __cleave::Bits<Type> *)ptr = __cleave::to_bits(val);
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
    typedef __cleave::Swapped<Type> Native;
    bool needs_both = success == __NV_ATOMIC_RELEASE && failure != __NV_ATOMIC_RELAXED;
    __cleave::Fences fences(needs_both          ? __NV_ATOMIC_SEQ_CST
                            : success > failure ? success
                                                : failure,
                            scope);
    Native compare = __builtin_bit_cast(Native, *expected);
    Native old =
        CLEAVE_AT_SCOPE(atomicCAS, (Native *)ptr, compare, __builtin_bit_cast(Native, desired));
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
