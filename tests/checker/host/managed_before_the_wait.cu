// The host uses managed memory too soon after a launch, and then rightly.
__global__ void add(float *sums, const float *terms) { sums[threadIdx.x] += terms[threadIdx.x]; }
__global__ void count(int *counter) { atomicAdd(counter, 1); }
__managed__ int counter;

int main() {
    float *sums, *terms;
    cudaMallocManaged(&sums, 4096 * sizeof(float));
    cudaMallocManaged(&terms, 256 * sizeof(float));
    for (int i = 0; i < 256; i++) sums[i] = terms[i] = 1;
    add<<<1, 256>>>(sums, terms);
    volatile float seen = terms[3];
    sums[4000] = 2;
    seen = sums[255]; // FAULT: the host touches memory that the device may still be using
    terms[7] = 5;     // FAULT: was launched in the default stream
    cudaDeviceSynchronize();
    seen = sums[255];
    terms[7] = 5;

    count<<<2, 32>>>(&counter);
    seen = counter; // FAULT: atomic update
    cudaDeviceSynchronize();
    return counter == 64 ? 0 : 2;
}
