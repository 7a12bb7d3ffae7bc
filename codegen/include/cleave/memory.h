// Loads and stores with cache hints, and questions about address spaces.
#pragma once

namespace __cleave {

// One instruction can move a type whose size is its alignment.
template <class Type, class Result>
using IfOneAccess = If<sizeof(Type) == alignof(Type) && sizeof(Type) <= 16, Result>;

} // namespace __cleave

// `ordering` and the last argument are the qualifier and the clobbers of the asm statement.
#define CLEAVE_LOAD_FUNCTION(name, hint, ordering, ...)                                            \
    template <class Type> CLEAVE_DEVICE __cleave::IfOneAccess<Type, Type> name(const Type *ptr) {  \
        __cleave::Words bits;                                                                      \
        if (sizeof(Type) <= 4)                                                                     \
            asm ordering("ld.global." #hint ".u%2 %0, [%1];"                                       \
                         : "=r"(bits.x)                                                            \
                         : "l"(ptr), "n"(8 * int(sizeof(Type)))                                    \
                         : __VA_ARGS__);                                                           \
        else if (sizeof(Type) == 8)                                                                \
            asm ordering("ld.global." #hint ".v2.u32 {%0, %1}, [%2];"                              \
                         : "=r"(bits.x), "=r"(bits.y)                                              \
                         : "l"(ptr)                                                                \
                         : __VA_ARGS__);                                                           \
        else                                                                                       \
            asm ordering("ld.global." #hint ".v4.u32 {%0, %1, %2, %3}, [%4];"                      \
                         : "=r"(bits.x), "=r"(bits.y), "=r"(bits.z), "=r"(bits.w)                  \
                         : "l"(ptr)                                                                \
                         : __VA_ARGS__);                                                           \
        return __cleave::from_words<Type>(bits);                                                   \
    }

#define CLEAVE_HINTED_LOAD(hint) CLEAVE_LOAD_FUNCTION(__ld##hint, hint, volatile, "memory")

CLEAVE_HINTED_LOAD(ca);
CLEAVE_HINTED_LOAD(cg);
CLEAVE_HINTED_LOAD(cs);
CLEAVE_HINTED_LOAD(lu);
CLEAVE_HINTED_LOAD(cv);

namespace __cleave {

// What it reads does not change while the kernel runs, so the optimiser may move it.
CLEAVE_LOAD_FUNCTION(load_read_only, nc, , );

} // namespace __cleave

// Overloads, because programs add a template of their own for other types.
#define CLEAVE_LDG(Type)                                                                           \
    CLEAVE_DEVICE Type __ldg(const Type *ptr) { return __cleave::load_read_only(ptr); }
#define CLEAVE_LDG_INTEGER(Type) CLEAVE_LDG(signed Type) CLEAVE_LDG(unsigned Type)
#define CLEAVE_LDG_VECTOR(Type) CLEAVE_LDG(Type) CLEAVE_LDG(u##Type)

CLEAVE_LDG(char);
CLEAVE_LDG(float);
CLEAVE_LDG(float2);
CLEAVE_LDG(float4);
CLEAVE_LDG(double);
CLEAVE_LDG(double2);
CLEAVE_LDG_INTEGER(char);
CLEAVE_LDG_INTEGER(short);
CLEAVE_LDG_INTEGER(int);
CLEAVE_LDG_INTEGER(long);
CLEAVE_LDG_INTEGER(long long);
CLEAVE_LDG_VECTOR(char2);
CLEAVE_LDG_VECTOR(char4);
CLEAVE_LDG_VECTOR(short2);
CLEAVE_LDG_VECTOR(short4);
CLEAVE_LDG_VECTOR(int2);
CLEAVE_LDG_VECTOR(int4);
CLEAVE_LDG_VECTOR(longlong2);

#define CLEAVE_HINTED_STORE(hint)                                                                  \
    template <class Type>                                                                          \
    CLEAVE_DEVICE __cleave::IfOneAccess<Type, void> __st##hint(Type *ptr,                          \
                                                               __cleave::Exactly<Type> value) {    \
        __cleave::Words bits = __cleave::to_words(value);                                          \
        if (sizeof(Type) <= 4)                                                                     \
            asm volatile("st.global." #hint ".u%2 [%0], %1;" ::"l"(ptr), "r"(bits.x),              \
                         "n"(8 * int(sizeof(Type)))                                                \
                         : "memory");                                                              \
        else if (sizeof(Type) == 8)                                                                \
            asm volatile("st.global." #hint ".v2.u32 [%0], {%1, %2};" ::"l"(ptr), "r"(bits.x),     \
                         "r"(bits.y)                                                               \
                         : "memory");                                                              \
        else                                                                                       \
            asm volatile("st.global." #hint ".v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(ptr),          \
                         "r"(bits.x), "r"(bits.y), "r"(bits.z), "r"(bits.w)                        \
                         : "memory");                                                              \
    }

CLEAVE_HINTED_STORE(wb);
CLEAVE_HINTED_STORE(cg);
CLEAVE_HINTED_STORE(cs);
CLEAVE_HINTED_STORE(wt);

// `number` is the address space in LLVM's NVPTX back end.
#define CLEAVE_ADDRESS_SPACE(predicate, space, ptx_space, number)                                  \
    namespace __cleave {                                                                           \
    bool is_##space(const void *) CLEAVE_NVVM("isspacep." ptx_space);                              \
    typedef __attribute__((address_space(number))) void *space##_pointer;                          \
    }                                                                                              \
    CLEAVE_DEVICE unsigned predicate(const void *ptr) { return __cleave::is_##space(ptr); }        \
    CLEAVE_DEVICE size_t __cvta_generic_to_##space(const void *ptr) {                              \
        return (size_t)(__cleave::space##_pointer)ptr;                                             \
    }                                                                                              \
    CLEAVE_DEVICE void *__cvta_##space##_to_generic(size_t bits) {                                 \
        return (void *)(__cleave::space##_pointer)bits;                                            \
    }

CLEAVE_ADDRESS_SPACE(__isGlobal, global, "global", 1);
CLEAVE_ADDRESS_SPACE(__isShared, shared, "shared", 3);
CLEAVE_ADDRESS_SPACE(__isConstant, constant, "const", 4);
CLEAVE_ADDRESS_SPACE(__isLocal, local, "local", 5);

CLEAVE_DEVICE unsigned __isGridConstant(const void *ptr) {
    unsigned result;
    asm("{ .reg .pred p; isspacep.param p, %1; selp.u32 %0, 1, 0, p; }" : "=r"(result) : "l"(ptr));
    return result;
}

CLEAVE_DEVICE size_t __cvta_generic_to_grid_constant(const void *ptr) {
    size_t bits;
    asm("cvta.to.param.u64 %0, %1;" : "=l"(bits) : "l"(ptr));
    return bits;
}

CLEAVE_DEVICE void *__cvta_grid_constant_to_generic(size_t bits) {
    void *ptr;
    asm("cvta.param.u64 %0, %1;" : "=l"(ptr) : "l"(bits));
    return ptr;
}

// Copies `src_size` bytes and fills the rest with zeros. Only a 16-byte copy may bypass L1.
#define CLEAVE_ASYNC_COPY(bytes, hint)                                                             \
    CLEAVE_DEVICE void __nv_memcpy_async_shared_global_##bytes(void *dst, const void *src,         \
                                                               unsigned src_size) {                \
        asm volatile("cp.async." hint ".shared.global [%0], [%1], " #bytes                         \
                     ", %2;" ::"r"(__nvvm_get_smem_pointer(dst)),                                  \
                     "l"(__cvta_generic_to_global(src)), "r"(src_size)                             \
                     : "memory");                                                                  \
    }

extern "C" {
CLEAVE_DEVICE unsigned __nvvm_get_smem_pointer(void *ptr) { return __cvta_generic_to_shared(ptr); }

CLEAVE_ASYNC_COPY(4, "ca");
CLEAVE_ASYNC_COPY(8, "ca");
CLEAVE_ASYNC_COPY(16, "cg");

// An access property only advises the L2 cache, so it can be left out.
CLEAVE_DEVICE void *__nv_associate_access_property(const void *ptr, unsigned long long) {
    return const_cast<void *>(ptr);
}
}
