// What the lowered form of CUDA's syntax refers to. The two functions are markers: codegen reads
// the calls and removes them, so neither is ever defined.
#ifndef CLEAVE_LOWERING_H
#define CLEAVE_LOWERING_H

// Opens a kernel's body. It takes a zero, each parameter's slot, then each parameter's address.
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

#endif
