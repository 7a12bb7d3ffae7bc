// Stands in front of the toolkit's mma.h, to supply the built-ins that it is written with. They
// are not in the prelude because few programs need them.
#pragma once

#ifdef __CUDA_ARCH__
#include <cleave/tensor_cores.h>
#endif

#include_next <mma.h>
