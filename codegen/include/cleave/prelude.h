// Included ahead of every CUDA source file. It supplies what nvcc builds in.
//
// Nothing here may depend on __CUDA_ARCH__: a file that does not mention it is parsed only once.
// So an instruction that only newer GPUs have is written as inline PTX, and ptxas names it when
// the target is too old.
#pragma once
#pragma clang system_header

#include <cleave/lowering.h>

#include "qualifiers.h"
#include "toolkit.h"
#include "support.h"

#include "atomics.h"
#include "barriers.h"
#include "ordered_atomics.h"
#include "warp.h"
#include "memory.h"
#include "clusters.h"
#include "control.h"
#include "device_runtime.h"

#include "math.h"
#include "host_math.h"
#include "float_intrinsics.h"
#include "integer_intrinsics.h"
#include "simd.h"
#include "dynamic_programming.h"

#include "textures.h"
#include "surfaces.h"

#ifdef _OPENMP
#include "openmp/loops.h"
#include "openmp/tasks.h"
#include "openmp/teams.h"
#endif

#include "removed.h"
#include "unsupported.h"
