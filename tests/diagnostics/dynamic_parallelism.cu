// Without -rdc, a kernel launches another and calls the device runtime.
// CHECK: dynamic parallelism needs -rdc=true
__global__ void child() {}
__global__ void parent(int *device) {
    child<<<1, 1>>>();     // ERROR: without separate compilation
    cudaGetDevice(device); // ERROR: without separate compilation
}
