// The host compiler's header where it has one, so that a lock has one layout in the whole program.
#pragma once
#pragma clang system_header

#ifdef __CLEAVE_HOST_OMP_H__
#include __CLEAVE_HOST_OMP_H__
#else
#include_next <omp.h>
#endif
