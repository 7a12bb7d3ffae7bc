// Two warps wait at barriers with different names.

__global__ void apart() {
    if (threadIdx.x < 32)
        asm volatile("bar.sync 1, 64;"); // FAULT: can never complete
    else
        asm volatile("bar.sync 2, 64;");
}

int main() {
    apart<<<1, 64>>>();
    cudaDeviceSynchronize();
}
