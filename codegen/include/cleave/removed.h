// What CUDA has removed and older programs still call.
#pragma once

#define CLEAVE_REMOVED(advice) __attribute__((deprecated("removed from CUDA; use " advice)))

// Without a mask, the lanes that take part are those that happen to be converged. These are
// templates so that a program's own replacement takes precedence.
#define CLEAVE_MASKLESS_VOTE(Result, name, replacement, Predicate)                                 \
    template <class = void>                                                                        \
    CLEAVE_REMOVED(#replacement)                                                                   \
    CLEAVE_DEVICE Result name(Predicate pred) {                                                    \
        return replacement(__activemask(), pred);                                                  \
    }

CLEAVE_MASKLESS_VOTE(int, __all, __all_sync, int);
CLEAVE_MASKLESS_VOTE(int, __any, __any_sync, int);
CLEAVE_MASKLESS_VOTE(unsigned, __ballot, __ballot_sync, int);
CLEAVE_MASKLESS_VOTE(bool, all, __all_sync, bool);
CLEAVE_MASKLESS_VOTE(bool, any, __any_sync, bool);
CLEAVE_MASKLESS_VOTE(unsigned, ballot, __ballot_sync, bool);

// The unused pack also puts a program's own template first.
#define CLEAVE_MASKLESS_SHUFFLE(name)                                                              \
    template <class Type, class... None>                                                           \
    CLEAVE_REMOVED(#name "_sync")                                                                  \
    CLEAVE_DEVICE auto name(Type var, int lane, int width = 32, None...)                           \
        ->decltype(name##_sync(0, var, lane)) {                                                    \
        return name##_sync(__activemask(), var, lane, width);                                      \
    }

CLEAVE_MASKLESS_SHUFFLE(__shfl);
CLEAVE_MASKLESS_SHUFFLE(__shfl_up);
CLEAVE_MASKLESS_SHUFFLE(__shfl_down);
CLEAVE_MASKLESS_SHUFFLE(__shfl_xor);

#if CUDART_VERSION >= 13000

#define CLEAVE_RENAMED(name, replacement, parameters, arguments)                                   \
    CLEAVE_REMOVED(#replacement) CLEAVE_INLINE cudaError_t name parameters {                       \
        return replacement arguments;                                                              \
    }

CLEAVE_RENAMED(cudaThreadSynchronize, cudaDeviceSynchronize, (), ());
CLEAVE_RENAMED(cudaThreadExit, cudaDeviceReset, (), ());
CLEAVE_RENAMED(cudaThreadGetLimit, cudaDeviceGetLimit, (size_t *value, cudaLimit limit),
               (value, limit));
CLEAVE_RENAMED(cudaThreadSetLimit, cudaDeviceSetLimit, (cudaLimit limit, size_t value),
               (limit, value));
CLEAVE_RENAMED(cudaThreadGetCacheConfig, cudaDeviceGetCacheConfig, (cudaFuncCache * config),
               (config));
CLEAVE_RENAMED(cudaThreadSetCacheConfig, cudaDeviceSetCacheConfig, (cudaFuncCache config),
               (config));

namespace __cleave {

inline cudaMemLocation location_of(int device) {
    cudaMemLocation location = {};
    location.type = device == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice;
    location.id = device == cudaCpuDeviceId ? 0 : device;
    return location;
}

} // namespace __cleave

template <class = void>
CLEAVE_REMOVED("the form that takes a cudaMemLocation")
cudaError_t
    cudaMemPrefetchAsync(const void *pointer, size_t bytes, int device, cudaStream_t stream = 0) {
    return cudaMemPrefetchAsync(pointer, bytes, __cleave::location_of(device), 0, stream);
}

template <class = void>
CLEAVE_REMOVED("the form that takes a cudaMemLocation")
cudaError_t cudaMemAdvise(const void *pointer, size_t bytes, cudaMemoryAdvise advice, int device) {
    return cudaMemAdvise(pointer, bytes, advice, __cleave::location_of(device));
}

#endif
