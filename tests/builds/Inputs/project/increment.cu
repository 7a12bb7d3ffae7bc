static __global__ void add_one(int *value) { ++*value; }

extern "C" int increment(int *value) {
    add_one<<<1, 1>>>(value);
    return cudaDeviceSynchronize();
}
