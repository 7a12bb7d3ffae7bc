// Device arithmetic follows nvcc's defaults and flags, and never the host compiler's.
// RUN: cleavecc -ptx %s -o - | FileCheck %s --check-prefixes=CHECK,FUSED,PRECISE
// RUN: cleavecc -ptx -Xcompiler -ffast-math %s -o - | FileCheck %s --check-prefixes=CHECK,FUSED,PRECISE
// RUN: cleavecc -ptx -fmad=false %s -o - | FileCheck %s --check-prefixes=CHECK,APART,PRECISE
// RUN: cleavecc -ptx -prec-div=false -prec-sqrt=false %s -o - | FileCheck %s --check-prefixes=CHECK,LOOSE
// RUN: cleavecc -ptx --use_fast_math %s -o - | FileCheck %s --check-prefixes=CHECK,FAST

// CHECK-LABEL: .entry multiply_add
// FUSED: fma.rn.f32
// APART: mul.rn.f32
// APART: add.rn.f32
// FAST: fma.rn.ftz.f32
extern "C" __global__ void multiply_add(float *x) { x[0] = x[1] * x[2] + x[3]; }

// CHECK-LABEL: .entry divide
// PRECISE: div.rn.f32
// LOOSE: div.full.f32
// FAST: div.approx.ftz.f32
extern "C" __global__ void divide(float *x) { x[0] = x[1] / x[2]; }

// CHECK-LABEL: .entry root
// PRECISE: sqrt.rn.f32
// LOOSE: sqrt.approx.f32
// FAST: sqrt.approx.ftz.f32
extern "C" __global__ void root(float *x) { x[0] = sqrtf(x[1]); }

// CHECK-LABEL: .entry sine
// PRECISE-NOT: sin.approx
// FAST: sin.approx.ftz.f32
extern "C" __global__ void sine(float *x) { x[0] = sinf(x[1]); }
