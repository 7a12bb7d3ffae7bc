__device__ int calls;

__global__ void scale(int *value) { *value = *value * FACTOR + calls++; }

extern "C" int *allocate(int value) {
    int *device;
    cudaMalloc(&device, sizeof value);
    cudaMemcpy(device, &value, sizeof value, cudaMemcpyHostToDevice);
    return device;
}

extern "C" void launch(int *device) { scale<<<1, 1>>>(device); }

extern "C" int fetch(int *device) {
    int value;
    return cudaMemcpy(&value, device, sizeof value, cudaMemcpyDeviceToHost) ? -1 : value;
}
