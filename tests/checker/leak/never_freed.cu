// Each site is reported once. What a static destructor frees is no leak.

// ENV: CLEAVE_CHECK=leak
// CHECK: the checker found 3 errors
// CHECK-DAG: a 64-byte allocation was never freed (3 times)
struct Owner {
    void *data = nullptr;
    ~Owner() { cudaFree(data); }
} owner;

__global__ void keep(void **slot) {
    *slot = malloc(24); // FAULT: 24-byte block of the device heap
}

int main() {
    void *data, **slot;
    cudaMalloc(&owner.data, 16);
    for (int i = 0; i < 3; i++) cudaMalloc(&data, 64); // FAULT: 64-byte allocation
    cudaMallocManaged(&slot, 8);                       // FAULT: managed allocation
    keep<<<1, 1>>>(slot);
    cudaDeviceSynchronize();
}
