// All extern __shared__ arrays start at one address, which does not overlap static shared variables.
#include "Inputs/integer_checks.h"

extern __shared__ unsigned char file_scope_bytes[];

template <class T> struct Scratch {
    __device__ T *get() const {
        extern __shared__ __align__(16) unsigned char storage[];
        return reinterpret_cast<T *>(storage);
    }
};

template <class T> __global__ void reverse(int *out) {
    __shared__ unsigned char fixed[3];
    T *tile = Scratch<T>().get();
    int t = threadIdx.x;
    if (t < 3) fixed[t] = t + 1;
    tile[t] = T(t + 100 * blockIdx.x);
    __syncthreads();
    out[blockIdx.x * blockDim.x + t] = (int)tile[blockDim.x - 1 - t] + 1000 * fixed[t % 3];
}

template <class T> __global__ void alias(int *out) {
    extern __shared__ T words[];
    words[threadIdx.x] = 0x01010101u * (threadIdx.x + 1);
    __syncthreads();
    out[threadIdx.x] = file_scope_bytes[4 * (blockDim.x - 1 - threadIdx.x) + 2];
}

int main() {
    const int n = 40;
    int *out, got[5 * n];
    CHECK(cudaMalloc(&out, sizeof got));
    CHECK(cudaMemset(out, 0x5a, sizeof got));
    reverse<short><<<2, n, n * sizeof(short)>>>(out);
    reverse<double><<<2, n, n * sizeof(double)>>>(out + 2 * n);
    alias<unsigned><<<1, n, n * sizeof(unsigned)>>>(out + 4 * n);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(got, out, sizeof got, cudaMemcpyDeviceToHost));
    for (int i = 0; i < 4 * n; i++) {
        int t = i % n, block = i / n % 2;
        EXPECT(i, got[i], n - 1 - t + 100 * block + 1000 * (t % 3 + 1));
    }
    for (int t = 0; t < n; t++) EXPECT(t, got[4 * n + t], n - t);
    puts("ok");
}
