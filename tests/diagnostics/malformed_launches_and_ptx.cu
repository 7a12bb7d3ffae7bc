// What the lowering cannot make sense of is reported where it stands, and in the user's terms.
int size = 64;
__global__ void __launch_bounds__(size) bounded(); // ERROR: this qualifier requires argument 1

__global__ void fill(int *out) {
    asm("mov.u32 %0, %3;" : "=r"(*out)); // ERROR: names an operand that it does not have
    // CHECK: .cu:[[@LINE+1]]:28: error: inline PTX takes the constraints
    asm("mov.u32 %0, 1;" : "=m"(*out)); // ERROR
}

void launch(int *out) {
    fill<<<1, 1, 0, 0, 0>>>(out); // ERROR: a launch takes <<<grid, block
    // CHECK: .cu:[[@LINE+1]]:33: error: no viable conversion
    fill<<<1, 1>>>(out), fill<<<"all", 1>>>(out); // ERROR
}
// CHECK-NOT: __cudaPush
