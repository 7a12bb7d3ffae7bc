// A host function that blocks stalls only its own stream, however many of them do.
// CPU-ONLY: NVIDIA's runtime may run host functions one at a time
#include "../Inputs/host_checks.h"

__global__ void increment(int *counter) { atomicAdd(counter, 1); }

int main() {
    const int streams = 12;
    int *stalled = mapped<int>(), *running = on_device<int>();
    Gate *gates[streams];
    for (Gate *&gate : gates) {
        cudaStream_t stream = new_stream();
        gate = new Gate(stream);
        increment<<<1, 1, 0, stream>>>(stalled);
    }
    increment<<<100, 32>>>(running);
    REQUIRE(read_back(running) == 3200);
    REQUIRE(*stalled == 0);
    for (Gate *gate : gates) gate->open();
    wait_for_device();
    REQUIRE(*stalled == streams);

    cudaError_t from_callback = cudaSuccess;
    auto misbehave = [](void *result) { *(cudaError_t *)result = cudaDeviceSynchronize(); };
    OK(cudaLaunchHostFunc(0, misbehave, &from_callback));
    wait_for_device();
    RETURNS(from_callback, cudaErrorNotPermitted);
    puts("ok");
}
