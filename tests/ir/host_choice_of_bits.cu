// A masked vpternlog with an operand in memory gets a wrong table from LLVM 22. This needs no
// processor that has AVX-512.
// RUN: cleavecc -O2 -Xcompiler -mavx512f -c %s -o %t.o
// RUN: llvm-objdump -d %t.o | FileCheck %s --implicit-check-not='vpternlog{{.*}}%%k'
typedef unsigned Words __attribute__((vector_size(64)));

// CHECK: vpternlogd
// CHECK: {%k1}
Words insert_field(const Words *x, Words y, Words limits) {
    return limits > 77 ? (*x & 0xfff) | (y & ~0xfffu) : y;
}
