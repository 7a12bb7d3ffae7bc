// A bad launch configuration runs nothing and its error clears once read; the error from a trap never clears.
// PROBES: what the runtime refuses
#include "Inputs/integer_checks.h"

__global__ void bump(int *counter) { atomicAdd(counter, 1); }
__global__ void give_up() { __trap(); }

int main() {
    struct {
        dim3 grid, block;
        size_t shared;
    } bad[] = {{dim3(0), dim3(1), 0},        {dim3(1), dim3(0), 0},
               {dim3(1), dim3(1025), 0},     {dim3(1), dim3(33, 32), 0},
               {dim3(1), dim3(1, 1, 65), 0}, {dim3(1, 65536), dim3(1), 0},
               {dim3(1), dim3(1), 1 << 20}};
    int *counter, count = -1;
    CHECK(cudaMalloc(&counter, sizeof count));
    CHECK(cudaMemset(counter, 0, sizeof count));
    for (int i = 0; i < 7; i++) {
        bump<<<bad[i].grid, bad[i].block, bad[i].shared>>>(counter);
        cudaError_t error = cudaPeekAtLastError();
        EXPECT(i, error == cudaErrorInvalidConfiguration || error == cudaErrorInvalidValue, 1);
        // Neither peeking nor a successful call resets the recorded error.
        CHECK(cudaDeviceSynchronize());
        EXPECT(i, cudaGetLastError(), error);
        EXPECT(i, cudaGetLastError(), cudaSuccess);
    }
    bump<<<1, 1024>>>(counter);
    bump<<<1, dim3(1, 1, 64)>>>(counter);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(&count, counter, sizeof count, cudaMemcpyDeviceToHost));
    EXPECT(0, count, 1088);

    give_up<<<1, 1>>>();
    cudaError_t fatal = cudaDeviceSynchronize();
    EXPECT(0, fatal != cudaSuccess, 1);
    EXPECT(0, cudaGetLastError(), fatal);
    EXPECT(0, cudaDeviceSynchronize(), fatal);
    EXPECT(0, cudaMemcpy(&count, counter, sizeof count, cudaMemcpyDeviceToHost), fatal);
    puts("ok");
}
