// Without -rdc, device code must be defined in the file that uses it.
extern __device__ int shared_total;
__device__ int elsewhere();

__global__ void add(int *out) {
    out[0] = elsewhere();  // ERROR: the device function 'elsewhere()' is not defined in this file
    out[1] = shared_total; // ERROR: 'shared_total', which is a host variable or is not defined
}
// CHECK: help: {{.*}} -rdc=true
