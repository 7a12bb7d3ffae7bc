// Every function that the toolkit's headers give a program under nvcc is there without an
// #include, with the same overloads.
//
// RUN: %S/Inputs/declarations.sh > declarations.inc
// RUN: FileCheck %s < declarations.inc
// RUN: cleavecc -std=c++17 -w -I. -ptx %s
//
// The list itself is not missing a family.
// CHECK-DAG: DECLARED(__ldcv, float4 (const float4 *));
// CHECK-DAG: DECLARED(__vsadu4, unsigned int (unsigned int, unsigned int));
// CHECK-DAG: DECLARED(atomicMin_system, long long (long long *, long long));
// CHECK-DAG: DECLARED(erfcinv, float (const float));
// CHECK-DAG: using ::tex2DLayeredGrad;

template <class Signature> using Pointer = Signature *;
#define DECLARED(name, ...) static_assert(sizeof(static_cast<Pointer<__VA_ARGS__>>(&::name)), "")

namespace checks {
#include "declarations.inc"
}
