// Only a choice that min or max would get wrong is kept from becoming one.
// RUN: cleavecc -ptx %s -o - | FileCheck %s

// CHECK-LABEL: .entry positive_part
// CHECK: max.f32
extern "C" __global__ void positive_part(float *x) { *x = *x > 0 ? *x : 0; }

// CHECK-LABEL: .entry negative_part
// CHECK-NOT: min.f32
// CHECK: selp
extern "C" __global__ void negative_part(float *x) { *x = *x < 0 ? *x : 0; }
