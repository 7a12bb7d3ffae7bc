// __constant__, __device__ and __managed__ variables start with their initializers and follow symbol copies.
#include "Inputs/integer_checks.h"

struct Record {
    char tag;
    double weight;
    short parts[3];
};
__constant__ int primes[5] = {2, 3, 5, 7, 11};
__constant__ int host_only_use[2] = {8, 9};
template <class T> __constant__ T gain[2];
__device__ Record record = {3, 2.5, {-1, -2, -3}};
__device__ int pool[4] = {10, 20, 30};
__device__ int *cursor = &pool[2];
__device__ const char *word = "lathe";
__managed__ int total = 40;

__global__ void observe(int *out) {
    out[0] = primes[0] + primes[4];
    out[1] = primes[2] * primes[3];
    out[2] = record.tag + (int)(record.weight * 2) + record.parts[2];
    out[3] = *cursor + cursor[1];
    out[4] = word[4];
    out[5] = (int)(gain<double>[1] * 4) + gain<short>[1];
    pool[0] += 5;
    total += 100;
}

int main() {
    int *out, got[6], back[2] = {-1, -1};
    CHECK(cudaMalloc(&out, sizeof got));
    CHECK(cudaMemset(out, 0x5a, sizeof got));
    const int patch[2] = {100, 200};
    const double wide[2] = {0, 1.75};
    CHECK(cudaMemcpyToSymbol(primes, patch, sizeof patch, 2 * sizeof(int)));
    CHECK(cudaMemcpyToSymbol(gain<double>, wide, sizeof wide));
    EXPECT(0, total, 40);
    total += 2;
    observe<<<1, 1>>>(out);
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(got, out, sizeof got, cudaMemcpyDeviceToHost));
    const int want[6] = {13, 20000, 5, 30, 'e', 7};
    for (int i = 0; i < 6; i++) EXPECT(i, got[i], want[i]);
    EXPECT(0, total, 142);
    CHECK(cudaMemcpyFromSymbol(back, host_only_use, sizeof back));
    EXPECT(0, back[0] * 10 + back[1], 89);
    void *address;
    size_t size = 0;
    CHECK(cudaGetSymbolAddress(&address, pool));
    CHECK(cudaGetSymbolSize(&size, pool));
    CHECK(cudaMemcpy(back, address, sizeof back, cudaMemcpyDeviceToHost));
    EXPECT(0, size, 16);
    EXPECT(0, back[0] * 100 + back[1], 1520);
    puts("ok");
}
