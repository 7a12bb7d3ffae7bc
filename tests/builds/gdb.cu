// gdb stops on a host line of a CUDA source, and prints its variables.
// REQUIRES: gdb
// RUN: cleavecc -g %s -o program
// RUN: gdb -nx -batch -iex 'set debuginfod enabled off' -ex 'break gdb.cu:18' -ex run \
// RUN:     -ex 'print result' -ex 'print shape.x' ./program | FileCheck %s

__global__ void answer(int *out) { *out = 42; }

int main() {
    int *out = nullptr;
    cudaMallocManaged(&out, sizeof *out);
    const dim3 shape(3);
    answer<<<1, shape>>>(out);
    cudaDeviceSynchronize();
    int result = *out;
    // CHECK: Breakpoint 1, main () at {{.*}}gdb.cu:[[@LINE+2]]
    // CHECK-NEXT: return result - 42;
    return result - 42;
    // CHECK: $1 = 42
    // CHECK: $2 = 3
}
