// A mark that lands on nothing is an error, and one that means nothing where it is, a warning.
// clang-format off
__device__;                 // ERROR: belongs to no declaration
__device__ namespace inner {} // ERROR: belongs to no declaration
// CHECK: [[@LINE+1]]:{{[0-9]+}}: warning: this qualifier has no effect here
struct Tile { __shared__ float cells[4]; };

__global__ void kernel(float *data) {
    __constant__ int automatic; // ERROR: must be static
    *(__device__ float *)data = 1; // ERROR: belongs to no declaration
    __shared__ data[0] = 2; // ERROR: belongs to no declaration
}
