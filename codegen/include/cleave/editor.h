// The prelude for an editor, whose clang reads CUDA's syntax with no lowering before it.
//
// Every function belongs to both sides there. clang's rules for calls between them are not nvcc's,
// and would mark code that compiles.
#pragma once
#pragma clang system_header

// Libraries would take the editor for clang's own CUDA compiler, and expect its headers.
#undef __CUDA__

#define __host__
#define __device__
#pragma clang force_cuda_host_device begin
#include <cleave/lowering.h>
#undef __host__
#undef __device__

#include "qualifiers.h"

#undef __global__
#undef __device__
#undef __host__
#undef __shared__
#undef __constant__
#undef __managed__
#undef __grid_constant__
#undef __launch_bounds__
#undef __maxnreg__
#undef __cluster_dims__

#define __global__ __attribute__((global))
#define __device__
#define __host__
#define __shared__
#define __constant__
#define __managed__
#define __grid_constant__
#define __launch_bounds__(...)
#define __maxnreg__(...)
#define __cluster_dims__(...)

// Only the lowering knows a lambda's kind. This answer passes the checks that libraries make.
#undef __nv_is_extended_device_lambda_with_preserved_return_type
#define __nv_is_extended_device_lambda_with_preserved_return_type(...) true

#include "prelude.h"
