// CUDA's qualifiers. The toolkit spells them as attributes that only nvcc knows.
#pragma once

// The toolkit's check of the host compiler's version is about nvcc.
#define __HOST_CONFIG_H__

#define __CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__
#include <crt/host_defines.h>
#undef __CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__

#undef __global__
#undef __device__
#undef __host__
#undef __shared__
#undef __constant__
#undef __managed__
#undef __grid_constant__
#undef __noinline__
#undef __launch_bounds__
#undef __maxnreg__
#undef __cluster_dims__

// These reach the syntax lowering as they are. They are macros so that #ifdef sees them.
#define __global__ __global__
#define __device__ __device__
#define __host__ __host__
#define __shared__ __shared__
#define __constant__ __constant__
#define __managed__ __managed__
#define __grid_constant__ __grid_constant__
#define __noinline__ __noinline__
#define __launch_bounds__ __launch_bounds__
#define __maxnreg__ __maxnreg__
#define __cluster_dims__ __cluster_dims__

// Hints to nvcc that do not change what a program means.
#undef __annotate__
#undef __inline_hint__
#undef __local_maxnreg__
#define __annotate__(attribute)
#define __inline_hint__
#define __local_maxnreg__(count)

#undef __block_size__
#define __block_size__(...) _Pragma("GCC error \"__block_size__ is not supported\"")

// `inline __forceinline__` is everyday CUDA, and says `inline` twice.
#pragma clang diagnostic ignored "-Wduplicate-decl-specifier"

#define __nv_is_extended_device_lambda_closure_type(...)                                           \
    (::__cleave::LambdaTraits<__VA_ARGS__>::is_device)
#define __nv_is_extended_host_device_lambda_closure_type(...)                                      \
    (::__cleave::LambdaTraits<__VA_ARGS__>::is_host_device)
// nvcc's host cannot see the result of every device lambda, and libraries ask so as to refuse those
// with this. Here it can, so they are told that.
#define __nv_is_extended_device_lambda_with_preserved_return_type(...)                             \
    (::__cleave::LambdaTraits<__VA_ARGS__>::has_result ||                                          \
     (__cleave_is_in_system_header && ::__cleave::LambdaTraits<__VA_ARGS__>::is_device))
