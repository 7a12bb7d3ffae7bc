// What the lowered form of CUDA's syntax refers to. The two functions are markers: codegen reads
// the calls and removes them, so neither is ever defined.
#ifndef CLEAVE_LOWERING_H
#define CLEAVE_LOWERING_H

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
constexpr int __cleave_has_own_stream = 1;
#else
constexpr int __cleave_has_own_stream = 0;
#endif

// Opens a kernel's body. It takes that constant, each parameter's slot, then each one's address.
extern "C" void __cleave_kernel_entry(int, ...) noexcept;

// Follows the call in a launch, to tell it from a call without a configuration.
extern "C" void __cleave_launched() noexcept;

// A parameter's size, the logarithm of its alignment, and flags for a reference and for
// __grid_constant__.
template <class T> struct __cleave_slot {
    static constexpr unsigned long value = sizeof(T) << 16 | __builtin_ctzl(alignof(T)) << 8;
    static constexpr unsigned long grid_constant = value | 2;
};
template <class T> struct __cleave_slot<T &> {
    static constexpr unsigned long value = __cleave_slot<T *>::value | 1;
};
template <class T> struct __cleave_slot<T &&> : __cleave_slot<T &> {};

namespace __cleave {

enum class Lambda { ordinary, device, device_with_result, host_device };

// Instantiating Extended defines the friend that Closure only declares, which records the kind.
template <class F> struct Closure {
    friend constexpr Lambda kind_of(Closure);
};
template <class F, Lambda kind> struct Extended {
    friend constexpr Lambda kind_of(Closure<F>) { return kind; }
    typedef F type;
};

// Every extended lambda passes through this.
template <Lambda kind, class F>
__host__ __device__ constexpr __attribute__((always_inline, nodebug))
typename Extended<F, kind>::type
extend(F &&lambda) {
    return static_cast<F &&>(lambda);
}

template <class F, Lambda kind = kind_of(Closure<F>())> constexpr Lambda lambda_kind(int) {
    return kind;
}
template <class F> constexpr Lambda lambda_kind(long) { return Lambda::ordinary; }

template <class F> struct LambdaTraits {
    static constexpr Lambda kind = lambda_kind<F>(0);
    static constexpr bool has_result = kind == Lambda::device_with_result;
    static constexpr bool is_device = has_result || kind == Lambda::device;
    static constexpr bool is_host_device = kind == Lambda::host_device;
};
template <class F> struct LambdaTraits<const F> : LambdaTraits<F> {};

} // namespace __cleave

#endif
