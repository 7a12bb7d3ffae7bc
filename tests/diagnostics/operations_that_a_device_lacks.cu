// What only x86 can do is refused by name.
__global__ void extended(double *data) {
    *data *= *(long double *)(data + 2); // ERROR: long double is not supported
}
__host__ __device__ void relax() {
    asm volatile("pause"); // ERROR: inline assembly, which is not PTX,
}
__global__ void spin() { relax(); }
