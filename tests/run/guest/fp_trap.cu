// A host that traps invalid operations, as gfortran -ffpe-trap does, can time its events.
#include <cfenv>
#include <cstdio>
int main() {
    feenableexcept(FE_INVALID);
    cudaEvent_t start, end;
    cudaEventCreate(&start), cudaEventCreate(&end);
    cudaEventRecord(start), cudaEventRecord(end);
    float ms;
    if (cudaEventSynchronize(end) || cudaEventElapsedTime(&ms, start, end)) return 2;
    puts("ok");
}
