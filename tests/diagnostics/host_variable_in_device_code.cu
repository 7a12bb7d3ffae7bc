// Device code may read a host constant, but not a mutable host variable.
const int limit = 4;
int counter;

__device__ int next() { return ++counter; } // ERROR: uses the host variable 'counter'
__global__ void count(int *out) { *out = next() + limit; }
// CHECK: note: 'next()' is called by the kernel 'count(int*)'
