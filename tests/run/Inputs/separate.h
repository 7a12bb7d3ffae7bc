#pragma once

extern __device__ int counter;
extern __constant__ int weights[2];
extern __managed__ int total;

struct Shape {
    __device__ explicit Shape(int side);
    __device__ virtual int area() const;
    int side;
};

__device__ int scaled(int x);
void launch_in_other_file(int *slots);

template <class T> __global__ void increment(T *slot) { *slot += 1; }
