// Line information names inlined callers, and leaves the code open to ptxas's optimiser.
// RUN: cleavecc -ptx -lineinfo %s -o - | FileCheck %s
// RUN: cleavecc -ptx -lineinfo -g %s -o - | FileCheck %s
// RUN: cleavecc -ptx -g %s -o - | not grep -F .loc
// RUN: cleavecc -cubin -lineinfo %s -o %t.cubin && nvdisasm -gi %t.cubin | grep 'inlined at'

__device__ int read(const int *address) { return *address; }
__global__ void copy(int *data) { data[0] = read(data + 1); }

// CHECK: .target sm_75{{$}}
// CHECK: .loc 1 7 {{[0-9]+}}, function_name $L__name0, inlined_at 1 8
// CHECK-NEXT: ld.global
// CHECK: .file 1 "{{.*}}line_table.cu"
