// Two processes work on one allocation through its handle.
// PROBES: what the runtime refuses
#include "Inputs/host_checks.h"
#include <sys/wait.h>
#include <unistd.h>
#include <vector>

const int count = 5000;

__global__ void add(int *values, int amount) {
    for (int at = threadIdx.x; at < count; at += blockDim.x) values[at] += amount * at;
}

static void borrow(int channel) {
    cudaIpcMemHandle_t handle;
    REQUIRE(read(channel, &handle, sizeof handle) == sizeof handle);
    void *values, *again;
    OK(cudaIpcOpenMemHandle(&values, handle, cudaIpcMemLazyEnablePeerAccess));
    OK(cudaIpcOpenMemHandle(&again, handle, cudaIpcMemLazyEnablePeerAccess));
    REQUIRE(again == values);
    OK(cudaIpcCloseMemHandle(again));
    add<<<1, 64>>>((int *)values, 10);
    OK(cudaDeviceSynchronize());
    OK(cudaIpcCloseMemHandle(values));
    REQUIRE(cudaIpcCloseMemHandle(values) != cudaSuccess);
}

int main() {
    int ends[2], status, *values;
    REQUIRE(pipe(ends) == 0);
    if (fork() == 0) {
        close(ends[1]);
        borrow(ends[0]);
        return 0;
    }
    OK(cudaMalloc(&values, count * sizeof(int)));
    OK(cudaMemset(values, 0, count * sizeof(int)));
    add<<<1, 64>>>(values, 1);
    OK(cudaDeviceSynchronize());
    cudaIpcMemHandle_t handle;
    OK(cudaIpcGetMemHandle(&handle, values));
    REQUIRE(write(ends[1], &handle, sizeof handle) == sizeof handle);
    REQUIRE(wait(&status) > 0 && status == 0);
    add<<<1, 64>>>(values, 100);
    std::vector<int> got(count);
    OK(cudaMemcpy(got.data(), values, count * sizeof(int), cudaMemcpyDeviceToHost));
    for (int at = 0; at < count; at++) REQUIRE(got[at] == 111 * at);
    OK(cudaFree(values));
    REQUIRE(cudaIpcGetMemHandle(&handle, got.data()) != cudaSuccess);
    puts("ok");
}
