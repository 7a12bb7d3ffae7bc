// A parent on the runtime API and a child on the driver's take turns on one allocation, by events.
// FLAGS: -lcuda
// PROBES: what the runtime refuses
#include <cuda.h>
#include <sys/wait.h>
#include <unistd.h>

#include "Inputs/require.h"

struct Handles {
    cudaIpcMemHandle_t memory;
    cudaIpcEventHandle_t event;
};

__global__ void append(int *value, int digit) { *value = *value * 10 + digit; }

// Keeps the stream's next work back, so that whoever does not wait for it comes first.
void dawdle() {
    SUCCEEDS(cudaLaunchHostFunc(nullptr, [](void *) { usleep(300000); }, nullptr));
}

int child(int from, int to) {
    Handles handles;
    CUdeviceptr value;
    CUevent event;
    REQUIRE(read(from, &handles, sizeof handles) == sizeof handles);
    SUCCEEDS(cudaFree(nullptr));
    SUCCEEDS(cuIpcOpenMemHandle(&value, (CUipcMemHandle &)handles.memory,
                                CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    SUCCEEDS(cuIpcOpenEventHandle(&event, (CUipcEventHandle &)handles.event));
    SUCCEEDS(cuStreamWaitEvent(nullptr, event, 0));
    append<<<1, 1>>>((int *)value, 2);
    dawdle();
    append<<<1, 1>>>((int *)value, 3);
    SUCCEEDS(cuEventRecord(event, nullptr));
    REQUIRE(write(to, "", 1) == 1);
    SUCCEEDS(cuCtxSynchronize());
    return cuEventDestroy(event) || cuIpcCloseMemHandle(value);
}

int main() {
    int down[2], up[2], status, *value, result;
    REQUIRE(pipe(down) == 0 && pipe(up) == 0);
    if (fork() == 0) return close(down[1]), child(down[0], up[1]);
    close(up[1]);

    Handles handles;
    cudaEvent_t event, timed;
    SUCCEEDS(cudaEventCreate(&timed));
    REQUIRE(cudaIpcGetEventHandle(&handles.event, timed) != cudaSuccess);
    SUCCEEDS(cudaEventCreateWithFlags(&event, cudaEventInterprocess | cudaEventDisableTiming));
    SUCCEEDS(cudaMalloc(&value, sizeof *value));
    SUCCEEDS(cudaMemset(value, 0, sizeof *value));
    SUCCEEDS(cudaIpcGetMemHandle(&handles.memory, value));
    dawdle();
    append<<<1, 1>>>(value, 1);
    SUCCEEDS(cudaEventRecord(event));
    SUCCEEDS(cudaIpcGetEventHandle(&handles.event, event));
    REQUIRE(write(down[1], &handles, sizeof handles) == sizeof handles &&
            read(up[0], &status, 1) == 1);
    SUCCEEDS(cudaEventSynchronize(event));
    SUCCEEDS(cudaEventQuery(event));
    REQUIRE(cudaMemcpy(&result, value, sizeof result, cudaMemcpyDeviceToHost) == 0 &&
            result == 123);
    REQUIRE(wait(&status) > 0 && status == 0);
    SUCCEEDS(cudaFree(value));
    puts("ok");
}
