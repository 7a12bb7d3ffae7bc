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

struct alignas(16) Pair {
    double first, second;
};

// CHECK-LABEL: .entry copy_pair
// CHECK: ld.global.v{{4.b32|2.b64}}
// CHECK: st.global.v{{4.b32|2.b64}}
extern "C" __global__ void copy_pair(const Pair *in, Pair *out) { *out = *in; }

// LLVM drops the promise not to wrap from these indices, and learns that they are not negative.
// CHECK-LABEL: .entry planes
// CHECK: ld.global.b32 {{.*}}, [[[PLANE:%rd[0-9]+]]];
// CHECK: ld.global.b32 {{.*}}, [[[PLANE]]+524288];
extern "C" __global__ void planes(const float *in, float *out, int z, int x) {
    if (z > 0 && x > 0) *out = in[(z - 1) * 65536 + x] + in[(z + 1) * 65536 + x];
}

// CHECK-LABEL: .entry long_loops_over_arrays
// CHECK-NOT: .local
// CHECK: ret;
extern "C" __global__ void long_loops_over_arrays(float *data) {
    float rows[2][8];
    for (int i = 0; i < 16; i++) rows[i / 8][i % 8] = data[i];
    for (int y = 0; y < 2; y++)
        for (int x = 0; x < 8; x++) rows[y][x] = erff(rows[y][x]) + logf(rows[1 - y][7 - x]);
    for (int i = 0; i < 16; i++) data[i] = rows[i / 8][i % 8];
}

// CHECK-LABEL: .entry restricted_store
// CHECK: ld.global.nc.b32
extern "C" __global__ void restricted_store(const int *in, int *__restrict__ out) { *out = *in; }

// CHECK-LABEL: .entry unrestricted_store
// CHECK-NOT: .nc
// CHECK: ret;
extern "C" __global__ void unrestricted_store(const int *in, int *__restrict__ out, int *other) {
    *(*in ? out : other) = 1;
}

// CHECK-LABEL: .entry waits_for_another_kernel
// CHECK-NOT: .nc
// CHECK: ret;
extern "C" __global__ void waits_for_another_kernel(const volatile int *ready, const int *in,
                                                    int *__restrict__ out) {
    while (!*ready) {
    }
    *out = *in;
}

// CHECK-LABEL: .entry sine
// CHECK: ld.global.nc.v2.b64
// CHECK-NOT: selp.f64
// CHECK: bra
// CHECK: st.global
extern "C" __global__ void sine(double *x) { *x = sin(*x); }

// CHECK-LABEL: .entry halves_of_an_array
// CHECK-NOT: .local
// CHECK: ret;
extern "C" __global__ void halves_of_an_array(float *data, int count) {
    float values[8];
    for (int at = 0; at < 8; at++) values[at] = data[at * count];
    for (int half = 0; half < 2; half++) {
        for (int at = 0; at < 4; at++) data[at] += powf(values[4 * half + at], data[4 + at]);
        __syncthreads();
        for (int at = 1; at < count; at++) data[at] *= data[0];
    }
}
