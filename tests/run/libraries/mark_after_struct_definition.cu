// __device__ stands between a struct's definition and the variable's name.
#include <cstdio>
struct Totals {
    int calls;
} __device__ totals;
__global__ void call() { atomicAdd(&totals.calls, 1); }

int main() {
    Totals seen = {};
    call<<<1, 7>>>();
    if (cudaMemcpyFromSymbol(&seen, totals, sizeof seen) || seen.calls != 7)
        return puts("not a device variable"), 1;
    puts("ok");
}
