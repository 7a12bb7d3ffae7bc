// The phases that close the gaps to nvcc each leave their mark on the PTX, and each can be skipped.
// RUN: cleavecc -ptx --verify-each %s -o - | FileCheck %s
// RUN: cleavecc -ptx --skip-phase=widen-block-copies %s -o - | FileCheck %s --check-prefix=SKIPPED

struct alignas(16) Record {
    float fields[72];
};

// CHECK-LABEL: .entry copy_record
// CHECK-NOT: .b8
// CHECK-COUNT-16: ld.global.v4.b32
// SKIPPED: ld.global.b8
extern "C" __global__ void copy_record(const Record *in, Record *out) { *out = *in; }

// CHECK-LABEL: .entry read_parameter
// CHECK-NOT: .local
// CHECK: ld.param.b32
extern "C" __global__ void read_parameter(Record record, float *out) {
    *out = record.fields[threadIdx.x];
}

// CHECK-LABEL: .entry change_parameter
// CHECK-NOT: .local
// CHECK: ret;
extern "C" __global__ void change_parameter(Record record, float *out) {
    record.fields[1] += 1;
    *out = record.fields[1] + record.fields[2];
}

// CHECK-LABEL: .entry neighbours
// CHECK: ld.global.nc.b32 {{.*}}, [[[ROW:%rd[0-9]+]]];
// CHECK: ld.global.nc.b32 {{.*}}, [[[ROW]]+4];
// CHECK: add.s64 [[NEXT:%rd[0-9]+]], [[ROW]],
// CHECK-NEXT: ld.global.nc.b32 {{.*}}, [[[NEXT]]+4];
extern "C" __global__ void neighbours(const float *__restrict__ in, float *out, int x, int y,
                                      int width) {
    *out = in[y * width + x] + in[y * width + (x + 1)] + in[(y + 1) * width + (x + 1)];
}

// CHECK-LABEL: .entry counted_loop
// CHECK-COUNT-4: ex2.approx
// CHECK: setp.{{ne|lt}}
// CHECK-NEXT: @%p{{[0-9]+}} bra
// CHECK-NOT: bra.uni
extern "C" __global__ void counted_loop(float *data, int n) {
    for (int i = 0; i < n; i++) data[i] = expf(data[i]);
}
