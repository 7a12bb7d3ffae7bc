// Host code uses a device function and a built-in variable.
__device__ int on_device() { return 1; }
__host__ __device__ int on_both() { return on_device(); } // ERROR: calls the __device__ function

int lane() { return threadIdx.x; } // ERROR: 'threadIdx', which exists only on the device

int main() {
    __syncthreads(); // ERROR: calls the __device__ function '__syncthreads
    return on_both() + lane();
}
