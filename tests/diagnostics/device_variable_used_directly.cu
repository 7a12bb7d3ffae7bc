// Host code that reads or writes a device variable gets its own copy, and a warning.
// FLAGS: -Werror all-warnings
__device__ int counter;
__constant__ float weights[4];
__managed__ int total;

int main(int count, char **) {
    counter = 1; // ERROR: host code uses its own copy of 'counter'
    total = 2;
    cudaMemcpyToSymbol(counter, &count, sizeof count);
    return weights[count]; // ERROR: host code uses its own copy of 'weights'
}
