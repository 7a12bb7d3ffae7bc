// clang sees other text, with other columns, than the user wrote.
#define TWICE(x) (2 * (x) + hidden)

// CHECK: .cu:[[@LINE+2]]:42: error: use of undeclared identifier 'missing'
// CHECK: __global__ void fill(int *out) { *out =
__global__ void fill(int *out) { *out = -missing; } // ERROR

// CHECK: .cu:[[@LINE+1]]:38: error: use of undeclared identifier 'hidden'
__device__ int twice(int x) { return TWICE(x); } // ERROR

void launch(int *out) {
    // CHECK: .cu:[[@LINE+1]]:15: error: use of undeclared identifier 'threads'
    fill<<<1, threads>>>(out); // ERROR
    // CHECK: .cu:[[@LINE+1]]:5: error: a launch takes <<<grid, block
    fill<<<1>>>(out); // ERROR
}
// CHECK-NOT: __cleave
// CHECK-NOT: __cudaPush
