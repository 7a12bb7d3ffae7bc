// What the prelude does not support is refused by name, and what CUDA removed is warned about.
// CHECK-DAG: warning: 'cudaThreadSynchronize' is deprecated: removed from CUDA; use cudaDeviceSynchronize
// CHECK-DAG: warning: '__shfl<int>' is deprecated: removed from CUDA; use __shfl_sync

__global__ void kernel(int *out) {
    *out = __shfl(*out, 0);
    cudaGetCurrentGraphExec(); // ERROR: does not support controlling graphs
}

int main() { return cudaThreadSynchronize(); }
