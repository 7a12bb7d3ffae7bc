// A helper takes shared memory as __restrict__, and its threads exchange values across barriers.
#include <cstdio>
__device__ void running_sum(int *__restrict__ row, int t) {
    for (int step = 1; step < 64; step *= 2) {
        int before = t >= step ? row[t - step] : 0;
        __syncthreads();
        row[t] += before;
        __syncthreads();
    }
}

__global__ void scan(int *out) {
    __shared__ int row[64];
    row[threadIdx.x] = 1;
    __syncthreads();
    running_sum(row, threadIdx.x);
    out[threadIdx.x] = row[threadIdx.x];
}

int main() {
    int *out;
    cudaMallocManaged(&out, 64 * sizeof(int));
    scan<<<1, 64>>>(out);
    cudaDeviceSynchronize();
    for (int t = 0; t < 64; t++)
        if (out[t] != t + 1) return printf("out[%d] is %d\n", t, out[t]), 1;
    puts("ok");
}
