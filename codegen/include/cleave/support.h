// What the rest of the prelude is written with.
#pragma once

// Without debug information of their own, these functions count as the line that called them.
#define CLEAVE_INLINE inline __attribute__((always_inline, nodebug))
#define CLEAVE_DEVICE CLEAVE_INLINE __device__
#define CLEAVE_HOST_DEVICE CLEAVE_INLINE __host__ __device__

// Follows a declaration, and makes it another name for an LLVM intrinsic or a libdevice function.
#define CLEAVE_NVVM(name) noexcept __asm__("llvm.nvvm." name)
#define CLEAVE_LIBDEVICE(name) noexcept __asm__("__nv_" name)

// Declares CUDA's __name, which is libdevice's __nv_name.
#define CLEAVE_INTRINSIC(Result, name, ...)                                                        \
    __device__ Result __##name(__VA_ARGS__) CLEAVE_LIBDEVICE(#name)

// A function that is one instruction, which no memory access may cross.
#define CLEAVE_PTX_STATEMENT(name, instruction)                                                    \
    CLEAVE_DEVICE void name() { asm volatile(instruction ::: "memory"); }

// Removes the parentheses that let a list pass as one macro argument.
#define CLEAVE_LIST(...) __VA_ARGS__

// Texture and surface reads each have a twin that stores its result through a leading pointer.
#define CLEAVE_THROUGH_POINTER(name, Object)                                                       \
    template <class Type, class... Arguments>                                                      \
    CLEAVE_DEVICE void name(Type *result, Object object, Arguments... arguments) {                 \
        *result = name<Type>(object, arguments...);                                                \
    }

namespace __cleave {

template <bool condition, class Type> struct EnableIf {};
template <class Type> struct EnableIf<true, Type> {
    typedef Type type;
};
template <bool condition, class Type> using If = typename EnableIf<condition, Type>::type;

// A parameter of this type converts its argument and takes no part in deduction.
template <class Type> using Exactly = If<true, Type>;

// The unsigned type that holds a value of this many bytes in registers.
template <size_t bytes> struct Register;
#define CLEAVE_REGISTER(bytes, ...)                                                                \
    template <> struct Register<bytes> {                                                           \
        typedef __VA_ARGS__ type;                                                                  \
    }
CLEAVE_REGISTER(1, unsigned char);
CLEAVE_REGISTER(2, unsigned short);
CLEAVE_REGISTER(4, unsigned);
CLEAVE_REGISTER(8, unsigned long long);
CLEAVE_REGISTER(16, unsigned __attribute__((vector_size(16))));
template <class Type> using Bits = typename Register<sizeof(Type)>::type;

template <class Type> CLEAVE_HOST_DEVICE Bits<Type> to_bits(const Type &value) {
    return __builtin_bit_cast(Bits<Type>, value);
}

// A value of up to 16 bytes as the 32-bit operands of one instruction.
struct Words {
    unsigned x, y, z, w;
};

template <class Type> CLEAVE_DEVICE Words to_words(const Type &value) {
    Words words = {};
    __builtin_memcpy(&words, &value, sizeof value);
    return words;
}

template <class Type> CLEAVE_DEVICE Type from_words(const Words &words) {
    Type value;
    __builtin_memcpy(static_cast<void *>(&value), &words, sizeof value);
    return value;
}

} // namespace __cleave
