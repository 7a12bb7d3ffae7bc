// The backend drops the order of a read-modify-write, so fences have to carry it.
// RUN: cleavecc -ptx -arch=sm_80 %s -o - | FileCheck %s

// CHECK-LABEL: .entry ordered
// CHECK: fence.sc.sys
// CHECK-NEXT: atom.{{.*}}add
// CHECK-NEXT: fence.acq_rel.sys
extern "C" __global__ void ordered(int *cell) { __atomic_fetch_add(cell, 1, __ATOMIC_SEQ_CST); }

// CHECK-LABEL: .entry relaxed
// CHECK-NOT: fence
extern "C" __global__ void relaxed(int *cell) { atomicAdd(cell, 1); }
