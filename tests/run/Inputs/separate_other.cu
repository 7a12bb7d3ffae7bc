#include "separate.h"

__device__ int counter;
__constant__ int weights[2] = {3, 4};
__managed__ int total = 100;

__device__ Shape::Shape(int side) : side(side) {}
__device__ int Shape::area() const { return side * side; }
__device__ int scaled(int x) { return x * weights[1]; }

static __device__ int own = 2;
static __global__ void read_own(int *slot) { *slot = own; }

void launch_in_other_file(int *slots) {
    read_own<<<1, 1>>>(slots);
    increment<<<1, 1>>>(slots + 1);
}
